//! How far the GPU has been from the model, nine times in ten. `docs/accuracy.md` has the method.

use crate::{Device, Scenario, Source, StreamKind, Time, Work};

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

/// How much longer p99 of a short job was than predicted: on a busier host than the profile's, and
/// on the profile's own where blocks take fixed times. At p50 it is this share of that.
const OTHER_HOST_NOISE: Time = Time::from_micros(45);
const OWN_HOST_NOISE: Time = Time::from_micros(25);
const NOISE_AT_MEDIAN: f64 = 0.25;
/// The same for the time that a job spends on the host, as a share of that.
const HOST_SHARE: f64 = 0.3;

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
        } else {
            &STATED_TIMES
        }
    }
}

/// What the host can add to a job.
#[derive(Clone, Copy, Debug)]
pub(super) struct HostNoise {
    pub(super) is_own_host: bool,
    at_tail: Time,
}

impl HostNoise {
    pub(super) fn of(scenario: &Scenario, device: &Device) -> Self {
        let has_same_host =
            |name| Device::built_in(name).is_ok_and(|it| it.host.launch == device.host.launch);
        let is_own_host = device.sources.get("host.launch") == Some(&Source::Measured)
            && !Device::built_in_names().into_iter().any(has_same_host);
        let is_calm = (scenario.kernels.iter()).all(|it| matches!(it.work, Work::BlockTime(_)))
            && (scenario.streams.iter()).all(|it| it.kind != StreamKind::Default);
        let at_tail = if is_own_host && is_calm {
            OWN_HOST_NOISE
        } else {
            OTHER_HOST_NOISE
        };
        Self {
            is_own_host,
            at_tail,
        }
    }

    /// By how much a job that spends `on_host` there may be shorter and longer at this percentile.
    pub(super) fn at(&self, percent: f64, on_host: Time) -> [Time; 2] {
        let tail = ((50.0 / (100.0 - percent)).ln() / 50_f64.ln()).clamp(0.0, 1.0);
        let share = NOISE_AT_MEDIAN + (1.0 - NOISE_AT_MEDIAN) * tail;
        let noise = self
            .at_tail
            .scaled(share)
            .max(on_host.scaled(HOST_SHARE * share));
        [noise.scaled(NOISE_AT_MEDIAN), noise]
    }
}
