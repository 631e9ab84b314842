//! **Rule: a block needs a slot, its warps, their registers and its shared memory on one SM.**
//!
//! A cluster's block also needs one of a few slots that other blocks leave alone.
//!
//! Recordings: `limit-*`, `cluster-slots*`.

use super::ring::Ring;
use super::shape::Shape;
use super::warps::{Counts, Turn, Warps};
use crate::{Device, Resource};

const OF_LONE_WAVE: u8 = 1;
const OF_OTHERS: u8 = 2;

/// Where some blocks of one launch lie on an SM. Their shared memory is one piece.
///
/// Their number and first granule are in two of the bytes that their warps' [`Counts`] leave free.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seats(Counts);

impl Seats {
    #[inline]
    fn new(warps: Counts, blocks: u32, granule: u32) -> Self {
        Self(warps | u64::from(blocks) << 8 | u64::from(granule) << 56)
    }

    #[inline]
    pub(super) fn blocks(self) -> u32 {
        (self.0 as u32 >> 8) & 0xff
    }

    #[inline]
    fn granule(self) -> u32 {
        (self.0 >> 56) as u32
    }
}

/// What an SM has free.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sm {
    warps: Warps,
    turn: Turn,
    shared_in_use: u32,
    /// Zero once the SM has stood empty.
    carveout: u32,
    blocks: u32,
    /// Those of them that belong to clusters.
    clustered: u8,
    /// The kinds of block that have ended on it at this instant: [`OF_LONE_WAVE`], [`OF_OTHERS`] or both.
    ended: u8,
    ring: Ring,
}

impl PartialEq for Sm {
    /// It has no branch for each field, which would be mispredicted.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let counts = |sm: &Self| {
            let halves = u32::from(sm.clustered) | u32::from(sm.ended) << 16;
            [sm.shared_in_use, sm.carveout, sm.blocks, halves]
        };
        (self.ring == other.ring)
            & (self.warps == other.warps)
            & (self.turn == other.turn)
            & (counts(self) == counts(other))
    }
}

impl Sm {
    pub(super) fn empty(device: &Device) -> Self {
        Self {
            warps: Warps::empty(device),
            turn: Turn::default(),
            shared_in_use: 0,
            carveout: 0,
            blocks: 0,
            clustered: 0,
            ended: 0,
            ring: Ring::default(),
        }
    }

    /// Whether it could hold a further block, if its free shared memory were in one piece.
    #[inline]
    pub(super) fn may_hold(&self, shape: &Shape) -> bool {
        self.holds_but_for_warps(shape) && self.warps.fits(&shape.needs, self.turn)
    }

    /// Whether it has the room of a further block, which may be in sub-partitions that lack the turn.
    #[inline]
    pub(super) fn has_room_out_of_turn(&self, shape: &Shape) -> bool {
        self.holds_but_for_warps(shape) && self.warps.hold_in_all(&shape.needs)
    }

    #[inline]
    fn holds_but_for_warps(&self, shape: &Shape) -> bool {
        let carveout = self.carveout_for(shape);
        shape.joins(carveout)
            && self.shared_in_use + shape.shared <= carveout
            && self.free_slots(shape) > 0
    }

    #[inline]
    fn free_slots(&self, shape: &Shape) -> u32 {
        (shape.slots - self.blocks).min(shape.cluster_slots - u32::from(self.clustered))
    }

    /// How many further blocks of this shape it could hold.
    #[inline]
    pub(super) fn room(&self, shape: &Shape) -> u32 {
        if !self.may_hold(shape) {
            return 0;
        }
        let carveout = self.carveout_for(shape);
        let mut most = u32::MAX;
        if shape.granules > 1 && self.blocks > 0 {
            most = (self.ring).room(carveout >> shape.granule_bits, shape.per_granules);
        }
        self.room_in_one_piece(shape, most)
    }

    /// The same up to `most`, if its free shared memory were in one piece, and it may hold one.
    #[inline]
    pub(super) fn room_in_one_piece(&self, shape: &Shape, most: u32) -> u32 {
        let carveout = self.carveout_for(shape);
        let mut room = most.min(self.free_slots(shape));
        if shape.shared > 0 {
            room = room.min(shape.per_shared.times_in(carveout - self.shared_in_use));
        }
        self.warps.room(&shape.needs, self.turn, room)
    }

    /// **Rule: an SM that is refilled at once keeps its carve-out, if the newcomer can join that.**
    /// Recordings: `programs-3012-13`, `libraries-3012-*`.
    #[inline]
    fn carveout_for(&self, shape: &Shape) -> u32 {
        if self.blocks > 0 || (self.ended > 0 && shape.keeps_carveout && shape.joins(self.carveout))
        {
            return self.carveout;
        }
        shape.sets_carveout
    }

