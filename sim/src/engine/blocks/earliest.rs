//! The earliest of a fixed number of times, which change one at a time.

/// A tournament tree. Of equal times, the lowest index wins.
pub(super) struct Earliest(Vec<(f64, u32)>);

impl Earliest {
    pub(super) fn among(count: usize) -> Self {
        Self(vec![(f64::INFINITY, 0); 2 * count.next_power_of_two()])
    }

    /// The earliest time and its index. The time is infinite where none is set.
    #[inline]
    pub(super) fn get(&self) -> (f64, usize) {
        (self.0[1].0, self.0[1].1 as usize)
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, time: f64) {
        let mut node = self.0.len() / 2 + index;
        self.0[node] = (time, index as u32);
        while node > 1 {
            let (left, right) = (self.0[node & !1], self.0[node | 1]);
            let winner = if right.0 < left.0 { right } else { left };
            node /= 2;
            if self.0[node] == winner {
                break;
            }
            self.0[node] = winner;
        }
    }
}
