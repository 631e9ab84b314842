//! A kernel launch inside the block scheduler, and the account of where its time goes.

use std::ops::Range;

use super::contention::{Contention, End};
use super::draws::Draws;
use super::plan::{KernelPlan, Plan, Timing};
use super::{Outcome, Request};
use crate::engine::Random;
use crate::engine::path::Delay;
use crate::{Obstacle, Part, Resource, Time};

/// What a launch with blocks left to place is waiting for.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    Behind(Obstacle),
    Room,
    None,
}

pub(super) struct Launch {
    pub(super) request: Request,
    pub(super) domain: usize,
    pub(super) unplaced: u32,
    pub(super) resident: u32,
    /// The blocks that its domain holds when it has that to itself.
    pub(super) capacity: u32,
    /// The last instant at which its fixed-time blocks ended, and whether they were refilled.
    refills: (Time, bool),
    /// The shortest time of a block: the scheduler places only so many in a second.
    pub(super) least: Time,
    pub(super) first_start: Option<Time>,
    /// The sum of its ended blocks' times, in picoseconds.
    pub(super) block_time: u128,
    /// The sum of what neighbours on their SMs added to that.
    issue_delay: f64,
    /// How many of its contending blocks have begun their work.
    begun: u32,
    /// Who first left it no room, and what was short.
    pub(super) blocked_by: Option<(Obstacle, Resource)>,
    pub(super) diagnosed: bool,
    /// The largest other launch that ran when it began.
    pub(super) neighbour: Option<Obstacle>,
    wait: (Wait, Time),
    behind: Option<(Obstacle, Time)>,
    for_room: Time,
    /// The part of `block_time` that a dependent launch's blocks spent parked.
    pub(super) parked_time: u128,
}

impl Launch {
    pub(super) fn new(request: Request, plan: &Plan, now: Time) -> Self {
        let kernel = &plan.kernels[request.kernel];
        let domain = plan.domains.of_stream[request.home];
        let capacity = kernel.occupancy * plan.domains.all[domain].sms.len() as u32;
        let costs = &plan.device.dispatch;
        let wave = costs.block_interval * u64::from(capacity.min(kernel.grid));
        Self {
            request,
            domain,
            unplaced: kernel.grid,
            resident: 0,
            capacity,
            refills: (Time::MAX, false),
            least: (wave - costs.refill_gap).max(Time::from_picos(1)),
            first_start: None,
            block_time: 0,
            issue_delay: 0.0,
            begun: 0,
            blocked_by: None,
            diagnosed: false,
            neighbour: None,
            wait: (Wait::Room, now),
            behind: None,
            for_room: Time::ZERO,
            parked_time: 0,
        }
    }

    pub(super) fn obstacle(&self) -> Obstacle {
        self.request.obstacle
    }

    /// Whether a front launch's next `blocks` simply take the places of as many that have ended.
    ///
    /// A last wave is placed afresh, so that it spreads over the SMs; and so is any block while
    /// the launch has less than all the room, so that holes in shared memory can close.
    #[inline]
    pub(super) fn refills_in_place(&mut self, blocks: u32, plan: &Plan, now: Time) -> bool {
        let kernel = &plan.kernels[self.request.kernel];
        let may_shift = kernel.cluster > 1
            || plan.domains.overlap
            || (kernel.shape.granules > 1 && self.resident < self.capacity);
        if !matches!(kernel.timing, Timing::Fixed(_)) {
            return !may_shift && self.unplaced > blocks;
        }
        if self.refills.0 != now {
            self.refills = (now, !may_shift && self.unplaced > self.resident);
        }
        self.refills.1
    }

    /// Whether `blocks` more would be neither its first nor its last, and would work at once.
    #[inline]
    pub(super) fn places_quietly(&self, blocks: u32) -> bool {
        self.first_start.is_some() && self.unplaced > blocks && !self.request.parked
    }

    /// The end of blocks that begin their work at `begin`; none where neighbours decide it.
    #[inline(always)]
    pub(super) fn end_of(
        &self,
        kernel: &KernelPlan,
        begin: Time,
        draws: &mut Draws,
        plan: &Plan,
    ) -> Option<Time> {
        let time = match &kernel.timing {
            Timing::Fixed(time) => *time,
            Timing::Drawn(times) => draws.next(times),
            Timing::Contending(_) => return None,
        };
        Some(begin + (time + plan.device.dispatch.block_overhead).max(self.least))
    }

