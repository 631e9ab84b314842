//! **Rule: while the block scheduler places blocks without a pause, it notices no kernel's end.**
//!
//! That takes a grid whose blocks end much faster than they can be placed. Other kernels still
//! start, in any partition, but what follows them waits for that grid's last block.
//! Recordings: `flood-*`.

use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::OpId;
use crate::{Obstacle, Part, Resource};

/// The kernels that have ended unnoticed, each with the grid that is to blame.
#[derive(Default)]
pub(in crate::engine) struct Unnoticed(Vec<(OpId, Obstacle)>);

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    pub(super) fn finish_kernel(&mut self, id: OpId) {
        match self.scheduler.flood() {
            Some(grid) => self.unnoticed.0.push((id, grid)),
            None => self.finish(id),
        }
    }

    pub(in crate::engine) fn notice_ends(&mut self) {
        if self.unnoticed.0.is_empty() || self.scheduler.flood().is_some() {
            return;
        }
        for (id, grid) in std::mem::take(&mut self.unnoticed.0) {
            let reason = Some(Resource::Scheduler);
            (self.ops[id].path).wait(Part::BehindKernel, grid, reason, self.now);
            self.finish(id);
        }
    }
}
