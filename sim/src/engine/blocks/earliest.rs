//! The earliest of a fixed number of times, which change one at a time.

/// A tournament tree. Of equal times, the lowest index wins.
///
/// A node is a time's bits above its index, so that one comparison without a branch settles a match.
pub(super) struct Earliest(Vec<u128>);

fn node(time: f64, index: usize) -> u128 {
    u128::from(time.max(0.0).to_bits()) << 64 | index as u128
}

impl Earliest {
    pub(super) fn among(count: usize) -> Self {
        Self(vec![node(f64::INFINITY, 0); 2 * count.next_power_of_two()])
    }

    /// The earliest time and its index. The time is infinite where none is set.
    #[inline]
    pub(super) fn get(&self) -> (f64, usize) {
        (f64::from_bits((self.0[1] >> 64) as u64), self.0[1] as usize)
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, time: f64) {
        let (mut at, mut winner) = (self.0.len() / 2 + index, node(time, index));
        while at > 1 {
            self.0[at] = winner;
            let other = self.0[at ^ 1];
            winner = std::hint::select_unpredictable(other < winner, other, winner);
            at /= 2;
        }
        self.0[1] = winner;
    }
}
