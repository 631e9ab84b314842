//! One line of search: screen some plans, refine the best, and confirm the leaders.

use super::rank;
use crate::Verdict;
use crate::judge::{Finalist, Judge, Trial};
use crate::plan::Plan;
use crate::tuning::worth;

/// The factors by which a plan's numbers move, each for as long as that helps, up to `MOVES` times.
const STEPS: [f64; 4] = [1.25, 1.1, 1.04, 1.015];
const MOVES: usize = 4;
/// Which of the plans that pass a short run are confirmed, until one holds and no other promises
/// more. Neighbours in rank tend to fail alike, so the gaps grow.
const LEADERS: [usize; 10] = [0, 1, 2, 3, 4, 6, 9, 13, 19, 27];

pub(super) struct Line {
    /// In the order in which they were tried, so the likeliest seed is first.
    pub(super) trials: Vec<Trial>,
    pub(super) best: Finalist,
    /// The short run of `best`. It counts as late where the full one showed it to be unsafe.
    pub(super) chosen: Trial,
}

impl Line {
    /// None where the device refuses every plan.
    pub(super) fn search(judge: &Judge, seeds: &[Plan]) -> Option<Self> {
        let mut trials = Vec::new();
        screen(judge, seeds, None, &mut trials);
        'refining: for step in STEPS {
            for _ in 0..MOVES {
                if rank::is_unbeatable(leader(&trials)?) {
                    break 'refining;
                }
                let before = leader(&trials)?.clone();
                let neighbours = before.plan.neighbours(&judge.problem, step);
                screen(judge, &neighbours, Some(&before), &mut trials);
                if leader(&trials)?.plan == before.plan {
                    break;
                }
            }
            // Finer steps cannot save it.
            if leader(&trials)?.strain > step {
                break;
            }
        }
        let (best, mut chosen) = confirm(judge, &mut trials)?;
        if best.advice.verdict > Verdict::TooCostly {
            chosen.strain = chosen.strain.max(1.0_f64.next_up());
        }
        Some(Self {
            trials,
            best,
            chosen,
        })
    }

    /// Whether its best plan meets the deadlines safely, at whatever cost.
    pub(super) fn is_safe(&self) -> bool {
        self.best.advice.verdict <= Verdict::TooCostly
    }

    pub(super) fn kept(&self) -> f64 {
        self.best.advice.predicted.throughput
    }

    pub(super) fn beats(&self, other: &Self) -> bool {
        rank::clearly_beats(&self.chosen, &other.chosen)
    }

    /// The plans on which to try a further remedy: the best, and the one that should have worked.
    pub(super) fn probes(&self) -> Vec<&Trial> {
        let mut probes = vec![&self.chosen, &self.trials[0]];
        probes.dedup_by_key(|trial| &trial.plan);
        probes
    }
}

fn screen(judge: &Judge, plans: &[Plan], from: Option<&Trial>, trials: &mut Vec<Trial>) {
    let mut new: Vec<&Plan> = Vec::new();
    for plan in plans {
        if !new.contains(&plan) && trials.iter().all(|trial| trial.plan != *plan) {
            new.push(plan);
        }
    }
    trials.extend(judge.screen(&new, from));
}

fn leader(trials: &[Trial]) -> Option<&Trial> {
    trials.iter().min_by_key(|trial| rank::of_trial(trial))
}

/// The best finalist and its short run. Each trial that is confirmed takes the longer run's figures.
fn confirm(judge: &Judge, trials: &mut [Trial]) -> Option<(Finalist, Trial)> {
    let mut ranked: Vec<&Trial> = trials.iter().collect();
    ranked.sort_by_cached_key(|trial| rank::of_trial(trial));
    ranked.truncate(ranked.partition_point(|it| it.strain <= 1.0).max(1));
    let fastest = ranked.iter().min_by(|a, b| a.strain.total_cmp(&b.strain));
    let leaders = LEADERS
        .iter()
        .filter_map(|&at| ranked.get(at))
        .chain(fastest);

    let mut confirmed: Vec<(Finalist, Trial)> = Vec::new();
    for &trial in leaders {
        let promised = worth(&trial.outcome, trial.risk);
        let settles_it = |(it, _): &(Finalist, Trial)| rank::settles(&it.advice, promised);
        if confirmed.iter().any(settles_it) {
            break;
        }
        if confirmed.iter().all(|(other, _)| other.plan != trial.plan)
            && let Some(finalist) = judge.confirm(trial)
        {
            confirmed.push((finalist, trial.clone()));
        }
    }
    for (Finalist { plan, advice, .. }, _) in &confirmed {
        let trial = trials.iter_mut().find(|it| it.plan == *plan)?;
        (trial.risk, trial.verdict) = (advice.risk, Some(advice.verdict));
        trial.outcome.clone_from(&advice.predicted);
    }
    (confirmed.into_iter()).min_by_key(|(it, _)| rank::of_advice(&it.advice))
}
