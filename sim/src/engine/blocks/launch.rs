//! A kernel launch inside the block scheduler: how many blocks it has left, and when they end.

mod account;
mod room;

pub(super) use account::Wait;

use rand::Rng;
use rand_distr::Exp1;

use super::Request;
use super::cohort::Cohort;
use super::draws::{Draws, Holding};
use super::entering::Entering;
use super::plan::{KernelPlan, Plan, Tiles, Timing};
use super::working::{Ended, Working};
use crate::contention::Demand;
use crate::engine::world::Recorder;
use crate::{Obstacle, Resource, Time};

pub(super) struct Launch<'a> {
    pub(super) request: Request,
    pub(super) kernel: &'a KernelPlan,
    /// None where its blocks contend.
    pub(super) holding: Option<Holding<'a>>,
    /// It refills places only while it has this many blocks; see [`Launch::may_shift`].
    settled_from: u32,
    pub(super) domain: usize,
    arrival: Time,
    pub(super) unplaced: u32,
    pub(super) resident: u32,
    /// The blocks that its domain holds when it has that to itself.
    pub(super) capacity: u32,
    /// The last instant at which its timed blocks ended, and whether they were refilled.
    refills: (Time, bool),
    /// Where the dispatcher counts its blocks that end together.
    pub(super) ending: u32,
    /// The latest end that any of its timed blocks has been given.
    pub(super) last_end: Time,
    pub(super) first_start: Option<Time>,
    /// The sum of its blocks' times in picoseconds, each added when it is known.
    pub(super) block_time: u128,
    /// The sum of what longer waits for memory added to that.
    memory_delay: f64,
    /// The most that neighbours have added to one of its stated times.
    starved: Time,
    /// How many of its contending blocks, or of the tiles that they take, have begun.
    begun: u32,
    /// It seeds the draws of new places, and gives those of blocks that contend.
    pub(super) places: Draws,
    luck: Draws,
    /// Whether its blocks end much faster than the scheduler can place them.
    pub(super) floods: bool,
    refill_gap: Time,
    /// Who first left it no room, and what was short.
    pub(super) blocked_by: Option<(Obstacle, Resource)>,
    pub(super) diagnosed: bool,
    was_front: bool,
    /// The largest other launch that ran when it began.
    pub(super) neighbour: Option<Obstacle>,
    wait: (Wait, Time),
    /// The two launches that it has stood behind for longest.
    behind: [Option<(Obstacle, Time)>; 2],
    for_room: Time,
    /// The part of `block_time` that a dependent launch's blocks spent parked.
    pub(super) parked_time: u128,
}

impl<'a> Launch<'a> {
    pub(super) fn new(request: Request, plan: &'a Plan, now: Time) -> Self {
        let kernel = &plan.kernels[request.kernel];
        let domain = plan.domains.of_stream[request.home];
        let capacity = kernel.occupancy * plan.domains.all[domain].sms.len() as u32;
        let costs = &plan.device.dispatch;
        let least =
            costs.least_block_time(kernel.grid, capacity, kernel.occupancy, kernel.shape.warps);
        Self {
            request,
            kernel,
            holding: match &kernel.timing {
                Timing::Stated(times) => Some(Holding::new(times, costs.block_overhead, least)),
                Timing::Contending(_) => None,
            },
            settled_from: room::settled_from(kernel, plan, capacity),
            domain,
            arrival: now,
            unplaced: kernel.grid,
            resident: 0,
            capacity,
            refills: (Time::MAX, false),
            ending: 0,
            last_end: Time::ZERO,
            first_start: None,
            block_time: 0,
            memory_delay: 0.0,
            starved: Time::ZERO,
            begun: 0,
            places: Draws::new(request.seed),
            luck: Draws::new(!request.seed),
            floods: kernel.grid > capacity && costs.is_flood(kernel.unhindered, capacity),
            refill_gap: costs.refill_gap,
            blocked_by: None,
            diagnosed: false,
            was_front: false,
            neighbour: None,
            wait: (Wait::Room, now),
            behind: [None; 2],
            for_room: Time::ZERO,
            parked_time: 0,
        }
    }

    /// Of front launches that may use the same SMs, the lowest goes first.
    pub(super) fn rank(&self) -> (i32, Time) {
        (self.request.priority, self.arrival)
    }

    pub(super) fn obstacle(&self) -> Obstacle {
        self.request.obstacle
    }

    #[inline]
    pub(super) fn count_time(&mut self, cohort: &Cohort, end: Time) {
        self.block_time += u128::from((end - cohort.start).picos()) * u128::from(cohort.blocks());
    }

    /// While it has more blocks left than this, those for one SM are neither its first nor its
    /// last, and work at once.
    #[inline]
    pub(super) fn last_quiet_blocks(&self) -> u32 {
        let is_under_way = self.first_start.is_some() && !self.request.parked;
        match self.kernel.cluster {
            1 if is_under_way => self.kernel.occupancy,
            _ => u32::MAX,
        }
    }

    /// The end of blocks that begin their work at `begin`; none where neighbours decide it.
    #[inline]
    pub(super) fn end_of(&mut self, cohort: &mut Cohort, begin: Time) -> Option<Time> {
        let end = begin + Time::from_picos(self.holding.as_ref()?.draw(&mut cohort.draws));
        self.count_time(cohort, end);
        self.last_end = self.last_end.max(end);
        Some(end)
    }

