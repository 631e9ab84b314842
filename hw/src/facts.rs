//! What the driver says of its GPU.

/// What the driver says of its GPU.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Facts {
    /// Its name, as `nvidia-smi` prints it.
    pub name: String,
    /// The driver's version, such as `580.178.04`, or else the CUDA version that it supports.
    pub driver: String,
    /// The newest CUDA version that the driver supports: major and minor.
    pub cuda: (u32, u32),
    /// Its compute capability: major and minor.
    pub compute_capability: (u32, u32),
    /// The number of SMs.
    pub sms: u32,
    /// The SMs' highest clock, in MHz.
    pub clock_mhz: f64,
    /// The most urgent stream priority; the least urgent is 0.
    pub top_priority: i32,
    /// The engines that copy while kernels run.
    pub copy_engines: u32,
    /// The most resident blocks on an SM.
    pub blocks_per_sm: u32,
    /// The most resident threads on an SM.
    pub threads_per_sm: u32,
    /// The 32-bit registers of an SM.
    pub registers_per_sm: u32,
    /// The most registers that one block may have.
    pub registers_per_block: u32,
    /// The most shared memory that an SM can have, in bytes.
    pub shared_memory_per_sm: u32,
    /// The most shared memory that one block may ask for, in bytes.
    pub shared_memory_per_block: u32,
    /// The bytes of shared memory that the driver adds to each block.
    pub shared_memory_reserve: u32,
    /// The size of the L2 cache, in bytes.
    pub l2_cache: u32,
    /// The size of its memory, in bytes.
    pub memory: u64,
    /// Its memory's bytes a second in theory, from the memory's clock and width.
    pub peak_bandwidth: f64,
    /// Whether it shares the host's memory, as a Jetson's does.
    pub is_integrated: bool,
}
