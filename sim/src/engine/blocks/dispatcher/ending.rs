//! What happens when a cohort ends: it is refilled in place, or its room is freed.

use std::ops::Range;

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cohort::Cohort;

impl Dispatcher<'_> {
    /// The earliest end on the memory clock, or while its bucket is closed a time before that.
    #[inline]
    pub(super) fn next_on_memory_clock(&self) -> Time {
        match self.on_memory_clock.next_time() {
            u64::MAX => Time::MAX,
            reading => self.contention.time_of(reading),
        }
    }

    /// Ends the timed cohorts of this instant.
    #[inline(always)]
    pub(super) fn end_timed(&mut self, now: Time, out: &mut Outbox) {
        let is_lone = self.plan.is_calm && self.timed.lone().is_some();
        for cohort in self.timed.earliest() {
            self.launches[cohort.launch as usize].ending += cohort.blocks();
        }
        while self.timed.next_time() == now.picos()
            && let Some(cohort) = self.timed.pop()
        {
            self.end(cohort, is_lone, now, out);
        }
    }

    #[inline(never)]
    pub(super) fn end_on_memory_clock(&mut self, now: Time, out: &mut Outbox) {
        while self.next_on_memory_clock() <= now {
            match self.on_memory_clock.pop() {
                Some(cohort) => self.end(cohort, false, now, out),
                None => {
                    let bucket = self.on_memory_clock.take_bucket();
                    self.on_memory_clock.open(bucket);
                }
            }
        }
    }

    /// Accounts for a cohort's end, and has the launch's next blocks take its place if they do.
    #[inline(always)]
    fn end(&mut self, mut cohort: Cohort, is_lone: bool, now: Time, out: &mut Outbox) {
        let (id, plan) = (cohort.launch as usize, self.plan);
        if cohort.sms == 0 {
            return self.end_folded(id);
        }
        let launch = &mut self.launches[id];
        // Only the first of a launch's timed cohorts at an instant needs the count.
        let mut ending = std::mem::take(&mut launch.ending);
        if launch.holding.is_none() {
            if let Some(end) =
                launch.prolonged(cohort.range(), &mut cohort.draws, now, &self.contention)
            {
                self.timed.turn_to(now.picos());
                return self.timed.push(end.picos(), cohort);
            }
            launch.count_time(&cohort, now);
            ending = cohort.blocks();
        }
        if let Some(operation) = launch.request.record {
            cohort.record(operation, now, &mut out.recorder);
        }
        let at_front = self.lines[launch.domain].front() == Some(id);
        let shape = &launch.kernel.shape;
        let is_enclosed = || {
            is_lone
                && ending == 1
                && self
                    .sms
                    .alike(cohort.first.into(), 1)
                    .encloses(shape, cohort.seats)
        };
        if at_front && launch.refills_in_place(ending, now, is_enclosed) {
            launch.unplaced -= cohort.blocks();
            cohort.start = now + plan.device.dispatch.refill_gap;
            self.enter_end(cohort, cohort.start);
        } else {
            self.release(&cohort);
        }
    }

    #[inline(always)]
    pub(super) fn release(&mut self, cohort: &Cohort) {
        let (kernel, range) = (self.launches[cohort.launch as usize].kernel, cohort.range());
        self.sms
            .change(range.clone(), |sm| sm.release(&kernel.shape, cohort.seats));
        self.contention
            .add(kernel, range.clone(), -i64::from(cohort.seats.blocks()));
        self.freed = hull(&self.freed, range);
        self.launches
            .note_ended(cohort.launch as usize, cohort.blocks());
    }
}

/// The least range that covers both.
#[inline]
fn hull(known: &Range<usize>, more: Range<usize>) -> Range<usize> {
    if known.is_empty() {
        more
    } else {
        known.start.min(more.start)..known.end.max(more.end)
    }
}
