//! One recording's charts, with the model beside the GPU.

use smsched_reports::{Window, latency_chart, sm_chart};
use smsched_sim::{Detail, Device, Run, Time};
use smsched_validation::{Class, Recording};

use crate::Result;
use crate::files::{Folder, safe_names};

/// What the model must record to be drawn beside the recorded blocks.
pub(super) fn detail(recording: &Recording) -> Detail {
    let Some((run, window)) = window(recording) else {
        return Detail::JOBS;
    };
    let until = match window {
        _ if Class::of(&recording.scenario) == Class::SingleJob => Time::MAX,
        // The model draws its own jitter, so its job may be released up to a period later.
        Window::Job { task, .. } => {
            covered_until(run)
                + recording
                    .scenario
                    .period_of(&recording.scenario.tasks[task])
                    .unwrap_or_default()
        }
        _ => covered_until(run),
    };
    Detail::until(until, until)
}

/// Writes the charts, and returns each one's caption and file name.
pub(super) fn write(
    folder: &Folder,
    stem: &str,
    recording: &Recording,
    device: &Device,
    model: &Run,
) -> Result<Vec<(String, String)>> {
    let scenario = &recording.scenario;
    let mut pooled = Run::new(recording.runs[0].origin.clone());
    pooled
        .jobs
        .extend(recording.runs.iter().flat_map(|run| &run.jobs));
    let mut charts = Vec::new();
    let names = safe_names(scenario.tasks.iter().map(|task| task.name.as_str()));
    for ((index, task), name) in scenario.tasks.iter().enumerate().zip(names) {
        if !task.is_background() && task.jobs != Some(1) {
            let file = format!("{stem}.latency-{name}.png");
            folder.write(&file, latency_chart(scenario, index, &[model, &pooled]))?;
            charts.push((format!("latency of {}", task.name), file));
        }
    }
    if let Some((run, window)) = window(recording) {
        let file = format!("{stem}.sms.png");
        folder.write(&file, sm_chart(scenario, device, &[model, run], window))?;
        charts.push(("SMs".into(), file));
    }
    Ok(charts)
}

/// The first run with blocks, and the part of it to draw: the last urgent job that they cover.
fn window(recording: &Recording) -> Option<(&Run, Window)> {
    let run = recording.runs.iter().find(|run| !run.blocks.is_empty())?;
    let until = covered_until(run);
    let covered = |task: usize| {
        let jobs = (0..).zip(run.jobs.iter().filter(|job| job.task == task));
        let (job, _) = jobs
            .filter(|(_, job)| !job.dropped && job.end <= until)
            .last()?;
        Some(Window::Job { task, job })
    };
    let task = recording
        .scenario
        .tasks
        .iter()
        .position(|task| !task.is_background());
    Some((run, task.and_then(covered).unwrap_or(Window::Whole)))
}

/// The run holds the blocks of every launch that was called before this.
fn covered_until(run: &Run) -> Time {
    let calls = run
        .blocks
        .iter()
        .map(|block| run.operations[block.operation].called);
    let last = calls.max().unwrap_or_default();
    let launches = run.operations.iter().filter(|op| op.kernel().is_some());
    let whole = run.blocks.len() as u64 >= run.blocks_run;
    let next = launches
        .map(|op| op.called)
        .filter(|called| *called > last)
        .min();
    // A bulk launch's blocks go on long after the recording of calls has stopped.
    let end = run
        .blocks
        .iter()
        .map(|block| block.end)
        .max()
        .filter(|_| whole);
    next.or(end).unwrap_or(last)
}
