//! Whether an operation had the GPU to itself.

use smsched_sim::Time;

use super::{Activity, Trace};

/// The times at which some kernels ran, as stretches that do not overlap.
pub(crate) struct Company(Vec<(Time, Time)>);

impl Company {
    /// That of the kernels on a GPU whose stream is not `own`.
    pub(crate) fn of(trace: &Trace, gpu: u32, own: impl Fn(usize) -> bool) -> Self {
        let is_other =
            |it: &&Activity| it.launch().is_some() && trace.key(it).gpu == gpu && !own(it.stream);
        Self::during(
            trace
                .activities
                .iter()
                .filter(is_other)
                .map(|it| (it.start, it.end)),
        )
    }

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

    /// How much of the time from `from` to `to` it takes up.
    pub(crate) fn between(&self, from: Time, to: Time) -> Time {
        let later = &self.0[self.0.partition_point(|&(_, end)| end <= from)..];
        let within = later.iter().take_while(|(start, _)| *start < to);
        within
            .map(|&(start, end)| end.min(to) - start.max(from))
            .sum()
    }

    pub(crate) fn meets(&self, activity: &Activity) -> bool {
        self.between(activity.start, activity.end) > Time::ZERO
    }
}
