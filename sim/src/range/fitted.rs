//! How far GPUs have been from the model: `ranges.toml`, which says what each value means.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{Scenario, Work};

pub(super) static FITTED: LazyLock<Fitted> = LazyLock::new(|| {
    toml::from_str(include_str!("../../ranges.toml")).expect("the tests of ranges read this table")
});

#[derive(Deserialize)]
pub(super) struct Fitted {
    pub(super) error: Errors,
    pub(super) host: Hosts,
    pub(super) guess: Guesses,
}

#[derive(Deserialize)]
pub(super) struct Errors {
    stated_times: ModelError,
    clusters: ModelError,
    stand_ins: ModelError,
    real_kernels: ModelError,
    real_kernels_in_partitions: ModelError,
    pub(super) unvalidated: f64,
}

#[derive(Deserialize)]
pub(super) struct Hosts {
    pub(super) other_noise_us: u64,
    pub(super) own_noise_us: u64,
    pub(super) noise_share: f64,
    pub(super) noise_at_median: f64,
    pub(super) other_swing: [f64; 2],
    pub(super) own_swing: [f64; 2],
    pub(super) waking_tail: u64,
}

#[derive(Deserialize)]
pub(super) struct Guesses {
    pub(super) reach: f64,
    pub(super) beyond_kinds: f64,
    pub(super) odds: f64,
    pub(super) bound_by_compute: (f64, f64),
    pub(super) bound_by_memory: (f64, f64),
    pub(super) least_uneven: f64,
    pub(super) bytes_per_wait: f64,
    pub(super) fewest_slots: f64,
}

#[derive(Debug, Deserialize)]
pub(super) struct ModelError {
    alone: f64,
    delayed: f64,
    skew: f64,
}

impl ModelError {
    /// Below and above the model, in a job of which this share is delay.
    pub(super) fn at(&self, delayed: f64) -> [f64; 2] {
        let error = self.alone + (self.delayed - self.alone) * delayed;
        [error * (1.0 - self.skew), error * (1.0 + self.skew)]
    }

    pub(super) fn of(scenario: &Scenario) -> &'static Self {
        let any = |is: fn(&Work) -> bool| scenario.kernels.iter().any(|it| is(&it.work));
        if any(|work| matches!(work, Work::Profiled(_) | Work::PerBlock(_))) {
            match scenario.partitions.is_empty() {
                true => &FITTED.error.real_kernels,
                false => &FITTED.error.real_kernels_in_partitions,
            }
        } else if any(|work| !matches!(work, Work::BlockTime(_))) {
            &FITTED.error.stand_ins
        } else if scenario.kernels.iter().any(|it| it.cluster > 1) {
            &FITTED.error.clusters
        } else {
            &FITTED.error.stated_times
        }
    }
}
