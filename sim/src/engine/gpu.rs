//! The kernels that the GPU has taken, from their start until it notices their end.
//!
//! **Rule: only so many kernels are resident, and the next takes the first slot that comes free.**
//! But one that is more urgent claims the slot of the newest of the least urgent kernels, and it
//! and all others wait until that very kernel has ended. Recordings: `grid-limit*`.
//!
//! **Rule: while the block scheduler places blocks without a pause, it notices no kernel's end.**
//! That takes a grid whose blocks end much faster than they can be placed. Other kernels still
//! start, in any partition, but what follows them waits for that grid's last block.
//! Recordings: `flood-*`.
//!
//! **Rule: MPS clients share the block scheduler as streams do, and priority works across them.**
//! A client that is below normal yields to any stream of one that is not. Recordings: `mps-*`.

use std::collections::VecDeque;

use super::blocks::{Plan, Request, Scheduler};
use super::world::{Action, Delay, Op, OpId, Outcome, World};
use crate::device::Held;
use crate::{Obstacle, Part, Resource, Step, Time, walk};

/// More than any two levels of stream priority differ by.
const BELOW_NORMAL: i32 = 1 << 10;

pub(super) struct Gpu<S> {
    scheduler: S,
    /// Each stream's priority as the driver grants it, and the default one of its process.
    priorities: Vec<[i32; 2]>,
    /// For each task, whether it has dependent launches.
    overlaps: Vec<bool>,
    /// Its number among those that take turns.
    index: usize,
    /// How far the scheduler's clock is behind, and when it last stopped.
    lag: Time,
    stopped: Time,
    /// The resident kernels and their priorities, oldest first.
    resident: Vec<(OpId, i32)>,
    waiting: VecDeque<OpId>,
    /// The resident kernel whose slot the first of the waiting has claimed.
    claimed: Option<OpId>,
    /// The kernels that have ended unnoticed, each with the grid that is to blame.
    unnoticed: VecDeque<(OpId, Obstacle)>,
}

impl<'a, S: Scheduler<'a>> Gpu<S> {
    pub(super) fn new(world: &World, plan: &'a Plan<'a>, index: usize) -> Self {
        let (scenario, processes) = (world.scenario, &world.processes);
        let priority = |(stream, &process): (&crate::Stream, &usize)| {
            let default = BELOW_NORMAL * i32::from(processes.all[process].is_below_normal);
            [default + world.device.priority(stream.priority), default]
        };
        let overlaps = |task: &crate::Task| {
            walk::written(&task.steps).any(|it| matches!(it.step, Step::DependentLaunch { .. }))
        };
        let streams = scenario.streams.iter().zip(&processes.of_stream);
        Self {
            scheduler: S::new(plan),
            priorities: streams.map(priority).collect(),
            overlaps: scenario.tasks.iter().map(overlaps).collect(),
            index,
            lag: Time::ZERO,
            stopped: Time::ZERO,
            resident: Vec::new(),
            waiting: VecDeque::new(),
            claimed: None,
            unnoticed: VecDeque::new(),
        }
    }

    /// Ends and places blocks up to the next timer or notice, and says whether any were due.
    pub(super) fn advance(&mut self, world: &mut World) -> bool {
        let horizon = world.timers.next_time() - self.lag;
        let Some(instant) = self.scheduler.advance(horizon, &mut world.out) else {
            return false;
        };
        // It may have reached only the start of a bucket of ends, which can lie in the past.
        world.now = world.now.max(instant + self.lag);
        world.memory_delay = self.scheduler.memory_delay();
        true
    }

    pub(super) fn is_idle(&self) -> bool {
        self.resident.is_empty()
    }

    /// Stops its blocks for another process's turn, and says what they hold.
    pub(super) fn suspend(&mut self, world: &mut World) -> Held {
        (self.stopped, world.memory_delay) = (world.now, Time::ZERO);
        self.scheduler.held(world.now - self.lag, &mut world.out)
    }

    /// Lets them go on. Its kernels blame `obstacle` for the pause.
    pub(super) fn restore(&mut self, world: &mut World, obstacle: Obstacle) {
        let pause = world.now - self.stopped;
        let delay = Delay::new(Part::OtherProcess, obstacle, None, pause);
        for &id in self.resident.iter().map(|it| &it.0).chain(&self.waiting) {
            world.ops[id].path.add(delay, world.now);
        }
        self.lag += pause;
        (world.out.recorder).begin_turn(self.index, world.now - self.lag, self.lag);
        world.memory_delay = self.scheduler.memory_delay();
    }

