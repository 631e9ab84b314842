//! One run's part of the chart.

use smsched_sim::{Block, Job, Operation, OperationKind, Run, Time};

use super::groups::Groups;
use super::{View, Window};
use crate::caption;
use crate::figure::{Plot, Stroke};
use crate::palette::{GREY, GRID, INK};

/// One run, and the stretch of it that is shown.
pub(super) struct Panel<'a> {
    run: &'a Run,
    job: Option<(u64, &'a Job)>,
    zero: Time,
    pub(super) length: Time,
}

impl<'a> Panel<'a> {
    pub(super) fn new(run: &'a Run, window: Window) -> Self {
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
    pub(super) fn x(&self, time: Time) -> f64 {
        time.as_secs_f64() - self.zero.as_secs_f64()
    }

    /// The blocks that can be seen, each with its launch.
    pub(super) fn blocks(&self, view: &View) -> impl Iterator<Item = (&'a Block, &'a Operation)> {
        let (from, to, sms) = (self.zero - view.before, self.zero + view.after, view.sms);
        let seen = move |block: &&Block| block.end >= from && block.start <= to && block.sm < sms;
        let operations = &self.run.operations;
        self.run
            .blocks
            .iter()
            .filter(seen)
            .filter_map(|block| Some((block, operations.get(block.operation)?)))
    }

    pub(super) fn heading(&self) -> String {
        let origin = caption::origin(self.run);
        match self.job {
            Some((_, job)) if job.dropped => format!("{origin}: the job was dropped"),
            Some((_, job)) => format!("{origin}: latency {}", job.latency()),
            None => origin,
        }
    }

    /// Where the blocks end and a kernel ran on, white would claim that the SMs were idle.
    pub(super) fn mark_unrecorded(&self, plot: &mut Plot, view: &View) {
        let end = self.zero + view.after;
        let last = self
            .blocks(view)
            .map(|(block, _)| block.end)
            .max()
            .unwrap_or_default();
        let mut spans = self
            .run
            .operations
            .iter()
            .filter(|op| op.kernel().is_some())
            .filter_map(|op| op.span);
        let unseen = |(start, stop): (Time, Time)| {
            stop.min(end) > start.max(last).max(self.zero) + view.before
        };
        if spans.any(unseen) {
            let corner = (self.x(end), f64::from(view.sms) - 0.5);
            plot.labelled_rect((self.x(last), -0.5), corner, GRID, "blocks not recorded");
        } else if last == Time::ZERO {
            plot.notice("No block was recorded in this time");
        }
    }

    pub(super) fn has_transfers(&self) -> bool {
        self.own_work().any(|(op, _)| op.kernel().is_none())
    }

    /// The job's kernels, copies and memsets, each with its start and end.
    fn own_work(&self) -> impl Iterator<Item = (&Operation, (Time, Time))> {
        let is_own = |op: &Operation| {
            self.job
                .is_some_and(|(number, job)| op.task == job.task && op.job == number)
        };
        let is_work = |op: &Operation| {
            op.kernel().is_some()
                || matches!(op.kind, OperationKind::Copy(_) | OperationKind::Memset)
        };
        let work = self
            .run
            .operations
            .iter()
            .filter(move |op| is_own(op) && is_work(op));
        work.filter_map(|op| Some((op, op.span?)))
    }

    pub(super) fn draw_job(&self, plot: &mut Plot, view: &View, groups: &Groups) {
        let Some((_, job)) = self.job else { return };
        let (low, high) = view.job_lane();
        for (op, (start, _)) in self.own_work() {
            plot.rect((self.x(op.called), low), (self.x(start), high), GREY);
        }
        for (op, (start, end)) in self.own_work() {
            let colour = op
                .kernel()
                .map_or(INK, |_| groups.colour(groups.rank(op), 1.0));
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
