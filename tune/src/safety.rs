//! The runs in which a safe answer must hold too: it relies on no exact time.

use std::sync::LazyLock;

use serde::Deserialize;
use smsched_sim::{Device, Scenario, Step, Task, Time, walk};

use crate::work;

/// `margins.toml` says what each value means.
#[derive(Deserialize)]
pub(crate) struct Margins {
    pub(crate) risk_cost: f64,
    fewest_starving_warps: f64,
    shifts: Vec<(f64, f64)>,
    pub(crate) correction: Likeness,
}

#[derive(Deserialize)]
pub(crate) struct Likeness {
    pub(crate) usual_error: f64,
    pub(crate) local_error: f64,
    pub(crate) local_reach: f64,
    pub(crate) latency_reach: f64,
    pub(crate) throughput_reach: f64,
    pub(crate) repeated: f64,
}

pub(crate) static MARGINS: LazyLock<Margins> = LazyLock::new(|| {
    toml::from_str(include_str!("../margins.toml")).expect("the tuner's tests read this table")
});

/// It bounds the work where there are many bulk tasks.
const MOST_TRIED_ALONE: usize = 4;

/// The device for the runs with shifted times: slower where the model is known to be too hopeful.
pub(crate) fn doubted(device: &Device) -> Device {
    let mut device = device.clone();
    device.issue.starving_warps = MARGINS.fewest_starving_warps;
    device
}

/// The scenario under each shift that makes a difference to it.
pub(crate) fn shifted(scenario: &Scenario) -> Vec<Scenario> {
    let mut all = Vec::new();
    for shifted in MARGINS.shifts.iter().map(|&shift| scaled(scenario, shift)) {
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
    // Bulk work that has a deadline is judged too, so it stays. So do a pipeline's stages.
    let is_stage = |task: &Task| {
        !task.after.is_empty()
            || scenario
                .tasks
                .iter()
                .any(|it| it.after.contains(&task.name))
    };
    let may_pause = |task: &&Task| task.deadline.is_none() && !is_stage(task);
    let bulk: Vec<&Task> = scenario.tasks.iter().filter(may_pause).collect();
    let only = |kept: &&Task| {
        let mut alone = scenario.clone();
        (alone.tasks).retain(|task| !may_pause(&task) || task.name == kept.name);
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
        walk::edit(&mut task.steps, &mut |step| {
            if let Step::Host(times) = step {
                *times = times.stretched(host, Time::ZERO);
            }
        });
    }
    scenario
}
