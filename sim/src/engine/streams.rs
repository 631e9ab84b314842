//! The GPU's front end: from a thread's call to the block scheduler or a copy engine.

mod active;
mod copies;
mod driver_kernels;
mod floods;
mod graphs;
mod order;
mod queues;
mod residency;

pub(super) use active::Active;
pub(super) use copies::CopyEngines;
pub(super) use driver_kernels::Kernels;
pub(super) use floods::Unnoticed;
pub(super) use order::Latest;
pub(super) use queues::Queues;
pub(super) use residency::Residency;

use super::Engine;
use super::blocks::Scheduler;
use super::operations::{Action, Op, OpId};
use super::path::Path;
use super::timers::Timer;
use crate::{OperationKind, Step};

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    /// The operation that a step issues, if it issues one.
    pub(super) fn operation_for(&self, step: &'a Step, task: usize, path: &Path) -> Option<Op<'a>> {
        let launch = |kernel, dependent| Action::Kernel { kernel, dependent };
        let drivers = || {
            self.kernels
                .for_step(step)
                .map(|kernel| launch(kernel, false))
        };
        let (kind, stream) = step.operation()?;
        let action = match *step {
            Step::Launch { kernel, .. } => launch(kernel, false),
            Step::DependentLaunch { kernel, .. } => launch(kernel, true),
            Step::Copy(copy) => drivers().unwrap_or(Action::Copy(copy)),
            Step::Memset { .. } => drivers().unwrap_or(Action::Fill),
            Step::Graph { ref steps, .. } | Step::PriorityGraph { ref steps, .. } => {
                Action::Graph {
                    steps,
                    node_priority: matches!(step, Step::PriorityGraph { .. }),
                }
            }
            _ => Action::Mark,
        };
        let is_queued = match action {
            Action::Copy(_) | Action::Fill => false,
            Action::Mark => self.notes_time(kind),
            _ => true,
        };
        Some(Op {
            action,
            kind,
            task,
            stream,
            home: stream,
            in_graph: false,
            queue: is_queued.then(|| self.queues.of_stream(stream)),
            blockers: 0,
            ready: false,
            parked: false,
            launch: None,
            placed: false,
            record: None,
            path: *path,
            follows: None,
            seed: 0,
        })
    }

    fn notes_time(&self, kind: OperationKind) -> bool {
        matches!(kind, OperationKind::Record(event) if self.scenario.timed_events.contains(&event))
    }

    /// Hands an operation that is ready, and past its queue, to whatever carries it out.
    fn start(&mut self, id: OpId) {
        self.ops[id].path.spend(crate::Part::Launch, self.now);
        match self.ops[id].action {
            Action::Kernel { .. } => self.start_kernel(id),
            Action::Copy(copy) => self.start_copy(id, &copy),
            Action::Fill => self
                .timers
                .set(self.now + self.device.copy.latency, Timer::Filled(id)),
            Action::Graph {
                steps,
                node_priority,
            } => self.start_graph(id, steps, node_priority),
            Action::Mark | Action::Join => self.finish(id),
        }
    }
}
