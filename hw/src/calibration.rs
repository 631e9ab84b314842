//! Measures a GPU and its host into a device profile.
//!
//! Each experiment is a small scenario that isolates one or two constants. None of them is a
//! latency scenario like those that the model is judged on.

mod base;
mod contention;
mod copies;
mod demands;
mod dispatch;
mod host;
mod lab;
mod layout;
mod sharing;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use smsched_sim::{Detail, Device, Run, Scenario};

use self::lab::{Executor, Lab};
use crate::error::{Error, Result};
use crate::{Gpu, Settings};

/// Later experiments use what earlier ones found.
const EXPERIMENTS: &[fn(&mut Lab) -> Result] = &[
    host::alone,
    host::beside_threads,
    host::other_waits,
    host::lock,
    host::default_stream,
    host::calls,
    host::lateness,
    dispatch::blocks,
    dispatch::gaps,
    dispatch::dependent_launch,
    dispatch::queues,
    layout::clusters,
    copies::rates,
    copies::gaps,
    copies::thresholds,
    copies::engines,
    contention::memory,
    demands::cache,
    demands::backlogs,
    demands::mixed_knee,
    demands::pipes,
    contention::starts,
    contention::issue_slots,
];

impl Gpu {
    /// Measures this GPU and its host into a profile, in about twenty seconds. Nothing else should
    /// use the GPU meanwhile.
    ///
    /// `watch` is told the share done between experiments. Where it breaks, there is no profile.
    pub fn calibrate(
        &mut self,
        watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Option<Device>> {
        let device = base::for_gpu(self.facts())?;
        let mut execute = |scenario: &_, device: &_, detail| {
            Ok(self
                .measure(
                    scenario,
                    device,
                    &Settings {
                        detail,
                        ..Settings::default()
                    },
                )?
                .run)
        };
        calibrate(device, Self::connections(), &mut execute, watch)
    }
}

/// Adds what taking turns with another process costs to a profile from [`Gpu::calibrate`].
/// `execute` must run a scenario's tasks in separate processes, each with a [`Company`](crate::Company).
pub fn calibrate_sharing(
    device: Device,
    execute: &mut dyn FnMut(&Scenario, &Device, Detail) -> Result<Run>,
) -> Result<Device> {
    let mut lab = Lab {
        device,
        connections: Gpu::connections(),
        execute,
    };
    sharing::turns(&mut lab)?;
    Ok(lab.device)
}

fn calibrate(
    device: Device,
    connections: u32,
    execute: &mut Executor,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<Option<Device>> {
    let mut lab = Lab {
        device,
        connections,
        execute,
    };
    for (done, experiment) in EXPERIMENTS.iter().enumerate() {
        if watch(done as f64 / EXPERIMENTS.len() as f64).is_break() {
            return Ok(None);
        }
        experiment(&mut lab).map_err(|error| match error {
            Error::Scenario(cause) => Error::Host(format!(
                "calibration measured something impossible ({cause}); is another program using the GPU?"
            )),
            other => other,
        })?;
    }
    Ok(Some(lab.device))
}
