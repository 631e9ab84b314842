//! Nsight Compute's CSV: a row for each metric (the details page) or each kernel (the raw page).

use std::collections::BTreeMap;

use super::table::{Header, Table};
use crate::Counters;
use crate::error::{CAPTURE_NCU, Error, Result};
use crate::kernel::{Metric, Sample};
use crate::limits;
use crate::trace::volume;

/// Each metric under the names that versions and pages give it.
const METRICS: &[(Metric, &[&str])] = &[
    (
        Metric::Sm,
        &[
            "sm__throughput.avg.pct_of_peak_sustained_elapsed",
            "compute (sm) throughput",
            "compute (sm) [%]",
            "sm [%]",
        ],
    ),
    (
        Metric::Dram,
        &[
            "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
            "dram__throughput.avg.pct_of_peak_sustained_elapsed",
            "dram throughput",
            "sol dram",
        ],
    ),
    (
        Metric::L1,
        &[
            "l1tex__throughput.avg.pct_of_peak_sustained_active",
            "l1/tex cache throughput",
        ],
    ),
    (
        Metric::L2,
        &[
            "lts__throughput.avg.pct_of_peak_sustained_elapsed",
            "l2 cache throughput",
        ],
    ),
    (
        Metric::Issue,
        &[
            "sm__issue_active.avg.pct_of_peak_sustained_elapsed",
            "sm: issue active",
        ],
    ),
    (
        Metric::Special,
        &[
            "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed",
            "sm: inst executed pipe xu",
        ],
    ),
    (
        Metric::Fp64,
        &[
            "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed",
            "sm: pipe fp64 cycles active",
        ],
    ),
    (
        Metric::Tensor,
        &[
            "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
            "sm: pipe tensor cycles active",
        ],
    ),
    (Metric::Duration, &["gpu__time_duration.sum", "duration"]),
    (
        Metric::ElapsedCycles,
        &["gpc__cycles_elapsed.max", "elapsed cycles"],
    ),
    (
        Metric::ActiveCycles,
        &["sm__cycles_active.avg", "sm active cycles"],
    ),
    (Metric::BytesRead, &["dram__bytes_read.sum"]),
    (Metric::BytesWritten, &["dram__bytes_write.sum"]),
    (Metric::BytesLoaded, &["l1tex__m_xbar2l1tex_read_bytes.sum"]),
    (
        Metric::BytesStored,
        &["l1tex__m_l1tex2xbar_write_bytes.sum"],
    ),
    (Metric::Loads, &["smsp__inst_executed_op_global_ld.sum"]),
    (
        Metric::WarpCycles,
        &[
            "smsp__average_warp_latency_per_inst_issued.ratio",
            "warp cycles per issued instruction",
        ],
    ),
    (
        Metric::FixedWait,
        &[
            "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio",
            "stall wait",
        ],
    ),
    (
        Metric::BranchWait,
        &[
            "smsp__average_warps_issue_stalled_branch_resolving_per_issue_active.ratio",
            "stall branch resolving",
        ],
    ),
    (
        Metric::FetchWait,
        &[
            "smsp__average_warps_issue_stalled_no_instruction_per_issue_active.ratio",
            "stall no instruction",
        ],
    ),
    (
        Metric::ShortWait,
        &[
            "smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio",
            "stall short scoreboard",
        ],
    ),
    (
        Metric::BarrierWait,
        &[
            "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio",
            "stall barrier",
        ],
    ),
    (
        Metric::LoadWait,
        &[
            "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio",
            "stall long scoreboard",
        ],
    ),
    (
        Metric::LoadThrottle,
        &[
            "smsp__average_warps_issue_stalled_lg_throttle_per_issue_active.ratio",
            "stall lg throttle",
        ],
    ),
    (
        Metric::SharedThrottle,
        &[
            "smsp__average_warps_issue_stalled_mio_throttle_per_issue_active.ratio",
            "stall mio throttle",
        ],
    ),
    (
        Metric::PipeThrottle,
        &[
            "smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio",
            "stall math pipe throttle",
        ],
    ),
    (
        Metric::NotSelected,
        &[
            "smsp__average_warps_issue_stalled_not_selected_per_issue_active.ratio",
            "stall not selected",
        ],
    ),
];

