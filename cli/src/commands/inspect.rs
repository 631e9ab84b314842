//! `smsched inspect`.

mod charts;
mod frames;
mod text;

use std::path::PathBuf;

use serde::Serialize;
use smsched_sim::Time;
use smsched_traces::{Frames, Inspection, Selection, Trace};

use self::frames::Judged;
use crate::files::{Existing, Folder};
use crate::trace_files::read;
use crate::{Answer, Error, Result, Watcher, limits};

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
    /// Take each NVTX or PyTorch range of this name as a job, and say where its time went
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub job: Option<String>,
    /// The latency that those jobs must keep to
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub deadline: Option<Time>,
    /// The percentile to hold to it, such as `99.9` or `max` [default: 99]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = crate::parse::percentile))]
    pub percentile: Option<f64>,
    /// Exit with 1 unless they keep to it
    #[cfg_attr(feature = "cli", arg(long))]
    pub check: bool,
    /// Write the charts into this folder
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
    #[serde(flatten)]
    judged: Option<Judged>,
    #[serde(skip)]
    is_checked: bool,
    #[serde(skip)]
    source: (PathBuf, Trace, Selection),
    #[serde(skip)]
    written: Option<String>,
}

impl Inspected {
    /// The frames of `job`.
    pub fn frames(&self) -> Option<&Frames> {
        self.judged.as_ref().map(|it| &it.frames)
    }
}

impl Answer for Inspected {
    fn warnings(&self) -> &[String] {
        &self.inspection.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        (self.judged.as_ref().filter(|_| self.is_checked)).map_or(Ok(()), Judged::outcome)
    }
}

/// Says what a profiler file holds, and who waited for whom.
pub fn inspect(options: &InspectOptions, watcher: &dyn Watcher) -> Result<Inspected> {
    let percentile = limits::percentile(options.percentile)?;
    if options.check && options.deadline.is_none() {
        return Err(Error::input(
            "there is no deadline to check; pass `--deadline TIME`",
        ));
    } else if options.deadline.is_some() && options.job.is_none() {
        return Err(Error::input("a deadline needs jobs; pass `--job NAME`"));
    }
    let charts = &charts::NAMES[..if options.job.is_some() { 4 } else { 1 }];
    let folder = Folder::claimed(&options.out, Existing::Refuse, charts)?;
    let (path, mut selection) = (&options.trace, Selection::default());
    let trace = read(path, Trace::read, watcher)?;
    (selection.gpu, selection.process) = (options.gpu, options.process);
    (selection.from, selection.to) = (options.from, options.to);
    selection.streams.clone_from(&options.streams);
    let judge = |name: &str| {
        let frames = trace.inspect_frames(name, &selection)?;
        Ok::<_, smsched_traces::Error>(Judged::new(frames, name, options.deadline, percentile))
    };
    let judged = options.job.as_deref().map(judge).transpose();
    let judged = judged.map_err(|error| Error::in_file(path, error))?;
    let mut inspection =
        (trace.inspect(&selection)).map_err(|error| Error::in_file(path, error))?;
    (inspection.warnings).extend(judged.as_ref().and_then(Judged::warning));
    let mut answer = Inspected {
        inspection,
        judged,
        is_checked: options.check,
        source: (path.clone(), trace, selection),
        written: None,
    };
    if let Some(folder) = folder {
        for (name, chart) in charts.iter().zip(answer.charts()?) {
            folder.write(name, chart)?;
        }
        answer.written = Some(folder.commit(|_| false)?);
    }
    Ok(answer)
}
