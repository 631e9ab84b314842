//! What counters tell of a kernel's way to access memory. That sets how long a queue it keeps in each
//! SM, behind which its neighbours wait.

use smsched_sim::{Device, Kernel, Time};

use super::Kind;
use crate::priors::PRIORS;

#[derive(Clone, Copy)]
pub(super) struct Accesses {
    /// How surely, from 0 to 1, they are so scattered that the L2 cache's lookups bound the kernel.
    pub(super) scattered: f64,
    /// The same for hits being all that the L2 cache's throughput stands for.
    hitting: f64,
    /// The same for a busy L2 cache being a sign that they saturate memory below its peak.
    pub(super) saturating: f64,
    /// The most waits for memory that a warp has the instructions for.
    pub(super) most_waits: f64,
    /// The fewest among which that many instructions lie.
    pub(super) fewest_waits: f64,
}

impl Accesses {
    /// From the shares of their peaks that the L2 cache, memory and the issue slots reach in its `duration`.
    pub(super) fn counted(
        kernel: &Kernel,
        kind: Kind,
        duration: Time,
        [l2, dram, issue]: [f64; 3],
        device: &Device,
    ) -> Self {
        let waits = &PRIORS.waits;
        let [from, to] = waits.l2_saturated;
        let saturated = ((l2 - from) / (to - from)).clamp(0.0, 1.0);
        let cycles = duration.as_micros_f64() * device.gpu.clock_mhz;
        let slots = cycles * f64::from(device.gpu.sms() * device.sm.sub_partitions);
        let warps = f64::from(kernel.grid) * f64::from(kernel.block.div_ceil(32));
        let instructions = issue * slots / warps;
        let above_memory = ((l2 - dram) / waits.l2_above_memory).min(1.0);
        // Tiles are never scattered, so there a busy L2 cache shows only hits.
        let (scattered, hitting, saturating) = if kind.loads_tiles_ahead() {
            (0.0, above_memory, 0.0)
        } else {
            let scattered = saturated * above_memory;
            (
                scattered,
                scattered,
                (l2 / waits.saturated[1]).min(1.0).powi(2),
            )
        };
        Self {
            scattered,
            hitting,
            saturating,
            most_waits: instructions / waits.fewest_instructions,
            fewest_waits: instructions / waits.most_instructions,
        }
    }

    /// The `counted` hits, within what these shares of the L2 cache's and of memory's peak allow. Bytes
    /// alone can mislead: a cluster's SMs share one read, and a short row takes a whole line's turn.
    pub(super) fn hits(&self, counted: f64, [l2, memory]: [f64; 2], device: &Device) -> f64 {
        let from_memory = (memory * device.memory.bandwidth).max(1.0);
        let filling =
            |share: f64| 1.0 - 1.0 / (1.0 + share * device.cache_bandwidth() / from_memory);
        let most = filling(l2).min(0.99);
        counted.max(filling(l2 * self.hitting)).min(most)
    }
}
