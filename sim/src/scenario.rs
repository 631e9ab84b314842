//! What to run: kernels, streams, and the host threads that launch them.

mod check;
mod distribution;
mod kernel;
mod pipeline;
mod processes;
mod read;
mod releases;
mod step;
mod traits;
mod urgency;
pub mod walk;
mod words;
mod write;

pub(crate) use self::check::MAX_TIME;
pub use distribution::Distribution;
pub use kernel::{BlockWork, Kernel, Profiled, Work};
pub use pipeline::{Handover, Stage};
pub use processes::{Client, Processes, Sharing};
pub use read::SCENARIO_SCHEMA;
pub use releases::{Due, Releases};
pub use step::{Direction, Step, Transfer};
pub use traits::{Guess, Pipes, TileSchedule, Traits};
pub use write::Comments;

use std::collections::BTreeSet;

use rand::{RngCore, SeedableRng};
use rand_xoshiro::SplitMix64;

use crate::Time;

/// A workload, as the model and a real GPU both run it.
///
/// Steps and streams refer to kernels, streams, partitions and events by their index here.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// A built-in profile's name, or the path of a profile, which the caller resolves.
    pub device: String,
    /// No job is released at or after this. Released jobs run to their end.
    pub duration: Time,
    /// Settings of every process.
    pub host: Host,
    /// The processes that ask MPS for a share or a priority.
    pub clients: Vec<Client>,
    /// Green contexts, all from one split of the SMs.
    pub partitions: Vec<Partition>,
    /// The kernels that steps launch.
    pub kernels: Vec<Kernel>,
    /// The streams, in the order in which they are created.
    pub streams: Vec<Stream>,
    /// The names of the events that steps record and wait for.
    pub events: Vec<String>,
    /// The indices of those that note the time: created without `cudaEventDisableTiming`.
    pub timed_events: BTreeSet<usize>,
    /// The host threads.
    pub tasks: Vec<Task>,
    /// Set for a stored file whose processes share a stream or an event, as the first release let them.
    ignores_processes: bool,
}

impl Scenario {
    /// A scenario with no kernels, streams or tasks yet.
    pub fn new(device: impl Into<String>, duration: Time) -> Self {
        Self {
            device: device.into(),
            duration,
            host: Host::default(),
            clients: Vec::new(),
            partitions: Vec::new(),
            kernels: Vec::new(),
            streams: Vec::new(),
            events: Vec::new(),
            timed_events: BTreeSet::new(),
            tasks: Vec::new(),
            ignores_processes: false,
        }
    }

    /// Adds a kernel, and returns the index by which steps launch it.
    pub fn add_kernel(&mut self, kernel: Kernel) -> usize {
        self.kernels.push(kernel);
        self.kernels.len() - 1
    }

    /// Adds a stream, and returns the index by which steps use it.
    pub fn add_stream(&mut self, stream: Stream) -> usize {
        self.streams.push(stream);
        self.streams.len() - 1
    }

    /// Adds a task, and returns the index by which results name it.
    pub fn add_task(&mut self, task: Task) -> usize {
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    /// Each step of each task once, as [`walk::written`] gives them.
    pub fn steps(&self) -> impl Iterator<Item = walk::Written<'_>> {
        self.tasks.iter().flat_map(|it| walk::written(&it.steps))
    }

    /// Whether every kernel's blocks have a time of their own, so that none of them contend.
    pub(crate) fn has_stated_times(&self) -> bool {
        (self.kernels.iter()).all(|it| matches!(it.work, Work::BlockTime(_)))
    }

    /// The index of the task with this name.
    pub fn task_named(&self, name: &str) -> Option<usize> {
        self.tasks.iter().position(|task| task.name == name)
    }
}

/// Settings of every process.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Host {
    /// How threads wait for the GPU.
    pub sync: SyncMode,
    /// The number of hardware queues: `CUDA_DEVICE_MAX_CONNECTIONS`.
    pub connections: u32,
    /// How separate processes share the GPU.
    pub sharing: Sharing,
    /// What the program is written with. It matters only to advice.
    pub framework: Framework,
}

/// What a program is written with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framework {
    /// CUDA's runtime, in C++.
    #[default]
    Cuda,
    /// PyTorch.
    PyTorch,
}

impl Host {
    /// The most that `CUDA_DEVICE_MAX_CONNECTIONS` can be.
    pub const MOST_CONNECTIONS: u32 = 32;
}

