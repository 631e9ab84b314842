//! A search for the schedule with one task's longest latency. Each try is a scenario of its own,
//! with times and phases that the original allows, so any can be replayed.

use std::ops::ControlFlow;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::USUAL_PERCENT;
use super::job::longest;
use crate::scenario::MAX_TIME;
use crate::{
    AfterPause, Arrivals, Bound, Device, Distribution, Error, Options, Scenario, Step, Time, Work,
    simulate, walk,
};

/// The tries: as many as this many blocks allow, within these counts.
const BLOCKS: u64 = 60_000_000;
const TRIES: (u64, u64) = (24, 1200);
/// The share of them that are random. The others move the worst so far a little.
const EXPLORING: f64 = 0.5;
/// A time that has no longest is tried at this many deviations above its mean.
const DEVIATIONS: u64 = 3;
/// Phases are tried as far as the bound reaches, and at most this many times the longest usual job.
const FARTHEST_REACH: u64 = 100;

/// The worst that [`worst_schedule`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorstSchedule {
    /// With the default seed, its prediction has `latency` as the task's longest.
    pub scenario: Scenario,
    /// That latency.
    pub latency: Time,
    /// How many schedules were tried.
    pub tries: u64,
}

#[derive(Clone)]
struct Choice {
    /// When the task's one frame is released.
    release: Time,
    /// For each task: how long before that one of its own releases comes, or else when it starts.
    leads: Vec<Time>,
    /// For each kernel: whether its blocks keep their random times, and don't all take the longest.
    is_drawn: Vec<bool>,
    /// How slow the task's calls are, from 0 for as drawn to 1 for the slowest that is no stall.
    slowness: f64,
}

