//! What a workload's threads did, in order: the calls that issued its work, ordered it or waited.

use std::collections::{BTreeMap, HashMap, HashSet};

use smsched_sim::{Direction, Time};

use super::part::Part;
use crate::trace::{Call, CallKind, What};

/// With no launch call to go by, an operation was already queued if it starts this soon after its
/// stream's last, or after another stream's kernel.
const QUEUED: Time = Time::from_micros(5);

pub(super) struct Move<'a> {
    pub(super) start: Time,
    pub(super) end: Time,
    /// The call and its index in the trace; none for an operation whose call is missing.
    pub(super) call: Option<(usize, &'a Call)>,
    /// The places in the part of the operations that it issued.
    pub(super) issued: Vec<usize>,
}

impl Move<'_> {
    pub(super) fn kind(&self) -> CallKind {
        self.call.map_or(CallKind::Issue, |(_, call)| call.kind)
    }
}

/// From the first launch to the last. Whatever follows that becomes the job's own closing wait.
pub(super) fn of<'a>(part: &Part<'a>) -> Vec<Move<'a>> {
    let mut moves = issuing(part);
    let (first, last) = (moves[0].start, moves[moves.len() - 1].start);
    let threads: HashSet<_> = moves
        .iter()
        .filter_map(|issue| Some(issue.call?.1.thread))
        .collect();
    let calls = part.trace.calls.iter().enumerate().filter(|(_, call)| {
        (call.kind.is_sync() || matches!(call.kind, CallKind::Record | CallKind::StreamWait))
            && (first..=last).contains(&call.start)
            && call.process == part.key.process
            && threads.contains(&call.thread)
    });
    moves.extend(calls.map(|(index, call)| Move {
        start: call.start,
        end: call.end,
        call: Some((index, call)),
        issued: Vec::new(),
    }));
    moves.sort_by_key(|each| (each.start, each.call.map(|(index, _)| index)));
    moves
}

fn issuing<'a>(part: &Part<'a>) -> Vec<Move<'a>> {
    let mut by_call = BTreeMap::<usize, Vec<usize>>::new();
    let mut moves = Vec::new();
    let ends_other = |start: Time| {
        (Time::from_nanos(1)..QUEUED).contains(&part.company.between(start - QUEUED, start))
    };
    // For each stream: when its last operation was issued, and when that ended.
    let mut latest = HashMap::<usize, (Time, Time)>::new();
    for (index, activity) in part.activities.iter().enumerate() {
        let previous = latest.get(&activity.stream);
        let issued = match (activity.call, previous) {
            (Some(call), _) => {
                by_call.entry(call).or_default().push(index);
                part.trace.calls[call].start
            }
            (None, Some(&(issued, end)))
                if activity.start - end < QUEUED || ends_other(activity.start) =>
            {
                issued
            }
            (None, _) => activity.start,
        };
        let blocks = matches!(
            activity.what,
            What::Copy {
                direction: Direction::ToHost,
                pageable: true,
                ..
            }
        );
        if activity.call.is_none() {
            moves.push(Move {
                start: issued,
                end: if blocks { activity.end } else { issued },
                call: None,
                issued: vec![index],
            });
        }
        latest.insert(activity.stream, (issued, activity.end));
    }
    moves.extend(by_call.into_iter().map(|(index, issued)| {
        let call = &part.trace.calls[index];
        Move {
            start: call.start,
            end: call.end,
            call: Some((index, call)),
            issued,
        }
    }));
    moves.sort_by_key(|issue| issue.start);
    moves
}
