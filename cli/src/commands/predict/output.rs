//! The files of `predict --out`.

use std::fs;
use std::path::Path;

use smsched_reports::{
    Window, breakdown_chart, latency_chart_with, sm_chart, write_perfetto_trace,
};
use smsched_sim::{Run, Scenario};
use smsched_validation::{Layout, recording_files};

use super::answer::Answer;
use super::detail::Detailed;
use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder, safe_names};

const TASKS_CHARTED: usize = 8;
const TRACE: &str = "trace.json";

/// Opens the folder. An earlier prediction may be replaced, but a measurement can't be made again.
pub(super) fn open(path: &Path, force: bool) -> Result<Folder> {
    let folder = Folder::create(path, Existing::Replace)?;
    let origin = fs::read_to_string(path.join("origin.txt")).unwrap_or_default();
    if !origin.lines().any(|line| line.trim() == "[model]") {
        for name in Layout::folder()
            .run_files()
            .iter()
            .map(String::as_str)
            .chain([TRACE])
        {
            Existing::replace_if(force).check(&path.join(name))?;
        }
    }
    Ok(folder)
}

/// Writes every file, adds a warning for whatever is left out, and says what was written.
pub(super) fn write(folder: &Folder, answer: &mut Answer) -> Result<String> {
    let tasks = answer.tasks_of_interest(TASKS_CHARTED);
    let mut detailed = Detailed::record(answer, tasks.first().copied())?;
    answer.warnings.extend(detailed.omissions());
    let charts = write_charts(folder, answer, &detailed, &tasks)?;

    // They are a sliver of the run, which a blocks.csv would pass off as the whole.
    detailed.run.blocks = Vec::new();
    let (scenario, run) = (&answer.loaded.scenario, &detailed.run);
    let mut written = write_recording(folder, scenario, run)?;
    folder.write_with(TRACE, |out| {
        write_perfetto_trace(scenario, run, detailed.until, out)
    })?;
    written.push(TRACE.into());
    written.extend(charts);
    Ok(format!(
        "Wrote to {}: {}",
        folder.path().display(),
        written.join(", ")
    ))
}

fn write_recording(folder: &Folder, scenario: &Scenario, run: &Run) -> Result<Vec<String>> {
    let files = recording_files(scenario, run, &Layout::folder());
    // The origin comes last in the list and goes first, to mark the rest as a prediction's.
    for file in files.iter().rev() {
        folder.write(&file.name, &file.bytes)?;
    }
    let written: Vec<String> = files.into_iter().map(|file| file.name).collect();
    // What an earlier run left would be read as part of this one.
    for name in Layout::folder().run_files() {
        let path = folder.path().join(&name);
        if !written.contains(&name) && path.is_file() {
            fs::remove_file(&path).map_err(|cause| Failure::output(&path, cause))?;
        }
    }
    Ok(written)
}

fn write_charts(
    folder: &Folder,
    answer: &Answer,
    detailed: &Detailed,
    tasks: &[usize],
) -> Result<Vec<String>> {
    let (scenario, runs) = (&answer.loaded.scenario, [&detailed.run]);
    let names = safe_names(tasks.iter().map(|&task| scenario.tasks[task].name.as_str()));
    let mut written = Vec::new();
    let mut save = |kind: &str, name: &str, png: Vec<u8>| {
        let file = format!("{kind}-{name}.png");
        folder.write(&file, png).map(|()| written.push(file))
    };
    for (&task, name) in tasks.iter().zip(&names) {
        save(
            "latency",
            name,
            latency_chart_with(scenario, task, &runs, &answer.ranges),
        )?;
        save(
            "breakdown",
            name,
            breakdown_chart(scenario, &answer.prediction, task),
        )?;
    }
    if let Some(job) = detailed.charted_job {
        let window = Window::Job {
            task: tasks[0],
            job,
        };
        save(
            "sms",
            &names[0],
            sm_chart(scenario, &answer.loaded.device, &runs, window),
        )?;
    }
    Ok(written)
}
