//! **Rule: an operation starts when all that it follows has ended, after a short gap.**
//!
//! It follows the one before it in its stream; a wait also follows its event's latest record; and
//! the legacy default stream and the blocking streams follow each other. A dependent launch may
//! place its blocks as soon as its predecessor has placed all of its own.
//! Recordings: `chain-queued`, `events`, `default-stream`, `dependent-chain`.

use super::Streams;
use crate::engine::world::{Action, Op, OpId, Timer, Waiter, World};
use crate::{OperationKind, Part, Scenario, StreamKind, Time};

/// The latest operation of each stream and the latest record of each event.
pub(super) struct Latest {
    pub(super) of_stream: Vec<Option<OpId>>,
    pub(super) of_event: Vec<Option<OpId>>,
}

impl Latest {
    pub(super) fn new(scenario: &Scenario) -> Self {
        Self {
            of_stream: vec![None; scenario.streams.len()],
            of_event: vec![None; scenario.events.len()],
        }
    }
}

impl<'a> Streams<'a> {
    /// Appends an operation to its stream, or to its branch of the graph that is being issued.
    pub(super) fn append(&mut self, world: &mut World<'a>, id: OpId) {
        let op = &world.ops[id];
        let (stream, action, kind, in_graph) = (op.stream, op.action, op.kind, op.in_graph);
        let latest = if in_graph {
            &mut self.graph_latest
        } else {
            &mut self.latest
        };
        let previous = world.ops.unfinished(latest.of_stream[stream].replace(id));
        match kind {
            OperationKind::Record(event) => latest.of_event[event] = Some(id),
            OperationKind::Wait(event) => world.ops.order(latest.of_event[event], id),
            _ => {}
        }
        match (action, previous) {
            (
                Action::Kernel {
                    dependent: true, ..
                },
                Some(previous),
            ) if matches!(world.ops[previous].action, Action::Kernel { .. }) => {
                world.ops.waiters(previous).push(Waiter::Dependent(id));
                world.ops[id].parked = true;
                world.ops[id].blockers += u32::from(!world.ops[previous].placed);
            }
            _ => world.ops.order(previous, id),
        }
        if !in_graph {
            self.active.insert(stream);
            self.order_with_default_stream(world, id, previous);
        }
        set_ready_timer(world, id);
    }

    /// `previous` is the unfinished operation before `id` in its stream.
    fn order_with_default_stream(
        &mut self,
        world: &mut World<'a>,
        id: OpId,
        previous: Option<OpId>,
    ) {
        let Some(default) = self.default else {
            return;
        };
        let Op { stream, task, .. } = world.ops[id];
        let streams = &world.scenario.streams;
        match streams[stream].kind {
            StreamKind::NonBlocking => {}
            StreamKind::Blocking => {
                self.since_default.insert(stream);
                world.ops.order(self.latest.of_stream[default], id);
            }
            StreamKind::Default => {
                // A kernel of its own task that it waits for in full outlasts all the earlier work.
                let shields =
                    |op: &Op| op.task == task && matches!(op.action, Action::Kernel { .. });
                let is_shielded =
                    previous.is_some_and(|it| shields(&world.ops[it])) && !world.ops[id].parked;
                let candidates = if is_shielded {
                    &mut self.since_default
                } else {
                    &mut self.active
                };
                for other in candidates.unfinished(&self.latest.of_stream, &world.ops) {
                    if streams[world.ops[other].stream].kind == StreamKind::Blocking {
                        world.ops.order(Some(other), id);
                    }
                }
                self.since_default.clear();
            }
        }
    }

    /// Tells an operation that one which it follows has ended.
    pub(in crate::engine) fn unblock(&self, world: &mut World<'a>, ended: OpId, next: OpId) {
        let ready = world.now + self.gap(world, ended, next);
        if ready >= world.ops[next].path.until() {
            world.ops.hand_on(ended, next, world.now);
            world.ops[next].path.spend(Part::Launch, ready);
        }
        world.ops[next].blockers -= 1;
        set_ready_timer(world, next);
        if world.ops[next].blockers == 0 {
            world.keep_busy(next, world.ops[next].path.until());
        }
    }

    /// From one operation's end to the moment when the next may go ahead.
    fn gap(&self, world: &World<'a>, ended: OpId, next: OpId) -> Time {
        let (costs, ended, next) = (&world.device.dispatch, &world.ops[ended], &world.ops[next]);
        let on_engine = |action| matches!(action, Action::Copy(_) | Action::Fill);
        let between_engines = on_engine(ended.action) || on_engine(next.action);
        let is_kernel = |op: &Op| {
            matches!(
                op.action,
                Action::Kernel { .. } | Action::Graph { .. } | Action::Join
            )
        };
        let changes_unit = (ended.engine(&world.device.copy).is_some() && is_kernel(next))
            || (is_kernel(ended) && next.engine(&world.device.copy).is_some());
        let gap = match next.action {
            Action::Join => return Time::ZERO,
            Action::Mark if next.in_graph => return Time::ZERO,
            Action::Mark if next.is_small_command() => {
                return costs.event_gap
                    + costs.timing_gap
                    + self.queues.turns(next.queue, true, world);
            }
            Action::Mark => return costs.event_gap,
            _ if between_engines && next.in_graph => world.device.copy.graph_gap,
            _ if changes_unit => world.device.copy.gap + world.device.copy.handover,
            _ if between_engines => world.device.copy.gap,
            _ if next.in_graph => costs.graph_gap,
            _ => costs.stream_gap,
        };
        gap + self.queues.turns(next.queue, true, world) - costs.refill_gap
    }
}

pub(super) fn set_ready_timer(world: &mut World, id: OpId) {
    if world.ops[id].blockers == 0 {
        fetch(world, id);
        world
            .timers
            .set(world.ops[id].path.until().max(world.now), Timer::Ready(id));
    }
}

/// A kernel's description, code and arguments come from memory, and late where that is busy.
fn fetch(world: &mut World, id: OpId) {
    let (op, memory) = (&mut world.ops[id], &world.device.memory);
    let trips = match op.action {
        Action::Kernel { .. } if op.in_graph => memory.graph_start_trips,
        Action::Kernel { .. } => memory.start_trips,
        _ => return,
    };
    let delay = world.memory_delay.scaled(trips);
    op.path.spend(Part::Contention, op.path.until() + delay);
}

/// Lets the dependent launch behind a kernel go ahead, now that its last block is placed.
pub(in crate::engine) fn place_dependents(world: &mut World, id: OpId) {
    world.ops[id].placed = true;
    for index in 0..world.ops.waiters(id).len() {
        if let Waiter::Dependent(dependent) = world.ops.waiters(id)[index] {
            let op = &mut world.ops[dependent];
            op.blockers -= 1;
            if op.blockers == 0 {
                let costs = &world.device.dispatch;
                let ready = (op.path.until()).max(world.now + costs.refill_gap + costs.trigger_gap);
                world.timers.set(ready, Timer::Ready(dependent));
            }
        }
    }
}

/// Tells a dependent launch that the kernel before it has ended.
pub(in crate::engine) fn resume_dependent(world: &mut World, ended: OpId, next: OpId) {
    world.ops[next].parked = false;
    if world.now >= world.ops[next].path.until() {
        world.ops.hand_on(ended, next, world.now);
    }
}
