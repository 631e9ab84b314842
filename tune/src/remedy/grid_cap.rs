//! `grid-cap`: the same work in a grid-stride grid that leaves room.
//!
//! The loop is taken to stride over pieces that are small beside a block's work, so that the work
//! divides evenly over any grid.

use smsched_sim::{Kernel, Profiled, Scenario, Work};

use super::{Change, Changes, Edit, nudge};
use crate::problem::{Bulk, Problem};
use crate::{Adjustment, code, room, work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GridCap {
    kernel: usize,
    grid: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let mut plans = around_bulk(problem);
    match problem.changeable() {
        Ok(kernels) => plans.extend(room::grids(problem, &kernels).into_iter().map(|grids| {
            let cap = |(bulk, grid): (&Bulk, u32)| capped(problem, bulk.kernel, grid);
            kernels.iter().zip(grids).filter_map(cap).collect()
        })),
        Err(reason) if plans.is_empty() => return Err(reason),
        Err(_) => {}
    }
    Ok(plans)
}

/// Urgent persistent kernels in a grid that leaves out the SMs which a narrow bulk kernel holds,
/// so that no block is displaced into a second wave.
fn around_bulk(problem: &Problem) -> Vec<Changes> {
    let sms = problem.device.gpu.sms();
    let grids = problem.bulk.iter().map(|it| problem.kernel(it.kernel).grid);
    let mut held: Vec<u32> = grids.filter(|grid| *grid < sms).collect();
    held.push(held.iter().sum());
    held.retain(|held| (1..sms).contains(held));
    held.sort_unstable_by(|a, b| b.cmp(a));
    held.dedup();
    let plan = |held: u32| {
        let cap = |&index: &usize| {
            let kernel = problem.kernel(index);
            let grid = (sms - held) * work::blocks_per_sm(kernel, problem.device);
            let suits = kernel.persistent && kernel.changeable && !problem.is_bulk(index);
            capped(problem, index, room::whole_clusters(kernel, grid)).filter(|_| suits)
        };
        Changes::from_iter(problem.urgent_kernels.iter().filter_map(cap))
    };
    let plans = held.into_iter().take(4).map(plan);
    plans.filter(|plan| !plan.is_empty()).collect()
}

/// The grids in which the bulk work's cooperative kernels fit the room that they have in `changed`.
pub(crate) fn cooperative_caps(problem: &Problem, changed: &Scenario) -> Changes {
    let cap = |bulk: &Bulk| {
        let kernel = problem.scenario.kernels.get(bulk.kernel)?;
        capped(
            problem,
            bulk.kernel,
            room::whole_clusters(kernel, bulk.capacity()),
        )
        .filter(|_| kernel.cooperative && kernel.changeable)
    };
    let changed = Problem::new(changed, problem.device, None, |_| 1.0);
    changed.bulk.iter().filter_map(cap).collect()
}

/// A cooperative kernel can only be written so.
fn strides_already(kernel: &Kernel) -> bool {
    kernel.persistent || kernel.cooperative
}

fn capped(problem: &Problem, kernel: usize, grid: u32) -> Option<Change> {
    (grid < problem.kernel(kernel).grid).then_some(Change::GridCap(GridCap { kernel, grid }))
}

impl GridCap {
    pub(super) fn new(kernel: usize, grid: u32) -> Self {
        Self { kernel, grid }
    }

    /// What the printed loop, which takes the old blocks whole, can lose against the prediction.
    fn evenness(&self, problem: &Problem) -> String {
        let turns = f64::from(problem.kernel(self.kernel).grid) / f64::from(self.grid);
        let even = "The work divides evenly over the new grid.";
        match (100.0 * (1.0 - turns / turns.ceil())).round() {
            0.0 => even.into(),
            loss => format!(
                "{even} The printed loop takes whole blocks of {}, so some get {} turns for a mean of {turns:.2}. That loses up to {loss}% of its throughput, unless you stride over smaller pieces.",
                problem.name(self.kernel),
                turns.ceil()
            ),
        }
    }
}

impl Edit for GridCap {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let kernel = &mut scenario.kernels[self.kernel];
        if self.grid >= kernel.grid {
            return;
        }
        let turns = match kernel.work {
            // Tiles are whole, and the kernel lasts as long as the blocks that get the most.
            Work::Profiled(Profiled {
                tiles: Some(tiles), ..
            }) => f64::from(tiles.div_ceil(self.grid)) / f64::from(tiles.div_ceil(kernel.grid)),
            _ => f64::from(kernel.grid) / f64::from(self.grid),
        };
        work::pin(kernel, problem.device);
        match &mut kernel.work {
            // The mean of a sum of draws grows with their number, and its spread with the root.
            Work::BlockTime(times) => {
                *times = times.stretched(turns.sqrt(), times.mean().scaled(turns - turns.sqrt()));
            }
            other => work::scale(other, turns),
        }
        (kernel.grid, kernel.persistent) = (self.grid, true);
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let kernel = problem.kernel(self.kernel).name.clone();
        let grid = self.grid;
        Adjustment::GridCap { kernel, grid }
    }

    fn summary(&self, problem: &Problem) -> String {
        let name = problem.name(self.kernel);
        format!("{name} in a grid of {} blocks", self.grid)
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let (kernel, name) = (
            problem.kernel(self.kernel),
            problem.changed_symbol(self.kernel),
        );
        let [all, size] = [kernel.grid, self.grid].map(|it| it / kernel.cluster);
        let launch = code::Launch::new(problem.scenario, tuned, self.kernel);
        let launch = format!(
            "// In place of each launch of {name}:\n{}",
            launch.in_row(&size.to_string()).of(&name)
        );
        if strides_already(kernel) {
            return launch;
        }
        let barrier = if kernel.cluster > 1 {
            "cooperative_groups::this_cluster().sync()"
        } else {
            "__syncthreads()"
        };
        format!(
            "// Around the body of {name}:\n\
             for (unsigned at = {}; at < {all}; at += {size}) {{\n    {}\n    \
             [&] {{ /* the body */ }}();\n    {barrier};\n}}\n{launch}",
            code::place(kernel),
            code::old_indices(kernel),
        )
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        if !strides_already(problem.kernel(self.kernel)) {
            return [
                problem.regridding(self.kernel),
                vec![self.evenness(problem)],
            ]
            .concat();
        }
        let own =
            "The kernel shares its work evenly among however many blocks it has, in a flat grid.";
        problem.with_recapture(&[own], |it, _| it == self.kernel)
    }

    fn kernel(&self) -> Option<usize> {
        Some(self.kernel)
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        let cluster = problem.kernel(self.kernel).cluster;
        capped(problem, self.kernel, nudge(self.grid, factor, cluster)?)
    }
}
