//! A discrete-event model of how a GPU schedules CUDA blocks.

mod device;
mod prediction;
mod run;
mod scenario;
#[doc(hidden)]
pub mod spreadsheet;
mod statistics;
mod time;
mod warning;

pub use device::{
    CopyCosts, Device, DispatchCosts, HostCosts, Limits, MemorySystem, Partitioning, Quantiles,
    SmLimits, Source,
};
pub use prediction::{
    Breakdown, Cause, GpuUse, Obstacle, Options, Part, Prediction, Resource, SharedQueue,
    TaskExplanation,
};
pub use run::{Block, Detail, Job, Operation, OperationKind, Origin, Run};
pub use scenario::{
    Arrivals, BlockWork, Direction, Distribution, Host, Kernel, LateJobs, Partition, PartitionSize,
    Priority, Profiled, Scenario, Step, Stream, StreamKind, SyncMode, Task, Transfer, Work,
};
pub use statistics::{Latencies, TaskSummary};
pub use time::Time;
pub use warning::{Warning, WarningKind};
