//! The work that an operation has followed, so that a wait for it is blamed on what filled that wait.

use crate::{Obstacle, Time};

/// A stretch of time that went to one kernel, or to one stream's copies.
#[derive(Clone, Copy)]
struct Span {
    work: Obstacle,
    start: Time,
    end: Time,
}

/// A wait covers the end of a trail, so a span matters only if it is longer than all after it.
#[derive(Clone, Copy, Default)]
pub(in crate::engine) struct Trail {
    earlier: [Option<Span>; 2],
    last: Option<Span>,
}

impl Trail {
    pub(super) fn last(&self) -> Option<Obstacle> {
        self.last.map(|span| span.work)
    }

    /// Adds work that could start once it was `issued` and the rest had ended.
    pub(super) fn then(mut self, work: Obstacle, issued: Time, end: Time) -> Self {
        let mut start = issued;
        match self.last {
            Some(last) if last.work == work => start = last.start,
            Some(last) => {
                start = start.max(last.end);
                let is_longer = |it: &Span| it.end - it.start > last.end - last.start;
                let [longest, next] = self.earlier.map(|it| it.filter(is_longer));
                self.earlier = [longest.or(Some(last)), longest.and(next.or(Some(last)))];
            }
            None => {}
        }
        self.last = Some(Span { work, start, end });
        self
    }

    /// The work that took the most time from `since` on; of equals, the last.
    pub(in crate::engine) fn longest_since(&self, since: Time) -> Option<Obstacle> {
        let spans = self.earlier.iter().chain([&self.last]).flatten();
        let longest = spans.max_by_key(|span| span.end - span.start.max(since));
        longest.map(|span| span.work)
    }
}
