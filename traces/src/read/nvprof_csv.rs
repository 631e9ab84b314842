//! The CSV of `nvprof --print-gpu-trace --csv`. A row of units follows its header.

use super::gpu_rows::{Headings, Row};
use super::table::{Header, Table};
use crate::error::Result;
use crate::trace::{Builder, Format, Trace};

const HEADINGS: Headings = Headings {
    grid: ["gridx", "gridy", "gridz"],
    block: ["blockx", "blocky", "blockz"],
    registers: "registersperthread",
    shared_memory: ["staticsmem", "dynamicsmem"],
    bytes: "size",
    memory_kinds: ["srcmemtype", "dstmemtype"],
    context: "context",
    stream: "stream",
    kilobyte: 1024,
};

pub(super) fn recognizes(header: &Header) -> bool {
    header.has(&["start", "duration", "gridx", "name"])
}

pub(super) fn read(mut table: Table<'_>) -> Result<Trace> {
    let mut builder = Builder::new(Format::NvprofCsv);
    let mut units = None;
    // With `--profile-child-processes`, each process has a table of its own. They count from 0.
    let mut process = 0;
    while table.advance()? {
        if table.at_header() {
            (units, process) = (None, process + 1);
            continue;
        }
        let Some(units) = &units else {
            units = Some(table.cells());
            continue;
        };
        // Unified-memory rows lack cells, so that their name is under another heading.
        if table
            .cells()
            .iter()
            .any(|cell| cell.to_lowercase().starts_with("[unified memory"))
        {
            builder.unified_memory();
            continue;
        }
        let name = table.named("name");
        if name.is_empty() {
            return Err(table.damaged("the row has no name, so it is cut short"));
        }
        // With `--print-api-trace`, calls are listed too, and are on no stream.
        if !table.named("stream").is_empty() {
            let row = Row {
                table: &table,
                headings: &HEADINGS,
                units,
            };
            row.add_to(&mut builder, without_launch_number(&name), process)?;
        }
    }
    builder.finish()
}

/// Older versions end a kernel's name with its launch's number: `add(float*) [230]`.
fn without_launch_number(name: &str) -> &str {
    match name
        .strip_suffix(']')
        .and_then(|open| open.rsplit_once(" ["))
    {
        Some((kernel, number)) if number.parse::<u64>().is_ok() => kernel,
        _ => name,
    }
}
