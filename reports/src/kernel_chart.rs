//! One job's kernels, one below the other, each with its wait.

mod room;
mod rows;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;

use smsched_sim::{Device, Job, Run, Scenario, Time};

use self::rows::{Neighbour, work_name};
use self::steps::Step;
use crate::caption::{self, short};
use crate::figure::{Axis, Figure, Key, Plot, Stroke};
use crate::palette::{BLUE, DEADLINE, GREY, GRID, INK, ORANGE, PAPER};

const ROW_HEIGHT: f64 = 25.0;
const AXIS_HEIGHT: f64 = 58.0;
/// Half a bar's height, in rows.
const HALF_BAR: f64 = 0.37;

/// A PNG of the kernels and copies of one job, with their waits numbered in order, below the other
/// work that ran meanwhile. None where `run` has recorded no work of that job.
///
/// `job` counts the jobs of `task` from 0, dropped ones included.
///
/// # Panics
/// Where `run` refers to a task, stream or kernel that `scenario` lacks.
pub fn kernel_chart(scenario: &Scenario, run: &Run, task: usize, job: u64) -> Option<Vec<u8>> {
    draw(scenario, run, (task, job), &BTreeMap::new())
}

/// The same, with the time for which a kernel's later blocks wait for room, where `run` has its blocks.
///
/// # Panics
/// As for [`kernel_chart`].
pub fn kernel_chart_on(
    scenario: &Scenario,
    device: &Device,
    run: &Run,
    task: usize,
    job: u64,
) -> Option<Vec<u8>> {
    let cramped = room::cramped((scenario, device), run, (task, job));
    draw(scenario, run, (task, job), &cramped)
}

fn draw(
    scenario: &Scenario,
    run: &Run,
    (task, job): (usize, u64),
    cramped: &BTreeMap<usize, Time>,
) -> Option<Vec<u8>> {
    let mut jobs = run.jobs.iter().filter(|it| it.task == task);
    let charted = jobs.nth(job.try_into().ok()?)?;
    let steps = Some(steps::of_job(run, (task, job), cramped)).filter(|it| !it.is_empty())?;
    let view = View::new(charted, scenario.tasks[task].deadline);
    let (neighbours, rows) = (
        rows::neighbours(run, (task, job), &(view.shown.start..charted.end)),
        rows::of_steps(&steps),
    );

    let mut keys = vec![
        Key::patch("Launched", GRID),
        Key::patch("Ready, but waiting", ORANGE),
        Key::patch("From first block to last", BLUE),
    ];
    keys.extend((!neighbours.is_empty()).then(|| Key::patch("Other work", GREY)));
    keys.push(Key::line("The job's end", INK, Stroke::Thin));
    keys.extend(
        (view.deadline).map(|due| Key::line(&format!("Deadline, {due}"), DEADLINE, Stroke::Dashed)),
    );
    let name = short(&scenario.tasks[task].name);
    let mut figure = Figure::new(
        &format!("The kernels of job {job} of “{name}”"),
        &summary(run, charted, &steps, &view),
        &keys,
        (neighbours.len() + rows.len()).max(3) as f64 * ROW_HEIGHT + AXIS_HEIGHT,
    );
    let x = Axis::time(
        if view.shown.start > charted.release {
            "Time since the job began"
        } else {
            "Time since the job's release"
        },
        Time::ZERO,
        view.shown.end - view.shown.start,
    );
    let streams =
        (neighbours.iter()).map(|it| format!("in “{}”", short(&scenario.streams[it.stream].name)));
    let y = Axis::rows(streams.chain(rows.iter().map(|it| row_name(scenario, &steps, it))));
    let mut plot = figure.plot(figure.body(), "", &x.without_grid(), &y);

    let own_rows = || rows.iter().zip((neighbours.len() as u32..).map(f64::from));
    for (neighbour, row) in neighbours.iter().zip((0..).map(f64::from)) {
        view.draw_neighbour(&mut plot, scenario, neighbour, row);
    }
    for (range, row) in own_rows() {
        view.draw_steps(&mut plot, &steps[range.clone()], row);
    }
    plot.vertical(view.x(charted.end), INK, Stroke::Thin);
    if let Some(due) = view.deadline {
        plot.vertical(view.x(charted.release + due), DEADLINE, Stroke::Dashed);
    }
    for (range, row) in own_rows() {
        let steps = &steps[range.clone()];
        let from = steps.iter().map(|it| it.ready).min()?;
        let to = steps.iter().map(|it| it.end).max()?;
        plot.label_bar((view.x(from), view.x(to)), row, &row_label(steps));
    }
    Some(figure.png())
}

