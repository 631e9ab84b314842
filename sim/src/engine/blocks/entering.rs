//! Gives one launch's timed blocks their ends, and sums up what the launch must know of them.

use super::calendar::Calendar;
use super::cohort::Cohort;
use super::draws::Holding;
use crate::Time;

/// It is a copy, so that a loop can keep it in registers. Times are in picoseconds, and
/// [`Holding`] keeps them from overflowing.
pub(super) struct Entering<'a> {
    holding: Holding<'a>,
    pub(super) block_time: u128,
    pub(super) last_end: u64,
}

impl<'a> Entering<'a> {
    #[inline]
    pub(super) fn new(holding: Holding<'a>) -> Self {
        Self {
            holding,
            block_time: 0,
            last_end: 0,
        }
    }

    /// Enters a cohort that works from its start. Unless its time is `FIXED`, it is one block.
    #[inline]
    pub(super) fn enter<const FIXED: bool>(
        &mut self,
        mut cohort: Cohort,
        calendar: &mut Calendar<Cohort>,
    ) {
        let (time, blocks) = if FIXED {
            (self.holding.shortest(), cohort.blocks())
        } else {
            (self.holding.draw(&mut cohort.draws), 1)
        };
        let end = cohort.start.picos() + time;
        self.block_time += u128::from(time) * u128::from(blocks);
        self.last_end = later(self.last_end, end);
        calendar.push(end, cohort);
    }

    /// Refills a cohort's places `gap` after `end`, and again after each end before `until`.
    /// Says how many blocks that takes.
    #[inline]
    pub(super) fn run_ahead<const FIXED: bool>(
        &mut self,
        mut cohort: Cohort,
        [mut end, until, gap]: [u64; 3],
        calendar: &mut Calendar<Cohort>,
    ) -> u32 {
        let (from, mut time, mut waves) = (end, self.holding.shortest(), 0);
        if FIXED {
            waves = (until - end).div_ceil(gap + time);
            end += (gap + time) * waves;
        }
        while !FIXED && end < until {
            time = self.holding.draw(&mut cohort.draws);
            (end, waves) = (end + gap + time, waves + 1);
        }
        let blocks = if FIXED { cohort.blocks() } else { 1 };
        self.block_time += u128::from(end - from - gap * waves) * u128::from(blocks);
        self.last_end = later(self.last_end, end);
        cohort.start = Time::from_picos(end - time);
        calendar.push(end, cohort);
        waves as u32 * blocks
    }
}

#[inline]
fn later(a: u64, b: u64) -> u64 {
    std::hint::select_unpredictable(a > b, a, b)
}
