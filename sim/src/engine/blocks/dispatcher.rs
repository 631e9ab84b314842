//! The fast block scheduler. It gives exactly what placing blocks one by one would, but moves
//! cohorts of them, refills a cohort in place, and looks only at SMs where something has changed.

use std::ops::Range;

use super::calendar::Calendar;
use super::cohort::Cohort;
use super::contention::{Contention, End};
use super::launch::{Launch, Launches};
use super::line::Line;
use super::placement::{Leads, Placer, Span};
use super::plan::{KernelPlan, Plan, Timing};
use super::sm::Sm;
use super::{Notice, Outbox, Request, Scheduler};
use crate::Time;
use crate::engine::Random;

/// [`Scheduler::advance`] returns after this many instants, so that a long kernel can be watched.
const INSTANTS_PER_CALL: u32 = 1 << 16;

pub(in crate::engine) struct Dispatcher<'a> {
    plan: &'a Plan<'a>,
    rng: Random,
    sms: Vec<Sm>,
    launches: Launches,
    lines: Vec<Line>,
    /// For each domain, the SMs outside which its front kernel is known to have no room.
    changed: Vec<Range<usize>>,
    /// The SMs between which blocks have left room at this instant.
    freed: Range<usize>,
    timed: Calendar<Cohort>,
    on_memory_clock: Calendar<Cohort>,
    contention: Contention<'a>,
    placer: Placer,
    /// Blocks that were placed at this instant, and have no end yet.
    fresh: Vec<Cohort>,
    parked: Vec<Cohort>,
}

