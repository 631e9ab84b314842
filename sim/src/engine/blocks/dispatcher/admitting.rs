//! Seats the blocks that were given room, and enters their ends.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::placement::Span;
use crate::engine::blocks::plan::{KernelPlan, Timing};
use crate::engine::blocks::sm::Seats;

impl Dispatcher<'_> {
    /// Puts a span's blocks on their SMs, as cohorts that can each have one end.
    pub(super) fn admit(&mut self, id: usize, kernel: &KernelPlan, span: Span, start: Time) {
        self.seat(kernel, span);
        let range = span.range();
        let group_end = |sm| match &kernel.timing {
            Timing::Contending(contending) => contending.group_end(sm, &self.plan.memory),
            _ if kernel.is_fixed() => range.end,
            _ => sm + 1,
        };
        let mut cohort = Cohort::new(id, range.clone(), Seats::default(), start);
        let list = if self.launches[id].request.parked {
            &mut self.parked
        } else {
            &mut self.fresh
        };
        let mut first = range.start;
        while first < range.end {
            let end = group_end(first).min(range.end);
            (cohort.first, cohort.sms) = (first as u16, (end - first) as u16);
            list.extend(self.seats.iter().map(|&seats| Cohort { seats, ..cohort }));
            first = end;
        }
    }

    /// Takes a span's room, and leaves in `seats` where its blocks lie on each of its SMs.
    #[inline]
    fn seat(&mut self, kernel: &KernelPlan, span: Span) {
        self.seats.clear();
        if span.each == 0 {
            return;
        }
        let state = self.sms.alike(span.first, span.sms as usize);
        let seat = |seats| self.seats.push(seats);
        if kernel.is_fixed() {
            state.admit::<true>(&kernel.shape, span.each, seat);
        } else {
            state.admit::<false>(&kernel.shape, span.each, seat);
        }
    }

    /// Sets the fresh blocks to work. Those with stated times take them from `begin` on.
    pub(super) fn begin_work(&mut self, now: Time, begin: Time) {
        let mut fresh = std::mem::take(&mut self.fresh);
        self.timed.turn_to(now.picos());
        for cohort in fresh.drain(..) {
            self.schedule(cohort, now, begin.max(cohort.start));
        }
        self.fresh = fresh;
        self.working.settle(now);
    }

    /// Sets a cohort in new places to work.
    #[inline]
    fn schedule(&mut self, mut cohort: Cohort, now: Time, begin: Time) {
        let launch = &mut self.launches[cohort.launch as usize];
        if launch.holding.is_some() && !launch.kernel.is_fixed() {
            cohort.draws = launch.places.next_place();
        }
        self.work(cohort, now, begin);
    }

    #[inline]
    pub(super) fn work(&mut self, mut cohort: Cohort, now: Time, begin: Time) {
        let id = cohort.launch as usize;
        let mut starving = Time::ZERO;
        if !self.plan.is_calm && self.launches[id].holding.is_some() {
            starving = self.working.starving(cohort.first.into());
            let unlike = |sm| self.working.starving(sm) != starving;
            if let Some(alike) = cohort.range().position(unlike) {
                let (head, rest) = cohort.split(alike as u16);
                self.work(head, now, begin);
                return self.work(rest, now, begin);
            }
            self.launches[id].note_starved(starving);
        }
        let launch = &mut self.launches[id];
        match launch.end_of(&mut cohort, begin + starving) {
            Some(end) => self.timed.push(end.picos(), cohort),
            None => launch.begin(
                cohort,
                now,
                begin - now - self.plan.device.dispatch.refill_gap,
                &mut self.working,
            ),
        }
    }
}
