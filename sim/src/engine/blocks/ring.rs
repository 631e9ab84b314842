//! **Rule: a block's shared memory is one piece of a ring, taken from the smallest hole that holds it.**
//!
//! So blocks of different sizes leave holes, and an SM can hold fewer of them than their sum
//! allows. Recording: `fragments`. Of the allocators that were replayed against recorded blocks,
//! this one was contradicted least: by about one placement in 1,300.
//!
//! The ring is kept in at most 255 granules, 1 KiB each on an H100, and sizes are rounded down to
//! them. The exact bytes are counted beside it.

use super::divisor::Divisor;

/// The most granules in a ring.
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
    /// How many further pieces a ring of `size` holds.
    #[inline]
    pub(super) fn room(&self, size: u32, piece: Divisor) -> u32 {
        let mut room = 0;
        self.for_each_hole(size, |hole| room += piece.times_in(hole.length));
        room
    }

    /// The smallest hole that holds `piece`, and of equal ones the first.
    #[inline]
    pub(super) fn best_fit(&self, size: u32, piece: u32) -> Option<Hole> {
        // A hole that is too small wraps round to a great surplus.
        let mut best = u32::MAX;
        self.for_each_hole(size, |hole| {
            best = best.min(hole.length.wrapping_sub(piece) << 8 | hole.at);
        });
        let (surplus, at) = (best >> 8, best & 0xff);
        (surplus <= GRANULES).then(|| Hole {
            at: if at == size { 0 } else { at },
            length: piece + surplus,
        })
    }

    /// Whether the granules on both sides of a piece are in use.
    #[inline]
    pub(super) fn encloses(&self, size: u32, at: u32, length: u32) -> bool {
        let in_use = |granule: u32| {
            let granule = granule.min(granule.wrapping_sub(size));
            self.0[granule as usize / 64 % 4] >> (granule % 64)
        };
        in_use(at + size - 1) & in_use(at + length) & 1 == 1
    }

    /// Takes free granules, or frees taken ones.
    #[inline]
    pub(super) fn flip(&mut self, size: u32, at: u32, length: u32) {
        let end = at + length;
        if end > size {
            return self.flip_round_the_end(size, at, end - size);
        }
        self.flip_between(at, end);
    }

    #[inline(never)]
    fn flip_round_the_end(&mut self, size: u32, at: u32, end: u32) {
        self.flip_between(at, size);
        self.flip_between(0, end);
    }

    #[inline]
    fn flip_between(&mut self, from: u32, to: u32) {
        let (from, to) = (*below(from), *below(to));
        self.0 = std::array::from_fn(|word| self.0[word] ^ from[word] ^ to[word]);
    }

    /// The last hole goes round the end. It may be empty, or begin at `size`.
    #[inline]
    fn for_each_hole(&self, size: u32, visit: impl FnMut(Hole)) {
        let [a, b, c, d] = self.0;
        if size <= 64 && a >> 63 == 0 {
            return holes_between(size, Edges::new([a ^ a << 1]), visit);
        }
        let edges = |word: u64, before: u64| word ^ (word << 1 | before >> 63);
        let edges = [edges(a, 0), edges(b, a), edges(c, b), edges(d, c)];
        holes_between(size, Edges::new(edges), visit);
    }
}

/// The granules at which pieces begin and end, by turns. Taking one has no branch to mispredict.
struct Edges<const WORDS: usize> {
    bits: [u64; WORDS],
    words_left: u32,
}

impl<const WORDS: usize> Edges<WORDS> {
    #[inline]
    fn new(bits: [u64; WORDS]) -> Self {
        let marks = (0..WORDS).map(|word| u32::from(bits[word] != 0) << word);
        let words_left = marks.sum();
        Self { bits, words_left }
    }

    #[inline]
    fn take(&mut self) -> u32 {
        let word = self.words_left.trailing_zeros() as usize % WORDS;
        let bits = self.bits[word];
        self.bits[word] &= bits.wrapping_sub(1);
        self.words_left &= self.words_left - u32::from(self.bits[word] == 0);
        word as u32 * 64 + bits.trailing_zeros()
    }
}

#[inline]
fn holes_between<const WORDS: usize>(
    size: u32,
    mut edges: Edges<WORDS>,
    mut visit: impl FnMut(Hole),
) {
    let (mut leading, mut at) = (0, 0);
    if edges.words_left != 0 {
        (leading, at) = (edges.take(), edges.take());
    }
    while edges.words_left != 0 {
        let length = edges.take() - at;
        visit(Hole { at, length });
        at = edges.take();
    }
    visit(Hole {
        at,
        length: size - at + leading,
    });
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
            ring.best_fit(196, 65).unwrap(),
            Hole {
                at: 147,
                length: 98
            }
        );
        ring.flip(196, 147, 65);
        assert_eq!(ring.best_fit(196, 1), Some(Hole { at: 16, length: 33 }));
    }

    #[test]
    fn two_holes_hold_less_than_their_sum() {
        let mut ring = Ring::default();
        ring.flip(196, 0, 49);
        ring.flip(196, 98, 49);
        assert_eq!([49, 65].map(|it| ring.room(196, Divisor::new(it))), [2, 0]);
        assert_eq!(ring.best_fit(196, 65), None);
    }

    #[test]
    fn a_piece_goes_to_the_smallest_hole_that_holds_it() {
        let mut ring = Ring::default();
        for (at, length) in [(0, 10), (100, 10), (113, 10), (140, 88)] {
            ring.flip(228, at, length);
        }
        assert_eq!(
            ring.best_fit(228, 5).unwrap(),
            Hole {
                at: 123,
                length: 17
            }
        );
    }
}
