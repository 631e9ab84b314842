//! The times of blocks that no neighbour changes.
//!
//! Each place on an SM has random numbers of its own for the blocks that follow each other there,
//! so the times don't depend on the order in which places are simulated.

use rand::RngCore;
use rand::rand_core::impls::fill_bytes_via_next;

use crate::{Distribution, Time};

/// Wang Yi's wyrand. Its state is one word, and a draw is one multiplication.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Draws(u64);

impl Draws {
    pub(super) fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The draws of another place: a far stretch of the same sequence.
    #[inline]
    pub(super) fn next_place(&mut self) -> Self {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        *self
    }
}

impl RngCore for Draws {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let product = u128::from(self.0) * u128::from(self.0 ^ 0x8bb8_4b93_962e_acc9);
        product as u64 ^ (product >> 64) as u64
    }

    fn next_u32(&mut self) -> u32 {
        self.next_u64() as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        fill_bytes_via_next(self, bytes);
    }
}

/// No block takes longer, and none ends later, so their sum cannot overflow. The engine refuses a
/// run long before this.
pub(super) const END_OF_TIME: Time = Time::from_picos(1 << 62);

/// How long a launch's blocks hold their places, in picoseconds.
#[derive(Clone, Copy)]
pub(super) struct Holding<'a> {
    /// An even draw from `low` on, unless there are `other` times.
    low: u64,
    range: u64,
    other: Option<&'a Distribution>,
    overhead: Time,
}

impl<'a> Holding<'a> {
    /// For blocks that work for `times`, take `overhead` besides, and in all at least `least`.
    pub(super) fn new(times: &'a Distribution, overhead: Time, least: Time) -> Self {
        let held = |time: Time| (time + overhead).max(least).min(END_OF_TIME).picos();
        let (low, high, other) = match *times {
            Distribution::Fixed(time) => (time, time, None),
            Distribution::Uniform { low, high } if low + overhead >= least => (low, high, None),
            _ => (Time::ZERO, Time::ZERO, Some(times)),
        };
        Self {
            low: held(low),
            range: held(high).saturating_sub(held(low)),
            other,
            overhead,
        }
    }

    #[inline]
    pub(super) fn shortest(&self) -> u64 {
        self.low
    }

    #[inline]
    pub(super) fn draw(&self, draws: &mut Draws) -> u64 {
        let Some(times) = self.other else {
            let share = u128::from(draws.next_u64()) * u128::from(self.range);
            return self.low + (share >> 64) as u64;
        };
        let time;
        (time, *draws) = draw_from(times, *draws);
        (time + self.overhead)
            .min(END_OF_TIME)
            .picos()
            .max(self.low)
    }
}

/// It takes the state by value, so that the usual path can keep that in a register.
#[cold]
#[inline(never)]
fn draw_from(times: &Distribution, mut draws: Draws) -> (Time, Draws) {
    (times.draw(&mut draws), draws)
}
