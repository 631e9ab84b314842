//! **Rule: copies to and from the host run on an engine for each direction, beside kernels.**
//!
//! An engine takes one copy at a time, in the order in which they become ready, whatever their
//! priority. Recordings: `copy-*`.
//!
//! The two directions don't slow each other here, and neither weighs on device memory.

use std::collections::VecDeque;

use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::{Action, OpId};
use crate::engine::timers::Timer;
use crate::{Direction, Part, Time};

/// For each direction, the copy that runs and then those that wait.
#[derive(Default)]
pub(in crate::engine) struct CopyEngines([VecDeque<OpId>; 2]);

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    fn engine_of(&mut self, id: OpId) -> &mut VecDeque<OpId> {
        let to_host = matches!(self.ops[id].action, Action::Copy(copy) if copy.direction == Direction::ToHost);
        &mut self.copy_engines.0[usize::from(to_host)]
    }

    pub(super) fn start_copy(&mut self, id: OpId) {
        let engine = self.engine_of(id);
        engine.push_back(id);
        if engine.len() == 1 {
            self.run_copy(id);
        }
    }

    fn run_copy(&mut self, id: OpId) {
        let Action::Copy(copy) = self.ops[id].action else {
            return;
        };
        let costs = &self.device.copy;
        // A small pageable copy was staged during its call, and goes on from pinned memory.
        let rate = match (copy.direction, copy.pageable && !costs.is_staged(&copy)) {
            (Direction::ToHost, false) => costs.to_host,
            (Direction::ToHost, true) => costs.pageable_to_host,
            (_, false) => costs.to_device,
            (_, true) => costs.pageable_to_device,
        };
        let end = self.now + costs.latency + Time::from_secs_f64(copy.bytes as f64 / rate);
        if let Some(record) = self.ops[id].record {
            self.out.recorder.recorded(record).span = Some((self.now, end));
        }
        self.usage.change(self.now, 0, 1);
        self.timers.set(end, Timer::CopyEnded(id));
    }

    pub(in crate::engine) fn copy_ended(&mut self, id: OpId) {
        self.usage.change(self.now, 0, -1);
        let engine = self.engine_of(id);
        engine.pop_front();
        if let Some(&next) = engine.front() {
            let obstacle = self.ops[id].obstacle();
            self.ops[next]
                .path
                .wait(Part::BehindKernel, obstacle, None, self.now);
            self.run_copy(next);
        }
        self.transfer_ended(id);
    }

    pub(in crate::engine) fn transfer_ended(&mut self, id: OpId) {
        self.ops[id].path.spend(Part::Running, self.now);
        self.finish(id);
    }
}
