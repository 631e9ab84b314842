//! Sentences on what holds a scenario back, on what the options risk, and on why nothing meets the goal.

use smsched_sim::{Bounds, Goal, Part, Resource, Time, WarningKind};

use crate::caution::{Caution, SURE};
use crate::judge::{Finalist, Judge, Trial};
use crate::wording::quoted;
use crate::{Outcome, Remedy, Tuning, Verdict};

/// The share of a job's latency, or of a task's throughput, from which a loss is worth a word.
const NOTABLE_SHARE: f64 = 0.1;
/// The gain in throughput from which a riskier option is worth a word.
const NOTABLE_GAIN: f64 = 0.03;
/// Bulk work that keeps less than this is starved.
const STARVED: f64 = 0.6;

pub(crate) fn about(
    judge: &Judge,
    untuned: &Finalist,
    best: &Finalist,
    finalists: &[Finalist],
    trials: &[&Trial],
) -> Vec<String> {
    let mut notes = Vec::new();
    let bounds = judge
        .settings
        .bound
        .then(|| Bounds::of(&best.advice.scenario, judge.problem.device).ok())
        .flatten();
    let verdict = bounds.map(|it| it.check(&best.advice.scenario, &Goal::default()));
    if let Some(verdict) = verdict.filter(|it| !it.is_met()) {
        notes.extend(verdict.failures().map(String::from));
    } else if best.advice.verdict.is_feasible() {
        notes.extend(unsure(judge, best, trials));
        notes.extend(next_option(judge, best, trials));
    } else if let Some(objection) = &best.advice.predicted.objection {
        notes.push(objection.clone());
    } else if falls_behind(best) {
        notes.push("No remedy helps while a pipeline joins branches of different rates.".into());
    } else {
        notes.push(too_slow_alone(judge, best).unwrap_or_else(|| shortfall(judge, best)));
    }
    let reserving_helps = best.advice.verdict.is_feasible()
        && best.advice.remedies.len() > 1
        && best.advice.remedies.contains(&Remedy::Partition);
    if !untuned.advice.verdict.is_feasible() && !reserving_helps {
        notes.extend(bandwidth(untuned, finalists));
    }
    notes.extend(turns(judge, untuned));
    notes.extend(uneven_loss(&best.advice.predicted));
    notes.extend(narrowing(best).filter(|_| judge.settings.measured.is_empty()));
    notes
}

/// What the measured sizes changed, and which to measure next.
pub(crate) fn timing(judge: &Judge, tuning: &Tuning) -> Option<String> {
    let Some([least, most]) = judge.correction.factors() else {
        let size = tuning.time_next?;
        let why = match tuning.best().chunk_size == Some(size) {
            true => "To be sure of a real kernel",
            false => "To see whether a size with more throughput will do",
        };
        return Some(format!(
            "{why}, time your program with launches of {size} blocks, and tune again with `--measured CSV --correct`."
        ));
    };
    let factors = match [least, most].map(|it| format!("{it:.2}")) {
        [least, most] if least == most => least,
        [least, most] => format!("from {least} to {most}"),
    };
    let untimed = (tuning.best().chunk_size)
        .filter(|&it| tuning.feasible() && judge.correction.measured(Some(it)).is_none());
    let next = match (tuning.time_next, untimed) {
        (Some(size), _) => {
            format!("Time it with launches of {size} blocks next, and add those rows.")
        }
        (None, Some(size)) => format!(
            "It was not timed with {size} blocks, so do that before you rely on them. No other size is worth timing."
        ),
        (None, None) => "No other size is worth timing.".into(),
    };
    Some(format!(
        "These figures are corrected: your program took {factors} times the model's latency. {next}"
    ))
}

