//! Whose a file in an output folder is, judged by what it holds. So a folder needs no list of its
//! files, and can be copied, shared by several commands, or left by an earlier release.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use smsched_reports::is_chart;
use smsched_sim::{Device, Scenario};

use super::run_files::PREDICTED;
use super::seal::Seal;

/// Far more than a chart, a page or a scenario of ours holds.
const MOST_BYTES: u64 = 64 << 20;
const TRACE_START: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n\
    {\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"tid\":";
const SWEEP_START: &str = "value,source,task,jobs,deadline_misses,latency_ns,";
const PAGE_START: &str = "# The model against recordings\n\nAn error is predicted over measured";
const PROFILE_START: &str = "# A device profile for smsched. Each constant is marked";
const ANSWER_STARTS: [&str; 5] = [
    "# Recommended: ",
    "# Nothing meets the goal",
    "# No change is worth its cost",
    "# The scenario meets the goal",
    "# The worst schedule",
];
/// The tables that a prediction has, and how each starts.
const PREDICTED_TABLES: [(&str, &str); 3] = [
    ("jobs", "task,release_ns,"),
    ("launches", "launch,task,job,"),
    ("operations", "operation,task,job,"),
];
const RECORDING_PARTS: [&str; 5] = [
    "jobs.csv",
    "launches.csv",
    "operations.csv",
    "blocks.csv",
    "origin.txt",
];

/// What would be lost with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// There is no such file, or it is a pipe or a device.
    Nothing,
    /// smsched wrote it, and can write it again.
    Reproducible,
    /// It may come from a GPU, and cannot be made again.
    Measurement,
    /// Someone else wrote it, or has changed it.
    Foreign,
}

impl Content {
    pub(super) fn of(folder: &Path, name: &str) -> Self {
        let path = folder.join(name);
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => Self::of_file(folder, name).unwrap_or(Self::Foreign),
            Ok(found) if !found.is_dir() => Self::Nothing,
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                Self::Nothing
            }
            _ => Self::Foreign,
        }
    }

    fn of_file(folder: &Path, name: &str) -> Option<Self> {
        let path = folder.join(name);
        let is_part = |part| {
            name.strip_suffix(part)
                .is_some_and(|it| it.is_empty() || it.ends_with('.'))
        };
        if RECORDING_PARTS.into_iter().any(is_part) {
            return Some(
                is_predicted(folder, name).map_or(Self::Measurement, |()| Self::Reproducible),
            );
        }
        if name == "trace.json" {
            return starts_with(&path, TRACE_START).then_some(Self::Reproducible);
        }
        let bytes = start_of(&path, MOST_BYTES)?;
        if let Some(unbroken) = seal_for(name, &bytes).and_then(|seal| seal.holds(name, &bytes)) {
            return unbroken.then_some(Self::Reproducible);
        }
        // What is left has no room for a seal, or is from a release that had none.
        if name.ends_with(".png") {
            return is_chart(&bytes).then_some(Self::Reproducible);
        }
        Self::of_text(name, str::from_utf8(&bytes).ok()?)
    }

    fn of_text(name: &str, text: &str) -> Option<Self> {
        let is_written_scenario = |text| Scenario::parse(text).is_ok_and(|it| it.to_toml() == text);
        if let Some(text) = text.strip_prefix(PREDICTED) {
            let is_written_profile = Device::parse(text).is_ok_and(|it| it.to_toml() == text);
            return (is_written_profile || is_written_scenario(text)).then_some(Self::Reproducible);
        }
        let is_ours = match name {
            "index.md" => text.starts_with(PAGE_START),
            "sweep.csv" => text.starts_with(SWEEP_START),
            "tuned.toml" | "worst.toml" => {
                ANSWER_STARTS.iter().any(|start| text.starts_with(start))
                    && is_written_scenario(text.split_once('\n')?.1)
            }
            "tuned.device.txt" | "worst.device.txt" => text.starts_with(PROFILE_START),
            // These two say what a recording measured.
            _ if name.ends_with(".toml") => {
                return is_written_scenario(text).then_some(Self::Measurement);
            }
            _ => return text.starts_with(PROFILE_START).then_some(Self::Measurement),
        };
        let is_from_gpu = |row: &str| row.split(',').nth(1) == Some("gpu");
        is_ours.then(
            || match name == "sweep.csv" && text.lines().any(is_from_gpu) {
                true => Self::Measurement,
                false => Self::Reproducible,
            },
        )
    }
}

/// The bytes to write for a file, which are sealed where its format has room for that.
pub(super) fn sealed<'a>(name: &str, content: &'a [u8]) -> Cow<'a, [u8]> {
    seal_for(name, content).map_or(content.into(), |seal| seal.applied(name, content).into())
}

fn seal_for(name: &str, content: &[u8]) -> Option<Seal> {
    match name {
        "tuned.toml" | "tuned.device.txt" | "worst.toml" | "worst.device.txt" => Some(Seal::Toml),
        _ if content.starts_with(PREDICTED.as_bytes()) => Some(Seal::Toml),
        "index.md" => Some(Seal::Markdown),
        _ => name.ends_with(".png").then_some(Seal::Png),
    }
}

/// Whether the folder's origin names the model, and a table has the rows that it states.
fn is_predicted(folder: &Path, name: &str) -> Option<()> {
    let origin = String::from_utf8(start_of(&folder.join("origin.txt"), MOST_BYTES)?).ok()?;
    let says = |line: &str| origin.lines().any(|it| it.trim() == line);
    let is_stated = |&(table, start): &(&str, &str)| {
        let path = folder.join(name);
        let rows = || csv::Reader::from_path(&path).map(|it| it.into_byte_records().count());
        name.strip_suffix(".csv") == Some(table)
            && starts_with(&path, start)
            && rows().is_ok_and(|rows| says(&format!("{table} = {rows}")))
    };
    (says("[model]") && (name == "origin.txt" || PREDICTED_TABLES.iter().any(is_stated)))
        .then_some(())
}

fn starts_with(path: &Path, start: &str) -> bool {
    start_of(path, start.len() as u64).is_some_and(|bytes| bytes == start.as_bytes())
}

fn start_of(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for its writer.
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
