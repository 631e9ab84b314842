//! What a block asks of its SM and of device memory, and what it then takes on an idle GPU.

use crate::{BlockWork, Device, Kernel, Profiled, Time, Work};

/// The bytes that a `read_per_block` thread has in flight: one load.
const BYTES_IN_FLIGHT_PER_THREAD: f64 = 16.0;
/// Blocks share a draw where they would otherwise end less than this many seconds apart.
const GROUP_RESOLUTION: f64 = 200e-9;

/// A block's demands, in the terms that [`super::contention`] needs. Times are in picoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    pub(super) fixed: f64,
    /// Its arithmetic, with all of the SM's issue slots.
    pub(super) compute: f64,
    /// One warp's arithmetic, with a scheduler to itself.
    pub(super) warp_compute: f64,
    pub(super) round_trips: f64,
    /// The mean number of its warps that want to issue, for each scheduler.
    pub(super) issuing: f64,
    /// The part of `issuing` that is the warp itself, and so delays nothing.
    pub(super) own_share: f64,
    /// The mean number of its bytes that are on their way.
    pub(super) in_flight: f64,
    /// Its time, and the part of that spent computing, when its kernel has the GPU to itself.
    pub(super) time_alone: f64,
    pub(super) computing_alone: f64,
    /// How far its waits for memory vary, as a share of their mean.
    pub(super) spread: f64,
    /// How many neighbouring SMs' blocks may share one draw and end together.
    pub(super) group: u32,
}

/// How a kernel fills an idle GPU.
#[derive(Clone, Copy)]
struct Fill {
    /// Blocks at once, on the GPU and on its fullest SM.
    blocks: f64,
    per_sm: f64,
    /// A block's warps for each scheduler.
    warps: f64,
}

impl Fill {
    fn of(kernel: &Kernel, blocks: u32, device: &Device) -> Self {
        let blocks = blocks.min(capacity(kernel, device));
        Self {
            blocks: f64::from(blocks),
            per_sm: f64::from(blocks.div_ceil(device.gpu.sms())),
            warps: f64::from(kernel.block.div_ceil(32)) / f64::from(device.sm.sub_partitions),
        }
    }
}

fn capacity(kernel: &Kernel, device: &Device) -> u32 {
    let (per_sm, cluster) = (kernel.blocks_per_sm(device), kernel.cluster.max(1));
    device
        .gpu
        .gpcs
        .iter()
        .filter(|&&sms| sms >= cluster)
        .map(|sms| sms * per_sm / cluster * cluster)
        .sum::<u32>()
        .max(1)
}

fn picos(time: Time) -> f64 {
    time.picos() as f64
}

impl Demand {
    pub(super) fn of(kernel: &Kernel, device: &Device) -> Self {
        let work = kernel.block_work(device).unwrap_or_default();
        let fill = Fill::of(kernel, kernel.grid, device);
        let mut demand = Self::settled(&work, fill, device);
        // A profiler's time for a single wave is already that of its slowest block.
        let one_wave = f64::from(kernel.grid) <= fill.blocks;
        if one_wave && !matches!(kernel.work, Work::ReadPerBlock(_)) {
            demand.spread = 0.0;
        }
        let ends_per_second = fill.blocks / (demand.time_alone / 1e12);
        let tiled = matches!(kernel.work, Work::Profiled(Profiled { tiles: Some(_), .. }));
        let most = if tiled { 1.0 } else { 1024.0 };
        demand.group = (GROUP_RESOLUTION * ends_per_second).clamp(1.0, most) as u32;
        demand
    }

    /// The demand of a block that does only this share of the work.
    pub(super) fn shortened(&self, share: f64) -> Self {
        Self {
            fixed: self.fixed * share,
            compute: self.compute * share,
            warp_compute: self.warp_compute * share,
            round_trips: self.round_trips * share,
            time_alone: self.time_alone * share,
            computing_alone: self.computing_alone * share,
            ..*self
        }
    }

    /// Whether its warps compute from start to end without ever waiting.
    pub(super) fn is_unbroken(&self) -> bool {
        self.round_trips == 0.0 && self.fixed == 0.0
    }

    /// Finds the steady state of an idle GPU that `fill` of these blocks run on.
    fn settled(work: &BlockWork, fill: Fill, device: &Device) -> Self {
        let compute = picos(work.compute);
        let mut demand = Self {
            fixed: picos(work.fixed),
            compute,
            warp_compute: compute / fill.warps,
            round_trips: work.round_trips,
            spread: device.memory.spread / work.round_trips.max(1.0).sqrt(),
            ..Self::default()
        };
        if demand.is_unbroken() {
            demand.time_alone = (compute * fill.per_sm).max(demand.warp_compute);
            demand.computing_alone = demand.time_alone;
            return demand;
        }
        let rivals = (fill.per_sm * fill.warps - fill.warps.min(1.0)).max(0.0);
        let bytes = work.bytes as f64;
        // A longer time means less load, and so shorter waits: the two meet at exactly one time.
        let parts = |time: f64| {
            let computing =
                demand.warp_compute / (1.0 - rivals * demand.warp_compute / time).max(1e-9);
            let rate = fill.blocks * bytes / (time / 1e12);
            (
                computing,
                work.round_trips
                    * picos(device.memory.latency)
                    * device.memory.stretch_at_rate(rate),
            )
        };
        let time = solve(|time| {
            let (computing, waiting) = parts(time);
            time >= demand.fixed + computing + waiting
        });
        let computing = parts(time).0.min(time - demand.fixed);
        let waiting = time - demand.fixed - computing;
        demand.time_alone = time;
        demand.computing_alone = computing;
        demand.issuing = fill.warps * computing / time;
        demand.own_share = fill.warps.min(1.0) * computing / time;
        if work.round_trips > 0.0 {
            demand.in_flight = bytes / work.round_trips * waiting / time;
        }
        demand
    }
}

