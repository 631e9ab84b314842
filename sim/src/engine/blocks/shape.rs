//! What one block takes of an SM.

use super::carveout::Carveout;
use super::ring::GRANULES;
use crate::{Device, Kernel};

/// A block's needs, in the SM's allocation units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) sub_partitions: usize,
    /// The warps that go to every sub-partition, and those that are left over.
    pub(super) even_warps: u8,
    pub(super) odd_warps: u8,
    pub(super) warp_registers: u32,
    pub(super) shared: u32,
    /// Its piece of the ring; zero where the ring isn't kept.
    pub(super) granules: u32,
    /// The units of shared memory in a granule, as a power of two.
    pub(super) granule_bits: u32,
    /// It joins an SM only while that holds fewer blocks than this.
    pub(super) slots: u32,
    /// The carve-out that it sets on an empty SM, and the least and most that it joins.
    pub(super) sets_carveout: u32,
    pub(super) least_carveout: u32,
    pub(super) most_carveout: u32,
    pub(super) largest_carveout: u32,
    /// Whether it leaves at least half of an SM to others.
    pub(super) small: bool,
    pub(super) by: Divisors,
}

/// The sizes by which an SM's room is divided, for every block that ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Divisors {
    pub(super) even_warps: Divisor,
    pub(super) warp_registers: Divisor,
    pub(super) shared: Divisor,
}

/// Divides by multiplying, which is several times faster, and exact below 2 to the 32nd.
#[derive(Clone, Copy, Debug)]
pub(super) struct Divisor(u64);

impl Divisor {
    fn new(size: u32) -> Self {
        Self(u64::MAX / u64::from(size.max(1)))
    }

    #[inline]
    pub(super) fn times_in(self, room: u32) -> u32 {
        (((u128::from(room) + 1) * u128::from(self.0)) >> 64) as u32
    }
}

impl Shape {
    pub(super) fn of(kernel: &Kernel, device: &Device) -> Self {
        let limits = &device.sm;
        let footprint = device.footprint(kernel.block, kernel.registers, kernel.shared_memory);
        let carveout = Carveout::of(kernel, device);
        let units = |bytes: u32| bytes.div_ceil(limits.shared_memory_unit);
        let largest_carveout = units(limits.largest_carveout());
        let granule_bits = largest_carveout
            .div_ceil(GRANULES)
            .next_power_of_two()
            .ilog2();
        let even_warps = footprint.warps / limits.sub_partitions;
        let warp_registers = (footprint.registers_per_warp / limits.register_unit).max(1);
        let shared = units(footprint.shared_memory);
        Self {
            by: Divisors {
                even_warps: Divisor::new(even_warps),
                warp_registers: Divisor::new(warp_registers),
                shared: Divisor::new(shared),
            },
            sub_partitions: limits.sub_partitions as usize,
            even_warps: even_warps as u8,
            odd_warps: (footprint.warps % limits.sub_partitions) as u8,
            warp_registers,
            shared,
            granules: shared >> granule_bits,
            granule_bits,
            slots: if kernel.cluster > 1 {
                limits.cluster_blocks.min(limits.blocks)
            } else {
                limits.blocks
            },
            sets_carveout: units(carveout.chosen),
            least_carveout: units(*carveout.joins.start()),
            most_carveout: units(*carveout.joins.end()),
            largest_carveout,
            small: device
                .occupancy(kernel.block, kernel.registers, kernel.shared_memory)
                .blocks_per_sm
                > 1,
        }
    }

    pub(super) fn warps(&self) -> u32 {
        u32::from(self.even_warps) * self.sub_partitions as u32 + u32::from(self.odd_warps)
    }

    #[inline]
    pub(super) fn joins(&self, carveout: u32) -> bool {
        (self.least_carveout..=self.most_carveout).contains(&carveout)
    }
}
