//! **Rule: a block needs a slot, its warps, their registers and its shared memory on one SM.**
//!
//! Warp slots and registers belong to the SM's sub-partitions. A block's warps go evenly to all of
//! them, and those left over to the ones with the most room. Recordings: `limit-*`.
//!
//! A sub-partition's free registers count as one piece here; the hardware may fragment them.

use super::ring::Ring;
use super::shape::Shape;
use crate::{Device, Resource};

/// Where some blocks of one launch lie on an SM. Their shared memory is one piece.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seats {
    pub(super) blocks: u8,
    /// Their warps in each sub-partition.
    warps: [u8; 4],
    granule: u8,
}

/// What an SM has free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sm {
    ring: Ring,
    registers: [u32; 4],
    warps: [u8; 4],
    shared_in_use: u32,
    /// Zero once the SM has stood empty.
    carveout: u32,
    blocks: u16,
    /// The blocks that have ended on it at this instant.
    ended: u16,
}

impl Sm {
    pub(super) fn empty(device: &Device) -> Self {
        let limits = &device.sm;
        Self {
            ring: Ring::default(),
            registers: [limits.registers / limits.sub_partitions / limits.register_unit; 4],
            warps: [(limits.warps / limits.sub_partitions) as u8; 4],
            shared_in_use: 0,
            carveout: 0,
            blocks: 0,
            ended: 0,
        }
    }

    /// How many further blocks of this shape it could hold.
    #[inline]
    pub(super) fn room(&self, shape: &Shape) -> u32 {
        let carveout = self.carveout_for(shape);
        let free_shared = carveout - self.shared_in_use;
        if !shape.joins(carveout) || free_shared < shape.shared {
            return 0;
        }
        let by_shared = match shape.shared {
            0 => u32::MAX,
            _ => shape.by.shared.times_in(free_shared),
        };
        let room = self.room_by_warps(
            shape,
            by_shared.min(shape.slots.saturating_sub(self.blocks.into())),
        );
        if room == 0 || shape.granules <= 1 {
            return room;
        }
        room.min(
            self.ring
                .room(carveout >> shape.granule_bits, shape.granules),
        )
    }

    /// Blocks that end together really end one after another, so a small newcomer that can join
    /// them slips in before the SM is empty.
    #[inline]
    fn carveout_for(&self, shape: &Shape) -> u32 {
        let slips_in = self.ended > 1 && shape.small && shape.joins(self.carveout);
        if self.blocks > 0 || slips_in {
            self.carveout
        } else {
            shape.sets_carveout
        }
    }

    /// How many further warps of this shape each sub-partition could hold.
    #[inline]
    fn warp_room(&self, shape: &Shape) -> [u32; 4] {
        std::array::from_fn(|part| {
            shape
                .by
                .warp_registers
                .times_in(self.registers[part])
                .min(self.warps[part].into())
        })
    }

    #[inline]
    fn room_by_warps(&self, shape: &Shape, at_most: u32) -> u32 {
        let (even, odd) = (u32::from(shape.even_warps), u32::from(shape.odd_warps));
        if odd == 0 {
            // A sub-partition that the SM doesn't have stays empty, and so is never the least.
            let registers = self.registers.into_iter().fold(u32::MAX, u32::min);
            let warps = self.warps.into_iter().fold(u8::MAX, u8::min);
            let room = shape
                .by
                .warp_registers
                .times_in(registers)
                .min(warps.into());
            return shape.by.even_warps.times_in(room).min(at_most);
        }
        let room = &self.warp_room(shape)[..shape.sub_partitions];
        let holds = |blocks: u32| {
            // A sub-partition takes at most one of each block's left-over warps.
            let spare = room
                .iter()
                .map(|room| Some(room.checked_sub(blocks * even)?.min(blocks)));
            spare
                .sum::<Option<u32>>()
                .is_some_and(|spare| spare >= blocks * odd)
        };
        (0..at_most)
            .find(|&blocks| !holds(blocks + 1))
            .unwrap_or(at_most)
    }

