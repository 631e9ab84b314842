//! The paces of an SM's blocks, remembered, since SMs go through the same states again and again.

use std::ops::Range;
use std::rc::Rc;

use crate::contention::{Demand, Load, Memory, paces, wait_for_turns};
use crate::{IssueCosts, Time};

/// The share by which a pace may be off. Paces are worked out for round trips this far apart.
const TOLERANCE: f64 = 0.03;
/// The L2 cache's load must move by this part of a step, so that it doesn't flicker between two.
const CACHE_SLACK: f64 = 0.9;
/// Two to this power of them are remembered.
const REMEMBERED_BITS: u32 = 13;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A block's pace. It belongs to a place in the order of age, so it still holds after the oldest
/// block has given way to one that is alike.
pub(super) struct Paced {
    pub(super) time: f64,
    pub(super) rate: f64,
    /// The picoseconds by which neighbours lengthen all its waits for memory.
    pub(super) memory_delay: f64,
}

#[derive(Default)]
pub(super) struct Pacing {
    /// Oldest first.
    pub(super) blocks: Vec<Paced>,
    /// Whether they mostly wait for memory, and their times are those of the memory clock.
    pub(super) on_clock: bool,
    /// The round trips between which it holds.
    pub(super) holds: Range<f64>,
    cache_step: u16,
    /// What they add to a block with a stated time.
    pub(super) starving: Time,
}

/// Tells one SM's blocks, in their order, from those of another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    #[inline]
    pub(super) fn of<'a>(blocks: impl Iterator<Item = &'a Demand>) -> Self {
        blocks.fold(Self(1), |so_far, it| {
            so_far.with(std::ptr::from_ref(it).addr() as u64)
        })
    }

    #[inline]
    fn with(self, word: u64) -> Self {
        Self((self.0.rotate_left(29) ^ word).wrapping_mul(MIXER))
    }
}

pub(super) struct Pacer<'a> {
    memory: &'a Memory,
    costs: &'a IssueCosts,
    /// The present round trip, in steps of the tolerance from the idle one.
    step: i32,
    /// The same for a hit in the L2 cache.
    cache_step: u16,
    remembered: Vec<Option<(Fingerprint, Rc<Pacing>)>>,
}

impl<'a> Pacer<'a> {
    pub(super) fn new(memory: &'a Memory, costs: &'a IssueCosts) -> Self {
        Self {
            memory,
            costs,
            step: 0,
            cache_step: 0,
            remembered: Vec::new(),
        }
    }

    /// Sets a miss's round trip, as a multiple of the idle one.
    pub(super) fn set_stretch(&mut self, stretch: f64) {
        self.step = (stretch.ln() / TOLERANCE).round() as i32;
    }

    pub(super) fn cache_stretch(&self) -> f64 {
        (f64::from(self.cache_step) * TOLERANCE).exp()
    }

    /// Sets a hit's round trip in the same way, and says whether that outdates all paces.
    pub(super) fn set_cache_stretch(&mut self, stretch: f64) -> bool {
        let steps = stretch.ln() / TOLERANCE;
        let has_moved = (steps - f64::from(self.cache_step)).abs() > CACHE_SLACK;
        if has_moved {
            self.cache_step = steps.round() as u16;
        }
        has_moved
    }

    /// Whether these paces still hold, now that a miss takes `miss`.
    #[inline]
    pub(super) fn holds(&self, pacing: &Pacing, miss: f64) -> bool {
        pacing.holds.contains(&miss) && pacing.cache_step == self.cache_step
    }

    /// The paces of these blocks, which have this fingerprint and load, on an SM with this window.
    #[inline]
    pub(super) fn pacing<'d>(
        &mut self,
        blocks: impl Iterator<Item = &'d Demand> + Clone,
        fingerprint: Fingerprint,
        (load, window): (&Load, f64),
    ) -> Rc<Pacing> {
        let window = f64::from_bits(window.to_bits() >> 46 << 46);
        let key = fingerprint
            .with((self.step as u64) << 16 | u64::from(self.cache_step))
            .with(window.to_bits() >> 46);
        self.remembered.resize(1 << REMEMBERED_BITS, None);
        let slot = (key.0 >> (64 - REMEMBERED_BITS)) as usize;
        match &self.remembered[slot] {
            Some((known, pacing)) if *known == key => pacing.clone(),
            _ => {
                let pacing = Rc::new(self.work_out(blocks, load, window));
                self.remembered[slot] = Some((key, pacing.clone()));
                pacing
            }
        }
    }

    #[inline(never)]
    fn work_out<'d>(
        &self,
        blocks: impl Iterator<Item = &'d Demand> + Clone,
        load: &Load,
        window: f64,
    ) -> Pacing {
        let stretch = (f64::from(self.step) * TOLERANCE).exp();
        let miss = self.memory.latency * stretch;
        let (mut least, mut most) = (f64::MAX, 0.0_f64);
        let mut paced = Vec::with_capacity(blocks.size_hint().0);
        let trip = self
            .memory
            .round_trip(miss, self.cache_stretch(), load, window);
        paces(blocks.clone(), &trip, self.costs, |demand, pace| {
            (least, most) = (least.min(pace.growth), most.max(pace.growth));
            paced.push(Paced {
                time: pace.time,
                rate: 0.0,
                memory_delay: demand.round_trips * (pace.trip - demand.trip_alone),
            });
        });
        let on_clock = least + most > 1.0;
        let (stretch, error) = match on_clock {
            true => (stretch, (1.0 - least).max(most - 1.0)),
            false => (1.0, most),
        };
        for pace in &mut paced {
            pace.time /= stretch;
            pace.rate = 1.0 / pace.time;
        }
        // The growth itself changes with the load, so even paces without error don't hold for ever.
        let factor = 1.0 + TOLERANCE / error.clamp(TOLERANCE, 1.0);
        Pacing {
            blocks: paced,
            on_clock,
            cache_step: self.cache_step,
            holds: miss / factor..miss * factor,
            starving: Time::from_picos(wait_for_turns(blocks) as u64),
        }
    }
}
