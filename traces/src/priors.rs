//! What is taken for granted: `priors.toml`, which says what each value means.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;
use smsched_sim::Pipes;

use crate::kernel::Kind;

pub(crate) static PRIORS: LazyLock<Priors> = LazyLock::new(|| {
    toml::from_str(include_str!("../priors.toml")).expect("a test reads the built-in priors")
});

#[derive(Deserialize)]
pub(crate) struct Priors {
    pub(crate) libraries: Vec<String>,
    pub(crate) library_prefixes: Vec<String>,
    pub(crate) size: Size,
    pub(crate) pipes: PipeShares,
    pub(crate) persistent: Persistent,
    pub(crate) power: Power,
    pub(crate) profiler: Profiler,
    pub(crate) interpreter: Interpreter,
    pub(crate) short: Short,
    pub(crate) waits: Waits,
    pub(crate) warps: Warps,
    pub(crate) uneven: Uneven,
    pub(crate) tiles: Tiles,
    pub(crate) kind: HashMap<Kind, Typical>,
    pub(crate) names: Vec<Names>,
}

#[derive(Deserialize)]
pub(crate) struct Size {
    pub(crate) start_up_us: f64,
    pub(crate) cached_us: f64,
    pub(crate) cold_us: f64,
    pub(crate) own_l2_us: f64,
    pub(crate) warps_to_fill_scheduler: f64,
    pub(crate) threads_to_fill_bus: f64,
    pub(crate) tile_sms_to_fill_bus: f64,
    pub(crate) short_us: f64,
    pub(crate) many_waves: f64,
}

#[derive(Deserialize)]
pub(crate) struct PipeShares {
    pub(crate) notable: f64,
    pub(crate) explains_sm: f64,
    pub(crate) full: f64,
    pub(crate) slots_of_fp64: f64,
    pub(crate) guessed_gaps: f64,
}

#[derive(Deserialize)]
pub(crate) struct Persistent {
    pub(crate) fill: f64,
    pub(crate) time_us: u64,
}

#[derive(Deserialize)]
pub(crate) struct Power {
    pub(crate) longer: f64,
    pub(crate) tensor_use: [f64; 2],
    pub(crate) reached_after_ms: u64,
}

#[derive(Deserialize)]
pub(crate) struct Profiler {
    pub(crate) with_operators: f64,
    pub(crate) without_operators: f64,
    pub(crate) most_added_us: u64,
    pub(crate) range_us: u64,
    pub(crate) cold_start_us: u64,
}

#[derive(Deserialize)]
pub(crate) struct Interpreter {
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    pub(crate) least_gaps_us: u64,
}

#[derive(Deserialize)]
pub(crate) struct Short {
    pub(crate) compute: f64,
    pub(crate) memory: f64,
    pub(crate) hits: f64,
}

#[derive(Deserialize)]
pub(crate) struct Waits {
    pub(crate) first_every_us: f64,
    pub(crate) first_most: f64,
    pub(crate) first_sharing: f64,
    pub(crate) first_hits: f64,
    pub(crate) bytes_per_thread: [f64; 2],
    pub(crate) unknown_bytes: f64,
    pub(crate) saturated: [f64; 2],
    pub(crate) hits_per_l2: f64,
    pub(crate) l2_saturated: [f64; 2],
    pub(crate) l2_above_memory: f64,
    pub(crate) scattered_bytes: f64,
    pub(crate) fewest_instructions: f64,
    pub(crate) most_instructions: f64,
    pub(crate) tile_share: f64,
}

#[derive(Deserialize)]
pub(crate) struct Warps {
    pub(crate) shortest_block_us: f64,
    pub(crate) own_short_wait: f64,
    pub(crate) stretch: f64,
    pub(crate) stalls: [f64; 2],
    pub(crate) saturating_queue: f64,
    pub(crate) loaded_trip: f64,
    pub(crate) saturated: f64,
    pub(crate) loads_per_wait: [f64; 2],
}

#[derive(Deserialize)]
pub(crate) struct Uneven {
    pub(crate) least: f64,
    pub(crate) at_peak: f64,
    pub(crate) stagger_us: f64,
    pub(crate) least_stagger: f64,
    pub(crate) most_stagger: f64,
    pub(crate) tail_at_peak: f64,
    pub(crate) chance_tail: f64,
    pub(crate) tail_per_unit: f64,
    pub(crate) idle_us: f64,
    pub(crate) shortest_block_us: f64,
}

#[derive(Deserialize)]
pub(crate) struct Tiles {
    pub(crate) one_round_us: f64,
    pub(crate) narrow_side: u32,
    pub(crate) least_shared: u32,
    pub(crate) least_registers: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Typical {
    pub(crate) compute: f64,
    pipes: BTreeMap<String, f64>,
    pub(crate) stalls: f64,
    pub(crate) memory: f64,
    #[serde(default)]
    pub(crate) hits: f64,
    pub(crate) writes: f64,
    pub(crate) most_bytes: Option<f64>,
    pub(crate) short: Option<Short>,
}

impl Typical {
    pub(crate) fn pipes(&self) -> Pipes {
        let share = |name: &&str| self.pipes.get(*name).copied().unwrap_or(0.0);
        Pipes::new(&Vec::from_iter(Pipes::NAMES.iter().map(share)))
    }
}

#[derive(Deserialize)]
pub(crate) struct Names {
    pub(crate) kind: Kind,
    pub(crate) words: Vec<String>,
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
