//! No block starts while a more urgent kernel of its partition is ready and past its hardware queue.
//!
//! A kernel counts as ready only once everything that may stand before it in its queue has ended.
//! Nodes of graphs are never taken as ready, since the driver picks their queues. Dependent launches
//! are left out altogether: their blocks are placed at a time that no recording shows.

use std::collections::{BTreeMap, BTreeSet};

use smsched_sim::{Direction, Operation, OperationKind, Step, StreamKind, Time};

use super::holdups::Holdups;
use super::{Subject, instant};

/// How long the scheduler may take to act on a ready kernel, beyond an idle GPU's launch delay.
/// It covers the hand-over from a copy engine and from another stream's event.
const REACTION: Time = Time::from_micros(20);

/// The starts of blocks in order of time, with their launches, by partition and priority.
type Starts = BTreeMap<Rank, Vec<(Time, usize)>>;
/// A group and a partition; whether the client is below normal, and the stream's priority.
type Rank = ([Option<usize>; 2], (bool, i32));

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    let operations = &subject.run.operations;
    let (starts, last_starts) = starts(subject);
    let queues = Queues::new(subject);
    let Holdups { fetch, noted_late } = Holdups::of(subject);
    let reaction = subject.device.dispatch.launch_delay + REACTION + subject.host_clock + fetch;
    for (index, urgent) in operations.iter().enumerate() {
        let Some(placed) = last_starts[index].filter(|_| !leaves_gpcs_out(subject, urgent)) else {
            continue;
        };
        let ready = queues.ready_by(index);
        let (from, until) = (
            ready + reaction + noted_late,
            placed - subject.clock - noted_late,
        );
        let (partition, priority) = rank(subject, urgent);
        let less_urgent = starts
            .iter()
            .filter(|(other, _)| other.0 == partition && other.1 > priority);
        let intruder = less_urgent.into_iter().find_map(|(_, starts)| {
            let next = starts.get(starts.partition_point(|start| start.0 <= from));
            next.filter(|start| start.0 < until)
        });
        if let Some(&(start, other)) = intruder
            && !may_lack_a_kernel_slot(subject, ready, placed)
        {
            return Err(format!(
                "a block of {} starts at {}, while the more urgent {} is ready from {} and has \
                 blocks to place until {}",
                subject.describe(&operations[other]),
                instant(start),
                subject.describe(urgent),
                instant(ready),
                instant(placed)
            ));
        }
    }
    Ok(())
}

/// While a cluster waits, the GPU goes on giving other kernels the GPCs that are too small for it.
fn leaves_gpcs_out(subject: &Subject, op: &Operation) -> bool {
    let cluster = op
        .kernel()
        .map_or(1, |kernel| subject.scenario.kernels[kernel].cluster);
    subject.device.gpu.gpcs.iter().any(|&sms| sms < cluster)
}

fn rank(subject: &Subject, op: &Operation) -> Rank {
    let stream = &subject.scenario.streams[subject.stream_of(op)];
    let client = &subject.processes.all[subject.process_of(op)];
    let priority = (
        client.is_below_normal,
        subject.device.priority(stream.priority),
    );
    ([subject.group_of(op), stream.partition], priority)
}

/// Every known start of a block, and each launch's last. A launch's span gives its first.
fn starts(subject: &Subject) -> (Starts, Vec<Option<Time>>) {
    let operations = &subject.run.operations;
    let firsts =
        (operations.iter().enumerate()).filter_map(|(index, op)| Some((op.span?.0, index)));
    let blocks = subject
        .run
        .blocks
        .iter()
        .map(|block| (block.start, block.operation));
    let (mut starts, mut lasts) = (Starts::new(), vec![None; operations.len()]);
    for (start, index) in firsts.chain(blocks) {
        let op = &operations[index];
        if matches!(op.kind, OperationKind::Kernel(_)) {
            starts
                .entry(rank(subject, op))
                .or_default()
                .push((start, index));
            lasts[index] = lasts[index].max(Some(start));
        }
    }
    starts
        .values_mut()
        .for_each(|starts| starts.sort_unstable());
    (starts, lasts)
}

/// Whether as many kernels as the GPU holds may have been resident between two times.
fn may_lack_a_kernel_slot(subject: &Subject, from: Time, until: Time) -> bool {
    let pending = |op: &&Operation| {
        // The driver does these with kernels of its own.
        let by_driver = matches!(
            op.kind,
            OperationKind::Memset | OperationKind::Copy(Direction::OnDevice)
        );
        let unfinished = op.span.is_none_or(|span| span.1 >= from);
        (op.kernel().is_some() || by_driver) && op.called <= until && unfinished
    };
    let overlaps = |op: &&Operation| {
        op.graph.is_some() || matches!(op.kind, OperationKind::DependentKernel(_))
    };
    let (at_once, in_turn): (Vec<&Operation>, _) = subject
        .run
        .operations
        .iter()
        .filter(pending)
        .partition(overlaps);
    let streams: BTreeSet<usize> = in_turn.iter().map(|op| op.stream).collect();
    streams.len() + at_once.len() > subject.device.gpu.resident_kernels as usize
}

/// Operations in call order, each with the latest end of any so far.
type Calls = Vec<(usize, Time)>;

/// The latest end among some operations, whose it is, and the latest of any other task.
#[derive(Clone, Copy, Default)]
struct Latest {
    end: Time,
    task: usize,
    of_others: Time,
}

