//! How far a job's time on the host has been from the profile's, nine times in ten.

use super::fitted::FITTED;
use crate::{Device, Direction, Scenario, Source, Step, StreamKind, SyncMode, Time, walk};

/// What a typical job spends on the host.
#[derive(Clone, Copy, Debug)]
pub(super) struct HostTime {
    pub(super) all: Time,
    /// In waking from blocking waits, and in pageable copies.
    pub(super) waking: Time,
    pub(super) copying: Time,
}

/// The time that a job's pageable copies take.
pub(super) fn pageable_time(steps: &[Step], device: &Device) -> Time {
    let of_step = |step: &Step| match step {
        Step::Copy(copy) if copy.pageable => Time::from_secs_f64(
            copy.bytes as f64
                / match copy.direction {
                    Direction::ToHost => device.copy.pageable_to_host,
                    _ => device.copy.pageable_to_device,
                },
        ),
        _ => Time::ZERO,
    };
    walk::on_host(steps)
        .map(|it| of_step(it.step) * it.times)
        .sum()
}

/// What the host can add to a job.
#[derive(Clone, Copy, Debug)]
pub(super) struct HostNoise {
    pub(super) is_own_host: bool,
    at_tail: Time,
    pub(super) blocks: bool,
}

impl HostNoise {
    pub(super) fn of(scenario: &Scenario, device: &Device) -> Self {
        let has_same_host =
            |name| Device::built_in(name).is_ok_and(|it| it.host.launch == device.host.launch);
        let is_own_host = device.sources.get("host.launch") == Some(&Source::Measured)
            && !Device::built_in_names().into_iter().any(has_same_host);
        let is_calm = scenario.has_stated_times()
            && (scenario.streams.iter()).all(|it| it.kind != StreamKind::Default);
        let at_tail = if is_own_host && is_calm {
            Time::from_micros(FITTED.host.own_noise_us)
        } else {
            Time::from_micros(FITTED.host.other_noise_us)
        };
        Self {
            is_own_host,
            at_tail,
            blocks: scenario.host.sync == SyncMode::Blocking,
        }
    }

    /// By how much a job that spends `on_host` there may be shorter and longer at this percentile,
    /// which lies so far beyond the median.
    pub(super) fn at(&self, percent: f64, on_host: HostTime, beyond_median: Time) -> [Time; 2] {
        let fitted = &FITTED.host;
        let tail = ((50.0 / (100.0 - percent)).ln() / 50_f64.ln()).clamp(0.0, 1.0);
        let share = fitted.noise_at_median + (1.0 - fitted.noise_at_median) * tail;
        let noise = self
            .at_tail
            .scaled(share)
            .max(on_host.all.scaled(fitted.noise_share * share));
        let quicker = on_host.all.scaled(fitted.noise_share) * u64::from(!self.is_own_host);
        let waking = on_host.waking + beyond_median.min(on_host.waking * fitted.waking_tail);
        let swinging = on_host.copying + waking;
        let [shorter, longer] = if self.is_own_host {
            fitted.own_swing
        } else {
            fitted.other_swing
        };
        [
            noise.scaled(fitted.noise_at_median).max(quicker) + swinging.scaled(shorter),
            noise + swinging.scaled(longer),
        ]
    }
}
