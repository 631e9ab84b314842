//! What a run achieves, in the goal's terms. The model's runs and the GPU's are read alike.

use std::collections::BTreeMap;

use smsched_sim::{
    Bounds, Device, Finding, Goal, Job, LatencyRange, Prediction, Ranges, Run, Scenario, Task,
    TaskSummary, Time, Warning, WarningKind,
};

use crate::steps::launches;
use crate::work;

/// What each task got done in the untuned run, which throughput is a share of.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference(BTreeMap<String, Pace>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Pace {
    jobs_per_second: f64,
    /// The share of the GPU's slots that those jobs fill.
    load: f64,
}

impl Reference {
    /// From a run of the untuned scenario.
    pub fn new(scenario: &Scenario, device: &Device, run: &Run) -> Self {
        let pace = |(task, (_, jobs_per_second)): (&Task, (TaskSummary, f64))| {
            let gpu_seconds = launches(&task.steps).into_iter().map(|launch| {
                launch.count as f64 * work::gpu_seconds(&scenario.kernels[launch.kernel], device)
            });
            // Tasks without kernels still count where there are no others.
            let load = (jobs_per_second * gpu_seconds.sum::<f64>()).max(1e-9);
            (
                task.name.clone(),
                Pace {
                    jobs_per_second,
                    load,
                },
            )
        };
        let tasks = scenario.tasks.iter().zip(with_rates(scenario, run));
        Self(tasks.map(pace).collect())
    }

    pub(crate) fn rate(&self, task: &Task) -> f64 {
        (self.0.get(&task.name)).map_or(0.0, |pace| pace.jobs_per_second)
    }

    /// What a run of a changed scenario achieves, with latencies taken at `percentile`.
    pub fn outcome(&self, scenario: &Scenario, run: &Run, percentile: f64) -> Outcome {
        let (mut tasks, mut load_before, mut load_now) = (Vec::new(), 0.0, 0.0);
        // With no deadline anywhere, the periodic tasks are the urgent ones.
        let only_background = scenario.tasks.iter().all(|it| it.deadline.is_none())
            && scenario.tasks.iter().any(Task::is_background);
        for ((task, due), (summary, jobs_per_second)) in scenario
            .tasks
            .iter()
            .zip(scenario.deadlines())
            .zip(with_rates(scenario, run))
        {
            let before =
                (self.0.get(&task.name)).filter(|pace| due.is_none() && pace.jobs_per_second > 0.0);
            let throughput = before.map(|pace| {
                let kept = jobs_per_second / pace.jobs_per_second;
                if task.is_background() || !only_background {
                    load_before += pace.load;
                    load_now += pace.load * kept;
                }
                kept
            });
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
                jobs_per_second,
                throughput,
                range: None,
                usual_ranges: None,
                is_background: task.is_background(),
                drops_too_many: summary.dropped > 0 && missed > 1.0 - percentile / 100.0,
                drops_from: None,
            });
        }
        let throughput = if load_before > 0.0 {
            load_now / load_before
        } else {
            1.0
        };
        Outcome {
            tasks,
            throughput,
            objection: None,
        }
    }
}

pub(crate) fn early_wait(prediction: &Prediction) -> Option<&Warning> {
    (prediction.warnings.iter()).find(|it| it.kind == WarningKind::EarlyWait)
}

/// Each task's figures, and its jobs a second.
fn with_rates(scenario: &Scenario, run: &Run) -> Vec<(TaskSummary, f64)> {
    let jobs = run.jobs_by_task(scenario);
    let with_rate = |(index, summary): (usize, TaskSummary)| {
        let is_endless = scenario.tasks[index].jobs.is_none();
        let steady = steady_rate(&jobs[index], scenario.duration).filter(|_| is_endless);
        let rate = steady.unwrap_or(summary.throughput);
        (summary, rate)
    };
    let summaries = run.summaries(scenario).into_iter();
    summaries.enumerate().map(with_rate).collect()
}

/// Jobs a second, without the run's two ends, where a task may have the GPU to itself.
fn steady_rate(jobs: &[&Job], duration: Time) -> Option<f64> {
    let ends = jobs.iter().filter(|job| !job.dropped).map(|job| job.end);
    let ends: Vec<Time> = ends.filter(|end| *end <= duration).collect();
    match ends[..] {
        [first, .., last] if last > first => {
            Some((ends.len() - 1) as f64 / (last - first).as_secs_f64())
        }
        _ => None,
    }
}

/// What one run achieves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Each task of the scenario that ran.
    pub tasks: Vec<TaskOutcome>,
    /// The share of their untuned jobs a second that the tasks without a deadline keep, each
    /// weighted by how much of the GPU it filled. It is 1 where there is no such task.
    pub throughput: f64,
    /// Why it misses the goal, where its latencies are in time.
    pub objection: Option<String>,
}

