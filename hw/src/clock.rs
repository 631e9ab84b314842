//! Maps the GPU's timer to the host's clock.

mod exchange;

use smsched_sim::Time;

pub(crate) use exchange::ClockReader;

/// One question and its answer: the GPU read `gpu` between the host's `asked` and `answered`.
#[derive(Clone, Copy, Debug)]
struct Exchange {
    asked: i64,
    gpu: u64,
    answered: i64,
}

/// One instant on both clocks, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    host: i64,
    gpu: u64,
    /// The most by which `host` can be wrong.
    doubt: i64,
}

impl Reading {
    /// Each exchange bounds the clocks' difference on both sides; this is the middle of the
    /// tightest bounds, which is exact where both ways take equally long at their quickest.
    fn of(exchanges: &[Exchange]) -> Option<Self> {
        let gpu = exchanges.first()?.gpu;
        let elapsed = |exchange: &Exchange| exchange.gpu.wrapping_sub(gpu) as i64;
        let earliest = exchanges.iter().map(|e| e.asked - elapsed(e)).max()?;
        let latest = exchanges.iter().map(|e| e.answered - elapsed(e)).min()?;
        Some(Self {
            host: earliest.midpoint(latest),
            gpu,
            doubt: (latest - earliest).abs() / 2,
        })
    }
}

/// The straight line through a reading before a run and one after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClockMap {
    before: Reading,
    rate: f64,
    doubt: i64,
}

impl ClockMap {
    /// Maps to times since `start`, which is on the readings' host clock.
    pub(crate) fn new(before: Reading, after: Reading, start: i64) -> Self {
        let elapsed = after.gpu.wrapping_sub(before.gpu) as i64;
        Self {
            before: Reading {
                host: before.host - start,
                ..before
            },
            rate: (after.host - before.host) as f64 / elapsed.max(1) as f64,
            doubt: before.doubt.max(after.doubt),
        }
    }

    pub(crate) fn time(&self, gpu: u64) -> Time {
        let elapsed = gpu.wrapping_sub(self.before.gpu) as i64 as f64 * self.rate;
        Time::from_nanos((self.before.host + elapsed.round() as i64).max(0) as u64)
    }

    /// The most by which a mapped time can be wrong, while the drift is steady.
    pub(crate) fn doubt(&self) -> Time {
        Time::from_nanos(self.doubt as u64)
    }

    /// By what share one clock ran faster than the other.
    pub(crate) fn drift(&self) -> f64 {
        (self.rate - 1.0).abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A timer that counts from 1970 in steps of 32 ns, and runs 20 millionths fast.
    fn timer(host: i64) -> u64 {
        (1_800_000_000_000_000_000 + host as u64 + host as u64 / 50_000) / 32 * 32
    }

    fn reading(from: i64) -> Reading {
        let exchange = |n: i64| {
            let asked = from + n * 3_000;
            let read = asked + 500 + n * 37 % 900;
            let stall = if n == 5 { 1_000_000 } else { 0 };
            Exchange {
                asked,
                gpu: timer(read),
                answered: read + 500 + n * 53 % 700 + stall,
            }
        };
        Reading::of(&(0..200).map(exchange).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_drifting_timer_is_mapped_to_within_100_ns_despite_a_stall() {
        let map = ClockMap::new(reading(0), reading(10_000_000_000), 1_000_000);
        for host in [1_000_500, 5_000_000_000, 9_999_000_000] {
            let mapped = map.time(timer(host)).nanos() as i64;
            assert!((mapped - (host - 1_000_000)).abs() < 100, "{mapped}");
        }
        assert!((map.drift() - 20e-6).abs() < 1e-7);
        assert!(map.doubt() < Time::from_nanos(600));
    }

    #[test]
    fn an_instant_before_the_start_maps_to_the_start() {
        let map = ClockMap::new(reading(0), reading(9_000_000), 1_000_000);
        assert_eq!(map.time(timer(10)), Time::ZERO);
    }
}
