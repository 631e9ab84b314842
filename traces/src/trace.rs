//! What a profiler saw, in one form for every file format.

mod builder;
mod call;
mod company;
mod frames;
mod selection;

pub(crate) use builder::{Builder, Link, Span};
pub(crate) use call::{Call, CallKind, Interruption};
pub(crate) use company::{Company, Stretches};
pub(crate) use frames::{Frame, PROFILER_STEP, Range};
pub use selection::Selection;

use std::collections::BTreeMap;

use smsched_sim::{Device, Direction, StreamKind, Time};

/// The GPU's work in a profiler file, and the host calls that bear on it.
///
/// Its times count from the first of those events.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) format: Format,
    pub(crate) gpus: BTreeMap<u32, Gpu>,
    pub(crate) streams: Vec<Stream>,
    pub(crate) names: Vec<String>,
    /// By start. At least one is a kernel.
    pub(crate) activities: Vec<Activity>,
    /// By start.
    pub(crate) calls: Vec<Call>,
    /// By start.
    pub(crate) ranges: Vec<Range>,
    /// Whether PyTorch's operators were recorded too, which slows the host further.
    pub(crate) host_operators: bool,
    /// What the reader found doubtful.
    pub(crate) doubts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Capture,
    Kineto,
    NsysSqlite,
    NsysCsv,
    NvprofCsv,
}

impl Format {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Capture => "smsched capture",
            Self::Kineto => "PyTorch profiler JSON",
            Self::NsysSqlite => "Nsight Systems SQLite",
            Self::NsysCsv => "Nsight Systems CSV",
            Self::NvprofCsv => "nvprof CSV",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Gpu {
    pub(crate) name: Option<String>,
    pub(crate) sms: Option<u32>,
    pub(crate) compute_capability: Option<(u32, u32)>,
}

impl Gpu {
    /// The profile of its name, unless its architecture and size say otherwise.
    pub(crate) fn profile(&self) -> Option<Device> {
        let name = self.name.as_deref().unwrap_or_default();
        match self.compute_capability.zip(self.sms) {
            Some((capability, sms)) => Some(Device::for_gpu(name, capability, sms)),
            None => Device::built_in(name).ok(),
        }
    }
}

/// What tells streams apart: their numbers repeat across contexts and processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StreamKey {
    pub(crate) gpu: u32,
    /// 0 where the format names none.
    pub(crate) process: u32,
    pub(crate) context: u32,
    pub(crate) id: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub(crate) key: StreamKey,
    pub(crate) priority: Option<i32>,
    pub(crate) kind: Option<StreamKind>,
    pub(crate) green: Option<Green>,
}

impl Stream {
    /// Takes its kind from a `CUpti_ActivityStreamFlag`.
    pub(crate) fn set_flag(&mut self, flag: Option<u32>) {
        self.kind = match flag {
            Some(1) => Some(StreamKind::Blocking),
            Some(2) => Some(StreamKind::NonBlocking),
            Some(3) => Some(StreamKind::Default),
            _ => self.kind,
        };
    }
}

/// A green context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Green {
    pub(crate) id: u32,
    /// 0 where the file does not say.
    pub(crate) sms: u32,
}

/// One operation on the GPU.
#[derive(Clone, Debug)]
pub(crate) struct Activity {
    pub(crate) start: Time,
    pub(crate) end: Time,
    /// An index into [`Trace::streams`].
    pub(crate) stream: usize,
    /// An index into [`Trace::calls`].
    pub(crate) call: Option<usize>,
    pub(crate) what: What,
}

impl Activity {
    pub(crate) fn duration(&self) -> Time {
        self.end - self.start
    }

    pub(crate) fn launch(&self) -> Option<&Launch> {
        match &self.what {
            What::Kernel(launch) => Some(launch),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum What {
    Kernel(Launch),
    Copy {
        bytes: u64,
        direction: Direction,
        pageable: bool,
        /// Whether it is between two GPUs.
        peer: bool,
    },
    Memset {
        bytes: u64,
    },
}

/// A kernel's name and shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Launch {
    /// An index into [`Trace::names`].
    pub(crate) name: usize,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) registers: u32,
    /// Static and dynamic, in bytes.
    pub(crate) shared_memory: u32,
    /// Blocks in a cluster, where the file says.
    pub(crate) cluster: Option<[u32; 3]>,
    pub(crate) cooperative: bool,
    /// The preferred carve-out in percent, where the file says.
    pub(crate) carveout: Option<u32>,
}

impl Launch {
    pub(crate) fn blocks(&self) -> u32 {
        volume(self.grid)
    }

    pub(crate) fn threads(&self) -> u32 {
        volume(self.block)
    }
}

pub(crate) fn volume(sides: [u32; 3]) -> u32 {
    sides.into_iter().fold(1, u32::saturating_mul)
}

impl Trace {
    pub(crate) fn key(&self, activity: &Activity) -> StreamKey {
        self.streams[activity.stream].key
    }

    pub(crate) fn call(&self, activity: &Activity) -> Option<&Call> {
        activity.call.map(|index| &self.calls[index])
    }

    pub(crate) fn gpu(&self, ordinal: u32) -> Gpu {
        self.gpus.get(&ordinal).cloned().unwrap_or_default()
    }

    /// Whether it is a graph's memset or copy within the device. A profiler may show the driver's
    /// kernel for that, such as `memset32` or `memcpy128`.
    pub(crate) fn is_drivers_node(&self, activity: &Activity) -> bool {
        let is_drivers = match activity.what {
            What::Kernel(launch) => ["memset", "memcpy"].iter().any(|kind| {
                let width = self.names[launch.name].strip_prefix(kind);
                width.is_some_and(|it| it.starts_with(|first: char| first.is_ascii_digit()))
            }),
            What::Copy {
                direction, peer, ..
            } => direction == Direction::OnDevice && !peer,
            What::Memset { .. } => true,
        };
        is_drivers && (self.call(activity)).is_some_and(|it| it.kind == CallKind::GraphLaunch)
    }

    /// A short name for people.
    pub(crate) fn label(&self, activity: &Activity) -> String {
        match activity.what {
            What::Kernel(launch) => crate::kernel::short_name(&self.names[launch.name]),
            What::Copy { peer: true, .. } => "copy between GPUs".into(),
            What::Copy { direction, .. } => match direction {
                Direction::ToDevice => "copy to device".into(),
                Direction::ToHost => "copy to host".into(),
                _ => "copy on device".into(),
            },
            What::Memset { .. } => "memset".into(),
        }
    }
}
