//! Simulating a plan: briefly, to compare it with others, or in full, to vouch for it.

mod lengths;
mod measured;
mod trials;

use rayon::prelude::*;
use smsched_sim::{
    Bounds, Cause, Device, Options, Prediction, Ranges, Scenario, Warning, simulate_watched,
};

use self::lengths::Effort;
pub(crate) use self::trials::Trial;
use crate::caution::{Caution, SURE};
use crate::correction::Correction;
use crate::outcome::early_wait;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::progress::Progress;
use crate::remedy::{Change, near_chunk_sizes};
use crate::wording::quoted;
use crate::{Advice, Attempt, Error, Outcome, Reference, Remedy, Settings, Verdict, safety};

/// About what a search takes, until the first run has shown what there is to try.
const WHOLE_RUNS_A_SEARCH: u64 = 10;

pub(crate) struct Judge<'a> {
    pub(crate) problem: Problem<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) caution: Caution,
    pub(crate) progress: &'a Progress<'a>,
    pub(crate) correction: Correction,
    reference: Reference,
    untuned: Outcome,
}

/// A plan after a longer run, and the runs with shifted times.
#[derive(Clone, Debug)]
pub(crate) struct Finalist {
    pub(crate) plan: Plan,
    pub(crate) advice: Advice,
    /// What held up a typical job of the tightest task, the longest first.
    pub(crate) causes: Vec<Cause>,
    pub(crate) warnings: Vec<Warning>,
    /// Whether that run had the scenario's whole duration.
    pub(crate) ran_whole: bool,
    /// Whether it was only a short one, whose tail is too low to compare with the others'.
    pub(crate) ran_briefly: bool,
}

impl<'a> Judge<'a> {
    /// The judge of a scenario's changes, and its finding on the scenario as it is.
    pub(crate) fn new(
        scenario: &'a Scenario,
        device: &'a Device,
        settings: &'a Settings,
        progress: &'a Progress<'a>,
    ) -> Result<(Self, Finalist), Error> {
        progress.expect(scenario.duration * WHOLE_RUNS_A_SEARCH);
        let untuned = run(scenario, device, settings.seed, progress)?;
        let reference = Reference::new(scenario, device, &untuned.run);
        let outcome = reference.outcome(scenario, &untuned.run, settings.percentile);
        outcome.tightest().ok_or(Error::NoDeadline)?;
        if let Some(task) = outcome.unjudged() {
            return Err(Error::Invalid(format!(
                "task {} has a `deadline` and runs no job, so no change can be shown to meet it; raise `duration`, or lower its `offset`",
                quoted(&task.name)
            )));
        }
        let mut judge = Self {
            problem: Problem::new(scenario, device, settings.block_cost, |it| {
                reference.rate(it)
            }),
            settings,
            caution: settings
                .margin
                .or(settings.bound.then_some(0.0))
                .map_or(Caution::Range, Caution::Margin),
            progress,
            correction: Correction::default(),
            reference,
            untuned: outcome,
        };
        judge.correction = judge.compare_with_measured()?;
        let untuned = judge.finalist(&Plan::default(), scenario, &untuned, false)?;
        Ok((judge, untuned))
    }

    pub(crate) fn confirm_long(&self, plan: &Plan) -> Option<Finalist> {
        self.judged(plan, Effort::long(self.settings.percentile))
    }

    /// For a plan that was late in its short run. It gets a long one after all if it is in time now.
    pub(crate) fn confirm_miss(&self, plan: &Plan) -> Option<Finalist> {
        let finalist = self.judged(plan, Effort::for_a_miss(self.settings.percentile))?;
        match finalist.advice.verdict {
            Verdict::Misses => Some(finalist),
            _ => self.confirm_long(plan),
        }
    }

    /// Tells the progress that so many short runs, long runs and whole runs are left.
    pub(crate) fn expect(&self, [short, long, whole]: [usize; 3]) {
        let time = |effort: Effort, runs| {
            effort.duration(self.problem.scenario, &self.untuned) * runs as u64
        };
        let long = time(Effort::long(self.settings.percentile), long);
        (self.progress).expect(time(Effort::SHORT, short) + long + time(Effort::WHOLE, whole));
    }

