//! How far a job's time on the host has been from the profile's, nine times in ten.

use crate::{Device, Direction, Scenario, Source, Step, StreamKind, SyncMode, Time, Work, walk};

/// How much longer p99 of a short job was than predicted: on a busier host than the profile's, and
/// on the profile's own where blocks take fixed times. At p50 it is this share of that.
const OTHER_HOST_NOISE: Time = Time::from_micros(45);
const OWN_HOST_NOISE: Time = Time::from_micros(25);
const NOISE_AT_MEDIAN: f64 = 0.25;
/// The same for the time that a job spends on the host, as a share of that.
const HOST_SHARE: f64 = 0.3;
/// The shares by which blocking waits and pageable copies were shorter and longer: on other hosts,
/// and on the profile's own at another time. Those of three H100 hosts were up to 4 and 2.4 times apart.
const OTHER_HOST_SWING: [f64; 2] = [0.75, 0.5];
const OWN_HOST_SWING: [f64; 2] = [0.35, 0.5];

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
            blocks: scenario.host.sync == SyncMode::Blocking,
        }
    }

    /// By how much a job that spends `on_host` there may be shorter and longer at this percentile,
    /// which lies so far beyond the median.
    pub(super) fn at(&self, percent: f64, on_host: HostTime, beyond_median: Time) -> [Time; 2] {
        let tail = ((50.0 / (100.0 - percent)).ln() / 50_f64.ln()).clamp(0.0, 1.0);
        let share = NOISE_AT_MEDIAN + (1.0 - NOISE_AT_MEDIAN) * tail;
        let noise = self
            .at_tail
            .scaled(share)
            .max(on_host.all.scaled(HOST_SHARE * share));
        let quicker = on_host.all.scaled(HOST_SHARE) * u64::from(!self.is_own_host);
        // The tail of blocking waits reaches to about four times their median.
        let swinging = on_host.copying + on_host.waking + beyond_median.min(on_host.waking * 3);
        let [shorter, longer] = if self.is_own_host {
            OWN_HOST_SWING
        } else {
            OTHER_HOST_SWING
        };
        [
            noise.scaled(NOISE_AT_MEDIAN).max(quicker) + swinging.scaled(shorter),
            noise + swinging.scaled(longer),
        ]
    }
}
