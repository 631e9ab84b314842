//! Everything that is due at a set time, other than a block's end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::operations::OpId;
use crate::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) enum Timer {
    /// A task's thread goes on.
    Thread(usize),
    /// An operation has reached the GPU, and all that it follows has ended.
    Ready(OpId),
    /// An operation reaches its hardware queue. Only turns depend on that.
    Queued(OpId),
    CopyEnded(OpId),
    Filled(OpId),
    /// A process's turn, or the switch to the next, may be over.
    Turn,
}

/// Timers by their time, and at one instant in the order in which they were set.
#[derive(Default)]
pub(in crate::engine) struct Timers {
    heap: BinaryHeap<Reverse<(Time, u64, Timer)>>,
    set: u64,
}

impl Timers {
    pub(in crate::engine) fn set(&mut self, time: Time, timer: Timer) {
        self.set += 1;
        self.heap.push(Reverse((time, self.set, timer)));
    }

    pub(in crate::engine) fn next_time(&self) -> Time {
        self.heap
            .peek()
            .map_or(Time::MAX, |Reverse((time, ..))| *time)
    }

    pub(in crate::engine) fn pop(&mut self) -> Option<(Time, Timer)> {
        self.heap
            .pop()
            .map(|Reverse((time, _, timer))| (time, timer))
    }
}
