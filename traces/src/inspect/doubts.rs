//! What a file lacks, and what it holds that a scenario cannot.

use smsched_sim::Time;

use super::extent;
use crate::trace::{Activity, Call, CallKind, Format, Interruption, Trace};

/// Stalls that add up to less than this are not worth a warning.
const NOTABLE: Time = Time::from_micros(10);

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
