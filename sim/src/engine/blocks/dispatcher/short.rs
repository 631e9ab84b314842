//! When the approximations for short contending blocks apply. `exact` turns them off.

use rand::Rng;

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::Outbox;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::draws::Draws;
use crate::engine::blocks::plan::Timing;
use crate::engine::blocks::sms::States;

/// The waves in which blocks drift apart after a launch's start, and those that make its end.
const FIRST_WAVES: u32 = 6;
const LAST_WAVES: u32 = 2;
/// Fewer waves are not worth passing over, and more would hide a long kernel's progress.
const WAVES_AT_ONCE: [u32; 2] = [4, 1 << 10];
/// Scattered blocks leave late by up to this many times the time between an SM's ends, so that a lucky
/// SM can be that many blocks ahead; but by at most this many picoseconds. Fitted to the exact path.
const ENDS_IN_SCATTER: f64 = 2.5;
const LONGEST_SCATTER: f64 = 3.5e6;

impl Dispatcher<'_> {
    /// Where a cohort was refilled, so are now the blocks beside it that end before another kernel
    /// can come for their room. Their SMs are then paced once for all of them.
    #[inline]
    pub(super) fn refill_ahead(
        &mut self,
        cohort: &Cohort,
        now: Time,
        horizon: Time,
        out: &mut Outbox,
    ) {
        let id = cohort.launch as usize;
        let has_first_claim = self.has_first_claim(id);
        let launch = &mut self.launches[id];
        let Timing::Contending(contending) = &launch.kernel.timing else {
            return;
        };
        let is_steady = contending.is_short
            && has_first_claim
            && launch.unplaced / LAST_WAVES > launch.resident
            && !launch.may_shift();
        if !is_steady {
            return;
        }
        let device = self.plan.device;
        let within = (horizon - now).min(device.dispatch.graph_gap);
        self.working.renew(cohort, within, |mut ended| {
            launch.count_work(&mut ended, now, &mut out.recorder);
            if let Some(operation) = launch.request.record {
                ended.cohort.record(operation, now, &mut out.recorder);
            }
            launch.unplaced -= ended.cohort.blocks();
            let amount = launch.draw(&ended.cohort, &contending.demand);
            (now + device.dispatch.refill_gap, amount)
        });
    }

    /// Makes SMs share their draws again that other kernels' blocks had set apart, once only this
    /// refilled cohort's launch is left on them. Blocks with tiles have unlike demands, and stay apart.
    #[inline]
    pub(super) fn regroup(&mut self, cohort: &Cohort, now: Time) {
        let launch = &mut self.launches[cohort.launch as usize];
        let Timing::Contending(contending) = &launch.kernel.timing else {
            return;
        };
        let first = usize::from(cohort.first);
        let limit = (contending.group_end(first, &self.plan.memory))
            .min(self.plan.domains.all[launch.domain].sms.end);
        if cohort.range().end >= limit || contending.tiles.is_some() {
            return;
        }
        let Some((sms, blocks)) = self.working.twins(first, cohort.launch) else {
            return;
        };
        let Some(&state) = self
            .sms
            .within(sms.clone())
            .next()
            .filter(|_| sms.end <= limit)
        else {
            return;
        };
        if self
            .sms
            .within(sms.clone())
            .all(|sm| sm.is_like(&state, blocks as u32))
        {
            self.sms.change(sms, |sm| *sm = state);
            launch.block_time += u128::from(self.working.join(first, now));
        }
    }

    /// Has a group's ended blocks leave their SMs one by one, where a small kernel waits for their
    /// room. Says whether it did. At once they would spread it evenly, but in truth some SM is
    /// lucky, and takes two of its blocks before another takes one.
    #[inline]
    pub(super) fn scatter(&mut self, cohort: &Cohort, now: Time) -> bool {
        let launch = &self.launches[cohort.launch as usize];
        let (Timing::Contending(contending), 2.., Some(front)) = (
            &launch.kernel.timing,
            cohort.sms,
            self.lines[launch.domain].front(),
        ) else {
            return false;
        };
        let sms = self.plan.domains.all[launch.domain].sms.len();
        let minds =
            front != cohort.launch as usize && self.launches[front].kernel.minds_crowding(sms);
        if !(contending.is_short && minds) {
            return false;
        }
        let between_ends = contending.demand.time_alone / f64::from(launch.kernel.occupancy);
        let longest = (between_ends * ENDS_IN_SCATTER).min(LONGEST_SCATTER);
        let seed = self.launches[front].request.seed;
        self.timed.turn_to(now.picos());
        for first in cohort.first..cohort.first + cohort.sms {
            // An SM's luck holds for all its blocks while that kernel waits.
            let luck: f64 = Draws::new(seed.wrapping_add(u64::from(first) << 32)).random();
            let end = now.picos() + 1 + (longest * luck) as u64;
            let mut leaving = *cohort;
            (leaving.first, leaving.sms) = (first, 1);
            self.timed.push(end, leaving);
        }
        true
    }

    /// Passes over whole waves of a launch that has the GPU to itself until `horizon`.
    #[inline]
    pub(super) fn pass_waves(&mut self, id: usize, now: Time, horizon: Time) {
        let launch = &self.launches[id];
        let Timing::Contending(contending) = &launch.kernel.timing else {
            return;
        };
        let [fewest, most] = WAVES_AT_ONCE;
        let wave = launch.resident;
        let is_steady = contending.is_short
            && launch.unplaced / (fewest + LAST_WAVES) > wave
            && (launch.kernel.grid - launch.unplaced) / FIRST_WAVES > wave
            && (horizon - now).picos() as f64 > f64::from(fewest) * contending.demand.time_alone
            && self.lines[launch.domain].front() == Some(id)
            && self.launches.running().count() == 1;
        if is_steady && wave > 0 {
            let most = most.min(launch.unplaced / wave - LAST_WAVES);
            self.launches[id].unplaced -= wave * self.working.pass_waves(most, now, horizon);
        }
    }
}
