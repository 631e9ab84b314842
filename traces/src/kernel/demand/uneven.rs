//! How far a kernel's blocks differ in their times. That sets when it frees room, and what a chunk's end costs.

use super::Seen;
use crate::priors::PRIORS;

impl Seen<'_> {
    /// The blocks of a kernel with this share of memory's peak fare differently there.
    pub(super) fn drift(&self, memory: f64) -> f64 {
        match self.has_few_waves() {
            true if self.waves() <= 1.0 => self.stagger(),
            true => 0.0,
            false => PRIORS.uneven.least + PRIORS.uneven.at_peak * memory.min(1.0),
        }
    }

    /// One wave's blocks start one after another, and each has its own luck in its first waits.
    fn stagger(&self) -> f64 {
        let priors = &PRIORS.uneven;
        let for_start = priors.stagger_us / self.time_alone.as_micros_f64();
        // The guess at a kernel's tiles already says how its SMs come free.
        let later = self.tiles().map_or(priors.least_stagger, |_| 0.0);
        (for_start + later).min(priors.most_stagger)
    }

    /// The same for a long wave, whose SMs are active for this share of its time.
    fn counted_stagger(&self, active: f64) -> f64 {
        let (priors, micros) = (&PRIORS.uneven, self.duration.as_micros_f64());
        let each = self.blocks_for_each_sm();
        let idle = 1.0 - active / each.min(1.0) - priors.idle_us / micros;
        // An SM is active until the last of its blocks ends.
        (idle * (each.ceil() + 1.0) / 2.0).clamp(0.0, priors.most_stagger)
    }

    /// Uneven blocks leave SMs idle for longer at the kernel's end than blocks that are alike.
    pub(super) fn unevenness(&self, active: f64, memory: f64) -> f64 {
        let (priors, micros) = (&PRIORS.uneven, self.duration.as_micros_f64());
        let block = micros / self.waves();
        if self.waves() <= 1.0 && micros >= priors.shortest_block_us && self.tiles().is_none() {
            return self.counted_stagger(active);
        }
        if self.has_few_waves() || block < priors.shortest_block_us {
            return 0.0;
        }
        let tail = ((1.0 - active) * micros - priors.idle_us) / block;
        // However alike the blocks, SMs that get one fewer than the others are idle for its time.
        let each = self.blocks_for_each_sm();
        let left_over =
            (each.ceil() - each) / f64::from(self.kernel.blocks_per_sm(self.device).max(1));
        match tail - left_over.max(priors.tail_at_peak * memory) {
            beyond if beyond < priors.chance_tail => 0.0,
            beyond => (beyond / priors.tail_per_unit).min(0.95),
        }
    }
}
