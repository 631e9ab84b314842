//! The chunk sizes at which the real program was timed, and the one to time next.

use rayon::prelude::*;
use smsched_sim::{Time, Work};

use super::{Effort, Judge, Trial};
use crate::correction::{Compared, Correction};
use crate::plan::Plan;
use crate::remedy::{Change, Chunks};
use crate::{Advice, Error, MeasuredSize, Remedy};

/// The throughput that a size must be expected to gain for its timing to be worth the trouble.
const WORTHWHILE_GAIN: f64 = 0.01;

impl Judge<'_> {
    /// The one kernel that a measured size can be of, or why there is none.
    fn timed_kernel(&self) -> Result<usize, String> {
        let (problem, settings) = (&self.problem, self.settings);
        let judged = (problem.scenario.tasks.iter()).filter(|it| it.deadline.is_some());
        match &problem.divisible()?[..] {
            _ if settings.bound => Err("they say nothing of a bound".into()),
            _ if judged.count() > 1 => {
                Err("they are of one task, and several have a deadline".into())
            }
            [only] => Ok(only.kernel),
            several => Err(format!(
                "they are of one kernel, and {} can be split; give all but yours `changeable = false`",
                several.len()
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
            } else if !(1..=kernel.grid).contains(&size) || !size.is_multiple_of(kernel.cluster) {
                Err(format!(
                    "{name} has {} blocks in clusters of {}, so it has no launches of {size}",
                    kernel.grid, kernel.cluster
                ))
            } else if measured.latency == Time::ZERO {
                Err(format!("size {size} has a latency of zero"))
            } else {
                let chunks = Change::Chunks(Chunks::new(index, size));
                Ok(Plan::from_iter((size < kernel.grid).then_some(chunks)))
            }
        };
        let plans: Result<_, String> = self.settings.measured.iter().map(plan).collect();
        plans.map_err(|why| {
            Error::Invalid(format!("measured sizes cannot correct the model: {why}"))
        })
    }

    pub(super) fn compare_with_measured(&self) -> Result<Correction, Error> {
        let percentile = self.settings.percentile;
        let compare = |(plan, measured): (Plan, &MeasuredSize)| {
            let scenario = self.shortened(plan.apply(&self.problem), Effort::long(percentile));
            let (device, seed) = (self.problem.device, self.settings.seed);
            let run = super::run(&scenario, device, seed, self.progress)?.run;
            let outcome = self.reference.outcome(&scenario, &run, percentile);
            let latency = outcome.tightest().ok_or(Error::NoDeadline)?.latency;
            Ok(Compared {
                measured: measured.clone(),
                latency,
                throughput: outcome.throughput,
            })
        };
        let plans = self.measured_plans()?.into_par_iter();
        let compared = plans.zip(&self.settings.measured).map(compare);
        let compared = compared.collect::<Result<_, Error>>()?;
        let (scenario, grid) = (self.problem.scenario, self.launch_size(&Plan::default()));
        let judged = scenario.tasks.iter().find(|it| it.deadline.is_some());
        let period = judged.and_then(|it| scenario.period_of(it));
        Ok(Correction::new(compared, grid.unwrap_or(u32::MAX), period))
    }

    /// The chosen size until it is measured, and then the one with the most to gain. Only a real
    /// kernel's chunks need that: those with stated times have narrow ranges.
    pub(crate) fn worth_timing(&self, best: &Advice, trials: &[&Trial]) -> Option<u32> {
        let work = &self.problem.kernel(self.timed_kernel().ok()?).work;
        let is_real = matches!(work, Work::Profiled(_) | Work::PerBlock(_));
        if best.remedies != [Remedy::Chunks] || !is_real && self.settings.measured.is_empty() {
            return None;
        } else if self.correction.measured(best.chunk_size).is_none() {
            return best.chunk_size;
        }
        let kept = best.predicted.throughput * f64::from(best.verdict.is_feasible());
        let gain = |trial: &&Trial| {
            let size = self.launch_size(&trial.plan);
            let chance = (trial.risk).map_or(f64::from(trial.strain <= 1.0), |risk| 1.0 - risk);
            let gain = chance * (trial.outcome.throughput - kept);
            (self.correction.measured(size).is_none() && gain > WORTHWHILE_GAIN)
                .then_some((gain, size?))
        };
        let gains = trials.iter().filter_map(gain);
        gains.max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
    }
}
