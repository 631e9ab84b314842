//! Which kernel held each SM, over time.

mod groups;
mod raster;

use smsched_sim::{Block, Device, Job, Operation, Run, Scenario, Time};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Plot, Stroke};
use crate::palette::{DEADLINE, GREY, INK};
use groups::Groups;

/// The part of a run that [`sm_chart`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// From the first recorded block's launch to the last one's end.
    Whole,
    /// From one job's release to its end, wherever it lies in each run.
    Job {
        /// The job's task.
        task: usize,
        /// Which of that task's jobs, counted from 0, dropped ones included.
        job: u64,
    },
}

/// A PNG of the recorded blocks of each of `runs`, by SM and time, one run above the other on the
/// same scale.
///
/// # Panics
/// Where `window` or a run refers to a task, stream or kernel that `scenario` lacks.
pub fn sm_chart(scenario: &Scenario, device: &Device, runs: &[&Run], window: Window) -> Vec<u8> {
    let panels: Vec<Panel> = runs.iter().map(|run| Panel::new(run, window)).collect();
    let longest = panels
        .iter()
        .map(|panel| panel.length)
        .max()
        .unwrap_or_default();
    let (task, title, x_title) = match window {
        Window::Whole => (None, "Blocks on each SM".into(), "Time"),
        Window::Job { task, job } => {
            let name = caption::short(&scenario.tasks[task].name);
            (
                Some(task),
                format!("The SMs during job {job} of “{name}”"),
                "Time since the job's release",
            )
        }
    };
    // A deadline far beyond the job's end would squeeze the job into a corner.
    let deadline = task
        .and_then(|task| scenario.tasks[task].deadline)
        .filter(|due| *due <= longest * 2);
    let longest = longest
        .max(deadline.unwrap_or_default())
        .max(Time::from_micros(1));
    let view = View {
        before: longest.scaled(0.03),
        after: longest.scaled(1.03),
        sms: sm_count(device, runs),
    };
    let groups = Groups::of(scenario, &panels, &view, task);

    let mut keys = groups.keys();
    if task.is_some() {
        keys.push(Key::patch("Launched, and not yet started", GREY));
        keys.push(Key::line("Release and end", INK, Stroke::Thin));
    }
    keys.extend(
        deadline.map(|due| Key::line(&format!("Deadline, {due}"), DEADLINE, Stroke::Dashed)),
    );
    let subtitle = "Each row is an SM. White is idle, and a paler colour is an SM with room to spare. \
                    Where kernels share an SM, the rarer one is drawn.";
    let height = if runs.len() > 1 {
        350.0 * runs.len() as f64
    } else {
        490.0
    };
    let mut figure = Figure::new(&title, subtitle, &keys, height);
    let x = Axis::time_around(x_title, view.before, view.after).without_grid();
    let y = view.sm_axis(task.is_some());
    for (panel, area) in panels.iter().zip(figure.body().rows(runs.len())) {
        let mut plot = figure.plot(area, &panel.heading(), &x, &y);
        raster::draw(
            &mut plot,
            panel,
            &view,
            &groups,
            &raster::block_shares(scenario, device),
        );
        panel.draw_job(&mut plot, &view, &groups);
        if let Some(due) = deadline {
            plot.vertical(due.as_secs_f64(), DEADLINE, Stroke::Dashed);
        }
    }
    figure.png()
}

/// A recording may come from a GPU with more SMs than the profile has.
fn sm_count(device: &Device, runs: &[&Run]) -> u32 {
    let seen = runs
        .iter()
        .flat_map(|run| &run.blocks)
        .map(|block| block.sm.saturating_add(1));
    seen.fold(device.gpu.sms(), u32::max).min(raster::MOST_SMS)
}

/// What all panels show, around each one's own zero.
struct View {
    before: Time,
    after: Time,
    sms: u32,
}

impl View {
    /// The two edges of the lane above the SMs in which the job's own operations are drawn.
    fn job_lane(&self) -> (f64, f64) {
        let sms = f64::from(self.sms);
        (sms * 1.02 - 0.5, sms * 1.08 - 0.5)
    }

    fn sm_axis(&self, with_job_lane: bool) -> Axis {
        let last = f64::from(self.sms) - 0.5;
        let sms = Axis::count("SM", -0.5, last).without_grid();
        let (low, high) = self.job_lane();
        if with_job_lane {
            sms.extended(high, (low + high) / 2.0, "job")
        } else {
            sms
        }
    }
}

/// One run, and the stretch of it that is shown.
struct Panel<'a> {
    run: &'a Run,
    job: Option<(u64, &'a Job)>,
    zero: Time,
    length: Time,
}

impl<'a> Panel<'a> {
    fn new(run: &'a Run, window: Window) -> Self {
        let job = match window {
            Window::Whole => None,
            Window::Job { task, job } => (0..)
                .zip(run.jobs.iter().filter(|found| found.task == task))
                .find(|(number, _)| *number == job),
        };
        let (zero, end) = job.map_or_else(|| recorded_span(run), |(_, job)| (job.release, job.end));
        Self {
            run,
            job,
            zero,
            length: end - zero,
        }
    }

    /// The seconds from this panel's zero to `time`.
    fn x(&self, time: Time) -> f64 {
        time.as_secs_f64() - self.zero.as_secs_f64()
    }

    /// The blocks that can be seen, each with its launch.
    fn blocks(&self, view: &View) -> impl Iterator<Item = (&'a Block, &'a Operation)> {
        let (from, to, sms) = (self.zero - view.before, self.zero + view.after, view.sms);
        let seen = move |block: &&Block| block.end >= from && block.start <= to && block.sm < sms;
        let operations = &self.run.operations;
        self.run
            .blocks
            .iter()
            .filter(seen)
            .filter_map(|block| Some((block, operations.get(block.operation)?)))
    }

    fn heading(&self) -> String {
        let origin = caption::origin(self.run);
        match self.job {
            Some((_, job)) if job.dropped => format!("{origin}: the job was dropped"),
            Some((_, job)) => format!("{origin}: latency {}", job.latency()),
            None => origin,
        }
    }

    fn draw_job(&self, plot: &mut Plot, view: &View, groups: &Groups) {
        let Some((number, job)) = self.job else {
            return;
        };
        let (low, high) = view.job_lane();
        let own =
            |op: &&Operation| op.task == job.task && op.job == number && op.kernel().is_some();
        let launches = || {
            self.run
                .operations
                .iter()
                .filter(own)
                .filter_map(|op| Some((op, op.span?)))
        };
        for (launch, (start, _)) in launches() {
            plot.rect((self.x(launch.called), low), (self.x(start), high), GREY);
        }
        for (launch, (start, end)) in launches() {
            let colour = groups.colour(groups.rank(launch), 1.0);
            plot.rect((self.x(start), low), (self.x(end), high), colour);
        }
        for time in [job.release, job.end] {
            plot.vertical(self.x(time), INK, Stroke::Thin);
        }
    }
}

fn recorded_span(run: &Run) -> (Time, Time) {
    let launches = run
        .blocks
        .iter()
        .filter_map(|block| run.operations.get(block.operation));
    let first = launches.map(|launch| launch.called).min();
    let last = run.blocks.iter().map(|block| block.end).max();
    (first.unwrap_or_default(), last.unwrap_or_default())
}
