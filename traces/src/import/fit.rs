//! Fits a scenario to frames that ran beside the background.
//!
//! A kernel that never ran alone gets the time alone with which the model slows it as the trace
//! shows. Then the guessed demands lean to whichever side best explains two times of a frame: that for
//! which it had work on the GPU, since a profiler stretches the rest, and that for which its kernels ran.

use std::collections::HashMap;

use smsched_sim::{
    Detail, Device, Latencies, Operation, OperationKind, Options, Run, Scenario, Time, simulate,
};

use super::frames::{Frames, Times};
use super::kernels::Use;
use crate::trace::{Stretches, Trace};

/// Each run has jobs for this long, within these counts.
const RUN: Time = Time::from_millis(200);
const JOBS: (u64, u64) = (16, 60);
/// Periods whose ratio is this near to a whole number keep their phase for so many jobs.
const SAME_PERIOD: f64 = 0.001;
const ROUNDS: usize = 3;
const LEANS: [f64; 4] = [0.5, 1.0, -0.5, -1.0];
/// A misfit that is within the model's own error, and so no reason to change a guess.
const GOOD: f64 = 0.08;
/// About the time of an empty kernel, as a profiler sees it.
const SHORTEST: Time = Time::from_nanos(1500);

/// What a fit may change.
#[derive(Clone, Default)]
pub(super) struct Choices {
    /// The urgent kernels' durations alone, by their place in the frame.
    pub(super) durations: HashMap<usize, Time>,
    /// For [`smsched_sim::Kernel::lean`].
    pub(super) lean: f64,
    /// Where the trace gives no priorities: whether the urgent streams have the background's.
    pub(super) is_level: bool,
}

/// How well a scenario reproduces the frames that it was fitted to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// How many there were.
    pub frames: usize,
    /// The median time for which one had work waiting or running on the GPU.
    pub seen: Time,
    /// The same in the model.
    pub predicted: Time,
    /// The share by which the time that its kernels ran for is off. Where a frame mostly waits, only
    /// this tells what its neighbours demand.
    running_error: f64,
}

impl Fit {
    /// The share by which the longer of the two is longer.
    pub fn error(&self) -> f64 {
        excess(self.seen, self.predicted)
    }

    fn misfit(&self) -> f64 {
        self.error().hypot(self.running_error)
    }
}

fn excess(a: Time, b: Time) -> f64 {
    a.max(b).ratio(a.min(b).max(Time::from_nanos(1))) - 1.0
}

pub(super) type Draft = (Scenario, HashMap<usize, Use>);

pub(super) struct Fitter<'a> {
    pub(super) device: &'a Device,
    pub(super) trace: &'a Trace,
    pub(super) frames: &'a Frames<'a>,
    /// Of the kernels whose time alone is unknown.
    pub(super) unknown: HashMap<usize, Times>,
    pub(super) may_be_level: bool,
    /// Makes the scenario, and says which kernel each place in the frame became.
    pub(super) draft: &'a dyn Fn(&Choices) -> Option<Draft>,
}

