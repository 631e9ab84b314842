//! The approximations for short blocks, of which a large grid has hundreds in a microsecond.

use std::ops::Range;

use super::{Ended, Working};
use crate::Time;
use crate::engine::blocks::cohort::Cohort;

impl Working<'_> {
    /// [Renews](super::lane::Lane::renew) the blocks that are like those of a cohort which has just
    /// been refilled, and on its SMs.
    #[inline]
    pub(in crate::engine::blocks) fn renew(
        &mut self,
        cohort: &Cohort,
        within: Time,
        follow: impl FnMut(Ended) -> (Time, f64),
    ) {
        let first = usize::from(cohort.first);
        let lane = &mut self.lanes[first];
        let within = within.picos() as f64 / self.clock.slowing(lane.pacing.on_clock);
        lane.renew(first, (cohort.launch, within), follow);
    }

    /// The SMs of the lane at `first` and of the next, with the number of blocks on each, where both
    /// have just as many blocks of this launch, and none of any other.
    pub(in crate::engine::blocks) fn twins(
        &self,
        first: usize,
        launch: u32,
    ) -> Option<(Range<usize>, usize)> {
        let lane = &self.lanes[first];
        let next = self.lanes.get(first + lane.sms)?;
        let mut blocks = next.blocks.iter().chain(&lane.blocks);
        let are_twins = next.blocks.len() == lane.blocks.len()
            && blocks.all(|block| block.launch == launch && block.in_a_row == 1);
        are_twins.then(|| (first..first + lane.sms + next.sms, lane.blocks.len()))
    }

    /// Makes one lane of [twins](Working::twins), whose blocks have the mean of their work left and
    /// the later of their starts. Gives the sum of the picoseconds by which starts have moved.
    pub(in crate::engine::blocks) fn join(&mut self, first: usize, now: Time) -> u64 {
        let second = first + self.lanes[first].sms;
        for lane in [first, second] {
            self.catch_up(lane, now);
        }
        let (before, after) = self.lanes.split_at_mut(second);
        let (lane, next) = (&mut before[first], &mut after[0]);
        let weight = next.sms as f64 / (lane.sms + next.sms) as f64;
        for (left, other) in lane.left.iter_mut().zip(next.left.drain(..)) {
            *left += weight * (other - *left);
        }
        let mut moved = 0;
        for (block, other) in lane.blocks.iter_mut().zip(next.blocks.drain(..)) {
            moved += (other.start - block.start).picos() * lane.sms as u64;
            moved += (block.start - other.start).picos() * next.sms as u64;
            block.start = block.start.max(other.start);
        }
        let apart = [lane.admitted(), next.admitted()];
        self.lane_of[second..second + next.sms].fill(first as u16);
        lane.sms += std::mem::take(&mut next.sms);
        for (kind, bytes) in lane.admitted().into_iter().enumerate() {
            self.admitted[kind] += bytes - apart[0][kind] - apart[1][kind];
        }
        moved
    }

    /// Where all blocks at work are those of one launch that refills their places, lets up to
    /// `most` whole waves pass by `until`, and leaves every block as far along as it was.
    /// Says how many waves that was.
    pub(in crate::engine::blocks) fn pass_waves(
        &mut self,
        most: u32,
        now: Time,
        until: Time,
    ) -> u32 {
        let (mut blocks, mut rate) = (0.0, 0.0);
        for lane in self.lanes.iter().filter(|lane| lane.sms > 0) {
            let stretch = self.clock.slowing(lane.pacing.on_clock);
            let rates = lane.pacing.blocks.iter().map(|pace| pace.rate);
            rate += rates.sum::<f64>() / stretch * lane.sms as f64;
            blocks += (lane.blocks.len() * lane.sms) as f64;
        }
        let waves = most.min(((until - now).picos() as f64 * rate / blocks) as u32);
        let time = f64::from(waves) * blocks / rate;
        for first in (0..self.lanes.len()).filter(|_| waves > 0) {
            let lane = &mut self.lanes[first];
            if lane.sms > 0 {
                lane.since += time / self.clock.slowing(lane.pacing.on_clock);
                lane.blocks
                    .iter_mut()
                    .for_each(|block| block.in_a_row += waves);
                self.enter_end(first);
            }
        }
        self.next_end = self.earliest().0.max(now + Time::from_picos(1));
        waves
    }
}
