//! Which room a launch's next blocks take: the place of one that ends, or any that is coming free.

use std::ops::Range;

use super::Launch;
use crate::Time;
use crate::engine::blocks::plan::{KernelPlan, Plan, Timing};
use crate::engine::blocks::sms::States;

impl Launch<'_> {
    /// Whether a front launch's next blocks simply take the places of `ending` that end now. For
    /// timed blocks, the first answer holds for the whole instant. `is_enclosed` says whether no
    /// other block ends now, and its shared memory lies between other pieces.
    ///
    /// A last wave is placed afresh, so that it spreads over the SMs.
    #[inline]
    pub(in crate::engine::blocks) fn refills_in_place(
        &mut self,
        ending: u32,
        now: Time,
        is_enclosed: impl FnOnce() -> bool,
    ) -> bool {
        if self.holding.is_none() {
            return self.refills_alone::<false>(ending, || false);
        }
        if self.refills.0 != now {
            let refills = match self.kernel.is_fixed() {
                true => self.refills_alone::<true>(ending, is_enclosed),
                false => self.refills_alone::<false>(ending, is_enclosed),
            };
            self.refills = (now, refills);
        }
        self.refills.1
    }

    /// The same, where no other blocks of it end at this instant.
    #[inline]
    pub(in crate::engine::blocks) fn refills_alone<const FIXED: bool>(
        &self,
        ending: u32,
        is_enclosed: impl FnOnce() -> bool,
    ) -> bool {
        self.unplaced > if FIXED { self.resident } else { ending }
            && (!self.may_shift() || (self.settled_from == self.capacity && is_enclosed()))
    }

    /// Where it is new at the front and can crowd: until when timed blocks end in time for it.
    #[inline]
    pub(in crate::engine::blocks) fn gathers_until(
        &mut self,
        now: Time,
        plan: &Plan,
    ) -> Option<Time> {
        /// On an H100, its first block starts 0.2 µs after the last of the launch before it.
        const SHARE_OF_A_REFILL: f64 = 0.6;
        let is_new = !std::mem::replace(&mut self.was_front, true);
        let sms = plan.domains.all[self.domain].sms.len();
        (is_new && self.kernel.can_crowd(sms) && !plan.domains.overlap)
            .then(|| now + self.refill_gap.scaled(SHARE_OF_A_REFILL))
    }

    /// Whether its block that ends at `end` leaves in time for such a launch. Its last keeps its own end.
    pub(in crate::engine::blocks) fn leaves_meanwhile(&self, end: Time, domain: usize) -> bool {
        self.domain == domain
            && self.holding.is_some()
            && !self.kernel.is_fixed()
            && end < self.last_end
    }

    /// Whether its contending blocks, if refilled in place on these SMs, would leave room unused for
    /// good, since that does not pass the sub-partitions' turn on.
    #[inline]
    pub(in crate::engine::blocks) fn would_strand_room(
        &self,
        sms: &impl States,
        range: Range<usize>,
    ) -> bool {
        let shape = &self.kernel.shape;
        shape.needs.is_lopsided()
            && self.holding.is_none()
            && sms.within(range).any(|sm| sm.has_room_out_of_turn(shape))
    }

    /// Whether a block might go elsewhere than the last: as part of a cluster, to other sub-partitions, or
    /// to close a hole in shared memory while the launch has less than all the room.
    #[inline]
    pub(in crate::engine::blocks) fn may_shift(&self) -> bool {
        self.resident < self.settled_from
    }
}

/// With how many blocks resident a launch's next ones lie where those that end did.
pub(super) fn settled_from(kernel: &KernelPlan, plan: &Plan, capacity: u32) -> u32 {
    let (shape, is_timed) = (&kernel.shape, matches!(kernel.timing, Timing::Stated(_)));
    // Blocks of one length end in turn, and a contending kernel's time holds what waiting costs it.
    let ends_out_of_turn = shape.waits_for_turn && is_timed && !kernel.is_fixed();
    if kernel.cluster > 1 || (plan.domains.overlap && !kernel.is_short()) || ends_out_of_turn {
        u32::MAX
    } else if shape.granules > 1 || (is_timed && shape.needs.is_lopsided()) {
        capacity
    } else {
        0
    }
}