    /// Over the whole duration, as `predict` would run it.
    pub(crate) fn confirm_whole(&self, plan: &Plan) -> Option<Finalist> {
        self.judged(plan, Effort::WHOLE)
    }

    fn judged(&self, plan: &Plan, effort: Effort) -> Option<Finalist> {
        let (scenario, prediction) = self.simulate(plan, effort)?;
        self.finalist(plan, &scenario, &prediction, false).ok()
    }

    fn simulate(&self, plan: &Plan, effort: Effort) -> Option<(Scenario, Prediction)> {
        let scenario = self.shortened(plan.apply(&self.problem), effort);
        let (device, seed) = (self.problem.device, self.settings.seed);
        let prediction = run(&scenario, device, seed, self.progress).ok()?;
        // A change that puts a record off until after its wait is quick only through a data race.
        (early_wait(&prediction).is_none()).then_some((scenario, prediction))
    }

    fn shortened(&self, mut scenario: Scenario, effort: Effort) -> Scenario {
        scenario.duration = effort.duration(&scenario, &self.untuned);
        scenario
    }

    /// The outcome of another scenario, such as a part of the problem.
    pub(crate) fn outcome_of(
        &self,
        scenario: &Scenario,
        device: &Device,
        seed: u64,
    ) -> Option<Outcome> {
        let run = run(scenario, device, seed, self.progress).ok()?.run;
        Some(
            self.reference
                .outcome(scenario, &run, self.settings.percentile),
        )
    }

    pub(crate) fn attempt(&self, trial: &Trial) -> Attempt {
        Attempt {
            remedies: trial.plan.remedies(),
            chunk_size: self.chunk_size(&trial.plan),
            outcome: trial.outcome.clone(),
        }
    }

    fn finalist(
        &self,
        plan: &Plan,
        ran: &Scenario,
        prediction: &Prediction,
        ran_briefly: bool,
    ) -> Result<Finalist, Error> {
        let percentile = self.settings.percentile;
        let predicted = self.reference.outcome(ran, &prediction.run, percentile);
        let (device, options) = (self.problem.device, seeded(self.settings.seed));
        let corrected = |outcome| self.correction.apply(self.launch_size(plan), outcome);
        let predicted = if self.settings.bound {
            predicted.with_bounds(&Bounds::of(ran, device)?)
        } else {
            // Another rhythm cannot save a plan that misses, and looking for one takes many runs.
            // Nor need a remedy that misses have its guessed demands tried for long.
            let ranges = if ran_briefly {
                Ranges::as_stated(ran, device, prediction)
            } else if corrected(predicted.clone()).strain() <= 1.0 {
                Ranges::new(ran, device, &options, prediction)?
            } else if *plan == Plan::default() {
                Ranges::in_one_rhythm(ran, device, &options, prediction)?
            } else {
                let brief = self.shortened(ran.clone(), Effort::SHORT);
                Ranges::in_one_rhythm(&brief, device, &options, prediction)?
            };
            corrected(predicted.with_ranges(&ranges, percentile))
        };
        let scenario = plan.apply(&self.problem);
        // Timings know better than the model whether the program keeps up.
        let predicted = match self.settings.measured.is_empty() {
            true => predicted.with_objection(ran, prediction),
            false => predicted,
        };
        Ok(Finalist {
            plan: plan.clone(),
            causes: causes(ran, prediction, &predicted),
            warnings: prediction.warnings.clone(),
            ran_whole: ran.duration == scenario.duration,
            ran_briefly,
            advice: Advice {
                remedies: plan.remedies(),
                changes: (plan.changes().iter())
                    .map(|it| it.edit().adjustment(&self.problem))
                    .collect(),
                summary: plan.summary(&self.problem),
                asks: plan.asks(&self.problem),
                code: plan.code(&self.problem, &scenario),
                assumes: plan.assumes(&self.problem, &scenario),
                chunk_size: self.chunk_size(plan),
                verdict: self.verdict(plan, &scenario, &predicted),
                risk: self.caution.risk(&predicted),
                scenario,
                predicted,
                measured: None,
            },
        })
    }

