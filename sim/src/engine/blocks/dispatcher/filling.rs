//! Gives free room to the front kernels.

use std::ops::Range;

use super::Dispatcher;
use super::ending::hull;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cluster::Cluster;
use crate::engine::blocks::leads::Leads;
use crate::engine::blocks::line::Line;
use crate::engine::blocks::sm::Sm;

impl Dispatcher<'_> {
    pub(super) fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
        for (changed, domain) in self.changed.iter_mut().zip(&self.plan.domains.all) {
            *changed = domain.part_of(&self.freed);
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
            while let Some(id) = self.most_urgent_with_news() {
                self.place_front(id, now, out);
            }
            if !(0..self.lines.len()).any(|domain| self.place_passing(domain, now, out)) {
                break;
            }
        }
        Line::note_held(&self.lines, &self.plan.domains.all, &mut self.launches);
        self.begin_work(now, now + self.plan.device.dispatch.refill_gap);
    }

    #[inline]
    fn most_urgent_with_news(&self) -> Option<usize> {
        let lines = self.lines.iter().zip(&self.plan.domains.all);
        let changed = (lines.zip(&self.changed)).filter(|(_, changed)| changed.start < changed.end);
        let fronts = changed.filter_map(|((line, domain), _)| {
            line.placing(domain.behind.map(|it| &self.lines[it]), &self.launches)
        });
        fronts.min_by_key(|&id| self.launches[id].rank())
    }

    /// Says whether any block passed the domain's front launch.
    #[inline]
    fn place_passing(&mut self, domain: usize, now: Time, out: &mut Outbox) -> bool {
        self.passing(domain).is_some_and(|(id, sms)| {
            self.place(id, sms, now, out);
            !self.placer.chosen.is_empty()
        })
    }

    /// Blocks pass the sub-partitions' turn on, which can open their SMs to another domain's.
    fn note_turns_passed(&mut self, by: usize) {
        let (Some(first), Some(last)) = (self.placer.chosen.first(), self.placer.chosen.last())
        else {
            return;
        };
        let placed = first.first..last.range().end;
        for (index, domain) in self.plan.domains.all.iter().enumerate() {
            let sms = domain.part_of(&placed);
            if index != by && !sms.is_empty() {
                self.changed[index] = hull(&self.changed[index], sms);
            }
        }
    }

    #[inline]
    pub(super) fn passing(&self, domain: usize) -> Option<(usize, Range<usize>)> {
        self.lines[domain].passing(&self.plan.domains.all[domain], &self.launches)
    }

    fn place_front(&mut self, id: usize, now: Time, out: &mut Outbox) {
        let index = self.launches[id].domain;
        let changed = std::mem::replace(&mut self.changed[index], 0..0);
        if let Some(until) = self.launches[id].gathers_until(now, self.plan) {
            self.end_timed_meanwhile(index, until, out);
        }
        if self.place(id, changed, now, out) {
            let freed = self.plan.domains.all[index].part_of(&self.freed);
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
            1 => self.placer.blocks(
                &mut self.sms,
                sms,
                &kernel.shape,
                wanted,
                (leads, &domain.places),
            ),
            size => {
                let cluster = Cluster::new(size, kernel.occupancy);
                let homes = domain.homes(cluster, &sms);
                (self.placer).clusters(&mut self.sms, homes, &kernel.shape, cluster, wanted)
            }
        };
        let start = now + self.plan.device.dispatch.refill_gap;
        for span in 0..self.placer.chosen.len() {
            self.admit(id, kernel, self.placer.chosen[span], start);
        }
        if self.plan.domains.overlap {
            self.note_turns_passed(index);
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
