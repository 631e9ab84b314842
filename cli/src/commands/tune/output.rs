//! The files of `tune --out`.

use std::path::Path;

use smsched_reports::chunk_chart_with;
use smsched_tune::MeasuredSize;

use super::Tuned;
use crate::files::{Existing, Folder, ScenarioFile};
use crate::{Input, Loaded, Result};

const SCENARIO: ScenarioFile = ScenarioFile("tuned");
const CHART: &str = "remedies.png";
const CHUNK_CHART: &str = "chunks.png";

pub(super) fn open(path: &Path, source: &Input, loaded: &Loaded) -> Result<Folder> {
    let folder = Folder::create(path, Existing::Refuse)?;
    SCENARIO.claim(&folder, source, loaded)?;
    folder.claim([CHART, CHUNK_CHART])?;
    Ok(folder)
}

/// Writes every file, and says what was written.
pub(super) fn write(folder: &Folder, answer: &Tuned, measured: &[MeasuredSize]) -> Result<String> {
    let (loaded, tuning) = (&answer.input, &answer.tuning);
    let mut head = super::text::headline(tuning);
    if tuning.best().chunk_size.is_some() {
        head += "\nFor another goal, tune the original again: advice for this file would take each chunk for a whole grid.";
    }
    if !tuning.settings.measured.is_empty() {
        head += "\nThe choice rests on measurements, which `predict` does not have.";
    }
    SCENARIO.write(folder, loaded, tuning.best().scenario.clone(), head)?;
    folder.write(CHART, answer.chart())?;
    if let Some(png) = chunk_chart_with(tuning, measured) {
        folder.write(CHUNK_CHART, png)?;
    }
    folder.commit(|name| name == CHUNK_CHART || name == SCENARIO.profile())
}
