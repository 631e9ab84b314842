//! How busy each GPU and each stream was.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use serde::Serialize;
use smsched_sim::Time;

use super::{extent, nanos};
use crate::trace::{Activity, Trace};

/// One GPU's use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GpuSummary {
    /// Its CUDA ordinal.
    pub id: u32,
    /// Its name, where the file says.
    pub name: Option<String>,
    /// The built-in profile that fits it, if any does.
    pub profile: Option<String>,
    /// The share of the time, from its first operation to its last, in which any kernel ran.
    pub utilization: f64,
    /// The mean number of kernels that ran at once, while any did.
    pub concurrency: f64,
    /// The most kernels that ran at once.
    pub peak_concurrency: usize,
}

/// One stream's work.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StreamSummary {
    /// The profiler's number for it.
    pub id: u64,
    /// Its GPU's CUDA ordinal.
    pub gpu: u32,
    /// Its process, where the file says.
    pub process: Option<u32>,
    /// Its priority, where the file says.
    pub priority: Option<i32>,
    /// Kernel launches.
    pub kernels: usize,
    /// Copies and memsets.
    pub transfers: usize,
    /// The time in which any of its operations ran.
    #[serde(rename = "busy_ns", serialize_with = "nanos")]
    pub busy: Time,
}

pub(super) fn gpus(trace: &Trace, selected: &[&Activity]) -> Vec<GpuSummary> {
    let summary = |(id, activities): (u32, Vec<&Activity>)| {
        let (start, end) = extent(&activities);
        let kernels: Vec<_> = activities
            .into_iter()
            .filter(|activity| activity.launch().is_some())
            .collect();
        let share = |part: Time, whole: Time| {
            if whole == Time::ZERO {
                0.0
            } else {
                part.ratio(whole)
            }
        };
        let (gpu, busy) = (trace.gpu(id), busy(&kernels));
        GpuSummary {
            id,
            profile: gpu.profile().map(|device| device.name),
            name: gpu.name,
            utilization: share(busy, end - start),
            concurrency: share(kernels.iter().map(|kernel| kernel.duration()).sum(), busy),
            peak_concurrency: peak(&kernels),
        }
    };
    grouped(selected, |activity| trace.key(activity).gpu)
        .into_iter()
        .map(summary)
        .collect()
}

pub(super) fn streams(
    trace: &Trace,
    selected: &[&Activity],
    lanes: &BTreeMap<usize, usize>,
) -> Vec<StreamSummary> {
    let summary = |activities: Vec<&Activity>| {
        let stream = &trace.streams[activities[0].stream];
        let kernels = activities
            .iter()
            .filter_map(|activity| activity.launch())
            .count();
        StreamSummary {
            id: stream.key.id,
            gpu: stream.key.gpu,
            process: Some(stream.key.process).filter(|&process| process != 0),
            priority: stream.priority,
            kernels,
            transfers: activities.len() - kernels,
            busy: busy(&activities),
        }
    };
    grouped(selected, |activity| lanes[&activity.stream])
        .into_values()
        .map(summary)
        .collect()
}

fn grouped<'a, K: Ord>(
    activities: &[&'a Activity],
    key: impl Fn(&Activity) -> K,
) -> BTreeMap<K, Vec<&'a Activity>> {
    let mut groups: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for &activity in activities {
        groups.entry(key(activity)).or_default().push(activity);
    }
    groups
}

/// The time in which any of them ran. They are in order of start.
fn busy(activities: &[&Activity]) -> Time {
    let (mut total, mut covered) = (Time::ZERO, Time::ZERO);
    for activity in activities {
        total += activity.end - activity.start.max(covered);
        covered = covered.max(activity.end);
    }
    total
}

fn peak(activities: &[&Activity]) -> usize {
    let mut ends = BinaryHeap::new();
    let running = activities.iter().map(|activity| {
        while ends
            .peek()
            .is_some_and(|&Reverse(end)| end <= activity.start)
        {
            ends.pop();
        }
        ends.push(Reverse(activity.end));
        ends.len()
    });
    running.max().unwrap_or(0)
}
