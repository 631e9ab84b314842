//! The charts of `measure --out`: the model against the GPU.

use smsched_reports::{Window, latency_chart, sm_chart};
use smsched_sim::{Detail, Run, Time, simulate};

use super::output::Output;
use crate::commands::seeded;
use crate::files::run_files::TaskChart;
use crate::summary::by_urgency;
use crate::{Loaded, Result};

const TASKS_CHARTED: usize = 8;

/// Draws the latency of the urgent tasks and, where blocks were recorded, the SMs during one job.
pub(super) fn draw(
    output: &Output,
    loaded: &Loaded,
    first: &Run,
    pooled: &Run,
    seed: u64,
    detail: &Detail,
) -> Result {
    let (scenario, device) = (&loaded.scenario, &loaded.device);
    let mut tasks = by_urgency(scenario);
    let urgent = tasks
        .iter()
        .filter(|&&task| !scenario.tasks[task].is_background())
        .count();
    tasks.truncate(urgent.clamp(1, TASKS_CHARTED));
    let job = tasks
        .first()
        .and_then(|&task| typical_job(first, task, detail));

    let mut options = seeded(Some(seed));
    if let Some((_, until)) = job {
        options.detail = Detail::until(until, until);
    }
    let model = simulate(scenario, device, &options)
        .map_err(|error| loaded.failure(&error))?
        .run;
    for &task in &tasks {
        let png = latency_chart(scenario, task, &[&model, pooled]);
        output.write_chart(TaskChart::Latency, scenario, task, png)?;
    }
    if let Some((window, _)) = job {
        let png = sm_chart(scenario, device, &[&model, first], window);
        output.write_chart(TaskChart::Sms, scenario, tasks[0], png)?;
    }
    output.commit()
}

/// Of the first jobs whose blocks were recorded, the one of median latency, and how far the model
/// must record to show it.
fn typical_job(run: &Run, task: usize, detail: &Detail) -> Option<(Window, Time)> {
    const CANDIDATES: usize = 9;
    let recorded = detail.blocks_until.min(detail.operations_until);
    let jobs = (0..).zip(run.jobs.iter().filter(|job| job.task == task));
    let mut jobs: Vec<_> = jobs
        .filter(|(_, job)| !job.dropped && job.end <= recorded)
        .take(CANDIDATES)
        .collect();
    jobs.sort_by_key(|(_, job)| job.latency());
    let &(number, job) = jobs
        .get(jobs.len() / 2)
        .filter(|_| !run.blocks.is_empty())?;
    // The model's job may be the longer, and the chart may go on to the deadline.
    Some((
        Window::Job { task, job: number },
        job.end + job.latency() * 3,
    ))
}
