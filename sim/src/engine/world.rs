//! What every layer works on: the clock, the operations under way, and the observers.

mod notices;
mod operations;
mod path;
mod recorder;
mod timers;
mod trail;
mod usage;

pub(super) use notices::{Notice, Outbox, Outcome};
pub(super) use operations::{Action, Op, OpId, Operations, Waiter};
pub(super) use path::{Delay, Path, Paths};
pub(super) use recorder::Recorder;
pub(super) use timers::{Timer, Timers};
pub(super) use trail::Trail;

use self::usage::Usage;
use crate::{Device, Options, Origin, Processes, Scenario, Time};

pub(super) type Random = rand_xoshiro::Xoshiro256PlusPlus;

pub(super) struct World<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) device: &'a Device,
    pub(super) processes: Processes,
    pub(super) now: Time,
    pub(super) timers: Timers,
    pub(super) ops: Operations<'a>,
    /// By how much the present load lengthens a round trip to memory.
    pub(super) memory_delay: Time,
    /// Whether several processes take turns.
    pub(super) takes_turns: bool,
    /// For each process, until when it has work that is about to start, or that needs no engine.
    pub(super) busy_until: Vec<Time>,
    /// The hardware queues of all processes that hold an operation which the GPU has not taken.
    pub(super) queues_in_use: u64,
    pub(super) out: Outbox,
    pub(super) usage: Usage,
}

impl<'a> World<'a> {
    pub(super) fn new(scenario: &'a Scenario, device: &'a Device, options: &Options) -> Self {
        let origin = Origin::Model {
            device: device.name.clone(),
            validated: device.validated,
            seed: options.seed,
        };
        let processes = scenario.processes();
        Self {
            scenario,
            device,
            takes_turns: scenario.is_time_sliced(),
            busy_until: vec![Time::ZERO; processes.all.len()],
            queues_in_use: 0,
            processes,
            now: Time::ZERO,
            timers: Timers::default(),
            ops: Operations::default(),
            memory_delay: Time::ZERO,
            out: Outbox::new(origin, &options.detail),
            usage: Usage::new(scenario.tasks.len()),
        }
    }

    pub(super) fn process_of(&self, id: OpId) -> usize {
        self.processes.of_task[self.ops[id].task]
    }

    /// Takes note that an operation keeps its process's queues busy up to this time.
    pub(super) fn keep_busy(&mut self, id: OpId, until: Time) {
        let process = self.process_of(id);
        self.busy_until[process] = self.busy_until[process].max(until);
    }

    /// Counts more or fewer running kernels and copies, of this operation's task.
    pub(super) fn count_running(&mut self, id: OpId, kernels: i32, copies: i32) {
        (self.usage).change(self.now, self.ops[id].task, kernels, copies);
    }
}
