//! The discrete-event model. Each layer owns its state, and uses only those below it:
//!
//! ```text
//! host --calls--> streams --ready kernels--> turns --> gpu --> blocks
//!                         --ready copies---> copies
//!                 all of them work on the world
//! ```
//!
//! What has ended goes back up through [`Engine`], which holds no rule of its own.
//!
//! At one instant, blocks end and others are placed first. Then timers fire in the order in which
//! they were set, and a kernel that one of them makes ready places its blocks before the next fires.

mod blocks;
mod copies;
mod gpu;
mod host;
mod streams;
#[cfg(test)]
mod tests;
mod turns;
mod world;

use std::ops::ControlFlow;

use self::blocks::{Dispatcher, Plan, Scheduler, Solos};
use self::copies::CopyEngines;
use self::host::Host;
use self::streams::Streams;
use self::turns::Turns;
use self::world::{Action, Notice, OpId, Outcome, Timer, Waiter, World};
use crate::device::Kernels;
use crate::{Device, Error, Options, Part, Prediction, Scenario, Time, doubts};

type Watcher<'w> = dyn FnMut(f64) -> ControlFlow<()> + 'w;

/// A run is refused once it has simulated this long, far short of where time would overflow.
const LONGEST_RUN: Time = Time::from_millis(30 * 24 * 3_600_000);
/// How many events pass between two calls of the watcher.
const EVENTS_PER_WATCH: u32 = 256;

/// Simulates a scenario on a device. The same input and seed always give the same prediction.
///
/// # Errors
/// Where [`Scenario::check`] refuses the scenario, or its jobs would run for over 30 days.
pub fn simulate(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
) -> Result<Prediction, Error> {
    simulate_watched(
        scenario,
        device,
        options,
        &mut |_| ControlFlow::Continue(()),
    )
}

