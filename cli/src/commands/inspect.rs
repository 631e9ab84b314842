//! `smsched inspect`.

mod text;

use std::path::{Path, PathBuf};

use smsched_reports::{Doing, Stretch, Timeline};
use smsched_sim::Time;
use smsched_traces::{Bar, Inspection, Selection};

use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder};
use crate::terminal;
use crate::traces::{label, read};

const CHART: &str = "timeline.png";

/// Say what a profiler file holds, and who waited for whom
///
/// It reads PyTorch profiler JSON, Nsight Systems SQLite and CSV, and nvprof CSV, gzipped or not.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  smsched inspect trace.json.gz --from 10ms --to 30ms --out out")]
pub(crate) struct Args {
    /// The profiler's file
    trace: PathBuf,
    /// Only this GPU, by its CUDA ordinal
    #[arg(long, value_name = "N")]
    gpu: Option<u32>,
    /// Only this process
    #[arg(long, value_name = "PID")]
    process: Option<u32>,
    /// Only these streams, by the profiler's numbers
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    streams: Vec<u64>,
    /// Only what starts at or after this time in the trace
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Only what starts before this time in the trace
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
    /// Write the timeline into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let open = |path| Folder::create(path, Existing::Refuse);
    let folder = args.out.as_deref().map(open).transpose()?;
    folder.iter().try_for_each(|it| it.claim([CHART]))?;
    let trace = read(&args.trace)?;
    let mut selection = Selection::default();
    (selection.gpu, selection.process) = (args.gpu, args.process);
    (selection.from, selection.to) = (args.from, args.to);
    selection.streams.clone_from(&args.streams);
    let in_file = |error| Failure::in_file(&args.trace, error);
    let inspection = trace.inspect(&selection).map_err(in_file)?;
    if let Some(folder) = folder {
        let bars = trace.timeline(&selection).map_err(in_file)?;
        let chart = smsched_reports::timeline_chart(&timeline(&args.trace, &inspection, &bars));
        folder.write(CHART, chart)?;
        terminal::note(folder.commit(|_| false)?);
    }
    if args.json {
        return terminal::print_json(&inspection);
    }
    terminal::print(text::of(&inspection))?;
    terminal::warn(&inspection.warnings);
    Ok(())
}

fn timeline(path: &Path, inspection: &Inspection, bars: &[Bar<'_>]) -> Timeline {
    let top = &inspection.top_kernels;
    let work = bars.iter().map(|bar| {
        let rank = |name| top.iter().position(|kernel| kernel.full_name == name);
        let doing = bar
            .kernel
            .map_or(Doing::Transfer, |name| Doing::Kernel(rank(name)));
        Stretch::new(bar.stream, bar.start, bar.end, doing)
    });
    let waits = inspection.waits.iter().zip(1..).map(|(wait, rank)| {
        Stretch::new(
            wait.stream,
            wait.start.max(inspection.start),
            wait.start + wait.length,
            Doing::Wait(rank),
        )
    });
    let mut timeline = Timeline::default();
    timeline.title = format!("Timeline of {}", label(path));
    timeline.subtitle = text::overview(inspection).join(" ");
    timeline.streams = (0..inspection.streams.len())
        .map(|index| format!("stream {}", text::stream(inspection, index)))
        .collect();
    timeline.kernels = top.iter().map(|kernel| kernel.name.clone()).collect();
    timeline.stretches = work.chain(waits).collect();
    timeline
}
