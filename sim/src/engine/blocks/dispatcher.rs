//! The fast block scheduler. It gives exactly what placing blocks one by one would, but moves
//! cohorts of them, refills a cohort in place, and looks only at SMs where something has changed.

use std::ops::Range;

use super::calendar::Calendar;
use super::cohort::Cohort;
use super::contention::{Contention, End};
use super::draws::Draws;
use super::launch::{Launch, Launches};
use super::line::Line;
use super::placement::{Leads, Placer, Span};
use super::plan::{KernelPlan, Plan, Timing};
use super::sm::Sm;
use super::sms::Sms;
use super::{Notice, Outbox, Request, Scheduler};
use crate::Time;
use crate::engine::Random;

/// [`Scheduler::advance`] returns after this many instants, so that a long kernel can be watched.
const INSTANTS_PER_CALL: u32 = 1 << 16;

pub(in crate::engine) struct Dispatcher<'a> {
    plan: &'a Plan<'a>,
    rng: Random,
    sms: Sms,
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
    /// The blocks on the SMs, of all launches.
    resident: u32,
    /// Up to this time nothing happens but that one launch's blocks follow each other, so each
    /// cohort can run ahead by itself.
    quiet_until: Time,
}

impl<'a> Scheduler<'a> for Dispatcher<'a> {
    fn new(plan: &'a Plan<'a>, rng: Random) -> Self {
        let domains = plan.domains.all.len();
        Self {
            plan,
            rng,
            sms: Sms::new(Sm::empty(plan.device), plan.device.gpu.sms() as usize),
            launches: Launches::default(),
            lines: (0..domains).map(|_| Line::default()).collect(),
            changed: vec![0..0; domains],
            freed: 0..0,
            timed: Calendar::new(plan.reach()),
            on_memory_clock: Calendar::new(plan.reach()),
            contention: Contention::new(plan.device, plan.has_contention()),
            placer: Placer::default(),
            fresh: Vec::new(),
            parked: Vec::new(),
            resident: 0,
            quiet_until: Time::ZERO,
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

    fn memory_delay(&self) -> Time {
        self.contention.memory_delay()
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
                self.end_timed(now, horizon, out);
            }
            while self.next_on_memory_clock() <= now {
                self.end_on_memory_clock(now, out);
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

impl<'a> Dispatcher<'a> {
    #[inline]
    fn next_on_memory_clock(&self) -> Time {
        match self.on_memory_clock.next_time() {
            u64::MAX => Time::MAX,
            reading => self.contention.time_of(reading),
        }
    }

    #[inline(always)]
    fn end_timed(&mut self, now: Time, horizon: Time, out: &mut Outbox) {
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
    fn end_on_memory_clock(&mut self, now: Time, out: &mut Outbox) {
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

    #[inline(always)]
    fn fill_freed(&mut self, now: Time, out: &mut Outbox) {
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
        if kernel.cluster > 1 || !launch.is_diagnosed() {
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
    fn begin_work(&mut self, now: Time, begin: Time) {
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
    fn schedule_contending(&mut self, cohort: Cohort, kernel: &KernelPlan, begin: Time) {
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

/// The least range that covers both.
#[inline]
fn hull(known: &Range<usize>, more: Range<usize>) -> Range<usize> {
    if known.is_empty() {
        more
    } else {
        known.start.min(more.start)..known.end.max(more.end)
    }
}
