//! What counters tell of a kernel's way to access memory. That sets how long a queue it keeps in each
//! SM, behind which its neighbours wait.

use smsched_sim::{Device, Kernel, Time};

use crate::priors::PRIORS;

#[derive(Clone, Copy)]
pub(super) struct Accesses {
    /// How surely, from 0 to 1, they are so scattered that the L2 cache's lookups bound the kernel.
    pub(super) scattered: f64,
    /// The most waits for memory that a warp has the instructions for.
    pub(super) most_waits: f64,
    /// The fewest among which that many instructions lie.
    pub(super) fewest_waits: f64,
}

impl Accesses {
    /// From the shares of their peaks that the L2 cache, memory and the issue slots reach in its `duration`.
    pub(super) fn counted(
        kernel: &Kernel,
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
        Self {
            scattered: saturated * ((l2 - dram) / waits.l2_above_memory).min(1.0),
            most_waits: instructions / waits.fewest_instructions,
            fewest_waits: instructions / waits.most_instructions,
        }
    }

    /// A scattered access takes a whole line's turn at its SM's port. These are the hits with which
    /// this share of memory's peak keeps the ports as busy as the L2 cache is.
    pub(super) fn least_hits(&self, l2: f64, memory: f64, device: &Device) -> f64 {
        let port = device.memory.sm_bytes_per_cycle * device.gpu.clock_mhz * 1e6;
        let through_ports = port * f64::from(device.gpu.sms()) * l2 * self.scattered;
        match self.scattered > 0.0 {
            true => (1.0 - memory * device.memory.bandwidth / through_ports).min(0.99),
            false => 0.0,
        }
    }
}
