//! Seats the blocks that were given room, and enters their ends.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::contention::End;
use crate::engine::blocks::draws::Draws;
use crate::engine::blocks::placement::Span;
use crate::engine::blocks::plan::{KernelPlan, Timing};
use crate::engine::blocks::sm::Seats;

impl Dispatcher<'_> {
    /// Admits the placer's chosen blocks where nothing contends, so their ends are known at once.
    #[inline(never)]
    pub(super) fn admit_timed(&mut self, id: usize, start: Time) {
        let launch = &mut self.launches[id];
        let (shape, Some(mut entering)) = (&launch.kernel.shape, launch.entering()) else {
            return;
        };
        let mut seeds = self.seeds;
        for span in &self.placer.chosen {
            let state = self.sms.alike(span.first, span.sms as usize);
            if launch.kernel.is_fixed() {
                state.admit::<true>(shape, span.each, |seats| {
                    let cohort = Cohort::new(id, span.range(), seats, start);
                    entering.enter::<true>(cohort, &mut self.timed);
                });
                continue;
            }
            let mut enter = |sm: usize, seats: Seats| {
                let mut block = Cohort::new(id, sm..sm + 1, seats, start);
                block.draws = seeds.next_place();
                entering.enter::<false>(block, &mut self.timed);
            };
            if span.sms == 1 {
                state.admit::<false>(shape, span.each, |seats| enter(span.first, seats));
                continue;
            }
            self.seats.clear();
            state.admit::<false>(shape, span.each, |seats| self.seats.push(seats));
            for sm in span.range() {
                self.seats.iter().for_each(|&seats| enter(sm, seats));
            }
        }
        self.seeds = seeds;
        launch.note_entered(&entering);
    }

    /// Puts a span's blocks on their SMs, as cohorts that can each have one end.
    pub(super) fn admit(&mut self, id: usize, kernel: &KernelPlan, span: Span, start: Time) {
        self.seat(kernel, span);
        let range = span.range();
        let group = match &kernel.timing {
            Timing::Contending(demand) if self.plan.groups => demand.group,
            _ if kernel.is_fixed() => span.sms,
            _ => 1,
        } as usize;
        let mut cohort = Cohort::new(id, range.clone(), Seats::default(), start);
        let list = if self.launches[id].request.parked {
            &mut self.parked
        } else {
            &mut self.fresh
        };
        for first in range.clone().step_by(group) {
            (cohort.first, cohort.sms) = (first as u16, group.min(range.end - first) as u16);
            list.extend(self.seats.iter().map(|&seats| Cohort { seats, ..cohort }));
        }
    }

    /// Takes a span's room, and leaves in `seats` where its blocks lie on each of its SMs.
    #[inline]
    pub(super) fn seat(&mut self, kernel: &KernelPlan, span: Span) {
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

    /// Gives the fresh blocks their ends, once all of them weigh on each other.
    pub(super) fn begin_work(&mut self, now: Time, begin: Time) {
        let mut fresh = std::mem::take(&mut self.fresh);
        for cohort in &fresh {
            let kernel = self.launches[cohort.launch as usize].kernel;
            self.contention
                .add(kernel, cohort.range(), cohort.seats.blocks().into());
        }
        self.contention.settle(now);
        if !fresh.is_empty() {
            self.timed.turn_to(now.picos());
            self.on_memory_clock
                .turn_to(self.contention.reading_at(now));
        }
        for cohort in fresh.drain(..) {
            self.schedule(cohort, begin.max(cohort.start));
        }
        self.fresh = fresh;
    }

    /// Enters the end of a cohort in new places, which begins its work at `begin`.
    #[inline(always)]
    pub(super) fn schedule(&mut self, mut cohort: Cohort, begin: Time) {
        if !self.launches[cohort.launch as usize].kernel.is_fixed() {
            cohort.draws = self.seeds.next_place();
        }
        self.enter_end(cohort, begin);
    }

    #[inline(always)]
    pub(super) fn enter_end(&mut self, mut cohort: Cohort, begin: Time) {
        let launch = &mut self.launches[cohort.launch as usize];
        let end = match launch.end_of(&mut cohort, begin) {
            Some(time) => End::At(time),
            None => {
                cohort.draws =
                    Draws::keeping(self.contention.exposed_after(cohort.first.into(), begin));
                launch.begin_contending(cohort.range(), begin, &mut self.contention, &mut self.rng)
            }
        };
        match end {
            End::At(time) => self.timed.push(time.picos(), cohort),
            End::Reading(reading) => self.on_memory_clock.push(reading, cohort),
        }
    }
}
