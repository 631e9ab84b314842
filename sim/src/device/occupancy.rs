//! How many blocks of one shape an SM holds.
//!
//! Warps and registers are counted in each sub-partition, and registers and shared memory in their
//! allocation units. The tests hold this equal to NVIDIA's occupancy calculator.

use crate::wording::grouped;
use crate::{Device, Resource, SmLimits};

/// The threads in a warp.
pub(crate) const WARP: u32 = 32;
const MAX_THREADS: u32 = 1_024;
const MAX_REGISTERS: u32 = 255;

/// How many blocks of one shape an SM holds, and what stops it from holding more.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The blocks that an empty SM holds; 0 for a block that cannot launch.
    pub blocks_per_sm: u32,
    /// The warps in one block.
    pub warps_per_block: u32,
    /// The warps of all those blocks.
    pub warps_per_sm: u32,
    /// Their share of the SM's warp slots, from 0 to 1.
    pub share: f64,
    /// The lanes of each block's last warp that have no thread.
    pub wasted_lanes: u32,
    /// The blocks that each resource would allow by itself. One that the block does not use is left out.
    pub limits: Vec<(Resource, u32)>,
    /// Why the block cannot launch, where it cannot.
    pub refusal: Option<String>,
}

impl Occupancy {
    /// The resources that allow no further block.
    pub fn limited_by(&self) -> Vec<Resource> {
        let tight = self
            .limits
            .iter()
            .filter(|(_, blocks)| *blocks == self.blocks_per_sm);
        tight.map(|(resource, _)| *resource).collect()
    }
}

/// What one block takes of an SM, after rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub warps: u32,
    pub registers_per_warp: u32,
    /// In bytes, with the driver's reserve.
    pub shared_memory: u32,
}

impl SmLimits {
    /// The most shared memory that an SM can have, in bytes.
    pub(crate) fn largest_carveout(&self) -> u32 {
        self.carveouts.last().copied().unwrap_or(0)
    }
}

impl Device {
    /// The occupancy of blocks of `block` threads, with `registers` for each thread and
    /// `shared_memory` bytes for each block, at the largest carve-out.
    pub fn occupancy(&self, block: u32, registers: u32, shared_memory: u32) -> Occupancy {
        let footprint = self.footprint(block, registers, shared_memory);
        let refusal = self.refusal(block, registers, shared_memory);
        let mut limits = self.limits(footprint);
        if let Some((resource, _)) = &refusal {
            limits.retain(|(other, _)| other != resource);
            limits.push((*resource, 0));
            limits.sort_by_key(|(resource, _)| *resource as u8);
        }
        let blocks_per_sm = limits.iter().map(|(_, blocks)| *blocks).min().unwrap_or(0);
        let warps_per_sm = blocks_per_sm * footprint.warps;
        Occupancy {
            blocks_per_sm,
            warps_per_block: footprint.warps,
            warps_per_sm,
            share: f64::from(warps_per_sm) / f64::from(self.sm.warps),
            wasted_lanes: (WARP - block % WARP) % WARP,
            limits,
            refusal: refusal.map(|(_, reason)| reason),
        }
    }

    pub(crate) fn footprint(&self, block: u32, registers: u32, shared_memory: u32) -> Footprint {
        let round_up = |size: u32, unit| size.checked_next_multiple_of(unit).unwrap_or(u32::MAX);
        let sm = &self.sm;
        let reserved = shared_memory.saturating_add(sm.shared_memory_reserve);
        Footprint {
            warps: block.div_ceil(WARP),
            registers_per_warp: round_up(registers.saturating_mul(WARP), sm.register_unit),
            shared_memory: round_up(reserved, sm.shared_memory_unit),
        }
    }

    fn limits(&self, block: Footprint) -> Vec<(Resource, u32)> {
        let sm = &self.sm;
        let warps_by_registers = (sm.registers.checked_div(sm.sub_partitions))
            .and_then(|registers| registers.checked_div(block.registers_per_warp))
            .map(|warps| warps * sm.sub_partitions);
        [
            (Resource::BlockSlots, Some(sm.blocks)),
            (Resource::Warps, sm.warps.checked_div(block.warps)),
            (
                Resource::Registers,
                warps_by_registers.and_then(|it| it.checked_div(block.warps)),
            ),
            (
                Resource::SharedMemory,
                sm.largest_carveout().checked_div(block.shared_memory),
            ),
        ]
        .into_iter()
        .filter_map(|(resource, blocks)| Some((resource, blocks?)))
        .collect()
    }

    /// The resource for which the driver refuses to launch such a block, and the reason.
    pub(crate) fn refusal(
        &self,
        block: u32,
        registers: u32,
        shared_memory: u32,
    ) -> Option<(Resource, String)> {
        let sm = &self.sm;
        let footprint = self.footprint(block, registers, shared_memory);
        let too_many = |resource, what: &str, asked: u64, most: u32| {
            let (asked, most) = (grouped(asked), grouped(most.into()));
            Some((
                resource,
                format!("a block can have at most {most} {what}, and this one needs {asked}"),
            ))
        };
        // The launch check counts whole rounds over the sub-partitions. Capability 6.0 has two, but
        // refuses what the other Pascal GPUs, with four, could not launch.
        let round = if self.gpu.compute_capability == (6, 0) {
            4
        } else {
            sm.sub_partitions.max(1)
        };
        let block_registers = u64::from(footprint.warps.next_multiple_of(round))
            * u64::from(footprint.registers_per_warp);
        let most_threads = MAX_THREADS.min(sm.warps.saturating_mul(WARP));
        let most_registers = sm.registers_per_block.min(sm.registers);
        if block == 0 {
            Some((
                Resource::Warps,
                "a block needs at least one thread".to_owned(),
            ))
        } else if block > most_threads {
            too_many(Resource::Warps, "threads", block.into(), most_threads)
        } else if registers > MAX_REGISTERS {
            too_many(
                Resource::Registers,
                "registers a thread",
                registers.into(),
                MAX_REGISTERS,
            )
        } else if block_registers > most_registers.into() {
            too_many(
                Resource::Registers,
                "registers",
                block_registers,
                most_registers,
            )
        } else if shared_memory > sm.shared_memory_per_block
            || footprint.shared_memory > sm.largest_carveout()
        {
            let most = sm.shared_memory_per_block;
            too_many(
                Resource::SharedMemory,
                "bytes of shared memory",
                shared_memory.into(),
                most,
            )
        } else {
            None
        }
    }
}
