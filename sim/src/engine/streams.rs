//! The way from a thread's call to the moment when its operation may start: streams, events, graphs
//! and hardware queues.

mod active;
mod graphs;
mod order;
mod queues;

use self::active::Active;
use self::order::Latest;
pub(super) use self::order::{place_dependents, resume_dependent};
use self::queues::Queues;
use super::world::{Action, Op, OpId, Path, Timer, Trail, World};
use crate::device::Kernels;
use crate::{OperationKind, Part, Step, StreamKind, Time};

pub(super) struct Streams<'a> {
    kernels: &'a Kernels,
    /// The legacy default stream.
    pub(super) default: Option<usize>,
    pub(super) queues: Queues,
    latest: Latest,
    /// The same for the branches of the graph whose nodes are being issued.
    graph_latest: Latest,
    /// The streams that may have unfinished work.
    active: Active,
    /// The blocking streams that have been given work since the default stream last was.
    since_default: Active,
    /// When an operation last ended: of each stream, of any, and of any that is not non-blocking.
    last_end: Vec<Time>,
    last_end_of_any: Time,
    last_blocking_end: Time,
}

/// What a thread can wait for.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    Stream(usize),
    Event(usize),
    Device,
}

impl<'a> Streams<'a> {
    /// Those of one process.
    pub(super) fn new(world: &World, process: usize, kernels: &'a Kernels) -> Self {
        let (scenario, streams) = (world.scenario, &world.scenario.streams);
        let mut owned = streams.iter().zip(&world.processes.of_stream);
        Self {
            kernels,
            default: owned
                .position(|(it, &owner)| it.kind == StreamKind::Default && owner == process),
            queues: Queues::new(scenario),
            latest: Latest::new(scenario),
            graph_latest: Latest::new(scenario),
            active: Active::among(streams.len()),
            since_default: Active::among(streams.len()),
            last_end: vec![Time::ZERO; streams.len()],
            last_end_of_any: Time::ZERO,
            last_blocking_end: Time::ZERO,
        }
    }

    /// The operation that a step issues, if it issues one.
    pub(super) fn operation_for(
        &self,
        world: &World<'a>,
        step: &'a Step,
        task: usize,
        path: &Path,
    ) -> Option<Op<'a>> {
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
            Action::Mark => {
                matches!(kind, OperationKind::Record(event) if world.scenario.timed_events.contains(&event))
            }
            _ => true,
        };
        Some(Op {
            action,
            kind,
            task,
            stream,
            home: stream,
            in_graph: false,
            lacks_priority: false,
            queue: is_queued.then(|| self.queues.of_stream(stream)),
            issued: Time::ZERO,
            blockers: 0,
            ready: false,
            parked: false,
            launch: None,
            placed: false,
            record: None,
            path: *path,
            follows: Trail::default(),
            seed: 0,
        })
    }

    /// Takes an operation whose call returns at this time.
    pub(super) fn issue(&mut self, world: &mut World<'a>, mut op: Op<'a>, returned: Time) {
        let costs = &world.device.dispatch;
        let delay = match op.action {
            Action::Graph { .. } => costs.graph_delay,
            _ => costs.launch_delay,
        };
        let delay = delay + self.queues.turns(op.queue, false, world);
        (op.path).spend(Part::Launch, returned + (delay - costs.refill_gap));
        op.issued = returned;
        let (queue, stream) = (op.queue, op.stream);
        let id = world.ops.insert(op);
        if let Some(queue) = queue {
            self.queues.push(world, queue, stream, id);
            if world.takes_turns {
                world.timers.set(returned, Timer::Queued(id));
            }
        }
        self.append(world, id);
    }

    /// Gives `each` the unfinished operations that a wait is for, and says when its work last ended.
    pub(super) fn unfinished(
        &mut self,
        world: &mut World,
        awaited: Awaited,
        mut each: impl FnMut(&mut World, OpId),
    ) -> Option<Time> {
        let (latest, last_end) = match awaited {
            Awaited::Event(event) => (self.latest.of_event[event], None),
            Awaited::Stream(stream) if self.default != Some(stream) => {
                (self.latest.of_stream[stream], Some(self.last_end[stream]))
            }
            _ => {
                let is_all = matches!(awaited, Awaited::Device);
                for op in self.active.unfinished(&self.latest.of_stream, &world.ops) {
                    if is_all
                        || world.scenario.streams[world.ops[op].stream].kind
                            != StreamKind::NonBlocking
                    {
                        each(world, op);
                    }
                }
                let last_end = if is_all {
                    self.last_end_of_any
                } else {
                    self.last_blocking_end
                };
                return (!self.last_end.is_empty()).then_some(last_end);
            }
        };
        if let Some(op) = world.ops.unfinished(latest) {
            each(world, op);
        }
        last_end
    }

    /// Forgets an operation that has ended, once all that waited for it know.
    pub(super) fn retire(&mut self, world: &mut World, id: OpId) {
        let Op {
            stream,
            queue,
            in_graph,
            ..
        } = world.ops[id];
        if !in_graph {
            (self.last_end[stream], self.last_end_of_any) = (world.now, world.now);
            if world.scenario.streams[stream].kind != StreamKind::NonBlocking {
                self.last_blocking_end = world.now;
            }
        }
        if let Some(queue) = queue {
            self.queues.leave(world, queue, stream);
        }
        world.ops.remove(id);
    }
}
