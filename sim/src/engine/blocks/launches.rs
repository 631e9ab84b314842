//! All the launches in the block scheduler, and who among them is in whose way.

use std::ops::{Index, IndexMut};

use super::launch::Launch;
use super::plan::{Plan, Timing};
use super::sm::Sm;
use super::{Notice, Outbox};
use crate::{Obstacle, Resource, Time};

/// The launches in the scheduler, each under a small number that is reused after its end.
#[derive(Default)]
pub(super) struct Launches {
    all: Vec<Launch>,
    free: Vec<usize>,
}

impl Launches {
    pub(super) fn insert(&mut self, launch: Launch) -> usize {
        let Some(id) = self.free.pop() else {
            self.all.push(launch);
            return self.all.len() - 1;
        };
        self.all[id] = launch;
        id
    }

    pub(super) fn remove(&mut self, id: usize) {
        self.free.push(id);
    }

    /// Takes note that a front launch has placed `count` blocks, which was all that it could.
    #[inline]
    pub(super) fn note_placed(
        &mut self,
        id: usize,
        count: u32,
        start: Time,
        sms: &impl Index<usize, Output = Sm>,
        plan: &Plan,
        out: &mut Outbox,
    ) {
        let launch = &mut self.all[id];
        launch.unplaced -= count;
        launch.resident += count;
        if count > 0 && launch.first_start.is_none() {
            launch.first_start = Some(start);
            out.notices.push_back(Notice::Started);
            if matches!(
                plan.kernels[launch.request.kernel].timing,
                Timing::Contending(_)
            ) {
                self.all[id].neighbour = self.largest_beside(id, plan);
            }
        }
        let launch = &self.all[id];
        if launch.unplaced == 0 {
            out.notices.push_back(Notice::Placed(launch.request.op));
        } else if !launch.diagnosed {
            self.all[id].diagnosed = true;
            self.all[id].blocked_by = self.diagnose(id, sms, plan);
        }
    }

    /// Who leaves a launch no room, and what is short on most of a sample of its SMs.
    fn diagnose(
        &self,
        id: usize,
        sms: &impl Index<usize, Output = Sm>,
        plan: &Plan,
    ) -> Option<(Obstacle, Resource)> {
        let launch = &self.all[id];
        let obstacle = self
            .largest_beside(id, plan)
            .filter(|_| launch.resident < launch.capacity)?;
        let domain = &plan.domains.all[launch.domain].sms;
        let kernel = &plan.kernels[launch.request.kernel];
        // An SM that it has filled by itself says nothing about the others' share.
        let left_by_own = plan.device.sm.warps - kernel.occupancy * kernel.shape.warps();
        let is_shared = |sm: &&Sm| {
            launch.resident == 0 || sm.free_warps(kernel.shape.sub_partitions) != left_by_own
        };
        let [a, b, c] = [1, 3, 5].map(|sixths| {
            let from = domain.start + domain.len() * sixths / 6;
            let around = (from..domain.end).chain(domain.start..from);
            let sm = around.map(|sm| &sms[sm]).find(is_shared);
            sm.unwrap_or(&sms[from]).shortage(&kernel.shape)
        });
        Some((obstacle, if b == c { b } else { a }))
    }

    /// The other launch that holds the most warps, within `id`'s domain if any is there.
    fn largest_beside(&self, id: usize, plan: &Plan) -> Option<Obstacle> {
        let others = self
            .all
            .iter()
            .enumerate()
            .filter(|(other, launch)| *other != id && launch.resident > 0);
        let size = |launch: &Launch| {
            let warps = launch.resident * plan.kernels[launch.request.kernel].shape.warps();
            (launch.domain == self.all[id].domain, warps)
        };
        others
            .map(|(_, launch)| launch)
            .max_by_key(|launch| size(launch))
            .map(Launch::obstacle)
    }
}

impl Index<usize> for Launches {
    type Output = Launch;
    fn index(&self, id: usize) -> &Launch {
        &self.all[id]
    }
}

impl IndexMut<usize> for Launches {
    fn index_mut(&mut self, id: usize) -> &mut Launch {
        &mut self.all[id]
    }
}
