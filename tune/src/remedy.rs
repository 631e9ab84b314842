//! The remedies. Each module proposes changes from its mechanism, applies them, and says how a
//! user makes them. None loses any bulk work.

mod carveout;
mod chunks;
mod dependent_launch;
mod grid_cap;
mod host;
mod micro_batches;
mod occupancy_cap;
pub(crate) mod own_streams;
mod partition;
mod priority;
mod sharing;
mod shorter_blocks;
#[cfg(test)]
mod tests;

use std::fmt;
use std::mem::{Discriminant, discriminant};
use std::str::FromStr;

use smsched_sim::Scenario;

pub(crate) use self::chunks::{Chunks, near_chunk_sizes};
pub(crate) use self::grid_cap::cooperative_caps;
use crate::problem::Problem;
use crate::wording::{quoted, suggestion};
use crate::{Adjustment, Error};

/// A kind of change. They are ordered by how much of the user's code they touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Raises the urgent streams.
    Priority,
    /// A preferred carve-out that lets the kernels share an SM.
    Carveout,
    /// Waits, hardware queues, the kind of a stream, pinned memory, one submitting thread, a graph,
    /// bulk copies in pieces.
    Host,
    /// Unused shared memory that keeps slots free on each SM.
    OccupancyCap,
    /// Green contexts.
    Partition,
    /// Programmatic dependent launch along an urgent chain.
    DependentLaunch,
    /// The same blocks in smaller launches.
    Chunks,
    /// The same work in a grid-stride grid that leaves room.
    GridCap,
    /// More and shorter blocks.
    ShorterBlocks,
    /// One process, time slicing, or MPS with a priority or a share.
    Sharing,
    /// A library's work in passes over smaller batches.
    MicroBatches,
}

impl Remedy {
    /// Every remedy.
    pub const ALL: &[Self] = &[
        Self::Priority,
        Self::Carveout,
        Self::Host,
        Self::OccupancyCap,
        Self::Partition,
        Self::DependentLaunch,
        Self::Chunks,
        Self::GridCap,
        Self::ShorterBlocks,
        Self::Sharing,
        Self::MicroBatches,
    ];

    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Priority => "priority",
            Self::Carveout => "carveout",
            Self::Host => "host",
            Self::OccupancyCap => "occupancy-cap",
            Self::Partition => "partition",
            Self::DependentLaunch => "dependent-launch",
            Self::Chunks => "chunks",
            Self::GridCap => "grid-cap",
            Self::ShorterBlocks => "shorter-blocks",
            Self::Sharing => "sharing",
            Self::MicroBatches => "micro-batches",
        }
    }

    /// Where to start a search, the likeliest first; or why it cannot be used.
    pub(crate) fn seeds(self, problem: &Problem) -> Result<Vec<Changes>, String> {
        let mut seeds = match self {
            Self::Priority => priority::seeds(problem),
            Self::Carveout => carveout::seeds(problem),
            Self::Host => host::seeds(problem),
            Self::OccupancyCap => occupancy_cap::seeds(problem),
            Self::Partition => partition::seeds(problem),
            Self::DependentLaunch => dependent_launch::seeds(problem),
            Self::Chunks => chunks::seeds(problem),
            Self::GridCap => grid_cap::seeds(problem),
            Self::ShorterBlocks => shorter_blocks::seeds(problem),
            Self::Sharing => sharing::seeds(problem),
            Self::MicroBatches => micro_batches::seeds(problem),
        }?;
        seeds.retain(|changes| !changes.is_empty());
        if seeds.is_empty() {
            return Err("the bulk kernels are too small for it to change anything".into());
        }
        let can_be_made = |change: &Change| {
            let is_triton =
                (change.edit().kernel()).is_some_and(|it| problem.is_compiled_by_torch(it));
            !is_triton || change.edit().python(problem).is_some()
        };
        seeds.retain_mut(|changes| {
            changes.retain(can_be_made);
            !changes.is_empty()
        });
        if seeds.is_empty() {
            return Err("it needs CUDA C++, and the kernels are in Triton".into());
        }
        Ok(seeds)
    }

    /// What makes its change from a kernel and its one number; none where it has no such number.
    pub(crate) fn numbered(self) -> Option<fn(usize, u32) -> Change> {
        Some(match self {
            Self::Chunks => |kernel, it| Change::Chunks(Chunks::new(kernel, it)),
            Self::GridCap => |kernel, it| Change::GridCap(grid_cap::GridCap::new(kernel, it)),
            Self::ShorterBlocks => {
                |kernel, it| Change::ShorterBlocks(shorter_blocks::Split::new(kernel, it))
            }
            Self::OccupancyCap => {
                |kernel, it| Change::OccupancyCap(occupancy_cap::Cap::new(kernel, it))
            }
            Self::Partition => |_, it| Change::Partition(partition::Reserve::new(it, false)),
            _ => return None,
        })
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Letter case, spaces and hyphens don't matter.
impl FromStr for Remedy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        let found = Self::ALL.iter().find(|it| plain(it.name()) == plain(text));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|it| it.name()).collect();
            let advice = suggestion(text, &names);
            Error::Invalid(format!("there is no remedy {}; {advice}", quoted(text)))
        })
    }
}