/// The stretch of the run that is drawn.
struct View {
    shown: Range<Time>,
    deadline: Option<Time>,
}

impl View {
    fn new(job: &Job, deadline: Option<Time>) -> Self {
        // A long backlog, or a deadline far beyond the end, would squeeze the kernels into a corner.
        let length = job.end - job.begin;
        let is_backlogged = job.begin - job.release > length;
        let from = if is_backlogged {
            job.begin
        } else {
            job.release
        };
        let deadline =
            deadline.filter(|due| (from..=job.end + length).contains(&(job.release + *due)));
        let to = job.end.max(job.release + deadline.unwrap_or_default());
        Self {
            shown: from..to + (to - from).scaled(0.02),
            deadline,
        }
    }

    fn x(&self, time: Time) -> f64 {
        (time - self.shown.start).as_secs_f64()
    }

    fn draw_neighbour(&self, plot: &mut Plot, scenario: &Scenario, stream: &Neighbour, row: f64) {
        let (top, bottom) = (row - HALF_BAR, row + HALF_BAR);
        let length = self.shown.end - self.shown.start;
        for &(operation, start, end) in &stream.work {
            let (from, to) = (self.x(start), self.x(end));
            plot.labelled_rect(
                (from, top),
                (to, bottom),
                GREY,
                &work_name(scenario, operation),
            );
            // A seam parts it from the work before it, unless the seam would hide it.
            if (end - start).ratio(length) > 0.005 {
                plot.rect((from, top), (from, bottom), PAPER);
            }
        }
    }

    fn draw_steps(&self, plot: &mut Plot, steps: &[Step], row: f64) {
        let mut bar = |from: Time, to: Time, colour| {
            plot.rect(
                (self.x(from), row - HALF_BAR),
                (self.x(to), row + HALF_BAR),
                colour,
            );
        };
        for step in steps {
            bar(step.operation.called, step.start, GRID);
        }
        for step in steps.iter().filter(|it| it.wait_number.is_some()) {
            bar(step.ready, step.start, ORANGE);
        }
        for step in steps {
            bar(step.start, step.end, BLUE);
        }
        for step in steps.iter().filter(|it| it.cramped > Time::ZERO) {
            let (from, to) = (self.x(step.start), self.x(step.waited_until()));
            plot.rect((from, row), (to, row + HALF_BAR), ORANGE);
        }
    }
}

fn summary(run: &Run, job: &Job, steps: &[Step], view: &View) -> String {
    let total = steps::time_waiting(steps);
    let waits = match steps.iter().filter_map(|it| it.wait_number).max() {
        None => "No kernel waits for its first block.".into(),
        Some(1) => format!("One wait takes {total} of that."),
        Some(count) => format!("{count} waits take {total} of that."),
    };
    let late = (view.shown.start > job.release).then(|| {
        format!(
            " It starts {} late, which is not drawn.",
            job.begin - job.release
        )
    });
    let (origin, latency) = (caption::origin(run), job.latency());
    format!(
        "{origin}: latency {latency}. {waits}{}",
        late.unwrap_or_default()
    )
}

fn row_name(scenario: &Scenario, steps: &[Step], row: &Range<usize>) -> String {
    let stream = |step: &Step| step.operation.stream;
    match &steps[row.clone()] {
        [step] if steps.iter().any(|other| stream(other) != stream(step)) => {
            let (name, stream) = (
                work_name(scenario, step.operation),
                &scenario.streams[stream(step)],
            );
            format!("{}. {name} in “{}”", row.end, short(&stream.name))
        }
        [step] => format!("{}. {}", row.end, work_name(scenario, step.operation)),
        _ => format!("{} to {}", row.start + 1, row.end),
    }
}

fn row_label(steps: &[Step]) -> String {
    let wait = steps::time_waiting(steps);
    let running: Time = steps.iter().map(|it| it.end - it.waited_until()).sum();
    let runs = if steps.len() == 1 { "runs" } else { "run" };
    match Vec::from_iter(steps.iter().filter_map(|it| it.wait_number))[..] {
        [] => format!("{runs} {running}"),
        [only] => format!("wait {only}: {wait}; {runs} {running}"),
        [first, .., last] => format!("waits {first} to {last}: {wait}; {runs} {running}"),
    }
}
