//! How a kernel's blocks spend their time, which no profiler records: waits for memory, and tiles.
//!
//! `fill` is a grid's size in waves throughout.

use smsched_sim::{Device, Time};

use super::Kind;
use crate::trace::Launch;

/// From this many waves, and for this long, a kernel's data no longer comes from the L2 cache.
const STEADY_WAVES: f64 = 4.0;
const STEADY_TIME: Time = Time::from_micros(20);
/// A small matrix kernel loads its tiles ahead. Beside work that saturates an H100's memory, such
/// kernels lost one round trip for about this much of their time alone.
const TIME_PER_PREFETCH: Time = Time::from_nanos(1_500);
/// The product of two square matrices that gives each SM of an H100 one tile of 256 by 128.
const ONE_ROUND: Time = Time::from_micros(22);

/// How often a block waits for memory, where its kind tells.
pub(crate) fn round_trips(
    kind: Kind,
    launch: &Launch,
    duration: Time,
    fill: f64,
    persistent: bool,
    device: &Device,
) -> Option<f64> {
    let steady = fill >= STEADY_WAVES && duration >= STEADY_TIME;
    let small = launch.blocks() <= device.gpu.sms() && !persistent;
    match kind {
        // A thread issues all its loads at once, or with strides, a pair at a time.
        Kind::Streaming if steady => Some(1.0),
        Kind::Strided if steady => Some(2.0),
        Kind::TensorMatrix if small => {
            Some((duration.ratio(TIME_PER_PREFETCH) * 10.0).ceil() / 10.0)
        }
        _ => None,
    }
}

/// The tiles of a matrix kernel with one block on every SM.
///
/// They seldom share out evenly, so some SMs come free a tile's time early, and that is where
/// urgent work runs. The matrices are taken to be square, so that the number of rounds grows with
/// the time's two-thirds power. A power of two of tiles leaves a few SMs idle for each round, and a
/// multiple of the SMs none: this takes the middle.
pub(crate) fn tiles(
    kind: Kind,
    launch: &Launch,
    duration: Time,
    fill: f64,
    device: &Device,
) -> Option<u32> {
    let sms = device.gpu.sms();
    let tiled = matches!(kind, Kind::TensorMatrix | Kind::Attention)
        && launch.blocks() == sms
        && fill == 1.0;
    let rounds = duration.ratio(ONE_ROUND).powf(2.0 / 3.0).round() as u32;
    // A library would choose other tiles rather than leave half of a round idle.
    let idle = (rounds.saturating_mul(sms - (1 << sms.ilog2())) / 2).min(sms / 2);
    (tiled && rounds > 1).then(|| rounds.saturating_mul(sms) - idle)
}