/// One change, in the order in which they are applied: a kernel gets its attributes before its
/// remainder copies them, and tasks are merged last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Sharing(sharing::Way),
    Priority(priority::Raise),
    Partition(partition::Reserve),
    OccupancyCap(occupancy_cap::Cap),
    Carveout(carveout::Prefer),
    DependentLaunch(dependent_launch::Overlap),
    ShorterBlocks(shorter_blocks::Split),
    GridCap(grid_cap::GridCap),
    Chunks(Chunks),
    MicroBatches(micro_batches::Batches),
    Host(host::Setting),
}

/// The changes that a remedy proposes to make together.
pub(crate) type Changes = Vec<Change>;

impl Change {
    pub(crate) fn remedy(&self) -> Remedy {
        self.parts().0
    }

    /// Whether it mostly lets another remedy work, at no cost of its own.
    pub(crate) fn is_enabler(&self, problem: &Problem) -> bool {
        match self {
            // Fewer queues help by who happens to share one, and open no door for another remedy.
            Self::Host(host::Setting::Queues(count)) => *count > problem.scenario.host.connections,
            Self::Host(host::Setting::CopyPieces(_)) => false,
            Self::Priority(_) | Self::Carveout(_) | Self::Host(_) | Self::DependentLaunch(_) => {
                true
            }
            Self::Sharing(way) => {
                *way == sharing::Way::ClientPriority && problem.scenario.is_time_sliced()
            }
            _ => false,
        }
    }

    /// What sets it apart from the remedy's other changes, where each is an option of its own.
    pub(crate) fn alternative(&self) -> Option<Discriminant<sharing::Way>> {
        match self {
            Self::Sharing(way) => Some(discriminant(way)),
            _ => None,
        }
    }

    pub(crate) fn edit(&self) -> &dyn Edit {
        self.parts().1
    }

    fn parts(&self) -> (Remedy, &dyn Edit) {
        match self {
            Self::Sharing(edit) => (Remedy::Sharing, edit),
            Self::Priority(edit) => (Remedy::Priority, edit),
            Self::Partition(edit) => (Remedy::Partition, edit),
            Self::OccupancyCap(edit) => (Remedy::OccupancyCap, edit),
            Self::Carveout(edit) => (Remedy::Carveout, edit),
            Self::DependentLaunch(edit) => (Remedy::DependentLaunch, edit),
            Self::ShorterBlocks(edit) => (Remedy::ShorterBlocks, edit),
            Self::GridCap(edit) => (Remedy::GridCap, edit),
            Self::Chunks(edit) => (Remedy::Chunks, edit),
            Self::Host(edit) => (Remedy::Host, edit),
            Self::MicroBatches(edit) => (Remedy::MicroBatches, edit),
        }
    }
}

/// What every change can do.
pub(crate) trait Edit {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario);

    /// The problem's scenario with only this change.
    fn applied(&self, problem: &Problem) -> Scenario {
        let mut scenario = problem.scenario.clone();
        self.apply(problem, &mut scenario);
        scenario
    }

    /// Why it cannot be made, where the changed scenario's own check would not say.
    fn obstacle(&self, _problem: &Problem) -> Option<String> {
        None
    }

    /// The change as data, for callers.
    fn adjustment(&self, problem: &Problem) -> Adjustment;

    /// A few words for a table.
    fn summary(&self, problem: &Problem) -> String;

    /// The CUDA calls or settings that make it, but for creating streams, which the plan does once.
    /// `tuned` has all the plan's changes.
    fn code(&self, _problem: &Problem, _tuned: &Scenario) -> String {
        String::new()
    }

    /// The same in PyTorch and Triton, where they can make it.
    fn python(&self, _problem: &Problem) -> Option<String> {
        None
    }

    /// What must be true of the program for its results to stay the same, and its latency to be as predicted.
    fn assumes(&self, _problem: &Problem) -> Vec<String> {
        Vec::new()
    }

    /// What it asks of the deployment, if it asks more than an edit.
    fn asks(&self, _problem: &Problem) -> Option<String> {
        None
    }

    /// The one kernel that it changes, if it is such a change.
    fn kernel(&self) -> Option<usize> {
        None
    }

    /// The same change with its number about `factor` times as large, and at least one step away.
    fn nudged(&self, _problem: &Problem, _factor: f64) -> Option<Change> {
        None
    }
}

/// `value` times `factor`, and at least `step` from it. It is a multiple of `step`, and not 0.
fn nudge(value: u32, factor: f64, step: u32) -> Option<u32> {
    let steps = value / step;
    let scaled = (f64::from(steps) * factor).round() as u32;
    let moved = if factor > 1.0 {
        scaled.max(steps + 1)
    } else {
        scaled.min(steps.saturating_sub(1))
    };
    moved.checked_mul(step).filter(|value| *value > 0)
}
