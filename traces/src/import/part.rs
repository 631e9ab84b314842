//! The operations of one workload: those of one process on one GPU.

use std::collections::{BTreeMap, BTreeSet};

use smsched_sim::{Device, StreamKind, Time};

use super::Workload;
use crate::error::{Error, Result};
use crate::inspect::{extent, list_stalls};
use crate::kernel::Kind;
use crate::limits;
use crate::trace::{Activity, StreamKey, Trace};

/// Kernels that ran beside others' for more than this share of their time did not run alone.
const SHARED_TIME: f64 = 0.1;

pub(super) struct Part<'a> {
    pub(super) workload: &'a Workload<'a>,
    pub(super) trace: &'a Trace,
    /// By start. At least one is a kernel.
    pub(super) activities: Vec<&'a Activity>,
    /// For each of the trace's streams that it uses, that stream's place among them.
    pub(super) streams: BTreeMap<usize, usize>,
    /// Its first stream, and so its GPU and process.
    pub(super) key: StreamKey,
    left_others_out: bool,
}

impl<'a> Part<'a> {
    /// Unless it names its streams, it leaves out those that `others` have named in the same trace.
    pub(super) fn of(workload: &'a Workload<'a>, others: &[Part<'_>]) -> Result<Self> {
        let trace = workload.trace;
        let mut activities = trace.select(&workload.selection)?;
        let named_streams = |other: &&Part<'_>| {
            std::ptr::eq(other.trace, trace)
                && (!other.workload.selection.streams.is_empty()
                    || other.workload.selection.process.is_some())
        };
        for other in others
            .iter()
            .filter(named_streams)
            .filter(|_| workload.selection.streams.is_empty())
        {
            activities.retain(|activity| !other.streams.contains_key(&activity.stream));
        }
        let owner = |activity: &Activity| (trace.key(activity).gpu, trace.key(activity).process);
        let mut kernel_times = BTreeMap::<_, Time>::new();
        for kernel in activities
            .iter()
            .filter(|activity| activity.launch().is_some())
        {
            *kernel_times.entry(owner(kernel)).or_default() += kernel.duration();
        }
        let Some((&busiest, _)) = kernel_times.iter().rev().max_by_key(|(_, time)| **time) else {
            return Err(Error::unusable(
                "the background's streams leave no kernel for the urgent work",
                "name fewer streams",
            ));
        };
        activities.retain(|activity| owner(activity) == busiest);
        let mut streams = BTreeMap::new();
        for activity in &activities {
            let next = streams.len();
            streams.entry(activity.stream).or_insert(next);
        }
        let key = trace.key(activities[0]);
        let part = Self {
            workload,
            trace,
            activities,
            streams,
            key,
            left_others_out: kernel_times.len() > 1,
        };
        part.check_size().map(|()| part)
    }

    fn check_size(&self) -> Result<()> {
        match self.activities.get(limits::IMPORTED_OPERATIONS) {
            None => Ok(()),
            Some(first_too_many) => Err(Error::unusable(
                format!(
                    "it has {} GPU operations, and the limit for a task is {}",
                    self.activities.len(),
                    limits::IMPORTED_OPERATIONS
                ),
                format!(
                    "choose one iteration with `--from` and `--to`; the limit is reached at {}",
                    first_too_many.start
                ),
            )),
        }
    }

    pub(super) fn shares_trace(&self, other: &Self) -> bool {
        std::ptr::eq(self.trace, other.trace)
    }

    /// From its first operation's start to its last one's end.
    pub(super) fn length(&self) -> Time {
        let (start, end) = extent(&self.activities);
        end - start
    }

    /// What its task will not capture.
    pub(super) fn doubts(&self, device: &Device) -> Vec<String> {
        let (trace, key) = (self.trace, self.key);
        let mut doubts = list_stalls(trace, &self.activities);
        let mut doubt = |holds: bool, text: &str| doubts.extend(holds.then(|| text.to_owned()));
        doubt(
            self.left_others_out,
            &format!(
                "it has several GPUs or processes, and only GPU {} of process {} was taken; `smsched inspect` lists the others",
                key.gpu, key.process
            ),
        );
        let gpu = trace.gpu(key.gpu);
        doubt(
            gpu.name.is_some()
                && gpu.profile().is_none_or(|traced| {
                    traced.gpu.compute_capability != device.gpu.compute_capability
                        || traced.gpu.sms() != device.gpu.sms()
                }),
            &format!(
                "its kernels were timed on {:.80}, and their times are not rescaled for {}",
                gpu.name.as_deref().unwrap_or_default(),
                device.name
            ),
        );
        let names: BTreeSet<_> = self
            .activities
            .iter()
            .filter_map(|activity| Some(activity.launch()?.name))
            .collect();
        doubt(
            names
                .iter()
                .any(|&name| Kind::of(&trace.names[name]) == Kind::Communication),
            "a communication kernel's time includes waiting for its peers, and is taken as it was in this trace",
        );
        let has = |kind| {
            self.streams
                .keys()
                .any(|&stream| trace.streams[stream].kind == Some(kind))
        };
        doubt(
            has(StreamKind::Default) && has(StreamKind::Blocking),
            "it uses the legacy default stream beside blocking streams, but the scenario's streams are non-blocking; set their kinds to bring the implicit waits back",
        );
        let shared = self.shared_time();
        doubt(
            shared > SHARED_TIME,
            &format!(
                "its kernels ran beside other streams' for {:.0}% of their time, so their times alone are overstated; a trace of each workload alone is better",
                shared * 100.0
            ),
        );
        doubts
    }

    /// The share of its kernels' time in which another stream's kernel ran too.
    fn shared_time(&self) -> f64 {
        let (start, end) = extent(&self.activities);
        let on_gpu = |activity: &&Activity| {
            activity.launch().is_some() && self.trace.key(activity).gpu == self.key.gpu
        };
        let kernels = self
            .trace
            .activities
            .iter()
            .filter(on_gpu)
            .filter(|kernel| kernel.start < end && kernel.end > start);
        let mut edges: Vec<_> = kernels
            .flat_map(|kernel| {
                [
                    (kernel.start, 1, kernel.stream),
                    (kernel.end, -1, kernel.stream),
                ]
            })
            .collect();
        edges.sort_unstable();
        let mut running = BTreeMap::<usize, i32>::new();
        let (mut own, mut shared, mut last) = (Time::ZERO, Time::ZERO, start);
        for (time, change, stream) in edges {
            if running
                .keys()
                .any(|stream| self.streams.contains_key(stream))
            {
                own += time - last;
                shared += if running.len() > 1 {
                    time - last
                } else {
                    Time::ZERO
                };
            }
            let count = running.remove(&stream).unwrap_or(0) + change;
            running.extend((count != 0).then_some((stream, count)));
            last = time;
        }
        shared.ratio(own.max(Time::from_nanos(1)))
    }
}
