//! Many frames as one job: which stands for them, what its kernels take, and how they vary.

use std::collections::{BTreeMap, HashMap};

use smsched_sim::{Distribution, Latencies, Time};

use crate::trace::{Activity, Company, Frame, Launch};

/// Frames vary where the ninth decile of their latency is this far above the first.
const NOTABLE_SPREAD: f64 = 1.15;
const MOST_SAMPLES: usize = 50;
/// A frame is slow where it takes this many times the median, and more beyond it than a host's noise.
const SLOW: f64 = 1.5;
const HOST_NOISE: Time = Time::from_micros(100);
/// Enough for one slow frame in a hundred to show in p99.
const MOST_SAMPLES_FOR_A_TAIL: usize = 200;

pub(super) struct Frames<'a> {
    /// By start, after the warm-up.
    pub(super) all: Vec<Frame<'a>>,
    /// The times of the slow ones before those.
    pub(super) warm_up: Vec<Time>,
    /// Those of `all` that launch the most common set of kernels.
    pub(super) alike: Vec<Frame<'a>>,
    /// The one of those whose steps the task gets.
    pub(super) chosen: Frame<'a>,
    /// What the others take beyond it, where nothing disturbed them and they still vary.
    pub(super) excess: Option<Distribution>,
    /// Whether that is of all frames, since a few of them are slow.
    pub(super) has_tail: bool,
    /// Whether its range is all its own time, which a `ProfilerStep` is not.
    pub(super) is_marked: bool,
}

/// The times of one of the chosen frame's kernels, in all frames that are like it.
pub(super) struct Times {
    pub(super) all: Latencies,
    /// The median of those that had the GPU to themselves.
    pub(super) alone: Option<Time>,
}

