//! What a changed scenario achieves, as `tune` and `sweep` both show it.

use serde::Serialize;
use smsched_sim::{Goal, Scenario, Time, Warning, WarningKind};
use smsched_tune::{Outcome, TaskOutcome};

use crate::json::{Keyed, RangesJson};
use crate::summary;
use crate::table::percent;

/// The task that one line of a table speaks of: the tightest, or else the periodic one with the shortest jobs.
pub(crate) fn main_task(outcome: &Outcome) -> Option<&TaskOutcome> {
    let ran = outcome.tasks.iter().filter(|task| task.jobs > 0);
    outcome
        .tightest()
        .or(ran.min_by_key(|task| (task.is_background, task.p50)))
}

/// The model's warnings, with those of too few jobs given only for the figures that are judged.
pub(crate) fn doubts(
    warnings: &[Warning],
    scenario: &Scenario,
    outcome: &Outcome,
    percentile: f64,
) -> Vec<String> {
    let others = warnings.iter().filter(|it| it.kind != WarningKind::FewJobs);
    let few = (scenario.tasks.iter().zip(&outcome.tasks))
        .filter(|(task, ran)| task.deadline.is_some() || main_task(outcome) == Some(ran))
        .filter_map(|(task, ran)| Goal::at(percentile).few_jobs(task, ran.jobs));
    others.cloned().chain(few).map(|it| it.message).collect()
}

/// The cells for an outcome's latency and throughput; empty ones for no outcome.
pub(crate) fn cells(outcome: Option<&Outcome>) -> [String; 2] {
    let latency = outcome.and_then(main_task).map(|task| match task.latency {
        TaskOutcome::UNBOUNDED => "none".into(),
        latency => latency.to_string(),
    });
    let throughput = outcome.map(|it| percent(it.throughput));
    [latency, throughput].map(Option::unwrap_or_default)
}

/// The cell for the range of a prediction's latency.
pub(crate) fn range_cell(outcome: &Outcome) -> String {
    let range = main_task(outcome).and_then(|task| task.range);
    range.map(summary::range_text).unwrap_or_default()
}

/// The predicted figures, with the measured ones under `measured`.
#[derive(Serialize)]
pub(crate) struct OutcomesJson<'a> {
    task: Option<&'a str>,
    p99_ns: Option<u64>,
    latency_ns: Option<u64>,
    background_throughput: f64,
    tasks: Keyed<&'a str, TaskJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    measured: Option<Box<Self>>,
}

#[derive(Serialize)]
struct TaskJson {
    jobs: usize,
    deadline_ns: Option<u64>,
    deadline_misses: usize,
    latency_ns: u64,
    p50_ns: u64,
    p99_ns: u64,
    jobs_per_second: f64,
    throughput: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range_ns: Option<RangesJson>,
}

impl<'a> OutcomesJson<'a> {
    pub(crate) fn new(outcome: &'a Outcome, measured: Option<&'a Outcome>) -> Self {
        let figures = |task: &TaskOutcome| TaskJson {
            jobs: task.jobs,
            deadline_ns: task.deadline.map(Time::nanos),
            deadline_misses: task.deadline_misses,
            latency_ns: task.latency.nanos(),
            p50_ns: task.p50.nanos(),
            p99_ns: task.p99.nanos(),
            jobs_per_second: task.jobs_per_second,
            throughput: task.throughput,
            range_ns: task.usual_ranges.map(RangesJson::new),
        };
        let tasks = outcome.tasks.iter().map(|it| (&*it.name, figures(it)));
        let main = main_task(outcome);
        Self {
            task: main.map(|task| &*task.name),
            p99_ns: main.map(|task| task.p99.nanos()),
            latency_ns: main.map(|task| task.latency.nanos()),
            background_throughput: outcome.throughput,
            tasks: Keyed(tasks.collect()),
            measured: measured.map(|it| Self::new(it, None).into()),
        }
    }
}
