//! What happens when a cohort ends: it is refilled in place, or its room is freed.

use std::ops::Range;

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::plan::KernelPlan;
use crate::engine::blocks::{Notice, Outbox};

impl<'a> Dispatcher<'a> {
    #[inline]
    pub(super) fn next_on_memory_clock(&self) -> Time {
        match self.on_memory_clock.next_time() {
            u64::MAX => Time::MAX,
            reading => self.contention.time_of(reading),
        }
    }

    #[inline(always)]
    pub(super) fn end_timed(&mut self, now: Time, horizon: Time, out: &mut Outbox) {
        let slot = self.timed.take();
        let mut cohort = *self.timed.entry(slot);
        let (kernel, refills) = self.end(&mut cohort, now, out);
        let launch = &mut self.launches[cohort.launch as usize];
        if refills
            && let Some(mut end) = launch.end_of(kernel, cohort.start, &mut cohort.draws, self.plan)
        {
            if now > self.quiet_until && launch.resident == self.resident && self.freed.is_empty() {
                self.quiet_until = launch.sure_to_refill_until(now, self.plan).min(horizon);
            }
            while end <= self.quiet_until {
                launch.block_time +=
                    u128::from((end - cohort.start).picos()) * u128::from(cohort.blocks());
                launch.unplaced -= cohort.blocks();
                cohort.start = end + self.plan.device.dispatch.refill_gap;
                end = launch
                    .end_of(kernel, cohort.start, &mut cohort.draws, self.plan)
                    .unwrap_or(Time::MAX);
            }
            let entry = self.timed.entry(slot);
            (entry.start, entry.draws) = (cohort.start, cohort.draws);
            return self.timed.enter(slot, end.picos());
        }
        self.timed.free(slot);
        self.follow(cohort, kernel, refills, out);
    }

    #[inline(never)]
    pub(super) fn end_on_memory_clock(&mut self, now: Time, out: &mut Outbox) {
        let slot = self.on_memory_clock.take();
        let mut cohort = *self.on_memory_clock.entry(slot);
        self.on_memory_clock.free(slot);
        let (kernel, refills) = self.end(&mut cohort, now, out);
        self.follow(cohort, kernel, refills, out);
    }

    /// Accounts for a cohort's end, and makes it the launch's next blocks if those take its place.
    #[inline(always)]
    fn end(&mut self, cohort: &mut Cohort, now: Time, out: &mut Outbox) -> (&'a KernelPlan, bool) {
        let id = cohort.launch as usize;
        let launch = &mut self.launches[id];
        launch.block_time += u128::from((now - cohort.start).picos()) * u128::from(cohort.blocks());
        if let Some(operation) = launch.request.record {
            cohort.record(operation, now, &mut out.recorder);
        }
        let at_front = self.lines[launch.domain].front() == Some(id);
        let refills = at_front && launch.refills_in_place(cohort.blocks(), self.plan, now);
        if refills {
            launch.unplaced -= cohort.blocks();
            cohort.start = now + self.plan.device.dispatch.refill_gap;
        }
        (&self.plan.kernels[launch.request.kernel], refills)
    }

    #[inline(always)]
    fn follow(&mut self, cohort: Cohort, kernel: &KernelPlan, refills: bool, out: &mut Outbox) {
        if refills {
            self.schedule_contending(cohort, kernel, cohort.start);
        } else {
            self.release(&cohort, kernel, out);
        }
    }

    #[inline(always)]
    fn release(&mut self, cohort: &Cohort, kernel: &KernelPlan, out: &mut Outbox) {
        let range = cohort.range();
        self.sms
            .change(range.clone(), |sm| sm.release(&kernel.shape, cohort.seats));
        self.contention
            .add(kernel, range.clone(), -i64::from(cohort.seats.blocks));
        self.freed = hull(&self.freed, range);
        let id = cohort.launch as usize;
        let launch = &mut self.launches[id];
        launch.resident -= cohort.blocks();
        self.resident -= cohort.blocks();
        if launch.resident == 0 && launch.unplaced == 0 {
            out.notices
                .push_back(Notice::Ended(launch.request.op, launch.outcome(self.plan)));
            self.launches.remove(id);
        }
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
