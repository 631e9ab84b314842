//! The host's calls into CUDA.

use smsched_sim::Time;

/// A call that issues work, orders it, waits for it, or interrupts the thread.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) start: Time,
    pub(crate) end: Time,
    pub(crate) process: u32,
    /// With none, it may have held up any thread.
    pub(crate) thread: Option<u32>,
    pub(crate) kind: CallKind,
    /// The stream that it records on, makes wait or waits for, where the file says.
    pub(crate) stream: Option<usize>,
    /// The call that recorded the event that it waits for, where the file says.
    pub(crate) record: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallKind {
    /// A launch, a memset or an asynchronous copy.
    Issue,
    CooperativeLaunch,
    BlockingCopy,
    GraphLaunch,
    Record,
    StreamWait,
    SyncStream,
    SyncEvent,
    SyncDevice,
    Interruption(Interruption),
}

/// Time that a thread lost, and that a scenario leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interruption {
    Allocation,
    Loading,
    Profiler,
}

impl CallKind {
    /// The kind of a runtime or driver function, such as `cudaMemcpyAsync_ptsz_v7000`.
    /// Functions that have no bearing on the GPU's schedule have none.
    pub(crate) fn of_function(name: &str) -> Option<Self> {
        let name = name.strip_prefix("cuda").or(name.strip_prefix("cu"))?;
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let asynchronous = name.contains("Async");
        let allocates = [
            "Malloc",
            "Free",
            "HostAlloc",
            "HostRegister",
            "HostUnregister",
        ];
        let driver_allocates = ["MemAlloc", "MemFree", "MemHostAlloc", "MemCreate", "MemMap"];
        Some(match () {
            () if is(&["GraphLaunch"]) => Self::GraphLaunch,
            () if is(&["LaunchCooperative"]) => Self::CooperativeLaunch,
            () if is(&["Memcpy"]) && !asynchronous => Self::BlockingCopy,
            () if is(&["Launch", "Memcpy", "Memset"]) => Self::Issue,
            () if is(&["EventRecord"]) => Self::Record,
            () if is(&["StreamWaitEvent"]) => Self::StreamWait,
            () if is(&["StreamSynchronize"]) => Self::SyncStream,
            () if is(&["EventSynchronize"]) => Self::SyncEvent,
            () if is(&["DeviceSynchronize", "CtxSynchronize", "ThreadSynchronize"]) => {
                Self::SyncDevice
            }
            () if (is(&allocates) || is(&driver_allocates)) && !asynchronous => {
                Self::Interruption(Interruption::Allocation)
            }
            () if is(&["ModuleLoad", "LibraryLoad"]) => Self::Interruption(Interruption::Loading),
            () => return None,
        })
    }

    /// The kind of an overhead record. CUPTI files the driver's lazy loading under those too, and a
    /// full launch queue, which the model has and which therefore has no kind.
    pub(crate) fn of_overhead(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let cause = match () {
            () if name.contains("command buffer") => return None,
            () if name.contains("loading") || name.contains("compil") => Interruption::Loading,
            () => Interruption::Profiler,
        };
        Some(Self::Interruption(cause))
    }

    pub(crate) fn is_sync(self) -> bool {
        matches!(self, Self::SyncStream | Self::SyncEvent | Self::SyncDevice)
    }
}

impl Call {
    /// How much of the time from `start` to `end` it takes up.
    pub(crate) fn overlap(&self, start: Time, end: Time) -> Time {
        self.end.min(end) - self.start.max(start)
    }
}
