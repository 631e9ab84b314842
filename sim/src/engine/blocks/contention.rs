//! **Rule: a block's time depends on what shares its SM's issue slots and the GPU's memory.**
//!
//! - Warps that never wait keep their scheduler until they end, oldest first, whatever the
//!   priority. So such blocks queue for an SM, and a warp that does wait is starved by them.
//! - Warps that wait now and then share a scheduler evenly.
//! - A round trip to memory grows with the bytes that the whole GPU has in flight, by Little's law.
//!   Starting a kernel takes such round trips too.
//!
//! Recordings: `contention-*`.
//!
//! A block's share of the issue slots is fixed when it starts, unless warps that never wait come
//! later: they starve it for the rest of its work. A block that mostly waits for memory follows the
//! load as it changes; for any other the load at its start counts. Caches are left out.

use std::ops::Range;

use rand::Rng;

use super::demand::Demand;
use super::plan::{KernelPlan, Timing};
use crate::{Device, Time};

/// Demands are summed as integers, so that leaving undoes entering exactly.
const FIXED_POINT: f64 = 65536.0;

/// When a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    At(Time),
    /// When the memory clock reads this.
    Reading(u64),
}

#[derive(Clone, Copy, Default)]
struct IssueSlots {
    /// Since when warps that never wait have followed each other without a gap, when they will all
    /// have ended, and how long each of them runs.
    taken_since: Time,
    taken_until: Time,
    warp_run: f64,
    /// The warps that want to issue now and then, for each scheduler.
    issuing: i64,
}

pub(super) struct Contention<'a> {
    device: &'a Device,
    /// Empty where no block contends, so that the others pay nothing for it.
    sms: Vec<IssueSlots>,
    in_flight: i64,
    /// The memory clock runs `stretch` times slower than time. It was last set at `since`, for
    /// `load` bytes in flight, and then showed `reading`.
    load: i64,
    stretch: f64,
    since: Time,
    reading: u64,
}

impl<'a> Contention<'a> {
    pub(super) fn new(device: &'a Device, needed: bool) -> Self {
        let sms = vec![IssueSlots::default(); if needed { device.gpu.sms() as usize } else { 0 }];
        Self {
            device,
            sms,
            in_flight: 0,
            load: 0,
            stretch: 1.0,
            since: Time::ZERO,
            reading: 0,
        }
    }

    /// Counts `blocks` more, or fewer, working blocks on each of these SMs.
    #[inline]
    pub(super) fn add(&mut self, kernel: &KernelPlan, sms: Range<usize>, blocks: i64) {
        if self.sms.is_empty() {
            return;
        }
        let (issuing, in_flight) = match &kernel.timing {
            Timing::Contending(demand) => (demand.issuing, demand.in_flight),
            _ => (self.device.issue.timer_share, 0.0),
        };
        self.in_flight += in_flight as i64 * blocks * sms.len() as i64;
        let issuing = (issuing * FIXED_POINT) as i64 * blocks;
        self.sms[sms]
            .iter_mut()
            .for_each(|sm| sm.issuing += issuing);
    }

    /// Sets the memory clock's pace for the blocks that are working now.
    #[inline]
    pub(super) fn settle(&mut self, now: Time) {
        if self.load != self.in_flight {
            self.reading = self.reading_at(now);
            self.since = now;
            self.load = self.in_flight;
            self.stretch = self.device.memory.stretch_with(self.load as f64);
        }
    }

    pub(super) fn reading_at(&self, time: Time) -> u64 {
        self.reading + ((time - self.since).picos() as f64 / self.stretch) as u64
    }

    pub(super) fn memory_delay(&self) -> Time {
        self.device.memory.latency.scaled(self.stretch - 1.0)
    }

    /// When the memory clock will show `reading`, at its present pace.
    #[inline]
    pub(super) fn time_of(&self, reading: u64) -> Time {
        self.since + Time::from_picos(reading.saturating_sub(self.reading)).scaled(self.stretch)
    }

    /// The end of a block that begins its work on each of `sms` at `start`, and takes at least `least`;
    /// and by how many picoseconds the SM's other blocks stretch its arithmetic.
    #[inline]
    pub(super) fn end(
        &mut self,
        demand: &Demand,
        sms: Range<usize>,
        start: Time,
        least: Time,
        rng: &mut impl Rng,
    ) -> (End, f64) {
        let overhead = self.device.dispatch.block_overhead;
        let slots = self.sms[sms.start];
        let rivals = (slots.issuing as f64 / FIXED_POINT - demand.own_share).max(0.0);
        let after = |picos: f64| start + (Time::from_picos(picos as u64) + overhead).max(least);
        if demand.is_unbroken() {
            let shared = 1.0 + rivals.min(1.0);
            let sms = &mut self.sms[sms];
            let free = sms.iter().fold(start, |free, sm| free.max(sm.taken_until));
            let taken_until = free + Time::from_picos((demand.compute * shared) as u64);
            for sm in sms {
                if sm.taken_until < start {
                    sm.taken_since = start;
                }
                (sm.taken_until, sm.warp_run) = (taken_until, demand.warp_compute);
            }
            let time = ((taken_until - start).picos() as f64).max(demand.warp_compute * shared);
            return (End::At(after(time)), time - demand.time_alone);
        }
        let mut computing = demand.warp_compute * (1.0 + rivals);
        if slots.taken_until > start {
            computing += self.starvation(demand, &slots, start);
        }
        let luck = 1.0 + demand.spread * (2.0 * rng.random::<f64>() - 1.0);
        let latency = self.device.memory.latency.picos() as f64 * self.stretch;
        let waiting = demand.round_trips * latency * luck;
        let time = after(demand.fixed + computing + waiting);
        let end = if waiting > demand.fixed + computing {
            End::Reading(self.reading_at(time))
        } else {
            End::At(time)
        };
        (end, computing - demand.computing_alone)
    }

    /// For a block that begins on this SM: the time after which warps that never wait can overtake
    /// it. There is none where it starves from the start, as [`Contention::end`] takes it to.
    #[inline]
    pub(super) fn exposed_after(&self, sm: usize, start: Time) -> Time {
        let slots = &self.sms[sm];
        if slots.taken_until > start {
            Time::MAX
        } else {
            slots.taken_since
        }
    }

    /// How much longer a block takes that would end `now`, if such warps have overtaken it.
    #[inline]
    pub(super) fn overtaken(
        &self,
        demand: &Demand,
        sm: usize,
        exposed_after: &mut Time,
        now: Time,
    ) -> Time {
        let slots = &self.sms[sm];
        if slots.taken_since <= *exposed_after || slots.taken_since >= now || demand.is_unbroken() {
            return Time::ZERO;
        }
        let left = (now - slots.taken_since).picos() as f64;
        let lost =
            (left / demand.time_alone).min(1.0) * self.starvation(demand, slots, slots.taken_since);
        let share_starved = (slots.taken_until - slots.taken_since).picos() as f64 / (left + lost);
        *exposed_after = if share_starved < 1.0 {
            slots.taken_since
        } else {
            Time::MAX
        };
        Time::from_picos((lost * share_starved.min(1.0)) as u64)
    }

    /// The picoseconds that a whole block loses to the warps that hold its SM at `time`.
    #[inline]
    fn starvation(&self, demand: &Demand, slots: &IssueSlots, time: Time) -> f64 {
        let queue = (slots.taken_until - time).picos() as f64;
        let turns = (self.device.issue).turns_among(queue / slots.warp_run.max(1.0));
        demand.round_trips.max(1.0) * turns * slots.warp_run
    }
}
