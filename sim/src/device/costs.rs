//! What things take on a GPU and its host.

use crate::{AfterPause, Direction, Quantiles, Time, Transfer};

/// What the GPU's front end and block scheduler take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DispatchCosts {
    /// From a launch call's return to the first block's start, on an idle GPU.
    pub launch_delay: Time,
    /// The same for a graph's launch.
    pub graph_delay: Time,
    /// From a kernel's last block to the first block of the next in its stream.
    pub stream_gap: Time,
    /// The same between two kernels of a graph.
    pub graph_gap: Time,
    /// What recording an event, or waiting for one, adds to that gap.
    pub event_gap: Time,
    /// What a record adds besides, where its event notes the time.
    pub timing_gap: Time,
    /// From the start of a kernel's last block to the placing of its dependent launch.
    pub trigger_gap: Time,
    /// From a kernel's end to the work of the dependent blocks that waited for it.
    pub dependent_gap: Time,
    /// From a block's end to the start of the block that takes its place.
    pub refill_gap: Time,
    /// What a block takes beyond its stated work.
    pub block_overhead: Time,
    /// The least time between two blocks that the scheduler places.
    pub block_interval: Time,
    /// The same between two warps that one SM starts, which a block's own work hides.
    pub warp_interval: Time,
    /// Blocks leave the scheduler no pause if they take less than this share of what placing a wave
    /// of them does. On an H100, those with 0.57 did, and those with 0.74 did not.
    pub flood_share: f64,
    /// By how many blocks the first SMs are ahead of the last when a wave ends.
    pub wave_lead: u32,
    /// How far the ends of blocks that should take the same time lie from their mean.
    pub wave_spread: Time,
    /// What an operation's start loses to each other hardware queue that is waiting, where there
    /// are two or more.
    pub queue_turn: Time,
    /// What it loses besides, where its own queue had to wait too.
    pub queue_switch: Time,
}

impl DispatchCosts {
    /// **Rule: the scheduler places only so many blocks in a second, and an SM starts only so many
    /// warps.** The first wave is placed while the code is fetched. Recordings: `dispatch-rate-*`.
    ///
    /// This is the least time for which a block of `warps` then holds its place, where `capacity`
    /// run at once and an SM holds `per_sm`.
    pub(crate) fn least_block_time(
        &self,
        grid: u32,
        capacity: u32,
        per_sm: u32,
        warps: u32,
    ) -> Time {
        let capacity = capacity.max(1);
        let on_one_sm =
            (u64::from(grid.min(capacity)) * u64::from(per_sm)).div_ceil(capacity.into());
        let starting = self.block_overhead + self.warp_interval * (on_one_sm * u64::from(warps));
        let placing = self.block_interval * u64::from(grid.saturating_sub(capacity));
        let cycle =
            (placing + starting + self.refill_gap).scaled(1.0 / f64::from(grid.div_ceil(capacity)));
        (cycle - self.refill_gap)
            .max(starting)
            .max(Time::from_picos(1))
    }

    /// Whether blocks that take this long, `capacity` at once, leave the scheduler no pause.
    pub(crate) fn is_flood(&self, block: Time, capacity: u32) -> bool {
        block
            < (self.block_interval * u64::from(capacity)).scaled(self.flood_share) - self.refill_gap
    }
}

/// What the driver and the host take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HostCosts {
    /// A launch call, by the time since the thread's last call.
    pub launch: AfterPause,
    /// The same where other threads use the driver too, though not at that moment.
    pub launch_beside_threads: AfterPause,
    /// What the driver's lock adds to a call while one, two or more other calls are under way.
    pub lock_wait: Vec<Time>,
    /// From the end of a call to the next one going on, where the legacy default stream's lock had
    /// stopped that one.
    pub lock_handover: Time,
    /// A call for an asynchronous copy, a small memset or a record that notes the time, right after another.
    pub copy_call: Time,
    /// The same for recording an event, or having a stream wait for one.
    pub event_call: Time,
    /// The same for launching a graph, without its nodes.
    pub graph_call: Time,
    /// What each node adds to that.
    pub graph_node: Time,
    /// A wait that finds nothing to wait for.
    pub idle_sync: Time,
    /// From the work's end to the return of a spinning wait, by the length of the wait.
    pub spin_wake_up: AfterPause,
    /// The same where other threads use the driver too.
    pub spin_wake_up_beside_threads: AfterPause,
    /// The same for a yielding wait.
    pub yield_wake_up: AfterPause,
    /// The same for a blocking wait.
    pub blocking_wake_up: AfterPause,
    /// From which length on a blocking wait may send its core to sleep.
    pub asleep_after: Time,
    /// The share of the rise from the first row of `blocking_wake_up` to the second that is that core's.
    pub asleep_share: f64,
    /// The CPU time of one blocking wait.
    pub blocking_cpu: Time,
    /// How late a thread is that spins on the clock, as it does up to a release.
    pub lateness: Quantiles,
}

