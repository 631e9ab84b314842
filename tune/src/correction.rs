//! What the real program gave with some chunk sizes, as a correction of the model at all sizes.
//!
//! The model's errors belong to the pair of programs, so near sizes share most of them. This is
//! kriging over the logarithm of the size, from the nearest measured size on either side.

use smsched_sim::{Arrivals, LateJobs, LatencyRange, Task, Time};

use crate::Outcome;
use crate::safety::MARGINS;

/// A normal distribution has nine tenths within this many standard deviations.
const DEVIATIONS: f64 = 1.645;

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
    dropping: Option<Gaps>,
}

/// The shortest and the mean time between the releases of a task that drops late jobs.
#[derive(Clone, Copy)]
struct Gaps {
    shortest: Time,
    mean: Time,
}

impl Gaps {
    fn of(task: &Task) -> Option<Self> {
        let mean = task.period.filter(|_| task.late != LateJobs::Queue)?;
        let shortest = (mean - task.jitter) * u64::from(task.arrivals != Arrivals::Poisson);
        Some(Self { shortest, mean })
    }
}

impl Correction {
    /// For a kernel with this `grid`, beside a `task` with this `period`, which may be its pipeline's.
    pub(crate) fn new(
        mut compared: Vec<Compared>,
        grid: u32,
        task: &Task,
        period: Option<Time>,
    ) -> Self {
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
            dropping: Gaps::of(task),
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

    /// What the GPU's latency is expected to be of the model's.
    pub(crate) fn factor(&self, size: Option<u32>) -> f64 {
        size.map_or(1.0, |size| self.latency_error(size).0.exp())
    }

    /// An error that is larger than usual is more surely that of all sizes.
    fn latency_error(&self, size: u32) -> (f64, f64) {
        let fitted = &MARGINS.correction;
        let local = (fitted.local_error / self.latency.size().max(fitted.usual_error)).powi(2);
        self.latency.at(size, |apart| {
            local * (-apart / fitted.local_reach).exp()
                + (1.0 - local) * (-apart / fitted.latency_reach).exp()
        })
    }

    /// The outcome of launches of this size, with its one judged task's latencies and the throughput corrected.
    pub(crate) fn apply(&self, size: Option<u32>, mut outcome: Outcome) -> Outcome {
        let Some(blocks) = size.filter(|_| !self.compared.is_empty()) else {
            return outcome;
        };
        let (fitted, measured) = (
            &MARGINS.correction,
            self.measured(size).map(|it| &it.measured),
        );
        let (error, variance) = self.latency_error(blocks);
        // The errors that were seen may be larger than the model's range allows for.
        let narrowed = |reach: f64| {
            (reach.max(DEVIATIONS * self.latency.size()) * variance.sqrt()).max(fitted.repeated)
        };
        for task in outcome.tasks.iter_mut().filter(|it| it.deadline.is_some()) {
            let factor = measured.map_or(error.exp(), |it| it.latency.ratio(task.latency));
            let usual = task.usual_ranges.iter_mut().flatten();
            for range in task.range.iter_mut().chain(usual) {
                // Only the goal's percentile was measured.
                match range.estimate == task.latency {
                    true => scale(range, factor, narrowed),
                    false => scale(range, factor, |reach| reach.max(narrowed(reach))),
                }
            }
            for time in [&mut task.latency, &mut task.p50, &mut task.p99] {
                *time = time.scaled(factor);
            }
            // The model's drops go with its own latencies, so they count only where these leave doubt.
            if let Some(Gaps { shortest, mean }) = self.dropping {
                task.drops_from = Some(mean);
                task.drops_too_many =
                    task.latency > if task.drops_too_many { shortest } else { mean };
            }
        }
        let (error, _) =
            (self.throughput).at(blocks, |apart| (-apart / fitted.throughput_reach).exp());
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

/// Moves a range by a factor, and changes the logarithms by which it reaches either way.
fn scale(range: &mut LatencyRange, factor: f64, changed: impl Fn(f64) -> f64) {
    let estimate = range.estimate;
    let reach = |end: Time| changed(end.ratio(estimate).ln().abs());
    range.low = estimate.scaled(factor * (-reach(range.low)).exp());
    range.high = estimate.scaled(factor * reach(range.high).exp());
    range.estimate = estimate.scaled(factor);
}

#[derive(Default)]
struct Errors(Vec<(u32, f64)>);

impl Errors {
    /// Their root mean square.
    fn size(&self) -> f64 {
        (self.0.iter().map(|it| it.1 * it.1).sum::<f64>() / self.0.len().max(1) as f64).sqrt()
    }

    /// The expected error at a size, and the share of its variance that is left. The errors of two
    /// sizes have this `correlation`, by the logarithm of their ratio.
    fn at(&self, size: u32, correlation: impl Fn(f64) -> f64) -> (f64, f64) {
        let alike = |a: u32, b: u32| correlation((f64::from(a) / f64::from(b)).ln().abs());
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

    fn factors<const N: usize>(measured: &[(u32, u64)], sizes: [u32; N]) -> [f64; N] {
        let compare = |&(size, micros): &(u32, u64)| Compared {
            measured: MeasuredSize::new(size, Time::from_micros(micros)),
            latency: Time::from_micros(100),
            throughput: 1.0,
        };
        let compared = measured.iter().map(compare).collect();
        let task = Task::new("t", Vec::new());
        let correction = Correction::new(compared, 1 << 21, &task, Some(Time::from_micros(400)));
        sizes.map(|it| correction.factor(Some(it)))
    }

    #[test]
    fn an_error_fades_with_the_distance_from_its_size() {
        let [at, beside, twice, far] = factors(&[(500, 120)], [500, 510, 1000, 1 << 20]);
        assert!((at - 1.2).abs() < 1e-9 && beside > 1.18, "{at} {beside}");
        assert!((1.08..1.14).contains(&twice) && far < 1.04, "{twice} {far}");
        assert_eq!(factors(&[], [500]), [1.0]);
    }

    #[test]
    fn a_gross_error_is_taken_for_that_of_all_sizes_but_a_backlog_is_not() {
        let [gross, backlog] = [300, 40_000].map(|it| factors(&[(500, it)], [1000])[0]);
        assert!(gross > 2.5 && backlog < 4.0, "{gross} {backlog}");
    }

    #[test]
    fn between_two_sizes_both_count() {
        let [low, middle, high] = factors(&[(200, 130), (800, 80)], [250, 400, 700]);
        assert!(low > 1.05 && (middle - 1.0).abs() < 0.05 && high < 0.95);
    }
}
