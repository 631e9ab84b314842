//! `smsched import`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use smsched_sim::{Device, Priority, Time};
use smsched_traces::{Import, Imported, Trace, Workload};

use crate::failure::{Failure, Result};
use crate::files::{self, Existing};
use crate::traces::{label, read, read_counters};
use crate::{profiles, terminal};

/// Write a scenario from profiler traces of urgent and background work
///
/// Give one trace of each workload alone, or choose streams of one trace. `smsched inspect` lists a
/// trace's GPUs, processes, streams and times.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched import --urgent model.json.gz --background train.json.gz --period 15ms --deadline 2ms -o pair.toml\n  \
    smsched import --urgent app.sqlite --urgent-streams 13 --background-streams 14,15 --from 2s --to 2.1s -o app.toml")]
pub(crate) struct Args {
    /// A trace of one job of the urgent work
    #[arg(long, value_name = "TRACE")]
    urgent: PathBuf,
    /// A trace of work that loops beside it; may be repeated
    #[arg(long, value_name = "TRACE")]
    background: Vec<PathBuf>,
    /// A Nsight Compute CSV with kernels' compute and memory use; may be repeated
    #[arg(long, value_name = "CSV")]
    ncu: Vec<PathBuf>,
    /// The scenario file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The scenario")]
    settings: Settings,
    #[command(flatten, next_help_heading = "Parts of a trace")]
    parts: Parts,
}

#[derive(clap::Args)]
struct Settings {
    /// A built-in profile's name or a profile's path [default: the urgent trace's GPU]
    #[arg(long)]
    device: Option<String>,
    /// The time between urgent jobs [default: ten times a job's length, in steps of 10ms]
    #[arg(long, value_name = "TIME")]
    period: Option<Time>,
    /// The most by which a release is late [default: 0 with --period, else a quarter of the period]
    #[arg(long, value_name = "TIME")]
    jitter: Option<Time>,
    /// The urgent job's deadline
    #[arg(long, value_name = "TIME")]
    deadline: Option<Time>,
    /// How long jobs are released for [default: 200 periods]
    #[arg(long, value_name = "TIME")]
    duration: Option<Time>,
    /// The urgent job's latency alone with no profiler, which says how much the profiler added
    #[arg(long, value_name = "TIME")]
    time_alone: Option<Time>,
    /// The urgent streams' priority: CUDA's number, `high` or `low` [default: high]
    #[arg(long, value_name = "PRIORITY", allow_hyphen_values = true, value_parser = parse_priority)]
    urgent_priority: Option<Priority>,
    /// The background streams' priority [default: 0]
    #[arg(long, value_name = "PRIORITY", allow_hyphen_values = true, value_parser = parse_priority)]
    background_priority: Option<Priority>,
    /// Separate traces are of separate processes, and not of threads in one
    #[arg(long)]
    separate_processes: bool,
}

#[derive(clap::Args)]
struct Parts {
    /// The GPU, by its CUDA ordinal [default: each trace's busiest]
    #[arg(long, value_name = "N")]
    gpu: Option<u32>,
    /// The urgent streams, by the profiler's numbers [default: all but the background's]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    urgent_streams: Vec<u64>,
    /// The background's streams; in the urgent trace, if there is no --background
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    background_streams: Vec<u64>,
    /// The urgent process [default: the busiest]
    #[arg(long, value_name = "PID")]
    urgent_process: Option<u32>,
    /// The background's process; in the urgent trace, if there is no --background
    #[arg(long, value_name = "PID")]
    background_process: Option<u32>,
    /// Of the urgent trace, only what starts at or after this
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Of the urgent trace, only what starts before this
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
    /// The start of the background's window [default: --from, in the urgent trace]
    #[arg(long, value_name = "TIME")]
    background_from: Option<Time>,
    /// The end of the background's window [default: --to, in the urgent trace]
    #[arg(long, value_name = "TIME")]
    background_to: Option<Time>,
}

pub(crate) fn run(args: &Args) -> Result {
    let existing = Existing::replace_if(args.force);
    existing.check(&args.output)?;
    refuse_to_replace_an_input(args)?;
    let mut traces = BTreeMap::new();
    for path in [&args.urgent].into_iter().chain(&args.background) {
        if !traces.contains_key(path) {
            traces.insert(path, read(path)?);
        }
    }
    let mut import = import(args, &traces);
    import.counters = args
        .ncu
        .iter()
        .map(|path| read_counters(path))
        .collect::<Result<_>>()?;
    let (device, key) = device(args, &import)?;
    let imported = import.scenario(&device, &key).map_err(Failure::input)?;
    files::write(&args.output, existing, |out| {
        out.write_all(imported.toml.as_bytes())
    })?;
    report(args, &imported)
}

