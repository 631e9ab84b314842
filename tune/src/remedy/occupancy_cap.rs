//! `occupancy-cap`: unused shared memory, so that the bulk work cannot fill an SM.

use smsched_sim::Scenario;

use super::{Change, Changes, Edit, nudge};
use crate::problem::{Bulk, Problem};
use crate::{Adjustment, code, work};

/// The shares of an SM's slots to keep free; always at least one.
const FREE_SHARES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cap {
    kernel: usize,
    per_sm: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let kernels = problem.narrow(
        &problem.changeable()?,
        |bulk| bulk.per_sm > 1,
        "has only one block on an SM already",
    )?;
    let plan = |share: f64| {
        let cap = |bulk: &Bulk| {
            let free = ((f64::from(bulk.per_sm) * share) as u32).clamp(1, bulk.per_sm - 1);
            Cap::new(bulk.kernel, bulk.per_sm - free).checked(problem)
        };
        kernels.iter().filter_map(cap).collect()
    };
    Ok(FREE_SHARES.map(plan).into())
}

impl Cap {
    pub(super) fn new(kernel: usize, per_sm: u32) -> Self {
        Self { kernel, per_sm }
    }

    /// The least shared memory that gives the cap, which leaves the most for urgent blocks.
    fn bytes(&self, problem: &Problem) -> Option<u32> {
        let (kernel, device) = (problem.kernel(self.kernel), problem.device);
        let per_sm =
            |bytes| (device.occupancy(kernel.block, kernel.registers, bytes)).blocks_per_sm;
        (kernel.shared_memory..=device.sm.shared_memory_per_block)
            .step_by(device.sm.shared_memory_unit.max(1) as usize)
            .find(|&bytes| per_sm(bytes) <= self.per_sm)
    }

    /// The change, unless it changes nothing or a block may not have that much.
    fn checked(self, problem: &Problem) -> Option<Change> {
        let grows = self.bytes(problem)? > problem.kernel(self.kernel).shared_memory;
        grows.then_some(Change::OccupancyCap(self))
    }
}

impl Edit for Cap {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let kernel = &mut scenario.kernels[self.kernel];
        work::pin(kernel, problem.device);
        kernel.shared_memory = self.bytes(problem).unwrap_or(u32::MAX);
        kernel.carveout = None;
    }

    fn obstacle(&self, problem: &Problem) -> Option<String> {
        self.bytes(problem).is_none().then(|| {
            format!(
                "even with all the shared memory that a block may have, an SM holds more than {} of {}",
                self.per_sm,
                problem.name(self.kernel)
            )
        })
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        Adjustment::OccupancyCap {
            kernel: problem.kernel(self.kernel).name.clone(),
            blocks_per_sm: self.per_sm,
            shared_memory: self.bytes(problem).unwrap_or(u32::MAX),
        }
    }

    fn summary(&self, problem: &Problem) -> String {
        let name = problem.name(self.kernel);
        let before = work::blocks_per_sm(problem.kernel(self.kernel), problem.device);
        format!("{name} held to {} of {before} blocks an SM", self.per_sm)
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let name = problem.changed_symbol(self.kernel);
        let launch = code::Launch::new(problem.scenario, tuned, self.kernel);
        let more_bytes = launch.more_bytes;
        format!(
            "// Once, before the first launch:\n\
             cudaFuncSetAttribute({name}, cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic_bytes + {more_bytes});{}",
            launch.unless_regridded(&name, "")
        )
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let own = "The kernel is in CUDA C++, has no preferred carve-out, and does not size its work by its dynamic shared memory. Its L1 cache shrinks.";
        problem.with_recapture(&[own], |it, _| it == self.kernel)
    }

    fn kernel(&self) -> Option<usize> {
        Some(self.kernel)
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        Self::new(self.kernel, nudge(self.per_sm, factor, 1)?).checked(problem)
    }
}
