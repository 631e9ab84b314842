//! The blocks whose speed depends on their neighbours, and when each of them ends.
//!
//! Neighbouring SMs with the same blocks are one [`Lane`], which is paced anew whenever a block
//! comes or goes there. The load on memory changes far more often, so a lane that mostly waits for
//! memory runs on a clock that slows with that load, and any lane is paced anew for the load only
//! once that has moved far enough to matter to it.

mod lane;
mod shortcuts;

use std::ops::Range;

use self::lane::{Block, Burden, IN_CACHE, Lane};
use super::cohort::Cohort;
use super::draws::END_OF_TIME;
use super::earliest::Earliest;
use super::pacing::Pacer;
use crate::contention::{Demand, Droop, Memory};
use crate::{Device, Time};

/// A round trip follows the load in steps of at least this share.
const LOAD_STEP: f64 = 0.01;
const NO_LANE: u16 = u16::MAX;

/// Blocks that have ended, one on each of their cohort's SMs.
#[derive(Clone, Copy)]
pub(super) struct Ended {
    pub(super) cohort: Cohort,
    /// How many blocks have followed each other in each of its places since its start.
    pub(super) in_a_row: u32,
    /// The picoseconds by which neighbours lengthened a block's waits for memory.
    pub(super) memory_delay: f64,
}

/// It runs as many times slower than time as a round trip is longer than on an idle GPU.
struct MemoryClock {
    stretch: f64,
    since: f64,
    reading: f64,
}

impl MemoryClock {
    /// The time on this clock, or else the plain time.
    #[inline]
    fn at(&self, now: Time, on_clock: bool) -> f64 {
        match (now.picos() as i64 as f64, on_clock) {
            (now, true) => self.reading + (now - self.since) / self.stretch,
            (now, false) => now,
        }
    }

    /// How many times slower than time this clock runs, or else 1.
    #[inline]
    fn slowing(&self, on_clock: bool) -> f64 {
        if on_clock { self.stretch } else { 1.0 }
    }

    #[inline]
    fn time_of(&self, reading: f64) -> f64 {
        self.since + (reading - self.reading) * self.stretch
    }
}

pub(super) struct Working<'a> {
    memory: &'a Memory,
    pacer: Pacer<'a>,
    /// A lane stands at its first SM, which `lane_of` gives for every SM.
    lanes: Vec<Lane<'a>>,
    lane_of: Vec<u16>,
    changed: Vec<usize>,
    /// The next end of the lanes on time, and of those on the memory clock.
    ends: [Earliest; 2],
    next_end: Time,
    clock: MemoryClock,
    /// What the load on the L2 cache adds to every round trip.
    cache_delay: f64,
    /// That of all lanes, and that for which the memory clock and the delay were set.
    admitted: Burden,
    clocked: Burden,
    /// The round trips between which all lanes' paces are known to hold.
    all_hold: Range<f64>,
}

impl<'a> Working<'a> {
    pub(super) fn new(device: &'a Device, memory: &'a Memory) -> Self {
        let sms = device.gpu.sms() as usize;
        Self {
            memory,
            pacer: Pacer::new(memory, &device.issue),
            lanes: vec![Lane::default(); sms],
            lane_of: vec![NO_LANE; sms],
            changed: Vec::new(),
            ends: [Earliest::among(sms), Earliest::among(sms)],
            next_end: Time::MAX,
            clock: MemoryClock {
                stretch: 1.0,
                since: 0.0,
                reading: 0.0,
            },
            cache_delay: 0.0,
            admitted: Burden::default(),
            clocked: Burden::default(),
            all_hold: 0.0..f64::INFINITY,
        }
    }

    fn miss(&self) -> f64 {
        self.memory.latency * self.clock.stretch
    }

    /// By how much the present load lengthens a round trip to memory.
    pub(super) fn memory_delay(&self) -> Time {
        Time::from_picos((self.miss() - self.memory.latency + self.cache_delay) as u64)
    }

    #[inline]
    pub(super) fn next_end(&self) -> Time {
        self.next_end
    }

