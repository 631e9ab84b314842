//! Records as events of a Chrome trace. No record holds anything of the user's environment.

use serde_json::{Value, json};

use crate::facts::Facts;
use crate::protocol::kind;
use crate::record::Record;

const MARKER_START: u32 = 2;
const PAGEABLE: u8 = 1;

/// Its times count from `origin`.
pub(crate) fn of(record: &Record, facts: &Facts, origin: u64) -> Option<Value> {
    let (start, mut end) = record.times()?;
    let mut name = record.name.clone();
    let (category, thread, mut arguments) = match record.kind() {
        kind::KERNEL => ("kernel", None, kernel(record, facts)),
        kind::COPY | kind::PEER_COPY => {
            name = copy_name(record);
            ("gpu_memcpy", None, transfer(record, facts))
        }
        kind::MEMSET => {
            name = "Memset".into();
            ("gpu_memset", None, transfer(record, facts))
        }
        kind::SYNC => {
            name = "Sync".into();
            ("cuda_sync", None, sync(record, facts))
        }
        kind::RUNTIME_CALL | kind::DRIVER_CALL => {
            let category =
                ["cuda_driver", "cuda_runtime"][usize::from(record.kind() == kind::RUNTIME_CALL)];
            (
                category,
                Some(record.u32(28)),
                json!({ "correlation": record.u32(32) }),
            )
        }
        kind::MARKER if record.u32(4) & MARKER_START != 0 => {
            end = *facts.range_ends.get(&record.u32(16))?;
            ("user_annotation", Some(record.u32(28)), json!({}))
        }
        kind::OVERHEAD => {
            name = overhead_name(record.u32(4))?.into();
            ("overhead", Some(record.u32(16)), json!({}))
        }
        _ => return None,
    };
    arguments["process"] = facts.process.into();
    let micros = |nanos: u64| nanos as f64 / 1e3;
    Some(json!({
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": facts.process,
        "tid": thread.map_or(arguments["stream"].clone(), Value::from),
        "ts": micros(start.saturating_sub(origin)),
        "dur": micros(end.saturating_sub(start)),
        "args": arguments,
    }))
}

fn on_stream(facts: &Facts, [context, stream, call]: [u32; 3]) -> Value {
    let known = facts.contexts.get(&context).copied().unwrap_or_default();
    let mut arguments = json!({ "device": known.device, "context": context, "stream": stream, "correlation": call });
    let made = facts.streams.get(&stream).copied();
    let null = (stream == known.null_stream).then_some((0, 3));
    if let Some((priority, flag)) = null.or(made) {
        arguments["priority"] = priority.into();
        arguments["stream flag"] = flag.into();
    }
    if let Some(sms) = known.green {
        arguments["green context SMs"] = sms.into();
    }
    arguments
}

fn kernel(record: &Record, facts: &Facts) -> Value {
    let mut arguments = on_stream(facts, [44, 48, 92].map(|at| record.u32(at)));
    arguments["grid"] = json!(record.words::<3>(52));
    arguments["block"] = json!(record.words::<3>(64));
    arguments["cluster"] = json!(record.words::<3>(176).map(|side| side.max(1)));
    arguments["registers per thread"] = record.u16(6).into();
    arguments["shared memory"] = record.u32(76).saturating_add(record.u32(80)).into();
    arguments["cooperative"] = matches!(record.u8(136), 1 | 2).into();
    let of_launch = (record.u8(137) != 0).then(|| record.u8(138).into());
    let carveout = of_launch.or(facts.carveouts.get(&record.name).copied());
    if let Some(percent) = carveout.filter(|it| *it <= 100) {
        arguments["carveout"] = percent.into();
    }
    arguments
}

fn transfer(record: &Record, facts: &Facts) -> Value {
    let call = if record.kind() == kind::PEER_COPY {
        60
    } else {
        44
    };
    let mut arguments = on_stream(facts, [36, 40, call].map(|at| record.u32(at)));
    arguments["bytes"] = record.u64(8).into();
    arguments
}

fn copy_name(record: &Record) -> String {
    let direction = match record.u8(4) {
        1 | 3 => "HtoD",
        2 | 4 | 9 => "DtoH",
        10 => "PtoP",
        _ => "DtoD",
    };
    let is_pageable = [record.u8(5), record.u8(6)].contains(&PAGEABLE);
    format!(
        "Memcpy {direction}{}",
        if is_pageable { " (Pageable)" } else { "" }
    )
}

/// A wait is for the latest record of its event before it.
fn sync(record: &Record, facts: &Facts) -> Value {
    let [call, _, stream, event] = record.words(24);
    let context_of = |stream| facts.contexts_of_streams.get(&stream).copied().unwrap_or(0);
    let mut arguments = on_stream(facts, [context_of(stream), stream, call]);
    let mut earlier = facts.event_records.range((event, 0)..(event, call));
    if let Some((&(_, recorded), &stream)) = earlier.next_back() {
        arguments["wait_on_cuda_event_record_corr_id"] = recorded.into();
        arguments["wait_on_stream"] = stream.into();
        arguments["wait_on_context"] = context_of(stream).into();
    }
    arguments
}

/// Of a `CUpti_ActivityOverheadKind`. Flushing is left out, since it is our own thread's.
fn overhead_name(kind: u32) -> Option<&'static str> {
    Some(match (kind >> 16, kind) {
        (0, 1) => "Driver compiler",
        (4 | 5, _) => "Lazy loading",
        (2 | 3 | 7, _) => "CUPTI",
        _ => return None,
    })
}
