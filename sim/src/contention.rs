//! How blocks slow each other, as pure functions of the device. The engine applies them as blocks
//! come and go.
//!
//! A block computes in its SM's [`pipes`], and waits for the L2 [`cache`] and [`memory`]. A [`Demand`]
//! says how much of each, and [`profiled`] finds one from what a profiler saw.

mod cache;
mod demand;
mod droop;
mod memory;
mod pipes;
mod profiled;
mod turns;

pub(crate) use demand::{Demand, Fill};
pub(crate) use droop::Droop;
pub(crate) use memory::{Load, Memory, RoundTrip};
pub(crate) use pipes::paces;
pub(crate) use turns::wait_for_turns;

use crate::Time;

fn picos(time: Time) -> f64 {
    time.picos() as f64
}

/// The time of work that has two bounds: the larger, and up to a fifth more where they are close,
/// since its warps then meet at both. The fourth-power norm fits the H100's `duel` and `draw` studies.
#[inline]
fn soft_max(a: f64, b: f64) -> f64 {
    ((a * a) * (a * a) + (b * b) * (b * b)).sqrt().sqrt()
}
