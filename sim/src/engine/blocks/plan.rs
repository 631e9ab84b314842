//! What the block scheduler needs to know of a scenario, worked out once.

use super::partitions::Domains;
use super::shape::Shape;
use super::sm::Sm;
use crate::contention::{Demand, Fill, Memory};
use crate::device::Footprint;
use crate::{Device, Distribution, Error, Kernel, Options, Scenario, TileSchedule, Time, Work};

/// Blocks on neighbouring SMs share a draw where they would otherwise end less than this many
/// picoseconds apart, or this share of their time.
const GROUP_RESOLUTION: f64 = 1e6;
const GROUP_SHARE: f64 = 0.02;
/// How many times smaller those are where single blocks decide a latency.
const FINER: f64 = 5.0;
/// A grid of up to this many waves of uneven blocks ends with its unluckiest SM, and groups would
/// leave few to be that. So its groups span at most this share of a block's time over their unevenness.
const FEW_WAVES: f64 = 4.0;
const UNEVEN_SHARE: f64 = 0.002;
/// More SMs than any GPU has.
const WIDEST_GROUP: u32 = 1 << 10;
/// The picoseconds under which a block counts as short.
const SHORT_BLOCK: f64 = 50e6;
/// It matters where a block lands if its like make it this many times slower, or its own time
/// deviates by this share.
const CROWDING: f64 = 1.3;
const STRAGGLING: f64 = 0.02;
/// A longer kernel is seldom left alone, and simulating it ahead could not be watched.
const LONGEST_PASSED: Time = Time::from_millis(10);
/// A smaller grid costs little, and its time varies too much for a few runs to stand for it.
const SMALLEST_PASSED: u32 = 128;

/// How long a kernel's blocks take. Demands are boxed so that many kernels' plans fit the CPU's cache.
#[derive(Clone, Debug)]
pub(super) enum Timing {
    Stated(Distribution),
    Contending(Box<Contending>),
}

#[derive(Clone, Debug)]
pub(super) struct Contending {
    pub(super) demand: Demand,
    pub(super) tiles: Option<Tiles>,
    /// How many neighbouring SMs' blocks share one draw.
    group: u32,
    /// Whether its blocks are so short that their waves may be passed over.
    pub(super) is_short: bool,
    /// Whether its time depends much on the SMs that its blocks land on.
    minds_place: bool,
}

/// **Rule: a persistent kernel's blocks with a tile fewer end early, and free their SMs.** Where they
/// take tiles from a counter, a block that starts late takes fewer. Recordings: `profiled-tiles`,
/// `tiles-dynamic`.
#[derive(Clone, Debug)]
pub(super) enum Tiles {
    /// The blocks from this one on have this smaller demand.
    Static(u32, Demand),
    /// So many tiles with this demand, and that of a block which finds none left.
    Dynamic(u32, Demand, Demand),
}

impl Contending {
    /// Where this SM's group ends. Groups have fixed bounds, so that a kernel's never straddle. None
    /// joins SMs of unlike speed, since a waiting kernel's blocks crowd onto the fastest.
    #[inline]
    pub(super) fn group_end(&self, sm: usize, memory: &Memory) -> usize {
        let (group, alike) = (self.group as usize, memory.alike(sm));
        (sm - (sm - alike.start) % group + group).min(alike.end)
    }

    fn of((kernel, sms): (&Kernel, usize), device: &Device, memory: &Memory, exact: bool) -> Self {
        let demand = Demand::of(kernel, sms as u32, device, memory);
        let at_once = f64::from(Fill::of(kernel, kernel.grid, device).blocks);
        let is_staggered = matches!(kernel.work, Work::Profiled(_)) && demand.uneven > 0.0;
        // One wave ends with its slowest block, and blocks that never stall starve whoever joins them.
        let (picos, share) = match (demand.is_unbroken, f64::from(kernel.grid) <= at_once) {
            (true, _) => (GROUP_RESOLUTION / FINER, GROUP_SHARE / FINER),
            // These blocks start together, and end within their unevenness.
            (false, true) if is_staggered => (
                GROUP_RESOLUTION / FINER / (2.0 * demand.uneven),
                GROUP_SHARE,
            ),
            (false, true) => (GROUP_RESOLUTION / FINER, GROUP_SHARE),
            (false, false) => (GROUP_RESOLUTION, GROUP_SHARE),
        };
        let mut resolution = (picos / demand.time_alone).max(share);
        if f64::from(kernel.grid) <= FEW_WAVES * at_once && demand.time_alone >= SHORT_BLOCK {
            resolution = resolution.min(UNEVEN_SHARE / demand.uneven);
        }
        let group = match demand.deviation + demand.uneven {
            _ if exact || (demand.ends_by_luck() && demand.time_alone >= SHORT_BLOCK) => 1,
            0.0 => WIDEST_GROUP,
            _ => ((at_once * resolution) as u32).clamp(1, WIDEST_GROUP),
        };
        let tiles = Tiles::of(kernel, &demand, device);
        Self {
            is_short: !exact && tiles.is_none() && demand.time_alone < SHORT_BLOCK,
            minds_place: demand.slowed_by_its_like(device, memory) > CROWDING
                || demand.deviation > STRAGGLING,
            demand,
            tiles,
            group,
        }
    }
}

