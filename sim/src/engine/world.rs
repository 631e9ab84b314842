//! What every layer works on: the clock, the operations under way, and the observers.

mod notices;
mod operations;
mod path;
mod recorder;
mod timers;
mod usage;

use std::collections::VecDeque;

pub(super) use notices::{Notice, Outbox, Outcome};
pub(super) use operations::{Action, Op, OpId, Operations, Waiter};
pub(super) use path::{Delay, Path, Paths};
pub(super) use recorder::Recorder;
pub(super) use timers::{Timer, Timers};

use self::usage::Usage;
use crate::{Device, Options, Origin, Scenario, Time};

pub(super) type Random = rand_xoshiro::Xoshiro256PlusPlus;

pub(super) struct World<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) device: &'a Device,
    pub(super) now: Time,
    pub(super) timers: Timers,
    pub(super) ops: Operations<'a>,
    /// By how much the present load lengthens a round trip to memory.
    pub(super) memory_delay: Time,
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
        Self {
            scenario,
            device,
            now: Time::ZERO,
            timers: Timers::default(),
            ops: Operations::default(),
            memory_delay: Time::ZERO,
            out: Outbox {
                notices: VecDeque::new(),
                recorder: Recorder::new(origin, &options.detail),
            },
            usage: Usage::new(scenario.tasks.len()),
        }
    }

    /// Counts more or fewer running kernels and copies, of this operation's task.
    pub(super) fn count_running(&mut self, id: OpId, kernels: i32, copies: i32) {
        (self.usage).change(self.now, self.ops[id].task, kernels, copies);
    }
}
