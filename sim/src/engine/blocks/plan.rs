//! What the block scheduler needs to know of a scenario, worked out once.

use super::demand::Demand;
use super::partitions::Domains;
use super::shape::Shape;
use super::sm::Sm;
use crate::{Device, Distribution, Error, Kernel, Scenario, Work};

/// How long a kernel's blocks take. Demands are boxed so that many kernels' plans fit the CPU's cache.
#[derive(Clone, Debug)]
pub(super) enum Timing {
    Stated(Distribution),
    Contending(Box<Demand>),
}

#[derive(Clone, Debug)]
pub(super) struct KernelPlan {
    pub(super) grid: u32,
    pub(super) cluster: u32,
    pub(super) shape: Shape,
    /// The blocks that an empty SM holds.
    pub(super) occupancy: u32,
    pub(super) timing: Timing,
    /// The first of the blocks that have one tile fewer, and their demand.
    short: Option<(u32, Box<Demand>)>,
}

impl KernelPlan {
    fn of(kernel: &Kernel, device: &Device) -> Self {
        let shape = Shape::of(kernel, device);
        let occupancy = Sm::empty(device).room(&shape);
        let timing = match &kernel.work {
            Work::BlockTime(times) => Timing::Stated(times.clone()),
            _ => Timing::Contending(Demand::of(kernel, device).into()),
        };
        let short = match (&kernel.work, &timing) {
            (Work::Profiled(profiled), Timing::Contending(demand)) => profiled
                .short_blocks(kernel.grid)
                .map(|(first, share)| (first, demand.shortened(share).into())),
            _ => None,
        };
        Self {
            short,
            grid: kernel.grid,
            cluster: kernel.cluster,
            shape,
            occupancy,
            timing,
        }
    }

    /// Whether its blocks all take the same time, and so can end together.
    #[inline(always)]
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.timing, Timing::Stated(Distribution::Fixed(_)))
    }

    /// What its block of this number asks for, if its blocks contend.
    #[inline]
    pub(super) fn demand_of(&self, block: u32) -> Option<&Demand> {
        match (&self.short, &self.timing) {
            (Some((first, short)), _) if block >= *first => Some(short),
            (_, Timing::Contending(demand)) => Some(demand),
            _ => None,
        }
    }
}

pub(crate) struct Plan<'a> {
    pub(super) device: &'a Device,
    pub(super) kernels: Vec<KernelPlan>,
    pub(super) domains: Domains,
    /// Whether blocks may share their draws; see [`Demand::group`].
    pub(super) groups: bool,
    /// Whether no block's time depends on its neighbours.
    pub(super) is_calm: bool,
}

impl<'a> Plan<'a> {
    /// Plans `kernels`, which are the scenario's own followed by the driver's.
    pub(crate) fn new(
        scenario: &Scenario,
        kernels: &[Kernel],
        device: &'a Device,
        exact: bool,
    ) -> Result<Self, Error> {
        let mut kernels: Vec<_> = kernels
            .iter()
            .map(|kernel| KernelPlan::of(kernel, device))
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
        }
        Ok(Self {
            device,
            is_calm: (kernels.iter()).all(|it| matches!(it.timing, Timing::Stated(_))),
            kernels,
            domains: Domains::of(scenario, device)?,
            groups: !exact,
        })
    }
}

impl Kernel {
    /// The blocks that one SM holds when the kernel runs alone, with its preferred carve-out.
    pub fn blocks_per_sm(&self, device: &Device) -> u32 {
        if device
            .occupancy(self.block, self.registers, self.shared_memory)
            .blocks_per_sm
            == 0
        {
            return 0;
        }
        Sm::empty(device).room(&Shape::of(self, device))
    }
}
