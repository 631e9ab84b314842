//! Whether each task keeps its deadline at the chosen percentile.

use std::iter;

use smsched_sim::{Latencies, Run, Scenario, TaskSummary, Time};

use crate::failure::{Failure, Result};
use crate::table::short_name;

pub(super) struct Goal {
    pub(super) percentile: f64,
    /// One for each task that has a deadline and released a job.
    pub(super) verdicts: Vec<Verdict>,
}

pub(super) struct Verdict {
    pub(super) task: usize,
    deadline: Time,
    /// None where the percentile falls among the dropped jobs.
    pub(super) latency: Option<Time>,
}

impl Verdict {
    pub(super) fn is_met(&self) -> bool {
        self.latency.is_some_and(|latency| latency <= self.deadline)
    }
}

impl Goal {
    pub(super) fn judge(scenario: &Scenario, run: &Run, percentile: f64) -> Self {
        let summaries = run.summaries(scenario);
        let verdict = |task: usize| {
            let deadline = scenario.tasks[task].deadline?;
            let summary = &summaries[task];
            let latency = counting_dropped(summary, percentile);
            (summary.jobs + summary.dropped > 0).then_some(Verdict {
                task,
                deadline,
                latency,
            })
        };
        let verdicts = (0..scenario.tasks.len()).filter_map(verdict).collect();
        Self {
            percentile,
            verdicts,
        }
    }

    pub(super) fn is_met(&self) -> bool {
        self.verdicts.iter().all(Verdict::is_met)
    }

    /// Fails, naming each task that is past its deadline.
    pub(super) fn require(&self, scenario: &Scenario) -> Result {
        if self.is_met() {
            return Ok(());
        }
        let missed = self.verdicts.iter().filter(|verdict| !verdict.is_met());
        let lines: Vec<String> = missed
            .map(|verdict| format!("check failed: {}", self.describe(scenario, verdict)))
            .collect();
        Err(Failure::GoalNotMet(lines.join("\n")))
    }

    pub(super) fn describe(&self, scenario: &Scenario, verdict: &Verdict) -> String {
        let name = short_name(&scenario.tasks[verdict.task].name);
        let figure = if self.percentile < 100.0 {
            format!("p{}", self.percentile)
        } else {
            "the maximum".into()
        };
        let deadline = verdict.deadline;
        let side = if verdict.is_met() { "within" } else { "past" };
        match verdict.latency {
            Some(latency) => {
                format!("{name}: {figure} is {latency}, {side} the deadline of {deadline}.")
            }
            None => {
                format!("{name}: too many jobs are dropped for {figure} to meet the deadline.")
            }
        }
    }
}

/// The percentile over all released jobs, where a dropped one never ends.
fn counting_dropped(summary: &TaskSummary, percentile: f64) -> Option<Time> {
    let ran = summary.latency.sorted().iter().copied();
    let all: Latencies = ran
        .chain(iter::repeat_n(Time::MAX, summary.dropped))
        .collect();
    Some(all.percentile(percentile)).filter(|latency| *latency <= summary.latency.max())
}
