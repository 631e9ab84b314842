//! **Rule: copies to and from the host run on an engine for each direction, beside kernels.**
//!
//! - Some devices have one engine for both.
//! - An engine stays with a stream for as long as that has its next copy ready. Then it takes the
//!   others in the order in which they became ready, whatever their priority.
//! - A small copy to the device travels with the commands, and needs no engine.
//! - A pageable copy waits for the engine. But the host's own copying then sets its pace, and others
//!   get the engine in between.
//!
//! Recordings: `copy-*`. The two directions don't slow each other here, and neither weighs on
//! device memory.

use std::collections::VecDeque;

use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::{Action, Op, OpId, Waiter};
use crate::engine::timers::Timer;
use crate::{CopyCosts, Direction, Part, Resource, Time, Transfer};

#[derive(Default)]
struct CopyEngine {
    /// The copy that runs on it, or that it is kept for.
    holder: Option<OpId>,
    waiting: VecDeque<OpId>,
}

#[derive(Default)]
pub(in crate::engine) struct CopyEngines([CopyEngine; 2]);

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    pub(super) fn engine_of(&self, op: &Op) -> Option<usize> {
        match op.action {
            Action::Copy(copy) => self.device.copy.engine_of(&copy),
            _ => None,
        }
    }

    pub(super) fn start_copy(&mut self, id: OpId, copy: &Transfer) {
        let engine = self.device.copy.engine_of(copy);
        match engine.map(|index| &mut self.copy_engines.0[index]) {
            Some(engine) if engine.holder.is_some_and(|holder| holder != id) => {
                engine.waiting.push_back(id)
            }
            _ => self.run_copy(id),
        }
    }

    fn run_copy(&mut self, id: OpId) {
        let (Action::Copy(copy), costs) = (self.ops[id].action, &self.device.copy) else {
            return;
        };
        let end = self.now + time_of(&copy, costs);
        if let Some(record) = self.ops[id].record {
            self.out.recorder.recorded(record).span = Some((self.now, end));
        }
        self.note_running(id, 0, 1);
        self.timers.set(end, Timer::CopyEnded(id));
        if let Some(engine) = costs.engine_of(&copy) {
            self.copy_engines.0[engine].holder = Some(id);
            if copy.pageable && !costs.is_staged(&copy) {
                self.pass_engine_on(engine, id);
            }
        }
    }

    pub(in crate::engine) fn copy_ended(&mut self, id: OpId) {
        self.note_running(id, 0, -1);
        if let Some(engine) = self.engine_of(&self.ops[id])
            && self.copy_engines.0[engine].holder == Some(id)
        {
            match self.next_ready_copy(id, engine) {
                Some(next) => self.copy_engines.0[engine].holder = Some(next),
                None => self.pass_engine_on(engine, id),
            }
        }
        self.transfer_ended(id);
    }

    fn pass_engine_on(&mut self, engine: usize, from: OpId) {
        let engine = &mut self.copy_engines.0[engine];
        engine.holder = None;
        if let Some(next) = engine.waiting.pop_front() {
            let (obstacle, reason) = (self.ops[from].obstacle(), Some(Resource::CopyEngine));
            (self.ops[next].path).wait(Part::BehindKernel, obstacle, reason, self.now);
            self.run_copy(next);
        }
    }

    /// The copy for this engine that follows in the stream, and waits for nothing else.
    fn next_ready_copy(&mut self, mut id: OpId, engine: usize) -> Option<OpId> {
        loop {
            let (stream, waiters) = (self.ops[id].stream, self.ops.waiters(id).clone());
            id = waiters.into_iter().find_map(|waiter| match waiter {
                Waiter::Op(next) if self.ops[next].stream == stream => Some(next),
                _ => None,
            })?;
            let op = &self.ops[id];
            if op.blockers > 1 || op.path.until() > self.now || !self.queues.is_first(op.queue, id)
            {
                return None;
            } else if !matches!(op.action, Action::Mark) {
                return (self.engine_of(op) == Some(engine)).then_some(id);
            }
        }
    }

    pub(in crate::engine) fn transfer_ended(&mut self, id: OpId) {
        self.ops[id].path.spend(Part::Running, self.now);
        self.finish(id);
    }
}

fn time_of(copy: &Transfer, costs: &CopyCosts) -> Time {
    let (pinned, pageable) = match copy.direction {
        Direction::ToHost => (costs.to_host, costs.pageable_to_host),
        _ => (costs.to_device, costs.pageable_to_device),
    };
    // A small pageable copy was staged during its call, and goes on from pinned memory. In any
    // other, the host copies one piece while the engine does the next, so only one piece's time adds.
    let seconds = match copy.pageable && !costs.is_staged(copy) {
        true => copy.bytes as f64 / pageable + copy.bytes.min(costs.staged_at_once) as f64 / pinned,
        false => copy.bytes as f64 / pinned,
    };
    costs.latency + Time::from_secs_f64(seconds)
}
