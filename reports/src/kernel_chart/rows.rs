//! What each row of the chart holds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use smsched_sim::{Direction, Operation, OperationKind, Run, Scenario, Time};

use super::steps::{Step, work_span};
use crate::caption::short;

const MOST_ROWS: usize = 40;
const MOST_NEIGHBOURS: usize = 4;

/// The steps of each row. Where they are too many, those that took longest with their wait keep
/// a row of their own, and the ones between them share one.
pub(super) fn of_steps(steps: &[Step]) -> Vec<Range<usize>> {
    let mut ranked = Vec::from_iter(0..steps.len());
    ranked
        .sort_by_key(|&it| Reverse(steps[it].wait() + (steps[it].end - steps[it].waited_until())));
    let mut edges = BTreeSet::from([0, steps.len()]);
    for step in ranked {
        let added = [step, step + 1]
            .into_iter()
            .filter(|it| !edges.contains(it));
        if edges.len() + added.count() > MOST_ROWS + 1 {
            break;
        }
        edges.extend([step, step + 1]);
    }
    let edges = Vec::from_iter(edges);
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The work of other jobs in one stream.
pub(super) struct Neighbour<'a> {
    pub(super) stream: usize,
    pub(super) work: Vec<(&'a Operation, Time, Time)>,
}

/// The streams in which other jobs' work ran longest during `shown`, with that work cut to it.
pub(super) fn neighbours<'a>(
    run: &'a Run,
    own: (usize, u64),
    shown: &Range<Time>,
) -> Vec<Neighbour<'a>> {
    let mut streams = BTreeMap::<usize, Vec<_>>::new();
    for operation in run.operations.iter().filter(|it| (it.task, it.job) != own) {
        let cut = |(start, end): (Time, Time)| (start.max(shown.start), end.min(shown.end));
        if let Some((start, end)) = work_span(operation).map(cut).filter(|it| it.0 < it.1) {
            (streams.entry(operation.stream).or_default()).push((operation, start, end));
        }
    }
    let mut all = Vec::from_iter(
        streams
            .into_iter()
            .map(|(stream, work)| Neighbour { stream, work }),
    );
    all.sort_by_cached_key(|it| Reverse(it.work.iter().map(|it| it.2 - it.1).sum::<Time>()));
    all.truncate(MOST_NEIGHBOURS);
    all.sort_by_key(|it| it.stream);
    all
}

pub(super) fn work_name(scenario: &Scenario, operation: &Operation) -> String {
    match (operation.kernel(), operation.kind) {
        (Some(kernel), _) => short(&scenario.kernels[kernel].name),
        (_, OperationKind::Copy(Direction::ToDevice)) => "copy to the device".into(),
        (_, OperationKind::Copy(Direction::ToHost)) => "copy to the host".into(),
        (_, OperationKind::Copy(_)) => "copy".into(),
        _ => "memset".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_thousand_kernels_the_one_that_waited_has_its_own_row_and_none_is_lost() {
        let operation = Operation::new(OperationKind::Kernel(0), 0, 0, 0, Time::ZERO);
        let step = |index: u64| Step {
            operation: &operation,
            ready: Time::from_micros(100 * index),
            start: Time::from_micros(100 * index + 50),
            end: Time::from_micros(100 * index + 60),
            cramped: Time::ZERO,
            wait_number: (index == 700).then_some(1),
        };
        let rows = of_steps(&Vec::from_iter((0..1000).map(step)));
        assert!(rows.len() <= MOST_ROWS && rows.contains(&(700..701)));
        assert!(rows.into_iter().flatten().eq(0..1000));
    }
}
