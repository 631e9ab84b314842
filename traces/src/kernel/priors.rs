//! What is taken for granted about kernels: `priors.toml`, which says what each value means.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;
use smsched_sim::Pipes;

use super::Kind;

pub(crate) static PRIORS: LazyLock<Priors> = LazyLock::new(|| {
    toml::from_str(include_str!("../../priors.toml")).expect("a test reads the built-in priors")
});

#[derive(Deserialize)]
pub(crate) struct Priors {
    pub(super) libraries: Vec<String>,
    pub(super) library_prefixes: Vec<String>,
    pub(super) size: Size,
    pub(super) short: Short,
    pub(super) waits: Waits,
    pub(super) uneven: Uneven,
    pub(super) tiles: Tiles,
    pub(super) kind: HashMap<Kind, Typical>,
    pub(super) names: Vec<Names>,
}

#[derive(Deserialize)]
pub(super) struct Size {
    pub(super) start_up_us: f64,
    pub(super) cached_us: f64,
    pub(super) cold_us: f64,
    pub(super) own_l2_us: f64,
    pub(super) warps_to_fill_scheduler: f64,
    pub(super) threads_to_fill_bus: f64,
    pub(super) tile_sms_to_fill_bus: f64,
    pub(super) short_us: f64,
}

#[derive(Deserialize)]
pub(super) struct Short {
    pub(super) compute: f64,
    pub(super) memory: f64,
    pub(super) hits: f64,
}

#[derive(Deserialize)]
pub(super) struct Waits {
    pub(super) first_every_us: f64,
    pub(super) first_most: f64,
    pub(super) first_hits: f64,
    pub(super) bytes_per_thread: [f64; 2],
    pub(super) saturated: [f64; 2],
    pub(super) hits_per_l2: f64,
    pub(super) tile_share: f64,
}

#[derive(Deserialize)]
pub(super) struct Uneven {
    pub(super) least: f64,
    pub(super) at_peak: f64,
    pub(super) even_tail: f64,
    pub(super) tail_per_unit: f64,
    pub(super) idle_us: f64,
    pub(super) shortest_block_us: f64,
}

#[derive(Deserialize)]
pub(super) struct Tiles {
    pub(super) one_round_us: f64,
    pub(super) narrow_side: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Typical {
    pub(super) compute: f64,
    pipes: BTreeMap<String, f64>,
    pub(super) stalls: f64,
    pub(super) memory: f64,
    #[serde(default)]
    pub(super) hits: f64,
    pub(super) writes: f64,
    pub(super) short: Option<Short>,
}

impl Typical {
    pub(super) fn pipes(&self) -> Pipes {
        let share = |name: &&str| self.pipes.get(*name).copied().unwrap_or(0.0);
        Pipes::new(&Vec::from_iter(Pipes::NAMES.iter().map(share)))
    }
}

#[derive(Deserialize)]
pub(super) struct Names {
    pub(super) kind: Kind,
    pub(super) words: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_typical_demands_with_one_busiest_pipe() {
        let kinds = PRIORS.names.iter().map(|names| names.kind);
        for kind in kinds.chain([Kind::Unknown, Kind::NarrowMatrix]) {
            let typical = &PRIORS.kind[&kind];
            assert!(typical.pipes.keys().all(|it| Pipes::NAMES.contains(&&**it)));
            assert_eq!(typical.pipes().shares().fold(0.0, f64::max), 1.0);
        }
    }
}
