//! What a block asks of its SM and of device memory, and what it then takes on an idle GPU.

use super::memory::RoundTrip;
use super::pipes::PIPES;
use super::{Droop, Load, Memory, paces, picos};
use crate::{BlockWork, Device, Kernel, Time, Work};

/// The bytes that a `read_per_block` thread has in flight: one load.
const BYTES_IN_FLIGHT_PER_THREAD: f64 = 16.0;
/// Of a block's fixed time, up to this many round trips' worth is its start; the rest is spread out.
const LONGEST_START: f64 = 10.0;
/// The search for a steady state ends at this change, or after this many steps.
const SETTLED: f64 = 1e-3;
const MOST_STEPS: u32 = 40;

/// A block's demands, in picoseconds and bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    /// The time for which it keeps each pipe of an SM busy.
    pub(super) pipes: [f64; PIPES],
    pub(super) gaps: f64,
    /// Its warps for each scheduler, and the time that one computes if nothing is in its way.
    pub(super) warps: f64,
    pub(super) warp_busy: f64,
    /// Whether its warps compute from start to end without ever stalling.
    pub(crate) is_unbroken: bool,
    /// Whether such blocks share an SM and are replaced there, so that they wait for each other's turns.
    pub(super) is_refilled: bool,
    /// Whether they compute so between their waits for memory.
    pub(super) never_stalls: bool,
    /// What no neighbour changes: the gap before it, and its fixed time.
    pub(super) overhead: f64,
    /// The scheduler places only so many blocks in a second.
    pub(super) least: f64,
    pub(crate) round_trips: f64,
    pub(super) hits: f64,
    /// The part of those that is a single wave's, on what earlier kernels left in the cache.
    pub(super) evictable: f64,
    /// Those for a single wave's code and arguments. The gap before a kernel covers all of them but
    /// their waits in queues.
    pub(super) first_trips: f64,
    /// The remaining fields hold when its kernel has the GPU to itself.
    pub(crate) load: Load,
    /// The mean time from one block to the next in the same place.
    pub(crate) time_alone: f64,
    pub(crate) trip_alone: f64,
    /// The standard deviation that its waits give its time, as a share of that.
    pub(crate) deviation: f64,
    pub(crate) uneven: f64,
    /// What it does to the clock where every SM has such blocks.
    pub(crate) droop: Droop,
    /// The share by which that is down while its kernel runs alone, as it is in its times.
    pub(super) droop_alone: f64,
}

/// How a kernel fills an idle GPU.
#[derive(Clone, Copy)]
pub(crate) struct Fill {
    /// Blocks at once, on the GPU and on its fullest SM.
    pub(crate) blocks: u32,
    pub(super) per_sm: u32,
}

impl Fill {
    /// For a grid of this many blocks.
    pub(crate) fn of(kernel: &Kernel, blocks: u32, device: &Device) -> Self {
        let (per_sm, cluster) = (kernel.blocks_per_sm(device), kernel.cluster.max(1));
        let gpcs = device.gpu.gpcs.iter().filter(|&&sms| sms >= cluster);
        let capacity: u32 = gpcs
            .clone()
            .map(|sms| sms * per_sm / cluster * cluster)
            .sum();
        Self::over(blocks.min(capacity), gpcs.sum())
    }

    /// So many blocks at once, spread evenly over so many SMs.
    pub(super) fn over(blocks: u32, sms: u32) -> Self {
        Self {
            blocks: blocks.max(1),
            per_sm: blocks.div_ceil(sms.max(1)).max(1),
        }
    }
}

impl Demand {
    /// For a kernel that runs on at most `sms` SMs.
    pub(crate) fn of(kernel: &Kernel, sms: u32, device: &Device, memory: &Memory) -> Self {
        let work = kernel.block_work(device).unwrap_or_default();
        let fill = Fill::of(kernel, kernel.grid, device);
        let mut demand = Self::settled(kernel, &work, fill, device, memory);
        // A profiler's time for a single wave is already that of its slowest block.
        if kernel.grid <= fill.blocks && matches!(kernel.work, Work::Profiled(_)) {
            demand.deviation = 0.0;
        }
        let at_once = fill.blocks.min(sms * kernel.blocks_per_sm(device));
        let at_once = f64::from(at_once) / f64::from(fill.blocks);
        demand.least *= at_once;
        // On fewer SMs it takes several waves, of which only the first finds the caches cold.
        demand.first_trips *= at_once;
        demand.evictable *= at_once;
        demand
    }

