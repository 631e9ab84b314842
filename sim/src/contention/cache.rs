//! **Rule: the L2 cache serves only so many bytes of hits a second, for all SMs together.**
//!
//! - Beyond that, every trip grows by Little's law, from other partitions too, and a miss by as much as a hit.
//! - Its queues hold only so much. What an SM asks for beyond its part waits in that SM, so blocks
//!   that are bound by the cache share it evenly, and end together.
//!
//! Recordings: `cache-all-sms`, `cache-backlog`, and the `loaded-*` experiments with `cached4` in the block study of `traces/pytorch`.

use super::{Load, picos, soft_max};
use crate::Device;

/// A device's L2 cache, in bytes and picoseconds.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    /// A hit's round trip on an idle GPU.
    pub(super) latency: f64,
    /// The bytes in flight that just fill it.
    pub(crate) filling: f64,
    /// The bytes that its queues hold for each SM.
    window: f64,
}

impl Cache {
    pub(super) fn of(device: &Device) -> Self {
        let memory = &device.memory;
        let latency = picos(memory.cache_latency.min(memory.latency)).max(1.0);
        let filling = device.cache_bandwidth() / 1e12 * latency;
        Self {
            latency,
            filling,
            window: filling * memory.cache_backlog / f64::from(device.gpu.sms()),
        }
    }

    /// The bytes of an SM's load that get into the queues.
    #[inline]
    pub(crate) fn admitted(&self, load: &Load) -> f64 {
        load.in_cache * self.window / soft_max(load.in_cache, self.window)
    }

    /// How many times longer than on an idle GPU a hit takes, with this much admitted from all SMs.
    pub(crate) fn stretch(&self, admitted: f64) -> f64 {
        soft_max(1.0, admitted / self.filling)
    }

    /// What that adds to every trip.
    #[inline]
    pub(crate) fn delay(&self, stretch: f64) -> f64 {
        self.latency * (stretch - 1.0)
    }

    /// The least that a trip takes from an SM with this load, and a port of this rate.
    #[inline]
    pub(super) fn queue(&self, stretch: f64, load: &Load, port_rate: f64) -> f64 {
        // While the queues are nearly empty, an SM has its neighbours' parts too.
        let window = self.window.max(port_rate * self.latency / stretch);
        self.latency * stretch * load.in_cache / window
    }
}