    /// Takes in as many of `wanted` blocks, for all of which it has room, as fit in one hole.
    #[inline]
    pub(super) fn admit(&mut self, shape: &Shape, wanted: u32) -> Seats {
        self.carveout = self.carveout_for(shape);
        let (mut blocks, mut granule) = (wanted, 0);
        if shape.granules > 0 {
            let size = self.carveout >> shape.granule_bits;
            let hole = self.ring.best_fit(size, shape.granules);
            granule = hole.at;
            if wanted * shape.granules > hole.length {
                blocks = hole.length / shape.granules;
            }
            self.ring.flip(size, granule, blocks * shape.granules);
        }
        let warps = self.spread_warps(shape, blocks as u8);
        for (part, count) in warps.into_iter().enumerate() {
            self.warps[part] -= count;
            self.registers[part] -= u32::from(count) * shape.warp_registers;
        }
        self.shared_in_use += shape.shared * blocks;
        self.blocks += blocks as u16;
        Seats {
            blocks: blocks as u8,
            warps,
            granule: granule as u8,
        }
    }

    #[inline]
    fn spread_warps(&self, shape: &Shape, blocks: u8) -> [u8; 4] {
        let parts = shape.sub_partitions;
        let mut warps = std::array::from_fn(|part| {
            if part < parts {
                shape.even_warps * blocks
            } else {
                0
            }
        });
        if shape.odd_warps > 0 {
            let mut room = self.warp_room(shape);
            for _ in 0..blocks {
                let mut open = room;
                for _ in 0..shape.odd_warps {
                    let part = (0..parts).rev().max_by_key(|&part| open[part]).unwrap_or(0);
                    open[part] = 0;
                    room[part] -= 1;
                    warps[part] += 1;
                }
            }
        }
        warps
    }

    /// Gives back what [`Sm::admit`] took.
    #[inline]
    pub(super) fn release(&mut self, shape: &Shape, seats: Seats) {
        let blocks = u32::from(seats.blocks);
        if shape.granules > 0 {
            self.ring.flip(
                self.carveout >> shape.granule_bits,
                seats.granule.into(),
                blocks * shape.granules,
            );
        }
        for (part, count) in seats.warps.into_iter().enumerate() {
            self.warps[part] += count;
            self.registers[part] += u32::from(count) * shape.warp_registers;
        }
        self.shared_in_use -= shape.shared * blocks;
        self.blocks -= blocks as u16;
        self.ended += blocks as u16;
    }

    /// Closes an instant at which blocks have ended on it.
    #[inline]
    pub(super) fn settle(&mut self) {
        self.ended = 0;
        if self.blocks == 0 {
            self.carveout = 0;
        }
    }

    pub(super) fn free_warps(&self, parts: usize) -> u32 {
        self.warps[..parts].iter().copied().map(u32::from).sum()
    }

    /// What keeps a block of this shape out: of several things, the one that takes longest to free.
    pub(super) fn shortage(&self, shape: &Shape) -> Resource {
        let parts = shape.sub_partitions;
        let by_warps = self.free_warps(parts);
        let by_registers: u32 = self.registers[..parts]
            .iter()
            .map(|free| free / shape.warp_registers)
            .sum();
        let carveout = self.carveout_for(shape);
        if shape.largest_carveout - self.shared_in_use < shape.shared {
            Resource::SharedMemory
        } else if !shape.joins(carveout) && (shape.small || self.room_by_warps(shape, 1) > 0) {
            Resource::Carveout
        } else if self.room_by_warps(shape, 1) == 0 {
            if by_registers < by_warps {
                Resource::Registers
            } else {
                Resource::Warps
            }
        } else if u32::from(self.blocks) >= shape.slots {
            Resource::BlockSlots
        } else if carveout < shape.largest_carveout && carveout - self.shared_in_use < shape.shared
        {
            Resource::Carveout
        } else {
            Resource::SharedMemory
        }
    }
}
