//! **Rule: an operation starts when all that it follows has ended, after a short gap.**
//!
//! It follows the one before it in its stream; a wait also follows its event's latest record; and
//! the legacy default stream and the blocking streams follow each other. A dependent launch may
//! place its blocks as soon as its predecessor has placed all of its own.
//! Recordings: `chain-queued`, `events`, `default-stream`, `dependent-chain`.

use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::{Action, Op, OpId, Waiter};
use crate::engine::timers::Timer;
use crate::{OperationKind, Part, Scenario, StreamKind, Time};

/// The latest operation of each stream and the latest record of each event.
pub(in crate::engine) struct Latest {
    pub(in crate::engine) of_stream: Vec<Option<OpId>>,
    pub(in crate::engine) of_event: Vec<Option<OpId>>,
}

impl Latest {
    pub(in crate::engine) fn new(scenario: &Scenario) -> Self {
        Self {
            of_stream: vec![None; scenario.streams.len()],
            of_event: vec![None; scenario.events.len()],
        }
    }
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    /// Appends an operation to its stream, or to its branch of the graph that is being issued.
    pub(in crate::engine) fn append(&mut self, id: OpId) {
        let op = &self.ops[id];
        let (stream, action, kind, in_graph) = (op.stream, op.action, op.kind, op.in_graph);
        let latest = if in_graph {
            &mut self.graph_latest
        } else {
            &mut self.latest
        };
        let previous = self.ops.unfinished(latest.of_stream[stream].replace(id));
        match kind {
            OperationKind::Record(event) => latest.of_event[event] = Some(id),
            OperationKind::Wait(event) => self.ops.order(latest.of_event[event], id),
            _ => {}
        }
        match (action, previous) {
            (
                Action::Kernel {
                    dependent: true, ..
                },
                Some(previous),
            ) if matches!(self.ops[previous].action, Action::Kernel { .. }) => {
                self.ops.waiters(previous).push(Waiter::Dependent(id));
                self.ops[id].parked = true;
                self.ops[id].blockers += u32::from(!self.ops[previous].placed);
            }
            _ => self.ops.order(previous, id),
        }
        if !in_graph {
            self.active.insert(stream);
            self.order_with_default_stream(id, previous);
        }
        self.set_ready_timer(id);
    }

    /// `previous` is the unfinished operation before `id` in its stream.
    fn order_with_default_stream(&mut self, id: OpId, previous: Option<OpId>) {
        let Some(default) = self.default_stream else {
            return;
        };
        let Op { stream, task, .. } = self.ops[id];
        let streams = &self.scenario.streams;
        match streams[stream].kind {
            StreamKind::NonBlocking => {}
            StreamKind::Blocking => {
                self.since_default.insert(stream);
                self.ops.order(self.latest.of_stream[default], id);
            }
            StreamKind::Default => {
                // A kernel of its own task that it waits for in full outlasts all the earlier work.
                let shields =
                    |op: &Op| op.task == task && matches!(op.action, Action::Kernel { .. });
                let is_shielded =
                    previous.is_some_and(|it| shields(&self.ops[it])) && !self.ops[id].parked;
                let candidates = if is_shielded {
                    &mut self.since_default
                } else {
                    &mut self.active
                };
                for other in candidates.unfinished(&self.latest.of_stream, &self.ops) {
                    if streams[self.ops[other].stream].kind == StreamKind::Blocking {
                        self.ops.order(Some(other), id);
                    }
                }
                self.since_default.clear();
            }
        }
    }

    pub(super) fn set_ready_timer(&mut self, id: OpId) {
        if self.ops[id].blockers == 0 {
            self.fetch(id);
            self.timers
                .set(self.ops[id].path.until().max(self.now), Timer::Ready(id));
        }
    }

    /// A kernel's description, code and arguments come from memory, and late where that is busy.
    fn fetch(&mut self, id: OpId) {
        let (op, memory) = (&mut self.ops[id], &self.device.memory);
        let trips = match op.action {
            Action::Kernel { .. } if op.in_graph => memory.graph_start_trips,
            Action::Kernel { .. } => memory.start_trips,
            _ => return,
        };
        let delay = self.scheduler.memory_delay().scaled(trips);
        op.path.spend(Part::Contention, op.path.until() + delay);
    }

