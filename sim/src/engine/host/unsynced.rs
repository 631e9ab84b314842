//! The streams to which a job has issued work since it last waited for them.

use std::collections::{BTreeSet, VecDeque};

/// They keep the order of their first use, which is that of the waits at the job's end.
#[derive(Default)]
pub(super) struct Unsynced {
    in_order: VecDeque<usize>,
    members: BTreeSet<usize>,
}

impl Unsynced {
    pub(super) fn first(&self) -> Option<usize> {
        self.in_order.front().copied()
    }

    pub(super) fn insert(&mut self, stream: usize) {
        if self.in_order.back() != Some(&stream) && self.members.insert(stream) {
            self.in_order.push_back(stream);
        }
    }

    pub(super) fn remove(&mut self, stream: usize) {
        if self.members.remove(&stream)
            && let Some(place) = self.in_order.iter().position(|&other| other == stream)
        {
            self.in_order.remove(place);
        }
    }
}
