//! A GPU that runs scenarios.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use smsched_sim::{Detail, Device, Host, Origin, Run, Scenario, Warning, WarningKind};

use crate::clock::ClockReader;
use crate::driver::{self, Context};
use crate::error::{Error, Result};
use crate::session::{self, Library, Stage};
use crate::{Company, Facts, doubts};

/// How to measure.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The seed of the releases, the host steps and the block times.
    pub seed: u64,
    /// How much to record; by default, only jobs.
    pub detail: Detail,
    /// Once this is set, threads issue nothing more and wait for the work that they have issued.
    /// The run holds the jobs that had ended, and is marked as cut short.
    pub stop: Arc<AtomicBool>,
    /// With this, only one process's tasks run. Without, all do, as threads of this program.
    pub company: Option<Company>,
}

/// What a GPU did with a scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// What was recorded.
    pub run: Run,
    /// Doubts about the scenario, and where the GPU ran something else than it states.
    pub warnings: Vec<Warning>,
}

/// The first GPU that CUDA shows. It keeps its context and kernels from one scenario to the next.
///
/// Whatever else uses the GPU meanwhile, in this process or another, is in the measurements.
pub struct Gpu {
    facts: Facts,
    library: Library,
    clock: ClockReader,
    // Last, so that it outlives what lives in it.
    context: Context,
}

impl Gpu {
    /// Loads the driver and opens the GPU. Every failure is an [`Error::NoGpu`].
    pub fn open() -> Result<Self> {
        Self::connections();
        Self::try_open().map_err(|error| match error {
            Error::NoGpu(_) => error,
            other => Error::NoGpu(other.to_string()),
        })
    }

    fn try_open() -> Result<Self> {
        let context = Context::open()?;
        let facts = context.facts()?;
        if facts.compute_capability < smsched_kernels::OLDEST_GPU {
            let name = &facts.name;
            return Err(Error::NoGpu(format!("the {name} is older than Pascal")));
        }
        Ok(Self {
            library: Library::new(facts.compute_capability),
            clock: ClockReader::new(facts.compute_capability)?,
            facts,
            context,
        })
    }

    /// The hardware queues of this process. The driver reads `CUDA_DEVICE_MAX_CONNECTIONS` only as
    /// it starts, so a scenario with another number needs a process of its own.
    pub fn connections() -> u32 {
        static AT_START: OnceLock<u32> = OnceLock::new();
        *AT_START.get_or_init(|| {
            let stated = std::env::var("CUDA_DEVICE_MAX_CONNECTIONS").ok();
            let stated = stated.and_then(|number| number.trim().parse().ok());
            stated.unwrap_or(Host::default().connections)
        })
    }

    /// What the driver says of this GPU.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Runs a scenario, with one thread for each task, and takes as long as the scenario does.
    ///
    /// `device` gives the sizes of partitions, and the work in kernels that state their demands.
    pub fn measure(
        &mut self,
        scenario: &Scenario,
        device: &Device,
        settings: &Settings,
    ) -> Result<Measurement> {
        let mut warnings = scenario.check(device)?;
        warnings.retain(|warning| warning.kind != WarningKind::UnvalidatedDevice);
        let (wanted, present) = (scenario.host.connections, Self::connections());
        if wanted != present {
            return Err(Error::Connections { wanted, present });
        }
        warnings.extend(doubts::about_setup(scenario, device, settings, &self.facts));
        settings.meet();
        self.context.enter()?;
        let stage = Stage::new(&self.context, &mut self.library, scenario, device, settings)?;
        warnings.extend(doubts::about_stage(&stage)?);
        let mut run = Run::new(Origin::Gpu {
            name: self.facts.name.clone(),
            driver: self.facts.driver.clone(),
            date: driver::today(),
        });
        let quality = session::perform(&stage, &self.clock, &mut run)?;
        warnings.extend(doubts::about_records(&stage, &quality));
        Ok(Measurement { run, warnings })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // It may have moved to another thread, and its parts are freed in the current context.
        let _ = self.context.enter();
    }
}
