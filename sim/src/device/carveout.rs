//! **Rule: an SM's split between shared memory and L1 cache changes only while the SM is empty.**
//!
//! The kernel that enters an empty SM sets its carve-out. Another may join only if that holds the
//! newcomer's full occupancy, or is the size that it prefers; and never if it is larger than that.
//! An SM that is refilled at once keeps a size that the next block can join.
//!
//! Left to itself, the driver takes the smallest size that holds twice the kernel's occupancy, but
//! for the sake of that no more than holds half of the SM's shared memory. A kernel without shared
//! memory gets four times what its threads allow, and one that fills the SM with a single block, or
//! has 1,024 threads, only what it needs. Recordings: `carveout-*`, `priority-leftover`.
//!
//! A preference counts the blocks' own shared memory, and the driver adds room for the reserve of each
//! that fits. Without shared memory it can only raise the size.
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
        let needed = holding(blocks * block);
        let threads = kernel.block.next_multiple_of(32);
        let roomy = if threads >= 1024 || blocks == 1 {
            0
        } else if kernel.shared_memory == 0 {
            (4 * occupancy(1)).min(device.sm.blocks) * block
        } else {
            ((2 * blocks).min(device.sm.blocks) * block).min(largest / 2)
        };
        let own_choice = needed.max(holding(roomy));
        let preferred = kernel.carveout.map(|percent| {
            let bytes = largest * percent / 100;
            match bytes.checked_div(block - device.sm.shared_memory_reserve.min(block)) {
                Some(fit) => holding(bytes.max(fit.max(1).saturating_mul(block))),
                None => holding(bytes).max(own_choice),
            }
        });
        let chosen = preferred.unwrap_or(own_choice);
        Self {
            chosen,
            joins: needed.min(chosen)..=preferred.unwrap_or(largest),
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

    /// The most blocks of its kind, with clusters or without, that an SM holds.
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

    /// Whether an H100 let a kernel join (`J`) SMs that held one block of another. Both have 256 threads.
    /// A row is for the first kernel and a column for the newcomer: by shared memory, then by preference.
    #[test]
    fn a_kernel_joins_the_sms_that_it_joins_on_an_h100() {
        let measured = [
            "JJJJJJ J.JJJJ ..J... .JJ...",
            "JJJJJJ J.JJJJ ..J... .JJ...",
            "JJJJJJ J.JJJJ ..J... .JJ...",
            "J..JJJ J.JJJJ J..JJJ ...J..",
            "J...JJ J..JJJ J...JJ ....J.",
            "J....J J...JJ J....J J....J",
            "J...JJ J..JJJ J...JJ ....J.",
            "JJJJJJ J.JJJJ ...... ......",
            "JJJJJJ J.JJJJ ..J... .JJ...",
            "J..JJJ J.JJJJ J..JJJ ...J..",
            "J...JJ J..JJJ J...JJ ....J.",
            "J....J J...JJ J....J J....J",
            "J....J J...JJ J...JJ J....J",
            "JJJJJJ J.JJJJ ..J... ......",
            "JJJJJJ J.JJJJ ..J... ......",
            "J..JJJ J.JJJJ J..JJJ ...J..",
            "J...JJ J..JJJ J...JJ ....J.",
            "J....J J...JJ J....J J....J",
        ];
        let device = Device::built_in("h100-sxm").unwrap();
        let kernels = |kib: u32| {
            [None, Some(0), Some(10), Some(25), Some(50), Some(100)].map(|carveout| {
                let mut kernel = Kernel::new("", 1, 256, Work::FmaPerThread(1));
                (kernel.shared_memory, kernel.carveout) = (kib << 10, carveout);
                (Carveout::of(&kernel, &device), (kib + 1) << 10)
            })
        };
        let row = |(first, held): (Carveout, u32)| {
            let mark = |(next, bytes): (Carveout, u32)| {
                let joins = next.joins.contains(&first.chosen) && held + bytes <= first.chosen;
                if joins { 'J' } else { '.' }
            };
            let groups = [0, 1, 4, 16].map(|kib| String::from_iter(kernels(kib).map(mark)));
            groups.join(" ")
        };
        let rows = [0, 8, 16].into_iter().flat_map(kernels).map(row);
        assert_eq!(Vec::from_iter(rows), measured);
    }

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
        assert!(rows.len() > 700);
        for row in rows {
            let cells: Vec<u32> = row
                .split(',')
                .filter(|cell| !cell.is_empty())
                .map(|cell| cell.parse().unwrap())
                .collect();
            let kernel = Kernel::new("", 1, cells[0], Work::FmaPerThread(1));
            let kernel = Kernel {
                registers: cells[1],
                shared_memory: cells[2] << 10,
                carveout: cells.get(4).copied(),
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
