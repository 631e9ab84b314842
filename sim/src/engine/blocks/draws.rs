//! The random numbers of the blocks that follow each other in one place on an SM.
//!
//! Each place has a stream of its own, so the times don't depend on the order in which places are
//! simulated.

use rand::{RngCore, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::plan::{KernelPlan, Timing};
use crate::engine::Random;
use crate::{Distribution, Time};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Draws {
    seed: u64,
}

impl Draws {
    #[inline]
    pub(super) fn for_place(kernel: &KernelPlan, rng: &mut Random) -> Self {
        match kernel.timing {
            Timing::Drawn(_) => Self {
                seed: rng.next_u64(),
            },
            _ => Self::default(),
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self, times: &Distribution) -> Time {
        self.seed = self.seed.wrapping_add(1);
        times.draw(&mut SplitMix64::seed_from_u64(self.seed))
    }
}
