//! A run in the Trace Event Format, which Perfetto and `chrome://tracing` open.

use std::io::{self, Write};

use serde_json::{Value, json};
use smsched_sim::{Direction, Job, Operation, OperationKind, Run, Scenario, Time};

/// The trace's "processes". Each has a "thread" for each task or stream.
#[derive(Clone, Copy)]
enum Process {
    Host = 1,
    Gpu = 2,
}

/// Writes `run` as a trace: for each task its jobs and calls, and for each stream its work.
///
/// Jobs that begin after `until` are left out, as are operations that `run` did not record.
///
/// # Errors
/// Those of `out`.
///
/// # Panics
/// Where `run` refers to a task, stream, kernel or event that `scenario` lacks.
pub fn write_perfetto_trace(
    scenario: &Scenario,
    run: &Run,
    until: Time,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut lanes = Lanes::new(scenario.streams.len());
    let calls = run
        .operations
        .iter()
        .filter(|op| op.graph.is_none())
        .map(|op| call(scenario, op));
    let work = gpu_work(run, &mut lanes);
    let jobs = run
        .jobs
        .chunk_by(|a, b| a.task == b.task)
        .flat_map(|jobs| (0..).zip(jobs));
    let jobs = jobs
        .filter(|(_, job)| job.begin <= until)
        .map(|(number, one)| job(scenario, number, one));

    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    let events = names(scenario, &lanes).into_iter().chain(jobs).chain(calls);
    let work = work
        .into_iter()
        .map(|(op, lane)| on_gpu(scenario, op, lane));
    for (index, event) in events.chain(work).enumerate() {
        write!(out, "{}\n{event}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out, "\n]}}")
}

/// The tracks of the GPU. Slices on one track must not overlap, so a stream gets a further track
/// where a dependent launch or a graph's branch runs beside its other work.
struct Lanes {
    /// For each stream, its tracks, each with the time from which it is free.
    streams: Vec<Vec<(usize, Time)>>,
    count: usize,
}

impl Lanes {
    fn new(streams: usize) -> Self {
        Self {
            streams: vec![Vec::new(); streams],
            count: 0,
        }
    }

    fn take(&mut self, stream: usize, (start, end): (Time, Time)) -> usize {
        let lanes = &mut self.streams[stream];
        if let Some((lane, free)) = lanes.iter_mut().find(|(_, free)| *free <= start) {
            *free = end;
            return *lane;
        }
        lanes.push((self.count, end));
        self.count += 1;
        self.count - 1
    }
}

/// The operations that took time on the GPU, each with its track.
fn gpu_work<'a>(run: &'a Run, lanes: &mut Lanes) -> Vec<(&'a Operation, usize)> {
    let mut work: Vec<_> = run
        .operations
        .iter()
        .filter_map(|op| Some((op.span?, op)))
        .collect();
    work.retain(|(_, op)| !matches!(op.kind, OperationKind::Graph));
    work.sort_by_key(|(span, _)| *span);
    work.into_iter()
        .map(|(span, op)| (op, lanes.take(op.stream, span)))
        .collect()
}

fn names(scenario: &Scenario, lanes: &Lanes) -> Vec<Value> {
    let name = |kind: &str, process: Process, track: usize, name: &str| json!({"ph": "M", "name": kind, "pid": process as u8, "tid": thread(process, track), "args": {"name": name}});
    let mut names = vec![
        name("process_name", Process::Host, 0, "Host threads"),
        name("process_name", Process::Gpu, 0, "GPU streams"),
    ];
    for (track, task) in scenario.tasks.iter().enumerate() {
        names.push(name("thread_name", Process::Host, track, &task.name));
    }
    for (stream, lanes) in scenario.streams.iter().zip(&lanes.streams) {
        names.extend(
            lanes
                .iter()
                .map(|(lane, _)| name("thread_name", Process::Gpu, *lane, &stream.name)),
        );
    }
    names
}

fn job(scenario: &Scenario, number: u64, job: &Job) -> Value {
    if job.dropped {
        let (pid, tid) = (Process::Host as u8, thread(Process::Host, job.task));
        return json!({"ph": "i", "s": "t", "name": "dropped job", "pid": pid, "tid": tid, "ts": micros(job.release)});
    }
    let late = scenario.tasks[job.task]
        .deadline
        .is_some_and(|due| job.latency() > due);
    let args = json!({"job": number, "release_us": micros(job.release), "latency_us": micros(job.latency())});
    let name = if late { "job past its deadline" } else { "job" };
    slice(name, Process::Host, job.task, (job.begin, job.end), args)
}

fn call(scenario: &Scenario, op: &Operation) -> Value {
    let name = format!("call: {}", operation_name(scenario, op));
    let args = json!({"stream": scenario.streams[op.stream].name});
    slice(
        &name,
        Process::Host,
        op.task,
        (op.called, op.returned),
        args,
    )
}

fn on_gpu(scenario: &Scenario, op: &Operation, lane: usize) -> Value {
    let span = op.span.unwrap_or_default();
    let mut args = json!({"task": scenario.tasks[op.task].name, "job": op.job, "since_call_us": micros(span.0 - op.called)});
    if let Some(kernel) = op.kernel() {
        args["blocks"] = scenario.kernels[kernel].grid.into();
        args["mean_block_us"] = micros(op.mean_block).into();
    }
    slice(
        &operation_name(scenario, op),
        Process::Gpu,
        lane,
        span,
        args,
    )
}

fn operation_name(scenario: &Scenario, op: &Operation) -> String {
    match op.kind {
        OperationKind::Kernel(kernel) | OperationKind::DependentKernel(kernel) => {
            scenario.kernels[kernel].name.clone()
        }
        OperationKind::Copy(Direction::ToDevice) => "copy to the device".into(),
        OperationKind::Copy(Direction::ToHost) => "copy to the host".into(),
        OperationKind::Copy(_) => "copy within the device".into(),
        OperationKind::Memset => "memset".into(),
        OperationKind::Record(event) => format!("record {}", scenario.events[event]),
        OperationKind::Wait(event) => format!("wait for {}", scenario.events[event]),
        OperationKind::Graph => "graph".into(),
        _ => "operation".into(),
    }
}

fn slice(
    name: &str,
    process: Process,
    track: usize,
    (start, end): (Time, Time),
    args: Value,
) -> Value {
    // From the rounded ends, so that slices that touch don't come to overlap.
    let duration = end.nanos().saturating_sub(start.nanos()) as f64 / 1e3;
    json!({
        "ph": "X", "name": name, "pid": process as u8, "tid": thread(process, track),
        "ts": micros(start), "dur": duration, "args": args,
    })
}

/// A track's id. Perfetto takes ids to be unique across processes, as a system's threads are.
fn thread(process: Process, track: usize) -> usize {
    10 + 2 * track + process as usize
}

fn micros(time: Time) -> f64 {
    time.nanos() as f64 / 1e3
}
