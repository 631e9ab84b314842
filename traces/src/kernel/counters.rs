//! What Nsight Compute measured of each launch.

use std::collections::HashMap;

use super::{short_name, symbol};

/// A figure of a launch. Throughputs are shares of their peak, and times are in microseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Metric {
    Sm,
    Dram,
    /// While its SM is active, unlike the others.
    L1,
    L2,
    Issue,
    Special,
    Fp64,
    Tensor,
    Duration,
    ElapsedCycles,
    ActiveCycles,
    BytesRead,
    BytesWritten,
    /// From the L2 cache to the SMs, and back.
    BytesLoaded,
    BytesStored,
    /// Instructions that load from global memory, over all warps.
    Loads,
    /// A warp's cycles for each instruction: in all, and then in each state.
    WarpCycles,
    FixedWait,
    BranchWait,
    FetchWait,
    /// For shared memory, a shuffle or a special function.
    ShortWait,
    BarrierWait,
    LoadWait,
    LoadThrottle,
    SharedThrottle,
    PipeThrottle,
    NotSelected,
}

/// One profiled launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample([Option<f64>; Metric::NotSelected as usize + 1]);

/// Empty caches and lower clocks lengthen a kernel by less than this factor, or these microseconds.
const MOST_APART: (f64, f64) = (4.0, 50.0);

impl Sample {
    /// Whether its duration is too far from this one to be that of the same work on the same GPU.
    pub(crate) fn is_far_from(&self, micros: f64) -> bool {
        self.get(Metric::Duration).is_some_and(|own| {
            let (short, long) = (own.min(micros), own.max(micros));
            long > (short * MOST_APART.0).max(short + MOST_APART.1)
        })
    }

    pub(crate) fn get(&self, metric: Metric) -> Option<f64> {
        self.0[metric as usize]
    }

    pub(crate) fn set(&mut self, metric: Metric, value: f64) {
        self.0[metric as usize] = Some(value);
    }
}

/// Kernels' use of the SMs' pipes and of memory, as Nsight Compute measured it.
///
/// The two profilers spell C++ names differently, so a launch in a trace gets the one here with its
/// short name and its number of blocks that is nearest in duration, among those with its whole name if any has that.
#[derive(Clone, Debug, Default)]
pub struct Counters(HashMap<(String, Option<u32>), Vec<Named>>);

/// A launch with its whole name.
type Named = (String, Sample);

impl Counters {
    pub(crate) fn add(&mut self, name: &str, blocks: Option<u32>, sample: Sample) {
        let key = (short_name(name), blocks);
        self.0.entry(key).or_default().push((spelled(name), sample));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn nearest(&self, name: &str, blocks: u32, micros: f64) -> Option<&Sample> {
        let (name, full) = (short_name(name), spelled(name));
        // Old versions' files have no grid.
        let samples = [Some(blocks), None]
            .into_iter()
            .find_map(|blocks| self.0.get(&(name.clone(), blocks)))?;
        let distance = |it: &Sample| (it.get(Metric::Duration).unwrap_or(0.0) - micros).abs();
        let has_same = samples.iter().any(|it| it.0 == full);
        let fitting = samples.iter().filter(|it| it.0 == full || !has_same);
        (fitting.map(|it| &it.1)).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}

fn spelled(name: &str) -> String {
    symbol(name).replace(' ', "")
}
