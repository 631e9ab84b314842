//! A device profile: every constant that the model uses.

mod built_in;
mod carveout;
mod constants;
mod costs;
mod driver_kernels;
mod formats;
mod grant;
mod instances;
mod limits;
mod occupancy;
mod profile;
mod quantiles;
mod sharing;

use std::collections::BTreeMap;

pub(crate) use carveout::Carveout;
pub use costs::{CopyCosts, DispatchCosts, HostCosts, IssueCosts, MemorySystem};
pub(crate) use driver_kernels::Kernels;
pub use limits::{Limits, Partitioning, SmLimits};
pub(crate) use occupancy::Footprint;
pub use occupancy::Occupancy;
pub use quantiles::{AfterPause, Quantiles};
pub use sharing::SharingCosts;
pub(crate) use sharing::{Held, SMS_PER_TPC};

/// A GPU and its host, as the model sees them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// The profile's name.
    pub name: String,
    /// The names that `nvidia-smi` prints for this GPU.
    pub products: Vec<String>,
    /// Whether the model was checked against recordings of this GPU with this profile.
    pub validated: bool,
    /// What the whole GPU has and allows.
    pub gpu: Limits,
    /// What one SM has and allows.
    pub sm: SmLimits,
    /// The sizes in which the driver grants green contexts; none where it has none.
    pub partitions: Option<Partitioning>,
    /// What the GPU's front end and block scheduler take.
    pub dispatch: DispatchCosts,
    /// What the driver and the host take.
    pub host: HostCosts,
    /// What copies take.
    pub copy: CopyCosts,
    /// How the warps of an SM share its issue slots.
    pub issue: IssueCosts,
    /// How device memory behaves under load.
    pub memory: MemorySystem,
    /// What sharing it between processes takes.
    pub sharing: SharingCosts,
    /// Where each constant comes from, by its key in a profile file, such as `host.launch`.
    pub sources: BTreeMap<String, Source>,
}

impl Device {
    /// The bytes a second of hits that the L2 cache can give all SMs together.
    pub fn cache_bandwidth(&self) -> f64 {
        f64::from(self.gpu.sms()) * self.gpu.clock_mhz * 1e6 * self.memory.cache_bytes_per_cycle
    }

    /// The same with a host that never stalls: no cost is above its 99th percentile.
    #[must_use]
    pub fn without_stalls(mut self) -> Self {
        let calm = |it: &mut Quantiles| {
            *it = Quantiles::new(it.values().map(|time| time.min(it.at(99.0))))
        };
        let host = &mut self.host;
        let launches = [&mut host.launch, &mut host.launch_beside_threads];
        let wake_ups = [
            &mut host.spin_wake_up,
            &mut host.spin_wake_up_beside_threads,
            &mut host.yield_wake_up,
            &mut host.blocking_wake_up,
        ];
        launches
            .into_iter()
            .chain(wake_ups)
            .flat_map(|it| &mut it.0)
            .chain([&mut host.lateness])
            .for_each(calm);
        self
    }

    /// What a profile's reader fills in. It is no usable device.
    fn blank() -> Self {
        Self {
            name: String::new(),
            products: Vec::new(),
            validated: false,
            gpu: Limits::default(),
            sm: SmLimits::default(),
            partitions: None,
            dispatch: DispatchCosts::default(),
            host: HostCosts::default(),
            copy: CopyCosts::default(),
            issue: IssueCosts::default(),
            memory: MemorySystem::default(),
            sharing: SharingCosts::default(),
            sources: BTreeMap::new(),
        }
    }
}

/// Where a constant comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// Measured on this GPU and host.
    Measured,
    /// Stated by NVIDIA.
    Documented,
    /// Carried over from another GPU, or estimated.
    Assumed,
}
