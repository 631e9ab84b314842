//! A run's figures for each task, as `predict` and `measure` both print them.

use smsched_sim::{LatencyRange, Run, Scenario, Task, TaskSummary, Time};

use crate::table::{Table, percent, short_name};

/// A table of latencies, and a line on each task's deadline or throughput.
pub(crate) fn text(scenario: &Scenario, run: &Run) -> String {
    let mut table = Table::new(&[
        "task",
        ">jobs",
        ">p50",
        ">p95",
        ">p99",
        ">p99.9",
        ">max",
        ">deadline",
        ">missed",
    ]);
    let (summaries, mut lines) = (run.summaries(scenario), Vec::new());
    for index in by_urgency(scenario) {
        let (task, summary) = (&scenario.tasks[index], &summaries[index]);
        table.row(row(task, summary));
        lines.push(format!(
            "{}: {}.",
            short_name(&task.name),
            remarks(task, summary)
        ));
    }
    let ends = (0..scenario.tasks.len()).filter(|&it| is_reported(scenario, it));
    let stages = ends.map(|it| format!("\n\n{}", stages(scenario, run, it)));
    format!(
        "{table}\n\n{}{}",
        lines.join("\n"),
        String::from_iter(stages)
    )
}

/// Whether a task ends a pipeline, or has a deadline within one.
fn is_reported(scenario: &Scenario, task: usize) -> bool {
    let task = &scenario.tasks[task];
    let is_followed = || {
        scenario
            .tasks
            .iter()
            .any(|it| it.after.contains(&task.name))
    };
    !task.after.is_empty() && (task.deadline.is_some() || !is_followed())
}

fn stages(scenario: &Scenario, run: &Run, task: usize) -> Table {
    let heading = format!(
        "mean frame up to {}",
        short_name(&scenario.tasks[task].name)
    );
    let (mut table, stages) = (
        Table::new(&[&heading, ">queued", ">working", ">share"]),
        run.stages(scenario, task),
    );
    let whole: Time = stages.iter().map(|it| it.queued + it.working).sum();
    for stage in stages {
        let name = format!("  {}", short_name(&scenario.tasks[stage.task].name));
        let share = (stage.queued + stage.working).ratio(whole.max(Time::from_nanos(1)));
        table.row([
            name,
            stage.queued.to_string(),
            stage.working.to_string(),
            percent(share),
        ]);
    }
    table
}

pub(crate) fn range_text(range: LatencyRange) -> String {
    format!("{} to {}", range.low, range.high)
}

/// The indices of the tasks: those with a deadline first, and bulk work last.
pub(crate) fn by_urgency(scenario: &Scenario) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scenario.tasks.len()).collect();
    order.sort_by_key(|&index| {
        let task = &scenario.tasks[index];
        (task.deadline.unwrap_or(Time::MAX), task.is_background())
    });
    order
}

fn row(task: &Task, summary: &TaskSummary) -> Vec<String> {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    let times = [50.0, 95.0, 99.0, 99.9].map(|it| summary.latency.percentile(it));
    let times = times.into_iter().chain([summary.latency.max()]);
    let mut cells = vec![short_name(&task.name), summary.jobs.to_string()];
    cells.extend(times.map(|time| or_dash((summary.jobs > 0).then(|| time.to_string()))));
    cells.push(or_dash(task.deadline.map(|due| due.to_string())));
    cells.push(or_dash(
        task.deadline.map(|_| summary.deadline_misses.to_string()),
    ));
    cells
}

fn remarks(task: &Task, summary: &TaskSummary) -> String {
    if summary.jobs == 0 {
        return "no job ran".into();
    }
    if task.is_background() {
        return format!("throughput {} jobs/s", rate(summary.throughput));
    }
    let mut remarks = Vec::new();
    match (task.deadline, summary.deadline_misses) {
        (None, _) => {}
        (Some(_), 0) => remarks.push("meets every deadline".into()),
        (Some(_), misses) => remarks.push(format!(
            "misses {misses} of {} deadlines, up to {} in a row",
            summary.jobs + summary.dropped,
            summary.consecutive_misses
        )),
    }
    if summary.dropped > 0 {
        remarks.push(format!("late jobs dropped: {}", summary.dropped));
    }
    remarks.push(match summary.latency.confidence_interval(99.0) {
        (low, Some(high)) => format!("p99 is {low} to {high} with 95% confidence"),
        (Time::ZERO, None) => "too few jobs to bound p99".into(),
        (low, None) => {
            format!("p99 is at least {low} with 95% confidence (too few jobs for an upper bound)")
        }
    });
    remarks.join("; ")
}

/// Four significant digits or more, since throughputs are compared to within a percent.
pub(crate) fn rate(per_second: f64) -> String {
    let magnitude = if per_second > 0.0 {
        per_second.log10().floor()
    } else {
        3.0
    };
    let decimals = (3.0 - magnitude).clamp(0.0, 6.0) as usize;
    format!("{per_second:.decimals$}")
}
