//! **Rule: copies within the device, and all but small memsets, are kernels of the driver's.**
//!
//! So they wait for room on the SMs, and load device memory, like any other.
//! Recordings: `memset-*`, `copy-on-device-*`.
//!
//! Their shape is that of the driver's `memset32`, as a profiler shows it.

use std::collections::BTreeMap;

use crate::walk::{self, Written};
use crate::{BlockWork, Device, Direction, Kernel, Scenario, Step, Traits, Work};

const THREADS: u32 = 512;
const REGISTERS: u32 = 16;
/// What a block moves at a time: 16 bytes a thread.
const BYTES_PER_ROUND_TRIP: u64 = 16 * THREADS as u64;
/// Larger transfers have longer blocks, not more.
const MOST_BLOCKS: u64 = 1 << 20;

/// The scenario's kernels, followed by one of the driver's for each amount of memory traffic.
pub(crate) struct Kernels {
    pub(crate) all: Vec<Kernel>,
    /// By its bytes, and whether it reads half of them.
    by_traffic: BTreeMap<(u64, bool), usize>,
    memset_on_engine: u64,
}

impl Kernels {
    pub(crate) fn of(scenario: &Scenario, device: &Device) -> Self {
        let mut kernels = Self {
            all: scenario.kernels.clone(),
            by_traffic: BTreeMap::new(),
            memset_on_engine: device.copy.memset_on_engine,
        };
        for task in &scenario.tasks {
            for Written { step, .. } in walk::written(&task.steps) {
                if let Some(traffic) = traffic(step, kernels.memset_on_engine) {
                    kernels.by_traffic.entry(traffic).or_insert_with(|| {
                        kernels.all.push(moving(traffic, device));
                        kernels.all.len() - 1
                    });
                }
            }
        }
        kernels
    }

    /// The driver's kernel for this step, if it needs one.
    pub(crate) fn for_step(&self, step: &Step) -> Option<usize> {
        let traffic = traffic(step, self.memset_on_engine)?;
        self.by_traffic.get(&traffic).copied()
    }
}

impl Device {
    /// Whether this step is a copy or a memset that the driver does with a kernel of its own.
    pub fn has_kernel_for(&self, step: &Step) -> bool {
        traffic(step, self.copy.memset_on_engine).is_some()
    }
}

fn traffic(step: &Step, memset_on_engine: u64) -> Option<(u64, bool)> {
    match step {
        Step::Memset { bytes, .. } if *bytes > memset_on_engine => Some((*bytes, false)),
        Step::Copy(copy) if copy.direction == Direction::OnDevice => {
            Some((copy.bytes.saturating_mul(2), true))
        }
        _ => None,
    }
}

fn moving((bytes, reads): (u64, bool), device: &Device) -> Kernel {
    let writes = if reads { 0.5 } else { 1.0 };
    let grid = bytes.div_ceil(BYTES_PER_ROUND_TRIP).clamp(1, MOST_BLOCKS);
    let round_trips = (bytes / grid).div_ceil(BYTES_PER_ROUND_TRIP).max(1) as f64;
    let work = BlockWork {
        bytes: bytes / grid,
        round_trips,
        ..BlockWork::default()
    };
    let threads = THREADS.min(device.sm.warps * 32);
    Kernel {
        registers: REGISTERS,
        traits: Traits {
            writes,
            ..Traits::default()
        },
        ..Kernel::new("", grid as u32, threads, Work::PerBlock(work))
    }
}
