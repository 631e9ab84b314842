//! The JSON of PyTorch's profiler (Kineto), in the Chrome trace format.

mod event;
mod objects;

use std::io::BufRead;

use serde::Deserialize;

use super::gpu_rows::direction;
use crate::error::{CAPTURE_PYTORCH, Error, Result};
use crate::trace::{Builder, CallKind, Format, Gpu, Launch, Link, StreamKey, Trace, What, volume};
use event::{Arguments, Event, whole};

/// Whether it opens like a JSON object or an array of them, and not like a log's `[1/8] ...`.
pub(super) fn recognizes(head: &[u8]) -> bool {
    let mut letters = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (letters.next(), letters.next()),
        (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']'))
    )
}

pub(super) fn read(stream: impl BufRead) -> Result<Trace> {
    let mut builder = Builder::new(Format::Kineto);
    objects::for_each(stream, |array, object, line| {
        let added = match array {
            b"" | b"traceEvents" => add_event(&mut builder, object),
            b"deviceProperties" | b"computeProperties" => add_gpu(&mut builder, object),
            _ => Ok(()),
        };
        added.map_err(|error| match error {
            Error::Unusable { reason, advice } => {
                Error::unusable(format!("line {line}: {reason}"), advice)
            }
            other => other,
        })
    })?;
    builder.finish()
}

fn add_gpu(builder: &mut Builder, object: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Properties {
        id: u32,
        name: String,
        num_sms: Option<u32>,
        compute_major: Option<u32>,
        compute_minor: Option<u32>,
    }
    // A trace is usable without them.
    let Ok(found) = serde_json::from_slice::<Properties>(object) else {
        return Ok(());
    };
    // An AMD card claims a compute capability too, so only its name tells.
    if ["AMD", "Radeon", "Instinct"]
        .iter()
        .any(|brand| found.name.contains(brand))
    {
        return Err(not_nvidia());
    }
    let compute_capability = found.compute_major.zip(found.compute_minor);
    builder.gpu(
        found.id,
        Gpu {
            name: Some(found.name),
            sms: found.num_sms,
            compute_capability,
        },
    )
}

fn not_nvidia() -> Error {
    Error::unusable(
        "it was captured on an AMD GPU (ROCm), and only NVIDIA's scheduler is modelled",
        format!("on an NVIDIA GPU, {CAPTURE_PYTORCH}"),
    )
}

fn add_event(builder: &mut Builder, object: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(object);
    let event: Event = match serde_json::from_str(&text) {
        Ok(event) => event,
        // PyTorch writes paths and arguments unescaped, but only into events that are not needed.
        Err(_) if !text.contains("\"correlation\"") => return Ok(()),
        Err(error) => {
            return Err(event::damaged(&format!(
                "an event is not valid JSON ({error})"
            )));
        }
    };
    if event.ph != "X" {
        return Ok(());
    }
    match event.cat.to_lowercase().as_str() {
        "kernel" => add_activity(builder, &event, |builder, arguments| {
            launch(builder, &event, arguments)
        }),
        "gpu_memcpy" | "memcpy" => add_activity(builder, &event, |_, arguments| {
            let name = event.name.to_lowercase();
            let (direction, pageable) = (direction(&name), name.contains("pageable"));
            Ok(What::Copy {
                bytes: whole(arguments.bytes).unwrap_or(0),
                direction,
                pageable,
            })
        }),
        "gpu_memset" | "memset" => add_activity(builder, &event, |_, arguments| {
            Ok(What::Memset {
                bytes: whole(arguments.bytes).unwrap_or(0),
            })
        }),
        "cuda_runtime" | "cuda_driver" | "runtime" => add_call(builder, &event),
        "cuda_sync" => add_link(builder, &event),
        "overhead" => match CallKind::of_overhead(&event.name) {
            Some(kind) => builder.call(event.span()?, (0, None), None, kind),
            None => Ok(()),
        },
        "cpu_op" | "operator" => {
            builder.host_operators = true;
            Ok(())
        }
        "python_function" => {
            builder.doubt("Python stacks were recorded, which lengthens the host's gaps; capture without `with_stack`");
            Ok(())
        }
        _ => Ok(()),
    }
}

fn add_activity(
    builder: &mut Builder,
    event: &Event<'_>,
    what: impl FnOnce(&mut Builder, &Arguments<'_>) -> Result<What>,
) -> Result<()> {
    let arguments = event.arguments()?;
    let what = what(builder, &arguments)?;
    let id = whole(arguments.stream).or(whole(event.tid)).unwrap_or(0);
    let stream = stream_key(event, &arguments, id);
    if let Some(priority) = whole(arguments.priority) {
        builder.stream(stream).priority.get_or_insert(priority);
    }
    builder.activity(event.span()?, stream, whole(arguments.correlation), what)
}

fn stream_key(event: &Event<'_>, arguments: &Arguments<'_>, id: u64) -> StreamKey {
    StreamKey {
        gpu: whole(arguments.device).or(whole(event.pid)).unwrap_or(0),
        process: 0,
        context: whole(arguments.context).unwrap_or(0),
        id,
    }
}

fn launch(builder: &mut Builder, event: &Event<'_>, arguments: &Arguments<'_>) -> Result<What> {
    let registers = whole(arguments.registers);
    let (Some(grid), Some(block), Some(registers)) = (arguments.grid, arguments.block, registers)
    else {
        return Err(Error::unusable(
            "a kernel lacks its grid, block or registers, as in traces of other GPUs than NVIDIA's (AMD's, for one)",
            CAPTURE_PYTORCH,
        ));
    };
    Ok(What::Kernel(Launch {
        name: builder.name(&event.name),
        grid,
        block,
        registers,
        shared_memory: whole(arguments.shared_memory).unwrap_or(0),
        cluster: arguments.cluster.map(|sides| volume(sides).max(1)),
        carveout: None,
    }))
}

fn add_call(builder: &mut Builder, event: &Event<'_>) -> Result<()> {
    if event.name.starts_with("hip") {
        return Err(not_nvidia());
    }
    let Some(kind) = CallKind::of_function(&event.name) else {
        return Ok(());
    };
    // Thread numbers are 32 bits, which some versions print signed.
    let thread = whole::<i64>(event.tid).map(|number| number as u32);
    builder.call(
        event.span()?,
        (0, thread),
        whole(event.arguments()?.correlation),
        kind,
    )
}

fn add_link(builder: &mut Builder, event: &Event<'_>) -> Result<()> {
    let arguments = event.arguments()?;
    let Some(correlation) = whole(arguments.correlation) else {
        return Ok(());
    };
    // "No stream" is -1, signed or not.
    let stream = |value| {
        let id = whole::<u32>(value).filter(|&id| id != u32::MAX)?;
        Some(stream_key(event, &arguments, id.into()))
    };
    let record =
        whole(arguments.wait_on_cuda_event_record_corr_id).zip(stream(arguments.wait_on_stream));
    builder.link(
        (0, correlation),
        Link {
            stream: stream(arguments.stream),
            record,
        },
    )
}