    /// None where its blocks contend. [`Launch::note_entered`] must follow.
    #[inline]
    pub(super) fn entering(&self) -> Option<Entering<'a>> {
        self.holding.map(Entering::new)
    }

    #[inline]
    pub(super) fn note_entered(&mut self, entering: &Entering) {
        self.block_time += entering.block_time;
        self.last_end = self.last_end.max(Time::from_picos(entering.last_end));
    }

    /// A time before which a front launch that is under way at `now` cannot begin its last wave,
    /// whatever its blocks draw.
    #[inline]
    pub(super) fn sure_to_last_until(&self, now: Time, plan: &Plan) -> Time {
        /// A stretch of bounded length keeps a long kernel's progress visible.
        const MOST_WAVES: u32 = 1 << 10;
        if self.unplaced <= self.capacity || self.first_start.is_none() || !self.diagnosed {
            return now;
        }
        let Some(holding) = self.holding else {
            return now;
        };
        let period = Time::from_picos(holding.shortest()) + plan.device.dispatch.refill_gap;
        let waves = (self.unplaced - 1) / self.capacity - u32::from(self.kernel.is_fixed());
        now + period * u64::from(waves.min(MOST_WAVES))
    }

    /// Sets a cohort of its contending blocks to work, `lag` later than those that take a free place.
    #[inline]
    pub(super) fn begin(
        &mut self,
        cohort: Cohort,
        now: Time,
        lag: Time,
        working: &mut Working<'a>,
    ) {
        let Timing::Contending(plan) = &self.kernel.timing else {
            return;
        };
        if let Some((head, rest)) = self.split_at_turn(&cohort) {
            self.begin(head, now, lag, working);
            return self.begin(rest, now, lag, working);
        }
        let demand = match &plan.tiles {
            Some(Tiles::Static(first, short)) if self.begun >= *first => short,
            Some(Tiles::Dynamic(count, tile, _)) if self.begun < *count => tile,
            Some(Tiles::Dynamic(_, _, none)) => none,
            _ => &plan.demand,
        };
        let amount = self.draw(&cohort, demand) + lag.picos() as f64 / demand.time_alone;
        working.begin(cohort, demand, amount, now);
    }

    /// How many times this demand the blocks of a cohort that begins have.
    #[inline]
    pub(super) fn draw(&mut self, cohort: &Cohort, demand: &Demand) -> f64 {
        self.begun += u32::from(cohort.sms);
        // Waits for memory have a long tail, so a few blocks of a wave straggle.
        let mut amount = 1.0 + demand.deviation * (self.luck.sample::<f64, _>(Exp1) - 1.0);
        if demand.uneven > 0.0 {
            amount *= 1.0 + demand.uneven * (2.0 * self.luck.random::<f64>() - 1.0);
        }
        amount
    }

    /// A cohort's two parts, where only the first gets a tile that the other does not.
    #[inline]
    fn split_at_turn(&self, cohort: &Cohort) -> Option<(Cohort, Cohort)> {
        let Timing::Contending(plan) = &self.kernel.timing else {
            return None;
        };
        let left = plan
            .tiles
            .as_ref()?
            .turning_point()
            .checked_sub(self.begun)?;
        (1..u32::from(cohort.sms))
            .contains(&left)
            .then(|| cohort.split(left as u16))
    }

    /// Accounts for contending blocks that have done their work, unless they go on to another tile.
    /// Says whether they have ended.
    #[inline]
    pub(super) fn finish(
        &mut self,
        ended: &mut Ended,
        now: Time,
        working: &mut Working<'a>,
        recorder: &mut Recorder,
    ) -> bool {
        if let Timing::Contending(plan) = &self.kernel.timing
            && matches!(plan.tiles, Some(Tiles::Dynamic(count, ..)) if self.begun < count)
        {
            let Some((head, rest)) = self.split_at_turn(&ended.cohort) else {
                self.begin(ended.cohort, now, Time::ZERO, working);
                return false;
            };
            self.begin(head, now, Time::ZERO, working);
            ended.cohort = rest;
        }
        self.count_work(ended, now, recorder);
        true
    }

    #[inline]
    pub(super) fn count_work(&mut self, ended: &mut Ended, now: Time, recorder: &mut Recorder) {
        self.count_time(&ended.cohort, now);
        // A very short block can draw less work than the gap before its start.
        self.first_start = self.first_start.min(Some(now));
        let (cohort, gap) = (&mut ended.cohort, self.refill_gap);
        self.memory_delay += ended.memory_delay * f64::from(cohort.sms) * f64::from(ended.in_a_row);
        // Blocks that were passed over shared the time evenly. The cohort is left as the last.
        let (earlier, each) = (u64::from(ended.in_a_row - 1), now + gap - cohort.start);
        if earlier > 0 {
            let each = each.scaled(1.0 / f64::from(ended.in_a_row));
            let gaps = u128::from((gap * earlier).picos()) * u128::from(cohort.sms);
            self.block_time = self.block_time.saturating_sub(gaps);
            for operation in (0..earlier).map_while(|_| self.request.record) {
                cohort.record(operation, cohort.start + (each - gap), recorder);
                cohort.start += each;
            }
        }
    }
}