    /// Takes in as many of `room` blocks as its holes hold, and says how many. It must have that
    /// [room](Sm::room_in_one_piece). Those of one hole get the same seats if they end `TOGETHER`.
    #[inline]
    pub(super) fn admit<const TOGETHER: bool>(
        &mut self,
        shape: &Shape,
        room: u32,
        mut seat: impl FnMut(Seats),
    ) -> u32 {
        self.carveout = self.carveout_for(shape);
        let (size, piece) = (self.carveout >> shape.granule_bits, shape.granules);
        let (mut left, mut all_warps) = (room, 0);
        while left > 0 {
            let (mut blocks, mut at) = (left, 0);
            if self.carveout >= shape.ring_from {
                let Some(hole) = self.ring.best_fit(size, piece) else {
                    break;
                };
                (blocks, at) = (left.min(shape.per_granules.times_in(hole.length)), hole.at);
                self.ring.flip(size, at, blocks * piece);
            }
            left -= blocks;
            let each = if TOGETHER { blocks } else { 1 };
            while blocks > 0 {
                let warps = self.turn.deal(&shape.needs, each);
                seat(Seats::new(warps, each, at.min(at.wrapping_sub(size))));
                (all_warps, blocks, at) = (all_warps + warps, blocks - each, at + piece);
            }
        }
        self.warps.take(&shape.needs, all_warps);
        self.shared_in_use += shape.shared * (room - left);
        self.blocks += room - left;
        self.clustered += u8::from(shape.is_clustered) * (room - left) as u8;
        room - left
    }

    /// Whether the next block would lie where this one does: its warps are even, and its shared
    /// memory is between other pieces, so no hole would fit it better.
    #[inline]
    pub(super) fn encloses(&self, shape: &Shape, seats: Seats) -> bool {
        let size = self.carveout >> shape.granule_bits;
        !shape.needs.is_lopsided() && self.ring.encloses(size, seats.granule(), shape.granules)
    }

    /// Gives back what was admitted.
    #[inline]
    pub(super) fn release(&mut self, shape: &Shape, seats: Seats) {
        let blocks = seats.blocks();
        if self.carveout >= shape.ring_from {
            let size = self.carveout >> shape.granule_bits;
            self.ring
                .flip(size, seats.granule(), blocks * shape.granules);
        }
        self.warps.give_back(&shape.needs, seats.0);
        self.turn.note_left(&shape.needs, blocks);
        self.shared_in_use -= shape.shared * blocks;
        self.blocks -= blocks;
        self.clustered -= u8::from(shape.is_clustered) * blocks as u8;
        let kind = if shape.is_lone_wave {
            OF_LONE_WAVE
        } else {
            OF_OTHERS
        };
        self.ended |= kind * u8::from(blocks > 0);
    }

    /// Gives back what was admitted, where no other block comes or goes at that instant.
    #[inline]
    pub(super) fn leave(&mut self, shape: &Shape, seats: Seats) {
        self.release(shape, seats);
        self.settle();
    }

    /// **Rule: the next kernel in line is too late for the carve-out of an SM that a lone wave has left.**
    ///
    /// Such a wave ends within 0.2 µs, and the next kernel's blocks start 0.8 to 1.3 µs later, once the
    /// front one has had its room. Recordings: `second-after-*`, `libraries-4102-44`.
    #[inline]
    pub(super) fn hand_over(&mut self) {
        if self.blocks == 0 && self.ended == OF_LONE_WAVE {
            self.settle();
        }
    }

    /// Closes an instant at which blocks have ended on it.
    #[inline]
    pub(super) fn settle(&mut self) {
        self.ended = 0;
        self.carveout = std::hint::select_unpredictable(self.blocks == 0, 0, self.carveout);
    }

    /// Whether it holds this many blocks, under the same carve-out as `other`.
    pub(super) fn is_like(&self, other: &Self, blocks: u32) -> bool {
        self.blocks == blocks && self.carveout == other.carveout && self.ended == 0
    }

    pub(super) fn free_warps(&self, shape: &Shape) -> u32 {
        self.warps.free_slots(&shape.needs)
    }

    /// What keeps a block of this shape out: of several things, the one that takes longest to free.
    pub(super) fn shortage(&self, shape: &Shape) -> Resource {
        let (carveout, warps_fit) = (
            self.carveout_for(shape),
            self.warps.fits(&shape.needs, self.turn),
        );
        if shape.largest_carveout - self.shared_in_use < shape.shared {
            Resource::SharedMemory
        } else if !shape.joins(carveout) && (warps_fit || (shape.small && self.blocks > 1)) {
            Resource::Carveout
        } else if !warps_fit {
            if self.warps.is_short_of_registers(&shape.needs) {
                Resource::Registers
            } else {
                Resource::Warps
            }
        } else if self.free_slots(shape) == 0 {
            Resource::BlockSlots
        } else if carveout < shape.largest_carveout && carveout - self.shared_in_use < shape.shared
        {
            Resource::Carveout
        } else {
            Resource::SharedMemory
        }
    }
}
