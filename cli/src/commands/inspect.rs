//! `smsched inspect`.

mod text;

use std::path::{Path, PathBuf};

use serde::Serialize;
use smsched_reports::{Doing, Stretch, Timeline, timeline_chart};
use smsched_sim::Time;
use smsched_traces::{Bar, Inspection, Selection, Trace};

use crate::files::{Existing, Folder};
use crate::trace_files::{label, read};
use crate::{Answer, Error, Result, Watcher};

const CHART: &str = "timeline.png";

/// The options of [`inspect`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct InspectOptions {
    /// The profiler's file
    pub trace: PathBuf,
    /// Only this GPU, by its CUDA ordinal
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub gpu: Option<u32>,
    /// Only this process
    #[cfg_attr(feature = "cli", arg(long, value_name = "PID"))]
    pub process: Option<u32>,
    /// Only these streams, by the profiler's numbers
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "N,...", value_delimiter = ',')
    )]
    pub streams: Vec<u64>,
    /// Only what starts at or after this time in the trace
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub from: Option<Time>,
    /// Only what starts before this time in the trace
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub to: Option<Time>,
    /// Write the timeline into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
}

/// The answer of [`inspect`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspected {
    /// What the chosen part of the trace holds.
    #[serde(flatten)]
    pub inspection: Inspection,
    #[serde(skip)]
    source: (PathBuf, Trace, Selection),
    #[serde(skip)]
    written: Option<String>,
}

impl Inspected {
    /// The streams' work and the longest waits on a timeline, as a PNG.
    pub fn chart(&self) -> Result<Vec<u8>> {
        let (path, trace, selection) = &self.source;
        let bars = (trace.timeline(selection)).map_err(|error| Error::in_file(path, error))?;
        Ok(timeline_chart(&timeline(path, &self.inspection, &bars)))
    }
}

impl Answer for Inspected {
    fn warnings(&self) -> &[String] {
        &self.inspection.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }
}

/// Says what a profiler file holds, and who waited for whom.
pub fn inspect(options: &InspectOptions, watcher: &dyn Watcher) -> Result<Inspected> {
    let folder = Folder::claimed(&options.out, Existing::Refuse, &[CHART])?;
    let (path, mut selection) = (&options.trace, Selection::default());
    let trace = read(path, Trace::read, watcher)?;
    (selection.gpu, selection.process) = (options.gpu, options.process);
    (selection.from, selection.to) = (options.from, options.to);
    selection.streams.clone_from(&options.streams);
    let mut answer = Inspected {
        inspection: (trace.inspect(&selection)).map_err(|error| Error::in_file(path, error))?,
        source: (path.clone(), trace, selection),
        written: None,
    };
    if let Some(folder) = folder {
        folder.write(CHART, answer.chart()?)?;
        answer.written = Some(folder.commit(|_| false)?);
    }
    Ok(answer)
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
