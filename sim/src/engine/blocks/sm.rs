//! **Rule: a block needs a slot, its warps, their registers and its shared memory on one SM.**
//!
//! Warp slots and registers belong to the SM's sub-partitions. A block's warps go evenly to all of
//! them, and those left over to the ones with the most room. Recordings: `limit-*`.
//!
//! Free registers and shared memory count as one piece here; the hardware may fragment them.

use super::carveout::Carveout;
use crate::{Device, Kernel, Resource};

/// How many warps lie in each sub-partition.
pub(super) type Warps = [u8; 4];

/// What one block takes of an SM, in the SM's allocation units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    sub_partitions: usize,
    /// The warps that go to every sub-partition.
    even_warps: u8,
    /// The warps that are left over.
    odd_warps: u8,
    warp_registers: u16,
    shared: u16,
    /// The carve-out that it sets on an empty SM, and the least that it can join.
    sets_carveout: u16,
    needs_carveout: u16,
    largest_carveout: u16,
}

impl Shape {
    pub(super) fn of(kernel: &Kernel, device: &Device) -> Self {
        let limits = &device.sm;
        let footprint = device.footprint(kernel.block, kernel.registers, kernel.shared_memory);
        let carveout = Carveout::of(kernel, device);
        let units = |bytes: u32| bytes.div_ceil(limits.shared_memory_unit) as u16;
        Self {
            sub_partitions: limits.sub_partitions as usize,
            even_warps: (footprint.warps / limits.sub_partitions) as u8,
            odd_warps: (footprint.warps % limits.sub_partitions) as u8,
            warp_registers: (footprint.registers_per_warp / limits.register_unit).max(1) as u16,
            shared: units(footprint.shared_memory),
            sets_carveout: units(carveout.chosen),
            needs_carveout: units(carveout.needed),
            largest_carveout: units(limits.carveouts.last().copied().unwrap_or(0)),
        }
    }

    pub(super) fn warps(&self) -> u32 {
        u32::from(self.even_warps) * self.sub_partitions as u32 + u32::from(self.odd_warps)
    }
}

/// What an SM has free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sm {
    registers: [u16; 4],
    warps: Warps,
    shared_in_use: u16,
    /// Zero while the SM is empty.
    carveout: u16,
    slots: u16,
    blocks: u16,
}

impl Sm {
    pub(super) fn empty(device: &Device) -> Self {
        let limits = &device.sm;
        Self {
            registers: [(limits.registers / limits.sub_partitions / limits.register_unit) as u16;
                4],
            warps: [(limits.warps / limits.sub_partitions) as u8; 4],
            shared_in_use: 0,
            carveout: 0,
            slots: limits.blocks as u16,
            blocks: 0,
        }
    }

    /// How many further blocks of this shape it could hold.
    #[inline]
    pub(super) fn room(&self, shape: &Shape) -> u32 {
        let carveout = self.carveout_for(shape);
        let free_shared = carveout - self.shared_in_use;
        if carveout < shape.needs_carveout || free_shared < shape.shared {
            return 0;
        }
        let by_shared = free_shared.checked_div(shape.shared).unwrap_or(u16::MAX);
        self.room_by_warps(shape, u32::from(by_shared.min(self.slots)))
    }

    fn carveout_for(&self, shape: &Shape) -> u16 {
        if self.blocks == 0 {
            shape.sets_carveout
        } else {
            self.carveout
        }
    }

    /// How many further warps of this shape each sub-partition could hold.
    #[inline]
    fn warp_room(&self, shape: &Shape) -> [u32; 4] {
        std::array::from_fn(|part| {
            u32::from((self.registers[part] / shape.warp_registers).min(self.warps[part].into()))
        })
    }

    #[inline]
    fn room_by_warps(&self, shape: &Shape, at_most: u32) -> u32 {
        let (even, odd) = (u32::from(shape.even_warps), u32::from(shape.odd_warps));
        if odd == 0 {
            let parts = shape.sub_partitions;
            let registers = self.registers[..parts]
                .iter()
                .fold(u16::MAX, |a, &b| a.min(b));
            let warps = self.warps[..parts].iter().fold(u8::MAX, |a, &b| a.min(b));
            let room = u32::from((registers / shape.warp_registers).min(warps.into()));
            return if room < even {
                0
            } else {
                (room / even).min(at_most)
            };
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
        let most = (room.iter().sum::<u32>() / shape.warps()).min(at_most);
        (1..=most).rev().find(|&blocks| holds(blocks)).unwrap_or(0)
    }

    /// Takes in blocks for which it has room, and says where their warps went.
    #[inline]
    pub(super) fn admit(&mut self, shape: &Shape, blocks: u16) -> Warps {
        let mut warps = [0; 4];
        warps[..shape.sub_partitions].fill(shape.even_warps * blocks as u8);
        if shape.odd_warps > 0 {
            let mut room = self.warp_room(shape);
            for _ in 0..blocks {
                let mut open = room;
                for _ in 0..shape.odd_warps {
                    let part = (0..shape.sub_partitions)
                        .rev()
                        .max_by_key(|&part| open[part]);
                    let part = part.unwrap_or(0);
                    open[part] = 0;
                    room[part] -= 1;
                    warps[part] += 1;
                }
            }
        }
        self.occupy(shape, blocks, warps);
        warps
    }

    #[inline]
    fn occupy(&mut self, shape: &Shape, blocks: u16, warps: Warps) {
        self.carveout = self.carveout_for(shape);
        for (part, count) in warps.into_iter().enumerate() {
            self.warps[part] -= count;
            self.registers[part] -= u16::from(count) * shape.warp_registers;
        }
        self.shared_in_use += shape.shared * blocks;
        self.slots -= blocks;
        self.blocks += blocks;
    }

    /// Gives back what [`Sm::admit`] took.
    #[inline]
    pub(super) fn release(&mut self, shape: &Shape, blocks: u16, warps: Warps) {
        for (part, count) in warps.into_iter().enumerate() {
            self.warps[part] += count;
            self.registers[part] += u16::from(count) * shape.warp_registers;
        }
        self.shared_in_use -= shape.shared * blocks;
        self.slots += blocks;
        self.blocks -= blocks;
        if self.blocks == 0 {
            self.carveout = 0;
        }
    }

    /// What keeps a block of this shape out: of several things, the one that takes longest to free.
    pub(super) fn shortage(&self, shape: &Shape) -> Resource {
        let warps = shape.warps() as f32;
        let free_warps = self.warps[..shape.sub_partitions]
            .iter()
            .map(|&free| f32::from(free));
        let by_registers = self.registers[..shape.sub_partitions]
            .iter()
            .map(|free| f32::from(free / shape.warp_registers));
        let (by_warps, by_registers) = (free_warps.sum::<f32>(), by_registers.sum::<f32>());
        if shape.largest_carveout - self.shared_in_use < shape.shared {
            Resource::SharedMemory
        } else if self.carveout_for(shape) < shape.needs_carveout {
            Resource::Carveout
        } else if self.room_by_warps(shape, 1) == 0 {
            let registers_first = by_registers < by_warps.min(warps) || by_warps >= 2.0 * warps;
            if registers_first {
                Resource::Registers
            } else {
                Resource::Warps
            }
        } else if self.slots == 0 {
            Resource::BlockSlots
        } else {
            Resource::Carveout
        }
    }
}
