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

use super::world::{Action, Op, OpId, Timer, Waiter, World};
use crate::{Part, Resource, Transfer};

#[derive(Default)]
struct CopyEngine {
    /// The copy that runs on it, or that it is kept for.
    holder: Option<OpId>,
    waiting: VecDeque<OpId>,
}

#[derive(Default)]
pub(super) struct CopyEngines([CopyEngine; 2]);

impl<'a> CopyEngines {
    pub(super) fn start(&mut self, world: &mut World<'a>, id: OpId, copy: &Transfer) {
        let engine = world.device.copy.engine_of(copy);
        match engine.map(|index| &mut self.0[index]) {
            Some(engine) if engine.holder.is_some_and(|holder| holder != id) => {
                engine.waiting.push_back(id)
            }
            _ => self.run(world, id),
        }
    }

    fn run(&mut self, world: &mut World<'a>, id: OpId) {
        let (Action::Copy(copy), costs) = (world.ops[id].action, &world.device.copy) else {
            return;
        };
        let end = world.now + costs.time_of(&copy);
        if let Some(record) = world.ops[id].record {
            world.out.recorder.recorded(record).span = Some((world.now, end));
        }
        world.count_running(id, 0, 1);
        world.timers.set(end, Timer::CopyEnded(id));
        if let Some(engine) = costs.engine_of(&copy) {
            self.0[engine].holder = Some(id);
            if costs.waits_in_the_driver(&copy) {
                self.pass_engine_on(world, engine, id);
            }
        } else {
            world.keep_busy(id, end);
        }
    }

    /// `is_first` says whether nothing stands before an operation in its hardware queue.
    pub(super) fn end(
        &mut self,
        world: &mut World<'a>,
        id: OpId,
        is_first: impl Fn(&Op, OpId) -> bool,
    ) {
        world.count_running(id, 0, -1);
        if let Some(engine) = world.ops[id].engine(&world.device.copy)
            && self.0[engine].holder == Some(id)
        {
            match next_ready(world, id, is_first) {
                Some(next) if world.ops[next].engine(&world.device.copy) == Some(engine) => {
                    self.0[engine].holder = Some(next)
                }
                _ => self.pass_engine_on(world, engine, id),
            }
        }
    }

    fn pass_engine_on(&mut self, world: &mut World<'a>, engine: usize, from: OpId) {
        let engine = &mut self.0[engine];
        engine.holder = None;
        if let Some(next) = engine.waiting.pop_front() {
            let (obstacle, reason) = (world.ops[from].obstacle(), Some(Resource::CopyEngine));
            (world.ops[next].path).wait(Part::BehindKernel, obstacle, reason, world.now);
            self.run(world, next);
        }
    }
}

/// The work that follows in the stream, past any events, if it waits for nothing else.
fn next_ready(
    world: &mut World,
    mut id: OpId,
    is_first: impl Fn(&Op, OpId) -> bool,
) -> Option<OpId> {
    loop {
        let (stream, waiters) = (world.ops[id].stream, world.ops.waiters(id).clone());
        id = waiters.into_iter().find_map(|waiter| match waiter {
            Waiter::Op(next) if world.ops[next].stream == stream => Some(next),
            _ => None,
        })?;
        let op = &world.ops[id];
        if op.blockers > 1 || op.path.until() > world.now || !is_first(op, id) {
            return None;
        } else if !matches!(op.action, Action::Mark) {
            return Some(id);
        }
    }
}
