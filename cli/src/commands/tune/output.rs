//! The files of `tune --out`.

use std::fs;
use std::path::Path;

use smsched_reports::{MeasuredSize, chunk_chart_with, tuning_chart};
use smsched_sim::{Comments, Device};
use smsched_tune::Tuning;

use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder};
use crate::source::{Loaded, ScenarioArgs};

const SCENARIO: &str = "tuned.toml";
/// Not `.toml`, which would make it one of the folder's scenarios.
const PROFILE: &str = "tuned.device.txt";
const CHUNK_CHART: &str = "chunks.png";

/// Opens the folder. An earlier answer may be replaced, unless it is the question.
pub(super) fn open(path: &Path, source: &ScenarioArgs) -> Result<Folder> {
    let tuned = path.join(SCENARIO);
    if source.is_at(&tuned) {
        let advice = "the answer would replace this scenario; choose another folder for `--out`";
        return Err(Failure::in_file(&tuned, advice));
    }
    Folder::create(path, Existing::Replace)
}

/// Writes every file, and says what was written.
pub(super) fn write(
    folder: &Folder,
    loaded: &Loaded,
    tuning: &Tuning,
    measured: &[MeasuredSize],
) -> Result<String> {
    let mut scenario = tuning.best().scenario.clone();
    let mut files = Vec::new();
    if Device::built_in(&scenario.device).is_err() {
        scenario.device = format!("./{PROFILE}");
        files.push((PROFILE, loaded.device.to_toml().into_bytes()));
    }
    let mut comments = Comments::default();
    comments.head(super::text::headline(tuning));
    files.push((SCENARIO, scenario.to_toml_with(&comments).into_bytes()));
    files.push(("remedies.png", tuning_chart(tuning)));
    let stale = folder.path().join(CHUNK_CHART);
    match chunk_chart_with(tuning, measured) {
        Some(png) => files.push((CHUNK_CHART, png)),
        // An earlier run's would pass for part of this answer.
        None if stale.is_file() => {
            fs::remove_file(&stale).map_err(|it| Failure::output(&stale, it))?
        }
        None => {}
    }
    for (name, bytes) in &files {
        folder.write(name, bytes)?;
    }
    let names = Vec::from_iter(files.iter().map(|(name, _)| *name));
    Ok(format!(
        "Wrote to {}: {}",
        folder.path().display(),
        names.join(", ")
    ))
}