impl<'a> Frames<'a> {
    /// Only urgent work keeps its few slow frames: as pauses, they would make a background lighter.
    pub(super) fn new(
        mut all: Vec<Frame<'a>>,
        is_marked: bool,
        is_urgent: bool,
        company: &Company,
    ) -> Self {
        let time = |frame: &Frame<'_>| {
            if is_marked {
                frame.latency()
            } else {
                on_gpu(frame)
            }
        };
        let is_alone = |it: &Frame<'_>| company.leaves_alone(it);
        let median = Latencies::from_iter(all.iter().map(time)).percentile(50.0);
        let last_with_kernels = all.iter().rposition(|it| it.kernels().next().is_some());
        let first_slow = (all[..last_with_kernels.unwrap_or(0)].iter())
            .take_while(|it| is_slow(time(it), median) && is_alone(it));
        let warm_up = all
            .drain(..first_slow.count())
            .map(|it| time(&it))
            .collect();
        let mut kinds = BTreeMap::<_, Vec<Frame<'a>>>::new();
        for frame in &all {
            let mut keys = Vec::from_iter(frame.kernels().map(|(key, _)| key));
            keys.sort_unstable();
            kinds
                .entry((keys, frame.work.len()))
                .or_default()
                .push(frame.clone());
        }
        let commonest = kinds
            .into_iter()
            .max_by_key(|((keys, size), frames)| (!keys.is_empty(), frames.len(), *size));
        let (_, alike) = commonest.expect("there is a frame");
        let mut order = Vec::from_iter(&alike);
        order.sort_by_cached_key(|it| time(it));
        let at = |share: f64| order[((order.len() - 1) as f64 * share).round() as usize];
        // Work that is queued ahead is long for the wait behind its own earlier frames.
        let overlaps = is_queued_ahead(&all);
        let varies = !overlaps
            && alike.iter().all(is_alone)
            && time(at(0.9)) > time(at(0.1)).scaled(NOTABLE_SPREAD)
            && order.len() > 5;
        let chosen = at(if varies { 0.1 } else { 0.5 }).clone();
        let inner = inner(&all);
        let slow = inner.iter().filter(|it| is_slow(time(it), time(at(0.5))));
        let has_tail = is_urgent && !overlaps && slow.count() > 1 && inner.iter().all(is_alone);
        let (order, most) = match has_tail {
            true => (Vec::from_iter(inner), MOST_SAMPLES_FOR_A_TAIL),
            false => (order, MOST_SAMPLES),
        };
        let times = Latencies::from_iter(order.into_iter().map(time));
        let (times, count) = (times.sorted(), times.sorted().len().min(most));
        let beyond = |index| {
            let place = (times.len() - 1) as f64 * (index as f64 + 0.5) / count as f64;
            Time::from_micros((times[place.round() as usize] - time(&chosen)).nanos() / 1000)
        };
        let excess =
            (varies || has_tail).then(|| Distribution::Sampled((0..count).map(beyond).collect()));
        Self {
            all,
            warm_up,
            alike,
            chosen,
            excess,
            has_tail,
            is_marked,
        }
    }

    /// By each kernel's place in the chosen frame's work.
    pub(super) fn times(&self, company: &Company) -> HashMap<usize, Times> {
        let mut by_key = HashMap::<(Launch, usize), Vec<&Activity>>::new();
        let frames = if self.excess.is_some() {
            std::slice::from_ref(&self.chosen)
        } else {
            &self.alike
        };
        for (key, activity) in frames.iter().flat_map(Frame::kernels) {
            by_key.entry(key).or_default().push(activity);
        }
        let places = (self.chosen.work.iter().enumerate()).filter(|(_, it)| it.launch().is_some());
        let times = |((place, _), (key, _))| {
            let launches = by_key[&key].iter();
            let alone: Latencies = launches
                .clone()
                .filter(|it| !company.meets(it))
                .map(|it| it.duration())
                .collect();
            let times = Times {
                all: launches.map(|it| it.duration()).collect(),
                alone: (!alone.sorted().is_empty()).then(|| alone.percentile(50.0)),
            };
            (place, times)
        };
        places.zip(self.chosen.kernels()).map(times).collect()
    }

    /// Those that its variation comes from.
    pub(super) fn varying(&self) -> &[Frame<'a>] {
        if self.has_tail {
            inner(&self.all)
        } else {
            &self.alike
        }
    }

    /// The median latency of the frames that are left out, where that is far above the others'.
    pub(super) fn slow_others(&self) -> Option<Time> {
        let is_alike = |it: &Frame<'_>| {
            (self
                .alike
                .binary_search_by_key(&it.range.start, |it| it.range.start))
            .is_ok()
        };
        let others = self.all.iter().filter(|it| !is_alike(it));
        let median = Latencies::from_iter(others.map(Frame::latency)).percentile(50.0);
        is_slow(median, self.latencies().percentile(50.0)).then_some(median)
    }

    /// The latency of a frame that was slow by itself, and is left out since no other was.
    pub(super) fn lone_slow(&self, company: &Company) -> Option<Time> {
        let median = self.latencies().percentile(50.0);
        let slow = (inner(&self.all).iter()).filter(|it| is_slow(it.latency(), median));
        let is_sampled = self.excess.is_some() && self.alike.len() <= MOST_SAMPLES;
        match Vec::from_iter(slow)[..] {
            [one] if self.is_marked && !is_sampled && company.leaves_alone(one) => {
                Some(one.latency())
            }
            _ => None,
        }
    }

    pub(super) fn latencies(&self) -> Latencies {
        self.alike.iter().map(Frame::latency).collect()
    }
}

/// Without the first and the last, which the trace may cut short.
fn inner<'f, 'a>(all: &'f [Frame<'a>]) -> &'f [Frame<'a>] {
    all.get(1..all.len() - 1).unwrap_or_default()
}

pub(super) fn is_queued_ahead(all: &[Frame<'_>]) -> bool {
    all.windows(2).any(|it| it[0].end() > it[1].range.start)
}

fn is_slow(time: Time, median: Time) -> bool {
    time > median.scaled(SLOW).max(median + HOST_NOISE)
}

/// From its first operation's start to its last one's end.
pub(super) fn on_gpu(frame: &Frame<'_>) -> Time {
    let (start, end) = crate::inspect::extent(&frame.work);
    end - start
}