impl Latest {
    fn with(self, end: Time, task: usize) -> Self {
        let (end, task, of_others) = match end > self.end {
            true => (end, task, self.without(task)),
            false if task == self.task => return self,
            false => (self.end, self.task, self.of_others.max(end)),
        };
        Self {
            end,
            task,
            of_others,
        }
    }

    fn without(self, task: usize) -> Time {
        if task == self.task {
            self.of_others
        } else {
            self.end
        }
    }
}

/// What may stand in each hardware queue.
struct Queues<'a> {
    subject: &'a Subject<'a>,
    /// By queue and task. Those under no queue may hold up every one.
    calls: BTreeMap<(Option<usize>, usize), Calls>,
    /// By queue: the calls of all tasks in order of time, each with the latest ends so far.
    of_all_tasks: BTreeMap<Option<usize>, Vec<(Time, Latest)>>,
    /// True where the run leaves out copies, events or graphs that the scenario has.
    incomplete: bool,
}

impl<'a> Queues<'a> {
    fn new(subject: &'a Subject<'a>) -> Self {
        let operations = &subject.run.operations;
        let mut calls: BTreeMap<_, Calls> = BTreeMap::new();
        let mut by_time = Vec::new();
        for (index, end) in latest_ends(subject).into_iter().enumerate() {
            let op = &operations[index];
            let in_graph = op.graph.is_some() || op.kind == OperationKind::Graph;
            let queue = queue_of(subject, op.stream).filter(|_| !in_graph);
            let calls = calls.entry((queue, op.task)).or_default();
            calls.push((index, calls.last().map_or(end, |last| end.max(last.1))));
            by_time.push((op.called, queue, end, op.task));
        }
        by_time.sort_unstable();
        let mut of_all_tasks: BTreeMap<_, Vec<(Time, Latest)>> = BTreeMap::new();
        for (called, queue, end, task) in by_time {
            let calls = of_all_tasks.entry(queue).or_default();
            let before = calls.last().copied().unwrap_or_default().1;
            calls.push((called, before.with(end, task)));
        }
        let more_than_kernels = subject.scenario.steps().any(|it| {
            it.step.graph().is_some()
                || matches!(
                    it.step,
                    Step::Copy(_) | Step::Memset { .. } | Step::Wait { .. }
                )
        });
        Self {
            subject,
            calls,
            of_all_tasks,
            incomplete: more_than_kernels && operations.iter().all(|op| op.kernel().is_some()),
        }
    }

    /// A time by which this launch was certainly ready; `Time::MAX` where none is known.
    fn ready_by(&self, index: usize) -> Time {
        let operations = &self.subject.run.operations;
        let op = &operations[index];
        if self.incomplete || op.graph.is_some() || op.returned > self.subject.recorded_until {
            return Time::MAX;
        }
        let own = queue_of(self.subject, op.stream);
        let may_share = |queue: Option<usize>| own.is_none() || queue.is_none() || queue == own;
        let mut ready = op.returned;
        for (&queue, all) in self.of_all_tasks.iter().filter(|it| may_share(*it.0)) {
            if let Some((_, latest)) = all[..all.partition_point(|it| it.0 <= op.returned)].last() {
                ready = ready.max(latest.without(op.task));
            }
            if let Some(calls) = self.calls.get(&(queue, op.task))
                && let Some(&(_, end)) = calls[..calls.partition_point(|it| it.0 < index)].last()
            {
                ready = ready.max(end);
            }
        }
        ready
    }
}

/// A stream's own queue; none where it may wait in any, since there are not enough for all.
fn queue_of(subject: &Subject, stream: usize) -> Option<usize> {
    let scenario = subject.scenario;
    let are_enough = scenario.streams.len() <= scenario.host.connections as usize;
    (are_enough && scenario.streams[stream].kind != StreamKind::Default).then_some(stream)
}

/// For each operation, a time by which it had certainly ended. Without a span, that is the start
/// of the next launch that its task gave to its stream, or else its job's end.
fn latest_ends(subject: &Subject) -> Vec<Time> {
    let operations = &subject.run.operations;
    let mut next_start = BTreeMap::new();
    let mut ends = vec![Time::MAX; operations.len()];
    for (op, end) in operations.iter().zip(&mut ends).rev() {
        let key = (op.task, subject.stream_of(op));
        let job_end = subject.job_of(op).map_or(Time::MAX, |job| job.end);
        *end = match (op.span, op.kind) {
            (_, OperationKind::Wait(_) | OperationKind::Graph) | (None, _) => next_start
                .get(&key)
                .map_or(job_end, |&next| job_end.min(next)),
            (Some((_, end)), _) => end,
        };
        if let (OperationKind::Kernel(_), Some((start, _)), None) = (op.kind, op.span, op.graph) {
            next_start.insert(key, start);
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_latest_end_leaves_out_just_the_task_that_asks(
            ends in prop::collection::vec((0..9_u64, 0..3_usize), 0..12),
            asking in 0..3_usize,
        ) {
            let add = |latest: Latest, &(end, task)| latest.with(Time::from_nanos(end), task);
            let latest = ends.iter().fold(Latest::default(), add);
            let of_others = ends.iter().filter(|it| it.1 != asking).map(|it| it.0).max();
            prop_assert_eq!(latest.without(asking).nanos(), of_others.unwrap_or(0));
        }
    }
}
