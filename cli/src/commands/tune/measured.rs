//! The file of `--measured`: what the real program gave with some chunk sizes.

use std::collections::BTreeMap;
use std::path::Path;

use smsched_sim::spreadsheet::{DecimalMark, delimiter, line_of, number};
use smsched_sim::wording::quoted;
use smsched_sim::{Latencies, Time};
use smsched_tune::{MeasuredSize, Tuning};

use crate::files::Text;
use crate::{Error, Result};

const COLUMNS: [&str; 3] = ["chunk_size", "latency_ns", "throughput"];
/// The likeness from which a heading is a mistyped `throughput`. `thread_count` stays below it.
const MISTYPED: f64 = 0.85;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Timings {
    /// Each once, and in order.
    pub(super) sizes: Vec<MeasuredSize>,
    /// Warnings of a size with too few jobs for the percentile, and of a column that goes unread.
    pub(super) few_jobs: Option<String>,
    pub(super) mistyped: Option<String>,
}

/// Its rows are jobs, whose latency is taken at `percentile`.
pub(super) fn read(path: &Path, percentile: f64) -> Result<Timings> {
    let text = Text::read(path, "table of measurements")?.text;
    parse(&text, percentile).map_err(|cause| Error::in_file(path, cause))
}

/// A warning where the sizes change nothing that the user sees, or speak against the choice in vain.
pub(super) fn unused(sizes: &[MeasuredSize], tuning: &Tuning, is_drawn: bool) -> Option<String> {
    let best = tuning.best();
    let deadline = best.predicted.tightest()?.deadline?;
    let is_late = |it: &&MeasuredSize| Some(it.size) == best.chunk_size && it.latency > deadline;
    if sizes.is_empty() || !tuning.settings.measured.is_empty() {
        None
    } else if let Some(late) = sizes.iter().find(is_late).filter(|_| tuning.feasible()) {
        Some(format!(
            "your program took {} with launches of {} blocks, and so missed its deadline; with `--correct`, the choice heeds that",
            late.latency, late.size
        ))
    } else if !is_drawn {
        Some("`--measured` does nothing without `--out` or `--correct`".into())
    } else {
        let has_chunks = tuning.options.iter().any(|it| it.chunk_size.is_some());
        (!has_chunks).then(|| "`--measured` is not drawn, since no option has chunks".into())
    }
}

fn parse(text: &str, percentile: f64) -> Result<Timings, String> {
    let delimiter = delimiter(text);
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    let rows: Vec<_> = (reader.from_reader(text.as_bytes()).into_records())
        .collect::<Result<_, csv::Error>>()
        .map_err(|error| error.to_string())?;
    let mut rows = rows
        .iter()
        .filter(|row| row.iter().any(|cell| !cell.is_empty()));
    let header = rows.find_map(|row| {
        let [size, latency, kept] =
            COLUMNS.map(|name| row.iter().position(|it| it.eq_ignore_ascii_case(name)));
        Some((row, [Some(size?), Some(latency?), kept]))
    });
    let (header, columns) = header
        .ok_or("it needs a header with `chunk_size` and `latency_ns`, and perhaps `throughput`")?;
    let mistyped = header.iter().find(|it| is_like_throughput(it));
    let mistyped = mistyped.filter(|_| columns[2].is_none()).map(|cell| {
        let cell = quoted(cell);
        format!("`--measured` ignores the column {cell}; call it `throughput` to have it read")
    });
    let shown = rows.clone().flatten().find_map(DecimalMark::shown_by);
    let mark = shown.unwrap_or(DecimalMark::usual_with(delimiter));

    let mut sizes = BTreeMap::<u32, (Vec<Time>, Vec<f64>)>::new();
    // Files that were joined repeat their header.
    for row in rows.filter(|row| *row != header) {
        let line = || {
            line_of(
                text.as_bytes(),
                row.position().map_or(0, |at| at.byte() as usize),
            )
        };
        let is_thousands = |cell: &str| cell.len() == 3 && cell.parse::<u16>().is_ok();
        if row.get(header.len()).is_some_and(is_thousands) {
            return Err(format!(
                "line {} has more cells than the header; write numbers without separators",
                line()
            ));
        }
        let cell = |index: usize| columns[index].and_then(|at| row.get(at)).unwrap_or("");
        let value = |index: usize, most: f64| {
            let (text, scale) = cell(index)
                .strip_suffix('%')
                .map_or((cell(index), 1.0), |it| (it, 0.01));
            let value = number(text, mark).map(|it| it.value() * scale);
            value.filter(|it| *it > 0.0 && *it <= most).ok_or_else(|| {
                format!(
                    "line {}: `{}` must be a number above 0 and up to {most}, not `{:.40}`",
                    line(),
                    COLUMNS[index],
                    cell(index)
                )
            })
        };
        let (jobs, kept) = sizes
            .entry(value(0, u32::MAX.into())?.ceil() as u32)
            .or_default();
        jobs.push(Time::from_nanos(value(1, 1e12)? as u64));
        if !cell(2).is_empty() {
            kept.push(value(2, 10.0).map_err(|it| it + "; write 0.9 or 90%")?);
        }
    }
    if sizes.is_empty() {
        return Err("it has no rows below its header".into());
    }
    let is_short = |jobs: usize| percentile < 100.0 && jobs as f64 * (100.0 - percentile) < 99.99;
    let short = sizes.iter().find(|(_, (jobs, _))| is_short(jobs.len()));
    let few_jobs = short.map(|(size, (jobs, _))| {
        format!(
            "`--measured` has too few rows for p{percentile}: {} of size {size}. Unless those are that percentile already, the corrected latencies are too low",
            jobs.len()
        )
    });
    let point = |(size, (jobs, kept)): (u32, (Vec<Time>, Vec<f64>))| {
        let mut point = MeasuredSize::new(size, Latencies::from_iter(jobs).percentile(percentile));
        point.throughput = (!kept.is_empty()).then(|| kept.iter().sum::<f64>() / kept.len() as f64);
        point
    };
    Ok(Timings {
        sizes: sizes.into_iter().map(point).collect(),
        few_jobs,
        mistyped,
    })
}

