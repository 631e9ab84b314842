//! Which kernel held each SM, over time.

mod groups;
mod panel;
mod raster;
mod turns;

use smsched_sim::{Device, Job, Run, Scenario, Time};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Stroke};
use crate::palette::{DEADLINE, GREY, INK};
use groups::Groups;
use panel::Panel;
use turns::Turns;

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
    let view = View::new(
        longest,
        task.and_then(|task| scenario.tasks[task].deadline),
        sm_count(device, runs),
    );
    let deadline = view.deadline;
    let groups = Groups::of(scenario, &panels, &view, task);

    let mut keys = groups.keys();
    if task.is_some() {
        keys.push(Key::patch("Launched, not yet started", GREY));
        keys.extend(
            panels
                .iter()
                .any(Panel::has_transfers)
                .then(|| Key::patch("Copy or memset", INK)),
        );
        keys.push(Key::line("Release and end", INK, Stroke::Thin));
    }
    keys.extend(
        deadline.map(|due| Key::line(&format!("Deadline, {due}"), DEADLINE, Stroke::Dashed)),
    );
    let subtitle = "White is an idle SM, and a paler colour one with room to spare. \
                    Where kernels share an SM, the first in the legend is drawn.";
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
            &Turns::new(scenario, device, panel.blocks(&view)),
        );
        panel.mark_unrecorded(&mut plot, &view);
        panel.draw_job(&mut plot, &view, &groups);
        if let Some(due) = deadline {
            plot.vertical(due.as_secs_f64(), DEADLINE, Stroke::Dashed);
        }
    }
    figure.png()
}

/// The stretch of a run whose blocks [`sm_chart`] shows for `job` alone, so that no more need be recorded.
///
/// # Panics
/// Where `scenario` lacks the job's task.
pub fn sm_chart_span(scenario: &Scenario, job: &Job) -> (Time, Time) {
    let view = View::new(job.latency(), scenario.tasks[job.task].deadline, 0);
    (job.release - view.before, job.release + view.after)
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
    deadline: Option<Time>,
    sms: u32,
}

impl View {
    fn new(length: Time, deadline: Option<Time>, sms: u32) -> Self {
        // A deadline far beyond the job's end would squeeze the job into a corner.
        let deadline = deadline.filter(|due| *due <= length * 2);
        let length = length
            .max(deadline.unwrap_or_default())
            .max(Time::from_micros(1));
        Self {
            before: length.scaled(0.03),
            after: length.scaled(1.03),
            deadline,
            sms,
        }
    }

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
