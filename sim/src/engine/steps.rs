//! Walks through steps, with their repeats unrolled.

use crate::Step;

#[derive(Default)]
pub(super) struct Cursor<'a> {
    frames: Vec<Frame<'a>>,
}

struct Frame<'a> {
    steps: &'a [Step],
    next: usize,
    rounds_left: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn start(&mut self, steps: &'a [Step]) {
        self.frames.clear();
        self.enter(steps, 1);
    }

    fn enter(&mut self, steps: &'a [Step], rounds: u64) {
        if rounds > 0 && !steps.is_empty() {
            self.frames.push(Frame {
                steps,
                next: 0,
                rounds_left: rounds - 1,
            });
        }
    }
}

/// Gives every step but the repeats themselves.
impl<'a> Iterator for Cursor<'a> {
    type Item = &'a Step;

    fn next(&mut self) -> Option<&'a Step> {
        loop {
            let frame = self.frames.last_mut()?;
            frame.next += 1;
            match frame.steps.get(frame.next - 1) {
                Some(Step::Repeat { count, steps }) => self.enter(steps, *count),
                Some(step) => return Some(step),
                None if frame.rounds_left > 0 => {
                    (frame.next, frame.rounds_left) = (0, frame.rounds_left - 1)
                }
                None => drop(self.frames.pop()),
            }
        }
    }
}

/// Calls `visit` once for each step as it is written, those in repeats and graphs too.
pub(crate) fn visit_all<'a>(steps: &'a [Step], visit: &mut impl FnMut(&'a Step)) {
    for step in steps {
        visit(step);
        if let Step::Repeat { steps, .. }
        | Step::Graph { steps, .. }
        | Step::PriorityGraph { steps, .. } = step
        {
            visit_all(steps, visit);
        }
    }
}
