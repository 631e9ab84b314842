//! Whether an operation had the GPU to itself.

use smsched_sim::{Direction, Time};

use super::{Activity, Frame, Trace, What};

/// A copy that starts this soon after another has waited for its engine.
const HANDOVER: Time = Time::from_micros(10);

/// The times at which other streams' kernels ran, and their copies to and from the host.
pub(crate) struct Company {
    kernels: Stretches,
    copies: Stretches,
}

/// Stretches of time that do not overlap.
pub(crate) struct Stretches(Vec<(Time, Time)>);

impl Company {
    /// That of the work on a GPU whose stream is not `own`.
    pub(crate) fn of(trace: &Trace, gpu: u32, own: impl Fn(usize) -> bool) -> Self {
        let others = |is: fn(&Activity) -> bool| {
            let is_other = |it: &&Activity| is(it) && trace.key(it).gpu == gpu && !own(it.stream);
            let others = trace.activities.iter().filter(is_other);
            Stretches::during(others.map(|it| (it.start, it.end)))
        };
        Self {
            kernels: others(|it| it.launch().is_some()),
            copies: others(needs_engine),
        }
    }

    /// How much of the time from `from` to `to` its kernels take up.
    pub(crate) fn between(&self, from: Time, to: Time) -> Time {
        self.kernels.between(from, to)
    }

    pub(crate) fn meets(&self, activity: &Activity) -> bool {
        self.between(activity.start, activity.end) > Time::ZERO
    }

    /// Whether none of its kernels ran during the frame, and none of the frame's copies followed one of its own.
    pub(crate) fn leaves_alone(&self, frame: &Frame<'_>) -> bool {
        let follows = |it: &&Activity| {
            needs_engine(it) && self.copies.between(it.start - HANDOVER, it.start) > Time::ZERO
        };
        self.between(frame.range.start, frame.end()) == Time::ZERO
            && !frame.work.iter().any(follows)
    }
}

fn needs_engine(activity: &Activity) -> bool {
    matches!(activity.what, What::Copy { direction, .. } if direction != Direction::OnDevice)
}

impl Stretches {
    /// `stretches` are in order of start.
    pub(crate) fn during(stretches: impl Iterator<Item = (Time, Time)>) -> Self {
        let mut joined: Vec<(Time, Time)> = Vec::new();
        for (start, end) in stretches {
            match joined.last_mut() {
                Some((_, last)) if start <= *last => *last = end.max(*last),
                _ => joined.push((start, end)),
            }
        }
        Self(joined)
    }

    pub(crate) fn between(&self, from: Time, to: Time) -> Time {
        let later = &self.0[self.0.partition_point(|&(_, end)| end <= from)..];
        let within = later.iter().take_while(|(start, _)| *start < to);
        within
            .map(|&(start, end)| end.min(to) - start.max(from))
            .sum()
    }
}
