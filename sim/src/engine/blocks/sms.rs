//! The state of every SM, kept once for each run of neighbours that are alike.

use std::ops::{Index, Range};

use super::sm::Sm;

pub(super) struct Sms {
    /// A run's state stands at its first SM; the others' are stale.
    states: Vec<Sm>,
    /// A bit for each SM that begins a run, and one past the last SM.
    firsts: Vec<u64>,
}

impl Sms {
    pub(super) fn new(state: Sm, count: usize) -> Self {
        let mut firsts = vec![0; count / 64 + 1];
        firsts[0] = 1;
        firsts[count / 64] |= 1 << (count % 64);
        Self {
            states: vec![state; count],
            firsts,
        }
    }

    /// One SM's state, to change.
    #[inline(always)]
    pub(super) fn one(&mut self, sm: usize) -> &mut Sm {
        self.split(sm);
        self.split(sm + 1);
        &mut self.states[sm]
    }

    /// Makes the same change to each of these SMs.
    #[inline(always)]
    pub(super) fn change(&mut self, range: Range<usize>, mut change: impl FnMut(&mut Sm)) {
        self.split(range.start);
        self.split(range.end);
        if range.len() == 1 {
            return change(&mut self.states[range.start]);
        }
        let mut first = range.start;
        while first < range.end {
            change(&mut self.states[first]);
            first = self.end_of_run(first);
        }
    }

    /// Visits the longest runs that there are within `range`, joining those that have become alike.
    #[inline]
    pub(super) fn visit(&mut self, range: Range<usize>, mut visit: impl FnMut(Range<usize>, &Sm)) {
        self.split(range.start);
        self.split(range.end);
        let mut first = range.start;
        while first < range.end {
            let mut end = self.end_of_run(first);
            while end < range.end && self.states[end] == self.states[first] {
                self.firsts[end / 64] &= !(1 << (end % 64));
                end = self.end_of_run(end);
            }
            visit(first..end, &self.states[first]);
            first = end;
        }
    }

    #[inline(always)]
    fn split(&mut self, at: usize) {
        if self.firsts[at / 64] >> (at % 64) & 1 == 0 {
            self.states[at] = self[at];
            self.firsts[at / 64] |= 1 << (at % 64);
        }
    }

    #[inline]
    fn end_of_run(&self, sm: usize) -> usize {
        let mut word = sm / 64;
        let mut later = self.firsts[word] & !1 << (sm % 64);
        while later == 0 {
            word += 1;
            later = self.firsts[word];
        }
        word * 64 + later.trailing_zeros() as usize
    }
}

impl Index<usize> for Sms {
    type Output = Sm;

    fn index(&self, sm: usize) -> &Sm {
        let mut word = sm / 64;
        let mut earlier = self.firsts[word] & u64::MAX >> (63 - sm % 64);
        while earlier == 0 {
            word -= 1;
            earlier = self.firsts[word];
        }
        &self.states[word * 64 + earlier.ilog2() as usize]
    }
}
