//! Stretches of time in which no launch starts, runs out of blocks or ends.
//!
//! There the order of most ends doesn't matter. A place that is refilled can run ahead through many
//! waves by itself, and room that nobody waits for can be freed in any order.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::calendar::{Bucket, offer};
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::draws::END_OF_TIME;

impl Dispatcher<'_> {
    /// Opens the next bucket of timed ends, which begins at `from`, and deals with those that need
    /// no sorting.
    #[inline(never)]
    pub(super) fn open_timed(&mut self, from: Time, horizon: Time) {
        let mut bucket = self.timed.take_bucket();
        if from >= self.quiet_until {
            self.quiet_until = self
                .next_possible_notice(from)
                .min(horizon)
                .min(END_OF_TIME);
        }
        if from < self.quiet_until {
            for domain in 0..self.lines.len() {
                match self.lines[domain].front() {
                    Some(id) if self.launches[id].may_shift() => {}
                    Some(id) if self.launches[id].kernel.is_fixed() => {
                        self.run_ahead::<true>(id, &mut bucket)
                    }
                    Some(id) => self.run_ahead::<false>(id, &mut bucket),
                    None if self.plan.is_calm => self.drain(domain, &mut bucket),
                    None => {}
                }
            }
        }
        self.timed.open(bucket);
    }

    /// A time before which nothing is noticed, given that all ends before `from` have been seen to.
    fn next_possible_notice(&self, from: Time) -> Time {
        let mut time = Time::MAX;
        for id in self.lines.iter().filter_map(|line| line.front()) {
            time = time.min(self.launches[id].sure_to_last_until(from, self.plan));
        }
        let is_passed = || (0..self.lines.len()).any(|it| self.passing(it).is_some());
        if time <= from || self.plan.domains.overlap || is_passed() {
            return from;
        }
        for launch in self.launches.running() {
            if launch.holding.is_none() {
                return from;
            } else if launch.unplaced == 0 && !launch.request.parked {
                time = time.min(launch.last_end);
            }
        }
        time
    }

    /// Refills a front launch's places in the bucket, each up to the end of the quiet stretch.
    #[inline(never)]
    fn run_ahead<const FIXED: bool>(&mut self, id: usize, bucket: &mut Bucket<Cohort>) {
        let launch = &mut self.launches[id];
        let (Some(mut entering), None) = (launch.entering(), launch.request.record) else {
            return;
        };
        let until = self.quiet_until.picos();
        let (gap, mut placed) = (self.plan.device.dispatch.refill_gap.picos(), 0);
        offer(bucket, |end, cohort| {
            let is_due = cohort.launch == id as u32 && end < until;
            if is_due {
                placed += entering.run_ahead::<FIXED>(*cohort, [end, until, gap], &mut self.timed);
            }
            is_due
        });
        launch.unplaced -= placed;
        launch.note_entered(&entering);
    }

    /// Frees the room of the bucket's cohorts in a domain where nothing waits for it.
    #[inline(never)]
    fn drain(&mut self, domain: usize, bucket: &mut Bucket<Cohort>) {
        let until = self.quiet_until.picos();
        offer(bucket, |end, cohort| {
            let launch = &mut self.launches[cohort.launch as usize];
            if end >= until || launch.domain != domain || launch.request.record.is_some() {
                return false;
            }
            let (shape, seats) = (&launch.kernel.shape, cohort.seats);
            if cohort.sms == 1 {
                launch.resident -= seats.blocks();
                self.sms.alike(cohort.first.into(), 1).leave(shape, seats);
            } else {
                launch.resident -= cohort.blocks();
                self.sms.change(cohort.range(), |sm| sm.leave(shape, seats));
            }
            true
        });
    }
}
