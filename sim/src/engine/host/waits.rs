//! A thread's waits for the GPU.

use super::Host;
use crate::engine::streams::{Awaited, Streams};
use crate::engine::world::{Action, Op, OpId, Waiter, World};
use crate::{CopyCosts, Part, Resource, SyncMode, Time};

impl<'a> Host<'a> {
    /// Where nothing is unfinished, the call returns as soon as the last end has reached the host.
    pub(super) fn wait(
        &mut self,
        world: &mut World<'a>,
        streams: &mut Streams,
        task: usize,
        awaited: Awaited,
    ) {
        let thread = &mut self.threads[task];
        thread.waiting_since = world.now;
        thread.waits_through = match awaited {
            Awaited::Stream(stream) => {
                thread.unsynced.remove(stream);
                (streams.default == Some(stream)).then_some(Resource::DefaultStream)
            }
            Awaited::Device => {
                thread.unsynced = Default::default();
                Some(Resource::Device)
            }
            Awaited::Event(_) => None,
        };
        let last_end = streams.unfinished(world, awaited, |world, op| {
            world.ops.waiters(op).push(Waiter::Thread(task));
            thread.awaited += 1;
        });
        if thread.awaited == 0 {
            let wake_up = (self.drivers[thread.process]).wake_up(
                SyncMode::Spin,
                Time::ZERO,
                &mut thread.luck,
            );
            let seen = last_end.map_or(Time::ZERO, |end| end + wake_up);
            let until = seen.max(world.now + world.device.host.idle_sync);
            self.go_on(world, task, Part::WakeUp, until);
        }
    }

    /// Tells a waiting thread that an operation has ended.
    pub(in crate::engine) fn wake(&mut self, world: &mut World<'a>, task: usize, ended: OpId) {
        let (thread, op) = (&mut self.threads[task], &world.ops[ended]);
        thread.awaited -= 1;
        let since = thread.path.until();
        let root = || op.root(since, world.now);
        match thread.waits_through {
            _ if op.task == task => thread.path = op.path,
            None => thread
                .path
                .follow(&op.path, (root(), None), usize::MAX, world.now),
            reason => (thread.path).wait(Part::BehindKernel, root(), reason, world.now),
        }
        if thread.awaited > 0 {
            return;
        }
        let mode = world.scenario.host.sync;
        let waited = world.now - thread.waiting_since;
        let slept = waited - time_copying(op, task, &world.device.copy);
        let wake_up = match mode {
            SyncMode::Blocking => {
                self.drivers[thread.process].interrupt(world.now, slept, &mut thread.luck)
                    * sleeps(op, waited, &world.device.copy)
            }
            _ => self.drivers[thread.process].wake_up(mode, waited, &mut thread.luck),
        };
        if mode == SyncMode::Blocking {
            thread.asleep += slept + wake_up - world.device.host.blocking_cpu;
        }
        thread.account.waits += 1;
        thread.account.wait_time += waited;
        thread.account.wake_up_time += wake_up;
        self.go_on(world, task, Part::WakeUp, world.now + wake_up);
    }
}

/// **Rule: a thread is awake while it moves the pieces of its own pageable copy.** Recordings:
/// `blocking-to_host-pre0*`, `programs-3019-15`.
fn time_copying(op: &Op, task: usize, costs: &CopyCosts) -> Time {
    match op.action {
        Action::Copy(copy) if op.task == task => Time::from_secs_f64(costs.seconds_on_host(&copy)),
        _ => Time::ZERO,
    }
}

/// How often a blocking wait for this operation wakes.
fn sleeps(op: &Op, waited: Time, costs: &CopyCosts) -> u64 {
    match op.action {
        Action::Copy(copy) if waited > costs.time_of(&copy) + costs.gap * 4 => {
            costs.sleeps_behind_work(&copy)
        }
        _ => 1,
    }
}