/// Like [`simulate`], but tells `watch` now and then what share of the duration is done.
/// Where `watch` breaks, the run is cut short.
///
/// # Errors
/// As for [`simulate`].
pub fn simulate_watched(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<Prediction, Error> {
    let mut warnings = scenario.check(device)?;
    let kernels = Kernels::of(scenario, device);
    let plan = Plan::new(scenario, &kernels.all, device, options)?;
    let mut prediction =
        Engine::<Solos<Dispatcher>>::new(scenario, device, &kernels, &plan, options).run(watch)?;
    warnings.append(&mut prediction.warnings);
    warnings.extend(doubts::about(scenario, &prediction));
    prediction.warnings = warnings;
    Ok(prediction)
}

struct Engine<'a, S> {
    host: Host<'a>,
    /// Those of each process.
    streams: Vec<Streams<'a>>,
    copies: CopyEngines,
    turns: Turns<S>,
    world: World<'a>,
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    fn new(
        scenario: &'a Scenario,
        device: &'a Device,
        kernels: &'a Kernels,
        plan: &'a Plan<'a>,
        options: &Options,
    ) -> Self {
        let mut world = World::new(scenario, device, options);
        let processes = 0..world.processes.all.len();
        Self {
            streams: Vec::from_iter(processes.map(|it| Streams::new(&world, it, kernels))),
            host: Host::new(&mut world, options.seed),
            copies: CopyEngines::default(),
            turns: Turns::new(&world, plan),
            world,
        }
    }

    fn run(mut self, watch: &mut Watcher) -> Result<Prediction, Error> {
        loop {
            for _ in 0..EVENTS_PER_WATCH {
                if !self.step() {
                    return Ok(self.into_prediction(false));
                }
                if self.world.now > LONGEST_RUN {
                    return Err(Error::new(
                        "the jobs would run for longer than the limit of 30 days",
                    ));
                }
            }
            if watch(self.world.now.ratio(self.world.scenario.duration).min(1.0)).is_break() {
                return Ok(self.into_prediction(true));
            }
        }
    }

    /// Handles what happens next, and says whether there was anything.
    fn step(&mut self) -> bool {
        if !(self.turns.running()).is_some_and(|gpu| gpu.advance(&mut self.world)) {
            let Some((time, timer)) = self.world.timers.pop() else {
                return false;
            };
            self.world.now = time;
            self.fire(timer);
        }
        while let Some(notice) = self.world.out.notices.pop_front() {
            match notice {
                Notice::Started(id) => self.world.count_running(id, 1, 0),
                Notice::Placed(id) => streams::place_dependents(&mut self.world, id),
                Notice::Ended(id, outcome) => self.end_kernel(id, &outcome),
            }
        }
        while let Some(id) = (self.turns.running()).and_then(|it| it.take_noticed(&mut self.world))
        {
            self.finish(id);
        }
        true
    }

    fn fire(&mut self, timer: Timer) {
        let world = &mut self.world;
        match timer {
            Timer::Thread(task) => {
                let streams = &mut self.streams[world.processes.of_task[task]];
                self.host.run_thread(world, streams, task);
            }
            Timer::Turn => self.turns.fire(world),
            Timer::Queued(id) => self.turns.note_queued(world, id),
            Timer::Ready(id) => self.become_ready(id),
            Timer::CopyEnded(id) => {
                let queues = &self.streams[world.process_of(id)].queues;
                (self.copies).end(world, id, |op, id| queues.is_first(op, id));
                self.end_transfer(id);
            }
            Timer::Filled(id) => self.end_transfer(id),
        }
    }

    /// Starts an operation, or else all that is now ready at the head of its queue.
    fn become_ready(&mut self, id: OpId) {
        let op = &mut self.world.ops[id];
        op.ready = true;
        op.path.spend(Part::Launch, self.world.now);
        let Some(queue) = op.queue.filter(|_| !matches!(op.action, Action::Join)) else {
            return self.start(id);
        };
        let process = self.world.process_of(id);
        while let Some(id) = self.streams[process]
            .queues
            .take_ready(&mut self.world, queue)
        {
            self.turns.note_taken(&self.world, id);
            self.start(id);
        }
    }

    /// Hands an operation to whatever carries it out.
    fn start(&mut self, id: OpId) {
        let world = &mut self.world;
        world.ops[id].path.spend(Part::Launch, world.now);
        match world.ops[id].action {
            Action::Kernel { .. } => self.turns.start(world, id),
            Action::Copy(copy) => self.copies.start(world, id, &copy),
            Action::Fill => {
                let end = world.now + world.device.copy.latency;
                world.keep_busy(id, end);
                world.timers.set(end, Timer::Filled(id));
            }
            Action::Graph {
                steps,
                node_priority,
            } => self.streams[world.process_of(id)].start_graph(world, id, steps, node_priority),
            Action::Mark | Action::Join => self.finish(id),
        }
    }

    fn end_kernel(&mut self, id: OpId, outcome: &Outcome) {
        let obstacle = self.world.ops[id].obstacle();
        if (self.turns.of(&self.world, id)).end(&mut self.world, id, outcome) {
            self.finish(id);
        }
        (self.turns.of(&self.world, id)).free_slot(&mut self.world, id, obstacle);
        self.turns.note_end(&mut self.world);
    }

    fn end_transfer(&mut self, id: OpId) {
        self.world.ops[id].path.spend(Part::Running, self.world.now);
        self.finish(id);
    }

    /// Ends an operation whose path reaches up to now, and tells all that waited for it.
    fn finish(&mut self, id: OpId) {
        let world = &mut self.world;
        let streams = &mut self.streams[world.process_of(id)];
        let waiters = std::mem::take(world.ops.waiters(id));
        for &waiter in &waiters {
            match waiter {
                Waiter::Op(next) => streams.unblock(world, id, next),
                Waiter::Dependent(next) => {
                    streams::resume_dependent(world, id, next);
                    self.turns.of(world, next).resume(world, next);
                }
                Waiter::Thread(task) => self.host.wake(world, task, id),
            }
        }
        *world.ops.waiters(id) = waiters;
        streams.retire(world, id);
    }

    fn into_prediction(self, cut_short: bool) -> Prediction {
        let World {
            scenario,
            device,
            now,
            out,
            usage,
            ..
        } = self.world;
        let mut run = out.recorder.finish();
        (run.cut_short, run.cpu_time) = (cut_short, self.host.cpu_times());
        Prediction {
            tasks: self.host.explanations(&run.summaries(scenario)),
            gpu: usage.finish(now, device),
            shared_queues: (self.streams.iter().flat_map(|it| it.queues.shared())).collect(),
            warnings: self.host.warnings(scenario),
            run,
        }
    }
}
