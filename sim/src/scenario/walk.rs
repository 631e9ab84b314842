//! The ways to go through a job's steps: as they are done, and as they are written.

use std::slice;

use crate::{Device, Step};

/// How deep repeats and graphs may be nested.
pub(super) const MAX_DEPTH: usize = 16;

/// The steps in the order in which they are done, with repeats unrolled. A graph is one step.
pub fn unrolled(steps: &[Step]) -> Unrolled<'_> {
    let frames = Vec::with_capacity(MAX_DEPTH + 1);
    let mut unrolled = Unrolled { frames };
    unrolled.start(steps);
    unrolled
}

/// Each step once, as it is written, but for the repeats themselves. A graph precedes its nodes.
pub fn written(steps: &[Step]) -> impl Iterator<Item = Written<'_>> {
    let mut lists: Vec<(slice::Iter<Step>, u64, _)> = vec![(steps.iter(), 1, None)];
    std::iter::from_fn(move || {
        loop {
            let &mut (ref mut list, times, graph) = lists.last_mut()?;
            match list.next() {
                None => drop(lists.pop()),
                Some(Step::Repeat { count, steps }) => {
                    lists.push((steps.iter(), times.saturating_mul(*count), graph));
                }
                Some(step) => {
                    lists
                        .extend((step.graph()).map(|(_, nodes)| (nodes.iter(), times, Some(step))));
                    return Some(Written { step, times, graph });
                }
            }
        }
    })
}

/// Of the [`written`] steps, those that the thread itself does: none of a graph's nodes.
pub fn on_host(steps: &[Step]) -> impl Iterator<Item = Written<'_>> {
    written(steps).filter(|it| it.graph.is_none() && it.times > 0)
}

/// Lets `change` edit every step, a repeat or a graph before what it holds.
pub fn edit(steps: &mut [Step], change: &mut impl FnMut(&mut Step)) {
    for step in steps {
        change(step);
        if let Some(inner) = step.inner_mut() {
            edit(inner, change);
        }
    }
}

/// A step, and where it stands among the others.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Written<'a> {
    /// Any step but a repeat.
    pub step: &'a Step,
    /// How often one job does it.
    pub times: u64,
    /// The graph that it is a node of.
    pub graph: Option<&'a Step>,
}

impl Written<'_> {
    /// The stream whose priority and partition it gets, where the step itself names `lane`.
    pub fn home(&self, lane: usize) -> usize {
        match self.graph {
            Some(&Step::Graph { stream, .. }) => stream,
            _ => lane,
        }
    }

    /// Whether it is a copy or a memset that runs on the SMs at priority 0, whatever its stream's.
    pub fn lacks_priority(&self, device: &Device) -> bool {
        matches!(self.graph, Some(Step::PriorityGraph { .. })) && device.has_kernel_for(self.step)
    }
}

/// The iterator that [`unrolled`] gives.
#[derive(Clone, Debug, Default)]
pub struct Unrolled<'a> {
    frames: Vec<Frame<'a>>,
}

#[derive(Clone, Debug)]
struct Frame<'a> {
    steps: &'a [Step],
    next: usize,
    rounds_left: u64,
}

impl<'a> Unrolled<'a> {
    /// Begins anew with these steps. One that [`unrolled`] gave never allocates again.
    pub fn start(&mut self, steps: &'a [Step]) {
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

impl<'a> Iterator for Unrolled<'a> {
    type Item = &'a Step;

    #[inline]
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

#[cfg(test)]
mod tests {
    use super::*;

    fn repeat(count: u64, steps: Vec<Step>) -> Step {
        Step::Repeat { count, steps }
    }

    /// Each step has a stream of its own, by which the tests know it.
    fn job() -> Vec<Step> {
        let launch = |stream| Step::Launch { kernel: 0, stream };
        let steps = vec![repeat(3, vec![launch(2)])];
        let graph = Step::Graph { stream: 1, steps };
        vec![
            repeat(2, vec![launch(0), repeat(2, vec![graph])]),
            repeat(0, vec![launch(3)]),
        ]
    }

    fn stream(step: &Step) -> usize {
        step.operation().unwrap().1
    }

    #[test]
    fn repeats_unroll_in_order_and_a_graph_stays_whole() {
        let streams = Vec::from_iter(unrolled(&job()).map(stream));
        assert_eq!(streams, [0, 1, 1, 0, 1, 1]);
    }

    #[test]
    fn a_written_step_knows_its_count_and_its_graph() {
        let job = job();
        let facts = |it: Written| (stream(it.step), it.times, it.graph.map(stream));
        let all = [(0, 2, None), (1, 4, None), (2, 12, Some(1)), (3, 0, None)];
        assert_eq!(Vec::from_iter(written(&job).map(facts)), all);
        assert_eq!(Vec::from_iter(on_host(&job).map(facts)), all[..2]);
    }
}
