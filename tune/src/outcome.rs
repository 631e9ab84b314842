//! What a run achieves, in the goal's terms. The model's runs and the GPU's are read alike.

use std::collections::BTreeMap;

use smsched_sim::{Run, Scenario, Task, Time};

/// Each task's jobs a second in the untuned run, which throughput is a share of.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference(BTreeMap<String, f64>);

impl Reference {
    /// From a run of the untuned scenario.
    pub fn new(scenario: &Scenario, run: &Run) -> Self {
        let rate = |(index, task): (usize, &Task)| {
            (task.name.clone(), run.summary(scenario, index).throughput)
        };
        Self(scenario.tasks.iter().enumerate().map(rate).collect())
    }

    pub(crate) fn rate(&self, task: &Task) -> f64 {
        self.0.get(&task.name).copied().unwrap_or(0.0)
    }

    /// What a run of a changed scenario achieves, with latencies taken at `percentile`.
    pub fn outcome(&self, scenario: &Scenario, run: &Run, percentile: f64) -> Outcome {
        let (mut tasks, mut throughput) = (Vec::new(), None::<f64>);
        for (index, task) in scenario.tasks.iter().enumerate() {
            let summary = run.summary(scenario, index);
            let is_background = task.deadline.is_none();
            if is_background && self.rate(task) > 0.0 {
                let share = summary.throughput / self.rate(task);
                throughput = Some(throughput.map_or(share, |least| least.min(share)));
            }
            let released = summary.jobs + summary.dropped;
            let missed = summary.deadline_misses as f64 / released.max(1) as f64;
            tasks.push(TaskOutcome {
                name: task.name.clone(),
                jobs: summary.jobs,
                deadline: task.deadline,
                deadline_misses: summary.deadline_misses,
                latency: summary.latency.percentile(percentile),
                p50: summary.latency.percentile(50.0),
                p99: summary.latency.percentile(99.0),
                jobs_per_second: summary.throughput,
                drops_too_many: summary.dropped > 0 && missed > 1.0 - percentile / 100.0,
            });
        }
        let throughput = throughput.unwrap_or(1.0);
        Outcome { tasks, throughput }
    }
}

/// What one run achieves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Each task of the scenario that ran.
    pub tasks: Vec<TaskOutcome>,
    /// The share of its untuned jobs a second that the worst-off task without a deadline keeps,
    /// so that no task's loss hides behind another's gain. It is 1 where there is no such task.
    pub throughput: f64,
}

impl Outcome {
    /// The task that is closest to its deadline, or furthest past it.
    pub fn tightest(&self) -> Option<&TaskOutcome> {
        let judged = (self.tasks.iter()).filter(|task| task.deadline.is_some() && task.jobs > 0);
        judged.max_by(|a, b| a.strain().total_cmp(&b.strain()))
    }

    /// That task's latency as a multiple of its deadline. Up to 1, all deadlines are met.
    pub fn strain(&self) -> f64 {
        self.tightest().map_or(0.0, TaskOutcome::strain)
    }
}

/// One task's figures.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskOutcome {
    /// Its name in the scenario.
    pub name: String,
    /// Jobs that ran.
    pub jobs: usize,
    /// Its deadline.
    pub deadline: Option<Time>,
    /// Jobs that ended after it, or were dropped.
    pub deadline_misses: usize,
    /// Its latency at the goal's percentile.
    pub latency: Time,
    /// Its median latency.
    pub p50: Time,
    /// Its latency at the 99th percentile.
    pub p99: Time,
    /// Its throughput.
    pub jobs_per_second: f64,
    /// A dropped job has no latency, and still counts as a miss.
    drops_too_many: bool,
}

impl TaskOutcome {
    fn strain(&self) -> f64 {
        let strain = self.deadline.map_or(0.0, |due| self.latency.ratio(due));
        if self.drops_too_many {
            strain.max(1.0 + self.deadline_misses as f64 / self.jobs.max(1) as f64)
        } else {
            strain
        }
    }
}
