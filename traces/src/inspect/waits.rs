//! The longest waits, and the likely cause of each.
//!
//! An operation is ready once its call has returned and the one before it in its stream has ended.
//! From then on it waits for the GPU. Before then, an idle GPU waits for the host. A trace shows no
//! blocks and no queues, so causes are told from what else ran, started and ended meanwhile.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use smsched_sim::{Direction, Time};

use super::nanos;
use crate::trace::{Activity, CallKind, Interruption, Trace, What};

/// An ordinary launch or a gap between kernels takes less than this.
const SHORTEST: Time = Time::from_micros(10);
/// What starts this soon after another event was probably set off by it.
pub(super) const AT_ONCE: Time = Time::from_micros(5);
/// How many are listed of the waits on the GPU, and of those for the host.
const LISTED: usize = 5;
/// Assumed where the file does not say, and few enough to make a false claim of room unlikely.
const FEW_SMS: u32 = 16;

/// A time in which an operation could not start.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// The short name of the operation that waited.
    pub operation: String,
    /// An index into [`Inspection::streams`](super::Inspection::streams).
    #[serde(rename = "stream_index")]
    pub stream: usize,
    /// When the wait began.
    #[serde(rename = "start_ns", serialize_with = "nanos")]
    pub start: Time,
    /// How long it lasted.
    #[serde(rename = "length_ns", serialize_with = "nanos")]
    pub length: Time,
    /// The likely cause.
    pub cause: WaitCause,
    /// The same in words, with the name of what was in the way.
    pub explanation: String,
}

/// What an operation probably waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitCause {
    /// Another stream's kernel held the SMs.
    Kernel,
    /// Another stream's kernel stood before it in a hardware queue.
    HardwareQueue,
    /// Another stream's copy held the copy engine.
    CopyEngine,
    /// Its stream was told to wait for an event.
    Event,
    /// The host had not issued it yet, and the GPU was idle.
    Host,
    /// Nothing in the trace explains it.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct Gap<'a> {
    pub(super) activity: &'a Activity,
    pub(super) previous: Option<&'a Activity>,
    pub(super) start: Time,
    pub(super) end: Time,
}

impl Gap<'_> {
    pub(super) fn is_notable(&self) -> bool {
        self.end - self.start >= SHORTEST
    }
}

pub(super) fn longest(
    trace: &Trace,
    selected: &[&Activity],
    lanes: &BTreeMap<usize, usize>,
) -> Vec<Wait> {
    let (first, last) = (selected[0].start, selected[selected.len() - 1].start);
    let chosen = |gap: &Gap<'_>| {
        lanes.contains_key(&gap.activity.stream) && (first..=last).contains(&gap.activity.start)
    };
    let [on_gpu, for_host] = gaps(trace).map(|mut gaps| {
        gaps.retain(chosen);
        gaps.sort_by_key(|gap| Reverse(gap.end - gap.start));
        gaps
    });
    // Each diagnosis reads the whole trace, and a gap with no launch call may have none.
    let on_gpu = on_gpu
        .into_iter()
        .take(10 * LISTED)
        .filter_map(|gap| Some((gap, gpu_cause(trace, gap)?)));
    let for_host = for_host
        .into_iter()
        .map(|gap| (gap, (WaitCause::Host, host_cause(trace, gap))));
    let wait = |(gap, (cause, explanation)): (Gap<'_>, _)| Wait {
        operation: trace.label(gap.activity),
        stream: lanes[&gap.activity.stream],
        start: gap.start,
        length: gap.end - gap.start,
        cause,
        explanation,
    };
    let mut waits: Vec<_> = on_gpu
        .take(LISTED)
        .chain(for_host.take(LISTED))
        .map(wait)
        .collect();
    waits.sort_by_key(|wait| Reverse(wait.length));
    waits
}

/// The waits on the GPU, and those for the host.
fn gaps(trace: &Trace) -> [Vec<Gap<'_>>; 2] {
    let (mut on_gpu, mut for_host) = (Vec::new(), Vec::new());
    let mut latest: Vec<Option<&Activity>> = vec![None; trace.streams.len()];
    let mut busy_until = HashMap::new();
    for activity in &trace.activities {
        let previous = latest[activity.stream].replace(activity);
        // A copy's call may return only after the copy, and so says nothing by its end.
        let issued = trace
            .call(activity)
            .map(|call| call.end.min(activity.start));
        let idle_since = busy_until
            .entry(trace.key(activity).gpu)
            .or_insert(activity.start);
        let gap = |start, end| {
            Some(Gap {
                activity,
                previous,
                start,
                end,
            })
            .filter(Gap::is_notable)
        };
        let host_gap = gap(*idle_since, issued.unwrap_or(activity.start));
        if let Some(ready) = issued.max(previous.map(|previous| previous.end))
            && (issued.is_some() || host_gap.is_none())
        {
            on_gpu.extend(gap(ready, activity.start));
        }
        for_host.extend(host_gap);
        *idle_since = activity.end.max(*idle_since);
    }
    [on_gpu, for_host]
}

fn gpu_cause(trace: &Trace, gap: Gap<'_>) -> Option<(WaitCause, String)> {
    let (activity, key) = (gap.activity, trace.key(gap.activity));
    let beside = |other: &&Activity| {
        other.stream != activity.stream && trace.key(other).gpu == key.gpu && other.end > gap.start
    };
    let others: Vec<_> = trace
        .activities
        .iter()
        .take_while(|other| other.start <= gap.end)
        .filter(beside)
        .collect();
    let Some((cause, other)) = in_the_way(trace, gap, &others) else {
        let explanation = "nothing in the trace: the driver, the profiler or another process";
        return activity
            .call
            .map(|_| (WaitCause::Unknown, explanation.to_owned()));
    };
    let what = match cause {
        WaitCause::Event => "an event after",
        WaitCause::HardwareQueue => "a hardware queue, behind",
        WaitCause::CopyEngine => "the copy engine, busy with a",
        _ if trace.key(other).process != key.process => "another process's kernel,",
        _ => "kernel",
    };
    let (name, stream) = (trace.label(other), trace.key(other).id);
    Some((cause, format!("{what} {name} on stream {stream}")))
}

