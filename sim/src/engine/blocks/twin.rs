//! The block scheduler written the obvious way: one block at a time, looking at every SM for each.

use super::contention::{Contention, End};
use super::launch::{Launch, Launches};
use super::line::Line;
use super::plan::{KernelPlan, Plan, Timing};
use super::sm::{Sm, Warps};
use super::{Notice, Outbox, Request, Scheduler};
use crate::engine::Random;
use crate::{Block, Time};

#[derive(Clone, Copy)]
struct Resident {
    launch: usize,
    sm: usize,
    warps: Warps,
    start: Time,
}

pub(in crate::engine) struct Twin<'a> {
    plan: &'a Plan<'a>,
    rng: Random,
    sms: Vec<Sm>,
    launches: Launches,
    lines: Vec<Line>,
    contention: Contention<'a>,
    /// In the order in which they began their work.
    working: Vec<(Resident, End)>,
    parked: Vec<Resident>,
}

impl<'a> Scheduler<'a> for Twin<'a> {
    fn new(plan: &'a Plan<'a>, rng: Random) -> Self {
        Self {
            plan,
            rng,
            sms: vec![Sm::empty(plan.device); plan.device.gpu.sms() as usize],
            launches: Launches::default(),
            lines: plan.domains.all.iter().map(|_| Line::default()).collect(),
            contention: Contention::new(plan.device, plan.has_contention()),
            working: Vec::new(),
            parked: Vec::new(),
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> usize {
        let id = self.launches.insert(Launch::new(request, self.plan, now));
        self.lines[self.launches[id].domain].join(id, &mut self.launches, now);
        self.dispatch(now, out);
        id
    }

    fn resume(&mut self, id: usize, now: Time) {
        self.launches[id].resume(now);
        let begin = now + self.plan.device.dispatch.dependent_gap;
        let blocks: Vec<_> = self
            .parked
            .extract_if(.., |block| block.launch == id)
            .collect();
        for block in &blocks {
            self.launches[id].parked_time += u128::from((begin - block.start).picos());
        }
        self.begin_work(blocks, now, begin);
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        let ends = self.working.iter().map(|&(_, end)| self.time_of(end));
        let now = ends.min().filter(|&now| now <= horizon)?;
        let fronts: Vec<_> = self.lines.iter().filter_map(Line::front).collect();
        let many_left: Vec<_> = fronts
            .iter()
            .filter(|&&id| self.launches[id].unplaced > self.launches[id].resident)
            .collect();
        while let Some(block) = self.take_ended(now) {
            let (id, kernel) = (block.launch, self.kernel(block.launch));
            let launch = &mut self.launches[id];
            launch.block_time += u128::from((now - block.start).picos());
            if let Some(operation) = launch.request.record {
                out.recorder.blocks(
                    Block::new(operation, 0, block.sm as u32, block.start, now),
                    1,
                );
            }
            let has_successor = match kernel.timing {
                Timing::Fixed(_) => many_left.contains(&&id),
                _ => fronts.contains(&id) && launch.unplaced > 1,
            };
            if has_successor && kernel.cluster == 1 && !self.plan.domains.overlap {
                launch.unplaced -= 1;
                let start = now + self.plan.device.dispatch.refill_gap;
                self.work(Resident { start, ..block }, start);
                continue;
            }
            self.sms[block.sm].release(&kernel.shape, 1, block.warps);
            self.contention.add(kernel, block.sm..block.sm + 1, -1);
            launch.resident -= 1;
            if launch.resident == 0 && launch.unplaced == 0 {
                out.notices
                    .push_back(Notice::Ended(launch.request.op, launch.outcome(self.plan)));
                self.launches.remove(id);
            }
        }
        self.dispatch(now, out);
        Some(now)
    }
}

impl<'a> Twin<'a> {
    fn kernel(&self, launch: usize) -> &'a KernelPlan {
        &self.plan.kernels[self.launches[launch].request.kernel]
    }

    fn time_of(&self, end: End) -> Time {
        match end {
            End::At(time) => time,
            End::Reading(reading) => self.contention.time_of(reading),
        }
    }

    fn take_ended(&mut self, now: Time) -> Option<Resident> {
        let ended = self
            .working
            .iter()
            .enumerate()
            .filter(|(_, (_, end))| self.time_of(*end) <= now);
        let (index, _) = ended.min_by_key(|(_, (_, end))| match *end {
            End::At(_) => None,
            End::Reading(reading) => Some(reading),
        })?;
        Some(self.working.remove(index).0)
    }

    fn dispatch(&mut self, now: Time, out: &mut Outbox) {
        let start = now + self.plan.device.dispatch.refill_gap;
        let (mut fresh, mut stuck) = (Vec::new(), Vec::new());
        loop {
            let fronts = self
                .lines
                .iter()
                .filter_map(Line::front)
                .filter(|id| !stuck.contains(id));
            let Some(id) = fronts.min_by_key(|&id| self.launches[id].request.priority) else {
                break;
            };
            let mut placed = Vec::new();
            while (placed.len() as u32) < self.launches[id].unplaced
                && self.place_cluster(id, start, &mut placed)
            {}
            self.launches
                .note_placed(id, placed.len() as u32, start, &self.sms, self.plan, out);
            placed.sort_by_key(|block| block.sm);
            if self.launches[id].request.parked {
                self.parked.extend(placed)
            } else {
                fresh.extend(placed)
            }
            match self.launches[id].unplaced {
                0 => self.lines[self.launches[id].domain].advance(&mut self.launches, now),
                _ => stuck.push(id),
            }
        }
        self.begin_work(fresh, now, start);
    }

    /// Places one cluster, or one block of a kernel without clusters, if it fits.
    fn place_cluster(&mut self, id: usize, start: Time, placed: &mut Vec<Resident>) -> bool {
        let (kernel, domain) = (
            self.kernel(id),
            &self.plan.domains.all[self.launches[id].domain],
        );
        let areas = if kernel.cluster == 1 {
            std::slice::from_ref(&domain.sms)
        } else {
            &domain.gpcs
        };
        let room_in = |area: &std::ops::Range<usize>| -> u32 {
            self.sms[area.clone()]
                .iter()
                .map(|sm| sm.room(&kernel.shape))
                .sum()
        };
        let area = areas.iter().rev().max_by_key(|area| room_in(area)).unwrap();
        if room_in(area) < kernel.cluster {
            return false;
        }
        for _ in 0..kernel.cluster {
            let sm = area
                .clone()
                .rev()
                .max_by_key(|&sm| self.sms[sm].room(&kernel.shape))
                .unwrap();
            placed.push(Resident {
                launch: id,
                sm,
                warps: self.sms[sm].admit(&kernel.shape, 1),
                start,
            });
        }
        true
    }

    fn begin_work(&mut self, blocks: Vec<Resident>, now: Time, begin: Time) {
        for block in &blocks {
            self.contention
                .add(self.kernel(block.launch), block.sm..block.sm + 1, 1);
        }
        self.contention.settle(now);
        for block in blocks {
            self.work(block, begin.max(block.start));
        }
    }

    fn work(&mut self, block: Resident, begin: Time) {
        let least = self.launches[block.launch].least;
        let after = |time: Time| {
            End::At(begin + (time + self.plan.device.dispatch.block_overhead).max(least))
        };
        let end = match &self.kernel(block.launch).timing {
            Timing::Fixed(time) => after(*time),
            Timing::Drawn(times) => after(times.draw(&mut self.rng)),
            Timing::Contending(demand) => {
                let (end, delay) =
                    self.contention
                        .end(demand, block.sm, begin, least, &mut self.rng);
                self.launches[block.launch].issue_delay += delay;
                end
            }
        };
        self.working.push((block, end));
    }
}
