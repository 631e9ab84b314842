//! When the approximations for short contending blocks apply. `exact` turns them off.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::plan::Timing;
use crate::engine::blocks::sms::States;

/// The waves in which blocks drift apart after a launch's start, and those that make its end.
const FIRST_WAVES: u32 = 6;
const LAST_WAVES: u32 = 2;
/// Fewer waves are not worth passing over, and more would hide a long kernel's progress.
const WAVES_AT_ONCE: [u32; 2] = [4, 1 << 10];

impl Dispatcher<'_> {
    /// Makes SMs share their draws again that other kernels' blocks had set apart, once only this
    /// refilled cohort's launch is left on them.
    #[inline]
    pub(super) fn regroup(&mut self, cohort: &Cohort, now: Time) {
        let launch = &mut self.launches[cohort.launch as usize];
        let Timing::Contending(contending) = &launch.kernel.timing else {
            return;
        };
        let first = usize::from(cohort.first);
        let limit = (contending.group_end(first, &self.plan.memory)).min(self.plan.domains.all[launch.domain].sms.end);
        if cohort.range().end >= limit {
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
