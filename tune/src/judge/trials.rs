//! Short runs, by which plans are compared.

use std::sync::Arc;

use rayon::prelude::*;
use smsched_sim::{Bounds, Cause, Prediction, Ranges, Scenario};

use super::{Effort, Finalist, Judge, causes, seeded};
use crate::plan::Plan;
use crate::{Outcome, Verdict};

/// A plan that is this many times too slow in a short run is not refined.
const HOPELESS: f64 = 1.5;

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

impl Trial {
    pub(crate) fn is_hopeless(&self) -> bool {
        self.strain > HOPELESS
    }
}

impl Judge<'_> {
    /// Short runs of the plans that neither the device nor the model's limits refuse.
    ///
    /// What guessed demands do to a range takes two further runs to tell. So plans that are a small
    /// step `from` another take that over from it, and others from the slowest that is in time.
    /// Only chunk sizes that are far apart each have their own, since they are charted.
    pub(crate) fn screen(&self, plans: &[&Plan], from: Option<&Trial>) -> Vec<Trial> {
        let runs = Vec::from_par_iter(plans.par_iter().filter_map(|plan| self.run_briefly(plan)));
        let inherited = from.and_then(|it| it.ranges.clone());
        let is_charted =
            |run: &ShortRun| inherited.is_none() && self.chunk_size(&run.plan).is_some();
        let like = inherited.clone().or_else(|| {
            let nearest = (runs.iter())
                .filter(|run| run.forgiving.strain() <= 1.0 && !is_charted(run))
                .max_by(|a, b| a.forgiving.strain().total_cmp(&b.forgiving.strain()));
            self.own_ranges(nearest?)
        });
        let trial = |run: ShortRun| {
            let like = match is_charted(&run) {
                true => self.own_ranges(&run),
                false => like.clone(),
            };
            self.trial(run, like)
        };
        runs.into_par_iter().filter_map(trial).collect()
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
            outcome = outcome.with_ranges(&ranges, self.settings.percentile);
            forgiving = forgiving.with_ranges(&ranges, run.lower);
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
        if run.forgiving.strain() <= 1.0 && !trial.is_hopeless() {
            return self.confirm_long(&trial.plan);
        }
        let ran_briefly = run.scenario.duration < self.problem.scenario.duration;
        (self.finalist(&trial.plan, &run.scenario, &run.prediction, ran_briefly)).ok()
    }
}
