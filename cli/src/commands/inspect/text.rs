//! An inspection as text for people.

use std::fmt;

use smsched_traces::{GpuSummary, Inspection};

use super::Inspected;
use crate::table::{Table, percent, short_name};

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inspection = &self.inspection;
        if let Some(judged) = &self.judged {
            return write!(f, "{}\n\n{judged}", overview(inspection).join("\n"));
        }
        let lacks = Vec::from_iter(inspection.lacks.iter().map(|lack| format!("- {lack}")));
        let mut sections = vec![
            overview(inspection).join("\n"),
            streams(inspection).to_string(),
            kernels(inspection).to_string(),
            waits(inspection),
            format!("The file lacks:\n{}", lacks.join("\n")),
        ];
        if !inspection.ranges.is_empty() {
            sections.push(format!(
                "Its ranges, for `--job`, include `{}`.",
                inspection.ranges.join("`, `")
            ));
        }
        f.write_str(&sections.join("\n\n"))
    }
}

/// A sentence about the whole, and one about each GPU.
pub(super) fn overview(inspection: &Inspection) -> Vec<String> {
    let Inspection {
        format,
        kernels,
        copies,
        memsets,
        start,
        end,
        ..
    } = inspection;
    let whole = format!(
        "{format}, from {start} to {end}. Kernels: {kernels}, copies: {copies}, memsets: {memsets}."
    );
    [whole]
        .into_iter()
        .chain(inspection.gpus.iter().map(gpu))
        .collect()
}

fn gpu(gpu: &GpuSummary) -> String {
    let name = gpu
        .name
        .as_deref()
        .map(|name| format!(", {}", short_name(name)));
    let profile = gpu
        .profile
        .as_deref()
        .map(|profile| format!(" (profile {profile})"));
    format!(
        "GPU {}{}{}: utilization {}, concurrency {:.2} on average and {} at most.",
        gpu.id,
        name.unwrap_or_default(),
        profile.unwrap_or_default(),
        percent(gpu.utilization),
        gpu.concurrency,
        gpu.peak_concurrency,
    )
}

/// A stream's number, with its GPU and process where the trace has several.
pub(super) fn stream(inspection: &Inspection, index: usize) -> String {
    let stream = &inspection.streams[index];
    let mut name = stream.id.to_string();
    if inspection.gpus.len() > 1 {
        name += &format!(", GPU {}", stream.gpu);
    }
    if inspection
        .streams
        .iter()
        .any(|other| other.process != stream.process)
    {
        name += &format!(", process {}", stream.process.unwrap_or(0));
    }
    name
}

fn streams(inspection: &Inspection) -> Table {
    let mut table = Table::new(&[
        "Stream",
        ">Priority",
        ">Kernels",
        ">Copies and memsets",
        ">Busy",
    ]);
    for (index, each) in inspection.streams.iter().enumerate() {
        table.row([
            stream(inspection, index),
            known(each.priority),
            each.kernels.to_string(),
            each.transfers.to_string(),
            each.busy.to_string(),
        ]);
    }
    table
}

fn kernels(inspection: &Inspection) -> Table {
    let mut table = Table::new(&[
        "Kernel",
        ">Launches",
        ">Time",
        ">Longest",
        ">Grid",
        ">Block",
        ">Registers",
        ">Shared",
        ">Per SM",
    ]);
    let volume = |sides: [u32; 3]| {
        sides
            .into_iter()
            .map(u128::from)
            .product::<u128>()
            .to_string()
    };
    for kernel in &inspection.top_kernels {
        let shape = &kernel.shape;
        table.row([
            kernel.name.clone(),
            kernel.launches.to_string(),
            kernel.time.to_string(),
            kernel.longest.to_string(),
            volume(shape.grid),
            volume(shape.block),
            shape.registers.to_string(),
            format!("{} B", shape.shared_memory),
            known(shape.blocks_per_sm),
        ]);
    }
    table
}

fn waits(inspection: &Inspection) -> String {
    if inspection.waits.is_empty() {
        return "Nothing waited for longer than an ordinary launch takes.".into();
    }
    let mut table = Table::new(&[
        ">",
        ">Wait",
        ">At",
        "Stream",
        "Operation",
        "Probably waited for",
    ]);
    for (wait, rank) in inspection.waits.iter().zip(1_u32..) {
        table.row([
            rank.to_string(),
            wait.length.to_string(),
            wait.start.to_string(),
            stream(inspection, wait.stream),
            wait.operation.clone(),
            wait.explanation.clone(),
        ]);
    }
    table.to_string()
}

fn known(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "?".into(), |value| value.to_string())
}
