//! **Rule: only so many kernels are resident, and the next takes the first slot that comes free.**
//!
//! But one that is more urgent claims the slot of the newest of the least urgent kernels, and it
//! and all others wait until that very kernel has ended. Recordings: `grid-limit*`.

use std::collections::VecDeque;

use crate::engine::Engine;
use crate::engine::blocks::{Outcome, Request, Scheduler};
use crate::engine::operations::{Action, OpId};
use crate::{Part, Resource};

#[derive(Default)]
pub(in crate::engine) struct Residency {
    /// The resident kernels and their priorities, oldest first.
    resident: Vec<(OpId, i32)>,
    waiting: VecDeque<OpId>,
    /// The resident kernel whose slot the first of the waiting has claimed.
    claimed: Option<OpId>,
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    pub(super) fn start_kernel(&mut self, id: OpId) {
        let residency = &mut self.residency;
        if residency.waiting.is_empty()
            && residency.resident.len() < self.device.gpu.resident_kernels as usize
        {
            return self.make_resident(id);
        }
        let least_urgent = residency
            .resident
            .iter()
            .max_by_key(|(_, priority)| priority);
        match least_urgent {
            Some(&(holder, priority))
                if residency.claimed.is_none() && self.priorities[self.ops[id].home] < priority =>
            {
                residency.claimed = Some(holder);
                residency.waiting.push_front(id);
            }
            _ => residency.waiting.push_back(id),
        }
    }

    fn make_resident(&mut self, id: OpId) {
        let op = &self.ops[id];
        let Action::Kernel { kernel, .. } = op.action else {
            return;
        };
        let request = Request {
            op: id,
            kernel,
            seed: op.seed,
            home: op.home,
            priority: self.priorities[op.home],
            obstacle: op.obstacle(),
            parked: op.parked,
            record: op.record.filter(|&record| {
                kernel < self.scenario.kernels.len() && self.out.recorder.wants_blocks_of(record)
            }),
        };
        self.residency.resident.push((id, request.priority));
        self.ops[id].launch = Some(self.scheduler.submit(request, self.now, &mut self.out));
    }

    pub(in crate::engine) fn kernel_ended(&mut self, id: OpId, outcome: &Outcome) {
        let op = &mut self.ops[id];
        for &delay in outcome.delays.iter().flatten() {
            op.path.add(delay, self.now);
        }
        op.path.spend(Part::Running, self.now);
        let obstacle = op.obstacle();
        if let Some(record) = op.record {
            let recorded = self.out.recorder.recorded(record);
            recorded.span = Some((outcome.first_start, self.now));
            recorded.mean_block = obstacle
                .kernel
                .map_or(crate::Time::ZERO, |_| outcome.mean_block);
        }
        if obstacle.kernel.is_some() {
            self.out.recorder.count_blocks(outcome.blocks);
        }
        self.note_running(id, -1, 0);
        self.usage.add_warp_time(outcome.warp_time);
        self.ops[id].launch = None;
        self.finish_kernel(id);
        self.residency.resident.retain(|&(other, _)| other != id);
        self.residency.claimed.take_if(|holder| *holder == id);
        while self.residency.claimed.is_none()
            && self.residency.resident.len() < self.device.gpu.resident_kernels as usize
            && let Some(next) = self.residency.waiting.pop_front()
        {
            self.ops[next].path.wait(
                Part::WaitingForRoom,
                obstacle,
                Some(Resource::KernelSlots),
                self.now,
            );
            self.make_resident(next);
        }
    }
}