    /// That of a block which ends at once.
    pub(crate) fn empty(device: &Device) -> Self {
        let overhead = picos(device.dispatch.refill_gap + device.dispatch.block_overhead).max(1.0);
        Self {
            overhead,
            time_alone: overhead,
            warps: 1.0,
            ..Self::default()
        }
    }

    /// From one block to the next in the same place, were the scheduler infinitely fast.
    pub(crate) fn time_unhindered(&self) -> Time {
        let time = self.overhead + self.warp_busy + self.round_trips * self.trip_alone;
        let is_bound_by_placing = self.time_alone < 1.01 * self.least;
        Time::from_picos(if is_bound_by_placing {
            time
        } else {
            self.time_alone
        } as u64)
    }

    /// How many times longer a block takes as the second on an SM than as the first.
    pub(crate) fn slowed_by_its_like(&self, device: &Device, memory: &Memory) -> f64 {
        let (trip, mut times) = (
            self.trip(Fill::over(2, device.gpu.sms()), device, memory),
            Vec::new(),
        );
        paces([self; 2].into_iter(), &trip, &device.issue, |_, pace| {
            times.push(pace.time)
        });
        times[1] / times[0]
    }

    /// The demand of a block that does only this share of the work.
    pub(crate) fn shortened(&self, share: f64) -> Self {
        Self {
            pipes: self.pipes.map(|time| time * share),
            warp_busy: self.warp_busy * share,
            overhead: self.overhead * share,
            round_trips: self.round_trips * share,
            time_alone: self.time_alone * share,
            ..*self
        }
    }

    /// Finds the steady state of an idle GPU that `fill` of these blocks run on.
    pub(super) fn settled(
        kernel: &Kernel,
        work: &BlockWork,
        fill: Fill,
        device: &Device,
        memory: &Memory,
    ) -> Self {
        let (traits, bytes) = (&kernel.traits, work.bytes as f64);
        let mut demand = Self::unsettled(kernel, work, fill, device);
        let per_sm = f64::from(fill.per_sm);
        // One wave's blocks start together, and so load memory together after that.
        let pause = match kernel.grid <= fill.blocks {
            true => demand.overhead.min(memory.latency * LONGEST_START),
            false => 0.0,
        };
        // Longer trips mean more bytes in flight and so longer trips, but by less each time.
        for _ in 0..MOST_STEPS {
            let trip = demand.trip(fill, device, memory);
            let miss = trip.miss;
            let blocks = std::iter::repeat_n(&demand, fill.per_sm as usize);
            let (mut rate, mut time) = (0.0, 0.0);
            paces(blocks, &trip, &device.issue, |_, pace| {
                (rate, time) = (rate + 1.0 / pace.time / per_sm, pace.trip);
            });
            let busy_rate = 1.0 / (1.0 / rate - pause).max(1.0);
            let in_flight = busy_rate * bytes * miss * trip.past_the_port(traits.hits)
                / trip.unqueued(traits.hits);
            let through_port = busy_rate * bytes / (1.0 - traits.hits);
            let in_cache = through_port * traits.hits * trip.in_cache.min(time);
            let is_settled = (in_flight - demand.load.bytes).abs() <= SETTLED * in_flight
                && (in_cache - demand.load.in_cache).abs() <= SETTLED * in_cache;
            (demand.time_alone, demand.trip_alone) = (1.0 / rate, time);
            demand.load = Load {
                bytes: in_flight,
                written: in_flight * traits.writes,
                through_port: through_port * time,
                in_cache,
            };
            if is_settled {
                break;
            }
        }
        let on_tensor_cores =
            traits.pipes.tensor.min(traits.pipes.l1) * picos(work.compute) * per_sm;
        demand.droop = Droop {
            share: device.issue.tensor_droop * (on_tensor_cores / demand.time_alone).min(1.0),
            lasts: demand.time_alone * f64::from(kernel.grid.div_ceil(fill.blocks)),
        };
        let sms_used = f64::from(fill.blocks) / f64::from(device.gpu.sms());
        demand.droop_alone = demand.droop.share * sms_used.min(1.0);
        let waiting = (demand.round_trips * demand.trip_alone / demand.time_alone).min(1.0);
        // The profile's spread is that of an even draw with the same variance.
        demand.deviation =
            waiting * device.memory.spread / (3.0 * demand.round_trips.max(1.0)).sqrt();
        if demand.is_unbroken {
            // So a waiting kernel's blocks crowd onto the first SMs of a wave.
            demand.deviation = (picos(device.dispatch.wave_spread) / demand.time_alone).min(0.5);
        }
        // A cluster waits for all its blocks, which its `time_alone` holds already.
        if demand.ends_by_luck() && kernel.cluster == 1 {
            demand.deviation += device.issue.end_spread / per_sm.sqrt();
        }
        demand
    }

