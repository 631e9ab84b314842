//! What the real program gave with some chunk sizes, as a correction of the model at all sizes.
//!
//! The model's errors belong to the pair of programs, so near sizes share most of them. This is
//! kriging over the logarithm of the size, from the nearest measured size on either side.

use smsched_sim::{Doubt, LatencyRange, Time};

use crate::Outcome;
use crate::safety::MARGINS;

/// What the real program gave with one chunk size.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeasuredSize {
    /// The blocks in a launch.
    pub size: u32,
    /// The tightest task's latency, at the goal's percentile.
    pub latency: Time,
    /// The share of its untuned throughput that the bulk work kept.
    pub throughput: Option<f64>,
}

impl MeasuredSize {
    /// One without a throughput.
    pub fn new(size: u32, latency: Time) -> Self {
        Self {
            size,
            latency,
            throughput: None,
        }
    }
}

/// A measured size, and the model's latency and throughput there.
pub(crate) struct Compared {
    pub(crate) measured: MeasuredSize,
    pub(crate) latency: Time,
    pub(crate) throughput: f64,
}

impl Compared {
    fn factor(&self) -> f64 {
        self.measured.latency.ratio(self.latency)
    }
}

/// The model's errors at the measured sizes. With none, it changes nothing.
#[derive(Default)]
pub(crate) struct Correction {
    compared: Vec<Compared>,
    /// The logarithm of the measured latency over the model's.
    latency: Errors,
    /// The measured throughput less the model's.
    throughput: Errors,
}

impl Correction {
    /// For a kernel with this `grid`, beside a task with this `period`.
    pub(crate) fn new(mut compared: Vec<Compared>, grid: u32, period: Option<Time>) -> Self {
        // Beyond a period, a latency is mostly backlog, which other sizes need not have.
        let own = |latency: Time| period.map_or(latency, |it| latency.min(it));
        // The untuned throughput is what the others are shares of.
        let (mut latency, mut throughput) = (Vec::new(), vec![(grid, 0.0)]);
        for it in &mut compared {
            let (size, kept) = (it.measured.size, &mut it.measured.throughput);
            *kept = kept.filter(|_| size < grid);
            throughput.extend(kept.map(|kept| (size, kept - it.throughput)));
            latency.push((size, own(it.measured.latency).ratio(own(it.latency)).ln()));
        }
        Self {
            compared,
            latency: Errors(latency),
            throughput: Errors(throughput),
        }
    }

    pub(crate) fn measured(&self, size: Option<u32>) -> Option<&Compared> {
        (self.compared.iter()).find(|it| Some(it.measured.size) == size)
    }

    /// The least and the most that the GPU's latency was of the model's.
    pub(crate) fn factors(&self) -> Option<[f64; 2]> {
        let all = || self.compared.iter().map(Compared::factor);
        Some([all().reduce(f64::min)?, all().reduce(f64::max)?])
    }

    /// What the GPU's latency is expected to be of the model's, and the share of a range that is left.
    pub(crate) fn at(&self, size: Option<u32>) -> (f64, f64) {
        let likeness = &MARGINS.correction;
        let at = |size| (self.latency).at(size, likeness.shared, likeness.latency_reach);
        let (error, variance) = size.map_or((0.0, 1.0), at);
        let factor = self.measured(size).map_or(error.exp(), Compared::factor);
        (factor, variance.sqrt())
    }

    /// The outcome of chunks of this size, with its one judged task's latencies and the throughput corrected.
    pub(crate) fn apply(&self, size: Option<u32>, mut outcome: Outcome) -> Outcome {
        let Some(blocks) = size.filter(|_| !self.compared.is_empty()) else {
            return outcome;
        };
        let ((factor, left), measured) =
            (self.at(size), self.measured(size).map(|it| &it.measured));
        for task in outcome.tasks.iter_mut().filter(|it| it.deadline.is_some()) {
            let factor = measured.map_or(factor, |it| it.latency.ratio(task.latency));
            for time in [&mut task.latency, &mut task.p50, &mut task.p99] {
                *time = time.scaled(factor);
            }
            let usual = task.usual_ranges.iter_mut().flatten();
            for range in task.range.iter_mut().chain(usual) {
                move_and_narrow(range, factor, left);
            }
        }
        let (error, _) = (self.throughput).at(blocks, 1.0, MARGINS.correction.throughput_reach);
        let kept = measured.and_then(|it| it.throughput);
        let factor = kept.unwrap_or(outcome.throughput + error).max(0.0) / outcome.throughput;
        if factor.is_finite() {
            outcome.throughput *= factor;
            for task in &mut outcome.tasks {
                if let Some(kept) = &mut task.throughput {
                    (*kept, task.jobs_per_second) = (*kept * factor, task.jobs_per_second * factor);
                }
            }
        }
        outcome
    }
}

/// No range gets narrower than the GPU differs from itself.
fn move_and_narrow(range: &mut LatencyRange, factor: f64, left: f64) {
    let (estimate, least) = (range.estimate, MARGINS.correction.repeated);
    let reach = |end: Time| (end.ratio(estimate).ln().abs() * left).max(least);
    range.low = estimate.scaled(factor * (-reach(range.low)).exp());
    range.high = estimate.scaled(factor * reach(range.high).exp());
    (range.estimate, range.doubt) = (estimate.scaled(factor), Doubt::Model);
}

#[derive(Default)]
struct Errors(Vec<(u32, f64)>);

impl Errors {
    /// The expected error at a size, and the share of its variance that is left. Two sizes have the
    /// `shared` part of it in common, which fades over a logarithm of `reach`.
    fn at(&self, size: u32, shared: f64, reach: f64) -> (f64, f64) {
        let alike = |a: u32, b: u32| match a == b {
            true => 1.0,
            false => shared * (-(f64::from(a) / f64::from(b)).ln().abs() / reach).exp(),
        };
        let on_side = |is_below: bool| self.0.iter().filter(move |it| (it.0 <= size) == is_below);
        let nearest = [true, false].map(|it| on_side(it).min_by_key(|it| it.0.abs_diff(size)));
        let between = (nearest[0].zip(nearest[1])).map_or(0.0, |(a, b)| alike(a.0, b.0));
        let [below, above] =
            nearest.map(|it| it.map_or((0.0, 0.0), |it| (alike(size, it.0), it.1)));
        let (mut error, mut variance) = (0.0, 1.0);
        for ((own, seen), (other, _)) in [(below, above), (above, below)] {
            let weight = (own - between * other) / (1.0 - between * between);
            (error, variance) = (error + weight * seen, variance - weight * own);
        }
        (error, variance.max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_measured_size_is_known_and_others_less_so_with_their_distance() {
        let errors = Errors(vec![(264, 0.4), (1056, 0.2)]);
        let [at, between, beyond, far] =
            [264, 528, 2112, 1 << 20].map(|it| errors.at(it, 0.7, 4.0));
        assert!((at.0 - 0.4).abs() < 1e-9 && at.1 < 1e-9, "{at:?}");
        assert!((0.2..0.3).contains(&between.0) && between.1 < beyond.1);
        assert!((0.1..0.2).contains(&beyond.0) && beyond.1 < far.1);
        assert!(far.0 < 0.03 && far.1 > 0.98, "{far:?}");
        assert_eq!(Errors::default().at(528, 0.7, 4.0), (0.0, 1.0));
    }
}
