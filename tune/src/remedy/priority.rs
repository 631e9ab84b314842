//! `priority`: the urgent streams get their blocks placed first. No running block is stopped.

use std::collections::BTreeSet;

use smsched_sim::{Framework, Priority, Scenario, Stream, Time};

use super::{Change, Changes, Edit, own_streams};
use crate::Adjustment;
use crate::problem::Problem;
use crate::wording::quoted;

/// The most streams that are each tried above the other urgent ones.
const MOST_FAVOURED: usize = 4;
/// PyTorch has four levels, and clamps what lies above.
const PYTORCH_TOP: i32 = -3;

/// Levels by deadline, the shortest on top, and all bulk work below them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Raise {
    /// An urgent stream that goes above all others, whatever its deadline.
    favoured: Option<usize>,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let processes = problem.scenario.processes().of_task;
    let of = |urgent: bool| {
        let tasks = processes.iter().zip(&problem.urgent);
        BTreeSet::from_iter(tasks.filter(|it| *it.1 == urgent).map(|it| it.0))
    };
    if problem.scenario.is_time_sliced() && of(true).is_disjoint(&of(false)) {
        return Err("priority has no effect between processes under time slicing".into());
    }
    if problem.device.gpu.top_priority == 0 {
        return Err(format!("{} has one level", quoted(&problem.device.name)));
    }
    let urgent = own_streams::separate(problem, &mut problem.scenario.clone());
    let favoured = urgent
        .keys()
        .rev()
        .take(MOST_FAVOURED)
        .filter(|_| urgent.len() > 1);
    let mut raises = Vec::from_iter(
        [None]
            .into_iter()
            .chain(favoured.copied().map(Some))
            .map(|favoured| Raise { favoured }),
    );
    raises.retain(|it| {
        !it.changed_levels(problem).is_empty() && it.applied(problem).check(problem.device).is_ok()
    });
    match raises.is_empty() {
        true if problem.relies_on_default_stream(true) => Err(own_streams::RELIES.into()),
        true => {
            Err("the urgent streams already have a higher priority than all other streams".into())
        }
        false => Ok(Vec::from_iter(
            raises.into_iter().map(|it| vec![Change::Priority(it)]),
        )),
    }
}

impl Raise {
    /// The streams that are new or get another level, with that level.
    pub(super) fn changed_levels(&self, problem: &Problem) -> Vec<(String, i32)> {
        let level = |it: &Stream| (it.name.clone(), problem.device.priority(it.priority));
        own_streams::changed(problem, &self.applied(problem))
            .map(level)
            .collect()
    }
}

impl Edit for Raise {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let mut urgent = own_streams::separate(problem, scenario);
        urgent.extend(self.favoured.map(|it| (it, Time::ZERO)));
        let mut bulk = problem.bulk_streams(scenario);
        if scenario.is_time_sliced() {
            let process = scenario.processes().of_stream;
            bulk.retain(|&it| urgent.keys().any(|&own| process[own] == process[it]));
        }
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
        let top = match scenario.host.framework {
            Framework::PyTorch => problem.device.gpu.top_priority.max(PYTORCH_TOP),
            _ => problem.device.gpu.top_priority,
        };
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
        let streams = self.changed_levels(problem);
        Adjustment::Priority { streams }
    }

    fn summary(&self, problem: &Problem) -> String {
        match &self.changed_levels(problem)[..] {
            [(name, level)] => format!("stream {} at priority {level}", quoted(name)),
            many => format!("new priorities for {} streams", many.len()),
        }
    }
}