    /// Lets a dependent launch's blocks work, if it has come this far.
    pub(super) fn resume(&mut self, world: &mut World, id: OpId) {
        if let Some(launch) = world.ops[id].launch {
            self.scheduler.resume(launch, world.now - self.lag);
            world.memory_delay = self.scheduler.memory_delay();
        }
    }

    fn priority(&self, op: &Op) -> i32 {
        self.priorities[op.home][usize::from(op.lacks_priority)]
    }

    pub(super) fn start(&mut self, world: &mut World<'a>, id: OpId) {
        if self.waiting.is_empty()
            && self.resident.len() < world.device.gpu.resident_kernels as usize
        {
            return self.make_resident(world, id);
        }
        let least_urgent = self.resident.iter().max_by_key(|(_, priority)| priority);
        match least_urgent {
            Some(&(holder, priority))
                if self.claimed.is_none() && self.priority(&world.ops[id]) < priority =>
            {
                self.claimed = Some(holder);
                self.waiting.push_front(id);
            }
            _ => self.waiting.push_back(id),
        }
    }

    fn make_resident(&mut self, world: &mut World<'a>, id: OpId) {
        let op = &world.ops[id];
        let Action::Kernel { kernel, .. } = op.action else {
            return;
        };
        let request = Request {
            op: id,
            kernel,
            seed: op.seed,
            home: op.home,
            priority: self.priority(op),
            obstacle: op.obstacle(),
            parked: op.parked,
            may_overlap: self.overlaps[op.task],
            record: op.record.filter(|&record| {
                kernel < world.scenario.kernels.len() && world.out.recorder.wants_blocks_of(record)
            }),
        };
        self.resident.push((id, request.priority));
        world.ops[id].launch =
            (self.scheduler).submit(request, world.now - self.lag, &mut world.out);
        world.memory_delay = self.scheduler.memory_delay();
    }

    /// Accounts for a kernel whose last block has ended, and says whether the GPU notices that now.
    pub(super) fn end(&mut self, world: &mut World<'a>, id: OpId, outcome: &Outcome) -> bool {
        let op = &mut world.ops[id];
        for &delay in outcome.delays.iter().flatten() {
            op.path.add(delay, world.now);
        }
        op.path.spend(Part::Running, world.now);
        let obstacle = op.obstacle();
        if let Some(record) = op.record {
            let start = world.out.recorder.when(outcome.first_start);
            // Its blocks share the time for which it was suspended.
            let mean_block = match world.now - self.lag - outcome.first_start {
                own if own == world.now - start => outcome.mean_block,
                own => outcome.mean_block.scaled((world.now - start).ratio(own)),
            };
            let recorded = world.out.recorder.recorded(record);
            recorded.span = Some((start, world.now));
            recorded.mean_block = obstacle.kernel.map_or(Time::ZERO, |_| mean_block);
        }
        if obstacle.kernel.is_some() {
            world.out.recorder.count_blocks(outcome.blocks);
        }
        world.count_running(id, -1, 0);
        world.usage.add_warp_time(outcome.warp_time);
        world.ops[id].launch = None;
        let flood = self.scheduler.flood();
        self.unnoticed.extend(flood.map(|grid| (id, grid)));
        flood.is_none()
    }

    /// A kernel whose end the GPU notices only now.
    pub(super) fn take_noticed(&mut self, world: &mut World) -> Option<OpId> {
        let (id, grid) = (self.unnoticed).pop_front_if(|_| self.scheduler.flood().is_none())?;
        let reason = Some(Resource::Scheduler);
        (world.ops[id].path).wait(Part::BehindKernel, grid, reason, world.now);
        Some(id)
    }

    /// Gives an ended kernel's slot to those that wait, which then blame `obstacle`.
    pub(super) fn free_slot(&mut self, world: &mut World<'a>, id: OpId, obstacle: Obstacle) {
        self.resident.retain(|&(other, _)| other != id);
        self.claimed.take_if(|holder| *holder == id);
        while self.claimed.is_none()
            && self.resident.len() < world.device.gpu.resident_kernels as usize
            && let Some(next) = self.waiting.pop_front()
        {
            world.ops[next].path.wait(
                Part::WaitingForRoom,
                obstacle,
                Some(Resource::KernelSlots),
                world.now,
            );
            self.make_resident(world, next);
        }
    }
}
