//! When frames come: their period, their jitter, and their phase to other work.

use smsched_sim::{Latencies, Time};

use super::frames::{Frames, on_gpu};
use super::part::Part;
use crate::trace::Frame;

/// For a uniform jitter, the median distance of an interval from the period, as a share of it.
const DEVIATION_PER_JITTER: f64 = 0.293;
/// No interval is further from the period than the jitter, which is 3.4 such distances. A dozen frames
/// can understate those by three times, so only one beyond this many is off the beat.
const MOST_DEVIATIONS: u64 = 12;
/// Frames that leave less of their period free follow each other without a pause.
const LEAST_PAUSE: f64 = 0.1;
/// An interval is long from this many times the median.
const LONG_INTERVAL: f64 = 1.5;
/// Skipped frames leave one of so many periods, to within this share of a period.
const SKIPS: ([f64; 3], f64) = ([2.0, 3.0, 4.0], 0.1);
/// Frames keep to no period where more of their intervals are long for no reason. A jitter of a whole
/// period gives an eighth, and arrivals at random nearly a third.
const MOST_LONG_PAUSES: f64 = 0.2;

impl Frames<'_> {
    /// The period and the jitter; none where the frames are too few, or follow each other at once.
    pub(super) fn rhythm(&self) -> Option<(Time, Time)> {
        let intervals = self.intervals();
        let (all, median) = (
            intervals.sorted().iter().copied(),
            intervals.percentile(50.0),
        );
        let deviation = |from: Time| {
            Latencies::from_iter(all.clone().map(|it| distance(it, from))).percentile(50.0)
        };
        let (period, jitter) = if self.is_irregular() {
            (intervals.mean(), intervals.mean())
        } else {
            // A frame that was skipped, or is off the beat, says nothing of the period.
            let most = deviation(median) * MOST_DEVIATIONS;
            let usual =
                |it: &Time| *it < median.scaled(LONG_INTERVAL) && distance(*it, median) <= most;
            let period = Latencies::from_iter(all.clone().filter(usual)).mean();
            (
                period,
                deviation(period)
                    .scaled(1.0 / DEVIATION_PER_JITTER)
                    .min(period),
            )
        };
        let pause = |it: &[Frame<'_>]| match self.is_marked {
            true => it[1].range.start - it[0].end(),
            false => it[1].work[0].start - it[0].work[0].start - on_gpu(&it[0]),
        };
        let pause = Latencies::from_iter(self.all.windows(2).map(pause)).percentile(75.0);
        let micros = |time: Time| Time::from_micros((time.nanos() + 500) / 1000);
        (pause > period.scaled(LEAST_PAUSE) && micros(period) > Time::ZERO)
            .then(|| (micros(period), micros(jitter)))
    }

    /// Whether they come in bursts or at random. A frame that overran explains the long interval after it.
    pub(super) fn is_irregular(&self) -> bool {
        let (pairs, median) = (self.all.windows(2), self.intervals().percentile(50.0));
        let is_long_pause = |it: &&[Frame<'_>]| {
            let periods = interval(it).ratio(median);
            let is_skip = SKIPS.0.iter().any(|skip| (periods - skip).abs() < SKIPS.1);
            periods >= LONG_INTERVAL && !is_skip && it[0].latency() < median
        };
        let (all, long) = (pairs.len(), pairs.filter(is_long_pause).count());
        long > 2 && long as f64 > MOST_LONG_PAUSES * all as f64
    }

    fn intervals(&self) -> Latencies {
        self.all.windows(2).map(interval).collect()
    }
}

/// A part's phase, where several were periodic in one trace. Since that may have changed, it is the
/// one around the urgent frame at p99.
pub(super) fn offset(part: &Part<'_>, parts: &[Part<'_>]) -> Option<Time> {
    let (period, _) = part.rhythm().filter(|_| part.is_as_traced)?;
    // The first may have begun before the trace.
    let mut urgent = Vec::from_iter(parts[0].frames.as_ref()?.all.iter().skip(1));
    urgent.sort_by_cached_key(|it| it.latency());
    let moment = urgent
        .get(urgent.len().saturating_sub(1) * 99 / 100)?
        .range
        .start;
    let start = |it: &Part<'_>| {
        it.rhythm().filter(|_| it.is_as_traced)?;
        let starts = it
            .frames
            .as_ref()?
            .all
            .iter()
            .skip(1)
            .map(|it| it.range.start);
        starts.min_by_key(|&it| distance(it, moment))
    };
    let after = start(part)? - parts.iter().filter_map(start).min()?;
    Some(Time::from_micros(after.nanos() % period.nanos() / 1000))
}

fn interval(pair: &[Frame<'_>]) -> Time {
    pair[1].range.start - pair[0].range.start
}

fn distance(a: Time, b: Time) -> Time {
    a.max(b) - a.min(b)
}
