//! Latency and throughput figures of a run.

use crate::{Job, Run, Scenario, Time};

/// A sample of latencies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Latencies {
    sorted: Vec<Time>,
}

impl FromIterator<Time> for Latencies {
    fn from_iter<I: IntoIterator<Item = Time>>(times: I) -> Self {
        let mut sorted: Vec<Time> = times.into_iter().collect();
        sorted.sort_unstable();
        Self { sorted }
    }
}

impl Latencies {
    /// The latencies, shortest first.
    pub fn sorted(&self) -> &[Time] {
        &self.sorted
    }

    /// The mean; zero for an empty sample.
    pub fn mean(&self) -> Time {
        let total: u128 = self
            .sorted
            .iter()
            .map(|time| u128::from(time.picos()))
            .sum();
        Time::from_picos((total / self.sorted.len().max(1) as u128) as u64)
    }

    /// The longest; zero for an empty sample.
    pub fn max(&self) -> Time {
        self.sorted.last().copied().unwrap_or_default()
    }

    /// The latency that `percent` of the jobs keep to, interpolated; zero for an empty sample.
    pub fn percentile(&self, percent: f64) -> Time {
        let Some(last) = self.sorted.len().checked_sub(1) else {
            return Time::ZERO;
        };
        let rank = (percent / 100.0).clamp(0.0, 1.0) * last as f64;
        let below = self.sorted[rank as usize];
        let above = self.sorted[(rank as usize + 1).min(last)];
        below + (above - below).scaled(rank.fract())
    }

    /// A 95% confidence interval for a percentile, from order statistics, taking the jobs as
    /// independent. It has no upper end where too few jobs lie beyond the percentile to give one.
    pub fn confidence_interval(&self, percent: f64) -> (Time, Option<Time>) {
        let count = self.sorted.len();
        let share = (percent / 100.0).clamp(1e-9, 1.0 - 1e-9);
        // The number of jobs below the true percentile is binomial.
        let mut log_mass = count as f64 * (1.0 - share).ln();
        let (mut cumulative, mut low) = (0.0, Time::ZERO);
        for (below, &latency) in self.sorted.iter().enumerate() {
            cumulative += log_mass.exp();
            if cumulative <= 0.025 {
                low = latency;
            } else if cumulative >= 0.975 {
                return (low, Some(latency));
            }
            log_mass += ((count - below) as f64 / (below + 1) as f64 * share / (1.0 - share)).ln();
        }
        (low, None)
    }
}

/// One task's figures in one run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskSummary {
    /// Jobs that ran.
    pub jobs: usize,
    /// Late jobs that never ran.
    pub dropped: usize,
    /// Jobs that ended after their deadline, or were dropped.
    pub deadline_misses: usize,
    /// The most misses in a row.
    pub consecutive_misses: usize,
    /// The latencies of the jobs that ran.
    pub latency: Latencies,
    /// Jobs a second, from the first release to the last end.
    pub throughput: f64,
}

impl Run {
    /// The figures of the task with this index in `scenario`. It looks through all tasks' jobs.
    pub fn summary(&self, scenario: &Scenario, task: usize) -> TaskSummary {
        let released: Vec<&Job> = self.jobs.iter().filter(|job| job.task == task).collect();
        let deadline = scenario.tasks.get(task).and_then(|task| task.deadline);
        TaskSummary::of(&released, deadline)
    }

    /// The figures of each task of `scenario`, from one pass over the jobs.
    pub fn summaries(&self, scenario: &Scenario) -> Vec<TaskSummary> {
        (self.jobs_by_task(scenario).iter().zip(&scenario.tasks))
            .map(|(released, task)| TaskSummary::of(released, task.deadline))
            .collect()
    }

    /// The jobs of each task of `scenario`, the dropped ones too.
    pub fn jobs_by_task(&self, scenario: &Scenario) -> Vec<Vec<&Job>> {
        let mut tasks = vec![Vec::new(); scenario.tasks.len()];
        for job in &self.jobs {
            if let Some(jobs) = tasks.get_mut(job.task) {
                jobs.push(job);
            }
        }
        tasks
    }
}

impl TaskSummary {
    fn of(released: &[&Job], deadline: Option<Time>) -> Self {
        let missed = |job: &&Job| job.dropped || deadline.is_some_and(|due| job.latency() > due);
        let ran = || released.iter().filter(|job| !job.dropped);
        let jobs = ran().count();
        let first = ran().map(|job| job.release).min().unwrap_or_default();
        let span = ran().map(|job| job.end).max().unwrap_or_default() - first;
        Self {
            jobs,
            dropped: released.len() - jobs,
            deadline_misses: released.iter().filter(|job| missed(job)).count(),
            consecutive_misses: released
                .split(|job| !missed(job))
                .map(<[_]>::len)
                .max()
                .unwrap_or(0),
            latency: ran().map(|job| job.latency()).collect(),
            throughput: if span > Time::ZERO {
                jobs as f64 / span.as_secs_f64()
            } else {
                0.0
            },
        }
    }
}
