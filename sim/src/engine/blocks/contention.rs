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
//! A block's share of the issue slots is fixed when it starts. A block that mostly waits for memory
//! follows the load as it changes; for any other the load at its start counts. Caches are left out.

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
    /// When the warps that never wait will all have ended, and how long each of them runs.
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
                (sm.taken_until, sm.warp_run) = (taken_until, demand.warp_compute);
            }
            let time = ((taken_until - start).picos() as f64).max(demand.warp_compute * shared);
            return (End::At(after(time)), time - demand.time_alone);
        }
        let mut computing = demand.warp_compute * (1.0 + rivals);
        if slots.taken_until > start {
            let queue = (slots.taken_until - start).picos() as f64;
            let turns = self
                .device
                .issue
                .turns_among(queue / slots.warp_run.max(1.0));
            computing += demand.round_trips.max(1.0) * turns * slots.warp_run;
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
}
