//! One job's work on the GPU, piece by piece, and how long each piece waited once it was ready.

use std::collections::BTreeMap;

use smsched_sim::{Operation, OperationKind, Run, Time};

/// Longer than work takes to start on an idle GPU: after its call, and after the work before it.
const ORDINARY_LAUNCH: Time = Time::from_micros(10);
pub(super) const ORDINARY_GAP: Time = Time::from_micros(5);
/// A launch call that takes longer was held up, as by the driver's lock.
const ORDINARY_CALL: Time = Time::from_micros(200);

/// A kernel, a copy or a memset.
pub(super) struct Step<'a> {
    pub(super) operation: &'a Operation,
    /// When its call had returned, or began to be held up, and the job's work that it follows had ended.
    pub(super) ready: Time,
    pub(super) start: Time,
    pub(super) end: Time,
    /// How long its last blocks waited for room after that start.
    pub(super) cramped: Time,
    /// Which of the job's waits it has, from 1; none where it started as on an idle GPU.
    pub(super) wait_number: Option<usize>,
}

impl Step<'_> {
    pub(super) fn wait(&self) -> Time {
        self.wait_number
            .map_or(Time::ZERO, |_| self.waited_until() - self.ready)
    }

    pub(super) fn waited_until(&self) -> Time {
        self.start + self.cramped
    }
}

/// The time during which any of `steps` waits, since waits in several streams may overlap.
pub(super) fn time_waiting(steps: &[Step]) -> Time {
    let mut waits = Vec::from_iter(
        steps
            .iter()
            .map(|it| (it.waited_until() - it.wait(), it.waited_until())),
    );
    waits.sort_unstable();
    let add = |(total, counted): (Time, Time), (from, to): (Time, Time)| {
        (total + (to - from.max(counted)), to.max(counted))
    };
    waits.into_iter().fold((Time::ZERO, Time::ZERO), add).0
}

/// When a kernel, a copy or a memset ran; none for other operations.
pub(super) fn work_span(operation: &Operation) -> Option<(Time, Time)> {
    let moves_data = matches!(
        operation.kind,
        OperationKind::Copy(_) | OperationKind::Memset
    );
    (operation.span).filter(|_| moves_data || operation.kernel().is_some())
}

/// The recorded work of one job, in the order in which it started.
pub(super) fn of_job<'a>(
    run: &'a Run,
    (task, job): (usize, u64),
    cramped: &BTreeMap<usize, Time>,
) -> Vec<Step<'a>> {
    // When the job's work so far ends: in each stream or branch of a graph, and before each event.
    let mut lanes = BTreeMap::<(Option<usize>, usize), Time>::new();
    let mut events = BTreeMap::<usize, Time>::new();
    let mut graph_start = Time::ZERO;
    let mut steps = Vec::new();
    let own =
        (run.operations.iter().enumerate()).filter(|(_, it)| (it.task, it.job) == (task, job));
    for (index, operation) in own {
        let unused = operation.graph.map_or(Time::ZERO, |_| graph_start);
        let free = (lanes.entry((operation.graph, operation.stream))).or_insert(unused);
        match operation.kind {
            OperationKind::Graph => graph_start = *free,
            OperationKind::Record(event) => drop(events.insert(event, *free)),
            OperationKind::Wait(event) => {
                *free = events.get(&event).map_or(*free, |it| (*it).max(*free))
            }
            _ => {}
        }
        let Some((start, end)) = work_span(operation) else {
            continue;
        };
        // A blocking copy returns only when it has ended.
        let is_held_up =
            operation.kernel().is_some() && operation.returned > operation.called + ORDINARY_CALL;
        let issued = Some(operation.returned).filter(|it| *it < end && !is_held_up);
        let issued = issued.unwrap_or(operation.called);
        let waited = start > (issued + ORDINARY_LAUNCH).max(*free + ORDINARY_GAP);
        // A dependent launch waits for the room of the job's own kernel.
        let cramped = cramped.get(&index).filter(|_| start >= *free);
        let cramped = cramped.copied().unwrap_or_default();
        steps.push(Step {
            operation,
            ready: issued.max(*free).min(start),
            start,
            end,
            cramped,
            wait_number: (waited || cramped > Time::ZERO).then_some(0),
        });
        *free = end.max(*free);
        if let Some(graph) = operation.graph.and_then(|it| run.operations.get(it)) {
            let joined = lanes.entry((None, graph.stream)).or_default();
            *joined = end.max(*joined);
        }
    }
    steps.sort_by_key(|step| step.start);
    for (number, place) in (1..).zip(steps.iter_mut().filter_map(|it| it.wait_number.as_mut())) {
        *place = number;
    }
    steps
}

#[cfg(test)]
mod tests {
    use smsched_sim::Origin;

    use super::*;
    use OperationKind::{Graph, Kernel, Record, Wait};

    /// The number and the microseconds of each wait, for operations that are all called at once.
    fn waits(
        operations: &[(OperationKind, usize, Option<usize>, u64)],
    ) -> Vec<(Option<usize>, u64)> {
        let mut run = Run::new(Origin::Unknown);
        for &(kind, stream, graph, start) in operations {
            let mut operation = Operation::new(kind, 0, 0, stream, Time::ZERO);
            operation.span = Some((Time::from_micros(start), Time::from_micros(start + 100)));
            operation.graph = graph;
            run.operations.push(operation);
        }
        let steps = of_job(&run, (0, 0), &BTreeMap::new());
        Vec::from_iter(
            steps
                .iter()
                .map(|it| (it.wait_number, it.wait().nanos() / 1000)),
        )
    }

    #[test]
    fn a_wait_starts_when_the_jobs_own_earlier_work_has_ended() {
        let found = waits(&[
            (Kernel(0), 0, None, 50),
            (Kernel(0), 0, None, 152),
            (Record(0), 0, None, 0),
            (Wait(0), 1, None, 0),
            (Kernel(0), 1, None, 452),
        ]);
        assert_eq!(found, [(Some(1), 50), (None, 0), (Some(2), 200)]);
    }

    #[test]
    fn a_call_that_is_held_up_is_a_wait() {
        for (call, wait) in [(30, 0), (1_700, 1_703)] {
            let mut operation = Operation::new(Kernel(0), 0, 0, 0, Time::ZERO);
            operation.returned = Time::from_micros(call);
            operation.span = Some((Time::from_micros(call + 3), Time::from_micros(call + 20)));
            let mut run = Run::new(Origin::Unknown);
            run.operations.push(operation);
            assert_eq!(
                of_job(&run, (0, 0), &BTreeMap::new())[0].wait(),
                Time::from_micros(wait)
            );
        }
    }

    #[test]
    fn waits_that_overlap_count_once() {
        let operation = Operation::new(Kernel(0), 0, 0, 0, Time::ZERO);
        let steps = [(20, 30), (0, 50), (70, 80)].map(|(ready, start)| Step {
            operation: &operation,
            ready: Time::from_micros(ready),
            start: Time::from_micros(start),
            end: Time::MAX,
            cramped: Time::ZERO,
            wait_number: Some(1),
        });
        assert_eq!(time_waiting(&steps), Time::from_micros(60));
    }

    #[test]
    fn the_branches_of_a_graph_start_after_its_stream_and_join_it() {
        let found = waits(&[
            (Kernel(0), 0, None, 5),
            (Graph, 0, None, 0),
            (Kernel(0), 1, Some(1), 135),
            (Kernel(0), 2, Some(1), 106),
            (Kernel(0), 0, None, 236),
        ]);
        assert_eq!(found, [(None, 0), (None, 0), (Some(1), 30), (None, 0)]);
    }
}
