//! The fast block scheduler. It gives exactly what placing blocks one by one would, but moves
//! cohorts of them, refills a cohort in place, and looks only at SMs where something has changed.
//!
//! [`ending`], [`filling`] and [`admitting`] are the general path of an instant. [`lone`] and [`quiet`]
//! are exact shortcuts for blocks with stated times, and [`short`] has approximate
//! ones for those that contend.

mod admitting;
mod ending;
mod filling;
mod lone;
mod quiet;
mod short;

use std::ops::Range;

use super::calendar::Calendar;
use super::cohort::Cohort;
use super::draws::END_OF_TIME;
use super::launch::Launch;
use super::launches::Launches;
use super::line::Line;
use super::placement::Placer;
use super::plan::Plan;
use super::sm::{Seats, Sm};
use super::sms::Sms;
use super::working::{Ended, Working};
use super::{Outbox, Request, Scheduler};
use crate::device::Held;
use crate::{Obstacle, Time};

/// [`Scheduler::advance`] returns after this many instants, so that a long kernel can be watched.
const INSTANTS_PER_CALL: u32 = 1 << 16;

pub(in crate::engine) struct Dispatcher<'a> {
    plan: &'a Plan<'a>,
    sms: Sms,
    launches: Launches<'a>,
    lines: Vec<Line>,
    /// For each domain, the SMs outside which its front kernel is known to have no room.
    changed: Vec<Range<usize>>,
    /// The SMs between which blocks have left room at this instant.
    freed: Range<usize>,
    timed: Calendar<Cohort>,
    working: Working<'a>,
    ended: Vec<Ended>,
    placer: Placer,
    /// Blocks that were placed at this instant, and have no end yet.
    fresh: Vec<Cohort>,
    parked: Vec<Cohort>,
    /// Before this time nothing is noticed; see [`quiet`].
    quiet_until: Time,
    /// Those of the blocks that are being placed on one SM.
    seats: Vec<Seats>,
}

impl<'a> Scheduler<'a> for Dispatcher<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let domains = plan.domains.all.len();
        Self {
            plan,
            sms: Sms::new(Sm::empty(plan.device), plan.device.gpu.sms() as usize),
            launches: Launches::default(),
            lines: (0..domains).map(|_| Line::default()).collect(),
            changed: vec![0..0; domains],
            freed: 0..0,
            timed: Calendar::new(),
            working: Working::new(plan.device, &plan.memory),
            ended: Vec::new(),
            placer: Placer::default(),
            fresh: Vec::new(),
            parked: Vec::new(),
            quiet_until: Time::ZERO,
            seats: Vec::new(),
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> Option<usize> {
        let id = self.launches.insert(Launch::new(request, self.plan, now));
        let domain = self.launches[id].domain;
        let displaced = self.lines[domain].front();
        if self.lines[domain].join(id, &mut self.launches, now) {
            let freed = displaced.map_or(0..0, |it| self.end_meanwhile(it, now, out));
            self.changed[domain] = self.plan.domains.all[domain].sms.clone();
            self.dispatch(now, out);
            if !freed.is_empty() {
                self.sms.change(freed, Sm::settle);
            }
        } else if self.passing(domain).is_some() {
            self.dispatch(now, out);
        }
        Some(id)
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

    fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    fn held(&mut self, _: Time, _: &mut Outbox) -> Held {
        self.launches.held()
    }

    fn memory_delay(&self) -> Time {
        self.working.memory_delay()
    }

    fn flood(&self) -> Option<Obstacle> {
        Line::flood(&self.lines, &self.launches)
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        let mut reached = None;
        for _ in 0..INSTANTS_PER_CALL {
            let (timed, contending) = (
                Time::from_picos(self.timed.next_time()),
                self.working.next_end(),
            );
            let now = timed.min(contending);
            if now > horizon || now == Time::MAX {
                break;
            } else if now > END_OF_TIME {
                return Some(now);
            }
            if timed == now && !self.timed.is_open() {
                reached = Some(now);
                self.open_timed(now, horizon);
                continue;
            }
            let now = self.end_lone_cohorts(horizon).unwrap_or_else(|| {
                if timed == now {
                    self.end_timed(now, out);
                }
                if contending == now {
                    self.end_contending(now, out);
                }
                now
            });
            reached = Some(now);
            if self.freed.is_empty() {
                self.settle_refills(now, horizon, out);
            } else {
                self.launches.close_ended(self.plan, out);
                self.fill_freed(now, out);
                if !out.notices.is_empty() {
                    break;
                }
            }
        }
        reached
    }
}
