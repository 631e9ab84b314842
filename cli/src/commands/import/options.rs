//! The options of `import`.

use std::path::PathBuf;

use smsched_sim::{Priority, Sharing, Time};

/// The options of [`import`](crate::import).
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct ImportOptions {
    /// A trace of one job of the urgent work, or with --job of many
    #[cfg_attr(feature = "cli", arg(long, value_name = "TRACE"))]
    pub urgent: PathBuf,
    /// A trace of work that loops beside it; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "TRACE"))]
    pub background: Vec<PathBuf>,
    /// A trace of the two together, whose frames correct the inferred demands; it needs --job
    #[cfg_attr(feature = "cli", arg(long, value_name = "TRACE"))]
    pub together: Option<PathBuf>,
    /// A Nsight Compute CSV with kernels' compute and memory use; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "CSV"))]
    pub ncu: Vec<PathBuf>,
    /// The scenario file to write, or `-` for standard output
    #[cfg_attr(
        feature = "cli",
        arg(short, long, value_name = "FILE", required = true)
    )]
    pub output: Option<PathBuf>,
    /// Replace that file if it exists
    #[cfg_attr(feature = "cli", arg(long))]
    pub force: bool,
    /// What the scenario says beyond the traces.
    #[cfg_attr(feature = "cli", command(flatten, next_help_heading = "The scenario"))]
    pub settings: ImportSettings,
    /// Which parts of the traces to take.
    #[cfg_attr(
        feature = "cli",
        command(flatten, next_help_heading = "Parts of a trace")
    )]
    pub parts: TraceParts,
}

/// What an imported scenario says beyond its traces.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct ImportSettings {
    /// A built-in profile's name or a profile's path [default: the urgent trace's GPU]
    #[cfg_attr(feature = "cli", arg(long))]
    pub device: Option<String>,
    /// The time between urgent jobs [default: the traced one, or ten times a job's length]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub period: Option<Time>,
    /// The most by which a release is late [default: 0 with --period, else the traced one or a quarter of it]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub jitter: Option<Time>,
    /// The urgent job's deadline
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub deadline: Option<Time>,
    /// How long jobs are released for [default: 200 periods, or more where a few frames are slow;
    /// at most 5s with a background]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub duration: Option<Time>,
    /// The urgent job's latency alone with no profiler, which says how much the profiler added
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub time_alone: Option<Time>,
    /// The urgent streams' priority: CUDA's number, `high` or `low` [default: high; as traced with --job in one trace of both]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PRIORITY", allow_hyphen_values = true,
        value_parser = crate::parse::priority))]
    pub urgent_priority: Option<Priority>,
    /// The background streams' priority [default: 0]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PRIORITY", allow_hyphen_values = true,
        value_parser = crate::parse::priority))]
    pub background_priority: Option<Priority>,
    /// Separate traces are of separate processes, and not of threads in one
    #[cfg_attr(feature = "cli", arg(long))]
    pub separate_processes: bool,
    /// The urgent and the background work are separate processes: `time-slicing` or `mps`
    #[cfg_attr(feature = "cli", arg(long, value_name = "HOW", value_parser = crate::parse::sharing))]
    pub sharing: Option<Sharing>,
    /// Under MPS, the share of the SMs that the background may use, such as `75%`
    #[cfg_attr(feature = "cli", arg(long, value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = crate::parse::share))]
    pub background_share: Option<f64>,
}

/// The parts of the traces to import.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct TraceParts {
    /// Each NVTX or PyTorch range of this name is one urgent job [default: each ProfilerStep]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub job: Option<String>,
    /// The same for the background; in the urgent trace, if there is no --background
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub background_job: Option<String>,
    /// The GPU, by its CUDA ordinal [default: each trace's busiest]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub gpu: Option<u32>,
    /// The urgent streams, by the profiler's numbers [default: all but the background's]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "N,...", value_delimiter = ',')
    )]
    pub urgent_streams: Vec<u64>,
    /// The background's streams; in the urgent trace, if there is no --background
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "N,...", value_delimiter = ',')
    )]
    pub background_streams: Vec<u64>,
    /// The urgent process [default: the busiest]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PID"))]
    pub urgent_process: Option<u32>,
    /// The background's process; in the urgent trace, if there is no --background
    #[cfg_attr(feature = "cli", arg(long, value_name = "PID"))]
    pub background_process: Option<u32>,
    /// Of the urgent trace, only what starts at or after this
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub from: Option<Time>,
    /// Of the urgent trace, only what starts before this
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub to: Option<Time>,
    /// The start of the background's window [default: --from, in the urgent trace]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub background_from: Option<Time>,
    /// The end of the background's window [default: --to, in the urgent trace]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub background_to: Option<Time>,
}
