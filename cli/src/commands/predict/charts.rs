//! The charts of `predict --out`, and which jobs they show.

use smsched_reports::{Window, breakdown_chart, kernel_chart_on, sm_chart, sm_chart_span};
use smsched_sim::{Job, Time};

use super::Predicted;
use super::detail::Detailed;
use crate::files::Folder;
use crate::files::run_files::TaskChart;
use crate::{Result, Watcher};

const TASKS_CHARTED: usize = 8;
/// Each after the first takes a further run.
const MOST_SM_CHARTS: usize = 4;

/// For each task to chart, a job that ends by `until` if there is one, and that job's number.
pub(super) fn jobs(answer: &Predicted, until: Time) -> Vec<(u64, Job)> {
    let job = |task: usize| {
        let typical = &answer.prediction.tasks[task].typical;
        let ran = Vec::from_iter(answer.jobs_run(task).map(|(number, job)| (number, *job)));
        let deadline = answer.input.scenario.tasks[task].deadline;
        telling_job(&ran, typical.job, deadline.unwrap_or(Time::MAX), until)
    };
    let tasks = answer.tasks_of_interest(TASKS_CHARTED);
    tasks.into_iter().filter_map(job).collect()
}

/// Draws `jobs` and their tasks. `detailed` holds the blocks around the first.
pub(super) fn write(
    folder: &Folder,
    answer: &Predicted,
    detailed: &Detailed,
    jobs: &[(u64, Job)],
    watcher: &dyn Watcher,
) -> Result {
    let (scenario, device) = (&answer.input.scenario, &answer.input.device);
    for (rank, &(number, job)) in jobs.iter().enumerate() {
        let task = job.task;
        let save = |chart: TaskChart, png| folder.write(&chart.files(scenario)[task], png);
        save(TaskChart::Latency, answer.latency_chart(task))?;
        save(
            TaskChart::Breakdown,
            breakdown_chart(scenario, &answer.prediction, task),
        )?;
        let has_own_run = (1..MOST_SM_CHARTS).contains(&rank) && answer.misses_goal(task);
        let until = sm_chart_span(scenario, &job).1.min(detailed.until);
        let own = has_own_run.then(|| Detailed::record(answer, until, Some(&job), watcher));
        let own = own.transpose()?;
        let run = &own.as_ref().unwrap_or(detailed).run;
        if let Some(png) = kernel_chart_on(scenario, device, run, task, number) {
            save(TaskChart::Kernels, png)?;
        }
        if rank == 0 || has_own_run {
            let window = Window::Job { task, job: number };
            save(TaskChart::Sms, sm_chart(scenario, device, &[run], window))?;
        }
    }
    Ok(())
}

/// The typical job, unless that would hide the misses: then the median of the late ones. A job that
/// was not recorded, or spent most of its time in a backlog, gives way to the nearest that shows more.
fn telling_job(
    ran: &[(u64, Job)],
    typical: u64,
    deadline: Time,
    until: Time,
) -> Option<(u64, Job)> {
    let latencies = ran.iter().map(|(_, job)| job.latency());
    let mut late = Vec::from_iter(latencies.filter(|latency| *latency > deadline));
    late.sort_unstable();
    let (_, usual) = ran
        .iter()
        .find(|(number, _)| *number == typical)
        .or(ran.first())?;
    let wanted = match late.get(late.len() / 2) {
        Some(&median) if usual.latency() <= deadline => median,
        _ => usual.latency(),
    };
    let recorded = ran.iter().filter(|(_, job)| job.end <= until);
    let best = recorded.min_by_key(|(number, job)| {
        let is_backlogged = job.begin - job.release > job.end - job.begin;
        let distance = job.latency().picos().abs_diff(wanted.picos());
        (
            job.latency() <= deadline,
            is_backlogged,
            distance,
            *number != typical,
        )
    });
    best.or(ran.first()).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of jobs 10 ms apart, each with its late start and its own length in ms, where 1 is typical.
    fn chosen(jobs: &[(u64, u64)], deadline: u64, until: u64) -> u64 {
        let job = |(number, &(late, length)): (u64, &(u64, u64))| {
            let [release, begin, end] =
                [0, late, late + length].map(|it| Time::from_millis(10 * number + it));
            (number, Job::new(0, release, begin, end))
        };
        let ran = Vec::from_iter((0..).zip(jobs).map(job));
        telling_job(
            &ran,
            1,
            Time::from_millis(deadline),
            Time::from_millis(until),
        )
        .unwrap()
        .0
    }

    #[test]
    fn the_typical_job_is_drawn_unless_it_hides_the_misses() {
        let jobs = [1, 2, 2, 2, 6, 9, 7].map(|length| (0, length));
        assert_eq!(chosen(&jobs, 10, 100), 1);
        assert_eq!(chosen(&jobs, 5, 100), 6);
        assert_eq!(chosen(&jobs, 5, 50), 4);
    }

    #[test]
    fn a_job_that_ran_late_is_drawn_before_one_that_only_started_late() {
        assert_eq!(chosen(&[(0, 30), (20, 1), (11, 1)], 5, 100), 0);
    }
}
