//! Gives free room to the front kernels.

use std::ops::Range;

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::leads::Leads;
use crate::engine::blocks::line::Line;
use crate::engine::blocks::sm::Sm;

impl Dispatcher<'_> {
    pub(super) fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
        for (changed, domain) in self.changed.iter_mut().zip(&self.plan.domains.all) {
            *changed = self.freed.start.max(domain.sms.start)..self.freed.end.min(domain.sms.end);
        }
        self.dispatch(now, out);
        self.sms.change(self.freed.clone(), Sm::settle);
        self.freed = 0..0;
        self.ended.clear();
    }

    /// Places all that fits, the most urgent front kernel first.
    pub(super) fn dispatch(&mut self, now: Time, out: &mut Outbox) {
        self.timed.turn_to(now.picos());
        loop {
            let fronts = (self
                .lines
                .iter()
                .zip(&self.plan.domains.all)
                .zip(&self.changed))
            .filter(|(_, changed)| changed.start < changed.end);
            let front = fronts.filter_map(|((line, domain), _)| {
                line.placing(domain.behind.map(|it| &self.lines[it]), &self.launches)
            });
            match front.min_by_key(|&id| self.launches[id].rank()) {
                Some(id) => self.place_front(id, now, out),
                None => break,
            }
        }
        for domain in 0..self.lines.len() {
            while let Some((id, sms)) = self.passing(domain)
                && self.place(id, sms, now, out)
            {}
        }
        Line::note_held(&self.lines, &self.plan.domains.all, &mut self.launches);
        self.begin_work(now, now + self.plan.device.dispatch.refill_gap);
    }

    #[inline]
    pub(super) fn passing(&self, domain: usize) -> Option<(usize, Range<usize>)> {
        self.lines[domain].passing(&self.plan.domains.all[domain], &self.launches)
    }

    fn place_front(&mut self, id: usize, now: Time, out: &mut Outbox) {
        let index = self.launches[id].domain;
        let changed = std::mem::replace(&mut self.changed[index], 0..0);
        if self.place(id, changed, now, out) {
            let sms = &self.plan.domains.all[index].sms;
            let freed = self.freed.start.max(sms.start)..self.freed.end.min(sms.end);
            if !freed.is_empty() {
                self.sms.change(freed, Sm::hand_over);
            }
            for (at, domain) in self.plan.domains.all.iter().enumerate() {
                if at == index || domain.behind == Some(index) {
                    self.changed[at] = domain.sms.clone();
                }
            }
        }
    }

    /// Places as many blocks of a launch as fit on these SMs, and says whether that was all.
    fn place(&mut self, id: usize, sms: Range<usize>, now: Time, out: &mut Outbox) -> bool {
        let launch = &self.launches[id];
        let (index, wanted) = (launch.domain, launch.unplaced);
        let (kernel, domain) = (launch.kernel, &self.plan.domains.all[index]);
        let lead = if self.freed.len() > 1 {
            self.plan.device.dispatch.wave_lead
        } else {
            0
        };
        let leads = || Leads::new(&domain.sms, lead);
        let count = match kernel.cluster {
            1 => self
                .placer
                .blocks(&mut self.sms, sms, &kernel.shape, wanted, leads),
            size => {
                let homes = domain.homes(size, &sms);
                (self.placer).clusters(&mut self.sms, homes, &kernel.shape, size, wanted)
            }
        };
        let start = now + self.plan.device.dispatch.refill_gap;
        for span in 0..self.placer.chosen.len() {
            self.admit(id, kernel, self.placer.chosen[span], start);
        }
        if count > 0 || self.lines[index].front() == Some(id) {
            (self.launches).note_placed(id, count, start, &self.sms, self.plan, out);
        }
        if count == wanted {
            self.lines[index].leave(id, &mut self.launches, now);
        }
        count == wanted
    }
}
