//! Changes too small to state, which may take a scenario into another rhythm.
//!
//! **Rule: streams of equal priority settle into one of several rhythms.**
//!
//! Which one depends on who came first, and on the order in which the blocks of a wave end, within
//! a few hundred nanoseconds. A GPU can change between them from run to run, or within one. So the
//! model tries some, and a range covers them all. Recordings: `rhythm-*`.
//!
//! **Rule: it also hangs on which stream is ready again first, and on how fast the host feeds them.**
//! Recordings: `processes-4401-9`, `libraries-4402-13`.
//!
//! **Rule: whether a chain's next kernel catches the end of a wave, and whether a last wave leaves an
//! SM empty, can hang on as little.** So the model also tries longer gaps, and shorter ones with SMs
//! that report further apart. Recordings: `pipelines-3019-34`, `pipelines-3020-29`.
//!
//! **Rule: an SM keeps its carve-out only if it is refilled within about 0.7 µs.** Where one kernel
//! gives way to another, some SMs are and some are not. The model's mostly are, so it also tries the
//! other end. Recordings: `second-after-2-waves`, `pipelines-4101-40`.
//!
//! **Rule: a short blocking wait after a rest either ends before its thread sleeps, or takes a whole
//! wake-up.** Which one hangs on the host's history. So the model also tries wake-ups that follow only
//! the wait's own length, and only the time since the last interrupt. Recordings: `h100-resting`.

use std::collections::BTreeSet;
use std::ops::{Add, Sub};

use crate::device::Carveout;
use crate::sensitivity::GOLDEN_RATIO;
use crate::walk::{self, Written};
use crate::{
    Device, Distribution, Options, Scenario, Step, SyncMode, Task, TaskSummary, Time, Work,
};

/// This many runs start the tasks at other times.
const STARTS: u32 = 3;
/// A virtual machine's launch calls drift by this factor within a minute.
const CALLS_IN_DOUBT: f64 = 1.6;
/// On an H100 a block starts from one to three refills' time after its room has come free, where the
/// model takes one. Gaps are moved by the difference.
const REFILLS_IN_DOUBT: u64 = 2;
/// With this lead, SMs fill up one after another, as some last waves did on an H100.
const LONG_LEAD: u32 = 32;
/// A stand-in takes its `time_alone` to within this share.
const TIME_IN_DOUBT: f64 = 0.03;

/// What can settle in more than one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unsettled {
    Kernels,
    WakeUps,
}

/// One further run.
pub(super) struct Variant {
    pub(super) scenario: Scenario,
    pub(super) device: Device,
    pub(super) options: Options,
    pub(super) unsettled: Unsettled,
    /// How far each gap between kernels is moved, and by which share each call.
    pub(super) longer_gaps: Time,
    pub(super) longer_calls: f64,
}

/// Those that could matter to a scenario, whose tasks ran as `stated`.
pub(super) fn of(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    stated: &[TaskSummary],
) -> Vec<Variant> {
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Variant)| {
        let mut variant = Variant {
            scenario: scenario.clone(),
            device: device.clone(),
            options: options.clone(),
            unsettled: Unsettled::Kernels,
            longer_gaps: Time::ZERO,
            longer_calls: 0.0,
        };
        change(&mut variant);
        all.push(variant);
    };
    let in_doubt = device.dispatch.refill_gap * REFILLS_IN_DOUBT;
    if scenario.host.sync == SyncMode::Blocking {
        for share in [0.0, 1.0] {
            add(&|it| (it.unsettled, it.device.host.asleep_share) = (Unsettled::WakeUps, share));
        }
    }
    let (has_rhythms, has_races) = (has_rhythms(scenario, device), has_races(scenario));
    if has_races {
        let changes = [Time::add, Time::sub].into_iter();
        for (change, lead) in changes.zip([device.dispatch.wave_lead, LONG_LEAD]) {
            add(&|it| {
                let costs = &mut it.device.dispatch;
                (costs.wave_lead, it.longer_gaps) = (lead, in_doubt);
                costs.stream_gap = change(costs.stream_gap, in_doubt);
                costs.graph_gap = change(costs.graph_gap, in_doubt);
            });
        }
    }
    if (has_rhythms || has_races) && has_carveouts_to_lose(scenario, device) {
        add(&|it| it.options.loses_carveouts = true);
    }
    if has_rhythms {
        for start in 1..=STARTS {
            add(&|it| {
                stagger(&mut it.scenario, stated, start);
                if start > 1 {
                    fray_waves(&mut it.scenario, device, start == STARTS);
                }
            });
        }
        for (first, factor) in [(0, CALLS_IN_DOUBT), (1, CALLS_IN_DOUBT.recip())] {
            let seed = options.seed.wrapping_add(1 + first as u64);
            add(&|it| {
                it.options.seed = seed;
                delay_every_other_loop(&mut it.scenario, first, in_doubt);
            });
            add(&|it| {
                (it.options.seed, it.longer_calls) = (seed.wrapping_add(2), (factor - 1.0).abs());
                it.device.host.launch.scale(factor);
                it.device.host.launch_beside_threads.scale(factor);
            });
        }
    }
    all
}

pub(super) fn launches(task: &Task) -> u64 {
    let launches = walk::written(&task.steps).filter(|it| it.step.launch().is_some());
    launches.fold(0, |sum, it| sum.saturating_add(it.times))
}

/// Whether all blocks have stated times, and a chain of kernels runs beside another task's.
fn has_races(scenario: &Scenario) -> bool {
    let launches = || scenario.tasks.iter().map(launches);
    scenario.has_stated_times()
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

fn is_loop(task: &Task) -> bool {
    task.period.is_none() && task.after.is_empty()
}

/// Has the blocks of every other looping task end a little later, by too little to count by itself.
fn delay_every_other_loop(scenario: &mut Scenario, first: usize, at_most: Time) {
    let loops = scenario.tasks.iter().filter(|it| is_loop(it));
    let steps = (loops.skip(first).step_by(2)).flat_map(|it| walk::written(&it.steps));
    for kernel in BTreeSet::from_iter(steps.filter_map(|it| Some(it.step.launch()?.0))) {
        if let Work::BlockTime(time) = &mut scenario.kernels[kernel].work {
            *time = time.stretched(1.0, time.mean().scaled(TIME_IN_DOUBT).min(at_most));
        }
    }
}

/// Starts each looping task later, by a part of its job that differs from attempt to attempt.
fn stagger(scenario: &mut Scenario, stated: &[TaskSummary], attempt: u32) {
    for ((task, summary), number) in scenario.tasks.iter_mut().zip(stated).zip(1..) {
        if is_loop(task) {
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
