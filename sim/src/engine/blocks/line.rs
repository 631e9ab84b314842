//! **Rule: ready kernels stand in line by priority, then by arrival, and only the front one places blocks.**
//!
//! While the front kernel's next block fits nowhere, nothing behind it starts, and the SMs drain.
//! A running block is never stopped. Recordings: `priority-*`, `equal-order`, `urgent-chain`.

use super::launch::Wait;
use super::launches::Launches;
use crate::Time;

/// The launches of one domain that have blocks left to place, the front one first.
#[derive(Default)]
pub(super) struct Line {
    waiting: Vec<usize>,
}

impl Line {
    #[inline]
    pub(super) fn front(&self) -> Option<usize> {
        self.waiting.first().copied()
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Puts a launch in its place, and says whether that is the front.
    pub(super) fn join(&mut self, id: usize, launches: &mut Launches, now: Time) -> bool {
        let priority = launches[id].request.priority;
        let place = self
            .waiting
            .partition_point(|&other| launches[other].request.priority <= priority);
        if let Some(front) = self.front() {
            let (behind, ahead) = if place == 0 { (front, id) } else { (id, front) };
            let obstacle = launches[ahead].obstacle();
            launches[behind].begin_wait(Wait::Behind(obstacle), now);
        }
        self.waiting.insert(place, id);
        place == 0
    }

    /// Removes the front launch, whose last block has been placed.
    pub(super) fn advance(&mut self, launches: &mut Launches, now: Time) {
        let placed = self.waiting.remove(0);
        launches[placed].begin_wait(Wait::None, now);
        if let Some(next) = self.front() {
            launches[next].begin_wait(Wait::Room, now);
        }
    }
}
