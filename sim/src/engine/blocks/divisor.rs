//! Division by a size that is known beforehand.

/// Divides by multiplying, which is several times faster. It is exact below 2 to the 31st.
#[derive(Clone, Copy, Debug)]
pub(super) struct Divisor(u64);

impl Divisor {
    pub(super) fn new(size: u32) -> Self {
        Self((1_u64 << 63).div_ceil(size.max(1).into()))
    }

    #[inline]
    pub(super) fn times_in(self, amount: u32) -> u32 {
        ((u128::from(u64::from(amount) * 2) * u128::from(self.0)) >> 64) as u32
    }
}
