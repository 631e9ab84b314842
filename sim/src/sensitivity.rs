//! How much a prediction hangs on the phase between tasks.

use crate::wording::quoted;
use crate::{
    Arrivals, Detail, Device, Options, Prediction, Scenario, Task, Time, Warning, WarningKind,
    simulate,
};

/// A latency this many times longer under another phase is worth a warning.
const PHASE_FACTOR: f64 = 1.25;
/// The percentile that is compared: high enough to show a bad phase, and clear of the host's stalls.
const PHASE_PERCENTILE: f64 = 90.0;
const PHASES_TRIED: u32 = 4;
const PERIODS_TRIED: u64 = 50;
/// Multiples of this spread evenly over a period, and never repeat.
pub(crate) const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// Warns of each periodic task whose latency is much longer when the tasks' offsets are shifted
/// against each other. This simulates the scenario a few more times.
pub fn phase_warnings(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    prediction: &Prediction,
) -> Vec<Warning> {
    let keeps_phase = |task: &Task| {
        task.arrivals == Arrivals::Periodic
            && task.period.is_some_and(|period| task.jitter * 2 < period)
    };
    // Work that runs back to back has no phase of its own, unless releases are exact enough to lock it.
    let periodic = || {
        scenario
            .tasks
            .iter()
            .filter_map(|task| Some((task.period?, task.jitter)))
    };
    let has_phases =
        periodic().count() > 1 || periodic().any(|(period, jitter)| jitter * 20 < period);
    if scenario.tasks.len() < 2 || !has_phases || !scenario.tasks.iter().any(keeps_phase) {
        return Vec::new();
    }
    let options = Options {
        detail: Detail::JOBS,
        ..options.clone()
    };
    let latencies = |of: &Prediction| -> Vec<Time> {
        let summaries = of.run.summaries(scenario).into_iter();
        (summaries.map(|task| task.latency.percentile(PHASE_PERCENTILE))).collect()
    };
    let shifted = (1..=PHASES_TRIED).map(|attempt| shifted(scenario, attempt));
    let runs: Vec<_> = shifted
        .filter_map(|shifted| simulate(&shifted, device, &options).ok())
        .map(|shifted| latencies(&shifted))
        .collect();
    let unshifted = latencies(prediction);
    let phased = scenario
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| keeps_phase(task));
    phased
        .filter_map(|(index, task)| {
            let (now, worst) = (unshifted[index], runs.iter().map(|run| run[index]).max()?);
            (now > Time::ZERO && worst > now.scaled(PHASE_FACTOR)).then(|| {
                let name = quoted(&task.name);
                Warning::new(
                    WarningKind::Phase,
                    format!("task {name}: the result hangs on a lucky phase between the tasks; with other offsets its p90 is {worst}, not {now}. Unless the program keeps this phase, add `jitter`"),
                )
            })
        })
        .collect()
}

/// Odd attempts spread the tasks' releases over their periods; even ones bring them close together.
fn shifted(scenario: &Scenario, attempt: u32) -> Scenario {
    let mut shifted = scenario.clone();
    shifted.duration = scenario
        .duration
        .min(longest_period(scenario) * PERIODS_TRIED);
    for (task, number) in shifted.tasks.iter_mut().zip(1..) {
        let Some(period) = task.period else { continue };
        let share = (f64::from(attempt * number) * GOLDEN_RATIO).fract();
        task.offset = period.scaled(if attempt % 2 == 1 {
            share
        } else {
            share / 50.0
        });
    }
    shifted
}

pub(crate) fn longest_period(scenario: &Scenario) -> Time {
    let periods = scenario.tasks.iter().filter_map(|task| task.period);
    periods.max().unwrap_or(scenario.duration)
}
