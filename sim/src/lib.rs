//! A discrete-event model of how a GPU schedules CUDA blocks.
//!
//! [`simulate`] takes a [`Scenario`] and a [`Device`], and gives a [`Prediction`]. It needs no GPU,
//! file or clock, and one seed gives one result, so a test can hold a workload to its deadlines
//! with [`Prediction::check`]:
//!
//! ```
//! use smsched_sim::{Device, Goal, Options, Scenario, simulate};
//!
//! let scenario = Scenario::parse(
//!     r#"
//!     device = "h100-sxm"
//!     duration = "500ms"
//!     kernel.bulk = { grid = 10560, block = 256, block_time = "200us" }
//!     kernel.urgent = { grid = 8, block = 128, block_time = "10us" }
//!     stream = { low = { priority = "low" }, high = { priority = "high" } }
//!     task.background.steps = [{ launch = "bulk", stream = "low" }]
//!
//!     [task.control]
//!     period = "1ms"
//!     deadline = "500us"
//!     steps = [{ launch = "urgent", stream = "high" }]
//!     "#,
//! )?;
//! let device = Device::built_in(&scenario.device)?;
//! let prediction = simulate(&scenario, &device, &Options::default())?;
//! let verdict = prediction.check(&scenario, &Goal::at(99.0).with_margin(0.1));
//! assert!(verdict.is_met(), "{verdict}");
//! # Ok::<(), smsched_sim::Error>(())
//! ```
//!
//! A scenario can also be built in code, which lets proptest search a design for a miss:
//!
//! ```
//! use proptest::prelude::*;
//! use smsched_sim::{
//!     Device, Distribution, Goal, Kernel, Options, Priority, Scenario, Step, Stream, Task, Time,
//!     Work, simulate,
//! };
//!
//! /// Adds a stream and a kernel, and returns the step that launches it there.
//! fn launch(scenario: &mut Scenario, name: &str, priority: Priority, grid: u32, us: u64) -> Step {
//!     let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(us)));
//!     let kernel = scenario.add_kernel(Kernel::new(name, grid, 256, work));
//!     let stream = scenario.add_stream(Stream::new(name, priority));
//!     Step::Launch { kernel, stream }
//! }
//!
//! let device = Device::built_in("h100-sxm")?;
//! proptest!(ProptestConfig::with_cases(16), |(grid in 1..20_000_u32, block_us in 20..300_u64)| {
//!     let mut scenario = Scenario::new("h100-sxm", Time::from_millis(100));
//!     let bulk = launch(&mut scenario, "bulk", Priority::Level(0), grid, block_us);
//!     let urgent = launch(&mut scenario, "urgent", Priority::High, 8, 10);
//!     scenario.add_task(Task::new("background", vec![bulk]));
//!     let mut control = Task::new("control", vec![urgent]);
//!     control.period = Some(Time::from_millis(1));
//!     // Whatever the bulk kernel's grid, the urgent one waits for one of its blocks at most.
//!     control.deadline = Some(Time::from_micros(block_us + 50));
//!     scenario.add_task(control);
//!
//!     let prediction = simulate(&scenario, &device, &Options::default())?;
//!     let verdict = prediction.check(&scenario, &Goal::at(90.0));
//!     prop_assert!(verdict.is_met(), "{verdict}");
//! });
//! # Ok::<(), smsched_sim::Error>(())
//! ```

mod contention;
mod device;
mod document;
mod doubts;
mod engine;
mod error;
mod explanation;
mod goal;
mod prediction;
mod range;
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
#[doc(hidden)]
pub mod wording;
mod worst;

pub use device::{
    AfterPause, CopyCosts, Device, DispatchCosts, HostCosts, IssueCosts, Limits, MemorySystem,
    Occupancy, Partitioning, Quantiles, SharingCosts, SmLimits, Source,
};
pub use document::MAX_FILE_BYTES;
pub use engine::{simulate, simulate_watched};
pub use error::Error;
pub use goal::{Finding, Goal, TaskVerdict, Verdict};
pub use prediction::{
    Breakdown, Cause, GpuUse, Obstacle, Options, Part, Prediction, Resource, SharedQueue,
    TaskExplanation,
};
pub use range::{Doubt, LatencyRange, Ranges, inferred_range};
pub use run::{Block, Detail, Job, Operation, OperationKind, Origin, Run};
pub use scenario::{
    Arrivals, BlockWork, Client, Comments, Direction, Distribution, Due, Framework, Guess,
    Handover, Host, Kernel, LateJobs, Partition, PartitionSize, Pipes, Priority, Processes,
    Profiled, Releases, SCENARIO_SCHEMA, Scenario, Sharing, Stage, Step, Stream, StreamKind,
    SyncMode, Task, TileSchedule, Traits, Transfer, Work, walk,
};
pub use sensitivity::phase_warnings;
pub use statistics::{Latencies, TaskSummary};
pub use text::decode_text;
pub use time::Time;
pub use units::parse_bytes;
pub use warning::{Warning, WarningKind};
pub use wording::printable;
pub use worst::{Bound, Bounds, Term, WorstSchedule, worst_schedule};
