//! `priority`: the urgent streams get their blocks placed first. No running block is stopped.

use smsched_sim::{Priority, Scenario};

use super::{Change, Changes, Edit, own_streams};
use crate::Adjustment;
use crate::problem::Problem;
use crate::wording::{identifier, quoted};

/// Levels by deadline, the shortest on top, and all bulk work below them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Raise;

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    if problem.scenario.is_time_sliced() {
        return Err("priority has no effect between processes under time slicing".into());
    }
    if problem.device.gpu.top_priority == 0 {
        return Err(format!("{} has one level", quoted(&problem.device.name)));
    }
    if changed_levels(problem).is_empty() {
        return Err("no other work is as urgent as the urgent streams already".into());
    }
    Ok(vec![vec![Change::Priority(Raise)]])
}

/// The streams that are new or get another level, with that level.
fn changed_levels(problem: &Problem) -> Vec<(String, i32)> {
    let mut scenario = problem.scenario.clone();
    Raise.apply(problem, &mut scenario);
    let streams = scenario.streams.into_iter().enumerate();
    streams
        .filter(|(index, stream)| problem.scenario.streams.get(*index) != Some(stream))
        .map(|(_, stream)| (stream.name, problem.device.priority(stream.priority)))
        .collect()
}

impl Edit for Raise {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let urgent = own_streams::separate(problem, scenario);
        let bulk: Vec<usize> = (problem.launches(scenario, false).map(|it| it.stream)).collect();
        let level = |stream: &usize| problem.device.priority(scenario.streams[*stream].priority);
        let in_order = urgent.iter().all(|(stream, due)| {
            let laxer = urgent.iter().filter(|(_, other)| *other > due);
            (laxer.map(|(other, _)| other).chain(&bulk)).all(|other| level(stream) < level(other))
        });
        if in_order {
            return;
        }
        let mut deadlines: Vec<_> = urgent.values().collect();
        deadlines.sort();
        deadlines.dedup();
        let top = problem.device.gpu.top_priority;
        let level_of = |rank: usize| (top + rank as i32).min(-1).max(top);
        let mut levels: Vec<_> = (urgent.iter())
            .map(|(stream, due)| (*stream, level_of(deadlines.partition_point(|it| *it < due))))
            .collect();
        let lowest = level_of(deadlines.len() - 1);
        let too_high = bulk.iter().filter(|stream| level(stream) <= lowest);
        levels.extend(too_high.map(|stream| (*stream, lowest + 1)));
        levels.retain(|(stream, new)| level(stream) != *new);
        for (stream, new) in levels {
            scenario.streams[stream].priority = Priority::Level(new);
        }
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let streams = changed_levels(problem);
        Adjustment::Priority { streams }
    }

    fn summary(&self, problem: &Problem) -> String {
        match &changed_levels(problem)[..] {
            [(name, level)] => format!("stream {} at priority {level}", quoted(name)),
            many => format!("new priorities for {} streams", many.len()),
        }
    }

    fn code(&self, problem: &Problem) -> String {
        let create = |(name, level): (String, i32)| {
            let name = identifier(&name);
            format!("\ncudaStreamCreateWithPriority(&{name}, cudaStreamNonBlocking, {level});")
        };
        let calls: String = changed_levels(problem).into_iter().map(create).collect();
        if calls.is_empty() {
            return calls;
        }
        format!("// Lower is more urgent. Urgent work shares no stream with bulk work.{calls}")
    }
}
