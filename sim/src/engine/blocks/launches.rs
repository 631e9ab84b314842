//! All the launches in the block scheduler, and who among them is in whose way.

use std::ops::{Index, IndexMut};

use super::launch::Launch;
use super::plan::Plan;
use super::sm::Sm;
use super::sms::States;
use super::{Notice, Outbox};
use crate::device::Held;
use crate::{Obstacle, Resource, Time};

/// The launches in the scheduler, each under a small number that is reused after its end.
#[derive(Default)]
pub(super) struct Launches<'a> {
    all: Vec<Launch<'a>>,
    free: Vec<usize>,
    /// Those whose last block has ended at this instant.
    ended: Vec<usize>,
}

impl<'a> Launches<'a> {
    pub(super) fn insert(&mut self, launch: Launch<'a>) -> usize {
        let Some(id) = self.free.pop() else {
            self.all.push(launch);
            return self.all.len() - 1;
        };
        self.all[id] = launch;
        id
    }

    /// Those with blocks on the SMs.
    pub(super) fn running(&self) -> impl Iterator<Item = &Launch<'a>> {
        self.all.iter().filter(|launch| launch.resident > 0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.free.len() == self.all.len()
    }

    pub(super) fn held(&self) -> Held {
        self.running().fold(Held::default(), |held, launch| {
            let (block, blocks) = (&launch.kernel.footprint, f64::from(launch.resident));
            let (warps, shared) = (f64::from(block.warps), f64::from(block.shared_memory));
            Held {
                registers: held.registers + blocks * warps * f64::from(block.registers_per_warp),
                shared_memory: held.shared_memory + blocks * shared,
                shared_per_warp: held.shared_per_warp.max(shared / warps),
            }
        })
    }

    /// Takes note that `count` blocks of a launch have left their places.
    #[inline]
    pub(super) fn note_ended(&mut self, id: usize, count: u32) {
        let launch = &mut self.all[id];
        launch.resident -= count;
        if launch.resident == 0 && launch.unplaced == 0 {
            self.ended.push(id);
        }
    }

    /// Reports and removes the launches that have ended at this instant, the first to start first.
    #[inline]
    pub(super) fn close_ended(&mut self, plan: &Plan, out: &mut Outbox) {
        if self.ended.is_empty() {
            return;
        }
        self.ended
            .sort_unstable_by_key(|&id| (self.all[id].first_start, id));
        for id in self.ended.drain(..) {
            let launch = &self.all[id];
            out.notices
                .push_back(Notice::Ended(launch.request.op, launch.outcome(plan)));
            self.free.push(id);
        }
    }

    /// Takes note that a front launch has placed `count` blocks, which was all that it could.
    #[inline]
    pub(super) fn note_placed(
        &mut self,
        id: usize,
        count: u32,
        start: Time,
        sms: &impl States,
        plan: &Plan,
        out: &mut Outbox,
    ) {
        let launch = &mut self.all[id];
        launch.unplaced -= count;
        launch.resident += count;
        if count > 0 && launch.first_start.is_none() {
            launch.first_start = Some(start);
            out.notices.push_back(Notice::Started(launch.request.op));
            if launch.holding.is_none() {
                self.all[id].neighbour = self.largest_beside(id);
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
    fn diagnose(&self, id: usize, sms: &impl States, plan: &Plan) -> Option<(Obstacle, Resource)> {
        let launch = &self.all[id];
        let obstacle = self
            .largest_beside(id)
            .filter(|_| launch.resident < launch.capacity)?;
        let domain = &plan.domains.all[launch.domain].sms;
        let kernel = launch.kernel;
        // An SM that it has filled by itself says nothing about the others' share.
        let left_by_own = plan.device.sm.warps - kernel.occupancy * kernel.shape.warps;
        let is_shared =
            |sm: &&Sm| launch.resident == 0 || sm.free_warps(&kernel.shape) != left_by_own;
        let [a, b, c] = [1, 3, 5].map(|sixths| {
            let from = domain.start + domain.len() * sixths / 6;
            let around = || {
                sms.within(from..domain.end)
                    .chain(sms.within(domain.start..from))
            };
            let sm = around().find(is_shared).or_else(|| around().next());
            sm.map(|sm| sm.shortage(&kernel.shape))
        });
        Some((obstacle, if b == c { b? } else { a? }))
    }

    /// The other launch that holds the most warps, within `id`'s domain if any is there.
    fn largest_beside(&self, id: usize) -> Option<Obstacle> {
        let others = self
            .all
            .iter()
            .enumerate()
            .filter(|(other, launch)| *other != id && launch.resident > 0);
        let size = |launch: &Launch| {
            let warps = launch.resident * launch.kernel.shape.warps;
            (launch.domain == self.all[id].domain, warps)
        };
        others
            .map(|(_, launch)| launch)
            .max_by_key(|launch| size(launch))
            .map(Launch::obstacle)
    }
}

impl<'a> Index<usize> for Launches<'a> {
    type Output = Launch<'a>;

    #[inline]
    fn index(&self, id: usize) -> &Launch<'a> {
        &self.all[id]
    }
}

impl<'a> IndexMut<usize> for Launches<'a> {
    #[inline]
    fn index_mut(&mut self, id: usize) -> &mut Launch<'a> {
        &mut self.all[id]
    }
}
