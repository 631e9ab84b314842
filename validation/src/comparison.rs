//! The model's error on one recording.

use smsched_sim::{Latencies, Run, Scenario, Task, Time, Work};

use crate::Recording;

/// With fewer jobs in a run, its p99 is little more than its slowest job.
const JOBS_FOR_P99: usize = 20;

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Metric {
    /// The median latency of a task with a period, a deadline or a single job.
    P50,
    /// The 99th percentile of that latency.
    P99,
    /// The mean job time of a task that runs back to back.
    Background,
}

impl Metric {
    /// Every metric.
    pub const ALL: &[Self] = &[Self::P50, Self::P99, Self::Background];

    /// Its name for people and programs.
    pub fn label(self) -> &'static str {
        match self {
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::Background => "background",
        }
    }

    fn of(self, latencies: &Latencies) -> Option<Time> {
        let value = match self {
            Self::P50 => latencies.percentile(50.0),
            Self::P99 => latencies.percentile(99.0),
            Self::Background => latencies.mean(),
        };
        (value > Time::ZERO).then_some(value)
    }
}

/// A kind of scenario, with a tolerance of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Class {
    /// Every block's time is stated.
    FixedTime,
    /// Some blocks compute or read memory, so their neighbours change their time.
    Contending,
    /// Every block's time is stated and each task runs once, so the host's noise never averages out.
    SingleJob,
}

impl Class {
    /// The class of `scenario`.
    pub fn of(scenario: &Scenario) -> Self {
        let mut launches = scenario.steps().filter_map(|it| it.step.launch());
        if launches.any(|(kernel, _)| !matches!(scenario.kernels[kernel].work, Work::BlockTime(_)))
        {
            Self::Contending
        } else if scenario.tasks.iter().all(|task| task.jobs == Some(1)) {
            Self::SingleJob
        } else {
            Self::FixedTime
        }
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::FixedTime => "fixed-time blocks",
            Self::Contending => "contending blocks",
            Self::SingleJob => "single jobs",
        }
    }
}

/// One metric of one task, predicted and measured.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Figure {
    /// The task's name.
    pub task: String,
    /// What is compared.
    pub metric: Metric,
    /// The model's value.
    pub predicted: Time,
    /// The value over all recorded runs together.
    pub measured: Time,
    /// The relative error of the second run against the first, where there are two.
    pub repeat_error: Option<f64>,
}

impl Figure {
    /// The model's relative error: negative where it predicts too little.
    pub fn error(&self) -> f64 {
        self.predicted.ratio(self.measured) - 1.0
    }
}

/// A prediction beside a recording of the same scenario.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The recording's name.
    pub name: String,
    /// The scenario's class.
    pub class: Class,
    /// Every figure, by task. A task with no recorded job has none.
    pub figures: Vec<Figure>,
}

impl Comparison {
    /// Compares the model's run of a recording's scenario with that recording's runs, pooled.
    pub fn new(recording: &Recording, model: &Run) -> Self {
        let scenario = &recording.scenario;
        let mut figures = Vec::new();
        let modelled = model.summaries(scenario);
        let recorded = Vec::from_iter(recording.runs.iter().map(|run| run.summaries(scenario)));
        for (index, task) in scenario.tasks.iter().enumerate() {
            let repeats = Vec::from_iter(recorded.iter().map(|run| &run[index].latency));
            let measured = Latencies::from_iter(repeats.iter().flat_map(|it| it.sorted()).copied());
            let predicted = &modelled[index].latency;
            let jobs = measured.sorted().len() / recording.runs.len().max(1);
            figures.extend(metrics(task, jobs).iter().filter_map(|&metric| {
                let of_run = |run: usize| metric.of(repeats.get(run)?);
                let pair = of_run(0).zip(of_run(1));
                Some(Figure {
                    task: task.name.clone(),
                    metric,
                    predicted: metric.of(predicted).unwrap_or_default(),
                    measured: metric.of(&measured)?,
                    repeat_error: pair.map(|(first, second)| second.ratio(first) - 1.0),
                })
            }));
        }
        Self {
            name: recording.name.clone(),
            class: Class::of(scenario),
            figures,
        }
    }

    /// The figure of the task for which `metric` is predicted worst, which stands for the scenario.
    pub fn worst(&self, metric: Metric) -> Option<&Figure> {
        let figures = self.figures.iter().filter(|figure| figure.metric == metric);
        figures.max_by(|a, b| a.error().abs().total_cmp(&b.error().abs()))
    }

    /// The largest error in `metric` of the second run against the first, over the tasks.
    pub fn repeat_error(&self, metric: Metric) -> Option<f64> {
        let figures = self.figures.iter().filter(|figure| figure.metric == metric);
        let errors = figures.filter_map(|figure| figure.repeat_error);
        errors.max_by(|a, b| a.abs().total_cmp(&b.abs()))
    }
}

fn metrics(task: &Task, jobs: usize) -> &'static [Metric] {
    let waited_for = !task.is_background() || task.jobs == Some(1);
    match (waited_for, jobs) {
        (false, _) => &[Metric::Background],
        (true, ..JOBS_FOR_P99) => &[Metric::P50],
        (true, _) => &[Metric::P50, Metric::P99],
    }
}