impl HostCosts {
    /// The lock's cost beside `others` calls. Past the measured ones, each adds their mean step.
    pub(crate) fn lock_wait_beside(&self, others: usize) -> Time {
        let measured = others.min(self.lock_wait.len());
        match measured.checked_sub(1) {
            Some(last) => self.lock_wait[last].scaled(others as f64 / measured as f64),
            None => Time::ZERO,
        }
    }
}

/// What copies take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CopyCosts {
    /// Bytes a second from pinned host memory to the device.
    pub to_device: f64,
    /// Bytes a second from the device to pinned host memory.
    pub to_host: f64,
    /// Bytes a second from pageable host memory to the device.
    pub pageable_to_device: f64,
    /// Bytes a second from the device to pageable host memory.
    pub pageable_to_host: f64,
    /// Bytes a second at which the host stages a small pageable copy.
    pub staging: f64,
    /// The size from which the CPU's caches hold no part of a pageable upload.
    pub uncached: u64,
    /// The largest pageable copy to the device whose call returns before the copy has run.
    pub staged_at_once: u64,
    /// The largest memset that a copy engine does; a larger one is a kernel.
    pub memset_on_engine: u64,
    /// The largest copy to the device that travels with the commands, and so needs no engine.
    pub inline: u64,
    /// The copy engines for the host: one for each direction, or one for both.
    pub engines: u32,
    /// What a copy takes beyond its bytes.
    pub latency: Time,
    /// The gap between a copy and the operation before or after it in its stream.
    pub gap: Time,
    /// The same in a graph.
    pub graph_gap: Time,
    /// What a stream's gap grows by between a copy engine and the SMs, which poll for each other.
    pub handover: Time,
}

impl CopyCosts {
    /// The engine that a copy to or from the host needs, if any.
    pub(crate) fn engine_of(&self, copy: &Transfer) -> Option<usize> {
        match copy.direction {
            Direction::ToHost => Some(usize::from(self.engines > 1)),
            _ => (copy.bytes > self.inline).then_some(0),
        }
    }

    /// What a copy to or from the host takes once it runs.
    pub fn time_of(&self, copy: &Transfer) -> Time {
        let pinned = match copy.direction {
            Direction::ToHost => self.to_host,
            _ => self.to_device,
        };
        // A small pageable copy was staged during its call, and goes on from pinned memory. In any
        // other, the host copies one piece while the engine does the next, so only one piece's time adds.
        let bytes = match self.waits_in_the_driver(copy) {
            true => copy.bytes.min(self.staged_at_once),
            false => copy.bytes,
        };
        let seconds = self.seconds_on_host(copy) + bytes as f64 / pinned;
        (copy.time).unwrap_or(self.latency + Time::from_secs_f64(seconds))
    }

    /// The part of that in which the thread itself copies.
    pub(crate) fn seconds_on_host(&self, copy: &Transfer) -> f64 {
        match copy.direction {
            _ if !self.waits_in_the_driver(copy) => 0.0,
            Direction::ToHost => copy.bytes as f64 / self.pageable_to_host,
            _ => self.staging_seconds(copy.bytes),
        }
    }

    /// The host's part of a pageable upload. The larger that is, the less of it the CPU's caches hold.
    pub(crate) fn staging_seconds(&self, bytes: u64) -> f64 {
        let missing = (bytes as f64 / self.uncached as f64).min(1.0);
        bytes as f64 * (missing / self.pageable_to_device + (1.0 - missing) / self.staging)
    }

    /// **Rule: a pageable download of several pieces that has waited for other work wakes three times.**
    /// The driver's reason is unknown. Recordings: `blocking-to_host-*`.
    pub(crate) fn sleeps_behind_work(&self, copy: &Transfer) -> u64 {
        let is_download = copy.pageable && copy.direction == Direction::ToHost;
        if is_download && copy.bytes > self.staged_at_once {
            3
        } else {
            1
        }
    }

