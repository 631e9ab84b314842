//! The GPU as commands use it: opened when first needed, with a progress bar and Ctrl-C.

mod child;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use smsched_hw::{Error, Gpu, Settings};
use smsched_sim::{Detail, Device, Run, Scenario};

use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::progress::Progress;

/// How often the bar moves, and Ctrl-C is passed on.
const TICK: Duration = Duration::from_millis(50);

/// One run on the GPU.
pub(crate) struct Measured {
    pub(crate) run: Run,
    pub(crate) warnings: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Bench {
    gpu: Option<Gpu>,
}

impl Bench {
    pub(crate) fn gpu(&mut self) -> Result<&mut Gpu> {
        let gpu = self.gpu.take().map_or_else(Gpu::open, Ok)?;
        Ok(self.gpu.insert(gpu))
    }

    /// Runs any scenario. The first Ctrl-C cuts the run short, and the caller keeps what it has.
    pub(crate) fn measure(
        &mut self,
        scenario: &Scenario,
        device: &Device,
        seed: u64,
        detail: &Detail,
    ) -> Result<Measured> {
        let mut settings = Settings::default();
        (settings.seed, settings.detail) = (seed, detail.clone());
        if scenario.host.connections != Gpu::connections() {
            // Two contexts would share the GPU by time slices, and one may be all that it allows.
            self.gpu = None;
            return watched(scenario, &settings, || {
                child::measure(scenario, device, &settings)
            });
        }
        let gpu = self.gpu()?;
        let measurement = watched(scenario, &settings, || {
            gpu.measure(scenario, device, &settings)
        })?;
        Ok(Measured {
            run: measurement.run,
            warnings: measurement
                .warnings
                .iter()
                .map(ToString::to_string)
                .collect(),
        })
    }
}

/// Does `work` while another thread shows its progress and passes Ctrl-C on to `settings`.
fn watched<T>(scenario: &Scenario, settings: &Settings, work: impl FnOnce() -> T) -> T {
    let pressed = interrupt::watch();
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let (progress, start) = (Progress::new("measuring"), Instant::now());
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                settings.stop.store(pressed.load(Relaxed), Relaxed);
                progress.set(
                    (start.elapsed().as_secs_f64() / scenario.duration.as_secs_f64()).min(1.0),
                );
            }
        });
        let _running = running;
        work()
    })
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::NoGpu(_) => Self::NoGpu(format!(
                "{error}\nThis command needs an NVIDIA GPU and its driver; `smsched predict` needs neither."
            )),
            Error::Driver { .. } | Error::Host(_) => Self::NoGpu(error.to_string()),
            _ => Self::input(error),
        }
    }
}