fn refuse_to_replace_an_input(args: &Args) -> Result {
    let output = args.output.canonicalize().ok();
    let mut inputs = [&args.urgent]
        .into_iter()
        .chain(&args.background)
        .chain(&args.ncu);
    match output.is_some() && inputs.any(|input| input.canonicalize().ok() == output) {
        true => Err(Failure::in_file(
            &args.output,
            "it is one of the inputs; write the scenario elsewhere",
        )),
        false => Ok(()),
    }
}

fn import<'a>(args: &Args, traces: &'a BTreeMap<&PathBuf, Trace>) -> Import<'a> {
    let (settings, parts) = (&args.settings, &args.parts);
    let workload = |path: &PathBuf, priority, process, streams: &[u64], window| {
        let mut workload = Workload::new(&traces[path], label(path));
        let selection = &mut workload.selection;
        (selection.gpu, selection.process, selection.streams) =
            (parts.gpu, process, streams.to_vec());
        (selection.from, selection.to) = window;
        workload.priority = priority;
        workload
    };
    let window = (parts.from, parts.to);
    let mut import = Import::new(workload(
        &args.urgent,
        settings.urgent_priority,
        parts.urgent_process,
        &parts.urgent_streams,
        window,
    ));
    let chosen_within = !parts.background_streams.is_empty() || parts.background_process.is_some();
    let within = (args.background.is_empty() && chosen_within).then_some(&args.urgent);
    for path in args.background.iter().chain(within) {
        let (from, to) = if *path == args.urgent {
            window
        } else {
            (None, None)
        };
        let window = (parts.background_from.or(from), parts.background_to.or(to));
        import.background.push(workload(
            path,
            settings.background_priority,
            parts.background_process,
            &parts.background_streams,
            window,
        ));
    }
    (import.period, import.jitter) = (settings.period, settings.jitter);
    (import.deadline, import.duration) = (settings.deadline, settings.duration);
    import.time_alone = settings.time_alone;
    import.separate_processes = settings.separate_processes;
    import
}

/// The device, and what the scenario calls it.
fn device(args: &Args, import: &Import<'_>) -> Result<(Device, String)> {
    let device = match &args.settings.device {
        Some(name) => profiles::load(name)?,
        None => import
            .urgent
            .device()
            .map_err(|error| Failure::in_file(&args.urgent, error))?,
    };
    let file = args
        .settings
        .device
        .as_ref()
        .and_then(|name| profiles::path_of(name, Path::new("")));
    let key = file.map_or_else(
        || device.name.clone(),
        |file| seen_from(&args.output, &file),
    );
    Ok((device, key))
}

/// A path to `file` that holds in `scenario`, whose paths are relative to its own folder.
fn seen_from(scenario: &Path, file: &Path) -> String {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let (scenario, file) = (absolute(scenario), absolute(file));
    let below = scenario
        .parent()
        .and_then(|folder| file.strip_prefix(folder).ok());
    Path::new(".")
        .join(below.unwrap_or(&file))
        .display()
        .to_string()
}

fn report(args: &Args, imported: &Imported) -> Result {
    let (scenario, file) = (&imported.scenario, args.output.display().to_string());
    let tasks: Vec<_> = scenario
        .tasks
        .iter()
        .map(|task| task.name.as_str())
        .collect();
    let (kernels, streams) = (scenario.kernels.len(), scenario.streams.len());
    if args.json {
        let warnings: Vec<_> = imported.warnings.iter().map(ToString::to_string).collect();
        return terminal::print_json(&json!({
            "file": file, "device": scenario.device, "tasks": tasks, "kernels": kernels, "streams": streams, "warnings": warnings,
        }));
    }
    terminal::warn(&imported.warnings);
    terminal::note(format_args!(
        "Wrote {file} for {}. Tasks: {}. Kernels: {kernels}. Streams: {streams}.\nNext, give it to `smsched predict`.",
        scenario.device,
        tasks.join(", "),
    ));
    Ok(())
}

fn parse_priority(text: &str) -> Result<Priority, String> {
    match text.trim().to_lowercase().as_str() {
        "high" => Ok(Priority::High),
        "low" => Ok(Priority::Level(0)),
        number => number
            .parse()
            .map(Priority::Level)
            .map_err(|_| "expected a number such as `-3`, `high` or `low`".into()),
    }
}
