//! Two programs' traces in place of a scenario.

use std::path::PathBuf;

use smsched_sim::{Device, Time};
use smsched_traces::{Import, Workload};

use crate::failure::{Failure, Result};
use crate::files::Text;
use crate::traces::{label, read, read_counters};
use crate::{profiles, terminal};

const HEADING: &str = "Traces instead of a scenario";
const OTHER_INPUTS: [&str; 2] = ["scenario", "example"];

/// The most used of `import`'s flags.
#[derive(clap::Args)]
pub(super) struct TraceArgs {
    /// Import a trace of one job of the urgent work, as `smsched import` does
    #[arg(long, help_heading = HEADING, value_name = "TRACE")]
    urgent: Option<PathBuf>,
    /// A trace of work that loops beside it; may be repeated
    #[arg(long, help_heading = HEADING, value_name = "TRACE", conflicts_with_all = OTHER_INPUTS)]
    background: Vec<PathBuf>,
    /// A Nsight Compute CSV with kernels' compute and memory use; may be repeated
    #[arg(long, help_heading = HEADING, value_name = "CSV", conflicts_with_all = OTHER_INPUTS)]
    ncu: Vec<PathBuf>,
    /// The time between urgent jobs
    #[arg(long, help_heading = HEADING, value_name = "TIME", conflicts_with_all = OTHER_INPUTS)]
    period: Option<Time>,
    /// The most by which a release is late
    #[arg(long, help_heading = HEADING, value_name = "TIME", conflicts_with_all = OTHER_INPUTS)]
    jitter: Option<Time>,
    /// The urgent job's latency alone with no profiler
    #[arg(long, help_heading = HEADING, value_name = "TIME", conflicts_with_all = OTHER_INPUTS)]
    time_alone: Option<Time>,
}

impl TraceArgs {
    /// The scenario that `import` would write; none without `--urgent`.
    pub(super) fn imported(
        &self,
        device: Option<&str>,
        duration: Option<Time>,
    ) -> Result<Option<Text>> {
        let Some(urgent) = &self.urgent else {
            return Ok(None);
        };
        let paths = Vec::from_iter([urgent].into_iter().chain(&self.background));
        let traces: Vec<_> = paths.iter().map(|path| read(path)).collect::<Result<_>>()?;
        let workload = |index: usize| Workload::new(&traces[index], label(paths[index]));
        let mut import = Import::new(workload(0));
        import.background = (1..paths.len()).map(workload).collect();
        import.counters = self
            .ncu
            .iter()
            .map(|path| read_counters(path))
            .collect::<Result<_>>()?;
        (import.period, import.jitter) = (self.period, self.jitter);
        (import.time_alone, import.duration) = (self.time_alone, duration);
        let profile: Device = match device {
            Some(name) => profiles::load(name)?,
            None => (import.urgent.device()).map_err(|error| Failure::in_file(urgent, error))?,
        };
        let imported = import
            .scenario(&profile, &profile.name)
            .map_err(Failure::input)?;
        terminal::warn(&imported.warnings);
        Ok(Some(Text {
            label: "<imported>".into(),
            text: imported.toml,
        }))
    }
}
