//! **Rule: streams of equal priority settle into one of several rhythms.**
//!
//! Which one depends on who came first, and on the order in which the blocks of a wave end, within
//! a few hundred nanoseconds. A GPU can change between them from run to run, or within one. So the
//! model tries some, and a range covers them all. Recordings: `rhythm-*`.
//!
//! **Rule: whether a chain's next kernel catches the end of a wave, and whether a last wave leaves an
//! SM empty, can hang on as little.** So the model also tries longer gaps, and shorter ones with SMs
//! that report further apart. Recordings: `pipelines-3019-34`, `pipelines-3020-29`.
//!
//! **Rule: an SM keeps its carve-out only if it is refilled within about 0.7 µs.** Where one kernel
//! gives way to another, some SMs are and some are not. The model's mostly are, so it also tries the
//! other end. Recordings: `second-after-2-waves`, `pipelines-4101-40`.

use std::ops::{Add, Sub};

use super::released_before;
use crate::device::Carveout;
use crate::sensitivity::{GOLDEN_RATIO, longest_period};
use crate::walk::{self, Written};
use crate::{
    Detail, Device, Distribution, Error, Latencies, Options, Prediction, Scenario, Step, Task,
    TaskSummary, Time, Work, simulate,
};

/// This many runs start the tasks at other times, and as many start them as stated with other draws.
const TRIED: u32 = 3;
const PERIODS_TRIED: u64 = 100;
/// A rhythm counts as another where a task's mean latency differs by this share, and by more than
/// this many standard errors.
const NOTABLE: f64 = 0.05;
const STANDARD_ERRORS: f64 = 3.0;

/// On an H100 a block starts from one to three refills' time after its room has come free, where the
/// model takes one. Gaps are moved by the difference.
const REFILLS_IN_DOUBT: u64 = 2;
/// With this lead, SMs fill up one after another, as some last waves did on an H100.
const LONG_LEAD: u32 = 32;
/// A stand-in takes its `time_alone` to within this share.
const TIME_IN_DOUBT: f64 = 0.03;

/// A task's latencies in pairs: as stated and in another rhythm, over the same time.
#[derive(Clone, Debug, Default)]
pub(super) struct Rhythms(Vec<[Latencies; 2]>);

impl Rhythms {
    /// The least and the most that another rhythm multiplies a figure by.
    pub(super) fn factors(&self, figure: impl Fn(&Latencies) -> Time) -> [f64; 2] {
        let factors = (self.0.iter()).map(|[stated, other]| figure(other).ratio(figure(stated)));
        factors.fold([1.0; 2], |[least, most], it| [it.min(least), it.max(most)])
    }
}

/// Those of each task.
pub(super) fn search(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    prediction: &Prediction,
) -> Result<Vec<Rhythms>, Error> {
    let mut rhythms = vec![Rhythms::default(); scenario.tasks.len()];
    let (has_rhythms, has_races) = (has_rhythms(scenario, device), has_races(scenario));
    if !has_rhythms && !has_races {
        return Ok(rhythms);
    }
    let mut options = Options {
        detail: Detail::JOBS,
        ..options.clone()
    };
    let stated = prediction.run.summaries(scenario);
    let mut brief = scenario.clone();
    brief.duration = (longest_period(scenario) * PERIODS_TRIED).min(scenario.duration);
    let jobs = prediction.run.jobs_by_task(scenario);
    let same = Vec::from_iter(jobs.iter().map(|it| released_before(it, brief.duration)));
    let mut compare = |other: &Scenario, device: &Device, options: &Options, shift: Time| {
        let found = simulate(other, device, options)?.run.summaries(scenario);
        for (task, TaskSummary { latency, .. }) in found.into_iter().enumerate() {
            let plain = shift * launches(&scenario.tasks[task]);
            if differ(&same[task], &latency, plain) {
                rhythms[task].0.push([same[task].clone(), latency]);
            }
        }
        Ok::<_, Error>(())
    };
    if has_races {
        let shift = device.dispatch.refill_gap * REFILLS_IN_DOUBT;
        let changes = [Time::add, Time::sub].into_iter();
        for (change, lead) in changes.zip([device.dispatch.wave_lead, LONG_LEAD]) {
            let mut other = device.clone();
            let costs = &mut other.dispatch;
            costs.wave_lead = lead;
            costs.stream_gap = change(costs.stream_gap, shift);
            costs.graph_gap = change(costs.graph_gap, shift);
            compare(&brief, &other, &options, shift)?;
        }
    }
    if has_carveouts_to_lose(scenario, device) {
        let losing = Options {
            loses_carveouts: true,
            ..options.clone()
        };
        compare(&brief, device, &losing, Time::ZERO)?;
    }
    for attempt in 1..=2 * TRIED * u32::from(has_rhythms) {
        let mut other = brief.clone();
        if attempt > TRIED {
            options.seed = options.seed.wrapping_add(1);
        } else {
            stagger(&mut other, &stated, attempt);
            if attempt > 1 {
                fray_waves(&mut other, device, attempt == TRIED);
            }
        }
        compare(&other, device, &options, Time::ZERO)?;
    }
    Ok(rhythms)
}

