//! `carveout`: a preferred split between shared memory and L1 cache that lets kernels share an SM.
//!
//! Either the bulk kernels set a carve-out that holds the urgent ones, or those ask for less.

use smsched_sim::{Kernel, Scenario};

use super::{Change, Changes, Edit};
use crate::problem::Problem;
use crate::wording::quoted;
use crate::{Adjustment, work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Prefer {
    kernel: usize,
    percent: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let device = problem.device;
    if device.sm.carveouts.len() < 2 {
        return Err(format!("{} has a fixed carve-out", quoted(&device.name)));
    }
    if problem.bulk.is_empty() {
        return Err("there is no bulk kernel".into());
    }
    let bulk: Vec<usize> = problem.bulk.iter().map(|bulk| bulk.kernel).collect();
    let mut urgent = Vec::from_iter(problem.urgent_kernels.iter().copied());
    urgent.retain(|kernel| !bulk.contains(kernel));
    let prefer = |kernels: &[usize], percent: &dyn Fn(&Kernel) -> u32| -> Changes {
        let change = |&kernel: &usize| {
            let (old, percent) = (problem.kernel(kernel), percent(problem.kernel(kernel)));
            (old.changeable && old.carveout != Some(percent))
                .then_some(Change::Carveout(Prefer { kernel, percent }))
        };
        kernels.iter().filter_map(change).collect()
    };
    let full = |kernel: &Kernel| holding(problem, kernel, work::blocks_per_sm(kernel, device));
    let all = [&bulk[..], &urgent].concat();
    let roomy = all.iter().map(|&it| full(problem.kernel(it))).max();
    let mut plans = vec![
        prefer(&bulk, &|_| 100),
        prefer(&bulk, &|_| roomy.unwrap_or(100)),
        prefer(&urgent, &|it| {
            holding(problem, it, it.grid.div_ceil(device.gpu.sms()))
        }),
        prefer(&all, &|_| 100),
    ];
    plans.retain(|plan| !plan.is_empty());
    if plans.is_empty() {
        return Err("each kernel is marked `changeable = false`".into());
    }
    Ok(plans)
}

/// The percentage that selects the smallest of the device's sizes which holds that many blocks.
fn holding(problem: &Problem, kernel: &Kernel, blocks: u32) -> u32 {
    let sm = &problem.device.sm;
    let block = (kernel.shared_memory + sm.shared_memory_reserve)
        .next_multiple_of(sm.shared_memory_unit.max(1));
    let largest = sm.carveouts.last().copied().unwrap_or(1);
    let size = (sm.carveouts.iter()).find(|size| **size >= block.saturating_mul(blocks));
    // The percentage counts the blocks' own shared memory, without the driver's reserve.
    let own = block.saturating_sub(sm.shared_memory_reserve);
    size.map_or(100, |&size| {
        let one_too_many = size.checked_div(block).map_or(0, |fit| (fit + 1) * own);
        match one_too_many {
            0 => size * 100 / largest,
            bytes => (size * 100).min(bytes * 100 - 1) / largest,
        }
    })
}

impl Edit for Prefer {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let kernel = &mut scenario.kernels[self.kernel];
        // A carve-out that holds fewer blocks lowers the occupancy.
        if self.percent < holding(problem, kernel, work::blocks_per_sm(kernel, problem.device)) {
            work::pin(kernel, problem.device);
        }
        kernel.carveout = Some(self.percent);
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let kernel = problem.kernel(self.kernel).name.clone();
        let percent = self.percent;
        Adjustment::Carveout { kernel, percent }
    }

    fn summary(&self, problem: &Problem) -> String {
        let name = problem.name(self.kernel);
        format!("{name} prefers a carve-out of {}%", self.percent)
    }

    fn code(&self, problem: &Problem, _: &Scenario) -> String {
        format!(
            "// Once, before the first launch:\n\
             cudaFuncSetAttribute({}, cudaFuncAttributePreferredSharedMemoryCarveout, {});",
            problem.changed_symbol(self.kernel),
            self.percent
        )
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let own =
            "The kernel is in CUDA C++, and no slower with the L1 cache that the carve-out leaves.";
        problem.with_recapture(&[own], |it, _| it == self.kernel)
    }

    fn kernel(&self) -> Option<usize> {
        Some(self.kernel)
    }
}
