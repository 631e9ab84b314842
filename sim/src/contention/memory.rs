//! **Rule: a round trip to memory grows with the bytes that the whole GPU has in flight.**
//!
//! - That is Little's law. The trip turns sharply from its idle time to the queue's where all
//!   traffic goes one way, and gradually where reads and writes take turns.
//! - The memory's queues hold only so much, a like part for each GPC, and more in one half of the
//!   chip than in the other. What an SM asks for beyond its part waits in that SM, and delays only
//!   the blocks there. On an idle memory, only its port limits an SM.
//! - An SM's port passes only so many bytes a cycle, from the L2 cache or from memory.
//! - An SM's queue serves its blocks in turn, so a newcomer's trips take as long as its neighbours'.
//! - A hit in the L2 cache is short, until full queues back up into its way.
//! - Traffic evicts what earlier kernels have left there, so a small kernel's first hits become misses.
//!
//! Recordings: `contention-*`, `memory-*`. How much the cache holds is left out.

use std::ops::Range;

use super::cache::Cache;
use super::{picos, soft_max};
use crate::Device;

/// A GPC with fewer SMs than this is a stray part of a full one, which clusters cannot join.
const SMALLEST_WHOLE_GPC: u32 = 4;

/// Traffic that lengthens a miss by this share turns an H100's cache over in well under 100 µs.
const EVICTING_DELAY: f64 = 0.1;

/// The mean bytes that are on their way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Load {
    /// To or from device memory, and the part of that which is writes.
    pub(crate) bytes: f64,
    pub(crate) written: f64,
    /// Through the SM's port, hits included.
    pub(crate) through_port: f64,
    /// The hits among those that are in the L2 cache, or wait for it.
    pub(super) in_cache: f64,
}

impl Load {
    pub(crate) fn add(&mut self, other: &Self, count: f64) {
        self.bytes += other.bytes * count;
        self.written += other.written * count;
        self.through_port += other.through_port * count;
        self.in_cache += other.in_cache * count;
    }
}

/// What a round trip takes from one SM, in picoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RoundTrip {
    pub(super) miss: f64,
    /// The part of that which is due to the load.
    pub(super) delay: f64,
    hit: f64,
    /// The power of a miss's time with which a hit's grows, times a hit's.
    hit_growth: f64,
    /// The least that the SM's own queue allows, and the share of that which grows with a miss's.
    queue: f64,
    queue_growth: f64,
    /// What `queue` would be with a port that passed any number of bytes.
    for_memory: f64,
    /// What any trip spends in the L2 cache, and waiting for it.
    pub(super) in_cache: f64,
}

impl RoundTrip {
    /// The mean trip of a block with this share of hits, outside its SM's queue.
    #[inline]
    pub(super) fn unqueued(&self, hits: f64) -> f64 {
        self.miss + hits * (self.hit - self.miss)
    }

    /// How surely, from 0 to 1, the load has evicted what earlier kernels left in the L2 cache.
    #[inline]
    pub(super) fn evicting(&self) -> f64 {
        (self.delay / (EVICTING_DELAY * (self.miss - self.delay))).min(1.0)
    }

    /// By how much its SM's queue lengthens a trip to the L2 cache.
    #[inline]
    pub(super) fn in_queue(&self) -> f64 {
        soft_max(self.hit, self.queue) - self.hit
    }

    /// The mean trip with only that part of its SM's queue which waits for memory.
    pub(super) fn past_the_port(&self, hits: f64) -> f64 {
        soft_max(self.unqueued(hits), self.for_memory)
    }

    /// The mean trip with all of that queue, and the power of a miss's time with which it grows.
    #[inline]
    pub(super) fn with_hits(&self, hits: f64) -> (f64, f64) {
        let unqueued = self.unqueued(hits);
        let time = soft_max(unqueued, self.queue);
        let growth = (self.miss + hits * (self.hit_growth - self.miss)) / unqueued;
        let queued = (self.queue / time).powi(4);
        (time, growth + queued * (self.queue_growth - growth))
    }
}

/// A device's memory, in bytes and picoseconds.
#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub(crate) latency: f64,
    pub(crate) cache: Cache,
    longest: f64,
    rate: f64,
    pub(super) port_rate: f64,
    knees: [f64; 2],
    /// For each SM and one more: the bytes that the queues hold for the SMs before it.
    windows_before: Vec<f64>,
    /// For each SM: those around it that have the same part of the queues.
    alike: Vec<Range<usize>>,
}

