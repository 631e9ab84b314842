//! The answer, for programs.

use serde::{Serialize, Serializer};
use smsched_sim::{Breakdown, Cause, Finding, Part, Scenario, SharedQueue, Time};

use super::Predicted;
use crate::json::{DeviceJson, Keyed, RangesJson, RunJson, key, parts_json};

impl Serialize for Predicted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (scenario, prediction) = (&self.input.scenario, &self.prediction);
        let queue = |queue: &SharedQueue| QueueJson {
            streams: Vec::from_iter(queue.streams.iter().map(|&it| &*scenario.streams[it].name)),
            delay_ns: queue.delay.nanos(),
        };
        PredictedJson {
            run: RunJson::new(scenario, &prediction.run, &self.warnings, |it| {
                task(self, it)
            }),
            gpu: GpuJson {
                utilization: prediction.gpu.utilization,
                concurrency: prediction.gpu.concurrency,
                peak_concurrency: prediction.gpu.peak_concurrency,
                achieved_occupancy: prediction.gpu.occupancy,
                copy_overlap: prediction.gpu.copy_overlap,
            },
            shared_queues: prediction.shared_queues.iter().map(queue).collect(),
            goal: GoalJson {
                percentile: self.goal.percentile,
                margin: self.goal.margin,
                met: self.verdict.is_met(),
                failures: self.verdict.failures().collect(),
            },
            device: DeviceJson::new(&self.input.device),
            seed: self.model.seed,
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct PredictedJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a, TaskJson<'a>>,
    gpu: GpuJson,
    shared_queues: Vec<QueueJson<'a>>,
    goal: GoalJson<'a>,
    device: DeviceJson<'a>,
    seed: u64,
}

#[derive(Serialize)]
struct GpuJson {
    utilization: f64,
    concurrency: f64,
    peak_concurrency: u32,
    achieved_occupancy: f64,
    copy_overlap: Option<f64>,
}

#[derive(Serialize)]
struct QueueJson<'a> {
    streams: Vec<&'a str>,
    delay_ns: u64,
}

#[derive(Serialize)]
struct GoalJson<'a> {
    percentile: f64,
    margin: f64,
    met: bool,
    failures: Vec<&'a str>,
}

fn task(answer: &Predicted, task: usize) -> TaskJson<'_> {
    let (scenario, why) = (&answer.input.scenario, &answer.prediction.tasks[task]);
    let ran = answer.jobs_run(task).next().is_some();
    let range = answer.ranges.of(task, answer.goal.percentile);
    let inferred = |percentile| Some(answer.ranges.inferred(task, percentile)?.map(Time::nanos));
    TaskJson {
        typical: ran.then(|| breakdown(scenario, &why.typical)),
        worst: ran.then(|| breakdown(scenario, &why.worst)),
        host: HostJson {
            calls: why.calls,
            call_ns: why.call_time.nanos(),
            lock_ns: why.lock_time.nanos(),
            waits: why.waits,
            wait_ns: why.wait_time.nanos(),
            wake_up_ns: why.wake_up_time.nanos(),
            cpu_saved_ns: answer.cpu_time(task).map(|(_, saved)| saved.nanos()),
        },
        range_ns: answer.ranges.usual(task).map(RangesJson::new),
        narrowed_most_by: range.map(|range| DoubtJson {
            doubt: range.doubt.name(),
            measurement: range.doubt.measurement(),
        }),
        inferred_range_ns: (inferred(50.0).zip(inferred(99.0)))
            .map(|(p50, p99)| InferredJson { p50, p99 }),
        goal: answer.verdict_on(task).map(|verdict| FindingJson {
            met: verdict.finding == Finding::Met,
            finding: verdict.finding.name(),
            latency_ns: verdict.latency.map(Time::nanos),
        }),
    }
}

#[derive(Serialize)]
struct TaskJson<'a> {
    typical: Option<BreakdownJson<'a>>,
    worst: Option<BreakdownJson<'a>>,
    host: HostJson,
    range_ns: Option<RangesJson>,
    narrowed_most_by: Option<DoubtJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inferred_range_ns: Option<InferredJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<FindingJson>,
}

#[derive(Serialize)]
struct HostJson {
    calls: u64,
    call_ns: u64,
    lock_ns: u64,
    waits: u64,
    wait_ns: u64,
    wake_up_ns: u64,
    cpu_saved_ns: Option<u64>,
}

#[derive(Serialize)]
struct DoubtJson {
    doubt: &'static str,
    measurement: &'static str,
}

#[derive(Serialize)]
struct InferredJson {
    p50: [u64; 2],
    p99: [u64; 2],
}

#[derive(Serialize)]
struct FindingJson {
    met: bool,
    finding: &'static str,
    latency_ns: Option<u64>,
}

fn breakdown<'a>(scenario: &'a Scenario, breakdown: &Breakdown) -> BreakdownJson<'a> {
    let cause = |cause: &Cause| CauseJson {
        part: key(cause.part.label()),
        kernel: cause.obstacle.kernel.map(|it| &*scenario.kernels[it].name),
        stream: &scenario.streams[cause.obstacle.stream].name,
        resource: cause.resource.map(|resource| key(resource.label())),
        count: cause.count,
        time_ns: cause.time.nanos(),
        text: cause.describe(scenario),
    };
    BreakdownJson {
        job: breakdown.job,
        latency_ns: breakdown.latency().nanos(),
        parts_ns: parts_json(Part::ALL.iter().map(|&it| (it, breakdown.part(it)))),
        causes: breakdown.causes.iter().map(cause).collect(),
    }
}

#[derive(Serialize)]
struct BreakdownJson<'a> {
    job: u64,
    latency_ns: u64,
    parts_ns: Keyed<String, u64>,
    causes: Vec<CauseJson<'a>>,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    part: String,
    kernel: Option<&'a str>,
    stream: &'a str,
    resource: Option<String>,
    count: u64,
    time_ns: u64,
    text: String,
}
