//! The command line. Each command's flags are the fields of its options in the library.

use std::path::PathBuf;

use crate::{
    Answer, CalibrateOptions, CapacityOptions, CaptureOptions, Error, ImportOptions,
    InspectOptions, MeasureOptions, OccupancyOptions, PredictOptions, Result, SweepOptions,
    TuneOptions, ValidateOptions, Watcher, WorstOptions,
};
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use super::terminal;
use super::watcher::{self, TerminalWatcher};

/// Predicts, explains and fixes the latency of a real-time CUDA stream beside bulk work.
#[derive(Parser)]
#[command(name = "smsched", version, max_term_width = 100)]
#[command(after_help = "Example:\n  smsched predict --example overrun --out out")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the built-in scenarios, or print one to start your own from
    #[command(after_help = "Example:\n  smsched example overrun > mine.toml")]
    Example(Flags<ExampleName>),
    /// Simulate a scenario: each task's latency, its causes, and the bulk work's throughput
    #[command(after_help = "Examples:\n  \
        smsched predict --example overrun --out out\n  \
        smsched predict mine.toml --device rtx-4090 --check --deadline 2ms --margin 10%")]
    Predict(Flags<PredictOptions>),
    /// Find the change that meets the deadlines and keeps the most bulk throughput
    #[command(after_help = "Examples:\n  \
        smsched tune --example overrun --out out\n  \
        smsched tune mine.toml --only chunks,partition --deadline 1.8ms --max-loss 10% --verify")]
    Tune(Flags<TuneOptions>),
    /// Bound each task's latency, and search for the worst schedule
    #[command(after_help = "Example:\n  smsched worst --example overrun --out out")]
    Worst(Flags<WorstOptions>),
    /// Find the highest rate of a task at which every deadline holds
    #[command(after_help = "Example:\n  smsched capacity --example server --task server --out out")]
    Capacity(Flags<CapacityOptions>),
    /// Vary one number of a scenario, and show latency and throughput against it
    #[command(after_help = "Examples:\n  \
        smsched sweep --example overrun --vary chunks --from 400 --to 700 --out out\n  \
        smsched sweep mine.toml --vary kernel.bulk.block_time --values 50us,100us,200us --verify")]
    Sweep(Flags<SweepOptions>),
    /// Say how many blocks of a shape an SM holds, and what limits them
    #[command(after_help = "Example:\n  \
        smsched occupancy --device h100-sxm --block 640 --registers 96 --shared-memory 16KiB --out out")]
    Occupancy(Flags<OccupancyOptions>),
    /// Compare the model with recordings from a GPU, and check those against the scheduling rules
    #[command(after_help = "Examples:\n  \
        smsched validate --out report\n  \
        smsched validate tuned.toml fixed.json.gz --job frame --out report\n  \
        smsched validate my-recordings --device my-gpu.toml --tolerance 5%/20%")]
    Validate(Flags<ValidateOptions>),
    /// Run scenarios on the GPU with matching kernels, and record what happens
    #[command(after_help = "Examples:\n  \
        smsched measure --example overrun --out out --blocks=20ms\n  \
        smsched measure suite/*.toml --runs 2 --record-for 40ms --out recordings")]
    Measure(Flags<MeasureOptions>),
    /// Measure this GPU and its host into a device profile
    #[command(after_help = "Example:\n  \
        smsched calibrate -o my-gpu.toml\n  \
        smsched predict loop.toml --device my-gpu.toml")]
    Calibrate(Flags<CalibrateOptions>),
    /// Run a CUDA program unchanged, and trace it and its children for `inspect` and `import`
    #[command(after_help = "Examples:\n  \
        smsched capture -o app.json.gz -- ./app --camera 0\n  \
        smsched capture -o app.json.gz --delay 20s --duration 2s -- python serve.py")]
    Capture(Flags<CaptureOptions>),
    /// Say what a profiler file holds, and who waited for whom
    ///
    /// It reads captures, PyTorch profiler JSON, Nsight Systems SQLite and CSV, and nvprof CSV, gzipped or not.
    #[command(after_help = "Examples:\n  \
        smsched inspect trace.json.gz --from 10ms --to 30ms --out out\n  \
        smsched inspect app.json.gz --job frame --deadline 2ms --check")]
    Inspect(Flags<InspectOptions>),
    /// Write a scenario from profiler traces of urgent and background work
    ///
    /// Give one trace of each workload alone, or name the frames or streams of one trace. `smsched inspect` lists a
    /// trace's GPUs, processes, streams and times.
    #[command(after_help = "Examples:\n  \
        smsched import --urgent model.json.gz --background train.json.gz --period 15ms --deadline 2ms -o pair.toml\n  \
        smsched import --urgent app.json.gz --job frame --background-job bulk --deadline 2ms -o app.toml\n  \
        smsched import --urgent app.sqlite --urgent-streams 13 --background-streams 14,15 --from 2s --to 2.1s -o app.toml")]
    Import(Flags<ImportOptions>),
    /// Print the JSON Schema of scenario files, for an editor to check and complete them
    #[command(after_help = "Example:\n  smsched schema > scenario.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  smsched completions bash > smsched.bash")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Args)]
pub(super) struct Flags<T: Args> {
    #[command(flatten)]
    pub(super) options: T,
    /// Print one JSON object instead of text
    #[arg(long, help_heading = None::<&str>)]
    json: bool,
}

#[derive(Args)]
pub(super) struct ExampleName {
    /// The scenario to print
    pub(super) name: Option<String>,
}

impl<T: Args> Flags<T> {
    fn call<A>(&self, command: impl Fn(&T, &dyn Watcher) -> Result<A>) -> Result<A> {
        command(&self.options, &TerminalWatcher::new(self.json))
    }

    fn show<A: Answer>(&self, command: impl Fn(&T, &dyn Watcher) -> Result<A>) -> Result {
        terminal::show(&self.call(command)?, self.json)
    }

    /// For a command whose file or program may have standard output.
    fn show_aside<A: Answer>(&self, command: impl Fn(&T, &dyn Watcher) -> Result<A>) -> Result {
        if self.json {
            return self.show(command);
        }
        let answer = self.call(command)?;
        terminal::warn(answer.warnings());
        terminal::note(&answer);
        answer.outcome()
    }
}

impl Cli {
    pub(crate) fn run(self, program: Option<PathBuf>) -> Result {
        let _ = watcher::PROGRAM.set(program);
        match self.command {
            Command::Example(flags) => match &flags.options.name {
                Some(name) => terminal::show(&crate::example(name)?, flags.json),
                None => terminal::show(&crate::examples(), flags.json),
            },
            Command::Predict(flags) => flags.show(crate::predict),
            Command::Tune(flags) => flags.show(crate::tune),
            Command::Worst(flags) => flags.show(crate::worst),
            Command::Capacity(flags) => flags.show(crate::capacity),
            Command::Sweep(flags) => flags.show(crate::sweep),
            Command::Occupancy(flags) => flags.show(|options, _| crate::occupancy(options)),
            Command::Validate(flags) => flags.show(crate::validate),
            Command::Measure(flags) if flags.json => flags.show(crate::measure),
            // The watcher prints each scenario's text as soon as it is measured.
            Command::Measure(flags) => flags.call(crate::measure)?.outcome(),
            Command::Calibrate(flags) => flags.show(crate::calibrate),
            Command::Inspect(flags) => flags.show(crate::inspect),
            Command::Capture(mut flags) => {
                flags.options.divert_output = flags.json;
                flags.show_aside(crate::capture)
            }
            Command::Import(mut flags) if flags.options.output == Some("-".into()) => {
                if flags.json {
                    return Err(Error::input(
                        "`-o -` and `--json` both need standard output; give `-o` a file",
                    ));
                }
                flags.options.output = None;
                let imported = flags.call(crate::import)?;
                terminal::warn(imported.warnings());
                terminal::note(&imported);
                terminal::print(imported.toml)
            }
            Command::Import(flags) => flags.show_aside(crate::import),
            Command::Schema => terminal::print(crate::sim::SCENARIO_SCHEMA),
            Command::Completions { shell } => {
                // clap_complete panics where a write fails, so it gets a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "smsched", &mut script);
                terminal::print(String::from_utf8_lossy(&script))
            }
        }
    }
}
