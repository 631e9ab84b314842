//! **Rule: a block goes to the SM that could hold the most further blocks of its kernel.**
//!
//! A cluster goes whole to the GPC with the most room, and its blocks follow the same rule there.
//! Recordings: `place-*`, `cluster-*`.
//!
//! Ties go to the lowest SM number here. The hardware has a nearly fixed order of its own, so the
//! model's SM numbers are not the GPU's.

use std::ops::Range;

use super::sm::{Shape, Sm};

/// A number of blocks for each of some neighbouring SMs, which are all in the same state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) first: usize,
    pub(super) sms: u32,
    pub(super) each: u32,
}

impl Span {
    pub(super) fn range(&self) -> Range<usize> {
        self.first..self.first + self.sms as usize
    }
}

/// Decides where blocks go, many at a time. It keeps its buffers between calls.
#[derive(Default)]
pub(super) struct Placer {
    rooms: Vec<Span>,
    pub(super) chosen: Vec<Span>,
}

impl Placer {
    /// Chooses SMs within `range` for up to `wanted` blocks, and says for how many.
    pub(super) fn blocks(
        &mut self,
        sms: &[Sm],
        range: Range<usize>,
        shape: &Shape,
        wanted: u32,
    ) -> u32 {
        self.chosen.clear();
        let count = self.survey(sms, range, shape).min(wanted);
        self.fill(count);
        count
    }

    /// The same for a kernel whose blocks go in clusters of `size`.
    pub(super) fn clusters(
        &mut self,
        sms: &[Sm],
        gpcs: &[Range<usize>],
        shape: &Shape,
        size: u32,
        wanted: u32,
    ) -> u32 {
        self.chosen.clear();
        let rooms: Vec<u32> = gpcs
            .iter()
            .map(|gpc| self.survey(sms, gpc.clone(), shape))
            .collect();
        let mut left = rooms.clone();
        let mut count = 0;
        while count < wanted {
            match left.iter_mut().rev().max_by_key(|room| **room) {
                Some(room) if *room >= size => *room -= size,
                _ => break,
            }
            count += size;
        }
        for ((gpc, room), left) in gpcs.iter().zip(rooms).zip(left) {
            if left < room {
                self.survey(sms, gpc.clone(), shape);
                self.fill(room - left);
            }
        }
        count
    }

    /// Lists the room on each run of equal SMs, and gives its sum.
    #[inline]
    fn survey(&mut self, sms: &[Sm], range: Range<usize>, shape: &Shape) -> u32 {
        self.rooms.clear();
        let (mut first, mut total) = (range.start, 0);
        for run in sms[range].chunk_by(|a, b| a == b) {
            let each = run[0].room(shape);
            if each > 0 {
                self.rooms.push(Span {
                    first,
                    sms: run.len() as u32,
                    each,
                });
                total += each * run.len() as u32;
            }
            first += run.len();
        }
        total
    }

    /// Gives `count` blocks to the surveyed SMs, as placing them one by one would: every SM's room
    /// is cut down to one level, and the first SMs that reach that level take one block more.
    #[inline]
    fn fill(&mut self, count: u32) {
        let above = |level: u32| -> u32 {
            self.rooms
                .iter()
                .map(|room| room.each.saturating_sub(level) * room.sms)
                .sum()
        };
        let mut level = 0;
        let mut taken = above(0);
        while taken > count {
            level += 1;
            taken = above(level);
        }
        let mut extra = count - taken;
        for room in self.rooms.iter().filter(|room| room.each >= level) {
            let (each, more) = (room.each - level, extra.min(room.sms));
            extra -= more;
            if more > 0 {
                self.chosen.push(Span {
                    first: room.first,
                    sms: more,
                    each: each + 1,
                });
            }
            if each > 0 && more < room.sms {
                self.chosen.push(Span {
                    first: room.first + more as usize,
                    sms: room.sms - more,
                    each,
                });
            }
        }
    }
}