    fn verdict(&self, plan: &Plan, scenario: &Scenario, outcome: &Outcome) -> Verdict {
        if outcome.strain() > 1.0 || outcome.objection.is_some() {
            return Verdict::Misses;
        } else if self.caution.strain(outcome) > 1.0 {
            return Verdict::NoMargin;
        }
        // The trials stand for a GPU that differs from the model, which a bound or a timing covers.
        let size = self.launch_size(plan);
        let worst = match self.settings.bound || self.correction.measured(size).is_some() {
            true => Some(0.0),
            false => self.worst_in_trials(plan, scenario, outcome),
        };
        match worst {
            None => Verdict::Fragile,
            Some(_) if outcome.throughput < 1.0 - self.settings.max_loss => Verdict::TooCostly,
            Some(worst) if worst > 1.0 || self.caution.risk(outcome) > Some(SURE) => {
                Verdict::Likely
            }
            Some(_) => Verdict::Meets,
        }
    }

    /// The highest strain with near chunk sizes and shifted times; none for a plan that stands at an edge.
    fn worst_in_trials(&self, plan: &Plan, scenario: &Scenario, outcome: &Outcome) -> Option<f64> {
        // A near size must meet the goal itself, and a short run can lack the rare jobs that decide that.
        let long = |scenario| self.shortened(scenario, Effort::long(self.settings.percentile));
        let near = near_chunk_sizes(&self.problem, plan.changes())
            .into_iter()
            .map(Plan::from_iter);
        let near = Vec::from_iter(near.map(|plan| long(plan.apply(&self.problem))));
        let own = self.shortened(scenario.clone(), Effort::SHIFTED);
        let shifted = [safety::shifted(&own), safety::with_pauses(&own)].concat();
        let factor = self.correction.factor(self.launch_size(plan));
        self.worst_strain(&near, factor, 1.0)?;
        self.worst_strain(&shifted, factor, self.caution.most_when_shifted(outcome))
    }

    /// None as soon as one, corrected by `factor`, is above `most`. Each has a seed of its own, to
    /// catch a lucky draw as well.
    fn worst_strain(&self, scenarios: &[Scenario], factor: f64, most: f64) -> Option<f64> {
        let strain = |(index, scenario): (usize, &Scenario)| {
            let device = safety::doubted(self.problem.device);
            let seed = self.settings.seed.wrapping_add(1 + index as u64);
            Some(factor * self.outcome_of(scenario, &device, seed)?.strain())
                .filter(|it| *it <= most)
        };
        (scenarios.par_iter().enumerate().map(strain)).try_reduce(|| 0.0, |a, b| Some(a.max(b)))
    }

    fn chunk_size(&self, plan: &Plan) -> Option<u32> {
        match plan.heaviest_first(&self.problem, Remedy::Chunks).first()? {
            Change::Chunks(chunks) => Some(chunks.size),
            _ => None,
        }
    }
}

fn seeded(seed: u64) -> Options {
    let mut options = Options::default();
    options.seed = seed;
    options
}

fn run(
    scenario: &Scenario,
    device: &Device,
    seed: u64,
    progress: &Progress,
) -> Result<Prediction, Error> {
    let mut told = 0.0;
    let mut watch = |share: f64| {
        progress.add(
            scenario
                .duration
                .scaled(share - std::mem::replace(&mut told, share)),
        )
    };
    let prediction = simulate_watched(scenario, device, &seeded(seed), &mut watch)?;
    match watch(1.0).is_break() {
        true => Err(Error::Stopped),
        false => Ok(prediction),
    }
}

fn causes(scenario: &Scenario, prediction: &Prediction, outcome: &Outcome) -> Vec<Cause> {
    let Some(task) = (outcome.tightest()).and_then(|task| scenario.task_named(&task.name)) else {
        return Vec::new();
    };
    let explanation = &prediction.tasks[task];
    // Where most jobs are in time, it is the late ones that need explaining.
    let typical_is_late = Some(explanation.typical.latency()) > scenario.tasks[task].deadline;
    if typical_is_late {
        explanation.typical.causes.clone()
    } else {
        explanation.worst.causes.clone()
    }
}