    /// Whether even an asynchronous copy's call returns only when the copy has ended.
    pub(crate) fn waits_in_the_driver(&self, copy: &Transfer) -> bool {
        copy.pageable && copy.direction != Direction::OnDevice && !self.is_staged(copy)
    }

    /// Whether the call moves a pageable copy to a buffer of the driver's, and leaves it there.
    pub(crate) fn is_staged(&self, copy: &Transfer) -> bool {
        copy.pageable && copy.direction == Direction::ToDevice && copy.bytes <= self.staged_at_once
    }
}

/// How the warps of an SM share its issue slots.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IssueCosts {
    /// The share of the peak FP32 rate that a loop of multiply-adds reaches.
    pub fma_efficiency: f64,
    /// Has no effect: a `block_time` block takes no issue slots that a recording could show.
    pub timer_share: f64,
    /// The cycles for which a warp's special function keeps its pipe busy. Stand-ins need this and
    /// the next three to give each pipe its time.
    pub special_cycles: f64,
    /// The same for an FP64 multiply-add.
    pub fp64_cycles: f64,
    /// The same for a half-precision product of 16 by 16 by 8 on the tensor cores.
    pub tensor_cycles: f64,
    /// The same for a load of 8 bytes a thread from the L1 cache, while all schedulers load.
    pub l1_cycles: f64,
    /// The share of the issue slots that saturated tensor cores keep from others, beyond their
    /// instructions' own, probably while a product's operands are read from the registers.
    pub tensor_slots: f64,
    /// The share by which the whole GPU's clock falls while all its tensor cores and L1 caches are saturated.
    pub tensor_droop: f64,
    /// How many turns of warps that never wait pass during each round trip of one that does.
    pub turns_per_round_trip: f64,
    /// The number of such warps on a scheduler from which all those turns pass.
    pub starving_warps: f64,
    /// The longest that a round trip waits beside one block of such warps, which is replaced as it ends.
    pub lone_wait: Time,
    /// The most of their work that younger such blocks do while an older one waits for its turns to end.
    pub younger_lead: f64,
    /// How far those waits differ: the deviation of such a block's time, as a share of that, times the
    /// root of the blocks on its SM.
    pub end_spread: f64,
}

impl IssueCosts {
    /// The turns that a round trip loses among that many warps, of which `together` are of one block.
    /// Two of one block leave no gaps, and those of different blocks fewer the more they are.
    pub(crate) fn turns_among(&self, warps: f64, together: f64) -> f64 {
        let share = match together < 2.0 && self.starving_warps > 2.0 {
            true => ((warps - 2.0) / (self.starving_warps - 2.0)).clamp(0.0, 1.0),
            false => 1.0,
        };
        self.turns_per_round_trip * share
    }
}

/// How device memory behaves under load.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MemorySystem {
    /// Its peak, in bytes a second.
    pub bandwidth: f64,
    /// The share of that peak which kernels reach.
    pub efficiency: f64,
    /// A read's round trip on an idle GPU.
    pub latency: Time,
    /// How sharply the round trip turns from that to the time of the queue: the power of the norm
    /// that joins the two.
    pub knee: f64,
    /// The same where half of the traffic is writes.
    pub mixed_knee: f64,
    /// What the memory's own queues hold, as a multiple of the bytes in flight that just fill it.
    pub backlog: f64,
    /// The share by which one half of the SMs gets more of those queues than is even, and the other
    /// half less.
    pub imbalance: f64,
    /// The round trips with which an SM fetches a kernel's code and arguments, behind its other loads.
    pub first_trips: f64,
    /// The most of a block's hits that become misses beside other traffic, in a grid of one wave.
    pub evicted_hits: f64,
    /// The round trip of a read that hits in the L2 cache.
    pub cache_latency: Time,
    /// What one SM can draw from the L2 cache or from memory.
    pub sm_bytes_per_cycle: f64,
    /// What the L2 cache can give each SM while all draw from it.
    pub cache_bytes_per_cycle: f64,
    /// What its queues hold, as a multiple of the bytes in flight that just fill it.
    pub cache_backlog: f64,
    /// How far one round trip differs from the mean, as a share of it.
    pub spread: f64,
    /// The round trips that starting a kernel takes.
    pub start_trips: f64,
    /// The same for a kernel in a graph.
    pub graph_start_trips: f64,
}

impl MemorySystem {
    /// The bytes a second that kernels reach.
    pub(crate) fn reachable(&self) -> f64 {
        self.bandwidth * self.efficiency
    }
}
