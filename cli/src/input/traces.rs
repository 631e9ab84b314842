//! Two programs' traces in place of a scenario.

use std::path::{Path, PathBuf};

use smsched_sim::Time;

use crate::{ImportOptions, Overrides};

#[cfg(feature = "cli")]
const HEADING: &str = "Traces instead of a scenario";
#[cfg(feature = "cli")]
const OTHER_INPUTS: [&str; 2] = ["scenario", "example"];

/// The most used of [`import`](crate::import)'s options.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct TraceInput {
    /// Import a trace of one job of the urgent work, as `smsched import` does
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "TRACE"))]
    pub urgent: Option<PathBuf>,
    /// A trace of work that loops beside it; may be repeated
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "TRACE",
        conflicts_with_all = OTHER_INPUTS))]
    pub background: Vec<PathBuf>,
    /// A Nsight Compute CSV with kernels' compute and memory use; may be repeated
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "CSV",
        conflicts_with_all = OTHER_INPUTS))]
    pub ncu: Vec<PathBuf>,
    /// The name of the ranges that are urgent jobs
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "NAME",
        conflicts_with_all = OTHER_INPUTS))]
    pub job: Option<String>,
    /// The name of the ranges that are the background's jobs
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "NAME",
        conflicts_with_all = OTHER_INPUTS))]
    pub background_job: Option<String>,
    /// The time between urgent jobs
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "TIME",
        conflicts_with_all = OTHER_INPUTS))]
    pub period: Option<Time>,
    /// The most by which a release is late
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "TIME",
        conflicts_with_all = OTHER_INPUTS))]
    pub jitter: Option<Time>,
    /// The urgent job's latency alone with no profiler
    #[cfg_attr(feature = "cli", arg(long, help_heading = HEADING, value_name = "TIME",
        conflicts_with_all = OTHER_INPUTS))]
    pub time_alone: Option<Time>,
}

impl TraceInput {
    pub(super) fn import_options(&self, urgent: &Path, overrides: &Overrides) -> ImportOptions {
        let mut options = ImportOptions {
            urgent: urgent.into(),
            background: self.background.clone(),
            ncu: self.ncu.clone(),
            ..ImportOptions::default()
        };
        (options.parts.job, options.parts.background_job) =
            (self.job.clone(), self.background_job.clone());
        let settings = &mut options.settings;
        (settings.period, settings.jitter) = (self.period, self.jitter);
        (settings.time_alone, settings.duration) = (self.time_alone, overrides.duration);
        settings.device.clone_from(&overrides.device);
        options
    }
}
