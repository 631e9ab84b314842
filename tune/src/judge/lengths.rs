//! How long the search's runs are. That follows from counted work, never from a clock, so that
//! every machine gives the same answer.

use smsched_sim::{Distribution, Scenario, Time, Work};

use crate::Outcome;
use crate::steps::launches;

/// The engine's work for a block of a fixed time, and for a launch, in blocks of random times.
const FIXED_BLOCK_WORK: f64 = 0.15;
const LAUNCH_WORK: f64 = 60.0;

/// The work of a short run, and the jobs that it has at least and at most.
const SHORT_WORK: f64 = 1e6;
const SHORT_JOBS: (u64, u64) = (12, 60);
/// The same for each run with shifted times.
const SHIFTED_WORK: f64 = 3e6;
const SHIFTED_JOBS: (u64, u64) = (20, 100);
/// The jobs that any run has of each task without a deadline, for its throughput.
const BACKGROUND_JOBS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lengths {
    pub(super) short: Time,
    pub(super) shifted: Time,
}

impl Lengths {
    pub(super) fn new(scenario: &Scenario, untuned: &Outcome) -> Self {
        let rate = work_per_second(scenario, untuned).max(1.0);
        let length = |work: f64, (least, most)| {
            Time::from_secs_f64(work / rate)
                .clamp(
                    time_for(scenario, untuned, least),
                    time_for(scenario, untuned, most),
                )
                .min(scenario.duration)
        };
        Self {
            short: length(SHORT_WORK, SHORT_JOBS),
            shifted: length(SHIFTED_WORK, SHIFTED_JOBS),
        }
    }
}

/// The time in which each task with a deadline releases that many jobs.
fn time_for(scenario: &Scenario, untuned: &Outcome, jobs: u64) -> Time {
    let times = scenario
        .tasks
        .iter()
        .zip(&untuned.tasks)
        .map(|(task, ran)| {
            let jobs = task.deadline.map_or(BACKGROUND_JOBS, |_| jobs);
            task.offset + task.period.unwrap_or(ran.p50) * jobs
        });
    times.max().unwrap_or(scenario.duration)
}

fn work_per_second(scenario: &Scenario, untuned: &Outcome) -> f64 {
    let mut work = 0.0;
    for (task, ran) in scenario.tasks.iter().zip(&untuned.tasks) {
        for launch in launches(&task.steps) {
            let kernel = &scenario.kernels[launch.kernel];
            let fixed = matches!(kernel.work, Work::BlockTime(Distribution::Fixed(_)));
            let blocks = f64::from(kernel.grid) * if fixed { FIXED_BLOCK_WORK } else { 1.0 };
            work += ran.jobs as f64 * launch.count as f64 * (blocks + LAUNCH_WORK);
        }
    }
    work / scenario.duration.as_secs_f64()
}