/// Which of `others`, the other streams' work during a gap, it probably waited for.
pub(super) fn in_the_way<'a>(
    trace: &Trace,
    gap: Gap<'_>,
    others: &[&'a Activity],
) -> Option<(WaitCause, &'a Activity)> {
    let activity = gap.activity;
    let just_ended =
        |other: &Activity| other.end <= gap.end + AT_ONCE && gap.end - other.end <= AT_ONCE;
    let told_to_wait = awaited_streams(trace, gap);
    let awaited = |other: &Activity| {
        (told_to_wait.iter()).any(|stream| stream.is_none_or(|stream| stream == other.stream))
    };
    if let Some(other) = others.iter().rfind(|it| awaited(it) && just_ended(it)) {
        return Some((WaitCause::Event, other));
    }
    if let Some(other) = ahead_in_queue(trace, gap, others) {
        return Some((WaitCause::HardwareQueue, other));
    }
    // With no launch call, only a start right at another's end shows that it was waiting at all.
    let is_foreign = |other: &Activity| {
        other.launch().is_some() && trace.key(other).process != trace.key(activity).process
    };
    let rivals = (others.iter()).filter(|other| {
        (compete(activity, other) || is_foreign(other))
            && (activity.call.is_some() || just_ended(other))
    });
    // Of those that ran for most of the wait, one whose end ended it is the likeliest.
    let other = rivals.max_by_key(|other| {
        let overlap = other.end.min(gap.end) - other.start.max(gap.start);
        (
            just_ended(other) && overlap * 2 > gap.end - gap.start,
            overlap,
        )
    })?;
    Some((
        other
            .launch()
            .map_or(WaitCause::CopyEngine, |_| WaitCause::Kernel),
        other,
    ))
}

fn compete(activity: &Activity, other: &Activity) -> bool {
    match (activity.what, other.what) {
        (
            What::Copy {
                direction: Direction::OnDevice,
                peer: false,
                ..
            },
            What::Kernel(_),
        ) => true,
        (
            What::Copy { direction, .. },
            What::Copy {
                direction: others, ..
            },
        ) => direction == others,
        (What::Copy { .. }, _) => false,
        _ => other.launch().is_some(),
    }
}

/// The streams whose events the operation's stream may have been told to wait for, since its last
/// operation was issued. `None` stands for a stream that the file does not name.
fn awaited_streams(trace: &Trace, gap: Gap<'_>) -> Vec<Option<usize>> {
    let own = gap.activity.call.unwrap_or(0);
    let since = gap
        .previous
        .and_then(|previous| previous.call)
        .unwrap_or(0)
        .min(own);
    let waits = trace.calls[since..own].iter().filter(|call| {
        call.kind == CallKind::StreamWait
            && call
                .stream
                .is_none_or(|stream| stream == gap.activity.stream)
    });
    let mut streams: Vec<_> = waits
        .map(|call| call.record.and_then(|record| trace.calls[record].stream))
        .collect();
    streams.sort_unstable();
    streams.dedup();
    streams
}

/// A kernel issued earlier, whose start set this one off although SMs had been free all along.
fn ahead_in_queue<'a>(
    trace: &Trace,
    gap: Gap<'_>,
    others: &[&'a Activity],
) -> Option<&'a Activity> {
    let gpu = trace.gpu(trace.key(gap.activity).gpu);
    let sms = gpu
        .sms
        .or_else(|| gpu.profile().map(|device| device.gpu.sms()))
        .unwrap_or(FEW_SMS);
    let middle = gap.start + (gap.end - gap.start).scaled(0.5);
    let running = others
        .iter()
        .filter(|other| (other.start..other.end).contains(&middle));
    let blocks: u64 = running
        .filter_map(|other| other.launch())
        .map(|launch| u64::from(launch.blocks()))
        .sum();
    let had_room = (1..u64::from(sms)).contains(&blocks);
    let set_off = |other: &&Activity| {
        other.launch().is_some()
            && gap.end - other.start <= AT_ONCE
            && other.call <= gap.activity.call
    };
    others.iter().copied().rfind(set_off).filter(|_| had_room)
}

fn host_cause(trace: &Trace, gap: Gap<'_>) -> String {
    let process = trace.key(gap.activity).process;
    let calls = trace
        .calls
        .iter()
        .take_while(|call| call.start < gap.end)
        .filter(|call| call.process == process);
    let longest = calls.max_by_key(|call| call.overlap(gap.start, gap.end));
    let doing = match longest
        .filter(|call| call.overlap(gap.start, gap.end) * 2 > gap.end - gap.start)
        .map(|call| call.kind)
    {
        Some(CallKind::Interruption(Interruption::Allocation)) => {
            "was allocating or freeing memory"
        }
        Some(CallKind::Interruption(Interruption::Loading)) => "was loading a kernel",
        Some(CallKind::Interruption(Interruption::Profiler)) => "was held up by the profiler",
        Some(kind) if kind.is_sync() => "was in a sync",
        Some(_) => "was in a slow CUDA call",
        None => "had not issued it yet",
    };
    format!("the host, which {doing}")
}
