//! The commands, one module each.

pub(crate) mod calibrate;
pub(crate) mod capacity;
pub(crate) mod capture;
pub(crate) mod example;
pub(crate) mod import;
pub(crate) mod inspect;
pub(crate) mod measure;
pub(crate) mod occupancy;
pub(crate) mod predict;
pub(crate) mod sweep;
pub(crate) mod tune;
pub(crate) mod validate;
pub(crate) mod worst;

use smsched_sim::Options;

/// The model's options for a command's `seed`.
fn seeded(seed: Option<u64>) -> Options {
    let mut options = Options::default();
    options.seed = seed.unwrap_or(options.seed);
    options
}
