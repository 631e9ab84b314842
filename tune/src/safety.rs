//! What makes an answer safe: a margin for the model's error, and no reliance on exact times.

use smsched_sim::{Device, Scenario, Source, Step, StreamKind, Task, Time, Work};

use crate::{steps, work};

/// The model's error in p99 that nine scenarios in ten stay within, by `docs/accuracy.md`: where
/// all blocks take fixed times, and where they slow each other.
const FIXED_TIME_ERROR: f64 = 0.15;
const CONTENTION_ERROR: f64 = 0.30;
/// Added where the profile was never checked on hardware. It is assumed, not measured.
const UNVALIDATED_ERROR: f64 = 0.15;

/// How much longer p99 of a short job was than predicted: for nine in ten on a busier host than the
/// profile's, and at most on the profile's own where blocks take fixed times.
const OTHER_HOST_NOISE: Time = Time::from_micros(45);
const OWN_HOST_NOISE: Time = Time::from_micros(25);
/// For deadlines that are hardly longer than that noise.
const LARGEST_MARGIN: f64 = 3.0;

/// What a call lost on an H100's host while another thread launched into the legacy default stream.
/// The model leaves that out.
const DEFAULT_STREAM_LOCK: Time = Time::from_micros(14);

/// So few warps that never stall have starved a reader on an H100, though others took more.
const FEWEST_STARVING_WARPS: f64 = 2.0;

/// Factors on block times and on host times, under all of which the deadlines must hold.
/// Those that fail most often come first.
const SHIFTS: [(f64, f64); 8] = [
    (1.1, 1.1),
    (1.1, 0.9),
    (0.9, 1.1),
    (1.1, 1.0),
    (1.0, 1.1),
    (0.9, 1.0),
    (1.0, 0.9),
    (0.9, 0.9),
];

/// It bounds the work where there are many bulk tasks.
const MOST_TRIED_ALONE: usize = 4;

/// The share by which a predicted latency may be too low.
pub(crate) fn margin(scenario: &Scenario, device: &Device) -> f64 {
    let fixed = (scenario.kernels.iter()).all(|it| matches!(it.work, Work::BlockTime(_)));
    let error = if fixed {
        FIXED_TIME_ERROR
    } else {
        CONTENTION_ERROR
    };
    let error = error
        + if device.validated {
            0.0
        } else {
            UNVALIDATED_ERROR
        };
    let shortest = scenario.tasks.iter().filter_map(|it| it.deadline).min();
    let noise = if fixed && is_calibrated_by_user(device) && !has_default_stream(scenario) {
        OWN_HOST_NOISE
    } else {
        OTHER_HOST_NOISE
    };
    let noise = shortest.map_or(0.0, |due| noise.ratio(due - noise));
    error.max(noise.min(LARGEST_MARGIN))
}

fn has_default_stream(scenario: &Scenario) -> bool {
    (scenario.streams.iter()).any(|stream| stream.kind == StreamKind::Default)
}

/// Whether the host's costs were measured, and not on the machine of a built-in profile.
fn is_calibrated_by_user(device: &Device) -> bool {
    let has_same_host =
        |name| Device::built_in(name).is_ok_and(|it| it.host.launch == device.host.launch);
    device.sources.get("host.launch") == Some(&Source::Measured)
        && !Device::built_in_names().into_iter().any(has_same_host)
}

/// The device for the runs with shifted times: slower where the model is known to be too hopeful.
pub(crate) fn doubted(scenario: &Scenario, device: &Device) -> Device {
    let mut device = device.clone();
    device.issue.starving_warps = FEWEST_STARVING_WARPS;
    if has_default_stream(scenario) {
        for wait in &mut device.host.lock_wait {
            *wait += DEFAULT_STREAM_LOCK;
        }
    }
    device
}

/// The scenario under each of [`SHIFTS`] that makes a difference to it.
pub(crate) fn shifted(scenario: &Scenario) -> Vec<Scenario> {
    let mut all = Vec::new();
    for shifted in SHIFTS.map(|shift| scaled(scenario, shift)) {
        if shifted != *scenario && !all.contains(&shifted) {
            all.push(shifted);
        }
    }
    all
}

/// The scenario with only one of its bulk tasks, for each of the first few where it has several.
///
/// One stream's blocks can herd another's onto some SMs and so leave room on the rest, but only
/// until it pauses.
pub(crate) fn with_pauses(scenario: &Scenario) -> Vec<Scenario> {
    let is_bulk = |task: &&Task| task.deadline.is_none();
    let bulk: Vec<&Task> = scenario.tasks.iter().filter(is_bulk).collect();
    let only = |kept: &&Task| {
        let mut alone = scenario.clone();
        (alone.tasks).retain(|task| !is_bulk(&task) || task.name == kept.name);
        alone
    };
    let tried = if bulk.len() > 1 { MOST_TRIED_ALONE } else { 0 };
    bulk.iter().take(tried).map(only).collect()
}

fn scaled(scenario: &Scenario, (blocks, host): (f64, f64)) -> Scenario {
    let mut scenario = scenario.clone();
    for kernel in &mut scenario.kernels {
        work::scale(&mut kernel.work, blocks);
    }
    for task in &mut scenario.tasks {
        steps::visit(&mut task.steps, &mut |step| {
            if let Step::Host(times) = step {
                *times = times.stretched(host, Time::ZERO);
            }
        });
    }
    scenario
}
