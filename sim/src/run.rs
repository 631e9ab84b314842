//! The record of one run, which the model and a real GPU both give.

use crate::Time;

/// What happened in one run of a scenario. Indices refer to that [`Scenario`](crate::Scenario).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// Where it came from.
    pub origin: Origin,
    /// True where it was stopped before its last job had ended.
    pub cut_short: bool,
    /// Every job, by task and then by release.
    pub jobs: Vec<Job>,
    /// The operations that were recorded, by task and then in call order.
    pub operations: Vec<Operation>,
    /// The blocks that were recorded, by operation and then by index.
    pub blocks: Vec<Block>,
    /// How many blocks ran, recorded or not.
    pub blocks_run: u64,
    /// The CPU time of each task's thread during its jobs. Empty where it is not known.
    pub cpu_time: Vec<Time>,
}

impl Run {
    /// A run in which nothing has happened yet.
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            cut_short: false,
            jobs: Vec::new(),
            operations: Vec::new(),
            blocks: Vec::new(),
            blocks_run: 0,
            cpu_time: Vec::new(),
        }
    }

    /// One run from those of a scenario's processes, which had one clock and no task in common.
    pub fn merged(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::new(Origin::Unknown);
        for mut part in parts {
            let earlier = all.operations.len();
            part.renumber_operations(|index| earlier + index);
            all.origin = part.origin;
            all.cut_short |= part.cut_short;
            all.blocks_run += part.blocks_run;
            all.jobs.append(&mut part.jobs);
            all.operations.append(&mut part.operations);
            all.blocks.append(&mut part.blocks);
            (all.cpu_time).resize(all.cpu_time.len().max(part.cpu_time.len()), Time::ZERO);
            (all.cpu_time.iter_mut().zip(part.cpu_time)).for_each(|(sum, time)| *sum += time);
        }
        all.sort_by_task();
        all.blocks.sort_by_key(|block| block.operation);
        all
    }

    /// Puts jobs and operations in their order, given that those of each task are in theirs.
    pub(crate) fn sort_by_task(&mut self) {
        self.jobs.sort_by_key(|job| job.task);
        let mut order: Vec<usize> = (0..self.operations.len()).collect();
        order.sort_by_key(|&index| {
            let operation = &self.operations[index];
            (operation.task, operation.graph.unwrap_or(index))
        });
        let mut place = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            place[old] = new;
        }
        self.operations = order.iter().map(|&old| self.operations[old]).collect();
        self.renumber_operations(|old| place[old]);
    }

    fn renumber_operations(&mut self, new: impl Fn(usize) -> usize) {
        for operation in &mut self.operations {
            operation.graph = operation.graph.map(&new);
        }
        for block in &mut self.blocks {
            block.operation = new(block.operation);
        }
    }
}

/// Where a run came from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// The model.
    Model {
        /// The device profile's name.
        device: String,
        /// Whether that profile was validated on hardware.
        validated: bool,
        /// The seed of the random draws.
        seed: u64,
    },
    /// A real GPU.
    Gpu {
        /// Its name, as the driver gives it.
        name: String,
        /// The driver's version.
        driver: String,
        /// The day of the run, as `YYYY-MM-DD`.
        date: String,
    },
    /// A recording that doesn't say.
    Unknown,
}

/// How much of a run to record. Jobs are always recorded.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// Record the operations that are called before this time.
    pub operations_until: Time,
    /// Record the blocks of the recorded operations that are called before this time.
    pub blocks_until: Time,
    pub(crate) block_window: Option<(Time, Time, usize)>,
}

impl Detail {
    /// Jobs only.
    pub const JOBS: Self = Self::until(Time::ZERO, Time::ZERO);
    /// Jobs and every operation.
    pub const OPERATIONS: Self = Self::until(Time::MAX, Time::ZERO);
    /// Everything.
    pub const BLOCKS: Self = Self::until(Time::MAX, Time::MAX);

    /// Operations and their blocks, each up to a time.
    pub const fn until(operations_until: Time, blocks_until: Time) -> Self {
        Self {
            operations_until,
            blocks_until,
            block_window: None,
        }
    }

    /// Has the model record only the blocks that overlap `from..to`, and at most `most` of them.
    #[must_use]
    pub const fn with_blocks_between(mut self, from: Time, to: Time, most: usize) -> Self {
        self.blocks_until = to;
        self.block_window = Some((from, to, most));
        self
    }
}

/// One release of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// The task.
    pub task: usize,
    /// When it was due to start.
    pub release: Time,
    /// When its thread began it.
    pub begin: Time,
    /// When its thread had seen all its work end.
    pub end: Time,
    /// True for a late job that never ran; it begins and ends at its release.
    pub dropped: bool,
}

impl Job {
    /// A job that ran.
    pub fn new(task: usize, release: Time, begin: Time, end: Time) -> Self {
        Self {
            task,
            release,
            begin,
            end,
            dropped: false,
        }
    }

    /// A late job that never ran.
    pub fn dropped(task: usize, release: Time) -> Self {
        Self {
            dropped: true,
            ..Self::new(task, release, release, release)
        }
    }

    /// From its release to its end.
    pub fn latency(&self) -> Time {
        self.end - self.release
    }
}

/// One piece of work that a thread gave to a stream. A graph is followed by its nodes, which
/// share its call times and carry the streams that their steps name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operation {
    /// What it is.
    pub kind: OperationKind,
    /// The task that issued it.
    pub task: usize,
    /// Which of that task's jobs, counted from 0, dropped ones included.
    pub job: u64,
    /// Its stream.
    pub stream: usize,
    /// When the call began.
    pub called: Time,
    /// When the call returned.
    pub returned: Time,
    /// When it started and ended on the GPU, where that is known: for a kernel, from its first
    /// block's start to its last one's end.
    pub span: Option<(Time, Time)>,
    /// The mean time of a kernel's blocks; zero for other work.
    pub mean_block: Time,
    /// For a node of a graph, the index of that graph among the run's operations.
    pub graph: Option<usize>,
}

impl Operation {
    /// An operation whose call began at `called`, and of which nothing more is known yet.
    pub fn new(kind: OperationKind, task: usize, job: u64, stream: usize, called: Time) -> Self {
        Self {
            kind,
            task,
            job,
            stream,
            called,
            returned: called,
            span: None,
            mean_block: Time::ZERO,
            graph: None,
        }
    }

    /// The kernel that it launches, if it is a launch.
    pub fn kernel(&self) -> Option<usize> {
        match self.kind {
            OperationKind::Kernel(kernel) | OperationKind::DependentKernel(kernel) => Some(kernel),
            _ => None,
        }
    }
}

/// What an operation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OperationKind {
    /// A launch of this kernel.
    Kernel(usize),
    /// A programmatic dependent launch of this kernel.
    DependentKernel(usize),
    /// A copy in this direction.
    Copy(crate::Direction),
    /// A memset.
    Memset,
    /// A record of this event.
    Record(usize),
    /// A stream's wait for this event.
    Wait(usize),
    /// A graph launch.
    Graph,
}

/// One block's stay on an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The index of its launch among the run's operations.
    pub operation: usize,
    /// Its index in the grid.
    pub index: u32,
    /// The SM that held it.
    pub sm: u32,
    /// When it started.
    pub start: Time,
    /// When it ended.
    pub end: Time,
}

impl Block {
    /// A block that held `sm` from `start` to `end`.
    pub fn new(operation: usize, index: u32, sm: u32, start: Time, end: Time) -> Self {
        Self {
            operation,
            index,
            sm,
            start,
            end,
        }
    }
}
