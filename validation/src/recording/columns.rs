//! The columns that each CSV file always has, and the words for kinds of operation.

use smsched_sim::{Direction, OperationKind};

pub(super) const JOBS: [&str; 4] = ["task", "release_ns", "begin_ns", "end_ns"];
pub(super) const LAUNCHES: [&str; 10] = [
    "launch",
    "task",
    "job",
    "stream",
    "kernel",
    "call_ns",
    "return_ns",
    "first_start_ns",
    "last_end_ns",
    "mean_block_ns",
];
pub(super) const OPERATIONS: [&str; 11] = [
    "operation",
    "task",
    "job",
    "stream",
    "kind",
    "call_ns",
    "return_ns",
    "start_ns",
    "end_ns",
    "event",
    "graph",
];
pub(super) const BLOCKS: [&str; 5] = ["launch", "block", "sm", "start_ns", "end_ns"];

/// The words of the `kind` column. Those that take an event have this one.
pub(super) fn kinds(event: usize) -> [(&'static str, OperationKind); 7] {
    [
        ("copy_to_device", OperationKind::Copy(Direction::ToDevice)),
        ("copy_to_host", OperationKind::Copy(Direction::ToHost)),
        ("copy_on_device", OperationKind::Copy(Direction::OnDevice)),
        ("memset", OperationKind::Memset),
        ("record", OperationKind::Record(event)),
        ("wait", OperationKind::Wait(event)),
        ("graph", OperationKind::Graph),
    ]
}

/// The event that an operation records or waits for.
pub(super) fn event_of(kind: OperationKind) -> Option<usize> {
    match kind {
        OperationKind::Record(event) | OperationKind::Wait(event) => Some(event),
        _ => None,
    }
}
