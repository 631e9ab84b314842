//! **Rule: an SM's split between shared memory and L1 cache changes only while the SM is empty.**
//!
//! The kernel that enters an empty SM sets its carve-out. Another may join only if that holds the
//! newcomer's full occupancy; and one with a preferred carve-out, only if it is exactly that.
//! An SM that is refilled at once keeps a size that the next block can join.
//!
//! Left to itself, the driver takes the smallest size that holds twice the kernel's occupancy, but
//! for the sake of that no more than holds half of the SM's shared memory. A kernel without shared
//! memory gets four times what its threads allow, and one that fills the SM with a single block, or
//! has 1,024 threads, only what it needs. Recordings: `carveout-*`, `priority-leftover`.
//!
//! A preference can lower a kernel's occupancy, but not that of one without shared memory.
//!
//! The driver's choice was measured on an H100, and is assumed for other GPUs.

use std::ops::RangeInclusive;

use crate::{Device, Kernel};

/// A kernel's carve-out sizes, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Carveout {
    /// What it sets on an empty SM.
    pub(crate) chosen: u32,
    /// Those with which it joins other blocks.
    pub(crate) joins: RangeInclusive<u32>,
}

impl Carveout {
    pub(crate) fn of(kernel: &Kernel, device: &Device) -> Self {
        let sizes = &device.sm.carveouts;
        let largest = device.sm.largest_carveout();
        let holding = |bytes: u32| {
            sizes
                .iter()
                .copied()
                .find(|&size| size >= bytes)
                .unwrap_or(largest)
        };
        let block = device
            .footprint(kernel.block, kernel.registers, kernel.shared_memory)
            .shared_memory;
        let occupancy = |registers| {
            device
                .occupancy(kernel.block, registers, kernel.shared_memory)
                .blocks_per_sm
        };
        let blocks = occupancy(kernel.registers);
        if let Some(percent) = kernel.carveout {
            let least = if kernel.shared_memory == 0 { blocks } else { 1 };
            let size = holding((largest * percent / 100).max(least * block));
            return Self {
                chosen: size,
                joins: size..=size,
            };
        }
        let needed = holding(blocks * block);
        let threads = kernel.block.next_multiple_of(32);
        let roomy = if threads >= 1024 || blocks == 1 {
            0
        } else if kernel.shared_memory == 0 {
            (4 * occupancy(1)).min(device.sm.blocks) * block
        } else {
            ((2 * blocks).min(device.sm.blocks) * block).min(largest / 2)
        };
        Self {
            chosen: needed.max(holding(roomy)),
            joins: needed..=largest,
        }
    }
}

impl Kernel {
    /// The blocks that one SM holds when the kernel runs alone, with its preferred carve-out.
    pub fn blocks_per_sm(&self, device: &Device) -> u32 {
        let most = device
            .occupancy(self.block, self.registers, self.shared_memory)
            .blocks_per_sm;
        if most == 0 {
            return 0;
        }
        let each = device
            .footprint(self.block, self.registers, self.shared_memory)
            .shared_memory;
        let in_carveout = Carveout::of(self, device).chosen.checked_div(each);
        most.min(in_carveout.unwrap_or(most))
            .min(self.block_slots(device))
    }

    /// It joins an SM only while that holds fewer blocks than this.
    pub(crate) fn block_slots(&self, device: &Device) -> u32 {
        match self.cluster {
            2.. => device.sm.cluster_blocks.min(device.sm.blocks),
            _ => device.sm.blocks,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Work;

    /// 26,264 such blocks of 10 µs took an H100 about 140 µs, which needs all 16 on an SM.
    #[test]
    fn a_preference_for_the_l1_cache_costs_no_occupancy_without_shared_memory() {
        let device = Device::built_in("h100-sxm").unwrap();
        let mut kernel = Kernel::new("", 1, 128, Work::FmaPerThread(1));
        kernel.carveout = Some(0);
        assert_eq!(kernel.blocks_per_sm(&device), 16);
        kernel.shared_memory = 1 << 10;
        assert_eq!(kernel.blocks_per_sm(&device), 4);
    }

    #[test]
    fn the_drivers_choice_is_the_one_that_nsight_compute_shows_on_an_h100() {
        let device = Device::built_in("h100-sxm").unwrap();
        let rows: Vec<_> = include_str!("../../tests/data/carveouts.csv")
            .lines()
            .skip(1)
            .collect();
        assert!(rows.len() > 500);
        for row in rows {
            let cells: Vec<u32> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
            let kernel = Kernel::new("", 1, cells[0], Work::FmaPerThread(1));
            let kernel = Kernel {
                registers: cells[1],
                shared_memory: cells[2] << 10,
                ..kernel
            };
            assert_eq!(
                Carveout::of(&kernel, &device).chosen,
                cells[3] << 10,
                "{row}"
            );
        }
    }
}
