//! **Rule: without MPS, processes that have kernels to run take turns on the whole GPU.**
//!
//! - Priority and spare SMs count for nothing, and running blocks are suspended when a turn ends.
//! - A process that runs out of queued work gives up its turn, so each wait for the GPU costs one.
//! - Once the GPU has taken a process's last queued kernel, it looks for the next process. So one
//!   that comes later misses that round, and a turn that then runs out is not renewed.
//! - Once it has found one, the turn is closed: what the holder launches waits for its next turn,
//!   even while its last kernel still runs.
//! - A copy needs no turn.
//!
//! Recordings: `slice-*`. Each such process has a [`Gpu`] of its own, whose clock stands still
//! between its turns. MPS clients, like the threads of one process, share one.

use super::blocks::{Plan, Scheduler};
use super::gpu::Gpu;
use super::world::{OpId, Timer, World};
use crate::{Obstacle, Part, Sharing, Time};

struct Context<S> {
    gpu: Gpu<S>,
    /// How many operations are in its hardware queues; if none, when the GPU took the last.
    queued: u32,
    drained_since: Option<Time>,
    /// The kernels that are ready for its next turn.
    ready: Vec<OpId>,
    /// Since when it has waited for a turn.
    waiting_since: Option<Time>,
    /// What restoring its suspended blocks takes.
    restoring: Time,
    /// The kernel that it started last, which others blame for their wait.
    latest: Option<Obstacle>,
}

pub(super) struct Turns<S> {
    contexts: Vec<Context<S>>,
    /// The context that has the GPU, or is about to.
    holder: usize,
    /// While the GPU switches: until when, and from whose work.
    switching: Option<(Time, Option<Obstacle>)>,
    began: Time,
    ends: Time,
    /// When the holder first launched too late for this turn.
    closed: Option<Time>,
    /// When the holder's last kernel ended, unless it has another.
    idle_since: Option<Time>,
    /// The time for which a timer was last set.
    alarm: Time,
}

impl<'a, S: Scheduler<'a>> Turns<S> {
    pub(super) fn new(world: &World, plan: &'a Plan<'a>) -> Self {
        let count = match world.scenario.host.sharing {
            Sharing::TimeSlicing => world.processes.all.len(),
            Sharing::Mps => 1,
        };
        let context = |index| Context {
            gpu: Gpu::new(world, plan, index),
            queued: 0,
            drained_since: None,
            ready: Vec::new(),
            waiting_since: None,
            restoring: Time::ZERO,
            latest: None,
        };
        Self {
            contexts: (0..count).map(context).collect(),
            holder: 0,
            switching: None,
            began: Time::ZERO,
            ends: Time::ZERO,
            closed: None,
            idle_since: None,
            alarm: Time::MAX,
        }
    }

    /// The GPU as it is to the process that runs on it now, if any does.
    pub(super) fn running(&mut self) -> Option<&mut Gpu<S>> {
        let gpu = &mut self.contexts[self.holder].gpu;
        self.switching.is_none().then_some(gpu)
    }

    /// The GPU as it is to an operation's process.
    pub(super) fn of(&mut self, world: &World, id: OpId) -> &mut Gpu<S> {
        let index = self.index_of(world, id);
        &mut self.contexts[index].gpu
    }

    fn index_of(&self, world: &World, id: OpId) -> usize {
        world.process_of(id).min(self.contexts.len() - 1)
    }

    /// Takes note that an operation has reached its hardware queue.
    pub(super) fn note_queued(&mut self, world: &World, id: OpId) {
        let index = self.index_of(world, id);
        let is_running = index == self.holder && self.switching.is_none();
        if is_running && self.contexts[index].drained_since.is_some() && self.next().is_some() {
            self.closed.get_or_insert(world.now);
        } else {
            self.contexts[index].drained_since = None;
        }
        self.contexts[index].queued += 1;
    }

    /// Takes note that the GPU has taken an operation from there.
    pub(super) fn note_taken(&mut self, world: &World, id: OpId) {
        if world.takes_turns {
            let context = &mut self.contexts[world.process_of(id)];
            context.queued -= 1;
            if context.queued == 0 {
                context.drained_since.get_or_insert(world.now);
            }
        }
    }

