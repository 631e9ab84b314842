//! Recordings: a scenario's runs as plain CSV files.

mod archive;
mod columns;
mod folder;
mod layout;
mod names;
mod origin;
mod read;
mod suite;
mod table;
mod write;

use smsched_sim::{Latencies, Run, Scenario};

pub use layout::Layout;
pub use suite::{StoredRecording, Suite};
pub use write::{RecordingFile, recording_files};

/// A scenario, and what happened each time that it ran.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recording {
    /// Its name within its suite.
    pub name: String,
    /// What was run.
    pub scenario: Scenario,
    /// The first run, then its repeats.
    pub runs: Vec<Run>,
}

impl Recording {
    /// A recording of these runs of `scenario`.
    pub fn new(name: impl Into<String>, scenario: Scenario, runs: Vec<Run>) -> Self {
        Self {
            name: name.into(),
            scenario,
            runs,
        }
    }

    /// The latencies of the task with this index, pooled over all runs.
    pub fn latencies(&self, task: usize) -> Latencies {
        let jobs = self.runs.iter().flat_map(|run| &run.jobs);
        jobs.filter(|job| job.task == task && !job.dropped)
            .map(|job| job.latency())
            .collect()
    }
}
