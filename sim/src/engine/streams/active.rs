//! Which streams have work, so that a step that concerns all streams need not visit the idle ones.

use crate::engine::world::{OpId, Operations};

/// A set of streams, among them all those of interest whose latest operation is unfinished.
pub(super) struct Active {
    streams: Vec<usize>,
    is_member: Vec<bool>,
}

impl Active {
    pub(super) fn among(streams: usize) -> Self {
        Self {
            streams: Vec::new(),
            is_member: vec![false; streams],
        }
    }

    pub(super) fn insert(&mut self, stream: usize) {
        if !std::mem::replace(&mut self.is_member[stream], true) {
            self.streams.push(stream);
        }
    }

    pub(super) fn clear(&mut self) {
        for stream in self.streams.drain(..) {
            self.is_member[stream] = false;
        }
    }

    /// The members' latest operations that are unfinished. The other members leave.
    pub(super) fn unfinished(&mut self, latest: &[Option<OpId>], ops: &Operations) -> Vec<OpId> {
        self.streams.retain(|&stream| {
            self.is_member[stream] = ops.unfinished(latest[stream]).is_some();
            self.is_member[stream]
        });
        self.streams.iter().filter_map(|&it| latest[it]).collect()
    }
}