    /// Starts a kernel, now or in its process's next turn.
    pub(super) fn start(&mut self, world: &mut World<'a>, id: OpId) {
        if let [only] = &mut self.contexts[..] {
            return only.gpu.start(world, id);
        }
        let (index, costs) = (self.index_of(world, id), &world.device.sharing);
        let is_first = self.contexts.iter().all(|it| it.latest.is_none());
        if is_first {
            self.holder = index;
        }
        let context = &mut self.contexts[index];
        context.latest = Some(world.ops[id].obstacle());
        let is_late = self.closed.is_some_and(|it| it <= world.ops[id].issued);
        if index != self.holder || self.switching.is_some() || is_late {
            context.ready.push(id);
            context.waiting_since.get_or_insert(world.now);
            return self.set_alarm(world);
        }
        context.gpu.start(world, id);
        if is_first || self.runs_dry(world) < world.now {
            self.ends = world.now + costs.turn;
        }
        self.idle_since = None;
    }

    /// Takes note that a kernel has ended.
    pub(super) fn note_end(&mut self, world: &mut World) {
        if self.contexts.len() > 1 && self.running().is_some_and(|gpu| gpu.is_idle()) {
            self.idle_since = Some(world.now);
            self.set_alarm(world);
        }
    }

    /// The next context in order, of those that were waiting when the choice was made.
    fn next(&self) -> Option<usize> {
        let count = self.contexts.len();
        let drained_since = self.contexts[self.holder].drained_since;
        let chosen_at = drained_since.map_or(Time::MAX, |it| it.max(self.began));
        let others = (1..count).map(|step| (self.holder + step) % count);
        let waiting = others.filter_map(|it| Some((it, self.contexts[it].waiting_since?)));
        Some(waiting.min_by_key(|(_, since)| chosen_at.max(*since))?.0)
    }

    /// When the holder must make way for a process that waits. Until one does, turn follows turn.
    fn due(&mut self, world: &World) -> Time {
        let costs = &world.device.sharing;
        let (turn, waiting) = (costs.turn.picos(), self.contexts.iter());
        let contested = waiting.filter_map(|it| it.waiting_since).min();
        let drained_since = self.contexts[self.holder].drained_since;
        let renewed_until = contested.into_iter().chain(drained_since).min();
        let renewed_until = renewed_until.unwrap_or(world.now);
        self.ends += costs.turn * (renewed_until - self.ends).picos().div_ceil(turn);
        self.runs_dry(world).min(self.ends).max(world.now)
    }

    /// When a holder with no kernel has nothing more on its way to the SMs either.
    fn runs_dry(&self, world: &World) -> Time {
        let last_step = world.busy_until[self.holder] + world.device.dispatch.refill_gap;
        self.idle_since
            .map_or(Time::MAX, |since| since.max(last_step))
    }

    fn set_alarm(&mut self, world: &mut World) {
        if self.switching.is_none() && self.next().is_some() {
            let due = self.due(world);
            if std::mem::replace(&mut self.alarm, due) != due {
                world.timers.set(due, Timer::Turn);
            }
        }
    }

    /// Ends the turn or the switch that is due, if one is.
    pub(super) fn fire(&mut self, world: &mut World<'a>) {
        if self.alarm == world.now {
            self.alarm = Time::MAX;
        }
        match (self.switching, self.next()) {
            (Some((until, blamed)), _) if until <= world.now => self.begin_turn(world, blamed),
            (None, Some(next)) if self.due(world) == world.now => self.switch(world, next),
            _ => {}
        }
        self.set_alarm(world);
    }

    fn switch(&mut self, world: &mut World<'a>, next: usize) {
        let (costs, leaving) = (&world.device.sharing, &mut self.contexts[self.holder]);
        let [saving, restoring] = world.device.time_to_move(&leaving.gpu.suspend(world));
        leaving.restoring = restoring;
        let has_work = !leaving.gpu.is_idle() || !leaving.ready.is_empty();
        leaving.waiting_since = has_work.then_some(world.now);
        leaving.drained_since.take_if(|_| leaving.queued > 0);
        self.closed = None;
        let (blamed, handed_over) = (leaving.latest, world.now + costs.switch + saving);
        let until = handed_over + self.contexts[next].restoring;
        // However long restoring takes, the blocks get some work done.
        self.ends = (handed_over + costs.turn).max(until + costs.turn.scaled(0.1));
        (self.holder, self.switching) = (next, Some((until, blamed)));
        world.timers.set(until, Timer::Turn);
    }

    fn begin_turn(&mut self, world: &mut World<'a>, blamed: Option<Obstacle>) {
        let context = &mut self.contexts[self.holder];
        let blamed = blamed.expect("a process has the GPU only once it has started a kernel");
        context.gpu.restore(world, blamed);
        for id in std::mem::take(&mut context.ready) {
            (world.ops[id].path).wait(Part::OtherProcess, blamed, None, world.now);
            context.gpu.start(world, id);
        }
        (self.switching, self.began, context.waiting_since) = (None, world.now, None);
        self.idle_since = context.gpu.is_idle().then_some(world.now);
    }
}
