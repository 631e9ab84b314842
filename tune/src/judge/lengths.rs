//! How long the search's runs are. That follows from counted work, never from a clock, so that
//! every machine gives the same answer.

use smsched_sim::{Distribution, Scenario, Time, Work};

use crate::Outcome;
use crate::steps::launches;

/// The engine's work for a block of a fixed time, for one that contends, and for a launch, in blocks
/// of random times.
const FIXED_BLOCK_WORK: f64 = 0.15;
const CONTENDING_BLOCK_WORK: f64 = 3.0;
const LAUNCH_WORK: f64 = 60.0;
/// The jobs that any run has of each task without a deadline, for its throughput.
const BACKGROUND_JOBS: u64 = 4;

/// The work that a run may take, and the jobs that it has at least and at most.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    work: f64,
    jobs: (u64, u64),
}

impl Effort {
    /// To compare a plan with others.
    pub(super) const SHORT: Self = Self {
        work: 5e5,
        jobs: (12, 60),
    };
    /// For each run with shifted times.
    pub(super) const SHIFTED: Self = Self {
        work: 2e6,
        jobs: (20, 200),
    };
    /// The scenario's whole duration.
    pub(super) const WHOLE: Self = Self {
        work: f64::MAX,
        jobs: (u64::MAX, u64::MAX),
    };

    /// To judge a remedy's best plan: enough jobs for the percentile to mean something.
    pub(super) fn long(percentile: f64) -> Self {
        let least = (100.0 / (100.0 - percentile)).max(100.0) as u64;
        Self {
            work: 1e7,
            jobs: (least, least.saturating_mul(20)),
        }
    }

    /// To say by how much a plan misses. The worst of half as many jobs lies near the percentile too.
    pub(super) fn for_a_miss(percentile: f64) -> Self {
        let Self { work, jobs } = Self::long(percentile);
        Self {
            work: work / 2.0,
            jobs: (jobs.0 / 2, jobs.1),
        }
    }

    /// The duration for a changed scenario, whose tasks are taken to keep the pace of `untuned`.
    pub(super) fn duration(self, scenario: &Scenario, untuned: &Outcome) -> Time {
        let (mut rate, mut least, mut most) = (1.0, Time::ZERO, Time::ZERO);
        for task in &scenario.tasks {
            let Some(ran) = untuned.tasks.iter().find(|it| it.name == task.name) else {
                continue;
            };
            for launch in launches(&task.steps) {
                let kernel = &scenario.kernels[launch.kernel];
                let each = match kernel.work {
                    Work::BlockTime(Distribution::Fixed(_)) => FIXED_BLOCK_WORK,
                    Work::BlockTime(_) => 1.0,
                    _ => CONTENDING_BLOCK_WORK,
                };
                let blocks = f64::from(kernel.grid) * each;
                rate += ran.jobs_per_second * launch.count as f64 * (blocks + LAUNCH_WORK);
            }
            let time_for = |jobs| {
                let jobs = task.deadline.map_or(BACKGROUND_JOBS, |_| jobs);
                task.offset + scenario.period_of(task).unwrap_or(ran.p50) * jobs
            };
            (least, most) = (
                least.max(time_for(self.jobs.0)),
                most.max(time_for(self.jobs.1)),
            );
        }
        let affordable = Time::from_secs_f64(self.work / rate);
        affordable.clamp(least, most).min(scenario.duration)
    }
}
