//! What a file lacks, and what it holds that a scenario cannot.

use std::collections::HashMap;

use smsched_sim::Time;

use super::extent;
use crate::trace::{Activity, Call, CallKind, Format, Interruption, Trace};

/// Stalls that add up to less than this are not worth a warning.
const NOTABLE: Time = Time::from_micros(10);
/// No node of a graph follows another so late on an idle GPU.
const LONG_WAIT: Time = Time::from_micros(50);

pub(crate) fn list_lacks(trace: &Trace, selected: &[&Activity]) -> Vec<String> {
    let any = |test: &dyn Fn(&Activity) -> bool| selected.iter().any(|activity| test(activity));
    let no_calls = selected
        .iter()
        .filter(|activity| activity.call.is_none())
        .count();
    let mut lacks = vec![
        "block times, which no profiler records: they follow from each kernel's duration"
            .to_owned(),
    ];
    let mut lack = |holds: bool, text: &str| lacks.extend(holds.then(|| text.to_owned()));
    lack(
        true,
        "compute and memory use: `import` infers them, unless `--ncu` gives a Nsight Compute CSV",
    );
    lack(
        any(&|activity| trace.gpu(trace.key(activity).gpu).name.is_none()),
        "the GPU's name: give `import` a `--device`",
    );
    lack(
        any(&|activity| trace.streams[activity.stream].priority.is_none()),
        match trace.format {
            Format::Kineto => "stream priorities, which PyTorch records from CUDA 13.1 on",
            Format::NsysSqlite | Format::Capture => "the priorities of some streams",
            Format::NsysCsv | Format::NvprofCsv => {
                "stream priorities, which Nsight Systems' SQLite export has"
            }
        },
    );
    lack(
        no_calls > 0,
        &format!(
            "the launch calls of {no_calls} of {} operations, so their host gaps are inferred from the GPU's",
            selected.len()
        ),
    );
    lack(
        trace.calls.is_empty(),
        "syncs and event waits, which Nsight Systems' SQLite export has",
    );
    lack(
        trace.format == Format::Kineto
            && trace
                .calls
                .iter()
                .any(|call| call.kind == CallKind::StreamWait && call.stream.is_none()),
        "which stream waits for which: capture with \
         `experimental_config=torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)`",
    );
    lacks
}

/// Names a graph's copies and memsets where they wait much longer than its kernels do.
pub(super) fn nodes_without_priority(trace: &Trace, selected: &[&Activity]) -> Option<String> {
    let (mut ends, mut longest) = (HashMap::new(), HashMap::<usize, [Time; 2]>::new());
    for activity in selected {
        let before = ends.insert(activity.stream, (activity.call, activity.end));
        if let Some((_, end)) = before.filter(|it| it.0.is_some() && it.0 == activity.call) {
            let waits = longest.entry(activity.stream).or_default();
            let wait = &mut waits[usize::from(trace.is_drivers_node(activity))];
            *wait = (*wait).max(activity.start - end);
        }
    }
    let stands_out = |[kernel, node]: &[Time; 2]| *node > (*kernel * 2).max(LONG_WAIT);
    let wait = longest
        .into_values()
        .filter(stands_out)
        .map(|it| it[1])
        .max()?;
    Some(format!(
        "a copy or memset in a graph waited {wait}, over twice as long as any of its kernels. With node priority, as in PyTorch from 2.10 on, those run at priority 0; `smsched tune --only host` prints a launch without it"
    ))
}

pub(crate) fn list_stalls(trace: &Trace, selected: &[&Activity]) -> Vec<String> {
    let (first_start, end) = extent(selected);
    let calls = selected.iter().filter_map(|activity| trace.call(activity));
    let start = calls.map(|call| call.start).min().unwrap_or(first_start);
    let during = |kind: CallKind| {
        trace
            .calls
            .iter()
            .filter(move |call| call.kind == kind && call.start < end && call.end >= start)
    };
    let mut warnings = trace.doubts.clone();
    for (cause, what, advice) in [
        (
            Interruption::Allocation,
            "allocating or freeing memory",
            "allocate ahead of time",
        ),
        (
            Interruption::Loading,
            "loading kernels at their first use",
            "warm up first, or set CUDA_MODULE_LOADING=EAGER",
        ),
    ] {
        let stalls: Vec<&Call> = during(CallKind::Interruption(cause)).collect();
        let time: Time = stalls.iter().map(|call| call.overlap(start, end)).sum();
        if time >= NOTABLE {
            let count = stalls.len();
            warnings.push(format!(
                "the host spent {time} {what} (calls: {count}). Such stalls can hold up every stream, and are not modelled; {advice}"
            ));
        }
    }
    let in_graph = |activity: &Activity| {
        trace
            .call(activity)
            .is_some_and(|call| call.kind == CallKind::GraphLaunch)
    };
    if during(CallKind::GraphLaunch).next().is_some() && !trace.activities.iter().any(in_graph) {
        warnings.push("graphs were launched, but their kernels are missing; give nsys `--cuda-graph-trace=node`".into());
    }
    warnings
}
