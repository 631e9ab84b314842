//! Where in its distribution each of a thread's costs falls.
//!
//! A p99 of a few hundred jobs rests on a handful of the host's stalls, and independent draws would
//! give one seed twice as many as another. So the rarest costs come evenly spread, each size in its
//! due share, and the others at random.

use rand::Rng;

use crate::engine::world::Random;
use crate::sensitivity::GOLDEN_RATIO;

/// The share of the draws that are no stall.
const USUAL: f64 = 0.99;

#[derive(Clone, Copy)]
pub(super) enum Cost {
    Call,
    WakeUp,
    Lateness,
}

pub(super) struct Luck {
    pub(super) rng: Random,
    /// For each cost, a sequence that covers 0 to 1 evenly at every length.
    even: [f64; 3],
}

impl Luck {
    pub(super) fn new(mut rng: Random) -> Self {
        Self {
            even: rng.random(),
            rng,
        }
    }

    pub(super) fn percent(&mut self, cost: Cost) -> f64 {
        let even = &mut self.even[cost as usize];
        *even = (*even + GOLDEN_RATIO).fract();
        100.0
            * if *even >= USUAL {
                *even
            } else {
                USUAL * self.rng.random::<f64>()
            }
    }
}
