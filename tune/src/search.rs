//! The search: each remedy alone, then with what enables it, then in pairs if all else fails.

mod line;
mod rank;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use rayon::prelude::*;
use smsched_sim::{Device, Goal, Resource, Scenario};

use self::line::Line;
use crate::caution::Caution;
use crate::judge::{Finalist, Judge, Trial};
use crate::plan::Plan;
use crate::progress::Progress;
use crate::{Advice, Error, Remedy, Settings, Tuning, Verdict, notes};

/// For the progress: a usual line's short runs beyond its seeds, and the runs that the table takes.
const SHORT_RUNS_A_LINE: usize = 4;
const WHOLE_RUNS_AT_THE_END: usize = 4;

/// Finds the changes that meet every deadline, and ranks them by the throughput that they keep.
///
/// It runs on all cores, and tells `progress` now and then what share is done. The same input
/// gives the same answer, whatever the number of threads.
///
/// # Errors
/// The model refuses the scenario, no task has a deadline, or one that has runs no job.
pub fn tune(
    scenario: &Scenario,
    device: &Device,
    settings: &Settings,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Tuning, Error> {
    tune_watched(scenario, device, settings, &|share| {
        progress(share);
        ControlFlow::Continue(())
    })
}

/// Like [`tune`], but stops soon where `watch` breaks.
///
/// # Errors
/// As for [`tune`], or it was stopped.
pub fn tune_watched(
    scenario: &Scenario,
    device: &Device,
    settings: &Settings,
    watch: &(dyn Fn(f64) -> ControlFlow<()> + Sync),
) -> Result<Tuning, Error> {
    let progress = Progress::new(watch);
    let (judge, untuned) = Judge::new(scenario, device, settings, &progress)?;
    let (mut available, mut unavailable) = (Vec::new(), Vec::new());
    let mut measured = judge.measured_plans()?;
    measured.retain(|it| *it != Plan::default());
    for &remedy in Remedy::ALL
        .iter()
        .filter(|it| settings.remedies.contains(it))
    {
        match Plan::seeds(remedy, &judge.problem, &settings.remedies) {
            Ok(seeds) => available.extend(
                [seeds, measured.clone()]
                    .concat()
                    .chunk_by(Plan::is_like)
                    .map(|it| (remedy, it.to_vec())),
            ),
            Err(reason) => unavailable.push((remedy, reason)),
        }
    }
    let lines = match untuned.advice.verdict {
        Verdict::Meets => Vec::new(),
        _ => search(&judge, &available),
    };

    let mut finalists: Vec<Finalist> = lines.iter().map(|line| line.best.clone()).collect();
    if !lines.is_empty() {
        judge.prefer_timed(&measured, &mut finalists);
    }
    let brief = finalists.iter().filter(|it| it.ran_briefly);
    let rows: BTreeSet<_> = brief.map(|it| &it.advice.remedies).collect();
    judge.expect([0, rows.len(), 1]);
    rank_with_whole_winner(&judge, &mut finalists, |_| false);
    // Who has one process and did not ask for the ways to share is shown only the best.
    let compares = settings.remedies != Remedy::ALL || scenario.processes().all.len() > 1;
    keep_those_to_show(&mut finalists, compares);
    let comparable = |it: Finalist| match it.ran_briefly {
        true => judge.confirm_miss(&it.plan),
        false => Some(it),
    };
    let mut finalists = finalists.into_par_iter().filter_map(comparable).collect();
    // A backlog grows with the run, so any that has one is run for as long as the untuned was.
    rank_with_whole_winner(&judge, &mut finalists, has_backlog);
    if progress.is_stopped() || watch(1.0).is_break() {
        return Err(Error::Stopped);
    }
    let trials = Vec::from_iter(lines.iter().flat_map(|line| &line.trials));
    let mut tuning = Tuning {
        settings: settings.clone(),
        margin: 0.0,
        untuned: untuned.advice.clone(),
        options: finalists.iter().map(|it| it.advice.clone()).collect(),
        unavailable,
        attempts: trials.iter().map(|trial| judge.attempt(trial)).collect(),
        time_next: None,
        notes: Vec::new(),
        warnings: Vec::new(),
    };
    let best = finalists.iter().find(|it| it.advice == *tuning.best());
    let best = best.unwrap_or(&untuned);
    tuning.margin = judge.caution.margin(&best.advice.predicted);
    tuning.time_next = judge.worth_timing(best, &trials);
    tuning.notes = notes::about(&judge, &untuned, best, &finalists, &trials);
    tuning.notes.extend(notes::timing(&judge, &tuning));
    if lacks_jobs(&judge, &untuned.advice) {
        tuning.doubt_the_sure();
    }
    tuning.warnings.clone_from(&best.warnings);
    for warning in tuning
        .warnings
        .iter_mut()
        .filter(|it| !untuned.warnings.contains(it))
    {
        warning.message.insert_str(0, "with the first option, ");
    }
    Ok(tuning)
}

/// Whether a range that is judged rests on too few jobs, even over the whole duration.
fn lacks_jobs(judge: &Judge, untuned: &Advice) -> bool {
    let settings = judge.settings;
    let goal = Goal::at(settings.percentile);
    let mut tasks = untuned.scenario.tasks.iter().zip(&untuned.predicted.tasks);
    matches!(judge.caution, Caution::Range)
        && !settings.bound
        && settings.measured.is_empty()
        && tasks.any(|(task, ran)| {
            let released = ran.jobs + ran.deadline_misses * usize::from(ran.drops_too_many);
            task.deadline.is_some() && goal.few_jobs(task, released).is_some()
        })
}

/// Of ranked finalists, the best for each set of remedies, or with `each_way` for each way to share.
fn keep_those_to_show(finalists: &mut Vec<Finalist>, each_way: bool) {
    let mut listed: Vec<Plan> = Vec::new();
    finalists.retain(|it| {
        let is_like = |other: &Plan| match each_way {
            true => other.is_like(&it.plan),
            false => other.remedies() == it.advice.remedies,
        };
        let is_new = !listed.iter().any(is_like);
        listed.push(it.plan.clone());
        is_new
    });
    // A combination that fails is worth showing only where nothing succeeds.
    if (finalists.first()).is_some_and(|it| it.advice.verdict.is_feasible()) {
        finalists.retain(|it| it.advice.remedies.len() == 1 || it.advice.verdict < Verdict::Misses);
    }
}

/// Sorts the finalists, and runs the first over the whole duration, until such a one stays first.
/// Those that are `also_due` get such a run wherever they stand.
fn rank_with_whole_winner(
    judge: &Judge,
    finalists: &mut Vec<Finalist>,
    also_due: fn(&Finalist) -> bool,
) {
    loop {
        finalists.sort_by_cached_key(|it| rank::of_advice(&it.advice));
        let is_due =
            |(place, it): (usize, &Finalist)| !it.ran_whole && (place == 0 || also_due(it));
        let Some(place) = finalists.iter().enumerate().position(is_due) else {
            return;
        };
        let first = finalists.remove(place);
        let whole = judge.confirm_whole(&first.plan);
        finalists.extend(whole.map(|it| Finalist {
            ran_whole: true,
            ..it
        }));
    }
}

fn has_backlog(finalist: &Finalist) -> bool {
    let scenario = &finalist.advice.scenario;
    let period = |name| scenario.period_of(&scenario.tasks[scenario.task_named(name)?]);
    finalist.advice.predicted.tightest().is_some_and(|it| {
        Some(it.latency) > it.deadline
            && period(&it.name).is_some_and(|period| it.latency > period * 2)
    })
}

fn search(judge: &Judge, available: &[(Remedy, Vec<Plan>)]) -> Vec<Line> {
    let seeds: usize = available.iter().map(|(_, seeds)| seeds.len()).sum();
    judge.expect([
        seeds + SHORT_RUNS_A_LINE * available.len(),
        available.len(),
        WHOLE_RUNS_AT_THE_END,
    ]);
    let alone: Vec<(Remedy, &[Plan], Line)> = (available.par_iter())
        .map(|(remedy, seeds)| Some((*remedy, &seeds[..], Line::search(judge, seeds)?)))
        .flatten()
        .collect();

    // A remedy that is enough by itself needs no company.
    let enablers: Vec<&Plan> = (alone.iter())
        .filter(|(.., line)| !line.is_safe())
        .flat_map(|(_, seeds, _)| *seeds)
        .filter(|seed| seed.is_enabler(&judge.problem))
        .collect();
    let safe = alone.iter().filter(|(.., line)| line.is_safe());
    let best_kept = safe.map(|(.., line)| line.kept()).fold(0.0, f64::max);
    let may_gain = |remedy: Remedy, line: &Line| match remedy {
        _ if line.is_safe() && !rank::is_clearly_below(&line.best.advice, 1.0) => false,
        // Other remedies are tried on top of it instead.
        Remedy::Sharing => false,
        // Its runs have many times the blocks, and company doesn't make its blocks any cheaper.
        Remedy::ShorterBlocks => line.kept() >= best_kept,
        _ => true,
    };
    let enabled: Vec<Line> = (alone.par_iter())
        .map(|(remedy, seeds, line)| {
            may_gain(*remedy, line).then(|| enable(judge, seeds, line, &enablers))?
        })
        .flatten()
        .collect();

    let mut lines: Vec<Line> = (alone.into_iter().map(|(.., line)| line).chain(enabled)).collect();
    if !(lines.iter()).any(|line| line.best.advice.verdict.is_feasible()) {
        lines.extend(pair_up(judge, &lines));
    }
    lines
}

/// Searches a remedy again on top of each enabler that clearly helps it, one after another.
fn enable(judge: &Judge, seeds: &[Plan], alone: &Line, enablers: &[&Plan]) -> Option<Line> {
    let (mut base, mut enabled) = (Plan::default(), None::<Line>);
    loop {
        let line = enabled.as_ref().unwrap_or(alone);
        let probes: Vec<(&Plan, Plan)> = (line.probes().into_iter())
            .flat_map(|trial| {
                let useful = (enablers.iter()).filter(|it| may_help(it, trial, line.is_safe()));
                useful.map(|enabler| (*enabler, trial.plan.with(enabler)))
            })
            .collect();
        let plans = Vec::from_iter(probes.iter().map(|(_, plan)| plan));
        let trials = judge.screen(&plans, Some(&line.chosen));
        let best = (trials.iter().min_by_key(|it| rank::of_trial(it)))
            .filter(|it| rank::clearly_beats(it, &line.chosen));
        let Some((enabler, _)) =
            best.and_then(|it| probes.iter().find(|(_, plan)| *plan == it.plan))
        else {
            return enabled;
        };
        base = base.with(enabler);
        let seeds: Vec<Plan> = seeds.iter().map(|seed| seed.with(&base)).collect();
        match Line::search(judge, &seeds) {
            Some(next) if next.beats(line) => enabled = Some(next),
            _ => return enabled,
        }
    }
}

fn may_help(enabler: &Plan, trial: &Trial, safe_without: bool) -> bool {
    let has_its_cause = || (trial.causes.iter()).any(|it| it.resource == Some(Resource::Carveout));
    match enabler.remedies()[..] {
        [remedy] if trial.plan.remedies().contains(&remedy) => false,
        [Remedy::Priority] => true,
        [Remedy::Carveout] => has_its_cause(),
        _ => !safe_without,
    }
}

/// The best of all pairs of the lines' plans, where that is better than any line.
fn pair_up(judge: &Judge, lines: &[Line]) -> Option<Line> {
    let plans = || lines.iter().map(|line| &line.best.plan);
    let pairs: Vec<Plan> = plans()
        .flat_map(|first| plans().map(|second| first.with(second)))
        .filter(|pair| plans().all(|plan| plan != pair))
        .collect();
    Line::search(judge, &pairs).filter(|pair| lines.iter().all(|line| pair.beats(line)))
}
