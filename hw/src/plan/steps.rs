//! Questions about a task's steps.

use smsched_sim::walk::{self, Written};
use smsched_sim::{Direction, Step};

/// The streams that a job has used and not yet waited for when its steps are done.
pub(crate) fn closing_waits(steps: &[Step]) -> Vec<usize> {
    let mut pending = Vec::new();
    for Written { step, .. } in walk::on_host(steps) {
        match (step, step.operation()) {
            (Step::SyncDevice, _) => pending.clear(),
            (Step::Sync(synced), _) => pending.retain(|stream| stream != synced),
            (Step::Copy(copy), _) if copy.blocking => {
                pending.retain(|stream| *stream != copy.stream)
            }
            (_, Some((_, stream))) if !pending.contains(&stream) => pending.push(stream),
            _ => {}
        }
    }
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
        for it in walk::written(steps).filter(|it| it.times > 0) {
            sizes.grow_for(it.step);
        }
        sizes
    }

    fn grow_for(&mut self, step: &Step) {
        match step {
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
        }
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