    /// Whether it waits for turns to end, which come sooner on some SMs than on others.
    pub(crate) fn ends_by_luck(&self) -> bool {
        self.is_unbroken && self.is_refilled
    }

    fn trip(&self, fill: Fill, device: &Device, memory: &Memory) -> RoundTrip {
        let (window, mut on_sm) = (memory.window(0..device.gpu.sms() as usize), Load::default());
        on_sm.add(&self.load, fill.per_sm.into());
        let admitted = Memory::admitted(&on_sm, window) * f64::from(fill.blocks);
        let miss = memory.miss(self.load.bytes * admitted, self.load.written * admitted);
        let sms = f64::from(fill.blocks) / f64::from(fill.per_sm);
        let stretch = memory.cache.stretch(memory.cache.admitted(&on_sm) * sms);
        memory.round_trip(miss, stretch, &on_sm, window)
    }

    /// What a single wave takes. Its older blocks are served first, and the last ones then run with
    /// too few neighbours to keep the SM busy.
    pub(super) fn drained(&self, fill: Fill, device: &Device, memory: &Memory) -> f64 {
        let (mut left, mut time) = (vec![1.0; fill.per_sm as usize], 0.0);
        let mut times = Vec::new();
        while !left.is_empty() {
            times.clear();
            let per_sm = left.len() as u32;
            let blocks = fill.blocks * per_sm / fill.per_sm;
            let trip = self.trip(Fill { blocks, per_sm }, device, memory);
            let blocks = std::iter::repeat_n(self, left.len());
            paces(blocks, &trip, &device.issue, |_, pace| {
                times.push(pace.time)
            });
            let step = (left.iter().zip(&times))
                .fold(f64::MAX, |least, (left, time)| least.min(left * time));
            left.iter_mut()
                .zip(&times)
                .for_each(|(left, time)| *left -= step / time);
            left.retain(|&share| share > SETTLED);
            time += step;
        }
        time
    }

    fn unsettled(kernel: &Kernel, work: &BlockWork, fill: Fill, device: &Device) -> Self {
        let (traits, costs) = (&kernel.traits, &device.dispatch);
        let stated = traits.pipes;
        let shares = [
            stated.issue,
            stated.special,
            stated.fp64 + stated.tensor,
            stated.l1,
        ];
        let mut pipes = shares.map(|share| share * picos(work.compute));
        let busiest = pipes.into_iter().fold(0.0, f64::max);
        let is_bound_by_issue = pipes[0] == busiest && busiest > 0.0;
        let for_operands = device.issue.tensor_slots * stated.tensor * picos(work.compute);
        pipes[0] = (pipes[0] + for_operands).min(busiest);
        let warps = f64::from(kernel.block.div_ceil(32)) / f64::from(device.sm.sub_partitions);
        let round_trips = match work.round_trips {
            0.0 if work.bytes > 0 => 1.0,
            stated => stated,
        };
        let [first_trips, evicted] = match kernel.grid <= fill.blocks {
            true => [device.memory.first_trips, device.memory.evicted_hits],
            false => [0.0; 2],
        };
        let never_waits = work.bytes == 0 && round_trips < 1.0 && work.fixed == Time::ZERO;
        let never_stalls = traits.stalls == 0.0 && is_bound_by_issue;
        Self {
            pipes,
            gaps: traits.gaps,
            warps,
            warp_busy: busiest / warps * (1.0 + traits.stalls),
            is_unbroken: never_stalls && never_waits,
            is_refilled: fill.per_sm > 1 && kernel.grid > fill.blocks,
            never_stalls,
            overhead: Self::empty(device).overhead + picos(work.fixed),
            least: picos(costs.block_interval) * f64::from(fill.blocks),
            round_trips,
            hits: traits.hits,
            evictable: (evicted / round_trips.max(1.0)).min(traits.hits),
            first_trips,
            uneven: traits.uneven,
            ..Self::default()
        }
    }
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
            Work::Profiled(profiled) => work = super::profiled::block_work(self, profiled, device),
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

    /// Its time on an idle GPU, from its first block's start to its last one's end, taking whole
    /// waves; none for blocks that only hold a `BlockTime`.
    pub fn time_alone(&self, device: &Device) -> Option<Time> {
        let work = self.block_work(device)?;
        let time = super::profiled::Alone::new(self, device).time(&work);
        Some(Time::from_picos(time as u64))
    }
}
