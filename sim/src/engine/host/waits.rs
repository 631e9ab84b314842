//! A thread's waits for the GPU.

use super::Phase;
use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::{OpId, Waiter};
use crate::{Part, Resource, StreamKind, SyncMode, Time};

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    pub(super) fn sync_stream(&mut self, task: usize, stream: usize) {
        self.threads[task].unsynced.remove(stream);
        if self.default_stream != Some(stream) {
            self.wait_for(task, self.latest.of_stream[stream]);
            return self.begin_wait(task, Some(self.last_end[stream]), None);
        }
        for op in self.active.unfinished(&self.latest.of_stream, &self.ops) {
            if self.scenario.streams[self.ops[op].stream].kind != StreamKind::NonBlocking {
                self.wait_for(task, Some(op));
            }
        }
        self.begin_wait(
            task,
            Some(self.last_blocking_end),
            Some(Resource::DefaultStream),
        );
    }

    pub(super) fn sync_device(&mut self, task: usize) {
        self.threads[task].unsynced = Default::default();
        for op in self.active.unfinished(&self.latest.of_stream, &self.ops) {
            self.wait_for(task, Some(op));
        }
        let has_streams = !self.scenario.streams.is_empty();
        self.begin_wait(
            task,
            has_streams.then_some(self.last_end_of_any),
            Some(Resource::Device),
        );
    }

    pub(super) fn sync_event(&mut self, task: usize, event: usize) {
        self.wait_for(task, self.latest.of_event[event]);
        self.begin_wait(task, None, None);
    }

    fn wait_for(&mut self, task: usize, op: Option<OpId>) {
        if let Some(op) = self.ops.unfinished(op) {
            self.ops.waiters(op).push(Waiter::Thread(task));
            self.threads[task].awaited += 1;
        }
    }

    /// Where nothing is unfinished, the call returns as soon as the last end has reached the host.
    fn begin_wait(&mut self, task: usize, last_end: Option<Time>, through: Option<Resource>) {
        let thread = &mut self.threads[task];
        (thread.waiting_since, thread.waits_through) = (self.now, through);
        if thread.awaited == 0 {
            let wake_up = self
                .driver
                .wake_up(SyncMode::Spin, Time::ZERO, &mut thread.luck);
            let seen = last_end.map_or(Time::ZERO, |end| end + wake_up);
            self.go_on(
                task,
                Part::WakeUp,
                seen.max(self.now + self.device.host.idle_sync),
            );
        }
    }

    /// Tells a waiting thread that an operation has ended.
    pub(in crate::engine) fn wake(&mut self, task: usize, ended: OpId) {
        let (thread, op) = (&mut self.threads[task], &self.ops[ended]);
        thread.awaited -= 1;
        match thread.waits_through {
            _ if op.task == task => thread.path = op.path,
            None => thread
                .path
                .follow(&op.path, op.obstacle(), usize::MAX, self.now),
            reason => (thread.path).wait(Part::BehindKernel, op.obstacle(), reason, self.now),
        }
        if thread.awaited > 0 {
            return;
        }
        // A copy's own call spins, whatever the wait mode.
        let mode = if matches!(thread.phase, Phase::Copying(_)) {
            SyncMode::Spin
        } else {
            self.scenario.host.sync
        };
        let waited = self.now - thread.waiting_since;
        let wake_up = match mode {
            SyncMode::Blocking => self.driver.interrupt(self.now, waited, &mut thread.luck),
            _ => self.driver.wake_up(mode, waited, &mut thread.luck),
        };
        if mode == SyncMode::Blocking {
            thread.asleep += waited + wake_up - self.device.host.blocking_cpu;
        }
        thread.account.waits += 1;
        thread.account.wait_time += waited;
        thread.account.wake_up_time += wake_up;
        self.go_on(task, Part::WakeUp, self.now + wake_up);
    }
}
