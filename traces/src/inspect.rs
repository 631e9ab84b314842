//! What a trace holds, and who waited for whom.

mod doubts;
mod frames;
mod path;
mod usage;
mod waits;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use smsched_sim::Time;

pub(crate) use doubts::{list_lacks, list_stalls};
pub use frames::{Diagnosis, Frames};
pub use path::Delay;
pub use usage::{GpuSummary, StreamSummary};
pub use waits::{Wait, WaitCause};

use crate::error::Result;
use crate::kernel::Names;
use crate::trace::{Activity, Launch, Selection, Trace, What};

const TOP_KERNELS: usize = 10;

/// What a trace holds. It serializes as `smsched inspect --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The file's format, for people.
    pub format: &'static str,
    /// Kernel launches.
    pub kernels: usize,
    /// Copies, without memsets and unified-memory migrations.
    pub copies: usize,
    /// Memsets.
    pub memsets: usize,
    /// The first operation's start.
    #[serde(rename = "start_ns", serialize_with = "nanos")]
    pub start: Time,
    /// The last operation's end.
    #[serde(rename = "end_ns", serialize_with = "nanos")]
    pub end: Time,
    /// The sum of all kernels' durations.
    #[serde(rename = "kernel_time_ns", serialize_with = "nanos")]
    pub kernel_time: Time,
    /// The most bytes of shared memory that a block has.
    pub max_shared_memory: u32,
    /// The kernel that started first.
    pub first_kernel: Shape,
    /// The GPUs that did any work.
    pub gpus: Vec<GpuSummary>,
    /// The streams that did any work.
    pub streams: Vec<StreamSummary>,
    /// The kernels with the most time, the longest first.
    pub top_kernels: Vec<KernelSummary>,
    /// The longest waits, the longest first.
    pub waits: Vec<Wait>,
    /// The first few names of its NVTX or PyTorch ranges.
    pub ranges: Vec<String>,
    /// What the file does not hold, and how to capture it.
    pub lacks: Vec<String>,
    /// What is doubtful, and stalls that a scenario would not model.
    pub warnings: Vec<String>,
}

/// A launch's shape.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shape {
    /// Blocks, in three dimensions.
    pub grid: [u32; 3],
    /// Threads, in three dimensions.
    pub block: [u32; 3],
    /// Registers for each thread.
    pub registers: u32,
    /// Bytes of static and dynamic shared memory for each block.
    pub shared_memory: u32,
    /// The blocks that one SM holds, where the file says enough of the GPU.
    pub blocks_per_sm: Option<u32>,
}

/// All launches of one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KernelSummary {
    /// A short name.
    pub name: String,
    /// The name in the file.
    pub full_name: String,
    /// How often it ran.
    pub launches: usize,
    /// The sum of its durations.
    #[serde(rename = "time_ns", serialize_with = "nanos")]
    pub time: Time,
    /// Its longest duration.
    #[serde(rename = "longest_ns", serialize_with = "nanos")]
    pub longest: Time,
    /// The shape of its longest launch.
    pub shape: Shape,
}

/// An operation's place on the timeline.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bar<'a> {
    /// An index into [`Inspection::streams`].
    pub stream: usize,
    /// When it started.
    pub start: Time,
    /// When it ended.
    pub end: Time,
    /// A kernel's full name; none for a copy or a memset.
    pub kernel: Option<&'a str>,
}

fn nanos<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.nanos())
}

