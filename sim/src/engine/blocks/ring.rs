//! **Rule: a block's shared memory is one piece of a ring, taken from the smallest hole that holds it.**
//!
//! So blocks of different sizes leave holes, and an SM can hold fewer of them than their sum
//! allows. Recording: `fragments`. Of the allocators that were replayed against recorded blocks,
//! this one was contradicted least: by about one placement in 1,300.
//!
//! The ring is kept in at most 255 granules, 1 KiB each on an H100, and sizes are rounded down to
//! them. The exact bytes are counted beside it.

/// The most granules in a ring. One bit more marks its end.
pub(super) const GRANULES: u32 = 255;

/// Which granules are in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Ring([u64; 4]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hole {
    pub(super) at: u32,
    pub(super) length: u32,
}

impl Ring {
    /// How many pieces of `piece` granules a ring of `size` still holds.
    pub(super) fn room(&self, size: u32, piece: u32) -> u32 {
        let mut room = 0;
        self.for_each_hole(size, |hole| {
            if hole.length >= piece {
                room += hole.length / piece;
            }
        });
        room
    }

    /// The smallest hole that holds `piece`, and of equal ones the first.
    #[inline]
    pub(super) fn best_fit(&self, size: u32, piece: u32) -> Hole {
        let mut best = Hole {
            at: 0,
            length: u32::MAX,
        };
        self.for_each_hole(size, |hole| {
            if (piece..best.length).contains(&hole.length) {
                best = hole;
            }
        });
        best
    }

    /// Takes free granules, or frees taken ones.
    #[inline]
    pub(super) fn flip(&mut self, size: u32, at: u32, length: u32) {
        let wrapped = (at + length).saturating_sub(size);
        let [a, b, c] = [at, at + length - wrapped, wrapped].map(below);
        for (word, bits) in self.0.iter_mut().enumerate() {
            *bits ^= a[word] ^ b[word] ^ c[word];
        }
    }

    #[inline]
    fn for_each_hole(&self, size: u32, mut visit: impl FnMut(Hole)) {
        let leading = self.next(0, true).min(size);
        if leading == size {
            return visit(Hole {
                at: 0,
                length: size,
            });
        }
        let mut at = self.next(leading, false);
        while at < size {
            let end = self.next(at, true);
            if end >= size {
                return visit(Hole {
                    at,
                    length: size - at + leading,
                });
            }
            visit(Hole {
                at,
                length: end - at,
            });
            at = self.next(end, false);
        }
        visit(Hole {
            at: 0,
            length: leading,
        });
    }

    /// The first granule from `from` on that is in use, or free.
    #[inline]
    fn next(&self, from: u32, used: bool) -> u32 {
        let (skipped, flip) = (below(from), if used { 0 } else { u64::MAX });
        let words: [u64; 4] = std::array::from_fn(|word| (self.0[word] ^ flip) & !skipped[word]);
        let [low, high] =
            [0, 2].map(|word| u128::from(words[word]) | u128::from(words[word + 1]) << 64);
        let in_high = 128 + (high | 1 << 127).trailing_zeros();
        std::hint::select_unpredictable(low == 0, in_high, low.trailing_zeros())
    }
}

/// The granules before `end`. A table has no branch to mispredict.
#[inline]
fn below(end: u32) -> &'static [u64; 4] {
    static MASKS: [[u64; 4]; 256] = {
        let (mut masks, mut end) = ([[0; 4]; 256], 1);
        while end < 256 {
            masks[end] = masks[end - 1];
            masks[end][(end - 1) / 64] |= 1 << ((end - 1) % 64);
            end += 1;
        }
        masks
    };
    &MASKS[end as usize % 256]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_holes_at_the_two_ends_are_one() {
        let mut ring = Ring::default();
        ring.flip(196, 49, 98);
        assert_eq!(
            ring.best_fit(196, 65),
            Hole {
                at: 147,
                length: 98
            }
        );
        ring.flip(196, 147, 65);
        assert_eq!(ring.best_fit(196, 1), Hole { at: 16, length: 33 });
    }

    #[test]
    fn two_holes_hold_less_than_their_sum() {
        let mut ring = Ring::default();
        ring.flip(196, 0, 49);
        ring.flip(196, 98, 49);
        assert_eq!((ring.room(196, 49), ring.room(196, 65)), (2, 0));
    }

    #[test]
    fn a_piece_goes_to_the_smallest_hole_that_holds_it() {
        let mut ring = Ring::default();
        for (at, length) in [(0, 10), (100, 10), (113, 10), (140, 88)] {
            ring.flip(228, at, length);
        }
        assert_eq!(
            ring.best_fit(228, 5),
            Hole {
                at: 123,
                length: 17
            }
        );
    }
}
