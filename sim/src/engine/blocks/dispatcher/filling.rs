//! Gives free room to the front kernels.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::placement::{Leads, Span};
use crate::engine::blocks::sm::Sm;

impl Dispatcher<'_> {
    #[inline(always)]
    pub(super) fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
        let freed = self.freed.clone();
        if freed.len() == 1 && self.fill_one_sm(freed.start, now) {
            self.sms.alike(freed.start, 1).settle();
            self.working.settle(now);
        } else {
            self.fill_many_sms(now, out);
        }
        self.freed = 0..0;
        self.ended.clear();
    }

    /// The usual case among contending blocks: room on one SM, and a front launch that is well
    /// under way. Says whether that was the case.
    #[inline(always)]
    fn fill_one_sm(&mut self, sm: usize, now: Time) -> bool {
        let plan = self.plan;
        let Some(domain) = plan.domains.only_one_of(sm) else {
            return false;
        };
        let Some(id) = self.lines[domain].front() else {
            return true;
        };
        let launch = &mut self.launches[id];
        let kernel = launch.kernel;
        if kernel.cluster > 1 || !launch.diagnosed {
            return false;
        }
        let room = self.sms.alike(sm, 1).room(&kernel.shape);
        if room > 0 && launch.unplaced <= launch.last_quiet_blocks() {
            return false;
        }
        launch.unplaced -= room;
        launch.resident += room;
        let start = now + plan.device.dispatch.refill_gap;
        self.seat(
            kernel,
            Span {
                first: sm,
                sms: 1,
                each: room,
            },
        );
        for index in 0..self.seats.len() {
            self.schedule(
                Cohort::new(id, sm..sm + 1, self.seats[index], start),
                now,
                start,
            );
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
        self.timed.turn_to(now.picos());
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
        let (kernel, domain) = (launch.kernel, &self.plan.domains.all[index]);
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
            size => {
                let gpcs = domain.gpcs_with(&changed);
                (self.placer).clusters(&mut self.sms, gpcs, &kernel.shape, size, wanted)
            }
        };
        let start = now + self.plan.device.dispatch.refill_gap;
        if count == wanted && count > 1 && self.should_fold(id) {
            self.fold(id, count, start);
        } else if self.plan.is_calm && !self.launches[id].request.parked {
            self.admit_timed(id, start);
        } else {
            for span in 0..self.placer.chosen.len() {
                self.admit(id, kernel, self.placer.chosen[span], start);
            }
        }
        self.launches
            .note_placed(id, count, start, &self.sms, self.plan, out);
        if count == wanted {
            self.lines[index].advance(&mut self.launches, now);
            self.changed[index] = domain.sms.clone();
        }
    }
}
