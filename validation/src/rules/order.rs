//! Work starts after all that it follows.
//!
//! The operations are replayed in call order. Each stream carries the times that its work so far
//! has certainly reached, and events, graphs and the default stream pass those between streams.

use std::collections::BTreeMap;

use smsched_sim::{Operation, OperationKind, StreamKind, Time};

use super::Subject;

/// The latest start and the latest end among some work.
#[derive(Clone, Copy, Default)]
struct Reached {
    start: Time,
    end: Time,
}

impl Reached {
    fn and(self, other: Self) -> Self {
        Self {
            start: self.start.max(other.start),
            end: self.end.max(other.end),
        }
    }
}

/// The calls to one stream or event, by task, each with what it had reached.
#[derive(Clone, Default)]
struct Calls<'a>(BTreeMap<usize, Vec<(&'a Operation, Reached)>>);

impl<'a> Calls<'a> {
    fn push(&mut self, op: &'a Operation, reached: Reached) {
        self.0.entry(op.task).or_default().push((op, reached));
    }

    /// The same for a call that need not follow its task's last one here.
    fn join(&mut self, op: &'a Operation, reached: Reached) {
        let calls = self.0.entry(op.task).or_default();
        calls.push((op, calls.last().map_or(reached, |last| reached.and(last.1))));
    }

    /// Each task's last call that certainly came before `op`.
    fn before(&self, op: &Operation) -> impl Iterator<Item = (&'a Operation, Reached)> {
        self.0.values().filter_map(|calls| {
            let earlier =
                |(call, _): &(&Operation, _)| call.task == op.task || call.returned < op.called;
            calls[..calls.partition_point(earlier)].last().copied()
        })
    }
}

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    let operations = &subject.run.operations;
    let mut replay = Replay {
        subject,
        streams: vec![Calls::default(); subject.scenario.streams.len()],
        blocking: vec![Calls::default(); subject.processes.all.len()],
        legacy: vec![Calls::default(); subject.processes.all.len()],
        events: vec![Calls::default(); subject.scenario.events.len()],
        all_records: vec![Calls::default(); subject.scenario.events.len()],
    };
    let mut calls: Vec<usize> = (0..operations.len())
        .filter(|&at| operations[at].graph.is_none())
        .collect();
    calls.sort_by_key(|&at| operations[at].called);
    for op in calls.iter().map(|&at| &operations[at]) {
        if let OperationKind::Record(event) = op.kind {
            replay.all_records[event].push(op, Reached::default());
        }
    }
    calls.into_iter().try_for_each(|at| replay.call(at))
}

struct Replay<'a> {
    subject: &'a Subject<'a>,
    streams: Vec<Calls<'a>>,
    /// For each process, all blocking streams as one, and the legacy default stream: each follows the other.
    blocking: Vec<Calls<'a>>,
    legacy: Vec<Calls<'a>>,
    events: Vec<Calls<'a>>,
    /// Those not yet replayed too.
    all_records: Vec<Calls<'a>>,
}

impl Replay<'_> {
    fn call(&mut self, index: usize) -> Result<(), String> {
        let op = &self.subject.run.operations[index];
        let before = self.ahead_of(op);
        let reached = match op.kind {
            OperationKind::Wait(event) => before.and(self.awaited(op, event)),
            OperationKind::Graph => self.graph(index, before)?,
            _ => self.run_after(op, before)?,
        };
        if let OperationKind::Record(event) = op.kind {
            self.events[event].push(op, reached);
        }
        match self.subject.scenario.streams[op.stream].kind {
            StreamKind::Blocking => self.blocking[self.subject.process_of(op)].join(op, reached),
            StreamKind::Default => self.legacy[self.subject.process_of(op)].push(op, reached),
            _ => {}
        }
        self.streams[op.stream].push(op, reached);
        Ok(())
    }

    /// What the earlier work of `op`'s stream has reached, with that of the streams tied to it.
    fn ahead_of(&self, op: &Operation) -> Reached {
        let tied = match self.subject.scenario.streams[op.stream].kind {
            StreamKind::Blocking => Some(&self.legacy[self.subject.process_of(op)]),
            StreamKind::Default => Some(&self.blocking[self.subject.process_of(op)]),
            _ => None,
        };
        let earlier = tied
            .into_iter()
            .chain([&self.streams[op.stream]])
            .flat_map(|calls| calls.before(op));
        earlier
            .map(|call| call.1)
            .fold(Reached::default(), Reached::and)
    }

    /// What the record that `wait` follows has reached; nothing where it is not known which.
    fn awaited(&self, wait: &Operation, event: usize) -> Reached {
        let others = self.all_records[event]
            .0
            .iter()
            .filter(|(task, _)| **task != wait.task);
        let racing = others.into_iter().any(|(_, records)| {
            let next = records.partition_point(|(record, _)| record.returned < wait.called);
            records
                .get(next)
                .is_some_and(|(record, _)| record.called <= wait.returned)
        });
        let records: Vec<_> = self.events[event].before(wait).collect();
        let is_last = |record: &Operation| {
            let mut others = records
                .iter()
                .filter(|(other, _)| other.task != record.task);
            others.all(|(other, _)| other.returned < record.called)
        };
        let last = records.iter().find(|(record, _)| is_last(record));
        match racing || wait.returned > self.subject.recorded_until {
            true => Reached::default(),
            false => last.map(|record| record.1).unwrap_or_default(),
        }
    }

    /// Its branches all start with the graph, and join at its end.
    fn graph(&self, index: usize, before: Reached) -> Result<Reached, String> {
        let following = self.subject.run.operations[index + 1..].iter();
        let (mut branches, mut events) = (BTreeMap::new(), BTreeMap::new());
        for node in following.take_while(|node| node.graph == Some(index)) {
            let branch: &mut Reached = branches.entry(node.stream).or_insert(before);
            match node.kind {
                OperationKind::Record(event) => _ = events.insert(event, *branch),
                OperationKind::Wait(event) => {
                    *branch = branch.and(*events.get(&event).unwrap_or(&before))
                }
                _ => *branch = self.run_after(node, *branch)?,
            }
        }
        Ok(branches.into_values().fold(before, Reached::and))
    }

    /// Checks that `op` follows `before`, and adds it.
    fn run_after(&self, op: &Operation, before: Reached) -> Result<Reached, String> {
        let Some((start, end)) = op.span else {
            return Ok(before);
        };
        // Only kernels read the GPU's own clock.
        let doubt = match op.kernel() {
            Some(_) => Time::ZERO,
            None => self.subject.host_clock,
        };
        let follows = |verb: &str, time: Time, due: Time, other: &str| {
            if time + self.subject.clock + doubt >= due {
                return Ok(());
            }
            let (what, early) = (self.subject.describe(op), due - time);
            Err(format!(
                "{what} {verb} {early} before the work that it follows {other}"
            ))
        };
        if matches!(op.kind, OperationKind::DependentKernel(_)) {
            follows("starts", start, before.start, "starts")?;
            follows("ends", end, before.end, "ends")?;
        } else {
            follows("starts", start, before.end, "ends")?;
        }
        Ok(before.and(Reached {
            start: start - doubt,
            end: end - doubt,
        }))
    }
}