impl Trace {
    /// Summarizes the selected part.
    ///
    /// # Errors
    /// Where that part holds no kernel.
    pub fn inspect(&self, selection: &Selection) -> Result<Inspection> {
        let selected = self.select(selection)?;
        let launches = || {
            selected
                .iter()
                .filter_map(|&activity| Some((activity, activity.launch()?)))
        };
        let copies = selected
            .iter()
            .filter(|activity| matches!(activity.what, What::Copy { .. }))
            .count();
        let (first, first_launch) = launches().next().expect("a selection holds a kernel");
        let (start, end) = extent(&selected);
        let lanes = self.lanes(&selected);
        Ok(Inspection {
            format: self.format.name(),
            kernels: launches().count(),
            copies,
            memsets: selected.len() - launches().count() - copies,
            start,
            end,
            kernel_time: launches().map(|(activity, _)| activity.duration()).sum(),
            max_shared_memory: launches()
                .map(|(_, launch)| launch.shared_memory)
                .max()
                .unwrap_or(0),
            first_kernel: self.shape(first, first_launch),
            gpus: usage::gpus(self, &selected),
            streams: usage::streams(self, &selected, &lanes),
            top_kernels: self.top_kernels(launches()),
            waits: waits::longest(self, &selected, &lanes),
            ranges: self.range_names(),
            lacks: list_lacks(self, &selected),
            warnings: (list_stalls(self, &selected).into_iter())
                .chain(doubts::nodes_without_priority(self, &selected))
                .collect(),
        })
    }

    /// Every operation of the selected part, by start.
    ///
    /// # Errors
    /// Where that part holds no kernel.
    pub fn timeline(&self, selection: &Selection) -> Result<Vec<Bar<'_>>> {
        let selected = self.select(selection)?;
        let lanes = self.lanes(&selected);
        let bar = |activity: &Activity| Bar {
            stream: lanes[&activity.stream],
            start: activity.start,
            end: activity.end,
            kernel: activity
                .launch()
                .map(|launch| self.names[launch.name].as_str()),
        };
        Ok(selected.into_iter().map(bar).collect())
    }

    /// For each stream with selected work, its place in order of GPU, process and number.
    fn lanes(&self, selected: &[&Activity]) -> BTreeMap<usize, usize> {
        let mut by_key = BTreeMap::new();
        by_key.extend(
            selected
                .iter()
                .map(|activity| (self.key(activity), activity.stream)),
        );
        by_key.into_values().zip(0..).collect()
    }

    fn shape(&self, activity: &Activity, launch: &Launch) -> Shape {
        // PyTorch's own estimate is 0 above 48 KiB of shared memory.
        let profile = self.gpu(self.key(activity).gpu).profile();
        let occupancy = profile.map(|device| {
            device.occupancy(launch.threads(), launch.registers, launch.shared_memory)
        });
        Shape {
            grid: launch.grid,
            block: launch.block,
            registers: launch.registers,
            shared_memory: launch.shared_memory,
            blocks_per_sm: occupancy.map(|occupancy| occupancy.blocks_per_sm),
        }
    }

    fn top_kernels<'a>(
        &self,
        launches: impl Iterator<Item = (&'a Activity, &'a Launch)>,
    ) -> Vec<KernelSummary> {
        let mut by_name = BTreeMap::new();
        for (activity, launch) in launches {
            let (count, time, longest) =
                by_name
                    .entry(launch.name)
                    .or_insert((0, Time::ZERO, (activity, launch)));
            *count += 1;
            *time += activity.duration();
            if activity.duration() > longest.0.duration() {
                *longest = (activity, launch);
            }
        }
        let mut totals: Vec<_> = by_name.into_values().collect();
        totals.sort_by_key(|(_, time, _)| std::cmp::Reverse(*time));
        let mut names = Names::default();
        let summary =
            |(launches, time, (activity, launch)): (usize, Time, (&Activity, &Launch))| {
                KernelSummary {
                    name: names.fresh(&self.names[launch.name]),
                    full_name: self.names[launch.name].clone(),
                    launches,
                    time,
                    longest: activity.duration(),
                    shape: self.shape(activity, launch),
                }
            };
        totals.into_iter().take(TOP_KERNELS).map(summary).collect()
    }
}

/// The first start and the last end of activities that are in order of start.
pub(crate) fn extent(activities: &[&Activity]) -> (Time, Time) {
    let start = activities.first().map(|activity| activity.start);
    let end = activities.iter().map(|activity| activity.end).max();
    (start.unwrap_or_default(), end.unwrap_or_default())
}
