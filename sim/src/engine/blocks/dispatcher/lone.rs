//! The usual event among blocks with times of their own: one cohort ends on one SM, and the front
//! launch, which is well under way, takes its room. This is the general path without its lists.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::calendar::Calendar;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::launch::Launch;
use crate::engine::blocks::launches::Launches;

impl Dispatcher<'_> {
    /// Ends open cohorts for as long as they are of that kind, and gives the last one's time.
    /// Where that one's room needs the general path, it is left as `freed`.
    #[inline]
    pub(super) fn end_lone_cohorts(&mut self, horizon: Time) -> Option<Time> {
        let (_, cohort) = self.timed.lone()?;
        if cohort.sms != 1 || !self.plan.is_calm || self.plan.domains.overlap {
            return None;
        }
        let domain = self.launches[cohort.launch as usize].domain;
        match self.lines[domain].front() {
            None => self.leave_empty(domain, horizon),
            Some(id) if self.launches[id].kernel.is_fixed() => self.refill::<true>(id, horizon),
            Some(id) => self.refill::<false>(id, horizon),
        }
    }

    #[inline(never)]
    fn leave_empty(&mut self, domain: usize, horizon: Time) -> Option<Time> {
        let mut reached = None;
        while let Some((now, cohort, launch)) =
            take_lone(&mut self.timed, &mut self.launches, domain, horizon)
        {
            reached = Some(now);
            launch.resident -= cohort.seats.blocks();
            let sm = self.sms.alike(cohort.first.into(), 1);
            sm.leave(&launch.kernel.shape, cohort.seats);
        }
        reached
    }

    /// `FIXED` says whether the blocks of the front launch `id` all take the same time.
    #[inline(never)]
    fn refill<const FIXED: bool>(&mut self, id: usize, horizon: Time) -> Option<Time> {
        let front = &self.launches[id];
        let (domain, shape, mut entering) = (front.domain, &front.kernel.shape, front.entering()?);
        let left_to_general_path = front.last_quiet_blocks();
        let (gap, mut reached) = (self.plan.device.dispatch.refill_gap.picos(), Time::MAX);
        while let Some((now, mut cohort, launch)) =
            take_lone(&mut self.timed, &mut self.launches, domain, horizon)
        {
            let (blocks, at) = (cohort.seats.blocks(), usize::from(cohort.first));
            (reached, cohort.start) = (now, Time::from_picos(now.picos() + gap));
            let sm = self.sms.alike(at, 1);
            let is_enclosed = || blocks == 1 && sm.encloses(shape, cohort.seats);
            if cohort.launch as usize == id && launch.refills_alone::<FIXED>(blocks, is_enclosed) {
                launch.unplaced -= blocks;
                entering.enter::<FIXED>(cohort, &mut self.timed);
                continue;
            }
            launch.resident -= blocks;
            sm.release(&launch.kernel.shape, cohort.seats);
            if !sm.may_hold(shape) {
                sm.settle();
                continue;
            }
            let front = &mut self.launches[id];
            if front.unplaced <= left_to_general_path {
                self.freed = at..at + 1;
                break;
            }
            cohort.launch = id as u32;
            let room = sm.room_in_one_piece(shape, u32::MAX);
            let placed = sm.admit::<FIXED>(shape, room, |seats| {
                cohort.seats = seats;
                if !FIXED {
                    cohort.draws = front.places.next_place();
                }
                entering.enter::<FIXED>(cohort, &mut self.timed);
            });
            sm.settle();
            front.unplaced -= placed;
            front.resident += placed;
        }
        self.launches[id].note_entered(&entering);
        (reached != Time::MAX).then_some(reached)
    }
}

/// Takes the next cohort with its end and its launch, unless it needs the general path.
#[inline]
fn take_lone<'l, 'a>(
    calendar: &mut Calendar<Cohort>,
    launches: &'l mut Launches<'a>,
    domain: usize,
    horizon: Time,
) -> Option<(Time, Cohort, &'l mut Launch<'a>)> {
    let &(end, cohort) = calendar.lone()?;
    let launch = &mut launches[cohort.launch as usize];
    let is_plain = end <= horizon.picos()
        && cohort.sms == 1
        && launch.domain == domain
        && launch.resident > cohort.seats.blocks()
        && launch.request.record.is_none();
    is_plain.then(|| {
        calendar.pop();
        (Time::from_picos(end), Cohort { sms: 1, ..cohort }, launch)
    })
}