/// The least number of picoseconds for which `enough` holds, given that it holds for all above.
fn solve(enough: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (1.0_f64, 1e19_f64);
    for _ in 0..24 {
        let middle = (low * high).sqrt();
        if enough(middle) {
            high = middle
        } else {
            low = middle
        }
    }
    high
}

impl Kernel {
    /// Each block's demands on this device; none for blocks that only hold a `BlockTime`.
    ///
    /// With these as its work, the kernel can take another grid or occupancy and stay the same work.
    pub fn block_work(&self, device: &Device) -> Option<BlockWork> {
        let mut work = BlockWork::default();
        match &self.work {
            Work::BlockTime(_) => return None,
            Work::PerBlock(stated) => work = *stated,
            Work::Profiled(profiled) => work = from_profile(self, profiled, device),
            Work::FmaPerThread(count) => {
                let lanes = f64::from(self.block.next_multiple_of(32));
                let cycles = *count as f64 * lanes / f64::from(device.sm.fp32_lanes);
                let seconds = cycles / (device.gpu.clock_mhz * 1e6 * device.issue.fma_efficiency);
                work.compute = Time::from_secs_f64(seconds);
            }
            Work::ReadPerBlock(bytes) => {
                work.bytes = *bytes;
                let at_once = f64::from(self.block) * BYTES_IN_FLIGHT_PER_THREAD;
                work.round_trips = (*bytes as f64 / at_once).ceil();
            }
        }
        Some(work)
    }
}

/// The demands with which the kernel takes its profiled time on an idle GPU. The shares give the
/// arithmetic and the bytes; the rest of a block's time is taken to be waits for memory. Where it
/// states fewer waits than that takes, a grid of several waves has long ones, because its own
/// traffic saturates memory; a smaller grid has time that no neighbour changes.
fn from_profile(kernel: &Kernel, profiled: &Profiled, device: &Device) -> BlockWork {
    let (grid, sms) = (f64::from(kernel.grid), f64::from(device.gpu.sms()));
    let at_once = kernel.grid.min(capacity(kernel, device));
    let (full_waves, rest) = (kernel.grid / at_once, kernel.grid % at_once);
    let waves = f64::from(kernel.grid.div_ceil(at_once));
    let costs = &device.dispatch;
    let overhead = waves * picos(costs.block_overhead) + (waves - 1.0) * picos(costs.refill_gap);
    let total = picos(profiled.time_alone);
    let busy = (total - overhead).max(total / 4.0);

    // No resource can be busy for longer than the kernel runs, even where the shares say so.
    let on_fullest_sm =
        f64::from(full_waves * at_once.div_ceil(sms as u32) + rest.div_ceil(sms as u32));
    let compute = (profiled.compute * total * sms / grid).min(0.97 * busy / on_fullest_sm);
    let bytes = (profiled.memory * device.memory.bandwidth * total)
        .min(0.99 * device.memory.reachable() * busy)
        / 1e12
        / grid;
    let work = |bytes: f64, round_trips: f64| BlockWork {
        fixed: Time::ZERO,
        compute: Time::from_picos(compute as u64),
        bytes: bytes as u64,
        round_trips,
        inferred: profiled.inferred,
    };
    let (full, last) = (
        Fill::of(kernel, at_once, device),
        Fill::of(kernel, rest.max(1), device),
    );
    let lasts = |work: BlockWork| {
        let time = |fill| Demand::settled(&work, fill, device).time_alone;
        f64::from(full_waves) * time(full) + if rest > 0 { time(last) } else { 0.0 } >= busy
    };
    let latency = picos(device.memory.latency);
    let needed = solve(|waits| lasts(work(bytes, waits / latency))) / latency;
    let stated = profiled.round_trips.map(|stated| stated.max(1.0));
    match stated.filter(|&stated| stated < needed) {
        Some(stated) if full_waves > 1 => work(solve(|bytes| lasts(work(bytes, stated))), stated),
        Some(stated) => {
            let with_fixed = |fixed: f64| BlockWork {
                fixed: Time::from_picos(fixed as u64),
                ..work(bytes, stated)
            };
            with_fixed(solve(|fixed| lasts(with_fixed(fixed))))
        }
        None => work(bytes, needed),
    }
}
