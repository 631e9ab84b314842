//! **Rule: each of an SM's pipes serves its oldest warp that is ready, whatever the priority.**
//!
//! - A block gets what the older blocks leave of each pipe, and takes nothing from them. So a
//!   few warps saturate a pipe, blocks that are bound by one end in turn, and a newcomer starves
//!   until it has grown old, unless the others leave its pipes free.
//! - FP64 and the tensor cores are one pipe. Every instruction takes an issue slot, and a
//!   tensor product those during which it reads its operands too.
//! - Code that stays well short of a pipe's peak however many warps it has leaves gaps there. Only
//!   other code can use them.
//! - A warp that never stalls is never put aside, even for an older one: `turns` has that rule.
//!
//! Recordings: `contention-*`, `starved-*`, `pipes-*`.

use super::turns::Turns;
use super::{Demand, RoundTrip, soft_max};
use crate::IssueCosts;

/// Issue slots, special functions, FP64 with tensor cores, and the L1 cache.
pub(super) const PIPES: usize = 4;
/// What a saturated pipe is taken to have left, so that every time is finite.
const CRUMBS: f64 = 1e-4;

/// How fast a block runs among its present neighbours.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pace {
    /// The picoseconds that all its work would take.
    pub(crate) time: f64,
    /// Its round trip to memory.
    pub(crate) trip: f64,
    /// The power of a miss's time with which its own grows.
    pub(crate) growth: f64,
}

/// What the oldest code with `gaps` has left of each pipe, though its own blocks count that as taken.
#[derive(Default)]
struct Gaps {
    /// That code's share, by which its blocks are told from others.
    share: f64,
    left: [f64; PIPES],
}

impl Gaps {
    #[inline]
    fn open_to(&self, block: &Demand, free: [f64; PIPES]) -> [f64; PIPES] {
        match block.gaps == self.share {
            true => free,
            false => std::array::from_fn(|pipe| free[pipe] + self.left[pipe]),
        }
    }

    /// Counts in a block that takes this `time`, and found this much `free`.
    #[inline]
    fn pass(&mut self, block: &Demand, time: f64, free: [f64; PIPES]) {
        if self.share == 0.0 {
            self.share = block.gaps;
        }
        for (pipe, left) in self.left.iter_mut().enumerate() {
            let taken = block.pipes[pipe] / time;
            *left = match block.gaps == self.share {
                true => *left + self.share * taken,
                false => (*left - (taken - free[pipe]).max(0.0)).max(0.0),
            };
        }
    }
}

/// Gives `each` the pace of every block on an SM. They come oldest first, and so do the paces.
#[inline]
pub(crate) fn paces<'a>(
    blocks: impl Iterator<Item = &'a Demand> + Clone,
    trip: &RoundTrip,
    costs: &IssueCosts,
    mut each: impl FnMut(&'a Demand, Pace),
) {
    let mut turns = Turns::among(blocks.clone(), costs);
    let (mut free, mut free_for_unbroken) = ([1.0; PIPES], 1.0);
    if turns.warps <= 1.0 {
        free[0] -= turns.warps / 2.0;
    }
    let (in_queue, evicting) = (trip.in_queue(), trip.evicting());
    let mut gaps = Gaps::default();
    let mut known = (f64::NAN, (0.0, 0.0));
    for block in blocks {
        let queued = in_queue + (1.0 - block.hits) * trip.delay;
        let overhead = block.overhead + block.first_trips * queued;
        if block.is_unbroken {
            let with_others = block.pipes[0] + turns.lost_by(block);
            let work = block.warp_busy.max(with_others / free_for_unbroken);
            let time = (overhead + work).max(block.least);
            free_for_unbroken = (free_for_unbroken - block.pipes[0] / time).max(CRUMBS);
            each(
                block,
                Pace {
                    time,
                    ..Pace::default()
                },
            );
            continue;
        }
        let hits = block.hits - block.evictable * evicting;
        if known.0 != hits {
            known = (hits, trip.with_hits(hits));
        }
        let (trip, trip_growth) = known.1;
        let (mut bound, mut queueing) = (0.0_f64, 0.0);
        for (needed, free) in block.pipes.iter().zip(gaps.open_to(block, free)) {
            bound = bound.max(needed / free);
            queueing += needed / free - needed;
        }
        let waiting = block.round_trips * trip;
        // A warp queues anew after each stall. One that never stalls keeps its turn, and waits half as long.
        let queues = if block.never_stalls { 0.5 } else { 1.0 };
        let warp = block.warp_busy + queues * queueing / block.warps + waiting;
        let work = soft_max(warp, bound).max(1.0);
        let starved = turns.first + turns.each * block.round_trips.max(1.0);
        let time = (overhead + work + starved).max(block.least);
        gaps.pass(block, time, free);
        for (free, needed) in free.iter_mut().zip(block.pipes) {
            *free = (*free - needed / time).max(CRUMBS);
        }
        let growth = trip_growth * waiting / time * (warp / work).powi(3);
        each(block, Pace { time, trip, growth });
    }
}
