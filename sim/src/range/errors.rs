//! How far the GPU has been from the model, nine times in ten. `docs/accuracy.md` has the method.

use crate::{Scenario, Work};

/// The model's own error, as logarithms of the factor by which the GPU was slower or faster.
#[derive(Debug)]
pub(super) struct ModelError {
    /// In a job that nothing holds up, and in one that is all delay.
    alone: f64,
    delayed: f64,
    /// The share by which it has reached further above the model, and less far below.
    skew: f64,
}

const STATED_TIMES: ModelError = ModelError {
    alone: 0.07,
    delayed: 0.08,
    skew: 0.0,
};
/// The model places a cluster on any SMs of a GPC, and the GPU on whole pairs of them.
const CLUSTERS: ModelError = ModelError {
    alone: 0.07,
    delayed: 0.25,
    skew: 0.0,
};
const STAND_INS: ModelError = ModelError {
    alone: 0.1,
    delayed: 0.25,
    skew: 0.0,
};
const REAL_KERNELS: ModelError = ModelError {
    alone: 0.12,
    delayed: 0.3,
    skew: 0.12,
};

/// The part of the way to either end of the guessed demands that nine kernels in ten stay within.
pub(super) const GUESS_REACH: f64 = 0.8;
/// A kernel of unknown kind is at one end or the other, so the range goes all the way to each, and
/// beyond by this share of the other doubts.
pub(super) const BEYOND_KINDS: f64 = 0.6;
/// Where the profile was never checked on hardware. It is assumed, not measured.
pub(super) const UNVALIDATED: f64 = 0.25;

impl ModelError {
    /// Below and above the model, in a job of which this share is delay.
    pub(super) fn at(&self, delayed: f64) -> [f64; 2] {
        let error = self.alone + (self.delayed - self.alone) * delayed;
        [error * (1.0 - self.skew), error * (1.0 + self.skew)]
    }

    pub(super) fn of(scenario: &Scenario) -> &'static Self {
        let any = |is: fn(&Work) -> bool| scenario.kernels.iter().any(|it| is(&it.work));
        if any(|work| matches!(work, Work::Profiled(_) | Work::PerBlock(_))) {
            &REAL_KERNELS
        } else if any(|work| !matches!(work, Work::BlockTime(_))) {
            &STAND_INS
        } else if scenario.kernels.iter().any(|it| it.cluster > 1) {
            &CLUSTERS
        } else {
            &STATED_TIMES
        }
    }
}