    /// Lets the dependent launch behind a kernel go ahead, now that its last block is placed.
    pub(in crate::engine) fn kernel_placed(&mut self, id: OpId) {
        self.ops[id].placed = true;
        for index in 0..self.ops.waiters(id).len() {
            if let Waiter::Dependent(dependent) = self.ops.waiters(id)[index] {
                let op = &mut self.ops[dependent];
                op.blockers -= 1;
                if op.blockers == 0 {
                    let costs = &self.device.dispatch;
                    let ready =
                        (op.path.until()).max(self.now + costs.refill_gap + costs.trigger_gap);
                    self.timers.set(ready, Timer::Ready(dependent));
                }
            }
        }
    }

    /// Ends an operation whose path reaches up to now, and tells all that waited for it.
    pub(in crate::engine) fn finish(&mut self, id: OpId) {
        let waiters = std::mem::take(self.ops.waiters(id));
        for &waiter in &waiters {
            match waiter {
                Waiter::Op(next) => self.unblock(id, next),
                Waiter::Dependent(next) => self.resume_dependent(id, next),
                Waiter::Thread(task) => self.wake(task, id),
            }
        }
        *self.ops.waiters(id) = waiters;
        let op = &self.ops[id];
        if !op.in_graph {
            (self.last_end[op.stream], self.last_end_of_any) = (self.now, self.now);
            if self.scenario.streams[op.stream].kind != StreamKind::NonBlocking {
                self.last_blocking_end = self.now;
            }
        }
        if let Some(queue) = op.queue {
            self.leave_queue(queue, op.stream);
        }
        self.ops.remove(id);
    }

    fn unblock(&mut self, ended: OpId, next: OpId) {
        let ready = self.now + self.gap(ended, next);
        if ready >= self.ops[next].path.until() {
            self.ops.hand_on(ended, next, self.now);
            self.ops[next].path.spend(Part::Launch, ready);
        }
        self.ops[next].blockers -= 1;
        self.set_ready_timer(next);
    }

    fn resume_dependent(&mut self, ended: OpId, next: OpId) {
        self.ops[next].parked = false;
        if self.now >= self.ops[next].path.until() {
            self.ops.hand_on(ended, next, self.now);
        }
        if let Some(launch) = self.ops[next].launch {
            self.scheduler.resume(launch, self.now);
        }
    }

    /// From one operation's end to the moment when the next may go ahead.
    fn gap(&self, ended: OpId, next: OpId) -> Time {
        let (costs, ended, next) = (&self.device.dispatch, &self.ops[ended], &self.ops[next]);
        let on_engine = |action| matches!(action, Action::Copy(_) | Action::Fill);
        let between_engines = on_engine(ended.action) || on_engine(next.action);
        let is_kernel = |op: &Op| {
            matches!(
                op.action,
                Action::Kernel { .. } | Action::Graph { .. } | Action::Join
            )
        };
        let changes_unit = (self.engine_of(ended).is_some() && is_kernel(next))
            || (is_kernel(ended) && self.engine_of(next).is_some());
        let gap = match next.action {
            Action::Join => return Time::ZERO,
            Action::Mark if next.in_graph => return Time::ZERO,
            Action::Mark if self.notes_time(next.kind) => {
                return costs.event_gap
                    + costs.timing_gap
                    + self.queues.turns(next.queue, true, costs);
            }
            Action::Mark => return costs.event_gap,
            _ if between_engines && next.in_graph => self.device.copy.graph_gap,
            _ if changes_unit => self.device.copy.gap + self.device.copy.handover,
            _ if between_engines => self.device.copy.gap,
            _ if next.in_graph => costs.graph_gap,
            _ => costs.stream_gap,
        };
        gap + self.queues.turns(next.queue, true, costs) - costs.refill_gap
    }
}
