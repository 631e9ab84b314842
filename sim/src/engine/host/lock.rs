//! **Rule: a call for the legacy default stream shares the driver's lock with no other call.**
//!
//! Other calls share it with each other, and go first. A call that is stopped sleeps, and takes a
//! while to wake. A pageable copy keeps the lock while it waits for its stream; a plain wait does
//! not. Recordings: `default-lock-*`.

use std::collections::VecDeque;

use crate::Obstacle;

/// A thread's claim to the lock.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) task: usize,
    pub(super) is_exclusive: bool,
    /// The work that its call issues.
    pub(super) work: Obstacle,
}

#[derive(Default)]
pub(super) struct DefaultStreamLock {
    holders: Vec<Claim>,
    waiting: VecDeque<Claim>,
}

impl DefaultStreamLock {
    /// Says whether the thread has the lock. If not, it waits for it.
    pub(super) fn take(&mut self, claim: Claim) -> bool {
        match self.holders.first() {
            _ if self.holders.iter().any(|it| it.task == claim.task) => {}
            Some(holder) if holder.is_exclusive || claim.is_exclusive => {
                self.waiting.push_back(claim);
                return false;
            }
            _ => self.holders.push(claim),
        }
        true
    }

    /// If that frees the lock: what this thread held it for, and the threads that have it now.
    pub(super) fn give_up(&mut self, task: usize) -> Option<(Obstacle, Vec<usize>)> {
        let place = self.holders.iter().position(|it| it.task == task)?;
        let work = self.holders.swap_remove(place).work;
        if !self.holders.is_empty() {
            return None;
        }
        self.holders
            .extend(self.waiting.iter().filter(|it| !it.is_exclusive));
        self.waiting.retain(|it| it.is_exclusive);
        if self.holders.is_empty() {
            self.holders.extend(self.waiting.pop_front());
        }
        Some((work, self.holders.iter().map(|it| it.task).collect()))
    }
}
