//! Which launches share a colour.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smsched_sim::{Operation, Scenario, Time};

use super::{Panel, View};
use crate::caption::short;
use crate::figure::Key;
use crate::palette::{self, BLUE, Colour, GREEN, MUTED, ORANGE, PURPLE, SKY, YELLOW};

/// The palette without the deadline's colour.
const COLOURS: [Colour; 6] = [BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW];

/// A stream, and one of its kernels unless there are too many to tell apart.
type Group = (usize, Option<usize>);

/// The groups in view, ranked: where two share an SM, the lower rank is drawn.
pub(super) struct Groups {
    ranks: BTreeMap<Group, usize>,
    labels: Vec<String>,
    by_kernel: bool,
    /// The ranks below this stand out from the rest.
    foreground: usize,
}

impl Groups {
    /// The groups of `task` come first, and then those that hold the SMs least.
    pub(super) fn of(
        scenario: &Scenario,
        panels: &[Panel],
        view: &View,
        task: Option<usize>,
    ) -> Self {
        let tally = |by_kernel: bool| {
            let mut found: BTreeMap<Group, (Reverse<bool>, Time)> = BTreeMap::new();
            for (block, launch) in panels.iter().flat_map(|panel| panel.blocks(view)) {
                let (own, held) = found.entry(group(launch, by_kernel)).or_default();
                own.0 |= Some(launch.task) == task;
                *held += block.end - block.start;
            }
            Vec::from_iter(found)
        };
        let mut found = tally(true);
        let by_kernel = found.len() <= COLOURS.len();
        if !by_kernel {
            found = tally(false);
        }
        found.sort_by_key(|(_, order)| *order);
        Self {
            ranks: found.iter().map(|(group, _)| *group).zip(0..).collect(),
            labels: found
                .iter()
                .map(|(group, _)| label(scenario, *group))
                .collect(),
            by_kernel,
            foreground: found.iter().filter(|(_, (own, _))| own.0).count().max(1),
        }
    }

    pub(super) fn rank(&self, launch: &Operation) -> usize {
        let rank = self.ranks.get(&group(launch, self.by_kernel));
        rank.copied().unwrap_or(COLOURS.len())
    }

    /// The colour of an SM that is `load` full, from 0 to 1.
    pub(super) fn colour(&self, rank: usize, load: f64) -> Colour {
        let colour = COLOURS.get(rank).copied().unwrap_or(MUTED);
        let strength = if rank < self.foreground {
            0.75 + 0.25 * load
        } else {
            0.15 + 0.45 * load
        };
        palette::tint(colour, strength)
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        let named = self.labels.iter().take(COLOURS.len()).cloned();
        let others = self.labels.len().saturating_sub(COLOURS.len());
        let rest = (others > 0).then(|| format!("Other streams ({others})"));
        let key = |(rank, label): (usize, String)| Key::patch(&label, self.colour(rank, 1.0));
        named.chain(rest).enumerate().map(key).collect()
    }
}

fn group(launch: &Operation, by_kernel: bool) -> Group {
    (launch.stream, launch.kernel().filter(|_| by_kernel))
}

fn label(scenario: &Scenario, (stream, kernel): Group) -> String {
    let stream = short(&scenario.streams[stream].name);
    match kernel {
        Some(kernel) => format!("“{}” in “{stream}”", short(&scenario.kernels[kernel].name)),
        None => format!("Kernels in “{stream}”"),
    }
}
