//! All that `predict` has found out, for the text, the JSON and the files to draw on.

use std::cmp::Reverse;

use smsched_reports::latency_chart_with;
use smsched_sim::{
    Finding, Goal, Job, Options, Prediction, Ranges, TaskSummary, TaskVerdict, Time, Verdict,
};

use crate::{Answer, Error, Loaded, Result, summary};

/// The answer of [`predict`](crate::predict).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predicted {
    /// What was simulated.
    pub input: Loaded,
    /// The run, and the causes of its latencies.
    pub prediction: Prediction,
    /// Where a GPU's figures will lie.
    pub ranges: Ranges,
    /// What the verdict asks of each task.
    pub goal: Goal,
    /// Whether every deadline holds. With `check`, it decides the [`outcome`](Answer::outcome).
    pub verdict: Verdict,
    pub(super) model: Options,
    pub(super) is_checked: bool,
    /// Whether the options speak of a goal, so that the text does too.
    pub(super) has_goal: bool,
    pub(super) warnings: Vec<String>,
    pub(super) written: Option<String>,
}

impl Answer for Predicted {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        if !self.is_checked || self.verdict.is_met() {
            return Ok(());
        }
        let lines = (self.verdict.failures()).map(|reason| format!("check failed: {reason}"));
        Err(Error::GoalNotMet(Vec::from_iter(lines).join("\n")))
    }
}

impl Predicted {
    /// The jobs, misses and latencies of the task of that name.
    pub fn task(&self, name: &str) -> Option<TaskSummary> {
        let scenario = &self.input.scenario;
        let task = scenario.task_named(name)?;
        Some(self.prediction.run.summary(scenario, task))
    }

    /// The latency of the task that misses most, or else of the most urgent, as a PNG.
    pub fn chart(&self) -> Option<Vec<u8>> {
        Some(self.latency_chart(*self.tasks_of_interest(1).first()?))
    }

    pub(super) fn latency_chart(&self, task: usize) -> Vec<u8> {
        let runs = [&self.prediction.run];
        latency_chart_with(&self.input.scenario, task, &runs, &self.ranges)
    }

    /// Up to `most` tasks that ran: first those that miss, the worst at the head, and then the most
    /// urgent. Bulk work counts only where nothing else ran.
    pub(super) fn tasks_of_interest(&self, most: usize) -> Vec<usize> {
        let scenario = &self.input.scenario;
        let mut tasks = summary::by_urgency(scenario);
        tasks.retain(|&task| self.jobs_run(task).next().is_some());
        let is_urgent = |task: &usize| !scenario.tasks[*task].is_background();
        if tasks.iter().any(is_urgent) {
            tasks.retain(is_urgent);
        }
        let summaries = self.prediction.run.summaries(scenario);
        tasks.sort_by_cached_key(|&task| Reverse(self.trouble(task, &summaries[task])));
        tasks.truncate(most);
        tasks
    }

    /// Whether a task is past its deadline at the goal's percentile.
    pub(super) fn misses_goal(&self, task: usize) -> bool {
        (self.verdict_on(task))
            .is_some_and(|it| matches!(it.finding, Finding::Late | Finding::Dropped))
    }

    /// For a task that misses the goal or at least one deadline: which of the two, and its latency
    /// at the percentile in thousandths of its deadline.
    fn trouble(&self, task: usize, summary: &TaskSummary) -> Option<(bool, u64)> {
        let deadline = self.input.scenario.tasks[task].deadline?;
        let latency = self.verdict_on(task)?.latency.unwrap_or(Time::MAX);
        let (misses_goal, strain) = (self.misses_goal(task), 1000.0 * latency.ratio(deadline));
        (misses_goal || summary.deadline_misses > 0).then_some((misses_goal, strain as u64))
    }

    pub(super) fn verdict_on(&self, task: usize) -> Option<&TaskVerdict> {
        self.verdict.tasks.iter().find(|it| it.task == task)
    }

    /// A task's jobs that were not dropped, each with its number.
    pub(super) fn jobs_run(&self, task: usize) -> impl Iterator<Item = (u64, &Job)> {
        let jobs = &self.prediction.run.jobs;
        let released = (jobs[jobs.partition_point(|job| job.task < task)..].iter())
            .take_while(move |job| job.task == task);
        (0..).zip(released).filter(|(_, job)| !job.dropped)
    }

    /// The CPU time that a task's thread used in all its jobs, and the time that it slept in them.
    pub(super) fn cpu_time(&self, task: usize) -> Option<(Time, Time)> {
        let used = *self.prediction.run.cpu_time.get(task)?;
        let busy: Time = self
            .jobs_run(task)
            .map(|(_, job)| job.end - job.begin)
            .sum();
        Some((used, busy - used))
    }
}
