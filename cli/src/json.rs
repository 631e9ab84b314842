//! The parts that several commands' JSON has. Times are whole nanoseconds.

use serde::{Serialize, Serializer};
use smsched_sim::{Device, Latencies, LatencyRange, Part, Run, Scenario, Task, Time};

use crate::Error;

/// An object whose keys are data, in their own order.
pub(crate) struct Keyed<K, V>(pub(crate) Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Keyed<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// A label for people, such as "wake-up", as a name in JSON.
pub(crate) fn key(label: &str) -> String {
    label.replace("'s", "").replace([' ', '-'], "_")
}

/// Whether an answer's JSON leaves out `error`, as it does after a stop.
pub(crate) fn is_no_fault(error: &Option<Error>) -> bool {
    error.as_ref().and_then(Error::kind).is_none()
}

/// A run's figures, where each task has a command's own fields `T` too.
#[derive(Serialize)]
pub(crate) struct RunJson<'a, T> {
    tasks: Keyed<&'a str, TaskJson<T>>,
    blocks: u64,
    cut_short: bool,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct TaskJson<T> {
    jobs: usize,
    dropped: usize,
    deadline_ns: Option<u64>,
    deadline_misses: usize,
    consecutive_misses: usize,
    latency_ns: LatencyJson,
    p99_interval_ns: IntervalJson,
    jobs_per_second: f64,
    cpu_time_ns: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stages: Vec<StageJson>,
    #[serde(flatten)]
    own: T,
}

#[derive(Serialize)]
struct StageJson {
    task: String,
    queued_ns: u64,
    working_ns: u64,
}

#[derive(Serialize)]
pub(crate) struct LatencyJson {
    mean: u64,
    p50: u64,
    p95: u64,
    p99: u64,
    p99_9: u64,
    max: u64,
}

impl LatencyJson {
    pub(crate) fn new(latency: &Latencies) -> Self {
        let [p50, p95, p99, p99_9] =
            [50.0, 95.0, 99.0, 99.9].map(|it| latency.percentile(it).nanos());
        Self {
            mean: latency.mean().nanos(),
            p50,
            p95,
            p99,
            p99_9,
            max: latency.max().nanos(),
        }
    }
}

/// Rounding the running total, and not each part, keeps the parts' sum exact.
pub(crate) fn parts_json(parts: impl Iterator<Item = (Part, Time)>) -> Keyed<String, u64> {
    let mut total = Time::ZERO;
    Keyed(Vec::from_iter(parts.map(|(part, time)| {
        let before = total.nanos();
        total += time;
        (key(part.label()), total.nanos() - before)
    })))
}

#[derive(Serialize)]
struct IntervalJson {
    low: u64,
    high: Option<u64>,
}

impl<'a, T> RunJson<'a, T> {
    pub(crate) fn new(
        scenario: &'a Scenario,
        run: &Run,
        warnings: &'a [String],
        own: impl Fn(usize) -> T,
    ) -> Self {
        let summaries = run.summaries(scenario);
        let task = |(index, task): (usize, &'a Task)| {
            let summary = &summaries[index];
            let (low, high) = summary.latency.confidence_interval(99.0);
            let fields = TaskJson {
                jobs: summary.jobs,
                dropped: summary.dropped,
                deadline_ns: task.deadline.map(Time::nanos),
                deadline_misses: summary.deadline_misses,
                consecutive_misses: summary.consecutive_misses,
                latency_ns: LatencyJson::new(&summary.latency),
                p99_interval_ns: IntervalJson {
                    low: low.nanos(),
                    high: high.map(Time::nanos),
                },
                jobs_per_second: summary.throughput,
                cpu_time_ns: run.cpu_time.get(index).map(|time| time.nanos()),
                stages: Vec::from_iter(run.stages(scenario, index).iter().map(|it| StageJson {
                    task: scenario.tasks[it.task].name.clone(),
                    queued_ns: it.queued.nanos(),
                    working_ns: it.working.nanos(),
                })),
                own: own(index),
            };
            (&*task.name, fields)
        };
        Self {
            tasks: Keyed(scenario.tasks.iter().enumerate().map(task).collect()),
            blocks: run.blocks_run,
            cut_short: run.cut_short,
            warnings,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct RangesJson {
    p50: [u64; 2],
    p95: [u64; 2],
    p99: [u64; 2],
}

impl RangesJson {
    pub(crate) fn new(ranges: [LatencyRange; 3]) -> Self {
        let [p50, p95, p99] = ranges.map(|range| [range.low.nanos(), range.high.nanos()]);
        Self { p50, p95, p99 }
    }
}

#[derive(Serialize)]
pub(crate) struct DeviceJson<'a> {
    name: &'a str,
    validated: bool,
}

impl<'a> DeviceJson<'a> {
    pub(crate) fn new(device: &'a Device) -> Self {
        let (name, validated) = (&device.name, device.validated);
        Self { name, validated }
    }
}
