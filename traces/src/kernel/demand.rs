//! A kernel's compute and memory demand, inferred where no counters measured it.
//!
//! Both are shares of the whole GPU's peak, as Nsight Compute's speed-of-light section gives them.
//! A kernel that fills the GPU for long reaches the shares that are typical of its kind. Three
//! things lower them:
//!
//! - A grid with fewer blocks than SMs computes on only that many SMs, and few threads can neither
//!   fill an SM's issue slots nor keep enough loads in flight to fill the memory bus.
//! - A kernel's first microsecond or so goes to fetching its code, its arguments and its first data.
//! - A kernel too short to move more than the L2 cache holds finds there much of its input, which
//!   the kernel before it has just written.
//!
//! The typical shares are estimates, from rates that kernels of known size reached on an H100.

use smsched_sim::{Device, Time};

use super::Kind;
use crate::trace::Launch;

/// About the time of an empty kernel with one load, as a profiler sees it.
const START_UP: Time = Time::from_nanos(1_000);
/// About the time in which memory can deliver a whole L2 cache, on every GPU since Ampere.
const CACHE_TURNOVER: Time = Time::from_micros(10);
/// One warp alone stalls on its own results, and leaves its scheduler idle about half the time.
const WARPS_TO_FILL_SCHEDULER: f64 = 2.0;
/// The threads for each SM with which ordinary loads can fill the bus.
const THREADS_TO_FILL_BUS: f64 = 1024.0;

/// Shares of the whole GPU's peak, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Demand {
    pub(crate) compute: f64,
    pub(crate) memory: f64,
}

impl Demand {
    /// The demand of a launch that took `duration` with the GPU to itself.
    pub(crate) fn infer(kind: Kind, launch: &Launch, duration: Time, device: &Device) -> Self {
        let sms = f64::from(device.gpu.sms());
        let blocks = f64::from(launch.blocks());
        let sms_used = (blocks / sms).min(1.0);
        let warps = blocks * f64::from(launch.threads().div_ceil(32));
        let schedulers = sms * f64::from(device.sm.sub_partitions);
        let slots_used = (warps / (schedulers * WARPS_TO_FILL_SCHEDULER)).min(sms_used);
        let bus_used = match kind {
            // These load whole tiles ahead, so that one block keeps its SM's share in flight.
            Kind::TensorMatrix | Kind::PlainMatrix | Kind::Attention => sms_used,
            _ => (blocks * f64::from(launch.threads()) / (sms * THREADS_TO_FILL_BUS)).min(sms_used),
        };
        let working = duration.ratio(duration + START_UP);
        let past_cache = duration.ratio(CACHE_TURNOVER * 2).min(1.0);
        let typical = Self::typical(kind);
        Self {
            compute: typical.compute * slots_used * working,
            memory: typical.memory * bus_used * working * past_cache,
        }
    }

    fn typical(kind: Kind) -> Self {
        let (compute, memory) = match kind {
            // A large bf16 product reaches 800 of 990 TFLOP/s, and reads each tile about twice.
            Kind::TensorMatrix => (0.85, 0.25),
            // A large FP32 product reaches 52 of 67 TFLOP/s, and also issues its loads.
            Kind::PlainMatrix => (0.85, 0.05),
            // Softmax between the two products keeps tensor cores at about half their peak.
            Kind::Attention => (0.55, 0.25),
            // Vectorized elementwise kernels move 3.05 of 3.35 TB/s, with few instructions a byte.
            Kind::Streaming => (0.15, 0.9),
            // Softmax moves 1.2 TB/s and layer norm 2.2; both issue many instructions a byte.
            Kind::Reduction => (0.55, 0.55),
            // Index arithmetic for each element holds these to between 0.6 and 2 TB/s.
            Kind::Strided => (0.55, 0.4),
            // Its threads poll, and a link is several times slower than memory.
            Kind::Communication => (0.1, 0.3),
            Kind::Unknown => (0.4, 0.5),
        };
        Self { compute, memory }
    }
}
