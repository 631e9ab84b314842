//! The files of `predict --out`.

use std::path::Path;

use smsched_reports::write_perfetto_trace;
use smsched_sim::Scenario;
use smsched_validation::{Layout, recording_files};

use super::detail::{Detailed, affordable_time};
use super::{Predicted, charts};
use crate::files::run_files::{self, PREDICTED, PROFILE, TRACE, TaskChart};
use crate::files::{Content, Existing, Folder};
use crate::{Input, Loaded, Result, Watcher};

/// Opens the folder. An earlier prediction may be replaced, but a measurement can't be made again.
pub(super) fn open(path: &Path, force: bool, scenario: &Scenario) -> Result<Folder> {
    let folder = Folder::create(path, Existing::replace_if(force))?;
    let mut names = run_files::recorded(&folder, &Layout::folder());
    names.extend(TaskChart::ALL.iter().flat_map(|it| it.files(scenario)));
    names.push(TRACE.into());
    folder.claim(names)?;
    Ok(folder)
}

/// Writes every file, adds a warning for whatever is left out, and says what was written.
pub(super) fn write(
    folder: &Folder,
    source: &Input,
    answer: &mut Predicted,
    watcher: &dyn Watcher,
) -> Result<String> {
    let until = affordable_time(&answer.input.scenario, &answer.prediction.run.jobs);
    let jobs = charts::jobs(answer, until);
    let charted = jobs.first().map(|(_, job)| job);
    let mut detailed = Detailed::record(answer, until, charted, watcher)?;
    answer.warnings.extend(detailed.omissions());
    charts::write(folder, answer, &detailed, &jobs, watcher)?;

    // They are a sliver of the run, which a blocks.csv would pass off as the whole.
    detailed.run.blocks = Vec::new();
    let (scenario, run) = (&answer.input.scenario, &detailed.run);
    for file in recording_files(scenario, run, &Layout::folder()) {
        folder.write(&file.name, &file.bytes)?;
    }
    folder.write_with(TRACE, |out| {
        write_perfetto_trace(scenario, run, detailed.until, out)
    })?;
    let mut earlier = run_files::recorded(folder, &Layout::folder());
    match write_inputs(folder, source, &answer.input)? {
        Inputs::Written => earlier.extend(is_replaceable(folder, PROFILE).then(|| PROFILE.into())),
        Inputs::There => {}
        Inputs::InTheWay(name) => answer.warnings.push(format!(
            "{} is not what was predicted, and is left as it is; `validate` needs a folder without it",
            folder.path().join(name).display()
        )),
    }
    folder.commit(|name| run_files::shows_a_run(name) || earlier.iter().any(|it| it == name))
}

enum Inputs {
    Written,
    There,
    InTheWay(String),
}

/// Writes the scenario and its profile, which make the folder a recording.
fn write_inputs(folder: &Folder, source: &Input, loaded: &Loaded) -> Result<Inputs> {
    let name = Layout::folder().scenario_file();
    if run_files::holds_scenario(folder, &name, &loaded.scenario) {
        return Ok(Inputs::There);
    }
    let files = run_files::inputs(loaded, name, PROFILE.into());
    let is_kept =
        |name: &str| source.is_at(&folder.path().join(name)) || !is_replaceable(folder, name);
    if let Some((name, _)) = files.iter().find(|(name, _)| is_kept(name)) {
        return Ok(Inputs::InTheWay(name.clone()));
    }
    for (name, text) in files {
        folder.write(&name, format!("{PREDICTED}{text}"))?;
    }
    Ok(Inputs::Written)
}

/// What `measure` wrote to say what it ran goes with its recording, which took `--force`.
fn is_replaceable(folder: &Folder, name: &str) -> bool {
    match folder.content(name) {
        Content::Nothing | Content::Reproducible => true,
        Content::Measurement => folder.content("jobs.csv") == Content::Measurement,
        Content::Foreign => false,
    }
}