fn launches(task: &Task) -> u64 {
    let launches = walk::written(&task.steps).filter(|it| it.step.launch().is_some());
    launches.fold(0, |sum, it| sum.saturating_add(it.times))
}

/// Whether all blocks have stated times, and a chain of kernels runs beside another task's.
fn has_races(scenario: &Scenario) -> bool {
    let launches = || scenario.tasks.iter().map(launches);
    (scenario.kernels.iter()).all(|it| matches!(it.work, Work::BlockTime(_)))
        && launches().filter(|&count| count > 0).count() > 1
        && launches().any(|count| count > 1)
}

/// Whether a kernel's own carve-out is too small for another, whose size it can keep instead.
fn has_carveouts_to_lose(scenario: &Scenario, device: &Device) -> bool {
    let all = Vec::from_iter(scenario.kernels.iter().map(|it| Carveout::of(it, device)));
    device.sm.carveouts.iter().any(|size| {
        let needs_it = |it: &Carveout| it.joins.start() == size;
        let can_keep_it = |it: &Carveout| it.chosen < *size && it.joins.contains(size);
        all.iter().any(needs_it) && all.iter().any(can_keep_it)
    })
}

/// Whether two tasks launch kernels at one priority on the same SMs, and one's have stated times.
fn has_rhythms(scenario: &Scenario, device: &Device) -> bool {
    let (mut ranks, processes) = (Vec::new(), scenario.processes());
    let is_sliced = scenario.is_time_sliced();
    for (index, task) in scenario.tasks.iter().enumerate() {
        for Written { step, .. } in walk::written(&task.steps) {
            if let Step::Launch { kernel, stream } = *step {
                let is_stated = matches!(scenario.kernels[kernel].work, Work::BlockTime(_));
                let stream = &scenario.streams[stream];
                let process = processes.of_task[index];
                let client = (
                    is_sliced.then_some(process),
                    processes.all[process].is_below_normal,
                );
                let rank = (client, stream.partition, device.priority(stream.priority));
                ranks.push((rank, index, is_stated));
            }
        }
    }
    ranks.sort_unstable();
    (ranks.chunk_by(|a, b| a.0 == b.0))
        .any(|alike| alike.iter().any(|it| it.2) && alike.iter().any(|it| it.1 != alike[0].1))
}

/// Starts each looping task later, by a part of its job that differs from attempt to attempt.
fn stagger(scenario: &mut Scenario, stated: &[TaskSummary], attempt: u32) {
    for ((task, summary), number) in scenario.tasks.iter_mut().zip(stated).zip(1..) {
        if task.period.is_none() && task.after.is_empty() {
            let share = (f64::from(attempt * number) * GOLDEN_RATIO).fract();
            let job = summary.latency.mean().min(scenario.duration);
            task.offset += job.scaled(share / 8.0);
        }
    }
}

/// Has the blocks of a wave end one by one, where the model ends them at one instant. A profiled
/// kernel ends a little sooner, or `later`.
///
/// **Rule: a switch between processes moves a wave's ends apart, by about the time that suspending it
/// takes.** Here they drift that far within a turn. Recordings: `processes-4102-18`.
fn fray_waves(scenario: &mut Scenario, device: &Device, later: bool) {
    let (sharing, is_sliced) = (&device.sharing, scenario.is_time_sliced());
    for kernel in &mut scenario.kernels {
        match &mut kernel.work {
            &mut Work::BlockTime(Distribution::Fixed(time)) => {
                let of_switch = time.ratio(sharing.turn).min(1.0).sqrt() * f64::from(is_sliced);
                let spread = (sharing.suspend.scaled(of_switch)).max(device.dispatch.wave_spread);
                let (low, high) = (time - spread, time + spread.min(time));
                kernel.work = Work::BlockTime(Distribution::Uniform { low, high });
            }
            Work::Profiled(work) => {
                let change = if later { TIME_IN_DOUBT } else { -TIME_IN_DOUBT };
                work.time_alone = work.time_alone.scaled(1.0 + change);
            }
            _ => {}
        }
    }
}

/// Whether two means are further apart than chance explains, with a `plain` change of this much.
fn differ(stated: &Latencies, other: &Latencies, plain: Time) -> bool {
    let squared_error = |sample: &Latencies| {
        let (jobs, mean) = (sample.sorted(), sample.mean());
        let squares: f64 = jobs.iter().map(|job| (job.ratio(mean) - 1.0).powi(2)).sum();
        squares / (jobs.len() * jobs.len().saturating_sub(1)) as f64
    };
    let chance = STANDARD_ERRORS * (squared_error(stated) + squared_error(other)).sqrt();
    let factor = other.mean().ratio(stated.mean());
    let difference = factor.ln().abs() - plain.ratio(stated.mean().min(other.mean()));
    difference > NOTABLE && difference > chance
}