impl<'a> Scheduler<'a> for Dispatcher<'a> {
    fn new(plan: &'a Plan<'a>, rng: Random) -> Self {
        let domains = plan.domains.all.len();
        Self {
            plan,
            rng,
            sms: vec![Sm::empty(plan.device); plan.device.gpu.sms() as usize],
            launches: Launches::default(),
            lines: (0..domains).map(|_| Line::default()).collect(),
            changed: vec![0..0; domains],
            freed: 0..0,
            timed: Calendar::new(),
            on_memory_clock: Calendar::new(),
            contention: Contention::new(plan.device, plan.has_contention()),
            placer: Placer::default(),
            fresh: Vec::new(),
            parked: Vec::new(),
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> usize {
        let id = self.launches.insert(Launch::new(request, self.plan, now));
        let domain = self.launches[id].domain;
        if self.lines[domain].join(id, &mut self.launches, now) {
            self.changed[domain] = self.plan.domains.all[domain].sms.clone();
            self.dispatch(now, out);
        }
        id
    }

    fn resume(&mut self, id: usize, now: Time) {
        let launch = &mut self.launches[id];
        launch.resume(now);
        let begin = now + self.plan.device.dispatch.dependent_gap;
        for cohort in self
            .parked
            .extract_if(.., |cohort| cohort.launch as usize == id)
        {
            launch.parked_time +=
                u128::from((begin - cohort.start).picos()) * u128::from(cohort.blocks());
            self.fresh.push(cohort);
        }
        self.begin_work(now, begin);
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        let mut reached = None;
        for _ in 0..INSTANTS_PER_CALL {
            let now = Time::from_picos(self.timed.next_time()).min(self.next_on_memory_clock());
            if now > horizon || now == Time::MAX {
                break;
            }
            reached = Some(now);
            while self.timed.next_time() == now.picos() {
                self.end_next::<false>(now, out);
            }
            while self.next_on_memory_clock() <= now {
                self.end_next::<true>(now, out);
            }
            if !self.freed.is_empty() {
                self.fill_freed(now, out);
                if !out.notices.is_empty() {
                    break;
                }
            }
        }
        reached
    }
}

impl Dispatcher<'_> {
    #[inline]
    fn next_on_memory_clock(&self) -> Time {
        match self.on_memory_clock.next_time() {
            u64::MAX => Time::MAX,
            reading => self.contention.time_of(reading),
        }
    }

    #[inline]
    fn calendar<const MEMORY: bool>(&mut self) -> &mut Calendar<Cohort> {
        if MEMORY {
            &mut self.on_memory_clock
        } else {
            &mut self.timed
        }
    }

    /// Ends a calendar's next cohort.
    #[inline]
    fn end_next<const MEMORY: bool>(&mut self, now: Time, out: &mut Outbox) {
        let mut cohort = *self.calendar::<MEMORY>().next();
        let id = cohort.launch as usize;
        let launch = &mut self.launches[id];
        let kernel = &self.plan.kernels[launch.request.kernel];
        launch.block_time += u128::from((now - cohort.start).picos()) * u128::from(cohort.blocks());
        if let Some(operation) = launch.request.record {
            cohort.record(operation, now, &mut out.recorder);
        }
        let at_front = self.lines[launch.domain].front() == Some(id);
        if !(at_front && launch.refills_in_place(cohort.blocks(), self.plan, now)) {
            self.calendar::<MEMORY>().pop();
            return self.release(&cohort, kernel, out);
        }
        self.launches[id].unplaced -= cohort.blocks();
        cohort.start = now + self.plan.device.dispatch.refill_gap;
        match self.end_of(&cohort, kernel, cohort.start) {
            End::At(end) if !MEMORY => {
                self.timed.next().start = cohort.start;
                self.timed.postpone(end.picos());
            }
            End::Reading(reading) if MEMORY => {
                self.on_memory_clock.next().start = cohort.start;
                self.on_memory_clock.postpone(reading);
            }
            end => {
                self.calendar::<MEMORY>().pop();
                self.schedule(cohort, end);
            }
        }
    }

    fn release(&mut self, cohort: &Cohort, kernel: &KernelPlan, out: &mut Outbox) {
        let range = cohort.range();
        for sm in &mut self.sms[range.clone()] {
            sm.release(&kernel.shape, cohort.seats);
        }
        self.contention
            .add(kernel, range.clone(), -i64::from(cohort.seats.blocks));
        self.freed = hull(&self.freed, range);
        let id = cohort.launch as usize;
        let launch = &mut self.launches[id];
        launch.resident -= cohort.blocks();
        if launch.resident == 0 && launch.unplaced == 0 {
            out.notices
                .push_back(Notice::Ended(launch.request.op, launch.outcome(self.plan)));
            self.launches.remove(id);
        }
    }

    fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
        for (changed, domain) in self.changed.iter_mut().zip(&self.plan.domains.all) {
            *changed = self.freed.start.max(domain.sms.start)..self.freed.end.min(domain.sms.end);
        }
        self.dispatch(now, out);
        self.sms[std::mem::replace(&mut self.freed, 0..0)]
            .iter_mut()
            .for_each(Sm::settle);
    }

    /// Places all that fits, the most urgent front kernel first.
    fn dispatch(&mut self, now: Time, out: &mut Outbox) {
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
                .blocks(&self.sms, changed, &kernel.shape, wanted, leads),
            size => self
                .placer
                .clusters(&self.sms, &domain.gpcs, &kernel.shape, size, wanted),
        };
        let start = now + self.plan.device.dispatch.refill_gap;
        for span in 0..self.placer.chosen.len() {
            self.admit(id, kernel, self.placer.chosen[span], start);
        }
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
            Timing::Contending(demand) if self.plan.groups && !demand.is_unbroken() => {
                (demand.group, 1)
            }
            _ => (1, 1),
        };
        let (before, range) = (self.sms[span.first], span.range());
        let mut after = before;
        for first in range.clone().step_by(group as usize) {
            after = before;
            let sms = group.min((range.end - first) as u32) as u16;
            let mut left = span.each;
            while left > 0 {
                let seats = after.admit(&kernel.shape, each.min(left));
                left -= u32::from(seats.blocks);
                list.push(Cohort {
                    start,
                    launch: id as u32,
                    first: first as u16,
                    sms,
                    seats,
                });
            }
        }
        self.sms[range].fill(after);
    }

    /// Gives the fresh blocks their ends, once all of them weigh on each other.
    fn begin_work(&mut self, now: Time, begin: Time) {
        let mut fresh = std::mem::take(&mut self.fresh);
        let plan = self.plan;
        for cohort in &fresh {
            let kernel = &plan.kernels[self.launches[cohort.launch as usize].request.kernel];
            self.contention
                .add(kernel, cohort.range(), cohort.seats.blocks.into());
        }
        self.contention.settle(now);
        for cohort in fresh.drain(..) {
            let kernel = &plan.kernels[self.launches[cohort.launch as usize].request.kernel];
            let end = self.end_of(&cohort, kernel, begin.max(cohort.start));
            self.schedule(cohort, end);
        }
        self.fresh = fresh;
    }

    #[inline]
    fn end_of(&mut self, cohort: &Cohort, kernel: &KernelPlan, begin: Time) -> End {
        let launch = &mut self.launches[cohort.launch as usize];
        let time = match &kernel.timing {
            Timing::Fixed(time) => *time,
            Timing::Drawn(times) => times.draw(&mut self.rng),
            Timing::Contending(demand) => {
                let (end, delay) = self.contention.end(
                    demand,
                    cohort.first.into(),
                    begin,
                    launch.least,
                    &mut self.rng,
                );
                launch.issue_delay += delay * f64::from(cohort.blocks());
                return end;
            }
        };
        End::At(begin + (time + self.plan.device.dispatch.block_overhead).max(launch.least))
    }

    #[inline]
    fn schedule(&mut self, cohort: Cohort, end: End) {
        match end {
            End::At(time) => self.timed.push(time.picos(), cohort),
            End::Reading(reading) => self.on_memory_clock.push(reading, cohort),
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
