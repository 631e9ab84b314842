//! The answer, for programs.

use serde_json::{Map, Value, json};
use smsched_sim::{Breakdown, Cause, Finding, Part, Scenario, SharedQueue, Time};

use super::answer::Answer;
use crate::summary::{self, key};

pub(super) fn answer(answer: &Answer) -> Value {
    let (scenario, prediction) = (&answer.loaded.scenario, &answer.prediction);
    let mut object = summary::json(scenario, &prediction.run, &answer.warnings);
    for (index, task) in scenario.tasks.iter().enumerate() {
        add_to_task(&mut object["tasks"][&task.name], answer, index);
    }
    for verdict in &answer.verdict.tasks {
        object["tasks"][&scenario.tasks[verdict.task].name]["goal"] = json!({
            "met": verdict.finding == Finding::Met,
            "finding": verdict.finding.name(),
            "latency_ns": verdict.latency.map(Time::nanos),
        });
    }
    let gpu = &prediction.gpu;
    object["gpu"] = json!({
        "utilization": gpu.utilization,
        "concurrency": gpu.concurrency,
        "peak_concurrency": gpu.peak_concurrency,
        "achieved_occupancy": gpu.occupancy,
        "copy_overlap": gpu.copy_overlap,
    });
    object["shared_queues"] = prediction
        .shared_queues
        .iter()
        .map(|queue| shared_queue(scenario, queue))
        .collect();
    object["goal"] = json!({
        "percentile": answer.goal.percentile,
        "margin": answer.goal.margin,
        "met": answer.verdict.is_met(),
        "failures": Vec::from_iter(answer.verdict.failures()),
    });
    object["device"] = summary::device_json(&answer.loaded.device);
    object["seed"] = answer.options.seed.into();
    object
}

fn add_to_task(fields: &mut Value, answer: &Answer, task: usize) {
    let scenario = &answer.loaded.scenario;
    let why = &answer.prediction.tasks[task];
    let ran = answer.jobs_run(task).next().is_some();
    fields["typical"] = ran.then(|| breakdown(scenario, &why.typical)).into();
    fields["worst"] = ran.then(|| breakdown(scenario, &why.worst)).into();
    fields["host"] = json!({
        "calls": why.calls,
        "call_ns": why.call_time.nanos(),
        "lock_ns": why.lock_time.nanos(),
        "waits": why.waits,
        "wait_ns": why.wait_time.nanos(),
        "wake_up_ns": why.wake_up_time.nanos(),
        "cpu_saved_ns": answer.cpu_time(task).map(|(_, saved)| saved.nanos()),
    });
    fields["range_ns"] = answer.ranges.usual(task).map(summary::ranges_json).into();
    let doubt = answer
        .ranges
        .of(task, answer.goal.percentile)
        .map(|range| range.doubt);
    fields["narrowed_most_by"] =
        (doubt.map(|it| json!({"doubt": it.name(), "measurement": it.measurement()}))).into();
    if let [Some(p50), Some(p99)] = [50.0, 99.0].map(|it| answer.ranges.inferred(task, it)) {
        fields["inferred_range_ns"] =
            json!({"p50": p50.map(Time::nanos), "p99": p99.map(Time::nanos)});
    }
}

fn breakdown(scenario: &Scenario, breakdown: &Breakdown) -> Value {
    // Rounding the running total, and not each part, keeps the parts' sum exact.
    let mut total = Time::ZERO;
    let parts = Part::ALL.iter().map(|&part| {
        let before = total.nanos();
        total += breakdown.part(part);
        (key(part.label()), json!(total.nanos() - before))
    });
    json!({
        "job": breakdown.job,
        "latency_ns": breakdown.latency().nanos(),
        "parts_ns": Map::from_iter(parts),
        "causes": Vec::from_iter(breakdown.causes.iter().map(|one| cause(scenario, one))),
    })
}

fn cause(scenario: &Scenario, cause: &Cause) -> Value {
    json!({
        "part": key(cause.part.label()),
        "kernel": cause.obstacle.kernel.map(|kernel| &scenario.kernels[kernel].name),
        "stream": scenario.streams[cause.obstacle.stream].name,
        "resource": cause.resource.map(|resource| key(resource.label())),
        "count": cause.count,
        "time_ns": cause.time.nanos(),
        "text": cause.describe(scenario),
    })
}

fn shared_queue(scenario: &Scenario, queue: &SharedQueue) -> Value {
    let streams = queue
        .streams
        .iter()
        .map(|&stream| &scenario.streams[stream].name);
    json!({"streams": Vec::from_iter(streams), "delay_ns": queue.delay.nanos()})
}
