//! Questions about a task's steps.

use smsched_sim::{Direction, OperationKind, Step};

/// Calls `visit` for each step that is no repeat, with how often it is done. Enters no graph.
pub(crate) fn each_step<'a>(steps: &'a [Step], visit: &mut impl FnMut(&'a Step, u64)) {
    fn walk<'a>(steps: &'a [Step], times: u64, visit: &mut impl FnMut(&'a Step, u64)) {
        for step in steps {
            match step {
                Step::Repeat { count: 0, .. } => {}
                Step::Repeat { count, steps } => walk(steps, times.saturating_mul(*count), visit),
                _ => visit(step, times),
            }
        }
    }
    walk(steps, 1, visit);
}

/// The steps in the order in which they are done, or `None` where they are more than `limit`.
pub(crate) fn unrolled(steps: &[Step], limit: usize) -> Option<Vec<&Step>> {
    let mut all = Vec::new();
    for step in steps {
        match step {
            Step::Repeat { count, steps } => {
                let body = unrolled(steps, limit)?;
                let length = body.len().checked_mul(usize::try_from(*count).ok()?)?;
                all.extend(body.iter().cycle().take(length.min(limit + 1)));
            }
            _ => all.push(step),
        }
        if all.len() > limit {
            return None;
        }
    }
    Some(all)
}

/// The operation that a step gives to a stream, and that stream.
pub(crate) fn operation(step: &Step) -> Option<(OperationKind, usize)> {
    Some(match *step {
        Step::Launch { kernel, stream } => (OperationKind::Kernel(kernel), stream),
        Step::DependentLaunch { kernel, stream } => {
            (OperationKind::DependentKernel(kernel), stream)
        }
        Step::Copy(transfer) => (OperationKind::Copy(transfer.direction), transfer.stream),
        Step::Memset { stream, .. } => (OperationKind::Memset, stream),
        Step::Record { event, stream } => (OperationKind::Record(event), stream),
        Step::Wait { event, stream } => (OperationKind::Wait(event), stream),
        Step::Graph { stream, .. } | Step::PriorityGraph { stream, .. } => {
            (OperationKind::Graph, stream)
        }
        _ => return None,
    })
}

/// The streams that a job has used and not yet waited for when its steps are done.
pub(crate) fn closing_waits(steps: &[Step]) -> Vec<usize> {
    let mut pending = Vec::new();
    each_step(steps, &mut |step, _| match (step, operation(step)) {
        (Step::SyncDevice, _) => pending.clear(),
        (Step::Sync(synced), _) => pending.retain(|stream| stream != synced),
        (Step::Copy(copy), _) if copy.blocking => pending.retain(|stream| *stream != copy.stream),
        (_, Some((_, stream))) if !pending.contains(&stream) => pending.push(stream),
        _ => {}
    });
    pending
}

/// The bytes that a task's copies and memsets need.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct BufferSizes {
    pub(crate) device: u64,
    pub(crate) pinned: u64,
    pub(crate) pageable: u64,
}

impl BufferSizes {
    pub(crate) fn of(steps: &[Step]) -> Self {
        let mut sizes = Self::default();
        sizes.grow_for(steps);
        sizes
    }

    fn grow_for(&mut self, steps: &[Step]) {
        each_step(steps, &mut |step, _| match step {
            Step::Graph { steps, .. } | Step::PriorityGraph { steps, .. } => self.grow_for(steps),
            Step::Memset { bytes, .. } => self.device = self.device.max(*bytes),
            Step::Copy(copy) if copy.direction == Direction::OnDevice => {
                self.device = self.device.max(copy.bytes.saturating_mul(2));
            }
            Step::Copy(copy) => {
                self.device = self.device.max(copy.bytes);
                let host = if copy.pageable {
                    &mut self.pageable
                } else {
                    &mut self.pinned
                };
                *host = copy.bytes.max(*host);
            }
            _ => {}
        });
    }
}

#[cfg(test)]
mod tests {
    use smsched_sim::Transfer;

    use super::*;

    fn launch(stream: usize) -> Step {
        Step::Launch { kernel: 0, stream }
    }

    fn repeat(count: u64, steps: Vec<Step>) -> Step {
        Step::Repeat { count, steps }
    }

    #[test]
    fn a_job_closes_by_waiting_only_for_streams_with_work_since_their_last_wait() {
        let synced = repeat(3, vec![launch(1), Step::Sync(1)]);
        assert_eq!(
            closing_waits(&[launch(2), synced, launch(0), launch(2)]),
            [2, 0]
        );
        assert_eq!(
            closing_waits(&[launch(0), Step::SyncDevice, launch(1)]),
            [1]
        );
        assert_eq!(
            closing_waits(&[launch(0), repeat(0, vec![Step::Sync(0)])]),
            [0]
        );
        let mut copy = Transfer::new(8, Direction::ToHost, 0);
        copy.blocking = true;
        assert!(closing_waits(&[launch(0), Step::Copy(copy)]).is_empty());
    }

    #[test]
    fn repeats_unroll_in_order_and_only_up_to_the_limit() {
        let steps = [repeat(2, vec![launch(0), repeat(2, vec![launch(1)])])];
        let streams = unrolled(&steps, 6).unwrap().into_iter();
        let streams: Vec<_> = streams.map(|step| operation(step).unwrap().1).collect();
        assert_eq!(streams, [0, 1, 1, 0, 1, 1]);
        assert_eq!(unrolled(&steps, 5), None);
        assert_eq!(unrolled(&[repeat(u64::MAX, steps.to_vec())], 100), None);
    }

    #[test]
    fn buffers_fit_the_largest_copy_of_each_kind_in_graphs_too() {
        let mut pageable = Transfer::new(7, Direction::ToHost, 0);
        pageable.pageable = true;
        let steps = vec![Step::Copy(Transfer::new(50, Direction::OnDevice, 0))];
        let sizes = BufferSizes::of(&[
            Step::Copy(Transfer::new(60, Direction::ToDevice, 0)),
            Step::Copy(pageable),
            Step::Graph { stream: 0, steps },
        ]);
        assert_eq!((sizes.device, sizes.pinned, sizes.pageable), (100, 60, 7));
    }
}
