//! `shorter-blocks`: more blocks with less work each, so that a slot comes free sooner.
//!
//! Each new block pays the fixed cost of a block again, which the old block's time held once.

use smsched_sim::{Distribution, Scenario, Work};

use super::{Change, Changes, Edit, nudge};
use crate::problem::{Bulk, Problem};
use crate::{Adjustment, code, work};

/// The search goes on from the best of these.
const FIRST_PARTS: [u32; 3] = [8, 4, 2];
/// A block of more parts than this would be another algorithm.
const MOST_PARTS: u32 = 64;
const MOST_CLUSTER_PARTS: u32 = 4;
/// Blocks of varying times are simulated one by one, and more than this would take minutes.
const MOST_VARYING_BLOCKS_A_SECOND: f64 = 150e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Split {
    kernel: usize,
    parts: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let wide = problem.narrow(
        &problem.divisible()?,
        |bulk| {
            let at_once =
                u64::from(problem.kernel(bulk.kernel).grid) * u64::from(problem.bulk_lanes);
            at_once * 2 > bulk.capacity().into()
        },
        "fills at most half of the GPU, so more blocks would only make it wider",
    )?;
    let kernels = problem.narrow(
        &wide,
        |bulk| most_parts(problem, bulk.kernel) >= 2,
        "has blocks that are hardly longer than a block's fixed cost",
    )?;
    // It is the longest blocks that urgent work waits for, so all are cut to one length.
    let time = |bulk: &Bulk| work::block_time(problem.kernel(bulk.kernel), problem.device);
    let longest = kernels.iter().map(time).max().unwrap_or_default();
    let plan = |parts: u32| {
        let split = |bulk: &Bulk| {
            let parts = (f64::from(parts) * time(bulk).ratio(longest)).round() as u32;
            let parts = parts.min(most_parts(problem, bulk.kernel));
            (parts > 1).then_some(Change::ShorterBlocks(Split::new(bulk.kernel, parts)))
        };
        kernels.iter().filter_map(split).collect()
    };
    Ok(FIRST_PARTS.map(plan).into())
}

/// Beyond this, a block would spend most of its time on being a block.
fn most_parts(problem: &Problem, kernel: usize) -> u32 {
    let (kernel, dispatch) = (problem.kernel(kernel), &problem.device.dispatch);
    let cost = problem.block_cost + dispatch.block_overhead + dispatch.refill_gap;
    let parts = work::block_time(kernel, problem.device).ratio(cost * 2) as u32;
    let affordable = match kernel.work {
        // Placing a cluster searches every SM, which is slower still.
        _ if kernel.cluster > 1 => MOST_CLUSTER_PARTS,
        Work::BlockTime(Distribution::Fixed(_)) => MOST_PARTS,
        _ => {
            let seconds_a_block =
                work::gpu_seconds(kernel, problem.device) / f64::from(kernel.grid);
            ((MOST_VARYING_BLOCKS_A_SECOND * seconds_a_block) as u32).clamp(2, MOST_PARTS)
        }
    };
    parts.min(affordable).min(i32::MAX as u32 / kernel.grid)
}

impl Split {
    pub(super) fn new(kernel: usize, parts: u32) -> Self {
        Self { kernel, parts }
    }
}

impl Edit for Split {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let kernel = &mut scenario.kernels[self.kernel];
        work::pin(kernel, problem.device);
        let share = 1.0 / f64::from(self.parts);
        let extra = problem.block_cost.scaled(1.0 - share);
        let whole = work::block_time(kernel, problem.device);
        match &mut kernel.work {
            Work::BlockTime(times) => *times = times.stretched(share, extra),
            // Work that has no fixed part pays as more of the same.
            other => work::scale(other, share + extra.ratio(whole).min(1.0)),
        }
        kernel.grid = kernel.grid.saturating_mul(self.parts);
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let kernel = problem.kernel(self.kernel).name.clone();
        let parts = self.parts;
        Adjustment::ShorterBlocks { kernel, parts }
    }

    fn summary(&self, problem: &Problem) -> String {
        let name = problem.name(self.kernel);
        format!("{name} with blocks {} times shorter", self.parts)
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let (kernel, name, parts) = (
            problem.kernel(self.kernel),
            problem.changed_symbol(self.kernel),
            self.parts,
        );
        let clusters = (kernel.grid / kernel.cluster).saturating_mul(parts);
        let launch = code::Launch::new(problem.scenario, tuned, self.kernel);
        format!(
            "// At the top of {name}, which then does only that `part` of a block's work:\n\
             const unsigned parts = {parts}, part = {place} % parts, at = {place} / parts;\n{}\n\
             // In place of each launch of {name}:\n{}",
            code::old_indices(kernel),
            launch.in_row(&clusters.to_string()).of(&name),
            place = code::place(kernel),
        )
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let own = format!(
            "A block's work divides into independent parts, and a block costs {} whatever its length.",
            problem.block_cost
        );
        [vec![own], problem.regridding(self.kernel)].concat()
    }

    fn kernel(&self) -> Option<usize> {
        Some(self.kernel)
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        // The wait falls only slowly with the number of parts, so the steps are longer.
        let parts = nudge(self.parts, factor * factor, 1)?.min(most_parts(problem, self.kernel));
        (parts > 1).then_some(Change::ShorterBlocks(Self { parts, ..*self }))
    }
}