impl Outcome {
    /// The same, with the ranges of the prediction that it was taken from at `percentile`.
    #[must_use]
    pub fn with_ranges(mut self, ranges: &Ranges, percentile: f64) -> Self {
        for (index, task) in self.tasks.iter_mut().enumerate() {
            (task.range, task.usual_ranges) = (ranges.of(index, percentile), ranges.usual(index));
        }
        self
    }

    /// The same, with what the prediction that it was taken from holds against its latencies: a wait
    /// that came before its record, or a backlog that grows.
    #[must_use]
    pub fn with_objection(mut self, scenario: &Scenario, prediction: &Prediction) -> Self {
        if self.tightest().is_none() || self.strain() > 1.0 {
            return self;
        }
        let early =
            early_wait(prediction).map(|it| format!("The latencies show nothing, since {it}."));
        // A task that is in time at any percentile is so at the lowest.
        let tasks = prediction.check(scenario, &Goal::at(0.0)).tasks;
        let backlog = tasks
            .into_iter()
            .find(|it| it.finding == Finding::Unbounded);
        self.objection = early.or(backlog.map(|it| it.text));
        self
    }

    /// The chance that a GPU misses the deadline that is most at risk; none without ranges.
    pub fn risk(&self) -> Option<f64> {
        self.tasks
            .iter()
            .filter_map(TaskOutcome::risk)
            .reduce(f64::max)
    }

    /// The strain that a GPU's is higher than with this chance.
    pub(crate) fn strain_exceeded_with(&self, chance: f64) -> f64 {
        let strain =
            |task: &TaskOutcome| Some(task.range?.exceeded_with(chance).ratio(task.limit()?));
        self.tasks
            .iter()
            .filter_map(strain)
            .fold(self.strain(), f64::max)
    }

    /// The same with each task's bound as its latency, and [`TaskOutcome::UNBOUNDED`] where it has none.
    pub(crate) fn with_bounds(mut self, bounds: &Bounds) -> Self {
        for (task, bound) in self.tasks.iter_mut().zip(&bounds.tasks) {
            task.latency = bound
                .as_ref()
                .map_or(TaskOutcome::UNBOUNDED, |it| it.latency);
            task.drops_too_many |= bound.as_ref().is_ok_and(|it| it.allows_drops);
        }
        self
    }

    /// The task that is closest to its deadline, or furthest past it.
    pub fn tightest(&self) -> Option<&TaskOutcome> {
        let judged = (self.tasks.iter()).filter(|task| task.deadline.is_some() && task.jobs > 0);
        judged.max_by(|a, b| a.strain().total_cmp(&b.strain()))
    }

    /// A task that has a deadline and ran no job, so that nothing shows whether it would meet it.
    pub fn unjudged(&self) -> Option<&TaskOutcome> {
        (self.tasks.iter()).find(|task| task.deadline.is_some() && task.jobs == 0)
    }

    /// The task without a deadline that keeps the least of its throughput, and that share.
    pub(crate) fn worst_off(&self) -> Option<(&TaskOutcome, f64)> {
        let shares = self
            .tasks
            .iter()
            .filter_map(|task| Some((task, task.throughput?)));
        shares.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The tightest task's latency as a multiple of its deadline. Up to 1, all deadlines are met.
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
    /// Its jobs a second, between the first and the last that end within the duration.
    pub jobs_per_second: f64,
    /// For a task without a deadline, that as a share of the untuned.
    pub throughput: Option<f64>,
    /// For a prediction, where a GPU's `latency` lies nine times in ten.
    pub range: Option<LatencyRange>,
    /// The same for p50, p95 and p99.
    pub usual_ranges: Option<[LatencyRange; 3]>,
    /// Whether it loops with no pause and no deadline.
    pub is_background: bool,
    /// Whether its misses are too many for the percentile, with dropped jobs among them. Those have no latency.
    pub drops_too_many: bool,
    /// Where timings have replaced the model's jobs: the latency from which a job costs the next.
    pub(crate) drops_from: Option<Time>,
}

impl TaskOutcome {
    /// The `latency` of a task that is held to its bound, and has none: an hour.
    pub const UNBOUNDED: Time = Time::from_millis(3_600_000);

    fn limit(&self) -> Option<Time> {
        Some(self.deadline?.min(self.drops_from.unwrap_or(Time::MAX)))
    }

    fn risk(&self) -> Option<f64> {
        let chance = self.range?.chance_above(self.limit()?);
        Some(if self.drops_too_many { 1.0 } else { chance })
    }

    fn strain(&self) -> f64 {
        let strain = self.limit().map_or(0.0, |due| self.latency.ratio(due));
        if self.drops_too_many {
            strain.max(1.0 + self.deadline_misses.max(1) as f64 / self.jobs.max(1) as f64)
        } else {
            strain
        }
    }
}
