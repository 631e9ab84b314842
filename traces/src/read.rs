//! Recognizes a file by its content, and hands it to its format's reader.

mod gpu_rows;
mod kineto;
mod ncu_csv;
mod nsys_csv;
mod nsys_sqlite;
mod nvprof_csv;
mod source;
mod table;

use std::path::Path;

use smsched_sim::spreadsheet::Number;

use crate::error::{
    CAPTURE, CAPTURE_NCU, CAPTURE_NSYS, CAPTURE_NVPROF, CAPTURE_PYTORCH, Error, Result,
};
use crate::{Counters, Trace};
use source::Source;
use table::{Header, Table};

const SQLITE: &[u8] = b"SQLite format 3\0";

impl Trace {
    /// Reads a capture, PyTorch profiler JSON, Nsight Systems SQLite or CSV, or nvprof CSV, gzipped or not.
    ///
    /// The file is streamed: only GPU operations and CUDA calls are kept. `progress` is told the
    /// share done, from 0 to 1.
    ///
    /// # Errors
    /// Where the file is of another kind, damaged, past a limit, or holds no NVIDIA GPU's kernels.
    pub fn read(path: &Path, progress: &dyn Fn(f64)) -> Result<Self> {
        let source = Source::open(path, progress)?;
        refuse_other_kinds(source.head())?;
        if source.head().starts_with(SQLITE) {
            return source.with_file(|file| nsys_sqlite::read(file, progress));
        }
        if kineto::recognizes(source.head()) {
            return kineto::read(source.into_stream());
        }
        let unknown = unknown_trace(source.head());
        let known = |header: &Header| {
            nsys_csv::recognizes(header)
                || nvprof_csv::recognizes(header)
                || ncu_csv::recognizes(header)
        };
        match Table::open(source, known)? {
            Some(table) if nsys_csv::recognizes(table.header()) => nsys_csv::read(table),
            Some(table) if nvprof_csv::recognizes(table.header()) => nvprof_csv::read(table),
            Some(_) => Err(Error::unusable(
                "it is a Nsight Compute CSV, which has no timeline",
                format!("give it to `smsched import --ncu`, beside a trace; {CAPTURE_NSYS}"),
            )),
            None => Err(unknown),
        }
    }
}

impl Counters {
    /// Reads a Nsight Compute CSV, of its details page or its raw page, gzipped or not.
    ///
    /// # Errors
    /// Where the file is of another kind, or has no kernel with both its SM and DRAM throughput.
    pub fn read(path: &Path, progress: &dyn Fn(f64)) -> Result<Self> {
        let source = Source::open(path, progress)?;
        refuse_other_kinds(source.head())?;
        match Table::open(source, ncu_csv::recognizes)? {
            Some(table) => ncu_csv::read(table),
            None => Err(Error::unusable(
                "it is not a Nsight Compute CSV",
                CAPTURE_NCU,
            )),
        }
    }
}

/// Refuses what profilers and archivers write and only they can read.
fn refuse_other_kinds(head: &[u8]) -> Result<()> {
    let starts = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
    let (reason, advice) = match () {
        () if head.trim_ascii().is_empty() => ("it is empty", CAPTURE_NSYS),
        () if starts(&[b"NVIDIA Tegra Profiler", b"NVIDIA Nsight Systems"]) => (
            "it is a Nsight Systems report, which only nsys can read",
            "export it with:\n  nsys export --type sqlite report.nsys-rep",
        ),
        () if starts(&[b"NVR\0"]) => (
            "it is a Nsight Compute report, which only ncu can read",
            "export it for `smsched import --ncu` with:\n  ncu --import report.ncu-rep --csv > counters.csv",
        ),
        () if starts(&[
            b"PK\x03\x04",
            b"BZh",
            b"\xfd7zXZ",
            b"\x28\xb5\x2f\xfd",
            b"\x1f\x8b",
        ]) || head.get(257..262) == Some(b"ustar") =>
        {
            (
                "it is an archive or a workbook",
                "unpack it, or save it as CSV; only a single gzipped file is read as it is",
            )
        }
        () if starts(&[b"version https://git-lfs"]) => (
            "it is a Git LFS pointer, not the file itself",
            "fetch the file with:\n  git lfs pull",
        ),
        () => return Ok(()),
    };
    Err(Error::unusable(reason, advice))
}

fn unknown_trace(head: &[u8]) -> Error {
    let text = String::from_utf8_lossy(head).to_lowercase();
    match () {
        () if text.contains("nvprof") || text.contains("== profiling result") => Error::unusable(
            "it is nvprof's output, but not the CSV that lists each kernel's start",
            CAPTURE_NVPROF,
        ),
        () if text.contains("time (%)") || text.contains("corrid") => Error::unusable(
            "it is a report of `nsys stats`, but not the CSV that lists each kernel's start and shape",
            "make that with:\n  nsys stats --report cuda_gpu_trace --format csv:mem=B report.nsys-rep > trace.csv",
        ),
        () => Error::unusable(
            "it is not a capture, PyTorch profiler JSON, Nsight Systems SQLite or CSV, or nvprof CSV",
            format!("{CAPTURE}\nor, in PyTorch, {CAPTURE_PYTORCH}"),
        ),
    }
}

/// `number` times `unit`, rounded, in integers: timestamps have more digits than an `f64` keeps.
fn scaled(number: Number, unit: u64) -> Option<i64> {
    let product = number.digits.checked_mul(unit.into())?;
    let power = 10_i128.checked_pow(number.exponent.unsigned_abs());
    let value = match (number.exponent, power) {
        (..0, None) => 0,
        (..0, Some(power)) => product.checked_add(power / 2)?.div_euclid(power),
        (_, power) => product.checked_mul(power?)?,
    };
    value.try_into().ok()
}
