//! What things take on a GPU and its host.

use crate::{Quantiles, Time};

/// What the GPU's front end and block scheduler take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DispatchCosts {
    /// From a launch call's return to the first block's start, on an idle GPU.
    pub launch_delay: Time,
    /// From a kernel's last block to the first block of the next in its stream.
    pub stream_gap: Time,
    /// The same between two kernels of a graph.
    pub graph_gap: Time,
    /// From a block's end to the start of the block that takes its place.
    pub refill_gap: Time,
    /// What a block takes beyond its stated work.
    pub block_overhead: Time,
}

/// What the driver and the host take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HostCosts {
    /// A launch call that follows another at once.
    pub launch: Quantiles,
    /// From the work's end to the return of a spinning wait.
    pub spin_wake_up: Quantiles,
    /// From the work's end to the return of a blocking wait.
    pub blocking_wake_up: Quantiles,
}

/// What copies and memsets take.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CopyCosts {
    /// Bytes a second from pinned host memory to the device.
    pub to_device: f64,
    /// Bytes a second from the device to pinned host memory.
    pub to_host: f64,
}

/// How device memory behaves under load.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MemorySystem {
    /// The most bytes a second that kernels can read.
    pub bandwidth: f64,
    /// A read's round trip on an idle GPU.
    pub latency: Time,
}
