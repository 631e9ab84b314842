//! What a GPU has and allows.

/// What the whole GPU has and allows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// Its compute capability: major and minor. Clusters and dependent launch need 9.0.
    pub compute_capability: (u32, u32),
    /// The SMs in each GPC. A cluster lies within one.
    pub gpcs: Vec<u32>,
    /// The SMs' clock under load, in MHz.
    pub clock_mhz: f64,
    /// The most urgent stream priority; the least urgent is 0.
    pub top_priority: i32,
    /// The most kernels that can be resident at once.
    pub resident_kernels: u32,
    /// The operations that can be outstanding in a hardware queue before a call blocks.
    pub queue_depth: u32,
}

impl Limits {
    /// The number of SMs.
    pub fn sms(&self) -> u32 {
        self.gpcs.iter().sum()
    }
}

/// What one SM has and allows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SmLimits {
    /// The most resident blocks.
    pub blocks: u32,
    /// The most resident blocks of kernels with clusters.
    pub cluster_blocks: u32,
    /// The most resident warps.
    pub warps: u32,
    /// Its sub-partitions, each with a warp scheduler and an equal share of registers and warps.
    pub sub_partitions: u32,
    /// Its 32-bit registers.
    pub registers: u32,
    /// A warp's registers are allocated in multiples of this.
    pub register_unit: u32,
    /// The most registers that one block may have.
    pub registers_per_block: u32,
    /// The sizes that its shared memory can be set to, in bytes, the smallest first.
    pub carveouts: Vec<u32>,
    /// The most shared memory that one block may ask for, in bytes.
    pub shared_memory_per_block: u32,
    /// A block's shared memory is allocated in multiples of this many bytes.
    pub shared_memory_unit: u32,
    /// The bytes of shared memory that the driver adds to each block.
    pub shared_memory_reserve: u32,
    /// Its FP32 multiply-adds in one clock cycle.
    pub fp32_lanes: u32,
}

/// The sizes in which the driver grants green contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partitioning {
    /// The fewest SMs.
    pub smallest: u32,
    /// A size is a multiple of this.
    pub multiple: u32,
}
