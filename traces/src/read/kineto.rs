//! The JSON of PyTorch's profiler (Kineto), in the Chrome trace format. Captures are a dialect of it.

mod event;
mod objects;

use std::io::BufRead;

use serde::Deserialize;

use super::gpu_rows::{direction, is_peer};
use crate::error::{CAPTURE, CAPTURE_PYTORCH, Error, Result};
use crate::trace::{
    Builder, CallKind, Format, Gpu, Green, Launch, Link, PROFILER_STEP, StreamKey, Trace, What,
};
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
            b"smschedCapture" => take_as_capture(&mut builder, object),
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

fn take_as_capture(builder: &mut Builder, object: &[u8]) -> Result<()> {
    let head: serde_json::Value = serde_json::from_slice(object).unwrap_or_default();
    builder.format = Format::Capture;
    match &head["version"] {
        version if *version == 1 => Ok(()),
        other => Err(Error::unusable(
            format!("it is a capture of version {other}, and this smsched reads version 1"),
            "upgrade smsched",
        )),
    }
}

fn add_gpu(builder: &mut Builder, object: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Properties {
        #[serde(default)]
        id: u32,
        name: Option<String>,
        #[serde(alias = "multiProcessorCount")]
        num_sms: Option<u32>,
        #[serde(alias = "major")]
        compute_major: Option<u32>,
        #[serde(alias = "minor")]
        compute_minor: Option<u32>,
    }
    // A trace is usable without them.
    let Ok(found) = serde_json::from_slice::<Properties>(object) else {
        return Ok(());
    };
    // An AMD card claims a compute capability too, so only its name tells.
    if ["AMD", "Radeon", "Instinct"]
        .iter()
        .any(|brand| found.name.as_ref().is_some_and(|it| it.contains(brand)))
    {
        return Err(not_nvidia());
    }
    let compute_capability = found.compute_major.zip(found.compute_minor);
    builder.gpu(
        found.id,
        Gpu {
            name: found.name,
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
                peer: is_peer(&name),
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
            Some(kind) if builder.format == Format::Capture => {
                builder.call(event.span()?, thread(&event), None, kind)
            }
            Some(kind) => builder.call(event.span()?, (0, None), None, kind),
            None => Ok(()),
        },
        "user_annotation" => event
            .span()
            .map_or(Ok(()), |it| builder.range(it, thread(&event), &event.name)),
        "op" => Err(Error::unusable(
            "it is a TensorFlow timeline, which has no kernels' shapes",
            CAPTURE,
        )),
        "cpu_op" | "operator" => {
            builder.host_operators = true;
            // Older versions file their steps here.
            match event.span() {
                Ok(span) if event.name.starts_with(PROFILER_STEP) => {
                    builder.range(span, thread(&event), &event.name)
                }
                _ => Ok(()),
            }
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
    builder
        .stream(stream)
        .set_flag(whole(arguments.stream_flag));
    if let Some(sms) = whole(arguments.green_sms) {
        builder.stream(stream).green = Some(Green {
            id: stream.context,
            sms,
        });
    }
    builder.activity(event.span()?, stream, whole(arguments.correlation), what)
}

fn stream_key(event: &Event<'_>, arguments: &Arguments<'_>, id: u64) -> StreamKey {
    StreamKey {
        gpu: whole(arguments.device).or(whole(event.pid)).unwrap_or(0),
        process: whole(arguments.process).unwrap_or(0),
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
        cluster: arguments.cluster.map(|sides| sides.map(|it| it.max(1))),
        cooperative: arguments.cooperative.is_some_and(|it| it.get() == "true"),
        carveout: whole(arguments.carveout).filter(|it| *it <= 100),
    }))
}

fn add_call(builder: &mut Builder, event: &Event<'_>) -> Result<()> {
    if event.name.starts_with("hip") {
        return Err(not_nvidia());
    }
    let Some(kind) = CallKind::of_function(&event.name) else {
        return Ok(());
    };
    builder.call(
        event.span()?,
        thread(event),
        whole(event.arguments()?.correlation),
        kind,
    )
}

fn thread(event: &Event<'_>) -> (u32, Option<u32>) {
    let process = event.arguments().ok().and_then(|it| whole(it.process));
    // Thread numbers are 32 bits, which some versions print signed.
    (
        process.unwrap_or(0),
        whole::<i64>(event.tid).map(|number| number as u32),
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
    let recorded_on = stream(arguments.wait_on_stream).map(|key| StreamKey {
        context: whole(arguments.wait_on_context).unwrap_or(key.context),
        ..key
    });
    let record = whole(arguments.wait_on_cuda_event_record_corr_id).zip(recorded_on);
    builder.link(
        (whole(arguments.process).unwrap_or(0), correlation),
        Link {
            stream: stream(arguments.stream),
            record,
        },
    )
}
