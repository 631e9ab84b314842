//! Every constant of a profile, on one line each. Reading, writing and checking all follow this.

use super::formats::{
    ByPause, Bytes, Capability, Count, Delay, Flag, Format, Granularity, Level, List, Number, Rate,
    Spread,
};
use crate::document::Value;
use crate::{Device, Error};

/// One constant: its place in a profile file, and its field in a [`Device`].
pub(super) struct Constant {
    pub section: &'static str,
    pub name: &'static str,
    /// What it means, for the comment above it.
    pub about: &'static str,
    pub read: fn(&mut Device, Value<'_>) -> Result<(), Error>,
    pub write: fn(&Device) -> String,
    pub check: fn(&Device) -> Result<(), Error>,
    /// Sets it in the first device as it is in the second.
    pub copy: fn(&mut Device, &Device),
}

impl Constant {
    /// Its key in [`Device::sources`].
    pub fn key(&self) -> String {
        format!("{}.{}", self.section, self.name)
    }
}

/// Each line is `section.name: Format, "about";`, with `in field` where the field's name differs.
macro_rules! constants {
    ($($section:ident.$name:ident $(in $field:ident)?: $format:expr, $about:literal;)*) => {
        &[$(Constant {
            section: stringify!($section),
            name: stringify!($name),
            about: $about,
            read: |device, value| {
                field!(device, $section.$name $(in $field)?) = $format.read(value)?;
                Ok(())
            },
            write: |device| $format.write(&field!(device, $section.$name $(in $field)?)),
            check: |device| $format.check(&field!(device, $section.$name $(in $field)?)),
            copy: |to, from| {
                field!(to, $section.$name $(in $field)?).clone_from(&field!(from, $section.$name $(in $field)?));
            },
        }),*]
    };
}

macro_rules! field {
    ($device:ident, $section:ident.$name:ident) => {
        $device.$section.$name
    };
    ($device:ident, $section:ident.$name:ident in $field:ident) => {
        $device.$field
    };
}

/// The constants that a profile may leave out, as the first ones did. It then assumes the H100's.
pub(super) const OPTIONAL: &[&str] = &[
    "dispatch.timing_gap",
    "dispatch.warp_interval",
    "dispatch.flood_share",
    "dispatch.wave_spread",
    "host.lock_handover",
    "host.asleep_after",
    "host.asleep_share",
    "copy.staging",
    "copy.uncached",
    "copy.inline",
    "copy.engines",
    "copy.handover",
    "issue.timer_share",
    "issue.special_cycles",
    "issue.fp64_cycles",
    "issue.tensor_cycles",
    "issue.l1_cycles",
    "issue.tensor_slots",
    "issue.tensor_droop",
    "issue.lone_wait",
    "issue.younger_lead",
    "issue.end_spread",
    "memory.mixed_knee",
    "memory.backlog",
    "memory.imbalance",
    "memory.first_trips",
    "memory.evicted_hits",
    "memory.cache_latency",
    "memory.sm_bytes_per_cycle",
    "memory.cache_bytes_per_cycle",
    "memory.cache_backlog",
    "sharing.turn",
    "sharing.switch",
    "sharing.suspend",
    "sharing.registers",
    "sharing.shared_memory",
    "sharing.mps",
];

/// A section's constants stand together, in the order in which a file has them.
pub(super) const CONSTANTS: &[Constant] = constants! {
    gpu.compute_capability: Capability, "Clusters and dependent launch need 9.0";
    gpu.gpcs: List(Count(1, 1_024), 1, 64), "The SMs in each GPC";
    gpu.clock_mhz: Number(10.0, 100_000.0), "The SMs' clock under load";
    gpu.top_priority: Level(-64, 0), "The most urgent stream priority";
    gpu.resident_kernels: Count(1, 4_096), "The most kernels that can be resident at once";
    gpu.queue_depth: Count(1, 1 << 20), "Operations outstanding before a call blocks";
    gpu.partitions in partitions: Granularity, "The SMs that a green context can have";

    sm.blocks: Count(1, 64), "The most resident blocks";
    sm.cluster_blocks: Count(1, 64), "The same for kernels with clusters";
    sm.warps: Count(1, 128), "The most resident warps";
    sm.sub_partitions: Count(1, 4), "Each has an equal share of the registers and warps";
    sm.registers: Count(1_024, 1 << 20), "32-bit registers";
    sm.register_unit: Count(1, 1_024), "A warp's registers are allocated in multiples of this";
    sm.registers_per_block: Count(1_024, 1 << 20), "The most registers that one block may have";
    sm.carveouts: List(Bytes(0, 16 << 20), 1, 32), "The sizes that shared memory can be set to";
    sm.shared_memory_per_block: Bytes(0, 16 << 20), "The most that one block may ask for";
    sm.shared_memory_unit: Bytes(1, 64 << 10), "A block's share is allocated in multiples of this";
    sm.shared_memory_reserve: Bytes(0, 64 << 10), "What the driver adds to each block";
    sm.fp32_lanes: Count(1, 4_096), "FP32 multiply-adds in one clock cycle";

    dispatch.launch_delay: Delay, "From a launch call's return to the first block, on an idle GPU";
    dispatch.graph_delay: Delay, "The same for a graph's launch";
    dispatch.stream_gap: Delay, "From a kernel's last block to the next kernel in its stream";
    dispatch.graph_gap: Delay, "The same between two kernels of a graph";
    dispatch.event_gap: Delay, "What recording an event, or waiting for one, adds to that gap";
    dispatch.timing_gap: Delay, "What a record adds besides, where its event notes the time";
    dispatch.trigger_gap: Delay, "From the start of a kernel's last block to its dependent launch";
    dispatch.dependent_gap: Delay, "From a kernel's end to the work of its dependent launch";
    dispatch.refill_gap: Delay, "From a block's end to the block that takes its place";
    dispatch.block_overhead: Delay, "What a block takes beyond its stated work";
    dispatch.block_interval: Delay, "The least time between two blocks that the scheduler places";
    dispatch.warp_interval: Delay, "The same between two warps that one SM starts";
    dispatch.flood_share: Number(0.0, 1.0), "Blocks this much shorter than placing a wave leave it no pause";
    dispatch.wave_lead: Count(0, 64), "By how many blocks the first SMs lead when a wave ends";
    dispatch.wave_spread: Delay, "How far the ends of blocks that are alike lie from their mean";
    dispatch.queue_turn: Delay, "What a start loses to each other waiting queue, from two on";
    dispatch.queue_switch: Delay, "What it loses besides, where its own queue had to wait too";

    host.launch: ByPause, "A launch call: percentiles, a row for each pause since the last call";
    host.launch_beside_threads: ByPause, "The same where other threads use the driver too";
    host.lock_wait: List(Delay, 1, 64), "What the lock adds beside one, two or more other calls";
    host.lock_handover: Delay, "Waking a call that the legacy default stream's lock has stopped";
    host.copy_call: Delay, "A call for an asynchronous copy or a memset";
    host.event_call: Delay, "A call that records an event, or has a stream wait for one";
    host.graph_call: Delay, "A graph's launch call, without its nodes";
    host.graph_node: Delay, "What each node adds to that";
    host.idle_sync: Delay, "A wait that finds nothing to wait for";
    host.spin_wake_up: ByPause, "From the work's end to a spinning wait's return, by its length";
    host.spin_wake_up_beside_threads: ByPause, "The same where other threads use the driver too";
    host.yield_wake_up: ByPause, "The same for a yielding wait";
    host.blocking_wake_up: ByPause, "The same for a blocking wait";
    host.asleep_after: Delay, "From which length on a blocking wait may send its core to sleep";
    host.asleep_share: Number(0.0, 1.0), "The share of the rise between the first two rows that is that core's";
    host.blocking_cpu: Delay, "The CPU time of one blocking wait";
    host.lateness: Spread, "How late a thread is that spins on the clock";

    copy.to_device: Rate, "From pinned host memory to the device";
    copy.to_host: Rate, "From the device to pinned host memory";
    copy.pageable_to_device: Rate, "From pageable host memory to the device";
    copy.pageable_to_host: Rate, "From the device to pageable host memory";
    copy.staging: Rate, "The host's copy of a small pageable upload, which its caches hold";
    copy.uncached: Bytes(1, 1 << 40), "The size from which they hold no part of one";
    copy.staged_at_once: Bytes(0, 1 << 30), "The largest pageable copy whose call doesn't wait";
    copy.memset_on_engine: Bytes(0, 1 << 40), "The largest memset that is not a kernel";
    copy.inline: Bytes(0, 1 << 30), "The largest copy to the device that needs no engine";
    copy.engines: Count(1, 2), "Engines for the host: one for each direction, or one for both";
    copy.latency: Delay, "What a copy takes beyond its bytes";
    copy.gap: Delay, "Between a copy and the operation before or after it";
    copy.graph_gap: Delay, "The same in a graph";
    copy.handover: Delay, "What a stream's gap grows by between a copy engine and the SMs";

    issue.fma_efficiency: Number(0.01, 1.0), "The share of the peak FP32 rate that a loop reaches";
    issue.timer_share: Number(0.0, 1.0), "Has no effect";
    issue.special_cycles: Number(1.0, 1_024.0), "The cycles that a warp's special function takes of its pipe";
    issue.fp64_cycles: Number(1.0, 1_024.0), "The same for an FP64 multiply-add";
    issue.tensor_cycles: Number(1.0, 1_024.0), "The same for a tensor-core product";
    issue.l1_cycles: Number(1.0, 1_024.0), "The same for a load from the L1 cache";
    issue.tensor_slots: Number(0.0, 1.0), "The issue slots that busy tensor cores keep from others";
    issue.tensor_droop: Number(0.0, 0.9), "The share by which they lower the whole GPU's clock";
    issue.turns_per_round_trip: Number(0.0, 100.0), "Their turns during another warp's round trip";
    issue.starving_warps: Number(2.0, 128.0), "From how many such warps all those turns pass";
    issue.lone_wait: Delay, "The longest that a round trip waits beside one block of them";
    issue.younger_lead: Number(0.0, 1.0), "The most of their work that younger blocks of them do before an older one ends";
    issue.end_spread: Number(0.0, 0.5), "How far their ends differ from SM to SM";

    memory.bandwidth: Rate, "The peak";
    memory.efficiency: Number(0.01, 1.0), "The share of the peak that kernels reach";
    memory.latency: Delay, "A read's round trip on an idle GPU";
    memory.knee: Number(1.0, 16.0), "How sharply the round trip turns from that to the queue's time";
    memory.mixed_knee: Number(1.0, 16.0), "The same where half of the traffic is writes";
    memory.backlog: Number(1.5, 100.0), "What its queues hold, in the bytes that just fill it";
    memory.imbalance: Number(0.0, 0.9), "How much more of that one half of the SMs gets, and the other less";
    memory.first_trips: Number(0.0, 50.0), "The round trips with which an SM fetches a kernel's code and arguments";
    memory.evicted_hits: Number(0.0, 1e6), "A block's hits that other traffic turns into misses, in a grid of one wave";
    memory.cache_latency: Delay, "A read's round trip where it hits in the L2 cache";
    memory.sm_bytes_per_cycle: Number(1.0, 4_096.0), "What one SM can draw";
    memory.cache_bytes_per_cycle: Number(1.0, 4_096.0), "What the L2 cache can give each while all draw from it";
    memory.cache_backlog: Number(1.5, 100.0), "What its queues hold, in the bytes that just fill it";
    memory.spread: Number(0.0, 0.9), "How far one round trip differs from the mean";
    memory.start_trips: Number(0.0, 100.0), "The round trips that starting a kernel takes";
    memory.graph_start_trips: Number(0.0, 100.0), "The same in a graph";

    sharing.turn: Delay, "How long a process keeps the GPU while another waits";
    sharing.switch: Delay, "From one process to the next, where neither has blocks to move";
    sharing.suspend: Delay, "What suspending any running blocks adds, and again restoring them";
    sharing.registers: Delay, "What either takes besides for all the registers of every SM";
    sharing.shared_memory: Delay, "The same for all their shared memory";
    sharing.mps: Flag, "Whether the driver offers MPS";
};
