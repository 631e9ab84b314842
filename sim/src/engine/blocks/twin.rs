//! The block scheduler written the obvious way: one block at a time, looking at every SM for each.

use std::ops::Range;

use super::contention::{Contention, End};
use super::draws::Draws;
use super::launch::Launch;
use super::launches::Launches;
use super::line::Line;
use super::placement::{Leads, offer};
use super::plan::{KernelPlan, Plan, Timing};
use super::sm::{Seats, Sm};
use super::sms::States;
use super::{Outbox, Request, Scheduler};
use crate::engine::Random;
use crate::{Block, Time};

#[derive(Clone, Copy)]
struct Resident {
    launch: usize,
    sm: usize,
    seats: Seats,
    draws: Draws,
    start: Time,
}

impl States for Vec<Sm> {
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = &Sm> {
        self[range].iter()
    }
}

pub(in crate::engine) struct Twin<'a> {
    plan: &'a Plan<'a>,
    rng: Random,
    seeds: Draws,
    sms: Vec<Sm>,
    launches: Launches<'a>,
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
            seeds: Draws::seeded_by(&mut rng.clone()),
            rng,
            sms: vec![Sm::empty(plan.device); plan.device.gpu.sms() as usize],
            launches: Launches::default(),
            lines: plan.domains.all.iter().map(|_| Line::default()).collect(),
            contention: Contention::new(plan.device, !plan.is_calm),
            working: Vec::new(),
            parked: Vec::new(),
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> usize {
        let id = self.launches.insert(Launch::new(request, self.plan, now));
        self.lines[self.launches[id].domain].join(id, &mut self.launches, now);
        self.dispatch(now, 0, out);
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

    fn memory_delay(&self) -> Time {
        self.contention.memory_delay()
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        let ends = self.working.iter().map(|&(_, end)| self.time_of(end));
        let now = ends.min().filter(|&now| now <= horizon)?;
        let fronts: Vec<_> = self.lines.iter().filter_map(Line::front).collect();
        let mut freed = Vec::new();
        let ends = self.working.iter().filter(|(_, end)| *end == End::At(now));
        let is_lone = self.plan.is_calm && ends.count() == 1;
        while let Some(mut block) = self.take_ended(now) {
            let (launch, sm) = (&mut self.launches[block.launch], block.sm..block.sm + 1);
            if let Some(end) = launch.prolonged(sm, &mut block.draws, now, &self.contention) {
                self.working.push((block, End::At(end)));
                continue;
            }
            let (id, kernel) = (block.launch, self.kernel(block.launch));
            let ends_now =
                |(other, end): &&(Resident, End)| other.launch == id && *end == End::At(now);
            let ending = match kernel.timing {
                Timing::Contending(_) => 1,
                _ => 1 + self.working.iter().filter(ends_now).count() as u32,
            };
            let launch = &mut self.launches[id];
            launch.block_time += u128::from((now - block.start).picos());
            if let Some(operation) = launch.request.record {
                out.recorder.blocks(
                    Block::new(operation, 0, block.sm as u32, block.start.min(now), now),
                    1,
                );
            }
            let is_enclosed = || is_lone && self.sms[block.sm].encloses(&kernel.shape, block.seats);
            if fronts.contains(&id) && launch.refills_in_place(ending, now, is_enclosed) {
                launch.unplaced -= 1;
                let start = now + self.plan.device.dispatch.refill_gap;
                self.work(Resident { start, ..block }, start);
                continue;
            }
            self.sms[block.sm].release(&kernel.shape, block.seats);
            freed.push(block.sm);
            self.contention.add(kernel, block.sm..block.sm + 1, -1);
            self.launches.note_ended(id, 1);
        }
        self.launches.close_ended(self.plan, out);
        let a_wave = freed.iter().any(|&sm| sm != freed[0]);
        self.dispatch(
            now,
            if a_wave {
                self.plan.device.dispatch.wave_lead
            } else {
                0
            },
            out,
        );
        self.sms.iter_mut().for_each(Sm::settle);
        Some(now)
    }
}

impl<'a> Twin<'a> {
    fn kernel(&self, launch: usize) -> &'a KernelPlan {
        self.launches[launch].kernel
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

    fn dispatch(&mut self, now: Time, lead: u32, out: &mut Outbox) {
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
                && let Some(sms) = self.choose(id, lead)
            {
                let shape = &self.kernel(id).shape;
                for sm in sms {
                    self.sms[sm].admit::<false>(shape, 1, |seats| {
                        placed.push(Resident {
                            launch: id,
                            sm,
                            seats,
                            draws: Draws::default(),
                            start,
                        });
                    });
                }
            }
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

    /// The SMs for a launch's next cluster, or its next block, if that fits.
    fn choose(&self, id: usize, lead: u32) -> Option<Vec<usize>> {
        let (kernel, domain) = (
            self.kernel(id),
            &self.plan.domains.all[self.launches[id].domain],
        );
        let rooms: Vec<u32> = self.sms.iter().map(|sm| sm.room(&kernel.shape)).collect();
        let (area, leads) = match kernel.cluster {
            1 => (&domain.sms, Leads::new(&domain.sms, lead)),
            size => {
                let best = domain
                    .gpcs
                    .iter()
                    .rev()
                    .max_by_key(|&gpc| offer(&rooms[gpc.clone()], size));
                (best?, Leads::new(&domain.sms, 0))
            }
        };
        let mut open: Vec<usize> = area.clone().filter(|&sm| rooms[sm] > 0).collect();
        open.sort_by_key(|&sm| std::cmp::Reverse(rooms[sm] + leads.of(sm)));
        open.get(..kernel.cluster as usize).map(<[_]>::to_vec)
    }

    fn begin_work(&mut self, blocks: Vec<Resident>, now: Time, begin: Time) {
        for block in &blocks {
            self.contention
                .add(self.kernel(block.launch), block.sm..block.sm + 1, 1);
        }
        self.contention.settle(now);
        for mut block in blocks {
            if !self.kernel(block.launch).is_fixed() {
                block.draws = self.seeds.next_place();
            }
            self.work(block, begin.max(block.start));
        }
    }

    fn work(&mut self, mut block: Resident, begin: Time) {
        let sm = block.sm..block.sm + 1;
        let launch = &mut self.launches[block.launch];
        let end = match launch.holding {
            Some(holding) => End::At(begin + Time::from_picos(holding.draw(&mut block.draws))),
            None => {
                block.draws = Draws::keeping(self.contention.exposed_after(block.sm, begin));
                launch.begin_contending(sm, begin, &mut self.contention, &mut self.rng)
            }
        };
        self.working.push((block, end));
    }
}
