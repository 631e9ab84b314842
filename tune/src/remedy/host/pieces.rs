//! Bulk copies in pieces. An engine stays with a stream whose next copy is ready, so the thread waits
//! for each piece before it asks for the next.

use smsched_sim::{Direction, Scenario, Step, Transfer, walk};

use crate::problem::Problem;

/// Below the smallest, the wait for each piece costs much of the rate.
const SIZES: [u64; 7] = [
    1 << 20,
    2 << 20,
    4 << 20,
    8 << 20,
    16 << 20,
    32 << 20,
    64 << 20,
];

/// The largest first. That one may split nothing, and only add the waits.
pub(super) fn sizes(problem: &Problem) -> impl Iterator<Item = u64> {
    let largest = in_the_way(problem).map(|it| it.bytes).max();
    let whole = largest.map(|it| it.next_power_of_two().max(SIZES[0]));
    SIZES.into_iter().rev().filter(move |&it| Some(it) <= whole)
}

/// The bulk copies outside graphs that keep an engine from an urgent one. A pageable copy shares its engine.
pub(super) fn in_the_way<'a>(problem: &'a Problem) -> impl Iterator<Item = &'a Transfer> {
    let bulk = (problem.tasks(problem.scenario, false)).flat_map(|it| walk::on_host(&it.steps));
    let copies = bulk.filter_map(|it| copy(it.step));
    copies.filter(|it| holds_engine(problem, it))
}

fn copy(step: &Step) -> Option<&Transfer> {
    match step {
        Step::Copy(copy) if copy.direction != Direction::OnDevice => Some(copy),
        _ => None,
    }
}

fn holds_engine(problem: &Problem, bulk: &Transfer) -> bool {
    let urgent = (problem.tasks(problem.scenario, true)).flat_map(|it| walk::written(&it.steps));
    let mut copies = urgent.filter_map(|it| copy(it.step));
    let has_one_engine = problem.device.copy.engines == 1;
    !bulk.pageable && copies.any(|it| has_one_engine || it.direction == bulk.direction)
}

pub(super) fn split(problem: &Problem, scenario: &mut Scenario, bytes: u64) {
    for task in problem.tasks_mut(scenario, false) {
        split_steps(problem, &mut task.steps, bytes);
    }
}

fn split_steps(problem: &Problem, steps: &mut Vec<Step>, most: u64) {
    for mut step in std::mem::take(steps) {
        if let Step::Repeat { steps, .. } = &mut step {
            split_steps(problem, steps, most);
        }
        let Some(whole) = copy(&step).filter(|it| holds_engine(problem, it)) else {
            steps.push(step);
            continue;
        };
        let piece = |bytes: u64| {
            let mut piece = *whole;
            (piece.bytes, piece.blocking) = (bytes, true);
            piece.time = (whole.time).map(|it| it.scaled(bytes as f64 / whole.bytes.max(1) as f64));
            Step::Copy(piece)
        };
        let (count, left) = (whole.bytes / most, whole.bytes % most);
        steps.extend((count > 0).then(|| Step::Repeat {
            count,
            steps: vec![piece(most)],
        }));
        steps.extend((left > 0).then(|| piece(left)));
    }
}
