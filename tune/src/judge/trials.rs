//! Short runs, by which plans are compared.

use std::sync::Arc;

use rayon::prelude::*;
use smsched_sim::{Bounds, Cause, Prediction, Ranges, Scenario};

use super::{Effort, Finalist, Judge, causes, seeded};
use crate::plan::Plan;
use crate::{Outcome, Verdict};

/// Guessed demands act alike on chunk sizes that differ by less than this factor.
const FAR_APART: f64 = 1.4;

#[derive(Debug)]
struct ShortRun {
    plan: Plan,
    scenario: Scenario,
    prediction: Prediction,
    outcome: Outcome,
    /// The outcome at the `lower` percentile that forgives one outlier.
    forgiving: Outcome,
    lower: f64,
}

/// A plan after a short run.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub(crate) plan: Plan,
    pub(crate) outcome: Outcome,
    /// Its latency as a multiple of the deadline, with room to spare, and with one outlier forgiven.
    pub(crate) strain: f64,
    pub(crate) risk: Option<f64>,
    /// Where a longer run has followed, whose figures it then has.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) causes: Vec<Cause>,
    ran: Arc<ShortRun>,
    /// Those that tell what guessed demands do to its own.
    ranges: Option<Arc<Ranges>>,
}

impl Judge<'_> {
    /// Short runs of the plans that neither the device nor the model's limits refuse.
    ///
    /// What guessed demands do to a range takes two further runs to tell. So plans that are a small
    /// step `from` another take that over from it, and others from the nearest of a few [`Self::probes`].
    pub(crate) fn screen(&self, plans: &[&Plan], from: Option<&Trial>) -> Vec<Trial> {
        let runs = Vec::from_par_iter(plans.par_iter().filter_map(|plan| self.run_briefly(plan)));
        let probed = match from.and_then(|it| it.ranges.clone()) {
            Some(ranges) => vec![(1.0, ranges)],
            None => (self.probes(&runs).into_par_iter())
                .filter_map(|run| Some((self.size(run), self.own_ranges(run)?)))
                .collect(),
        };
        let trial = |run: ShortRun| {
            let distance = |size: f64| (size / self.size(&run)).ln().abs();
            let nearest = (probed.iter()).min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
            let like = nearest.map(|(_, ranges)| ranges.clone());
            self.trial(run, like)
        };
        runs.into_par_iter().filter_map(trial).collect()
    }

    /// The slowest run that is in time; or of chunks, whose ranges are charted, sizes that are far apart.
    fn probes<'r>(&self, runs: &'r [ShortRun]) -> Vec<&'r ShortRun> {
        let mut chunked =
            Vec::from_iter(runs.iter().filter(|it| self.chunk_size(&it.plan).is_some()));
        chunked.sort_by(|a, b| self.size(a).total_cmp(&self.size(b)));
        chunked.dedup_by(|next, kept| self.size(next) < FAR_APART * self.size(kept));
        if !chunked.is_empty() {
            return chunked;
        }
        let in_time = runs.iter().filter(|run| run.forgiving.strain() <= 1.0);
        Vec::from_iter(in_time.max_by(|a, b| a.forgiving.strain().total_cmp(&b.forgiving.strain())))
    }

    fn size(&self, run: &ShortRun) -> f64 {
        self.chunk_size(&run.plan).map_or(1.0, f64::from)
    }

    fn run_briefly(&self, plan: &Plan) -> Option<ShortRun> {
        let (scenario, prediction) = self.simulate(plan, Effort::SHORT)?;
        let at = |percentile| (self.reference).outcome(&scenario, &prediction.run, percentile);
        let outcome = at(self.settings.percentile);
        let jobs = outcome.tightest()?.jobs.max(2) as f64;
        let lower = (self.settings.percentile).min(100.0 * (1.0 - 1.0 / jobs));
        Some(ShortRun {
            plan: plan.clone(),
            forgiving: at(lower),
            outcome,
            lower,
            scenario,
            prediction,
        })
    }

    /// None where the judge goes by bounds.
    fn own_ranges(&self, run: &ShortRun) -> Option<Arc<Ranges>> {
        if self.settings.bound {
            return None;
        }
        let (device, options) = (self.problem.device, seeded(self.settings.seed));
        let ranges = Ranges::in_one_rhythm(&run.scenario, device, &options, &run.prediction);
        ranges.ok().map(Arc::new)
    }

    fn trial(&self, run: ShortRun, like: Option<Arc<Ranges>>) -> Option<Trial> {
        let (mut outcome, mut forgiving) = (run.outcome.clone(), run.forgiving.clone());
        let device = self.problem.device;
        if self.settings.bound {
            outcome = outcome.with_bounds(&Bounds::of(&run.scenario, device).ok()?);
            forgiving.clone_from(&outcome);
        } else {
            let ranges = Ranges::as_stated(&run.scenario, device, &run.prediction);
            let ranges = (like.iter()).fold(ranges.ignoring_sample_size(), |it, like| {
                it.guessing_like(like)
            });
            let corrected = |outcome| self.correction.apply(self.launch_size(&run.plan), outcome);
            outcome = corrected(outcome.with_ranges(&ranges, self.settings.percentile));
            forgiving = corrected(forgiving.with_ranges(&ranges, run.lower));
        }
        Some(Trial {
            plan: run.plan.clone(),
            strain: self.caution.strain(&forgiving),
            risk: self.caution.risk(&forgiving),
            verdict: None,
            causes: causes(&run.scenario, &run.prediction, &outcome),
            outcome,
            ran: Arc::new(run),
            ranges: like,
        })
    }

    /// A plan that was late again and again in its short run is not run for longer.
    pub(crate) fn confirm(&self, trial: &Trial) -> Option<Finalist> {
        let run = &*trial.ran;
        let size = self.launch_size(&trial.plan);
        if self.correction.apply(size, run.forgiving.clone()).strain() <= 1.0 {
            return self.confirm_long(&trial.plan);
        }
        let ran_briefly = run.scenario.duration < self.problem.scenario.duration;
        (self.finalist(&trial.plan, &run.scenario, &run.prediction, ran_briefly)).ok()
    }
}
