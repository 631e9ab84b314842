//! What happens when a cohort ends: it is refilled in place, or its room is freed.

use std::ops::Range;

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::line::Line;
use crate::engine::blocks::working::Ended;

impl Dispatcher<'_> {
    /// Ends the timed cohorts of this instant.
    #[inline]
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
    pub(super) fn end_contending(&mut self, now: Time, out: &mut Outbox) {
        self.ended.clear();
        self.working.take_ended(now, &mut self.ended);
        self.end_taken(now, out);
    }

    #[inline]
    fn end_taken(&mut self, now: Time, out: &mut Outbox) {
        for index in 0..self.ended.len() {
            let mut ended = self.ended[index];
            let launch = &mut self.launches[ended.cohort.launch as usize];
            if launch.finish(&mut ended, now, &mut self.working, &mut out.recorder)
                && !self.scatter(&ended.cohort, now)
            {
                self.launches[ended.cohort.launch as usize].ending = ended.cohort.blocks();
                self.end(ended.cohort, false, now, out);
            }
        }
    }

    /// **Rule: a kernel that takes the front holds it for one refill's time before it places blocks.**
    /// So its blocks crowd onto the SMs that come free meanwhile. Recording: `contention-3012-35`.
    ///
    /// Here the displaced launch's contending blocks end that much early instead. Says between which
    /// SMs room came free.
    pub(super) fn end_meanwhile(&mut self, id: usize, now: Time, out: &mut Outbox) -> Range<usize> {
        if !self.launches[id].kernel.has_plain_contending_blocks() {
            return 0..0;
        }
        let within = self.plan.device.dispatch.refill_gap;
        self.ended.clear();
        (self.working).take_ending(id as u32, now, within, &mut self.ended);
        self.end_taken(now, out);
        self.ended.clear();
        self.launches.close_ended(self.plan, out);
        std::mem::take(&mut self.freed)
    }

    /// The same for blocks with stated times, whose room only a kernel that can crowd gets early.
    /// Recording: `libraries-4401-13`.
    #[inline(never)]
    pub(super) fn end_timed_meanwhile(&mut self, domain: usize, until: Time, out: &mut Outbox) {
        self.timed.offer_until(until.picos(), |end, cohort| {
            let (launch, end) = (
                &mut self.launches[cohort.launch as usize],
                Time::from_picos(end),
            );
            if !launch.leaves_meanwhile(end, domain) {
                return false;
            }
            if let Some(operation) = launch.request.record {
                cohort.record(operation, end, &mut out.recorder);
            }
            launch.resident -= cohort.blocks();
            (self.sms).change(cohort.range(), |sm| {
                sm.leave(&launch.kernel.shape, cohort.seats)
            });
            true
        });
    }

    /// Closes an instant at which every block that ended was refilled in place.
    #[inline]
    pub(super) fn settle_refills(&mut self, now: Time, horizon: Time, out: &mut Outbox) {
        let Some(Ended { cohort, .. }) = self.ended.pop() else {
            // Scattered blocks end on time, and those that follow them may contend.
            return self.working.settle(now);
        };
        self.ended.clear();
        self.refill_ahead(&cohort, now, horizon, out);
        self.regroup(&cohort, now);
        self.working.settle(now);
        self.pass_waves(cohort.launch as usize, now, horizon);
    }

    /// Whether this launch is at the front, and no other may take the room that it frees.
    #[inline]
    pub(super) fn has_first_claim(&self, id: usize) -> bool {
        let mut fronts = self.lines.iter().filter_map(Line::front);
        self.lines[self.launches[id].domain].front() == Some(id)
            && (!self.plan.domains.overlap || fronts.all(|front| front == id))
    }

    /// Accounts for a cohort's end, and has the launch's next blocks take its place if they do.
    #[inline]
    fn end(&mut self, mut cohort: Cohort, is_lone: bool, now: Time, out: &mut Outbox) {
        let (id, plan) = (cohort.launch as usize, self.plan);
        let at_front = self.has_first_claim(id);
        let launch = &mut self.launches[id];
        // Only the first of a launch's timed cohorts at an instant needs the count.
        let ending = std::mem::take(&mut launch.ending);
        if let Some(operation) = launch.request.record {
            cohort.record(operation, now, &mut out.recorder);
        }
        let shape = &launch.kernel.shape;
        let strands_room = launch.would_strand_room(&self.sms, cohort.range());
        let is_enclosed = || {
            is_lone
                && ending == 1
                && self
                    .sms
                    .alike(cohort.first.into(), 1)
                    .encloses(shape, cohort.seats)
        };
        if at_front && !strands_room && launch.refills_in_place(ending, now, is_enclosed) {
            launch.unplaced -= cohort.blocks();
            cohort.start = now + plan.device.dispatch.refill_gap;
            self.work(cohort, now, cohort.start);
        } else {
            self.release(&cohort);
        }
    }

    #[inline]
    pub(super) fn release(&mut self, cohort: &Cohort) {
        let (kernel, range) = (self.launches[cohort.launch as usize].kernel, cohort.range());
        self.sms
            .change(range.clone(), |sm| sm.release(&kernel.shape, cohort.seats));
        self.freed = hull(&self.freed, range);
        self.launches
            .note_ended(cohort.launch as usize, cohort.blocks());
    }
}

/// The least range that covers both.
#[inline]
pub(super) fn hull(known: &Range<usize>, more: Range<usize>) -> Range<usize> {
    if known.is_empty() {
        more
    } else {
        known.start.min(more.start)..known.end.max(more.end)
    }
}
