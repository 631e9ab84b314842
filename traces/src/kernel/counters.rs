//! What Nsight Compute measured of each launch.

use std::collections::HashMap;

use super::short_name;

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

impl Sample {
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
/// short name and its number of blocks that is nearest in duration.
#[derive(Clone, Debug, Default)]
pub struct Counters(HashMap<(String, Option<u32>), Vec<Sample>>);

impl Counters {
    pub(crate) fn add(&mut self, name: &str, blocks: Option<u32>, sample: Sample) {
        let key = (short_name(name), blocks);
        self.0.entry(key).or_default().push(sample);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn nearest(&self, name: &str, blocks: u32, micros: f64) -> Option<&Sample> {
        let name = short_name(name);
        // Old versions' files have no grid.
        let samples = [Some(blocks), None]
            .into_iter()
            .find_map(|blocks| self.0.get(&(name.clone(), blocks)))?;
        let distance = |it: &Sample| (it.get(Metric::Duration).unwrap_or(0.0) - micros).abs();
        (samples.iter()).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}
