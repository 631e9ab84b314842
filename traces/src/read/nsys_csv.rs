//! The CSV of `nsys stats --report cuda_gpu_trace`. Its units are in its header.

use super::gpu_rows::{Headings, Row};
use super::table::{Header, Table};
use crate::error::Result;
use crate::trace::{Builder, Format, Trace};

const HEADINGS: Headings = Headings {
    grid: ["grdx", "grdy", "grdz"],
    block: ["blkx", "blky", "blkz"],
    registers: "reg/trd",
    shared_memory: ["stcsmem", "dymsmem"],
    bytes: "bytes",
    memory_kinds: ["srcmemkd", "dstmemkd"],
    context: "ctx",
    stream: "strm",
    kilobyte: 1000,
};

pub(super) fn recognizes(header: &Header) -> bool {
    header.has(&["start", "duration", "grdx", "name"])
}

pub(super) fn read(mut table: Table<'_>) -> Result<Trace> {
    let mut builder = Builder::new(Format::NsysCsv);
    let mut units = table.header().units();
    for heading in ["stcsmem", "dymsmem", "bytes"] {
        let Some(column) = table.header().column(heading) else {
            continue;
        };
        match units[column].to_lowercase().as_str() {
            // Older versions print bytes, and name no unit.
            "" => units[column] = "B".into(),
            "mb" | "mib" | "gb" | "gib" => builder.doubt(
                "sizes are rounded to three decimals of a large unit, which can hide shared memory; \
                 export with `--format csv:mem=B`",
            ),
            _ => {}
        }
    }
    while table.advance()? {
        // The next report of the same `nsys stats` call opens as this one did.
        if table.cell(0).starts_with("Processing [") {
            break;
        }
        if !table.at_header() {
            let name = table.named("name");
            if name.is_empty() {
                return Err(table.damaged("the row has no name, so it is cut short"));
            }
            let row = Row {
                table: &table,
                headings: &HEADINGS,
                units: &units,
            };
            row.add_to(&mut builder, &name, 0)?;
        }
    }
    builder.finish()
}
