//! Pipelines: tasks whose jobs follow those of others, frame by frame.

use crate::{Job, Run, Scenario, Task, Time};

/// How one frame of a task went, as the tasks after it are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handover {
    /// The frame with the first time as its release ended at the second.
    Ended(Time, Time),
    /// The frame with this release was dropped.
    Dropped(Time),
    /// The task has stopped, and has no such frame.
    Never,
}

impl Handover {
    /// That of a job.
    pub fn of(job: &Job) -> Self {
        match job.dropped {
            true => Self::Dropped(job.release),
            false => Self::Ended(job.release, job.end),
        }
    }
}

/// One task's share of a pipeline's latency, as a mean over the frames that reached the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stage {
    /// Its index in the scenario.
    pub task: usize,
    /// The time for which a frame was ready, and its thread had not begun it.
    pub queued: Time,
    /// The time from then to its end.
    pub working: Time,
}

impl Scenario {
    /// The indices of the tasks that `task` comes `after`.
    pub fn before<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = usize> + 'a {
        task.after.iter().filter_map(|name| self.task_named(name))
    }

    /// The indices of all tasks that a frame of `task` passes before it, each once.
    pub fn upstream(&self, task: &Task) -> Vec<usize> {
        let (mut found, mut next) = (Vec::new(), Vec::from_iter(self.before(task)));
        let mut is_found = vec![false; if next.is_empty() { 0 } else { self.tasks.len() }];
        while let Some(index) = next.pop() {
            if !std::mem::replace(&mut is_found[index], true) {
                found.push(index);
                next.extend(self.before(&self.tasks[index]));
            }
        }
        found
    }

    /// The tasks at the head of the pipeline of `task`, or else itself.
    pub(crate) fn heads_of<'a>(&'a self, task: &'a Task) -> Vec<&'a Task> {
        let all = self.upstream(task).into_iter().map(|it| &self.tasks[it]);
        Vec::from_iter(all.chain([task]).filter(|it| it.after.is_empty()))
    }

    /// The task that releases the frames of `task`: itself, or the slowest at the head of its pipeline.
    pub fn source_of<'a>(&'a self, task: &'a Task) -> &'a Task {
        if task.after.is_empty() {
            return task;
        }
        let heads = self.heads_of(task).into_iter();
        heads.max_by_key(|it| it.period).unwrap_or(task)
    }

    /// Whether the branches that lead to `task` do not all start with one period.
    pub(crate) fn joins_unequal_rates(&self, task: &Task) -> bool {
        let differ = |pair: &[&Task]| pair[0].period.is_none() || pair[0].period != pair[1].period;
        self.heads_of(task).windows(2).any(differ)
    }

    /// The time between its frames.
    pub fn period_of(&self, task: &Task) -> Option<Time> {
        self.source_of(task).period
    }

    /// For each task, the shortest deadline of its own and of the tasks after it.
    pub fn deadlines(&self) -> Vec<Option<Time>> {
        let mut deadlines = Vec::from_iter(self.tasks.iter().map(|it| it.deadline));
        for task in self.tasks.iter().filter(|it| it.deadline.is_some()) {
            for index in self.upstream(task) {
                deadlines[index] = deadlines[index].into_iter().chain(task.deadline).min();
            }
        }
        deadlines
    }
}

impl Run {
    /// Where the latency of the task with this index goes, in the order of the pipeline. Of branches
    /// that join, each frame counts the one that ended last. It is empty outside a pipeline.
    pub fn stages(&self, scenario: &Scenario, task: usize) -> Vec<Stage> {
        let mut order = scenario.upstream(&scenario.tasks[task]);
        if order.is_empty() {
            return Vec::new();
        }
        order.push(task);
        order.sort_by_cached_key(|&it| (scenario.upstream(&scenario.tasks[it]).len(), it));
        let before = Vec::from_iter(
            scenario
                .tasks
                .iter()
                .map(|it| Vec::from_iter(scenario.before(it))),
        );
        let (jobs, mut sums) = (
            self.jobs_by_task(scenario),
            vec![[0.0; 2]; scenario.tasks.len()],
        );
        let ran = jobs[task]
            .iter()
            .enumerate()
            .filter(|(_, job)| !job.dropped);
        for (frame, &last) in ran.clone() {
            let mut next = Some((task, last));
            while let Some((stage, job)) = next {
                let earlier = before[stage]
                    .iter()
                    .filter_map(|&it| Some((it, *jobs[it].get(frame)?)));
                next = earlier.max_by_key(|(_, job)| job.end);
                sums[stage][0] +=
                    (job.begin - next.map_or(last.release, |it| it.1.end)).as_secs_f64();
                sums[stage][1] += (job.end - job.begin).as_secs_f64();
            }
        }
        let count = ran.count().max(1) as f64;
        let stage = |task: usize| {
            let [queued, working] = sums[task].map(|it| Time::from_secs_f64(it / count));
            Stage {
                task,
                queued,
                working,
            }
        };
        order.into_iter().map(stage).collect()
    }
}