    /// The time up to which its blocks are refilled in place whatever they draw, if left alone.
    /// The blocks that then run are refilled too, so their order at one instant doesn't matter.
    #[inline]
    pub(super) fn sure_to_refill_until(&self, now: Time, plan: &Plan) -> Time {
        /// A stretch of bounded length keeps a long kernel's progress visible.
        const MOST_WAVES: u32 = 1 << 10;
        let (shortest, reserve) = match &plan.kernels[self.request.kernel].timing {
            Timing::Fixed(time) => (*time, 3),
            Timing::Drawn(times) => (times.shortest(), 2),
            Timing::Contending(_) => return now,
        };
        if self.unplaced / (reserve + 1) <= self.resident || self.request.record.is_some() {
            return now;
        }
        let costs = &plan.device.dispatch;
        let period = (shortest + costs.block_overhead).max(self.least) + costs.refill_gap;
        let waves = (self.unplaced - 1) / self.resident - reserve;
        now + period * u64::from(waves.min(MOST_WAVES) + 1) - Time::from_picos(1)
    }

    /// The end of its next blocks, one on each of `sms`, which begin their work at `begin`.
    #[inline]
    pub(super) fn begin_contending(
        &mut self,
        kernel: &KernelPlan,
        sms: Range<usize>,
        begin: Time,
        contention: &mut Contention,
        rng: &mut Random,
    ) -> End {
        let Some(demand) = kernel.demand_of(self.begun) else {
            return End::At(begin);
        };
        let blocks = sms.len() as u32;
        let (end, delay) = contention.end(demand, sms, begin, self.least, rng);
        self.begun += blocks;
        self.issue_delay += delay * f64::from(blocks);
        end
    }

    /// Closes the account of the wait so far, and begins another.
    pub(super) fn begin_wait(&mut self, next: Wait, now: Time) {
        let (wait, since) = std::mem::replace(&mut self.wait, (next, now));
        match wait {
            Wait::Behind(obstacle) => {
                self.behind.get_or_insert((obstacle, Time::ZERO)).1 += now - since
            }
            Wait::Room => self.for_room += now - since,
            Wait::None => {}
        }
    }

    /// Lets a dependent launch work. Its waits so far were hidden behind its predecessor.
    pub(super) fn resume(&mut self, now: Time) {
        self.request.parked = false;
        self.begin_wait(self.wait.0, now);
        (self.behind, self.for_room) = (None, Time::ZERO);
    }

    /// The account of a launch whose last block has ended.
    pub(super) fn outcome(&self, plan: &Plan) -> Outcome {
        let kernel = &plan.kernels[self.request.kernel];
        let mean = |total: u128| Time::from_picos((total / u128::from(kernel.grid)) as u64);
        let working = mean(self.block_time - self.parked_time);
        let waves = u64::from(kernel.grid.div_ceil(self.capacity));
        // Waiting for its own earlier waves is running.
        let own_waves = (working + plan.device.dispatch.refill_gap) * (waves - 1);
        let behind = self
            .behind
            .map(|(obstacle, time)| Delay::new(Part::BehindKernel, obstacle, None, time));
        let room = self.blocked_by.map(|(obstacle, resource)| {
            Delay::new(
                Part::WaitingForRoom,
                obstacle,
                Some(resource),
                self.for_room - own_waves,
            )
        });
        let contention = match (&kernel.timing, self.neighbour) {
            (Timing::Contending(demand), Some(neighbour)) => {
                let alone = Time::from_picos(demand.time_alone as u64)
                    + plan.device.dispatch.block_overhead;
                let extra = working - alone.max(self.least);
                let on_sm = self.issue_delay / f64::from(kernel.grid) > extra.picos() as f64 / 2.0;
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
            _ => None,
        };
        Outcome {
            first_start: self.first_start.unwrap_or_default(),
            mean_block: mean(self.block_time),
            blocks: kernel.grid,
            warp_time: self.block_time as f64 * f64::from(kernel.shape.warps()),
            delays: [behind, room, contention],
        }
    }
}
