//! **Rule: a warp that never stalls is never put aside, so all others wait for a turn between two such.**
//!
//! - A reader waits at each round trip, and first for all such warps that were there before it.
//! - A block of them needs turns too, to end. Until then it keeps its room, and younger ones get
//!   ahead with their work. So an SM drains sooner than its blocks' number suggests.
//! - Those turns come by chance, so SMs fall out of step, and a small grid finds some that are lucky.
//! - A block that is left alone of several has done its work by then.
//!
//! Recordings: `contention-*`, `starved-*`, `starve-*`, `h100-arithmetic`, `h200-lone-neighbour`.

use super::{Demand, picos};
use crate::IssueCosts;

/// The waits for a turn with which a block ends: at its barrier, and to exit.
const WAITS_TO_END: f64 = 2.0;

/// The warps on an SM's scheduler that never stall, and what they cost others, in picoseconds.
pub(super) struct Turns<'a> {
    pub(super) warps: f64,
    /// A reader's first wait, and that at each round trip.
    pub(super) first: f64,
    pub(super) each: f64,
    /// One wait of a block of such warps, and the most of younger ones' work that passes meanwhile.
    own_wait: f64,
    lead: f64,
    /// The first block that had its pace, and the work of those that have not.
    eldest: Option<&'a Demand>,
    younger_work: f64,
}

impl<'a> Turns<'a> {
    #[inline]
    pub(super) fn among(blocks: impl Iterator<Item = &'a Demand>, costs: &IssueCosts) -> Self {
        let (mut warps, mut work, mut widest, mut is_refilled) = (0.0, 0.0, 0.0_f64, false);
        for block in blocks.filter(|block| block.is_unbroken) {
            (warps, work) = (warps + block.warps, work + block.pipes[0]);
            (widest, is_refilled) = (widest.max(block.warps), is_refilled | block.is_refilled);
        }
        let each = || costs.turns_among(warps, widest) * work / warps;
        let (first, each) = if warps <= 1.0 {
            (0.0, 0.0)
        } else if is_refilled && widest == warps {
            (0.0, each().min(picos(costs.lone_wait)))
        } else {
            (work, each())
        };
        Self {
            warps,
            first,
            each,
            // A single wave ends when all its work is done, in whatever order.
            own_wait: costs.turns_per_round_trip * work / warps.max(1.0) * f64::from(is_refilled),
            lead: costs.younger_lead,
            eldest: None,
            younger_work: work,
        }
    }

    /// The others' work that passes while the next of these blocks, by age, waits for its turns.
    #[inline]
    pub(super) fn lost_by(&mut self, block: &'a Demand) -> f64 {
        self.younger_work = (self.younger_work - block.pipes[0]).max(0.0);
        match std::ptr::eq(*self.eldest.get_or_insert(block), block) {
            true => (WAITS_TO_END * self.own_wait).min(self.lead * self.younger_work),
            // Another kernel's block waits to start too, and those that it found are replaced meanwhile.
            false => (WAITS_TO_END + 1.0) * self.own_wait,
        }
    }
}

/// The picoseconds that a block with a stated time loses among these blocks.
///
/// **Rule: it too needs turns, to start and to end, and gets one only when all warps that never stall
/// wait for memory at once.** That is the busy period of a closed queue, from Erlang's loss formula.
/// It ends at the latest when each has done one block or tile. Recordings: `starve-*`.
pub(crate) fn wait_for_turns<'a>(blocks: impl Iterator<Item = &'a Demand>) -> f64 {
    let (mut warps, mut work, mut trips, mut waiting) = (0.0, 0.0, 0.0, 0.0);
    for block in blocks.filter(|block| block.never_stalls) {
        warps += block.warps;
        work += block.pipes[0];
        trips += block.warps * block.round_trips;
        waiting += block.warps * block.round_trips * block.trip_alone;
    }
    if warps <= 1.0 {
        return 0.0;
    }
    let others = 1..warps.ceil() as u32;
    let runs = others.fold(1.0, |runs, count| {
        1.0 + runs * f64::from(count) * work / waiting
    });
    (runs * work / trips).min(work)
}
