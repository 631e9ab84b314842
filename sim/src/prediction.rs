//! What only the model knows about a run: why each job took as long as it did.

use crate::{Detail, Run, Time, Warning};

/// How to simulate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The seed of every random draw.
    pub seed: u64,
    /// How much of the run to record.
    pub detail: Detail,
    /// Turns off the shortcuts that approximate: very short contending blocks go in groups, and a
    /// kernel that has the GPU to itself takes as long as it did before.
    pub exact: bool,
    /// Whether an SM that empties is refilled too late to keep its carve-out for another kernel.
    pub(crate) loses_carveouts: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 1,
            detail: Detail::JOBS,
            exact: false,
            loses_carveouts: false,
        }
    }
}

/// A simulated run, and the reasons behind it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// What happened.
    pub run: Run,
    /// Why, for each of the scenario's tasks.
    pub tasks: Vec<TaskExplanation>,
    /// How busy the GPU was.
    pub gpu: GpuUse,
    /// The hardware queues in which one stream held up another.
    pub shared_queues: Vec<SharedQueue>,
    /// Doubts about the scenario and the result.
    pub warnings: Vec<Warning>,
}

/// Why a task's jobs took as long as they did.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TaskExplanation {
    /// The job nearest to the median latency, of those that ran beside another task's if any did.
    pub typical: Breakdown,
    /// The job with the longest latency.
    pub worst: Breakdown,
    /// Calls into the driver that issued work, in all its jobs.
    pub calls: u64,
    /// The time that those calls took.
    pub call_time: Time,
    /// The share of that time that went to the driver's lock.
    pub lock_time: Time,
    /// Waits for the GPU that found work unfinished, in all its jobs.
    pub waits: u64,
    /// The time that those waits took, up to the end of the work.
    pub wait_time: Time,
    /// The time from the work's end to the thread's return, over those waits.
    pub wake_up_time: Time,
}

/// One job's latency, in parts that sum to it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// Which of its task's jobs, counted from 0, dropped ones included.
    pub job: u64,
    /// What held it up, the longest first. These divide its parts further, and don't add to them.
    pub causes: Vec<Cause>,
    pub(crate) parts: [Time; Part::COUNT],
    /// The part of `Running` during which the thread worked too.
    pub(crate) hidden_host_work: Time,
}

impl Breakdown {
    /// The time spent on `part`.
    pub fn part(&self, part: Part) -> Time {
        self.parts[part as usize]
    }

    /// The sum of the parts.
    pub fn latency(&self) -> Time {
        self.parts.iter().copied().sum()
    }
}

/// A part of a job's latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The thread was still busy with an earlier job, or stalled.
    LateStart,
    /// The thread worked, and the GPU had nothing of the job's to do.
    HostWork,
    /// A call into the driver, the way to the GPU, and the gap between two kernels of a stream.
    Launch,
    /// The work was ready, but other work stood before it in its hardware queue.
    HardwareQueue,
    /// Other work came first: a kernel at the front, or work that this had to follow.
    BehindKernel,
    /// The kernel was at the front, and no SM had room for its blocks.
    WaitingForRoom,
    /// The job's kernels and copies ran, as they would on an idle GPU.
    Running,
    /// The job's blocks ran for longer than on an idle GPU, because of their neighbours.
    Contention,
    /// The work had ended, and the thread did not know yet.
    WakeUp,
    /// Another process had its turn on the GPU, or the GPU switched between the two.
    OtherProcess,
}

impl Part {
    pub(crate) const COUNT: usize = 10;

    /// Every part, in the order in which a job meets them.
    pub const ALL: &[Self] = &[
        Self::LateStart,
        Self::HostWork,
        Self::Launch,
        Self::HardwareQueue,
        Self::OtherProcess,
        Self::BehindKernel,
        Self::WaitingForRoom,
        Self::Running,
        Self::Contention,
        Self::WakeUp,
    ];

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::LateStart => "late start",
            Self::HostWork => "host work",
            Self::Launch => "launch",
            Self::HardwareQueue => "hardware queue",
            Self::BehindKernel => "behind another kernel",
            Self::WaitingForRoom => "waiting for room",
            Self::Running => "running",
            Self::Contention => "contention",
            Self::WakeUp => "wake-up",
            Self::OtherProcess => "waiting for another process's turn",
        }
    }
}

/// Something that held a job up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cause {
    /// The part of the latency that it belongs to.
    pub part: Part,
    /// The work that was in the way.
    pub obstacle: Obstacle,
    /// What the two had to share, where that is more than a stream, an event or a queue.
    pub resource: Option<Resource>,
    /// How many of the job's operations it held up.
    pub count: u64,
    /// The time that it cost in all.
    pub time: Time,
}

/// Work that was in a job's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacle {
    /// Its stream.
    pub stream: usize,
    /// Its kernel; none for a copy, a memset or an event.
    pub kernel: Option<usize>,
}

/// Something of which an SM, the GPU or the driver has only so much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// An SM's slots for blocks.
    BlockSlots,
    /// An SM's slots for warps.
    Warps,
    /// An SM's registers.
    Registers,
    /// An SM's shared memory.
    SharedMemory,
    /// An SM's split between shared memory and L1 cache, which changes only when it is empty.
    Carveout,
    /// The GPU's slots for resident kernels.
    KernelSlots,
    /// An SM's instruction issue slots.
    IssueSlots,
    /// The bandwidth of device memory, which all partitions share.
    MemoryBandwidth,
    /// The engine that copies to or from the host.
    CopyEngine,
    /// The block scheduler, which notices no kernel's end while it places blocks without a pause.
    Scheduler,
    /// The legacy default stream, which takes turns with every blocking stream.
    DefaultStream,
    /// The driver's lock, which a call for the legacy default stream shares with no other.
    DefaultStreamLock,
    /// The whole device, for which a thread waits.
    Device,
    /// An event, which another task records after its own work.
    Event,
}

impl Resource {
    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::BlockSlots => "block slots",
            Self::Warps => "warps",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::Carveout => "carve-out",
            Self::KernelSlots => "kernel slots",
            Self::IssueSlots => "issue slots",
            Self::MemoryBandwidth => "memory bandwidth",
            Self::CopyEngine => "copy engine",
            Self::Scheduler => "block scheduler",
            Self::DefaultStream => "default stream",
            Self::DefaultStreamLock => "default stream's lock",
            Self::Device => "device-wide wait",
            Self::Event => "event",
        }
    }
}

/// How busy the GPU was, from the run's start to its last job's end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GpuUse {
    /// The share of the time with any kernel running.
    pub utilization: f64,
    /// The mean number of kernels running, while any runs.
    pub concurrency: f64,
    /// The most kernels that ran at once.
    pub peak_concurrency: u32,
    /// The share of the time with a copy running in which a kernel ran too; none without copies.
    pub copy_overlap: Option<f64>,
    /// The mean share of all SMs' warp slots in use, while any kernel runs.
    pub occupancy: f64,
}

/// A hardware queue in which one stream held up another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedQueue {
    /// The streams that held others up in it, or were held up.
    pub streams: Vec<usize>,
    /// How long ready work stood behind another stream's, over the whole run.
    pub delay: Time,
}
