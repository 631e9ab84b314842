//! What can stand in one operation's way on the GPU, and for how long.

use std::collections::BTreeMap;

use super::job::{Job, Lane, Launch, Subject, longest};
use crate::contention::Fill;
use crate::device::Carveout;
use crate::wording::quoted;
use crate::{Kernel, Step, Time, Transfer, Work, walk};

impl Subject<'_> {
    fn kernel_of(&self, launch: Launch) -> &Kernel {
        &self.kernels.all[launch.kernel]
    }

    fn name(&self, launch: Launch) -> String {
        match &*self.kernel_of(launch).name {
            "" => "a copy or memset within the device".into(),
            name => quoted(name),
        }
    }

    /// Lower is more urgent.
    fn level(&self, launch: Launch) -> (bool, i32) {
        let client = &self.processes.all[self.processes.of_stream[launch.stream]];
        (
            client.is_below_normal,
            self.device
                .priority(self.scenario.streams[launch.stream].priority),
        )
    }

    fn sms(&self, launch: Launch) -> u32 {
        let share = self.processes.all[self.processes.of_stream[launch.stream]].sm_share;
        let granted = |it: usize| Some(self.device.grant(&self.scenario.partitions).ok()?[it]);
        let own = self.scenario.streams[launch.stream]
            .partition
            .and_then(granted);
        own.or(share.map(|it| self.device.sms_of_share(it)))
            .unwrap_or(self.device.gpu.sms())
    }

    /// The SMs that `rival` is sure of while it holds up `own`. Others may keep it from the rest.
    fn sms_before(&self, rival: Launch, own: Launch) -> u32 {
        let is_confined = |it: Launch| self.sms(it) < self.device.gpu.sms();
        match is_confined(rival) {
            true => self.sms(rival),
            false => self.sms(own),
        }
    }

    /// A kernel that is held to some SMs holds up no work that may use others too. Such work keeps
    /// taking whatever room is too small for the blocks in its line. Gives the task of such work.
    pub(super) fn starving(&self, task: usize, own: Launch) -> Option<usize> {
        let all = self.device.gpu.sms();
        let line = |it: Launch| {
            let partition = self.scenario.streams[it.stream].partition;
            (partition, self.processes.of_stream[it.stream])
        };
        let shares = self.processes.all.iter().filter_map(|it| it.sm_share);
        let shares_overlap = shares.map(|it| self.device.sms_of_share(it)).sum::<u32>() > all;
        let meets = |it: Launch| line(it) == line(own) || self.sms(it) == all || shares_overlap;
        let rivals = || (self.rivals(task, own)).filter(|it| self.sms(own) < all && meets(it.1));
        let (passing, _) =
            rivals().find(|&(_, it)| line(it) != line(own) && self.level(it) >= self.level(own))?;
        let present = || rivals().map(|it| it.1).chain([own]);
        let mut waiting =
            present().filter(|&it| line(it) == line(own) && self.level(it) <= self.level(own));
        let is_too_large = |it: Launch| present().any(|other| !self.fits_in_place_of(it, other));
        waiting.any(is_too_large).then_some(passing)
    }

    fn fits_in_place_of(&self, launch: Launch, other: Launch) -> bool {
        let kernels = [launch, other].map(|it| self.kernel_of(it));
        let [own, room] = kernels.map(|it| {
            self.device
                .footprint(it.block, it.registers, it.shared_memory)
        });
        let [wanted, set] = kernels.map(|it| Carveout::of(it, self.device));
        kernels[0].cluster == 1
            && own.warps <= room.warps
            && own.registers_per_warp <= room.registers_per_warp
            && own.shared_memory <= room.shared_memory
            && wanted.joins.contains(&set.chosen)
    }

    /// The launches of other tasks that can use the same SMs at the same time.
    fn rivals(&self, task: usize, own: Launch) -> impl Iterator<Item = (usize, Launch)> {
        let partition = |it: Launch| self.scenario.streams[it.stream].partition;
        let meets = move |&(other, launch): &(usize, Launch)| {
            let takes_turns = self.is_time_sliced
                && self.processes.of_task[other] != self.processes.of_task[task];
            other != task
                && !takes_turns
                && partition(own)
                    .zip(partition(launch))
                    .is_none_or(|(a, b)| a == b)
        };
        let all = self.launches.iter().enumerate();
        all.flat_map(|(task, launches)| launches.iter().map(move |&it| (task, it)))
            .filter(meets)
    }

    /// From one of a kernel's blocks to the next in its place, and the placing of a wave.
    fn block(&self, launch: Launch) -> Result<Time, String> {
        let (kernel, costs) = (self.kernel_of(launch), &self.device.dispatch);
        let Work::BlockTime(times) = &kernel.work else {
            return Err(format!(
                "the blocks of {} have no longest time, since their neighbours slow them; a `block_time` would give them one",
                self.name(launch)
            ));
        };
        let time = longest(times).ok_or_else(|| {
            format!(
                "the `block_time` of {} has no longest time; give it a uniform or sampled one",
                self.name(launch)
            )
        })?;
        let per_sm = kernel.blocks_per_sm(self.device);
        let placing = costs.block_interval * kernel.grid.min(per_sm * self.device.gpu.sms()).into()
            + costs.warp_interval * (per_sm * kernel.block.div_ceil(32)).into();
        Ok(time + costs.refill_gap + costs.block_overhead + costs.wave_spread + placing)
    }

    /// A kernel with so many SMs to itself.
    fn whole(&self, launch: Launch, sms: u32) -> Result<Time, String> {
        let kernel = self.kernel_of(launch);
        let slots = match kernel.cluster {
            1 => sms * kernel.blocks_per_sm(self.device),
            _ if sms == self.device.gpu.sms() => {
                Fill::of(kernel, u32::MAX, self.device).blocks
                    / kernel.blocks_per_sm(self.device)
                    / 2
                    + 1
            }
            cluster => cluster,
        };
        Ok(self.block(launch)? * kernel.grid.div_ceil(slots.max(1)).into())
    }

    /// Once a kernel is ready, no less urgent block starts before its own last one, and each stream
    /// or branch of its own priority has one kernel ahead of it at most.
    pub(super) fn kernel(&self, task: usize, own: Launch, job: &mut Job) -> Result<(), String> {
        let (name, mut blocked, mut lanes) = (
            self.name(own),
            Job::default(),
            BTreeMap::<Lane, (Time, Launch, u32)>::new(),
        );
        let mut lower = None;
        for (_, rival) in self.rivals(task, own) {
            let (block, whole) = (
                self.block(rival)?,
                self.whole(rival, self.sms_before(rival, own))?,
            );
            let lane = lanes.entry(rival.lane).or_insert((Time::ZERO, rival, 0));
            lane.2 = lane.2.max(self.kernel_of(rival).grid);
            match self.level(rival) == self.level(own) {
                true if whole > lane.0 => (lane.0, lane.1) = (whole, rival),
                false if self.level(rival) > self.level(own) => {
                    lower = lower.max(Some((block, self.name(rival))))
                }
                _ => {}
            }
        }
        if let Some((time, other)) = lower {
            blocked.add(format!("{name} waits for a block of {other}"), 1, time);
        }
        for &(time, rival, _) in lanes.values() {
            blocked.add(
                format!("{name} waits behind all of {}", self.name(rival)),
                1,
                time,
            );
        }
        blocked.add(format!("{name} runs"), 1, self.whole(own, self.sms(own))?);
        // Others whose blocks are fewer than the SMs all start at once, and leave some SMs empty.
        let held = lanes
            .values()
            .fold(0, |sum: u32, it| sum.saturating_add(it.2));
        let is_plain =
            |it: Launch| self.kernel_of(it).cluster == 1 && self.sms(it) == self.sms(own);
        if held < self.sms(own)
            && is_plain(own)
            && self.rivals(task, own).all(|(_, it)| is_plain(it))
            && self.scenario.clients.is_empty()
        {
            let mut beside = Job::default();
            beside.add(
                format!("{name} runs"),
                1,
                self.whole(own, self.sms(own) - held)?,
            );
            blocked = std::cmp::min_by_key(blocked, beside, Job::time);
        }
        job.follow(&blocked);
        Ok(())
    }

    /// The tasks with more urgent kernels than one of `task`, and what each of their jobs can cost it.
    /// Such a kernel stops all behind it until the SMs have drained and it has run.
    pub(super) fn overtaking(&self, task: usize) -> Result<BTreeMap<usize, Time>, String> {
        let mut passing = BTreeMap::new();
        for &own in &self.launches[task] {
            let more_urgent = self
                .rivals(task, own)
                .filter(|(_, it)| self.level(*it) < self.level(own));
            passing.extend(more_urgent.map(|(other, _)| (other, Time::ZERO)));
        }
        for (&other, cost) in &mut passing {
            for &launch in &self.launches[other] {
                let blocks = self.rivals(other, launch).map(|(_, it)| self.block(it));
                let drain = blocks.collect::<Result<Vec<_>, _>>()?.into_iter().max();
                let sms = self.launches[task]
                    .iter()
                    .map(|&own| self.sms_before(launch, own))
                    .min();
                let whole = self.whole(launch, sms.unwrap_or(self.sms(launch)))?;
                *cost += (drain.unwrap_or_default() + whole) * launch.times;
            }
        }
        Ok(passing)
    }

    /// An engine stays with a stream for as long as that has copies, which is one job's at most.
    pub(super) fn copying(
        &self,
        task: usize,
        own: &Transfer,
    ) -> impl Iterator<Item = (usize, Time)> {
        let (costs, engine) = (&self.device.copy, self.device.copy.engine_of(own));
        let time = move |it: walk::Written| match it.step {
            Step::Copy(copy) if engine.is_some() && costs.engine_of(copy) == engine => {
                (costs.time_of(copy) + costs.gap + self.device.dispatch.timing_gap) * it.times
            }
            _ => Time::ZERO,
        };
        let others = self
            .scenario
            .tasks
            .iter()
            .enumerate()
            .filter(move |(other, _)| *other != task);
        others.map(move |(other, it)| (other, walk::written(&it.steps).map(time).sum()))
    }

    /// Under time slicing, an operation can wait for every other process's turn before it starts, and
    /// again whenever its own runs out.
    pub(super) fn turns(&self, operation: &mut Job) {
        let costs = &self.device.sharing;
        let others = u64::from(self.is_time_sliced) * (self.processes.all.len() as u64 - 1);
        let switch = costs.switch + (costs.suspend + costs.registers + costs.shared_memory) * 2;
        let rounds = 1 + operation
            .time()
            .ratio((costs.turn - switch).max(costs.turn.scaled(0.1)))
            .ceil() as u64;
        let round = (costs.turn + switch) * others + switch * others.min(1);
        operation.add("other processes' turns".into(), rounds, round * rounds);
    }
}
