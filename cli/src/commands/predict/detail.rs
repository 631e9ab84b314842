//! A second run, which records operations and blocks within a bound on memory.
//!
//! One seed gives one run, so the jobs of the first say how much the second can afford to record.

use smsched_reports::sm_chart_span;
use smsched_sim::{Detail, Job, Run, Scenario, Step, Time, walk};

use super::{Predicted, simulate_until};
use crate::{Result, Watcher};

/// About 25 MB in memory, and 70 MB as a trace.
const MOST_OPERATIONS: f64 = 200_000.0;
/// 64 MB in memory.
const MOST_BLOCKS: usize = 2_000_000;

pub(super) struct Detailed {
    /// Every job, the operations called before `until`, and the blocks around the charted job.
    pub(super) run: Run,
    /// `Time::MAX` where every operation is there.
    pub(super) until: Time,
}

impl Detailed {
    /// Runs the scenario again as far as `until`, with the blocks around `charted`.
    pub(super) fn record(
        answer: &Predicted,
        until: Time,
        charted: Option<&Job>,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let whole = &answer.prediction.run;
        let mut options = answer.model.clone();
        options.detail = Detail::until(until, Time::ZERO);
        if let Some(job) = charted {
            let (from, to) = sm_chart_span(&answer.input.scenario, job);
            options.detail = options.detail.with_blocks_between(from, to, MOST_BLOCKS);
        }
        let ends = whole
            .jobs
            .iter()
            .filter(|job| job.begin <= until)
            .map(|job| job.end);
        let end = if until < Time::MAX {
            ends.fold(until, Time::max)
        } else {
            until
        };
        let Run {
            operations, blocks, ..
        } = simulate_until(&answer.input, &options, end, "recording", watcher)?.run;
        let mut run = whole.clone();
        (run.operations, run.blocks) = (operations, blocks);
        Ok(Self { run, until })
    }

    /// A warning for each bound that was reached.
    pub(super) fn omissions(&self) -> impl Iterator<Item = String> {
        let operations = (self.until < Time::MAX).then(|| {
            format!("to bound their size, launches.csv and the trace hold only the first {}; jobs.csv has every job", self.until)
        });
        let blocks = (self.run.blocks.len() >= MOST_BLOCKS)
            .then(|| format!("the chart of the SMs stops after {MOST_BLOCKS} blocks"));
        operations.into_iter().chain(blocks)
    }
}

/// The time by which the jobs have made [`MOST_OPERATIONS`] calls, if each spreads its own evenly.
pub(super) fn affordable_time(scenario: &Scenario, jobs: &[Job]) -> Time {
    let per_job: Vec<f64> = scenario
        .tasks
        .iter()
        .map(|task| operations_in(&task.steps))
        .collect();
    let fits = |time: Time| {
        let begun = jobs.iter().filter(|job| !job.dropped && job.begin < time);
        let called = begun
            .map(|job| per_job[job.task] * (time - job.begin).ratio(job.end - job.begin).min(1.0));
        called.sum::<f64>() <= MOST_OPERATIONS
    };
    // The largest time that fits, found bit by bit.
    let picos = (0..u64::BITS).rev().fold(0, |picos, bit| {
        let later = picos | (1 << bit);
        if fits(Time::from_picos(later)) {
            later
        } else {
            picos
        }
    });
    Time::from_picos(picos)
}

fn operations_in(steps: &[Step]) -> f64 {
    let operations = walk::written(steps).filter(|it| it.step.operation().is_some());
    operations.map(|it| it.times as f64).sum()
}

#[cfg(test)]
mod tests {
    use smsched_sim::Task;

    use super::*;

    #[test]
    fn recording_stops_inside_a_job_that_alone_has_too_many_operations() {
        let affordable = |count| {
            let steps = vec![
                Step::Launch {
                    kernel: 0,
                    stream: 0,
                },
                Step::Sync(0),
            ];
            let mut scenario = Scenario::new("t4", Time::from_millis(1));
            scenario.add_task(Task::new("task", vec![Step::Repeat { count, steps }]));
            affordable_time(
                &scenario,
                &[Job::new(
                    0,
                    Time::ZERO,
                    Time::ZERO,
                    Time::from_millis(4_000),
                )],
            )
        };
        assert_eq!(affordable(MOST_OPERATIONS as u64), Time::MAX);
        assert_eq!(
            affordable(4 * MOST_OPERATIONS as u64),
            Time::from_millis(1_000)
        );
    }
}