impl Tiles {
    fn of(kernel: &Kernel, demand: &Demand, device: &Device) -> Option<Self> {
        let Work::Profiled(profiled) = kernel.work else {
            return None;
        };
        let count = profiled.tiles?;
        match profiled.tile_schedule {
            TileSchedule::Static => (profiled.short_blocks(kernel.grid))
                .map(|(first, share)| Self::Static(first, demand.shortened(share))),
            TileSchedule::Dynamic => {
                let tile = demand.shortened(1.0 / f64::from(count.div_ceil(kernel.grid)));
                Some(Self::Dynamic(count, tile, Demand::empty(device)))
            }
        }
    }

    /// The number of blocks or tiles after which the demand changes.
    pub(super) fn turning_point(&self) -> u32 {
        let (Self::Static(count, _) | Self::Dynamic(count, ..)) = self;
        *count
    }
}

#[derive(Clone, Debug)]
pub(super) struct KernelPlan {
    pub(super) grid: u32,
    pub(super) cluster: u32,
    pub(super) shape: Shape,
    pub(super) footprint: Footprint,
    /// Whether one of its launches may [stand for another](super::solo).
    pub(super) may_pass: bool,
    /// The blocks that an empty SM holds.
    pub(super) occupancy: u32,
    pub(super) timing: Timing,
    /// A block's time, were it placed at once.
    pub(super) unhindered: Time,
}

impl KernelPlan {
    /// For a kernel that runs on at most `sms` SMs.
    fn of((kernel, sms): (&Kernel, usize), device: &Device, memory: &Memory, exact: bool) -> Self {
        let shape = Shape::of(kernel, device);
        let (timing, unhindered) = match &kernel.work {
            Work::BlockTime(times) => {
                let time = times.mean() + device.dispatch.block_overhead;
                (Timing::Stated(times.clone()), time)
            }
            _ => {
                let contending = Contending::of((kernel, sms), device, memory, exact);
                let time = contending.demand.time_unhindered() - device.dispatch.refill_gap;
                (Timing::Contending(contending.into()), time)
            }
        };
        let waves = (kernel.grid).div_ceil((kernel.blocks_per_sm(device) * sms as u32).max(1));
        debug_assert_eq!(Sm::empty(device).room(&shape), kernel.blocks_per_sm(device));
        Self {
            grid: kernel.grid,
            cluster: kernel.cluster,
            shape,
            footprint: device.footprint(kernel.block, kernel.registers, kernel.shared_memory),
            may_pass: !exact
                && matches!(timing, Timing::Contending(_))
                && kernel.grid >= SMALLEST_PASSED
                && unhindered * u64::from(waves) < LONGEST_PASSED,
            occupancy: kernel.blocks_per_sm(device),
            timing,
            unhindered,
        }
    }

    /// Whether its time depends on how evenly its blocks spread over so many SMs.
    #[inline]
    pub(super) fn minds_crowding(&self, sms: usize) -> bool {
        matches!(&self.timing, Timing::Contending(it) if it.minds_place) && self.can_crowd(sms)
    }

    /// Whether its blocks contend, and are so few that they might either spread or share some SMs.
    pub(super) fn can_crowd(&self, sms: usize) -> bool {
        matches!(self.timing, Timing::Contending(_))
            && self.occupancy > 1
            && (2..2 * sms).contains(&(self.grid as usize))
    }

    pub(super) fn has_plain_contending_blocks(&self) -> bool {
        matches!(&self.timing, Timing::Contending(it) if it.tiles.is_none())
    }

    pub(super) fn is_short(&self) -> bool {
        matches!(&self.timing, Timing::Contending(it) if it.is_short)
    }

    /// Whether its blocks all take the same time, and so can end together.
    #[inline]
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.timing, Timing::Stated(Distribution::Fixed(_)))
    }
}

pub(crate) struct Plan<'a> {
    pub(super) device: &'a Device,
    pub(super) kernels: Vec<KernelPlan>,
    pub(super) domains: Domains,
    pub(super) memory: Memory,
    /// Whether no block's time depends on its neighbours.
    pub(super) is_calm: bool,
}

impl<'a> Plan<'a> {
    /// Plans `kernels`, which are the scenario's own followed by the driver's.
    pub(crate) fn new(
        scenario: &Scenario,
        kernels: &[Kernel],
        device: &'a Device,
        options: &Options,
    ) -> Result<Self, Error> {
        let memory = Memory::of(device);
        let domains = Domains::of(scenario, device)?;
        let widest = domains.widest_for_kernels(scenario)?.into_iter();
        let mut kernels: Vec<_> = kernels
            .iter()
            .zip(widest.chain(std::iter::repeat(device.gpu.sms() as usize)))
            .map(|kernel| KernelPlan::of(kernel, device, &memory, options.exact))
            .collect();
        // Pieces of one size never fragment a ring.
        if kernels
            .iter()
            .all(|kernel| kernel.shape.shared == kernels[0].shape.shared)
        {
            kernels
                .iter_mut()
                .for_each(|kernel| kernel.shape.granules = 0);
        }
        // Nor does a ring matter in a carve-out that only the smallest pieces can join.
        let larger = kernels.iter().filter(|kernel| kernel.shape.granules > 1);
        let ring_from = larger.map(|kernel| kernel.shape.least_carveout).min();
        for KernelPlan { shape, .. } in &mut kernels {
            shape.ring_from = ring_from.filter(|_| shape.granules > 0).unwrap_or(u32::MAX);
            shape.keeps_carveout = !options.loses_carveouts;
        }
        Ok(Self {
            device,
            is_calm: (kernels.iter()).all(|it| matches!(it.timing, Timing::Stated(_))),
            kernels,
            domains,
            memory,
        })
    }
}