pub(super) fn recognizes(header: &Header) -> bool {
    header.has(&["id", "kernelname"])
}

pub(super) fn read(mut table: Table<'_>) -> Result<Counters> {
    let mut launches = BTreeMap::new();
    let (mut name_bytes, mut units) = (0, Vec::new());
    while table.advance()? {
        // The raw page's row of units has no kernel.
        if table.named("kernelname").is_empty() {
            units = table.cells();
            continue;
        }
        let values = values(&table, &units)?;
        if values.is_empty() {
            continue;
        }
        let key =
            ["processid", "id", "kernelname"].map(|heading| table.named(heading).into_owned());
        if !launches.contains_key(&key) {
            name_bytes += key.iter().map(String::len).sum::<usize>() + size_of::<Sample>();
        }
        if name_bytes > limits::NAME_BYTES {
            return Err(Error::TooLarge(format!(
                "its launches take more than the limit of {} MiB",
                limits::NAME_BYTES >> 20
            )));
        }
        let (_, sample) = launches
            .entry(key)
            .or_insert((blocks(&table), Sample::default()));
        values
            .into_iter()
            .for_each(|(metric, value)| sample.set(metric, value));
    }
    let mut counters = Counters::default();
    for ([_, _, name], (blocks, mut sample)) in launches {
        // A Jetson counts nothing at its memory. All that reaches it passes the L2 cache.
        if let (None, Some(share)) = (sample.get(Metric::Dram), sample.get(Metric::L2)) {
            sample.set(Metric::Dram, share);
        }
        if sample
            .get(Metric::Sm)
            .and(sample.get(Metric::Dram))
            .is_some()
        {
            counters.add(&name, blocks, sample);
        }
    }
    if counters.is_empty() {
        let reason = "no kernel in it has both its SM throughput and its DRAM or L2 throughput";
        return Err(Error::unusable(reason, CAPTURE_NCU));
    }
    Ok(counters)
}

/// The metrics that this row holds.
fn values(table: &Table<'_>, units: &[String]) -> Result<Vec<(Metric, f64)>> {
    let (header, mut values) = (table.header(), Vec::new());
    if table.at_header() {
        return Ok(values);
    }
    let (name, unit) = (
        table.named("metricname").to_lowercase(),
        table.named("metricunit"),
    );
    for &(metric, names) in METRICS {
        let (column, unit) = match header.column("metricvalue") {
            Some(value) => (names.contains(&name.as_str()).then_some(value), &*unit),
            None => {
                let column = names.iter().find_map(|name| header.column(name));
                (
                    column,
                    column
                        .and_then(|it| units.get(it))
                        .map_or("%", String::as_str),
                )
            }
        };
        if let Some((column, scale)) = column.zip(scale(metric, unit.trim()))
            && let Some(number) = table.number(column)?
        {
            let most = if unit == "%" { 1.0 } else { 1e18 };
            values.push((metric, (number.value() * scale).clamp(0.0, most)));
        }
    }
    Ok(values)
}

/// What one of this unit is in the metric's own; none where it is a unit of something else.
fn scale(metric: Metric, unit: &str) -> Option<f64> {
    use Metric::*;
    let units: &[(&str, f64)] = match metric {
        Duration => &[
            ("ns", 1e-3),
            ("nsecond", 1e-3),
            ("us", 1.0),
            ("usecond", 1.0),
            ("ms", 1e3),
            ("msecond", 1e3),
            ("s", 1e6),
            ("second", 1e6),
        ],
        ElapsedCycles | ActiveCycles => &[("cycle", 1.0)],
        BytesRead | BytesWritten | BytesLoaded | BytesStored => &[
            ("byte", 1.0),
            ("Kbyte", 1e3),
            ("Mbyte", 1e6),
            ("Gbyte", 1e9),
        ],
        Sm | Dram | L1 | L2 | Issue | Special | Fp64 | Tensor => &[("%", 0.01)],
        _ => &[("inst", 1.0), ("cycle", 1.0)],
    };
    units
        .iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, scale)| *scale)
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
