//! Nsight Compute's CSV: a row for each metric (the details page) or each kernel (the raw page).

use std::collections::BTreeMap;

use super::table::{Header, Table};
use crate::Counters;
use crate::error::{CAPTURE_NCU, Error, Result};
use crate::kernel::Demand;
use crate::limits;
use crate::trace::volume;

/// The compute metric and then the memory metric, under the names that versions and pages give them.
const METRICS: [&[&str]; 2] = [
    &[
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "compute (sm) throughput",
        "compute (sm) [%]",
        "sm [%]",
    ],
    &[
        "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
        "dram__throughput.avg.pct_of_peak_sustained_elapsed",
        "dram throughput",
        "sol dram",
    ],
];

/// One profiled launch.
struct Sample {
    name: String,
    blocks: Option<u32>,
    shares: [Option<f64>; 2],
}

pub(super) fn recognizes(header: &Header) -> bool {
    header.has(&["id", "kernelname"])
}

pub(super) fn read(mut table: Table<'_>) -> Result<Counters> {
    let mut samples = BTreeMap::new();
    let mut name_bytes = 0;
    while table.advance()? {
        let shares = shares(&table)?;
        if shares == [None, None] {
            continue;
        }
        let key =
            ["processid", "id", "kernelname"].map(|heading| table.named(heading).into_owned());
        name_bytes += key.iter().map(String::len).sum::<usize>() + size_of::<Sample>();
        if name_bytes > limits::NAME_BYTES {
            return Err(Error::TooLarge(format!(
                "its launches take more than the limit of {} MiB",
                limits::NAME_BYTES >> 20
            )));
        }
        let name = key[2].clone();
        let sample = samples.entry(key).or_insert(Sample {
            name,
            blocks: blocks(&table),
            shares,
        });
        sample.shares = [0, 1].map(|metric| shares[metric].or(sample.shares[metric]));
    }
    let mut counters = Counters::default();
    for Sample {
        name,
        blocks,
        shares,
    } in samples.into_values()
    {
        if let [Some(compute), Some(memory)] = shares {
            counters.add(&name, blocks, Demand { compute, memory });
        }
    }
    if counters.is_empty() {
        let reason = "no kernel in it has both its SM throughput and its DRAM throughput";
        return Err(Error::unusable(reason, CAPTURE_NCU));
    }
    Ok(counters)
}

/// The metrics that this row holds.
fn shares(table: &Table<'_>) -> Result<[Option<f64>; 2]> {
    let header = table.header();
    // The raw page's row of units has no kernel.
    if table.named("kernelname").is_empty() || table.at_header() {
        return Ok([None, None]);
    }
    let metric = table.named("metricname").to_lowercase();
    let share = |names: &[&str]| {
        let column = match header.column("metricvalue") {
            Some(value) => (names.contains(&metric.as_str()) && table.named("metricunit") == "%")
                .then_some(value),
            None => names.iter().find_map(|name| header.column(name)),
        };
        let number = column
            .map(|column| table.number(column))
            .transpose()?
            .flatten();
        Ok::<_, Error>(number.map(|percent| (percent.value() / 100.0).clamp(0.0, 1.0)))
    };
    Ok([share(METRICS[0])?, share(METRICS[1])?])
}

/// The blocks in a cell like `(224, 1, 1)`.
fn blocks(table: &Table<'_>) -> Option<u32> {
    let cell = table.named("gridsize");
    let sides = cell
        .trim_matches(['(', ')'])
        .split(',')
        .map(|side| side.trim().parse().ok());
    Some(volume(
        sides.collect::<Option<Vec<u32>>>()?.try_into().ok()?,
    ))
}