    /// What this SM's blocks add to one with a stated time, as of the last instant.
    #[inline]
    pub(super) fn starving(&self, sm: usize) -> Time {
        let lane = self.lanes.get(usize::from(self.lane_of[sm]));
        lane.map_or(Time::ZERO, |it| it.starving)
    }

    /// Starts a block on each of a cohort's SMs, with `amount` times this demand.
    /// [`Working::settle`] must follow.
    #[inline]
    pub(super) fn begin(&mut self, cohort: Cohort, demand: &'a Demand, amount: f64, now: Time) {
        let droop = Droop::of_sum([self.admitted[2], self.admitted[3]], self.lanes.len());
        let (range, amount) = (cohort.range(), amount * droop.slowing(demand));
        self.split(range.start);
        self.split(range.end);
        let mut first = range.start;
        while first < range.end {
            if self.lane_of[first] == NO_LANE {
                let empty = self.lane_of[first..range.end].iter();
                let sms = empty.take_while(|&&lane| lane == NO_LANE).count();
                self.lane_of[first..first + sms].fill(first as u16);
                (self.lanes[first].sms, self.lanes[first].starving) = (sms, Time::ZERO);
            }
            self.catch_up(first, now);
            self.lanes[first].push(Block::new(&cohort, demand), amount);
            first += self.lanes[first].sms;
        }
    }

    /// Takes out the blocks that end at this instant, lane by lane. [`Working::settle`] must follow.
    #[inline]
    pub(super) fn take_ended(&mut self, now: Time, ended: &mut Vec<Ended>) {
        while let (end, first) = self.earliest()
            && end <= now
        {
            self.catch_up(first, now);
            self.forget_end(first);
            self.lanes[first].take_ended(first, ended);
        }
    }

    /// Takes out a launch's blocks that would end `within` this time. [`Working::settle`] must follow.
    pub(super) fn take_ending(
        &mut self,
        launch: u32,
        now: Time,
        within: Time,
        ended: &mut Vec<Ended>,
    ) {
        let mut first = 0;
        while let Some(lane) = self.lanes.get(first) {
            let (sms, on_clock) = (lane.sms, lane.pacing.on_clock);
            let within = within.picos() as f64 / self.clock.slowing(on_clock);
            if sms > 0 && lane.next_end() < self.clock.at(now, on_clock) + within {
                self.catch_up(first, now);
                self.lanes[first].take_within(first, within, |it| it.launch == launch, ended);
            }
            first += sms.max(1);
        }
    }

    /// Closes an instant: sets the memory clock and the paces for the blocks that are working now.
    #[inline]
    pub(super) fn settle(&mut self, now: Time) {
        if self.changed.is_empty() {
            return;
        }
        for &first in &self.changed {
            let lane = &mut self.lanes[first];
            let before = lane.admitted();
            lane.weigh(first, self.memory);
            for (kind, bytes) in lane.admitted().into_iter().enumerate() {
                self.admitted[kind] += bytes - before[kind];
            }
        }
        self.set_clock(now);
        self.set_cache_delay(now);
        for index in 0..self.changed.len() {
            self.pace(self.changed[index], now);
        }
        self.changed.clear();
        self.next_end = self.earliest().0.max(now + Time::from_picos(1));
    }

    #[inline]
    fn earliest(&self) -> (Time, usize) {
        let (timed, (reading, first)) = (self.ends[0].get(), self.ends[1].get());
        let on_clock = (self.clock.time_of(reading), first);
        let (end, first) = if on_clock.0 < timed.0 {
            on_clock
        } else {
            timed
        };
        let too_late = END_OF_TIME + Time::from_picos(1);
        match end.is_finite() {
            true => (
                Time::from_picos((end as i64).max(0) as u64).min(too_late),
                first,
            ),
            false => (Time::MAX, first),
        }
    }

    #[inline]
    fn enter_end(&mut self, first: usize) {
        let lane = &self.lanes[first];
        self.ends[usize::from(lane.pacing.on_clock)].set(first, lane.next_end());
    }

