//! `micro-batches`: a library's work in several passes over smaller batches.
//!
//! Its kernels cannot be changed, but their inputs can. A kernel of many waves gets fewer blocks,
//! and a persistent one fewer tiles, so that its blocks end sooner.

use smsched_sim::{Scenario, Step, Work, walk};

use super::{Change, Changes, Edit, nudge};
use crate::problem::Problem;
use crate::{Adjustment, work};

const PARTS: [u32; 3] = [2, 4, 8];
/// Beyond this, a library would choose other kernels altogether.
const MOST_PARTS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Batches(u32);

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    if !problem.is_pytorch() {
        return Err("it is for PyTorch programs".into());
    }
    problem.narrow(
        &problem.bulk,
        |it| !problem.kernel(it.kernel).changeable,
        "is your own, so `chunks` does better",
    )?;
    if problem.urgent_kernels.iter().any(|&it| problem.is_bulk(it)) {
        return Err("the urgent work launches the same kernels".into());
    }
    Ok(PARTS
        .map(|it| vec![Change::MicroBatches(Batches(it))])
        .into())
}

impl Edit for Batches {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        for bulk in &problem.bulk {
            let kernel = &mut scenario.kernels[bulk.kernel];
            if !kernel.persistent {
                work::pin(kernel, problem.device);
                kernel.grid = kernel
                    .grid
                    .div_ceil(self.0)
                    .next_multiple_of(kernel.cluster);
                continue;
            }
            let mut share = 1.0 / f64::from(self.0);
            if let Work::Profiled(profiled) = &mut kernel.work
                && let Some(tiles) = &mut profiled.tiles
            {
                let rounds = tiles.div_ceil(kernel.grid);
                *tiles = tiles.div_ceil(self.0).max(kernel.grid);
                share = f64::from(tiles.div_ceil(kernel.grid)) / f64::from(rounds);
            }
            work::scale(&mut kernel.work, share);
            if let Work::Profiled(profiled) = &mut kernel.work {
                profiled.round_trips = profiled.round_trips.map(|it| (it * share).max(1.0));
            }
        }
        let parts = u64::from(self.0);
        for task in problem.tasks_mut(scenario, false) {
            walk::edit(&mut task.steps, &mut |step| match step {
                Step::Copy(copy) => {
                    copy.bytes = copy.bytes.div_ceil(parts);
                    copy.time = copy.time.map(|it| it.scaled(1.0 / parts as f64));
                }
                Step::Memset { bytes, .. } => *bytes = bytes.div_ceil(parts),
                _ => {}
            });
            let steps = std::mem::take(&mut task.steps);
            task.steps = vec![Step::Repeat {
                count: parts,
                steps,
            }];
        }
    }

    fn adjustment(&self, _: &Problem) -> Adjustment {
        Adjustment::MicroBatches { parts: self.0 }
    }

    fn summary(&self, _: &Problem) -> String {
        format!("the bulk work in {} micro-batches", self.0)
    }

    fn code(&self, _: &Problem, _: &Scenario) -> String {
        format!(
            "# In place of the bulk work's `result = work(batch)`:\nresult = torch.cat([work(part) for part in batch.chunk({})])",
            self.0
        )
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let own = [
            "A batch's rows are independent, and every bulk kernel's work grows with their number. In training, add up the gradients; batch norm would see other statistics.",
            "The library keeps its kernels for the smaller batch. If not, times and rounding differ: capture again to check.",
        ];
        problem.with_recapture(&own, |_, urgent| !urgent)
    }

    fn nudged(&self, _: &Problem, factor: f64) -> Option<Change> {
        let parts = nudge(self.0, factor, 1).filter(|it| (2..=MOST_PARTS).contains(it))?;
        Some(Change::MicroBatches(Self(parts)))
    }
}
