//! `smsched measure`.

mod charts;
mod output;
mod result;

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use smsched_sim::{Detail, Options, Time};

use self::output::Output;
use self::result::Runs;
use crate::bench::Bench;
use crate::failure::{Failure, Result};
use crate::files::{Existing, safe_names};
use crate::source::{Loaded, Overrides};
use crate::{interrupt, terminal};

/// Run scenarios on the GPU with matching kernels, and record what happens
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched measure --example overrun --out out --blocks=20ms\n  \
    smsched measure suite/*.toml --runs 2 --record-for 40ms --out recordings")]
pub(crate) struct Args {
    /// The scenarios' TOML files, or `-` for standard input
    #[arg(value_name = "SCENARIO", required_unless_present = "example")]
    scenarios: Vec<PathBuf>,
    /// Take a built-in scenario instead of a file (`smsched example` lists them)
    #[arg(long, value_name = "NAME", conflicts_with = "scenarios")]
    example: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
    /// The seed of the first run's random draws; each later run takes the next
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Run each scenario this many times, and pool the runs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    runs: u32,
    /// Write the recordings and charts into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Record each block's SM, start and end; with `=TIME`, only of the launches before then
    #[arg(long, value_name = "TIME", require_equals = true, requires = "out")]
    blocks: Option<Option<Time>>,
    /// Record launches and blocks only for this long; jobs are always recorded
    #[arg(long, value_name = "TIME", requires = "out")]
    record_for: Option<Time>,
    /// Skip the charts of the model against the GPU
    #[arg(long)]
    no_plots: bool,
    /// Let --out replace an earlier recording
    #[arg(long, requires = "out")]
    force: bool,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

impl Args {
    fn detail(&self) -> Detail {
        if self.out.is_none() {
            return Detail::JOBS;
        }
        let blocks = self
            .blocks
            .map_or(Time::ZERO, |until| until.unwrap_or(Time::MAX));
        Detail::until(self.record_for.unwrap_or(Time::MAX), blocks)
    }

    /// The scenario's place under --out: the whole folder, or a `name` among others.
    fn output(&self, loaded: &Loaded, name: Option<&str>) -> Result<Option<Output>> {
        let reserve = |path| Output::reserve(path, name, loaded, Existing::replace_if(self.force));
        self.out.as_deref().map(reserve).transpose()
    }
}

pub(crate) fn run(args: &Args) -> Result {
    let loaded = match (&args.example, args.scenarios.as_slice()) {
        (Some(name), _) => args.overrides.load_example(name)?,
        (None, [path]) => args.overrides.load_file(path)?,
        (None, _) => return run_batch(args),
    };
    let runs = measure(args, &mut Bench::default(), &loaded, None)?;
    if args.json {
        terminal::print_json(&runs.json(&loaded))?;
    }
    interrupt::check()
}

/// Goes on after a scenario that fails, and ends with the failure of the highest exit code.
fn run_batch(args: &Args) -> Result {
    let stems = args
        .scenarios
        .iter()
        .map(|path| path.file_stem().unwrap_or_default().to_string_lossy());
    let stems: Vec<_> = stems.collect();
    let names = safe_names(stems.iter().map(AsRef::as_ref));
    let mut bench = Bench::default();
    bench.gpu()?;
    let (mut results, mut failed, mut gpu_failed) = (Map::new(), Vec::new(), false);
    for (path, name) in args.scenarios.iter().zip(&names) {
        let result = args.overrides.load_file(path).and_then(|loaded| {
            measure(args, &mut bench, &loaded, Some(name)).map(|runs| runs.json(&loaded))
        });
        let result = result.unwrap_or_else(|failure| {
            terminal::note(format_args!("{name} was not measured.\n{failure}"));
            gpu_failed |= matches!(failure, Failure::NoGpu(_));
            failed.push(name.as_str());
            json!({"error": failure.to_string()})
        });
        results.insert(name.clone(), result);
        if interrupt::check().is_err() {
            break;
        }
    }
    let message = format!(
        "{} of {} scenarios failed: {}",
        failed.len(),
        names.len(),
        failed.join(", ")
    );
    let outcome = interrupt::check().and(match (failed.is_empty(), gpu_failed) {
        (true, _) => Ok(()),
        (false, true) => Err(Failure::NoGpu(message)),
        (false, false) => Err(Failure::Input(message)),
    });
    if args.json {
        terminal::print_partial_json(json!({"scenarios": Value::Object(results)}), &outcome)?;
    }
    outcome
}

/// Measures one scenario, saves each run as soon as it ends, and prints the text for people.
fn measure(args: &Args, bench: &mut Bench, loaded: &Loaded, name: Option<&str>) -> Result<Runs> {
    let output = args.output(loaded, name)?;
    let (mut runs, detail) = (Runs::default(), args.detail());
    for number in 0..args.runs {
        let seed = args.seed.wrapping_add(number.into());
        let measured = bench.measure(&loaded.scenario, &loaded.device, seed, &detail)?;
        if let Some(output) = &output {
            output.save(loaded, &measured.run, number)?;
        }
        runs.add(measured);
        if interrupt::check().is_err() {
            break;
        }
    }
    if !args.json {
        terminal::print(runs.text(loaded))?;
        terminal::warn(&runs.warnings);
    }
    if let Some(output) = &output {
        if !args.no_plots && interrupt::check().is_ok() {
            charts::draw(output, loaded, &runs, args.seed, &detail)?;
        }
        if !args.json {
            terminal::note(format_args!("Wrote {output}"));
        }
    }
    Ok(runs)
}