/// Whether the tightest task has several heads, in a scenario where such heads differ in rate.
fn falls_behind(best: &Finalist) -> bool {
    let (scenario, tightest) = (&best.advice.scenario, best.advice.predicted.tightest());
    let task = tightest.and_then(|it| scenario.task_named(&it.name));
    let before = task.map_or(Vec::new(), |it| scenario.upstream(&scenario.tasks[it]));
    let heads = before
        .iter()
        .filter(|&&it| scenario.tasks[it].after.is_empty());
    heads.count() > 1 && (best.warnings.iter()).any(|it| it.kind == WarningKind::UnequalRates)
}

fn unsure(judge: &Judge, best: &Finalist, trials: &[&Trial]) -> Option<String> {
    let risk = (best.advice.risk).filter(|_| best.advice.verdict == Verdict::Likely)?;
    let why = match risk > SURE {
        true => format!("it has {} of a miss", chance(risk)),
        false => "it misses narrowly when times move by 10%".into(),
    };
    let is_sure = |it: &&&Trial| match it.verdict {
        Some(verdict) => verdict == Verdict::Meets,
        None => it.risk.is_some_and(|it| it <= SURE.min(risk / 2.0)),
    };
    let sure = trials.iter().filter(is_sure);
    let sure = sure.max_by(|a, b| a.outcome.throughput.total_cmp(&b.outcome.throughput));
    let instead = sure.map(|it| format!(" The best that looks sure, {}.", keeps(judge, it)));
    Some(format!(
        "This is likely to meet the goal, but not sure: {why}.{}",
        instead.unwrap_or_default()
    ))
}

/// Of the plans that keep clearly more, the one that comes closest to its deadline.
fn next_option(judge: &Judge, best: &Finalist, trials: &[&Trial]) -> Option<String> {
    let least = best.advice.predicted.throughput + NOTABLE_GAIN;
    let better = trials
        .iter()
        .filter(|it| it.outcome.throughput.min(1.0) >= least);
    let next = better.min_by(|a, b| a.outcome.strain().total_cmp(&b.outcome.strain()))?;
    let risk = match (next.verdict, next.risk) {
        (Some(Verdict::Fragile), _) => {
            ", and stands at an edge where a small change makes it miss".into()
        }
        (None, risk) if risk.is_some() && risk <= best.advice.risk => {
            " in a short run, which is too little to vouch for it".into()
        }
        (_, Some(risk)) => format!(", with {} of a miss", chance(risk)),
        _ => String::new(),
    };
    let (keeps, figures) = (keeps(judge, next), against_deadline(&next.outcome)?);
    Some(
        match next
            .plan
            .asks(&judge.problem)
            .filter(|_| best.advice.asks.is_none() && next.outcome.strain() <= 1.0)
        {
            Some(asks) => format!(
                "The next option, {keeps}: {figures}{risk}. But it changes the deployment. {asks}"
            ),
            None => format!("The next option, {keeps}. But then {figures}{risk}."),
        },
    )
}

fn keeps(judge: &Judge, trial: &Trial) -> String {
    let (change, kept) = (
        trial.plan.summary(&judge.problem),
        trial.outcome.throughput * 100.0,
    );
    let change = if change.is_empty() {
        "no change"
    } else {
        &change
    };
    format!("{change}, keeps {kept:.0}% of the throughput")
}

/// The ends of the range are not known well enough for smaller or larger figures.
fn chance(risk: f64) -> String {
    match risk {
        ..SURE => "under one chance in 20".into(),
        0.95.. => "over 19 chances in 20".into(),
        _ => format!("a chance of about {:.0}%", (risk * 20.0).round() * 5.0),
    }
}

fn narrowing(best: &Finalist) -> Option<String> {
    let doubt = best.advice.predicted.tightest()?.range?.doubt;
    let is_open = matches!(best.advice.verdict, Verdict::Likely | Verdict::NoMargin);
    let is_inferred = (best.advice.scenario.kernels.iter()).any(|it| it.guessed().is_some());
    let why = if is_inferred {
        "Some kernels' demands are inferred. "
    } else {
        ""
    };
    (is_open || is_inferred).then(|| {
        format!(
            "{why}What would narrow the range most: {}.",
            doubt.measurement()
        )
    })
}

