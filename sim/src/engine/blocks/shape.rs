//! What one block takes of an SM.

use super::divisor::Divisor;
use super::ring::GRANULES;
use super::warps::{Needs, Turn, Warps};
use crate::device::Carveout;
use crate::{Device, Distribution, Kernel, Work};

/// A block's needs, in the SM's allocation units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) needs: Needs,
    pub(super) warps: u32,
    /// Whether an SM's worth of its blocks alone can overfill the sub-partition that has the turn.
    pub(super) waits_for_turn: bool,
    pub(super) shared: u32,
    /// Its piece of the ring; zero where no ring is kept.
    pub(super) granules: u32,
    /// The ring is kept only on SMs with at least this carve-out.
    pub(super) ring_from: u32,
    /// The units of shared memory in a granule, as a power of two.
    pub(super) granule_bits: u32,
    /// It joins an SM only while that holds fewer blocks than this, and fewer of clusters than this.
    pub(super) slots: u32,
    pub(super) cluster_slots: u32,
    pub(super) is_clustered: bool,
    /// The carve-out that it sets on an empty SM, and the least and most that it joins.
    pub(super) sets_carveout: u32,
    pub(super) least_carveout: u32,
    pub(super) most_carveout: u32,
    pub(super) largest_carveout: u32,
    /// Whether it leaves that of an SM which has only just emptied as it is.
    pub(super) keeps_carveout: bool,
    /// Whether its launch is one wave of blocks that end together. Refills and contention move ends apart.
    pub(super) is_lone_wave: bool,
    /// Whether it leaves at least half of an SM to others.
    pub(super) small: bool,
    pub(super) per_shared: Divisor,
    pub(super) per_granules: Divisor,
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
        let warp_registers = footprint.registers_per_warp / limits.register_unit;
        let shared = units(footprint.shared_memory);
        let blocks_per_sm = device
            .occupancy(kernel.block, kernel.registers, kernel.shared_memory)
            .blocks_per_sm;
        let needs = |warps| Needs::new(warps, warp_registers, limits.sub_partitions);
        let in_whole_rounds = needs(footprint.warps.next_multiple_of(limits.sub_partitions));
        let sure_to_fit = Warps::empty(device).room(&in_whole_rounds, Turn::default(), u32::MAX);
        Self {
            needs: needs(footprint.warps),
            warps: footprint.warps,
            waits_for_turn: sure_to_fit < blocks_per_sm,
            per_shared: Divisor::new(shared),
            per_granules: Divisor::new(shared >> granule_bits),
            shared,
            granules: shared >> granule_bits,
            ring_from: u32::MAX,
            granule_bits,
            slots: limits.blocks,
            cluster_slots: kernel.block_slots(device),
            is_clustered: kernel.cluster > 1,
            sets_carveout: units(carveout.chosen),
            least_carveout: units(*carveout.joins.start()),
            most_carveout: units(*carveout.joins.end()),
            largest_carveout,
            keeps_carveout: true,
            is_lone_wave: matches!(kernel.work, Work::BlockTime(Distribution::Fixed(_)))
                && kernel.grid <= blocks_per_sm * device.gpu.sms(),
            small: blocks_per_sm > 1,
        }
    }

    #[inline]
    pub(super) fn joins(&self, carveout: u32) -> bool {
        (self.least_carveout <= carveout) & (carveout <= self.most_carveout)
    }
}
