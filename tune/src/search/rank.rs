//! Which of two candidates is better: one in time by its throughput and its risk, any other by its latency.

use crate::judge::Trial;
use crate::plan::Plan;
use crate::tuning::{WORTH_NOISE, worth};
use crate::{Advice, Outcome, Remedy, Verdict};

/// Differences below this, or [`WORTH_NOISE`], are noise, and the next criterion decides.
const LATENCY_STEP: f64 = 0.03;
/// What a further remedy must gain to be worth the user's trouble.
const CLEAR_THROUGHPUT_GAIN: f64 = 0.01;
const CLEAR_LATENCY_GAIN: f64 = 0.08;
/// Where one bulk task loses more than this beyond the whole, a part of that counts as a loss, so
/// that no task is starved for a small gain.
const FAIR_SPREAD: f64 = 0.05;
const UNFAIRNESS_COST: f64 = 0.03;
/// What an option must gain to be worth a change to the deployment, where an edit would do.
const DEPLOYMENT_COST: f64 = 0.05;

/// Lower is better. Among equals the smaller numbers win, which lie further from a cliff.
pub(super) fn of_trial(trial: &Trial) -> (bool, i64, i64, usize, i64, &Plan) {
    let (late, latency) = (trial.strain > 1.0, latency(trial.strain));
    let (lateness, changes) = (if late { latency } else { 0 }, trial.plan.changes().len());
    (
        late,
        lateness,
        loss(&trial.outcome, trial.risk),
        changes,
        latency,
        &trial.plan,
    )
}

/// Lower is better. Among equals, the change that touches the least code wins.
pub(super) fn of_advice(advice: &Advice) -> (Verdict, i64, i64, usize, Vec<Remedy>) {
    let latency = match advice.verdict {
        Verdict::Meets | Verdict::Likely | Verdict::TooCostly => 0,
        _ => latency(advice.predicted.strain()),
    };
    let asks = i64::from(advice.asks.is_some());
    let (loss, remedies) = (
        loss(&advice.predicted, advice.risk) + asks * (DEPLOYMENT_COST / WORTH_NOISE) as i64,
        advice.remedies.clone(),
    );
    (
        advice.verdict.max(Verdict::Likely),
        latency,
        loss,
        remedies.len(),
        remedies,
    )
}

pub(super) fn clearly_beats(new: &Trial, old: &Trial) -> bool {
    match (new.strain <= 1.0, old.strain <= 1.0) {
        (true, true) => {
            worth(&new.outcome, new.risk) > worth(&old.outcome, old.risk) + CLEAR_THROUGHPUT_GAIN
        }
        (false, false) => new.strain < old.strain * (1.0 - CLEAR_LATENCY_GAIN),
        (in_time, _) => in_time,
    }
}

/// Whether it loses nothing, and is so far in time that a longer run is unlikely to differ.
pub(super) fn is_unbeatable(trial: &Trial) -> bool {
    trial.strain < 1.0 - CLEAR_LATENCY_GAIN && loss(&trial.outcome, trial.risk) == 0
}

/// Whether a plan that is worth this much would clearly beat one that is in time.
pub(super) fn is_clearly_below(advice: &Advice, other: f64) -> bool {
    worth(&advice.predicted, advice.risk) + CLEAR_THROUGHPUT_GAIN < other
}

/// Whether it holds, so that a plan which promises to be worth this much needs no longer run. One
/// that is only likely gets no benefit of the doubt.
pub(super) fn settles(advice: &Advice, promised: f64) -> bool {
    match advice.verdict {
        Verdict::Likely => worth(&advice.predicted, advice.risk) >= promised,
        verdict => verdict <= Verdict::TooCostly && !is_clearly_below(advice, promised),
    }
}

fn loss(outcome: &Outcome, risk: Option<f64>) -> i64 {
    let kept = outcome.throughput.min(1.0);
    let least = outcome.worst_off().map_or(kept, |(_, share)| share);
    let unfair = (kept - least - FAIR_SPREAD).max(0.0);
    ((1.0 - worth(outcome, risk) + unfair * UNFAIRNESS_COST) / WORTH_NOISE) as i64
}

fn latency(strain: f64) -> i64 {
    (strain.max(1e-9).ln() / LATENCY_STEP).floor() as i64
}
