//! **Rule: busy tensor cores lower the whole GPU's clock, for other partitions too.**
//!
//! It falls furthest with operands from shared memory, so it goes by the lesser of their use and the L1's.
//! The clock follows within one kernel. Evidence: `SM Frequency` in the counters of `traces/pytorch`,
//! and the runs there with reserved SMs. The further fall at the power limit is left out.

use super::Demand;

/// The parts of the clock, and the picoseconds, in which [`Droop::counted`] counts.
const PARTS: f64 = 1e6;
const TICK: f64 = 1e3;
/// A longer kernel counts as this long, so that no sum overflows.
const LONGEST: f64 = 1e12;

/// How far the clock is down.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Droop {
    pub(super) share: f64,
    /// The picoseconds that the kernel takes which causes it.
    pub(super) lasts: f64,
}

impl Droop {
    /// As whole numbers, which can be summed over SMs.
    #[inline]
    pub(crate) fn counted(self) -> [i64; 2] {
        let parts = (self.share * PARTS) as i64;
        [parts, parts * (self.lasts.min(LONGEST) / TICK) as i64]
    }

    /// That of a GPU whose `sms` have this sum.
    #[inline]
    pub(crate) fn of_sum([parts, weighted]: [i64; 2], sms: usize) -> Self {
        Self {
            share: parts as f64 / (PARTS * sms as f64),
            lasts: weighted as f64 * TICK / parts.max(1) as f64,
        }
    }

    /// How many times longer than alone a block takes that begins now.
    #[inline]
    pub(crate) fn slowing(self, block: &Demand) -> f64 {
        let meanwhile = (self.lasts / block.time_alone).min(1.0);
        1.0 + meanwhile * (self.share - block.droop_alone).max(0.0) / (1.0 - self.share)
    }
}
