//! Streams that only urgent work uses, which a priority and a partition both need.

use std::collections::BTreeMap;

use smsched_sim::{Scenario, StreamKind, Time};

use crate::problem::Problem;
use crate::steps::{launches, swap_stream};
use crate::wording::fresh;

/// Moves urgent work out of the default stream and of the bulk work's streams, into new ones.
/// Returns the urgent streams, each with the shortest deadline of its tasks.
pub(super) fn separate(problem: &Problem, scenario: &mut Scenario) -> BTreeMap<usize, Time> {
    for stream in urgent_streams(problem, scenario).into_keys() {
        let mut own = scenario.streams[stream].clone();
        let shared = (problem.launches(scenario, false)).any(|launch| launch.stream == stream);
        if shared || own.kind == StreamKind::Default {
            let names = scenario.streams.iter().map(|it| &it.name);
            own.name = fresh(&format!("{}_urgent", own.name), names);
            own.kind = StreamKind::NonBlocking;
            let own = scenario.add_stream(own);
            for task in problem.tasks_mut(scenario, true) {
                swap_stream(&mut task.steps, stream, own);
            }
        }
    }
    urgent_streams(problem, scenario)
}

fn urgent_streams(problem: &Problem, scenario: &Scenario) -> BTreeMap<usize, Time> {
    let mut streams = BTreeMap::new();
    for (task, _) in (scenario.tasks.iter().zip(&problem.urgent)).filter(|(_, it)| **it) {
        for launch in launches(&task.steps) {
            let shortest = streams.entry(launch.stream).or_insert(Time::MAX);
            *shortest = task.deadline.unwrap_or(Time::MAX).min(*shortest);
        }
    }
    streams
}