impl Default for Host {
    fn default() -> Self {
        Self {
            sync: SyncMode::Spin,
            connections: 8,
            sharing: Sharing::default(),
            framework: Framework::default(),
        }
    }
}

/// How a thread waits for the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SyncMode {
    /// Polls: `cudaDeviceScheduleSpin`.
    Spin,
    /// Polls, and offers its core to other threads: `cudaDeviceScheduleYield`.
    Yield,
    /// Sleeps until an interrupt: `cudaDeviceScheduleBlockingSync`.
    Blocking,
}

/// A green context: SMs that only its own streams use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Partition {
    /// Its name in the scenario.
    pub name: String,
    /// The SMs that it asks for.
    pub size: PartitionSize,
}

impl Partition {
    /// A partition that asks for `size`.
    pub fn new(name: impl Into<String>, size: PartitionSize) -> Self {
        Self {
            name: name.into(),
            size,
        }
    }
}

/// The SMs that a partition asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartitionSize {
    /// At least this many: the driver rounds up.
    Sms(u32),
    /// All that the other partitions leave.
    Rest,
}

/// A CUDA stream.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stream {
    /// Its name in the scenario.
    pub name: String,
    /// The priority that it asks for.
    pub priority: Priority,
    /// The index of its partition. With none, it may use every SM.
    pub partition: Option<usize>,
    /// Whether it synchronizes with the legacy default stream.
    pub kind: StreamKind,
}

impl Stream {
    /// A non-blocking stream on the whole GPU.
    pub fn new(name: impl Into<String>, priority: Priority) -> Self {
        Self {
            name: name.into(),
            priority,
            partition: None,
            kind: StreamKind::NonBlocking,
        }
    }
}

/// The priority that a stream asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// CUDA's number: 0 is the least urgent, and lower is more urgent.
    Level(i32),
    /// The most urgent level that the device has.
    High,
}

/// How a stream relates to the legacy default stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamKind {
    /// Created with `cudaStreamNonBlocking`: independent of it.
    NonBlocking,
    /// Created with plain `cudaStreamCreate`: its work and the default stream's wait for each other.
    Blocking,
    /// The legacy default stream itself.
    Default,
}

/// One host thread, which runs its steps once for each job.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Task {
    /// Its name in the scenario.
    pub name: String,
    /// The time between releases, or its mean. With none, jobs run back to back.
    pub period: Option<Time>,
    /// The names of the tasks that it follows. Its job n is released when job n of each has ended,
    /// and counts from the first release of that frame.
    pub after: Vec<String>,
    /// How releases follow each other, where there is a period.
    pub arrivals: Arrivals,
    /// Each release is later by a uniform draw below this.
    pub jitter: Time,
    /// The time of the first release, before jitter.
    pub offset: Time,
    /// The task stops after this many releases.
    pub jobs: Option<u64>,
    /// The latency that a job must not exceed.
    pub deadline: Option<Time>,
    /// What happens to a job that is released while the last one still runs.
    pub late: LateJobs,
    /// The process that the thread belongs to. Tasks that name none share one.
    pub process: Option<String>,
    /// The share by which the model missed the traced frames that it was fitted to. It widens the ranges.
    pub fit_error: Option<f64>,
    /// What one job does, before it waits for all the work that it issued.
    pub steps: Vec<Step>,
}

impl Task {
    /// A task whose jobs run back to back, with no deadline.
    pub fn new(name: impl Into<String>, steps: Vec<Step>) -> Self {
        Self {
            name: name.into(),
            period: None,
            after: Vec::new(),
            arrivals: Arrivals::Periodic,
            jitter: Time::ZERO,
            offset: Time::ZERO,
            jobs: None,
            deadline: None,
            late: LateJobs::Queue,
            process: None,
            fit_error: None,
            steps,
        }
    }

    /// The seed of its draws in a run with this seed. Its name is the key, so no other task changes them.
    pub fn seed(&self, run: u64) -> u64 {
        let next =
            |seed: u64, byte: u8| SplitMix64::seed_from_u64(seed ^ u64::from(byte)).next_u64();
        self.name.bytes().fold(next(run, 0), next)
    }
}

/// How a task's releases follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arrivals {
    /// One period apart.
    Periodic,
    /// At exponential intervals whose mean is the period.
    Poisson,
}

/// What happens to a job that is released while the last one still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LateJobs {
    /// It starts late.
    Queue,
    /// It never runs, and counts as a missed deadline.
    Drop,
    /// It starts late, unless a later one is waiting by then. That drops it.
    Newest,
}