/// That column is optional, so its figures would go unread under a wrong heading.
fn is_like_throughput(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    heading.contains(COLUMNS[2]) || strsim::jaro_winkler(&heading, COLUMNS[2]) >= MISTYPED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_as_a_spreadsheet_saves_it() {
        let clean = parse(
            "chunk_size,latency_ns,throughput\n528,3000,0.5\n264,1000,\n528,2000,0.5\n",
            100.0,
        )
        .unwrap();
        let sizes = Vec::from_iter(
            (clean.sizes.iter()).map(|it| (it.size, it.latency.nanos(), it.throughput)),
        );
        assert_eq!(sizes, [(264, 1000, None), (528, 3000, Some(0.5))]);
        let saved = "My runs;;\r\nThroughput;Latency_ns;Chunk_size\r\n0,5;3.000;528\r\n;;\r\nThroughput;Latency_ns;Chunk_size\r\n;1.000;264\r\n50%;2000;528";
        assert_eq!(parse(saved, 100.0).unwrap(), clean);
    }

    #[test]
    fn a_bad_table_is_refused_with_the_cause() {
        let error = |text| parse(text, 99.0).unwrap_err();
        assert!(error("size,time\n1,2").contains("needs a header"));
        assert!(error("chunk_size,latency_ns\n8,1,600,000").contains("more cells"));
        assert!(error("chunk_size,latency_ns\n").contains("no rows"));
        for end in ["\n", "\r\n", "\r"] {
            let text = ["chunk_size,latency_ns", "8,1", "", "8,fast"].join(end);
            let error = parse(&text, 99.0).unwrap_err();
            assert!(error.starts_with("line 4: `latency_ns` must be"), "{error}");
        }
    }

    #[test]
    fn a_mistyped_throughput_is_named_and_other_columns_are_ignored() {
        let with = |more| parse(&format!("chunk_size,latency_ns,{more}\n8,1000,0.5"), 99.0);
        for wrong in ["troughput", "Throughput %", "THRUPUT", "bulk_throughput"] {
            let warning = with(wrong).unwrap().mistyped.unwrap();
            assert!(warning.contains(&format!("`{wrong}`; call it `throughput`")));
        }
        for fine in ["threads", "thread_count", "output", "throughput,troughput"] {
            assert_eq!(with(fine).unwrap().mistyped, None);
        }
    }
}
