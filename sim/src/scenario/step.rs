//! The steps of a job.

use crate::{Distribution, OperationKind, Time};

/// One thing that a task's thread does. Each `usize` is an index into the [`Scenario`](crate::Scenario).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Launches a kernel.
    Launch {
        /// The kernel.
        kernel: usize,
        /// The stream that it goes to.
        stream: usize,
    },
    /// Launches a kernel with programmatic dependent launch. Its blocks may be placed once every
    /// block of the kernel before it has started, and begin their work when that kernel has ended.
    DependentLaunch {
        /// The kernel.
        kernel: usize,
        /// The stream that it goes to.
        stream: usize,
    },
    /// Copies memory.
    Copy(Transfer),
    /// Fills device memory, asynchronously.
    Memset {
        /// How many bytes.
        bytes: u64,
        /// The stream that it goes to.
        stream: usize,
    },
    /// Records an event.
    Record {
        /// The event.
        event: usize,
        /// The stream whose work so far the event follows.
        stream: usize,
    },
    /// Makes a stream wait for the latest record of an event. With no record yet, it does nothing.
    Wait {
        /// The event.
        event: usize,
        /// The stream that waits.
        stream: usize,
    },
    /// The thread waits for all work in this stream.
    Sync(usize),
    /// The thread waits for the latest record of this event.
    SyncEvent(usize),
    /// The thread waits for all work issued so far, by any thread.
    SyncDevice,
    /// The thread works for a time drawn from this.
    Host(Distribution),
    /// Launches a CUDA graph, with one call.
    ///
    /// Its steps are launches, asynchronous copies, memsets, records, waits and repeats. Their
    /// streams only name branches, which all start with the graph and join at its end. Every node
    /// has the priority and partition of the stream that the graph goes to.
    Graph {
        /// The stream that it goes to.
        stream: usize,
        /// Its nodes.
        steps: Vec<Step>,
    },
    /// The same, instantiated with `cudaGraphInstantiateFlagUseNodePriority`, as PyTorch's graphs
    /// are from 2.10 on. Each node has the partition of the stream that it was captured from, and a
    /// kernel its priority too. Copies and memsets have priority 0.
    PriorityGraph {
        /// The stream that it goes to.
        stream: usize,
        /// Its nodes.
        steps: Vec<Step>,
    },
    /// Does other steps several times.
    Repeat {
        /// How many times.
        count: u64,
        /// The steps.
        steps: Vec<Step>,
    },
}

impl Step {
    /// The kernel and the stream of a launch of either kind.
    pub fn launch(&self) -> Option<(usize, usize)> {
        match *self {
            Self::Launch { kernel, stream } | Self::DependentLaunch { kernel, stream } => {
                Some((kernel, stream))
            }
            _ => None,
        }
    }

    /// The stream and the nodes of a graph of either kind.
    pub fn graph(&self) -> Option<(usize, &[Step])> {
        match self {
            Self::Graph { stream, steps } | Self::PriorityGraph { stream, steps } => {
                Some((*stream, steps))
            }
            _ => None,
        }
    }

    /// The steps that a repeat or a graph holds.
    pub fn inner_mut(&mut self) -> Option<&mut Vec<Step>> {
        match self {
            Self::Repeat { steps, .. }
            | Self::Graph { steps, .. }
            | Self::PriorityGraph { steps, .. } => Some(steps),
            _ => None,
        }
    }

    /// The operation that it gives to a stream, and that stream.
    #[inline]
    pub fn operation(&self) -> Option<(OperationKind, usize)> {
        Some(match *self {
            Self::Launch { kernel, stream } => (OperationKind::Kernel(kernel), stream),
            Self::DependentLaunch { kernel, stream } => {
                (OperationKind::DependentKernel(kernel), stream)
            }
            Self::Copy(copy) => (OperationKind::Copy(copy.direction), copy.stream),
            Self::Memset { stream, .. } => (OperationKind::Memset, stream),
            Self::Record { event, stream } => (OperationKind::Record(event), stream),
            Self::Wait { event, stream } => (OperationKind::Wait(event), stream),
            _ => (OperationKind::Graph, self.graph()?.0),
        })
    }

    /// Its stream, if it needs room on the SMs: a kernel, or a memset or a copy within the device,
    /// for which the driver launches one.
    pub fn stream_on_sms(&self) -> Option<usize> {
        use OperationKind::{Copy, DependentKernel, Kernel, Memset};
        let (kind, stream) = self.operation()?;
        matches!(
            kind,
            Kernel(_) | DependentKernel(_) | Memset | Copy(Direction::OnDevice)
        )
        .then_some(stream)
    }
}

/// A copy of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// How many bytes.
    pub bytes: u64,
    /// From where to where.
    pub direction: Direction,
    /// The index of the stream that it goes to.
    pub stream: usize,
    /// True where the host's memory is not pinned, so that the driver stages the copy.
    pub pageable: bool,
    /// True where the call returns only when the copy has ended.
    pub blocking: bool,
    /// What a copy to or from the host takes once it runs, in place of the device's own rate.
    pub time: Option<Time>,
}

impl Transfer {
    /// An asynchronous copy, with pinned memory on the host's side.
    pub fn new(bytes: u64, direction: Direction, stream: usize) -> Self {
        Self {
            bytes,
            direction,
            stream,
            pageable: false,
            blocking: false,
            time: None,
        }
    }
}

/// From where to where a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// From the host to the device.
    ToDevice,
    /// From the device to the host.
    ToHost,
    /// Within the device.
    OnDevice,
}
