//! The block scheduler written the obvious way: one block at a time, looking at every SM for each.

use std::cmp::Reverse;
use std::ops::Range;

use super::cluster::Cluster;
use super::cohort::Cohort;
use super::draws::Draws;
use super::launch::Launch;
use super::launches::Launches;
use super::leads::Leads;
use super::line::Line;
use super::plan::{KernelPlan, Plan};
use super::sm::{Seats, Sm};
use super::sms::States;
use super::working::{Ended, Working};
use super::{Outbox, Request, Scheduler};
use crate::device::Held;
use crate::{Block, Obstacle, Time};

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
    sms: Vec<Sm>,
    launches: Launches<'a>,
    lines: Vec<Line>,
    contending: Working<'a>,
    /// In the order in which they began their work.
    timed: Vec<(Resident, Time)>,
    parked: Vec<Resident>,
}

impl<'a> Scheduler<'a> for Twin<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            sms: vec![Sm::empty(plan.device); plan.device.gpu.sms() as usize],
            launches: Launches::default(),
            lines: plan.domains.all.iter().map(|_| Line::default()).collect(),
            contending: Working::new(plan.device, &plan.memory),
            timed: Vec::new(),
            parked: Vec::new(),
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> Option<usize> {
        let id = self.launches.insert(Launch::new(request, self.plan, now));
        let line = &mut self.lines[self.launches[id].domain];
        let (front, mut ended) = (line.front(), Vec::new());
        if line.join(id, &mut self.launches, now)
            && let Some(displaced) =
                front.filter(|&it| self.kernel(it).has_plain_contending_blocks())
        {
            let within = self.plan.device.dispatch.refill_gap;
            (self.contending).take_ending(displaced as u32, now, within, &mut ended);
        }
        self.end_contending(ended, now, out);
        self.launches.close_ended(self.plan, out);
        self.dispatch(now, 0, out);
        self.sms.iter_mut().for_each(Sm::settle);
        Some(id)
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

    fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    fn held(&mut self, _: Time, _: &mut Outbox) -> Held {
        self.launches.held()
    }

    fn memory_delay(&self) -> Time {
        self.contending.memory_delay()
    }

    fn flood(&self) -> Option<Obstacle> {
        Line::flood(&self.lines, &self.launches)
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        let contending = self.contending.next_end();
        let now = self
            .timed
            .iter()
            .fold(contending, |now, (_, end)| now.min(*end));
        if now > horizon || now == Time::MAX {
            return None;
        }
        let ends_now = |(_, end): &(Resident, Time)| *end == now;
        let is_lone = self.plan.is_calm && self.timed.iter().filter(|it| ends_now(it)).count() == 1;
        let (mut freed, mut ended) = (Vec::new(), Vec::new());
        while let Some(index) = self.timed.iter().position(ends_now) {
            let block = self.timed[index].0;
            let with_it = |it: &&(Resident, Time)| ends_now(it) && it.0.launch == block.launch;
            let ending = self.timed.iter().filter(with_it).count() as u32;
            self.timed.remove(index);
            self.launches[block.launch].block_time += u128::from((now - block.start).picos());
            freed.extend(self.end(block, ending, is_lone, now, out));
        }
        if contending == now {
            self.contending.take_ended(now, &mut ended);
        }
        freed.extend(self.end_contending(ended, now, out));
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

    /// Gives the SMs on which room came free.
    fn end_contending(&mut self, ended: Vec<Ended>, now: Time, out: &mut Outbox) -> Vec<usize> {
        let mut freed = Vec::new();
        for mut ended in ended {
            let Cohort {
                start,
                launch,
                first,
                seats,
                draws,
                ..
            } = ended.cohort;
            let (launch, sm) = (launch as usize, first.into());
            if self.launches[launch].finish(
                &mut ended,
                now,
                &mut self.contending,
                &mut out.recorder,
            ) {
                freed.extend(self.end(
                    Resident {
                        launch,
                        sm,
                        seats,
                        draws,
                        start,
                    },
                    1,
                    false,
                    now,
                    out,
                ));
            }
        }
        freed
    }

    fn end_timed_meanwhile(&mut self, domain: usize, until: Time, out: &mut Outbox) {
        self.timed.retain(|&(block, end)| {
            let launch = &mut self.launches[block.launch];
            if end > until || !launch.leaves_meanwhile(end, domain) {
                return true;
            }
            if let Some(operation) = launch.request.record {
                let block = Block::new(operation, 0, block.sm as u32, block.start.min(end), end);
                out.recorder.blocks(block, 1);
            }
            launch.block_time += u128::from((end - block.start).picos());
            launch.resident -= 1;
            self.sms[block.sm].leave(&launch.kernel.shape, block.seats);
            false
        });
    }

    /// Refills an ended block's place, or frees it and gives its SM.
    fn end(
        &mut self,
        block: Resident,
        ending: u32,
        is_lone: bool,
        now: Time,
        out: &mut Outbox,
    ) -> Option<usize> {
        let (id, kernel) = (block.launch, self.kernel(block.launch));
        let launch = &mut self.launches[id];
        if let Some(operation) = launch.request.record {
            let block = Block::new(operation, 0, block.sm as u32, block.start.min(now), now);
            out.recorder.blocks(block, 1);
        }
        let is_enclosed = || is_lone && self.sms[block.sm].encloses(&kernel.shape, block.seats);
        if self.lines[launch.domain].front() == Some(id)
            && !launch.would_strand_room(&self.sms, block.sm..block.sm + 1)
            && launch.refills_in_place(ending, now, is_enclosed)
        {
            launch.unplaced -= 1;
            let start = now + self.plan.device.dispatch.refill_gap;
            self.work(Resident { start, ..block }, now, start);
            return None;
        }
        self.sms[block.sm].release(&kernel.shape, block.seats);
        self.launches.note_ended(id, 1);
        Some(block.sm)
    }

    fn dispatch(&mut self, now: Time, lead: u32, out: &mut Outbox) {
        let start = now + self.plan.device.dispatch.refill_gap;
        let (mut fresh, mut stuck) = (Vec::new(), Vec::new());
        loop {
            let fronts = (self.lines.iter().zip(&self.plan.domains.all))
                .filter_map(|(line, domain)| {
                    line.placing(domain.behind.map(|it| &self.lines[it]), &self.launches)
                })
                .filter(|id| !stuck.contains(id));
            let front = fronts.min_by_key(|&id| self.launches[id].rank());
            let mut passing = (self.lines.iter().zip(&self.plan.domains.all))
                .filter_map(|(line, domain)| line.passing(domain, &self.launches));
            let all_sms = |id: usize| self.plan.domains.all[self.launches[id].domain].sms.clone();
            let Some((id, area)) = (front.map(|id| (id, all_sms(id))))
                .or_else(|| passing.find(|(id, _)| !stuck.contains(id)))
            else {
                break;
            };
            let (mut placed, all_sms) = (Vec::new(), all_sms(id));
            if front.is_some()
                && let Some(until) = self.launches[id].gathers_until(now, self.plan)
            {
                self.end_timed_meanwhile(self.launches[id].domain, until, out);
            }
            while (placed.len() as u32) < self.launches[id].unplaced
                && let Some(sms) = self.choose(id, &area, lead)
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
            if front.is_some() || !placed.is_empty() {
                let count = placed.len() as u32;
                (self.launches).note_placed(id, count, start, &self.sms, self.plan, out);
            }
            if !placed.is_empty() {
                stuck.clear();
            }
            placed.sort_by_key(|block| block.sm);
            if self.launches[id].request.parked {
                self.parked.extend(placed)
            } else {
                fresh.extend(placed)
            }
            match self.launches[id].unplaced {
                0 => {
                    for sm in all_sms.filter(|_| front.is_some()) {
                        self.sms[sm].hand_over();
                    }
                    self.lines[self.launches[id].domain].leave(id, &mut self.launches, now)
                }
                _ => stuck.push(id),
            }
        }
        Line::note_held(&self.lines, &self.plan.domains.all, &mut self.launches);
        self.begin_work(fresh, now, start);
    }

    /// The SMs for a launch's next cluster, or its next block, if that fits.
    fn choose(&self, id: usize, area: &Range<usize>, lead: u32) -> Option<Vec<usize>> {
        let (kernel, domain) = (
            self.kernel(id),
            &self.plan.domains.all[self.launches[id].domain],
        );
        let rooms: Vec<u32> = self.sms.iter().map(|sm| sm.room(&kernel.shape)).collect();
        if kernel.cluster > 1 {
            let cluster = Cluster::new(kernel.cluster, kernel.occupancy);
            return choose_cluster(cluster, domain.homes(cluster, &domain.sms), &rooms);
        }
        let (leads, open) = (
            Leads::new(&domain.sms, lead),
            area.clone().filter(|&sm| rooms[sm] > 0),
        );
        Some(vec![open.min_by_key(|&sm| {
            (Reverse(rooms[sm] + leads.of(sm).0), domain.places.get(sm))
        })?])
    }

    fn begin_work(&mut self, blocks: Vec<Resident>, now: Time, begin: Time) {
        for mut block in blocks {
            let launch = &mut self.launches[block.launch];
            if launch.holding.is_some() && !launch.kernel.is_fixed() {
                block.draws = launch.places.next_place();
            }
            self.work(block, now, begin.max(block.start));
        }
        self.contending.settle(now);
    }

    fn work(&mut self, mut block: Resident, now: Time, begin: Time) {
        let launch = &mut self.launches[block.launch];
        match launch.holding {
            Some(holding) => {
                let starving = self.contending.starving(block.sm);
                launch.note_starved(starving);
                let end = begin + starving + Time::from_picos(holding.draw(&mut block.draws));
                launch.last_end = launch.last_end.max(end);
                self.timed.push((block, end));
            }
            None => {
                let cohort = Cohort::new(
                    block.launch,
                    block.sm..block.sm + 1,
                    block.seats,
                    block.start,
                );
                launch.begin(
                    cohort,
                    now,
                    begin - now - self.plan.device.dispatch.refill_gap,
                    &mut self.contending,
                );
            }
        }
    }
}

fn choose_cluster(cluster: Cluster, gpcs: &[Range<usize>], rooms: &[u32]) -> Option<Vec<usize>> {
    let offer = |gpc: &&Range<usize>| cluster.offer(&rooms[(*gpc).clone()]);
    let gpc = gpcs.iter().rev().max_by_key(offer)?;
    offer(&gpc)?;
    let sms = Vec::from_iter(gpc.clone());
    let room_of = |group: &[usize]| cluster.room_of(&rooms[group[0]..][..group.len()]);
    let mut groups = Vec::from_iter(sms.chunks(cluster.width));
    groups.sort_by_key(|group| Reverse(room_of(group)));
    let (whole, others) = groups.split_at(cluster.size as usize / cluster.width);
    let others = (others.iter()).flat_map(|group| group.iter().map(|&sm| (sm, room_of(group))));
    let last = others.max_by_key(|&(sm, room)| (rooms[sm] - room, rooms[sm], Reverse(sm)));
    let all = whole.concat().into_iter().chain(last.map(|it| it.0));
    Some(all.take(cluster.size as usize).collect())
}
