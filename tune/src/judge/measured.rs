//! The chunk sizes at which the real program was timed, and the one to time next.

use rayon::prelude::*;
use smsched_sim::Work;

use super::{Effort, Finalist, Judge, Trial};
use crate::correction::{Compared, Correction};
use crate::plan::Plan;
use crate::remedy::{Change, Chunks};
use crate::tuning::worth;
use crate::{Error, MeasuredSize, Remedy, Verdict};

/// The throughput that a size must be expected to gain for its timing to be worth the trouble.
const WORTHWHILE_GAIN: f64 = 0.01;
/// With more, it is timed before the chosen size, which it may replace. Fitted to `traces/pytorch/fitting*`.
const LARGE_GAIN: f64 = 0.03;
/// No size is worth it with less of a chance to meet the deadline, or after so many timings.
const LEAST_CHANCE: f64 = 0.2;
const MOST_TIMINGS: usize = 6;
/// A latency this many times below the model's is in another unit than it says.
const WRONG_UNIT: u64 = 50;

fn refusal(why: String) -> Error {
    Error::Invalid(format!("measured sizes cannot correct the model: {why}"))
}

impl Judge<'_> {
    /// The one kernel that a measured size can be of, or why there is none.
    fn timed_kernel(&self) -> Result<usize, String> {
        let (problem, settings) = (&self.problem, self.settings);
        let judged = (problem.scenario.tasks.iter()).filter(|it| it.deadline.is_some());
        match &problem.divisible()?[..] {
            _ if settings.bound => Err("they say nothing of a bound".into()),
            _ if judged.count() > 1 => {
                Err("they are of one task, so no other may have a `deadline`".into())
            }
            [only] => Ok(only.kernel),
            [] => Err("there is no bulk kernel".into()),
            [first, second, ..] => Err(format!(
                "they are of one kernel, and both {} and {} can be split; tune the scenario that has no chunks yet, with `changeable = false` on all bulk kernels but yours",
                problem.name(first.kernel),
                problem.name(second.kernel)
            )),
        }
    }

    /// The blocks in a plan's launches of that kernel: without chunks, its whole grid.
    pub(super) fn launch_size(&self, plan: &Plan) -> Option<u32> {
        let whole = || Some(self.problem.kernel(self.timed_kernel().ok()?).grid);
        self.chunk_size(plan).or_else(whole)
    }

    /// The plan of each measured size.
    pub(crate) fn measured_plans(&self) -> Result<Vec<Plan>, Error> {
        let plan = |measured: &MeasuredSize| {
            let (index, size) = (self.timed_kernel()?, measured.size);
            let (kernel, name) = (self.problem.kernel(index), self.problem.name(index));
            if self
                .settings
                .remedies
                .iter()
                .any(|it| *it != Remedy::Chunks)
            {
                Err("they tell only of `chunks`, so allow no other remedy".into())
            } else if !(1..=kernel.grid).contains(&size) {
                Err(format!(
                    "{name} has {} blocks, so no launch has {size}",
                    kernel.grid
                ))
            } else if !size.is_multiple_of(kernel.cluster) {
                Err(format!(
                    "{size} blocks of {name} are no whole clusters of {}",
                    kernel.cluster
                ))
            } else {
                let chunks = Change::Chunks(Chunks::new(index, size));
                Ok(Plan::from_iter((size < kernel.grid).then_some(chunks)))
            }
        };
        let plans: Result<_, String> = self.settings.measured.iter().map(plan).collect();
        plans.map_err(refusal)
    }

    pub(super) fn compare_with_measured(&self) -> Result<Correction, Error> {
        let (percentile, untuned) = (self.settings.percentile, self.problem.scenario);
        let judged = untuned.tasks.iter().find(|it| it.deadline.is_some());
        let judged = judged.ok_or(Error::NoDeadline)?;
        let period = untuned.period_of(judged);
        let compare = |(plan, measured): (Plan, &MeasuredSize)| {
            let scenario = self.shortened(plan.apply(&self.problem), Effort::long(percentile));
            let (device, seed) = (self.problem.device, self.settings.seed);
            let run = super::run(&scenario, device, seed, self.progress)?.run;
            let outcome = self.reference.outcome(&scenario, &run, percentile);
            let latency = outcome.tightest().ok_or(Error::NoDeadline)?.latency;
            if measured.latency * WRONG_UNIT <= period.map_or(latency, |it| latency.min(it)) {
                return Err(refusal(format!(
                    "size {} took {}, where the model has {latency}; give latencies in nanoseconds",
                    measured.size, measured.latency
                )));
            }
            Ok(Compared {
                measured: measured.clone(),
                latency,
                throughput: outcome.throughput,
            })
        };
        let plans = self.measured_plans()?.into_par_iter();
        let compared = plans.zip(&self.settings.measured).map(compare);
        let compared = compared.collect::<Result<_, Error>>()?;
        let grid = self.launch_size(&Plan::default()).unwrap_or(u32::MAX);
        Ok(Correction::new(compared, grid, judged, period))
    }

    /// Leaves only the best timed size, unless an untimed one clearly beats it.
    pub(crate) fn prefer_timed(&self, timed: &[Plan], finalists: &mut Vec<Finalist>) {
        let worth = |it: &Finalist| {
            let it = &it.advice;
            it.verdict
                .is_feasible()
                .then(|| worth(&it.predicted, it.risk))
        };
        let deadline = self.untuned.tightest().and_then(|it| it.deadline);
        let was_in_time = |plan: &&Plan| {
            let timing = self.correction.measured(self.launch_size(plan));
            timing.map(|it| it.measured.latency) <= deadline
        };
        let confirmed =
            (timed.par_iter().filter(was_in_time)).filter_map(|it| self.confirm_long(it));
        let feasible = confirmed.filter_map(|it| Some((worth(&it)?, it)));
        let searched = finalists.iter().filter_map(worth).fold(f64::MIN, f64::max);
        if let Some((own, best)) = feasible.max_by(|a, b| a.0.total_cmp(&b.0))
            && own + WORTHWHILE_GAIN >= searched
        {
            *finalists = vec![best];
        }
    }

    /// A size with much to gain, then the chosen one, then any with something to gain. Only a real
    /// kernel's chunks need a first timing: stated times have narrow ranges.
    pub(crate) fn worth_timing(&self, best: &Finalist, trials: &[&Trial]) -> Option<u32> {
        let (work, advice) = (
            &self.problem.kernel(self.timed_kernel().ok()?).work,
            &best.advice,
        );
        let (timings, is_feasible) = (self.settings.measured.len(), advice.verdict.is_feasible());
        let is_open = matches!(work, Work::Profiled(_) | Work::PerBlock(_))
            && advice.remedies == [Remedy::Chunks]
            && !matches!(advice.verdict, Verdict::Misses | Verdict::TooCostly);
        if (timings == 0 && !is_open) || timings >= MOST_TIMINGS {
            return None;
        }
        let untimed = |plan: &Plan| {
            (self.launch_size(plan)).filter(|&it| self.correction.measured(Some(it)).is_none())
        };
        let kept = advice.predicted.throughput * f64::from(is_feasible);
        let gain = |trial: &&Trial| {
            let chance = (trial.risk).map_or(f64::from(trial.strain <= 1.0), |risk| 1.0 - risk);
            let gain = chance * (trial.outcome.throughput - kept);
            let is_allowed = trial.outcome.throughput >= 1.0 - self.settings.max_loss
                && trial.plan.remedies().iter().all(|it| *it == Remedy::Chunks);
            let size = untimed(&trial.plan).filter(|_| is_allowed && chance > LEAST_CHANCE)?;
            Some((gain, size))
        };
        let most = (trials.iter().filter_map(gain)).max_by(|a, b| a.0.total_cmp(&b.0));
        let gaining = |least: f64| most.filter(|it| it.0 > least).map(|it| it.1);
        gaining(LARGE_GAIN)
            .or(untimed(&best.plan).filter(|_| is_feasible || timings == 0))
            .or(gaining(WORTHWHILE_GAIN))
    }
}
