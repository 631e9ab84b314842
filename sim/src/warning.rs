//! Doubts about a scenario or a result.

use std::fmt;

/// A doubt about a scenario or a result, with advice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about, for programs.
    pub kind: WarningKind,
    /// What is doubtful and what to do, for people.
    pub message: String,
}

impl Warning {
    /// A warning of this kind.
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// The device profile was never checked against hardware.
    UnvalidatedDevice,
    /// A priority is clamped, or gives an urgent task no advantage.
    Priority,
    /// A partition gets another size than it asks for.
    PartitionSize,
    /// Something that the scenario relies on does not work between processes.
    SeparateProcesses,
    /// Something is defined and never used.
    Unused,
    /// Blocks of a persistent kernel were displaced, and ran after its others.
    SecondWave,
    /// Streams delayed each other in one hardware queue.
    SharedQueue,
    /// Threads lost much of their launch time to the driver's lock.
    DriverLock,
    /// A percentile rests on too few jobs.
    FewJobs,
    /// Jobs are released faster than they end.
    Backlog,
    /// The result changes with the phase between tasks.
    Phase,
    /// The result rests on a value that was inferred.
    Inferred,
    /// The GPU ran something else than the scenario states, or a measurement is in doubt.
    Measurement,
    /// A profiler file lacks something, or holds something that is not modelled.
    Trace,
    /// A wait for an event came before the record that it is meant for, and so did not wait.
    EarlyWait,
    /// Streams can settle into another rhythm, with another latency.
    Rhythm,
    /// A pipeline joins branches that start at different rates.
    UnequalRates,
    /// A partition or a cooperative grid may not have the room that it seems to.
    Room,
    /// A queue of random arrivals empties too seldom in the run to show its tail.
    UnsettledQueue,
}
