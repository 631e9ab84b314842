//! The goal, and what the search may do to reach it.

use smsched_sim::{Options, Time};

use crate::{MeasuredSize, Remedy};

/// The goal, and what the search may do to reach it. The deadlines are those of the scenario.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The percentile of each task's latency that must keep to its deadline, from 0 to 100.
    pub percentile: f64,
    /// The largest share of its throughput that a background task may lose, from 0 to 1.
    pub max_loss: f64,
    /// The share by which a predicted latency may turn out too low. With none, its own range decides.
    pub margin: Option<f64>,
    /// Whether each task's bound must keep to its deadline, in place of the percentile.
    pub bound: bool,
    /// The remedies to try, alone and together.
    pub remedies: Vec<Remedy>,
    /// What a block spends whatever its length. With none, one round trip to device memory.
    pub block_cost: Option<Time>,
    /// The seed of the simulations.
    pub seed: u64,
    /// What the real program gave with some chunk sizes. With any, they correct the model, and the
    /// one remedy must be chunks.
    pub measured: Vec<MeasuredSize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            percentile: 99.0,
            max_loss: 1.0,
            margin: None,
            bound: false,
            remedies: Remedy::ALL.to_vec(),
            block_cost: None,
            seed: Options::default().seed,
            measured: Vec::new(),
        }
    }
}
