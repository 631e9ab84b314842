//! What Nsight Compute's warp states tell of a long kernel: how its warps' time divides into their own
//! work, waits for loads, and queueing. That decides how few blocks saturate an SM, and what they leave to others.

use smsched_sim::Device;

use super::counters::{Metric, Sample};
use crate::priors::PRIORS;

#[derive(Clone, Copy)]
pub(super) struct WarpStates {
    /// A scheduler's mean number of warps that issue, or wait for their own results.
    unhindered: f64,
    /// The shares of a warp's time in which a pipe or the scheduler serves others, and in which it loads.
    queueing: f64,
    loading: f64,
    /// The waits for loads of all the grid's warps, where its loads were counted.
    waits: Option<f64>,
}

impl WarpStates {
    pub(super) fn counted(sample: &Sample) -> Option<Self> {
        use Metric::*;
        let cycles =
            |states: &[Metric]| states.iter().map(|&it| sample.get(it)).sum::<Option<f64>>();
        let priors = &PRIORS.warps;
        // At a barrier, a warp waits for whatever holds up the others.
        let all = cycles(&[WarpCycles])?.max(1.0);
        let apart = (all - cycles(&[BarrierWait])?).max(1.0);
        let own = 1.0
            + cycles(&[FixedWait, BranchWait, FetchWait])?
            + priors.own_short_wait * cycles(&[ShortWait])?;
        let loading = cycles(&[LoadWait, LoadThrottle])?;
        let throttled = cycles(&[LoadThrottle])? / loading.max(f64::MIN_POSITIVE);
        let [fewest, further] = priors.loads_per_wait;
        Some(Self {
            unhindered: sample.get(Issue)? * all * own / apart,
            queueing: cycles(&[NotSelected, PipeThrottle, SharedThrottle])? / apart,
            loading: (loading / apart).min(1.0),
            waits: (sample.get(Loads)).map(|loads| loads / (fewest + further * throttled)),
        })
    }

    /// The kernel's `stalls`, where its busiest pipe reaches this share of the peak.
    pub(super) fn stalls(&self, compute: f64) -> f64 {
        let priors = &PRIORS.warps;
        // Warps that queue for a pipe saturate it, whatever its counter says.
        let busy = compute.max((self.queueing / priors.saturating_queue).min(1.0));
        let [least, most] = priors.stalls;
        (priors.stretch * self.unhindered / busy - 1.0).clamp(least, most)
    }

    /// A block's waits for its data, where it takes `micros` and its grid has so many `warps`.
    ///
    /// On a memory that is not saturated, the time that it waits tells their number. On one that is,
    /// that time is the queue's, and only its loads tell; without those, the `guess` stands.
    pub(super) fn round_trips(
        &self,
        (micros, warps): (f64, f64),
        [memory, hits]: [f64; 2],
        is_saturated: bool,
        guess: f64,
        device: &Device,
    ) -> f64 {
        let miss =
            device.memory.latency.as_micros_f64() * (1.0 + PRIORS.warps.loaded_trip * memory);
        let trip = miss + hits * (device.memory.cache_latency.as_micros_f64() - miss);
        let by_time = self.loading * micros / trip;
        let by_loads = (self.waits.map(|it| it / warps)).filter(|&it| it > 0.0);
        match is_saturated {
            true => by_loads.unwrap_or(guess).min(by_time),
            false => by_time,
        }
    }
}
