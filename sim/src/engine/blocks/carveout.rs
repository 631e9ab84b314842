//! **Rule: an SM's split between shared memory and L1 cache changes only while the SM is empty.**
//!
//! The kernel that enters an empty SM sets its carve-out. Another may join only if that holds the
//! newcomer's full occupancy. Left to itself, the driver chooses the smallest size that holds twice
//! the kernel's occupancy, as long as that leaves about half of the SM's memory to the cache.
//! Recordings: `carveout-*`, `priority-leftover`.
//!
//! The driver's choice was measured on an H100, and is assumed for other GPUs.

use crate::{Device, Kernel};

/// A kernel's carve-out sizes, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Carveout {
    /// What it sets on an empty SM.
    pub(crate) chosen: u32,
    /// The least with which it joins other blocks.
    pub(crate) needed: u32,
}

impl Carveout {
    pub(crate) fn of(kernel: &Kernel, device: &Device) -> Self {
        let sizes = &device.sm.carveouts;
        let largest = sizes.last().copied().unwrap_or(0);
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
        if let Some(percent) = kernel.carveout {
            let size = holding((largest / 100 * percent).max(block));
            return Self {
                chosen: size,
                needed: size,
            };
        }
        let occupancy = |registers| {
            device
                .occupancy(kernel.block, registers, kernel.shared_memory)
                .blocks_per_sm
        };
        let blocks = occupancy(kernel.registers);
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
            needed,
        }
    }
}