impl Fitter<'_> {
    pub(super) fn fit(&self, start: &Choices) -> Option<(Choices, Fit)> {
        let mut best = self.settled(start.clone())?;
        if self.may_be_level && best.1.seen > best.1.predicted.scaled(1.5) {
            let level = self.settled(Choices {
                is_level: true,
                ..start.clone()
            })?;
            if level.1.error() < best.1.error() / 3.0 {
                best = level;
            }
        }
        let unleaned = best.0.clone();
        for lean in LEANS {
            // The far end is tried only where the way there has helped.
            if best.1.misfit() > GOOD && (lean.abs() < 1.0 || best.0.lean == lean / 2.0) {
                let other = self.settled(Choices {
                    lean,
                    ..unleaned.clone()
                })?;
                if other.1.misfit() < best.1.misfit() - GOOD / 2.0 {
                    best = other;
                }
            }
        }
        Some(best)
    }

    fn settled(&self, mut choices: Choices) -> Option<(Choices, Fit)> {
        for _ in 0..ROUNDS * usize::from(!self.unknown.is_empty()) {
            let (scenario, uses) = (self.draft)(&choices)?;
            let modelled = self.durations(&self.run(scenario)?);
            for (place, times) in &self.unknown {
                let (alone, modelled) = (
                    choices.durations.get_mut(place)?,
                    modelled.get(&uses.get(place)?.kernel)?,
                );
                let quickest = times.all.percentile(0.0);
                *alone = alone
                    .scaled(times.all.percentile(50.0).ratio(*modelled))
                    .max(SHORTEST)
                    .min(quickest);
            }
        }
        let run = self.run((self.draft)(&choices)?.0)?;
        let fit = Fit {
            frames: self.frames.alike.len(),
            seen: self.seen(),
            predicted: predicted(&run),
            running_error: excess(self.seen_running(), self.running(&run)),
        };
        Some((choices, fit))
    }

    /// A few jobs, at every phase of the background and only as far apart as they must be; or as
    /// they came, where they kept one phase to it.
    fn run(&self, mut scenario: Scenario) -> Option<Run> {
        let (task, others) = scenario.tasks.split_first_mut()?;
        let mut periods = others.iter().filter_map(|it| it.period.zip(task.period));
        let is_locked = |(other, own): (Time, Time)| {
            let ratio = 1.0 + excess(other, own);
            (ratio - ratio.round()).abs() < SAME_PERIOD
        };
        if !(periods.any(is_locked) && self.frames.rhythm().is_some()) {
            let period = period(self.frames);
            (task.period, task.jitter, task.offset) = (Some(period), period.scaled(0.4), period);
        }
        let period = task.period?;
        scenario.duration = period * ((RUN.ratio(period) as u64).clamp(JOBS.0, JOBS.1) + 1);
        let mut options = Options::default();
        options.detail = Detail::OPERATIONS;
        let mut run = simulate(&scenario, self.device, &options).ok()?.run;
        run.operations
            .retain(|it| it.task == 0 && it.kind != OperationKind::Graph);
        Some(run)
    }

    /// An operation's kernel and its duration, as a profiler would give it.
    fn profiled(&self, operation: &Operation) -> Option<(usize, Time)> {
        let (kernel, (start, end)) = operation.kernel().zip(operation.span)?;
        Some((kernel, end - start + self.device.dispatch.graph_gap))
    }

    /// The median of each kernel.
    fn durations(&self, run: &Run) -> HashMap<usize, Time> {
        let mut all = HashMap::<usize, Vec<Time>>::new();
        for (kernel, time) in run.operations.iter().filter_map(|it| self.profiled(it)) {
            all.entry(kernel).or_default().push(time);
        }
        let median = |(kernel, times)| (kernel, Latencies::from_iter(times).percentile(50.0));
        all.into_iter().map(median).collect()
    }

    /// The median time that a job's kernels ran for.
    fn running(&self, run: &Run) -> Time {
        let total = |job: &[Operation]| {
            let kernels = job.iter().filter_map(|it| self.profiled(it));
            kernels.map(|(_, time)| time).sum()
        };
        let jobs = run.operations.chunk_by(|a, b| a.job == b.job);
        Latencies::from_iter(jobs.map(total)).percentile(50.0)
    }

    fn seen_running(&self) -> Time {
        let totals = self.frames.alike.iter().map(|frame| {
            let kernels = frame.work.iter().filter(|it| it.launch().is_some());
            kernels.map(|it| it.duration()).sum::<Time>()
        });
        Latencies::from_iter(totals).percentile(50.0)
    }

    fn seen(&self) -> Time {
        median_busy(self.frames.alike.iter().map(|frame| {
            let issued = |it| self.trace.call(it).map_or(Time::MAX, |call| call.end);
            Vec::from_iter(
                frame
                    .work
                    .iter()
                    .map(|&it| (issued(it).min(it.start), it.end)),
            )
        }))
    }
}

/// That of the jobs which are simulated. A background's job need be no longer.
pub(super) fn period(frames: &Frames<'_>) -> Time {
    (frames.latencies().percentile(75.0) * 2).max(Time::from_millis(2))
}

fn predicted(run: &Run) -> Time {
    let jobs = run.operations.chunk_by(|a, b| a.job == b.job);
    median_busy(
        jobs.map(|job| Vec::from_iter(job.iter().filter_map(|it| Some((it.returned, it.span?.1))))),
    )
}

/// Of jobs, given when each of their operations was issued and when it ended.
fn median_busy(jobs: impl Iterator<Item = Vec<(Time, Time)>>) -> Time {
    let busy = |mut stays: Vec<(Time, Time)>| {
        stays.sort_unstable();
        Stretches::during(stays.into_iter()).between(Time::ZERO, Time::MAX)
    };
    Latencies::from_iter(jobs.map(busy)).percentile(50.0)
}
