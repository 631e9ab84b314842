//! The generator's random choices.

use rand::RngCore;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;
use smsched_sim::Time;

use super::Mix;

/// It uses only the raw bits of its source, which no release of `rand` may change.
pub(super) struct Draws(Xoshiro256PlusPlus);

impl Draws {
    pub(super) fn new(seed: u64, index: u64, mix: Mix) -> Self {
        let mixed = |value: u64| Xoshiro256PlusPlus::seed_from_u64(value).next_u64();
        let state = mixed(mixed(mixed(seed) ^ mix as u64) ^ index);
        Self(Xoshiro256PlusPlus::seed_from_u64(state))
    }

    pub(super) fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub(super) fn chance(&mut self, share: f64) -> bool {
        self.between(0.0, 1.0) < share
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.0.next_u64() % choices.len() as u64) as usize]
    }

    pub(super) fn micros(&mut self, choices: &[u64]) -> Time {
        Time::from_micros(self.pick(choices))
    }

    pub(super) fn kibibytes(&mut self, choices: &[u32]) -> u32 {
        self.pick(choices) * 1024
    }
}
