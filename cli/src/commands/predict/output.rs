//! The files of `predict --out`.

use std::path::Path;

use smsched_reports::write_perfetto_trace;
use smsched_sim::{Device, Scenario};
use smsched_validation::{Layout, recording_files};

use super::answer::Answer;
use super::charts;
use super::detail::{Detailed, affordable_time};
use crate::failure::Result;
use crate::files::run_files::{self, PROFILE, TRACE, TaskChart};
use crate::files::{Content, Existing, Folder};
use crate::source::ScenarioArgs;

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
pub(super) fn write(folder: &Folder, source: &ScenarioArgs, answer: &mut Answer) -> Result<String> {
    let until = affordable_time(&answer.loaded.scenario, &answer.prediction.run.jobs);
    let jobs = charts::jobs(answer, until);
    let mut detailed = Detailed::record(answer, until, jobs.first().map(|(_, job)| job))?;
    answer.warnings.extend(detailed.omissions());
    charts::write(folder, answer, &detailed, &jobs)?;

    // They are a sliver of the run, which a blocks.csv would pass off as the whole.
    detailed.run.blocks = Vec::new();
    let (scenario, run) = (&answer.loaded.scenario, &detailed.run);
    for file in recording_files(scenario, run, &Layout::folder()) {
        folder.write(&file.name, &file.bytes)?;
    }
    folder.write_with(TRACE, |out| {
        write_perfetto_trace(scenario, run, detailed.until, out)
    })?;
    let mut earlier = run_files::recorded(folder, &Layout::folder());
    earlier.extend(inputs_of_another_measurement(folder, source, scenario));
    folder.commit(|name| run_files::shows_a_run(name) || earlier.iter().any(|it| it == name))
}

/// What `measure` wrote to say what it ran, unless this prediction may have read that.
fn inputs_of_another_measurement(
    folder: &Folder,
    source: &ScenarioArgs,
    scenario: &Scenario,
) -> Vec<String> {
    let name = Layout::folder().scenario_file();
    if folder.content("jobs.csv") != Content::Measurement
        || source.is_at(&folder.path().join(&name))
        || run_files::holds_scenario(folder, &name, scenario)
    {
        return Vec::new();
    }
    let profile = Device::built_in(&scenario.device).map(|_| PROFILE.to_owned());
    [name].into_iter().chain(profile).collect()
}
