//! The state of every SM, kept once for each run of neighbours that are alike.

use std::iter::successors;
use std::ops::Range;

use super::sm::Sm;

pub(super) struct Sms {
    /// A run stands at its first SM. The others' states are stale.
    runs: Vec<Run>,
    /// A bit for each SM that begins a run.
    firsts: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Run {
    state: Sm,
    /// Zero where no run begins.
    length: usize,
}

impl Sms {
    pub(super) fn new(state: Sm, count: usize) -> Self {
        let mut runs = vec![Run { state, length: 0 }; count];
        let mut firsts = vec![0; count.div_ceil(64)];
        (runs[0].length, firsts[0]) = (count, 1);
        Self { runs, firsts }
    }

    /// The one state of these SMs, which must be in one run, to change.
    #[inline]
    pub(super) fn alike(&mut self, first: usize, count: usize) -> &mut Sm {
        if self.runs[first].length != count {
            return self.set_apart(first, count);
        }
        &mut self.runs[first].state
    }

    #[inline(never)]
    fn set_apart(&mut self, first: usize, count: usize) -> &mut Sm {
        self.split(first);
        self.split(first + count);
        &mut self.runs[first].state
    }

    /// Makes the same change to each of these SMs.
    #[inline]
    pub(super) fn change(&mut self, range: Range<usize>, mut change: impl FnMut(&mut Sm)) {
        self.split(range.start);
        self.split(range.end);
        let mut first = range.start;
        while first < range.end {
            let run = &mut self.runs[first];
            change(&mut run.state);
            first += run.length;
        }
    }

    /// Visits the longest runs that there are within `range`, joining those that have become alike.
    #[inline]
    pub(super) fn visit(&mut self, range: Range<usize>, mut visit: impl FnMut(Range<usize>, &Sm)) {
        self.split(range.start);
        self.split(range.end);
        let mut rest = &mut self.runs[range.clone()];
        while let Some((run, later)) = rest.split_first_mut() {
            let first = range.end - later.len() - 1;
            while let Some(next) = later.get_mut(run.length - 1)
                && next.state == run.state
            {
                let at = first + run.length;
                self.firsts[at / 64] &= !(1 << (at % 64));
                run.length += std::mem::take(&mut next.length);
            }
            visit(first..first + run.length, &run.state);
            rest = &mut later[run.length - 1..];
        }
    }

    pub(super) fn are_one_run(&self, a: usize, b: usize) -> bool {
        self.first_of(a) == self.first_of(b)
    }

    #[inline]
    fn split(&mut self, at: usize) {
        if self.runs.get(at).is_some_and(|run| run.length == 0) {
            let first = self.first_of(at);
            let Run { state, length } = self.runs[first];
            self.runs[first].length = at - first;
            let length = first + length - at;
            self.runs[at] = Run { state, length };
            self.firsts[at / 64] |= 1 << (at % 64);
        }
    }

    #[inline]
    fn first_of(&self, sm: usize) -> usize {
        let mut word = sm / 64;
        let mut earlier = self.firsts[word] & u64::MAX >> (63 - sm % 64);
        while earlier == 0 {
            word -= 1;
            earlier = self.firsts[word];
        }
        word * 64 + earlier.ilog2() as usize
    }
}

/// A way to look at SMs, which the slow twin has too.
pub(super) trait States {
    /// Each state that these SMs are in, in their order, at least once.
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = &Sm>;
}

impl States for Sms {
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = &Sm> {
        let first = (!range.is_empty()).then(|| self.first_of(range.start));
        let next = move |&first: &usize| {
            Some(first + self.runs[first].length).filter(|&next| next < range.end)
        };
        successors(first, next).map(|first| &self.runs[first].state)
    }
}
