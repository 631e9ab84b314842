//! Sentences on what holds a scenario back, and on why nothing meets the goal.

use smsched_sim::{Kernel, Resource, Scenario, Time, Work};

use crate::judge::{Finalist, Judge};
use crate::wording::quoted;
use crate::{Outcome, Remedy, Verdict};

/// The share of a job's latency, or of a task's throughput, from which a loss is worth a word.
const NOTABLE_SHARE: f64 = 0.1;

pub(crate) fn about(
    judge: &Judge,
    untuned: &Finalist,
    best: &Finalist,
    finalists: &[Finalist],
) -> Vec<String> {
    let mut notes = Vec::new();
    if best.advice.verdict != Verdict::Meets {
        notes.push(too_slow_alone(judge, best).unwrap_or_else(|| shortfall(judge, best)));
    }
    if untuned.advice.verdict != Verdict::Meets {
        notes.extend(bandwidth(untuned, finalists));
    }
    notes.extend(uneven_loss(&best.advice.predicted));
    notes.extend(guessed_demands(judge.problem.scenario));
    notes
}

fn guessed_demands(scenario: &Scenario) -> Option<String> {
    let is_guess = |kernel: &Kernel| match kernel.work {
        Work::Profiled(work) => work.inferred,
        Work::PerBlock(work) => work.inferred,
        _ => false,
    };
    scenario.kernels.iter().any(is_guess).then(|| {
        "Some kernels' demands are inferred, which the margin may not cover: `predict` on the tuned scenario shows the range.".into()
    })
}

fn uneven_loss(outcome: &Outcome) -> Option<String> {
    let (task, kept) = outcome.worst_off()?;
    (kept < outcome.throughput.min(1.0) - NOTABLE_SHARE).then(|| {
        format!(
            "The bulk tasks share the GPU differently: {} keeps only {:.0}% of its throughput.",
            quoted(&task.name),
            kept * 100.0
        )
    })
}

/// Judged with the best option's changes, which may speed the task up by itself.
fn too_slow_alone(judge: &Judge, best: &Finalist) -> Option<String> {
    let scenario = &best.advice.scenario;
    if best.advice.verdict == Verdict::TooCostly {
        return None;
    }
    let with_deadline = scenario.tasks.iter().filter(|task| task.deadline.is_some());
    let alone = with_deadline.filter_map(|task| {
        let mut alone = scenario.clone();
        alone.tasks = vec![task.clone()];
        alone.partitions.clear();
        alone.streams.iter_mut().for_each(|it| it.partition = None);
        judge.outcome_of(&alone, judge.problem.device, judge.settings.seed)
    });
    let slowest = alone.max_by(|a, b| a.strain().total_cmp(&b.strain()))?;
    let figures = against_deadline(&slowest)?;
    if slowest.strain() > 1.0 {
        Some(format!(
            "The task is too slow even on an idle GPU: {figures}. Shorten its own kernels or host work, or allow it longer."
        ))
    } else {
        (slowest.strain() * (1.0 + judge.margin) > 1.0).then(|| {
            format!(
                "Even on an idle GPU {figures}, which is less to spare than the margin of {:.0}%.",
                judge.margin * 100.0
            )
        })
    }
}

fn shortfall(judge: &Judge, best: &Finalist) -> String {
    let outcome = &best.advice.predicted;
    let figures = against_deadline(outcome).unwrap_or_default();
    match best.advice.verdict {
        Verdict::TooCostly => format!(
            "The cheapest safe option loses {:.1}% of the throughput, and only {:.1}% may be lost.",
            (1.0 - outcome.throughput) * 100.0,
            judge.settings.max_loss * 100.0
        ),
        Verdict::Fragile => format!(
            "At best {figures}, but only by luck: it misses when times move by 10%, a bulk task pauses, or the model's known errors go against it."
        ),
        Verdict::NoMargin => format!(
            "At best {figures}, which is less to spare than the margin of {:.0}%.",
            judge.margin * 100.0
        ),
        _ => {
            let cause = best.causes.first();
            let cause = cause.map(|cause| format!(" {}", cause.describe(&best.advice.scenario)));
            format!("At best {figures}.{}", cause.unwrap_or_default())
        }
    }
}

fn against_deadline(outcome: &Outcome) -> Option<String> {
    let task = outcome.tightest()?;
    let (name, deadline) = (quoted(&task.name), task.deadline?);
    Some(format!(
        "{name} takes {} for a deadline of {deadline}",
        task.latency
    ))
}

/// The best partition is the better evidence, unless it is so large that it starves the bulk work.
fn bandwidth(untuned: &Finalist, finalists: &[Finalist]) -> Option<String> {
    let reserved = (finalists.iter()).find(|it| it.advice.remedies == [Remedy::Partition]);
    if reserved.is_some_and(|it| it.advice.verdict <= Verdict::TooCostly) {
        return None;
    }
    reserved.into_iter().chain([untuned]).find_map(|evidence| {
        let causes = evidence.causes.iter();
        let lost: Time = (causes.filter(|it| it.resource == Some(Resource::MemoryBandwidth)))
            .map(|cause| cause.time)
            .sum();
        let task = evidence.advice.predicted.tightest()?;
        let when = match &*evidence.advice.summary {
            "" => String::new(),
            change => format!(" even with {change}"),
        };
        (lost.ratio(task.latency) >= NOTABLE_SHARE).then(|| format!(
            "Reserving SMs won't help: all SMs share the memory bandwidth, and {} loses {lost} to that{when}. Only fewer bulk blocks at once free it.",
            quoted(&task.name)
        ))
    })
}
