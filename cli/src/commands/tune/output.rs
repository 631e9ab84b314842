//! The files of `tune --out`.

use std::path::Path;

use smsched_reports::{MeasuredSize, chunk_chart_with};
use smsched_sim::{Comments, Device};

use super::Tuned;
use crate::files::{Existing, Folder};
use crate::{Error, Input, Loaded, Result};

const SCENARIO: &str = "tuned.toml";
/// Not `.toml`, which would make it one of the folder's scenarios.
const PROFILE: &str = "tuned.device.txt";
const CHART: &str = "remedies.png";
const CHUNK_CHART: &str = "chunks.png";

/// Opens the folder. An earlier answer may be replaced, unless it is the question.
pub(super) fn open(path: &Path, source: &Input, loaded: &Loaded) -> Result<Folder> {
    let tuned = path.join(SCENARIO);
    if source.is_at(&tuned) {
        let advice = "the answer would replace this scenario; choose another folder for `--out`";
        return Err(Error::in_file(&tuned, advice));
    }
    let folder = Folder::create(path, Existing::Refuse)?;
    folder.claim([SCENARIO, CHART, CHUNK_CHART])?;
    folder.claim(has_own_profile(loaded).then_some(PROFILE))?;
    Ok(folder)
}

/// Writes every file, and says what was written.
pub(super) fn write(folder: &Folder, answer: &Tuned, measured: &[MeasuredSize]) -> Result<String> {
    let (loaded, tuning) = (&answer.input, &answer.tuning);
    let mut scenario = tuning.best().scenario.clone();
    if has_own_profile(loaded) {
        scenario.device = format!("./{PROFILE}");
        folder.write(PROFILE, loaded.device.to_toml())?;
    }
    let mut comments = Comments::default();
    comments.head(super::text::headline(tuning));
    folder.write(SCENARIO, scenario.to_toml_with(&comments))?;
    folder.write(CHART, answer.chart())?;
    if let Some(png) = chunk_chart_with(tuning, measured) {
        folder.write(CHUNK_CHART, png)?;
    }
    folder.commit(|name| [PROFILE, CHUNK_CHART].contains(&name))
}

fn has_own_profile(loaded: &Loaded) -> bool {
    Device::built_in(&loaded.scenario.device).is_err()
}
