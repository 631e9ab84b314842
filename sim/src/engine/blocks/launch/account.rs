//! The account of where a launch's time goes.

use super::Launch;
use crate::engine::blocks::Outcome;
use crate::engine::blocks::plan::{Plan, Timing};
use crate::engine::world::Delay;
use crate::{Obstacle, Part, Resource, Time};

/// What a launch with blocks left to place is waiting for.
#[derive(Clone, Copy)]
pub(in crate::engine::blocks) enum Wait {
    Behind,
    Room,
    None,
}

impl Launch<'_> {
    /// Closes the account of the wait so far, and begins another.
    pub(in crate::engine::blocks) fn begin_wait(&mut self, next: Wait, now: Time) {
        let (wait, since) = std::mem::replace(&mut self.wait, (next, now));
        if let Wait::Room = wait {
            self.for_room += now - since;
        }
    }

    /// Gives the wait in line so far to its cause. A third cause joins the lesser of the two.
    pub(in crate::engine::blocks) fn stood_behind(&mut self, obstacle: Obstacle, now: Time) {
        let time = now - std::mem::replace(&mut self.wait.1, now);
        if obstacle == self.obstacle() {
            self.for_room += time;
            return;
        }
        let slots = self.behind.iter_mut();
        let slot = slots.min_by_key(|slot| match slot {
            Some((known, so_far)) => (*known != obstacle, *so_far),
            None => (true, Time::ZERO),
        });
        if let Some((known, so_far)) = slot.map(|slot| slot.get_or_insert((obstacle, Time::ZERO))) {
            if time > *so_far {
                *known = obstacle;
            }
            *so_far += time;
        }
    }

    pub(in crate::engine::blocks) fn note_starved(&mut self, time: Time) {
        self.starved = self.starved.max(time);
    }

    /// Lets a dependent launch work. Its waits so far were hidden behind its predecessor.
    pub(in crate::engine::blocks) fn resume(&mut self, now: Time) {
        self.request.parked = false;
        self.begin_wait(self.wait.0, now);
        (self.behind, self.for_room) = ([None; 2], Time::ZERO);
    }

    /// The account of a launch whose last block has ended.
    pub(in crate::engine::blocks) fn outcome(&self, plan: &Plan) -> Outcome {
        let kernel = self.kernel;
        let mean = |total: u128| Time::from_picos((total / u128::from(kernel.grid)) as u64);
        let working = mean(self.block_time.saturating_sub(self.parked_time));
        let waves = u64::from(kernel.grid.div_ceil(self.capacity));
        // Waiting for its own earlier waves is running.
        let own_waves = (working + plan.device.dispatch.refill_gap) * (waves - 1);
        let [behind, also_behind] = self.behind.map(|wait| {
            wait.map(|(obstacle, time)| Delay::new(Part::BehindKernel, obstacle, None, time))
        });
        let room = self.blocked_by.map(|(obstacle, resource)| {
            Delay::new(
                Part::WaitingForRoom,
                obstacle,
                Some(resource),
                self.for_room - own_waves,
            )
        });
        let contention = match (&kernel.timing, self.neighbour) {
            (Timing::Contending(contending), Some(neighbour)) => {
                let alone = Time::from_picos(contending.demand.time_alone as u64);
                let extra = working + plan.device.dispatch.refill_gap - alone;
                let on_sm = self.memory_delay / f64::from(kernel.grid) < extra.picos() as f64 / 2.0;
                let resource = if on_sm {
                    Resource::IssueSlots
                } else {
                    Resource::MemoryBandwidth
                };
                Some(Delay::new(
                    Part::Contention,
                    neighbour,
                    Some(resource),
                    extra * waves,
                ))
            }
            (_, neighbour) => neighbour.filter(|_| self.starved > Time::ZERO).map(|it| {
                Delay::new(
                    Part::Contention,
                    it,
                    Some(Resource::IssueSlots),
                    self.starved,
                )
            }),
        };
        Outcome {
            first_start: self.first_start.unwrap_or_default(),
            mean_block: mean(self.block_time),
            blocks: kernel.grid,
            warp_time: self.block_time as f64 * f64::from(kernel.shape.warps),
            delays: [behind, also_behind, room, contention],
        }
    }
}
