//! Gives free room to the front kernels, and their new blocks their ends.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::contention::End;
use crate::engine::blocks::draws::Draws;
use crate::engine::blocks::placement::{Leads, Span};
use crate::engine::blocks::plan::{KernelPlan, Timing};
use crate::engine::blocks::sm::Sm;

impl Dispatcher<'_> {
    #[inline(always)]
    pub(super) fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
        let freed = self.freed.clone();
        if freed.len() == 1 && self.fill_one_sm(freed.start, now) {
            self.sms.one(freed.start).settle();
        } else {
            self.fill_many_sms(now, out);
        }
        self.freed = 0..0;
    }

    /// The usual case among blocks with times of their own: room on one SM, and a front launch
    /// that is well under way. Says whether that was the case.
    #[inline(always)]
    fn fill_one_sm(&mut self, sm: usize, now: Time) -> bool {
        let plan = self.plan;
        let Some(domain) = plan.domains.only_one_of(sm) else {
            return false;
        };
        let Some(id) = self.lines[domain].front() else {
            self.contention.settle(now);
            return true;
        };
        let launch = &mut self.launches[id];
        let kernel = &plan.kernels[launch.request.kernel];
        if kernel.cluster > 1 || !launch.diagnosed {
            return false;
        }
        let room = self.sms.one(sm).room(&kernel.shape);
        if room > 0 && !launch.places_quietly(room) {
            return false;
        }
        launch.unplaced -= room;
        launch.resident += room;
        self.resident += room;
        self.contention.add(kernel, sm..sm + 1, room.into());
        self.contention.settle(now);
        let start = now + plan.device.dispatch.refill_gap;
        let each = if matches!(kernel.timing, Timing::Fixed(_)) {
            room
        } else {
            1
        };
        let mut left = room;
        while left > 0 {
            let seats = self.sms.one(sm).admit(&kernel.shape, each.min(left));
            left -= u32::from(seats.blocks);
            let cohort = Cohort {
                start,
                launch: id as u32,
                first: sm as u16,
                sms: 1,
                seats,
                draws: Draws::default(),
            };
            self.schedule(cohort, kernel, start);
        }
        true
    }

    #[inline(never)]
    fn fill_many_sms(&mut self, now: Time, out: &mut Outbox) {
        for (changed, domain) in self.changed.iter_mut().zip(&self.plan.domains.all) {
            *changed = self.freed.start.max(domain.sms.start)..self.freed.end.min(domain.sms.end);
        }
        self.dispatch(now, out);
        self.sms.change(self.freed.clone(), Sm::settle);
    }

    /// Places all that fits, the most urgent front kernel first.
    pub(super) fn dispatch(&mut self, now: Time, out: &mut Outbox) {
        loop {
            let fronts = self
                .lines
                .iter()
                .zip(&self.changed)
                .filter(|(_, changed)| changed.start < changed.end);
            let front = fronts.filter_map(|(line, _)| line.front());
            match front.min_by_key(|&id| self.launches[id].request.priority) {
                Some(id) => self.place(id, now, out),
                None => break,
            }
        }
        self.begin_work(now, now + self.plan.device.dispatch.refill_gap);
    }

    /// Places as many blocks of a front launch as fit.
    fn place(&mut self, id: usize, now: Time, out: &mut Outbox) {
        let launch = &self.launches[id];
        let (index, wanted) = (launch.domain, launch.unplaced);
        let (kernel, domain) = (
            &self.plan.kernels[launch.request.kernel],
            &self.plan.domains.all[index],
        );
        let changed = std::mem::replace(&mut self.changed[index], 0..0);
        let lead = if self.freed.len() > 1 {
            self.plan.device.dispatch.wave_lead
        } else {
            0
        };
        let leads = || Leads::new(&domain.sms, lead);
        let count = match kernel.cluster {
            1 => self
                .placer
                .blocks(&mut self.sms, changed, &kernel.shape, wanted, leads),
            size => self
                .placer
                .clusters(&mut self.sms, &domain.gpcs, &kernel.shape, size, wanted),
        };
        let start = now + self.plan.device.dispatch.refill_gap;
        for span in 0..self.placer.chosen.len() {
            self.admit(id, kernel, self.placer.chosen[span], start);
        }
        self.resident += count;
        self.launches
            .note_placed(id, count, start, &self.sms, self.plan, out);
        if count == wanted {
            self.lines[index].advance(&mut self.launches, now);
            self.changed[index] = domain.sms.clone();
        }
    }

    /// Puts a span's blocks on their SMs, as cohorts that can each have one end.
    fn admit(&mut self, id: usize, kernel: &KernelPlan, span: Span, start: Time) {
        let list = if self.launches[id].request.parked {
            &mut self.parked
        } else {
            &mut self.fresh
        };
        let (group, each) = match &kernel.timing {
            Timing::Fixed(_) => (span.sms, span.each),
            Timing::Contending(demand) if self.plan.groups => (demand.group, 1),
            _ => (1, 1),
        };
        let (range, mut state) = (span.range(), self.sms[span.first]);
        let (first_group, mut left) = (list.len(), span.each);
        while left > 0 {
            let seats = state.admit(&kernel.shape, each.min(left));
            left -= u32::from(seats.blocks);
            list.push(Cohort {
                start,
                launch: id as u32,
                first: range.start as u16,
                sms: group.min(span.sms) as u16,
                seats,
                draws: Draws::default(),
            });
        }
        let first_group = first_group..list.len();
        for first in range.clone().step_by(group as usize).skip(1) {
            let sms = group.min((range.end - first) as u32) as u16;
            for index in first_group.clone() {
                list.push(Cohort {
                    first: first as u16,
                    sms,
                    ..list[index]
                });
            }
        }
        self.sms.change(range, |sm| *sm = state);
    }

    /// Gives the fresh blocks their ends, once all of them weigh on each other.
    pub(super) fn begin_work(&mut self, now: Time, begin: Time) {
        let mut fresh = std::mem::take(&mut self.fresh);
        let plan = self.plan;
        for cohort in &fresh {
            let kernel = &plan.kernels[self.launches[cohort.launch as usize].request.kernel];
            self.contention
                .add(kernel, cohort.range(), cohort.seats.blocks.into());
        }
        self.contention.settle(now);
        self.timed.turn_to(now.picos());
        self.on_memory_clock
            .turn_to(self.contention.reading_at(now));
        for cohort in fresh.drain(..) {
            let kernel = &plan.kernels[self.launches[cohort.launch as usize].request.kernel];
            self.schedule(cohort, kernel, begin.max(cohort.start));
        }
        self.fresh = fresh;
    }

    /// Enters the end of a cohort that begins its work at `begin`.
    #[inline(always)]
    fn schedule(&mut self, mut cohort: Cohort, kernel: &KernelPlan, begin: Time) {
        cohort.draws = Draws::for_place(kernel, &mut self.rng);
        let launch = &self.launches[cohort.launch as usize];
        match launch.end_of(kernel, begin, &mut cohort.draws, self.plan) {
            Some(end) => self.timed.push(end.picos(), cohort),
            None => self.schedule_contending(cohort, kernel, begin),
        }
    }

    #[inline(never)]
    pub(super) fn schedule_contending(&mut self, cohort: Cohort, kernel: &KernelPlan, begin: Time) {
        let launch = &mut self.launches[cohort.launch as usize];
        match launch.begin_contending(
            kernel,
            cohort.range(),
            begin,
            &mut self.contention,
            &mut self.rng,
        ) {
            End::At(time) => self.timed.push(time.picos(), cohort),
            End::Reading(reading) => self.on_memory_clock.push(reading, cohort),
        }
    }
}