impl Memory {
    pub(crate) fn of(device: &Device) -> Self {
        let (memory, gpcs) = (&device.memory, &device.gpu.gpcs);
        let latency = picos(memory.latency).max(1.0);
        let (longest, rate) = (latency * memory.backlog, memory.reachable() / 1e12);
        let largest = gpcs.iter().copied().max().unwrap_or(1);
        let parts = gpcs.iter().flat_map(|&sms| {
            let sharing = if sms < SMALLEST_WHOLE_GPC {
                largest
            } else {
                sms
            };
            std::iter::repeat_n(1.0 / f64::from(sharing), sms as usize)
        });
        let first_half = device.gpu.sms() as usize / 2;
        let parts = parts.enumerate().map(|(sm, part)| match sm < first_half {
            true => part * (1.0 - memory.imbalance),
            false => part * (1.0 + memory.imbalance),
        });
        let parts = Vec::from_iter(parts);
        let mut alike = Vec::new();
        for run in parts.chunk_by(|a, b| a == b) {
            let end = alike.len() + run.len();
            alike.resize(end, alike.len()..end);
        }
        let whole = rate * longest / parts.iter().sum::<f64>();
        let mut windows_before = vec![0.0];
        for part in parts {
            windows_before.push(windows_before[windows_before.len() - 1] + part * whole);
        }
        Self {
            latency,
            cache: Cache::of(device),
            longest,
            rate,
            port_rate: memory.sm_bytes_per_cycle * device.gpu.clock_mhz / 1e6,
            knees: [memory.knee, memory.mixed_knee],
            windows_before,
            alike,
        }
    }

    #[inline]
    pub(crate) fn alike(&self, sm: usize) -> &Range<usize> {
        &self.alike[sm]
    }

    /// The bytes that the queues hold for each of these SMs, in the mean.
    #[inline]
    pub(crate) fn window(&self, sms: Range<usize>) -> f64 {
        (self.windows_before[sms.end] - self.windows_before[sms.start]) / sms.len() as f64
    }

    /// The part of an SM's load that gets into the queues.
    #[inline]
    pub(crate) fn admitted(load: &Load, window: f64) -> f64 {
        window / soft_max(load.bytes, window)
    }

    /// A miss's round trip, with this much admitted from all SMs.
    pub(crate) fn miss(&self, bytes: f64, written: f64) -> f64 {
        let writes = (written / bytes.max(1.0)).clamp(0.0, 1.0);
        let [one_way, mixed] = self.knees;
        let mixing = 4.0 * writes * (1.0 - writes);
        let knee = 1.0 / (mixing / mixed + (1.0 - mixing) / one_way);
        let queue = bytes.max(0.0) / (self.rate * self.latency);
        self.latency * (1.0 + queue.powf(knee)).powf(1.0 / knee)
    }

    /// The round trips from an SM with this load, while memory takes `miss`, and the L2 cache has
    /// this [stretch](Cache::stretch).
    #[inline]
    pub(crate) fn round_trip(
        &self,
        miss: f64,
        stretch: f64,
        load: &Load,
        window: f64,
    ) -> RoundTrip {
        let delay = miss - self.latency;
        let backed_up = (delay / (self.longest - self.latency).max(1.0)).min(1.0);
        // While the queues are nearly empty, an SM has its neighbours' parts too.
        let window = window.max(self.port_rate * self.latency * self.latency / miss);
        let for_memory = miss * load.bytes / window;
        let for_cache = self.cache.queue(stretch, load, self.port_rate);
        let queue = (for_memory.max(for_cache)).max(load.through_port / self.port_rate);
        let (hit, by_cache) = (self.cache.latency * stretch, self.cache.delay(stretch));
        RoundTrip {
            miss: miss + by_cache,
            hit: hit + delay * backed_up,
            in_cache: soft_max(hit, for_cache),
            hit_growth: 2.0 * miss * backed_up,
            queue,
            for_memory,
            delay: delay + by_cache,
            queue_growth: (for_memory / queue.max(1.0)).powi(4),
        }
    }
}
