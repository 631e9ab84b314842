//! All that `predict` has found out, for the text, the JSON and the files to draw on.

use smsched_sim::{Goal, Job, Options, Prediction, Ranges, Time, Verdict};

use crate::source::Loaded;
use crate::summary;

pub(super) struct Answer {
    pub(super) loaded: Loaded,
    pub(super) options: Options,
    pub(super) prediction: Prediction,
    pub(super) ranges: Ranges,
    pub(super) goal: Goal,
    pub(super) verdict: Verdict,
    pub(super) warnings: Vec<String>,
}

impl Answer {
    /// Up to `most` tasks that ran, the most urgent first. Bulk work counts only where nothing else ran.
    pub(super) fn tasks_of_interest(&self, most: usize) -> Vec<usize> {
        let scenario = &self.loaded.scenario;
        let mut tasks = summary::by_urgency(scenario);
        tasks.retain(|&task| self.jobs_run(task).next().is_some());
        let is_urgent = |task: &usize| !summary::is_bulk(&scenario.tasks[*task]);
        if tasks.iter().any(is_urgent) {
            tasks.retain(is_urgent);
        }
        tasks.truncate(most);
        tasks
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