/// Searches phases, jitter and block times for the longest latency of the task with this index.
/// A run that passes `bound` holds a stall of the host, and does not count.
///
/// # Errors
/// As for [`simulate`], or the task runs no job.
pub fn worst_schedule(
    scenario: &Scenario,
    device: &Device,
    (task, bound): (usize, Option<&Bound>),
    seed: u64,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<WorstSchedule, Error> {
    let latency_of = |scenario: &Scenario, device| {
        let run = simulate(scenario, device, &Options::default())?.run;
        Ok::<_, Error>((run.summary(scenario, task).latency.max(), run.blocks_run))
    };
    let (mut rng, calm) = (
        Xoshiro256PlusPlus::seed_from_u64(seed),
        device.clone().without_stalls(),
    );
    let counts = |scenario: &Scenario, latency| {
        bound.is_none_or(|it| latency <= it.latency)
            || latency_of(scenario, &calm).is_ok_and(|it| it.0 == latency)
    };
    let (usual, _) = latency_of(scenario, device)?;
    if usual == Time::ZERO {
        return Err(
            Error::new("the task runs no job, so it has no worst one").help("raise `duration`")
        );
    }
    let reach = bound.map_or(usual * 2, |it| it.latency.min(usual * FARTHEST_REACH));
    let mut worst = WorstSchedule {
        scenario: scenario.clone(),
        latency: usual,
        tries: 0,
    };
    if !counts(scenario, usual) {
        worst.latency = Time::ZERO;
    }
    let (mut best, mut tries) = (None::<(Choice, Time)>, TRIES.1);
    while worst.tries < tries && watch(worst.tries as f64 / tries as f64).is_continue() {
        let choice = match &best {
            Some((best, _)) if worst.tries as f64 > tries as f64 * EXPLORING => {
                best.moved(reach, &mut rng)
            }
            _ => Choice::random(scenario, reach, &mut rng),
        };
        let tried = choice.scenario(scenario, device, task, reach);
        let (latency, blocks) = latency_of(&tried, device)?;
        tries = tries.min((BLOCKS / blocks.max(1)).max(TRIES.0));
        worst.tries += 1;
        // A call that was slowed may have drawn a long time too.
        let is_overdone = choice.slowness > 0.0 && bound.is_some_and(|it| latency > it.latency);
        if best.as_ref().is_none_or(|it| latency > it.1) && counts(&tried, latency) && !is_overdone
        {
            best = Some((choice, latency));
            if latency > worst.latency {
                (worst.scenario, worst.latency) = (tried, latency);
            }
        }
    }
    Ok(worst)
}

/// A time up to `most`, of any order of magnitude.
fn any_size(most: Time, rng: &mut impl Rng) -> Time {
    Time::from_nanos(most.scaled(1e-3_f64.powf(rng.random())).nanos())
}

/// A scenario cannot say what a call takes, so a host step after each wait stands for a slow
/// wake-up and a slow next call.
fn slow_down(steps: &mut Vec<Step>, extra: Time) {
    for mut step in std::mem::take(steps) {
        step.inner_mut()
            .into_iter()
            .for_each(|it| slow_down(it, extra));
        let waits = matches!(step, Step::Sync(_) | Step::SyncEvent(_) | Step::SyncDevice);
        steps.push(step);
        steps.extend(waits.then_some(Step::Host(Distribution::Fixed(extra))));
    }
}

impl Choice {
    fn random(scenario: &Scenario, reach: Time, rng: &mut impl Rng) -> Self {
        Self {
            slowness: if rng.random() {
                1.0
            } else {
                rng.random::<f64>() * 1.5 - 0.5
            },
            release: any_size(reach * 8, rng),
            leads: scenario
                .tasks
                .iter()
                .map(|_| any_size(reach, rng))
                .collect(),
            is_drawn: scenario
                .kernels
                .iter()
                .map(|_| rng.random_bool(0.1))
                .collect(),
        }
    }

    fn moved(&self, reach: Time, rng: &mut impl Rng) -> Self {
        let mut moved = self.clone();
        if rng.random_bool(0.2) {
            moved.slowness = rng.random();
        }
        let place = rng.random_range(0..=2 * moved.leads.len());
        let time = moved.leads.get_mut(place).unwrap_or(&mut moved.release);
        let step = any_size(reach.scaled(0.5), rng);
        *time = if rng.random() {
            *time + step
        } else {
            *time - step
        };
        moved
    }

    fn scenario(
        &self,
        original: &Scenario,
        device: &Device,
        target: usize,
        reach: Time,
    ) -> Scenario {
        let mut scenario = original.clone();
        let most = |times: &Distribution| match times {
            Distribution::Normal { mean, deviation }
            | Distribution::LogNormal { mean, deviation } => *mean + *deviation * DEVIATIONS,
            _ => longest(times).unwrap_or_default(),
        };
        for (kernel, is_drawn) in scenario.kernels.iter_mut().zip(&self.is_drawn) {
            if let (Work::BlockTime(times), false) = (&mut kernel.work, is_drawn) {
                *times = Distribution::Fixed(most(times));
            }
        }
        let own = [original.upstream(&original.tasks[target]), vec![target]].concat();
        let first = own
            .iter()
            .map(|&it| &original.tasks[it])
            .filter(|it| it.after.is_empty())
            .map(|it| it.offset)
            .min();
        for (index, (task, &lead)) in scenario.tasks.iter_mut().zip(&self.leads).enumerate() {
            if own.contains(&index) {
                walk::edit(&mut task.steps, &mut |step| {
                    if let Step::Host(times) = step {
                        *times = Distribution::Fixed(most(times));
                    }
                });
            }
            if own.contains(&index) && self.slowness > 0.0 {
                let extra = |pause| {
                    let spread =
                        |costs: &AfterPause| costs.at(pause, USUAL_PERCENT) - costs.at(pause, 50.0);
                    Time::from_nanos(
                        (spread(&device.host.launch_beside_threads)
                            + spread(&device.host.spin_wake_up))
                        .scaled(self.slowness)
                        .nanos(),
                    )
                };
                slow_down(&mut task.steps, extra(AfterPause::PAUSES[1]));
                task.steps
                    .insert(0, Step::Host(Distribution::Fixed(extra(Time::MAX))));
            }
            (task.jitter, task.arrivals) = (Time::ZERO, Arrivals::Periodic);
            match task.period {
                _ if !task.after.is_empty() => {}
                _ if own.contains(&index) => {
                    (task.offset, task.jobs) = (
                        self.release + (task.offset - first.unwrap_or_default()),
                        Some(1),
                    )
                }
                // As often just after the task's release as just before it.
                Some(_) if lead.nanos() % 2 == 1 => task.offset = self.release + lead,
                Some(_) => task.offset = self.release - lead,
                None => task.offset = lead.min(self.release),
            }
        }
        let last = own.iter().map(|&it| scenario.tasks[it].offset).max();
        scenario.duration = (last.unwrap_or_default() + reach).min(MAX_TIME);
        scenario
    }
}
