//! A discrete-event model of how a GPU schedules CUDA blocks.

mod device;
mod document;
mod doubts;
mod engine;
mod error;
mod explanation;
mod prediction;
mod run;
mod scenario;
mod sensitivity;
#[doc(hidden)]
pub mod spreadsheet;
mod statistics;
mod text;
mod time;
mod units;
mod warning;
mod wording;

pub use device::{
    AfterPause, CopyCosts, Device, DispatchCosts, HostCosts, IssueCosts, Limits, MemorySystem,
    Occupancy, Partitioning, Quantiles, SmLimits, Source,
};
pub use document::MAX_FILE_BYTES;
pub use engine::{simulate, simulate_watched};
pub use error::Error;
pub use prediction::{
    Breakdown, Cause, GpuUse, Obstacle, Options, Part, Prediction, Resource, SharedQueue,
    TaskExplanation,
};
pub use run::{Block, Detail, Job, Operation, OperationKind, Origin, Run};
pub use scenario::{
    Arrivals, BlockWork, Comments, Direction, Distribution, Host, Kernel, LateJobs, Partition,
    PartitionSize, Priority, Profiled, SCENARIO_SCHEMA, Scenario, Step, Stream, StreamKind,
    SyncMode, Task, Transfer, Work,
};
pub use sensitivity::{inferred_range, phase_warnings};
pub use statistics::{Latencies, TaskSummary};
pub use text::decode_text;
pub use time::Time;
pub use units::parse_bytes;
pub use warning::{Warning, WarningKind};