fn turns(judge: &Judge, untuned: &Finalist) -> Option<String> {
    let cause = (untuned.causes.first()).filter(|it| it.part == Part::OtherProcess)?;
    Some(format!(
        "Under time slicing each wait for the GPU can cost a turn of {}, and a job loses {} to that. Fewer waits cut that loss, and priority does not.",
        judge.problem.device.sharing.turn, cause.time
    ))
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
        let before = scenario
            .upstream(task)
            .into_iter()
            .map(|it| &scenario.tasks[it]);
        alone.tasks = before.chain([task]).cloned().collect();
        alone.partitions.clear();
        alone.clients.clear();
        alone.streams.iter_mut().for_each(|it| it.partition = None);
        judge.outcome_of(&alone, judge.problem.device, judge.settings.seed)
    });
    let slowest = alone.max_by(|a, b| a.strain().total_cmp(&b.strain()))?;
    let figures = against_deadline(&slowest)?;
    let is_in_time = slowest
        .tightest()
        .is_some_and(|it| Some(it.latency) <= it.deadline);
    if slowest.strain() > 1.0 && is_in_time {
        Some(format!(
            "The task cannot keep up with its period even on an idle GPU: {figures}. Shorten its own kernels or host work, or release it less often."
        ))
    } else if slowest.strain() > 1.0 {
        Some(format!(
            "The task is too slow even on an idle GPU: {figures}. Shorten its own kernels or host work, or allow it longer."
        ))
    } else {
        let margin = judge.caution.margin(&best.advice.predicted);
        let is_close = best.advice.verdict < Verdict::Misses;
        (is_close && slowest.strain() * (1.0 + margin) > 1.0).then(|| {
            format!(
                "Even on an idle GPU {figures}, which is {}.",
                too_little(judge)
            )
        })
    }
}

fn too_little(judge: &Judge) -> String {
    match judge.caution {
        Caution::Margin(margin) => {
            format!("less to spare than the margin of {:.0}%", margin * 100.0)
        }
        Caution::Range => "too little to spare for its range".into(),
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
            "At best {figures}, but only by luck: it misses when chunks differ a little, times move by 10%, a bulk task pauses, or the model's known errors go against it."
        ),
        Verdict::NoMargin => format!("At best {figures}, which is {}.", too_little(judge)),
        _ => {
            // A cause's time is the model's own, which corrected figures would contradict.
            let cause = (best.causes.first()).filter(|_| judge.settings.measured.is_empty());
            let cause = cause.map(|cause| format!(" {}", cause.describe(&best.advice.scenario)));
            format!("At best {figures}.{}", cause.unwrap_or_default())
        }
    }
}

fn against_deadline(outcome: &Outcome) -> Option<String> {
    let task = outcome.tightest()?;
    let (name, deadline) = (quoted(&task.name), task.deadline?);
    let drops = task.drops_too_many.then_some(", and drops too many jobs");
    Some(format!(
        "{name} takes {} for a deadline of {deadline}{}",
        task.latency,
        drops.unwrap_or_default()
    ))
}

/// The best partition is the better evidence, unless it is so large that it starves the bulk work.
fn bandwidth(untuned: &Finalist, finalists: &[Finalist]) -> Option<String> {
    let reserved = (finalists.iter()).find(|it| it.advice.remedies == [Remedy::Partition]);
    let helps = reserved.filter(|it| it.advice.verdict <= Verdict::TooCostly);
    let verdict = match helps.map(|it| it.advice.predicted.throughput) {
        None => "won't help",
        Some(..STARVED) => "helps only by starving the bulk work",
        Some(_) => return None,
    };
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
            "Reserving SMs {verdict}: all SMs share the memory bandwidth, and {} loses {lost} to that{when}. Only fewer bulk blocks at once free it.",
            quoted(&task.name)
        ))
    })
}