    #[inline]
    fn forget_end(&mut self, first: usize) {
        self.ends[usize::from(self.lanes[first].pacing.on_clock)].set(first, f64::INFINITY);
    }

    /// Makes a lane begin at this SM, if one runs through it.
    #[inline]
    fn split(&mut self, at: usize) {
        let first = match self.lane_of.get(at) {
            Some(&first) if usize::from(first) < at => usize::from(first),
            _ => return,
        };
        let (before, after) = self.lanes.split_at_mut(at);
        let rest = &mut after[0];
        before[first].split_into(at - first, rest);
        self.lane_of[at..at + rest.sms].fill(at as u16);
        match rest.is_changed {
            true => self.changed.push(at),
            false => self.enter_end(at),
        }
    }

    /// Brings a lane's blocks up to now, before it changes.
    #[inline]
    fn catch_up(&mut self, first: usize, now: Time) {
        let lane = &mut self.lanes[first];
        if !std::mem::replace(&mut lane.is_changed, true) {
            self.changed.push(first);
            lane.work_until(self.clock.at(now, lane.pacing.on_clock));
        }
    }

    /// Follows the load, and marks the lanes as changed whose paces no longer hold.
    #[inline]
    fn set_clock(&mut self, now: Time) {
        let moved = |kind: usize| (self.admitted[kind] - self.clocked[kind]).abs() as f64;
        if moved(0).max(moved(1)) <= LOAD_STEP * self.clocked[0] as f64 {
            return;
        }
        self.clocked[..2].copy_from_slice(&self.admitted[..2]);
        let miss = self
            .memory
            .miss(self.admitted[0] as f64, self.admitted[1] as f64);
        self.clock = MemoryClock {
            stretch: miss / self.memory.latency,
            since: self.clock.at(now, false),
            reading: self.clock.at(now, true),
        };
        self.pacer.set_stretch(self.clock.stretch);
        if !self.all_hold.contains(&miss) {
            self.mark_outdated(now);
        }
    }

    /// The same for the load on the L2 cache.
    #[inline]
    fn set_cache_delay(&mut self, now: Time) {
        let (cache, bytes) = (&self.memory.cache, self.admitted[IN_CACHE]);
        if (bytes - self.clocked[IN_CACHE]).abs() as f64 <= LOAD_STEP * cache.filling {
            return;
        }
        self.clocked[IN_CACHE] = bytes;
        if self.pacer.set_cache_stretch(cache.stretch(bytes as f64)) {
            self.cache_delay = cache.delay(self.pacer.cache_stretch());
            self.mark_outdated(now);
        }
    }

    fn mark_outdated(&mut self, now: Time) {
        self.all_hold = 0.0..f64::INFINITY;
        let (miss, mut first) = (self.miss(), 0);
        while let Some(lane) = self.lanes.get(first) {
            let sms = lane.sms;
            if sms > 0 && self.pacer.holds(&lane.pacing, miss) {
                narrow(&mut self.all_hold, &lane.pacing.holds);
            } else if sms > 0 {
                self.catch_up(first, now);
            }
            first += sms.max(1);
        }
    }

    /// Enters a changed lane's next end.
    #[inline]
    fn pace(&mut self, first: usize, now: Time) {
        let miss = self.miss();
        let lane = &mut self.lanes[first];
        lane.is_changed = false;
        if lane.blocks.is_empty() {
            self.lane_of[first..first + std::mem::take(&mut lane.sms)].fill(NO_LANE);
            return self.forget_end(first);
        }
        let was_on_clock = lane.pacing.on_clock;
        lane.pace(first, miss, &mut self.pacer, self.memory);
        narrow(&mut self.all_hold, &lane.pacing.holds);
        lane.since = self.clock.at(now, lane.pacing.on_clock);
        if lane.pacing.on_clock != was_on_clock {
            self.ends[usize::from(was_on_clock)].set(first, f64::INFINITY);
        }
        self.enter_end(first);
    }
}

fn narrow(range: &mut Range<f64>, within: &Range<f64>) {
    *range = range.start.max(within.start)..range.end.min(within.end);
}
