//! The GPU as commands use it: opened when first needed, and followed by a watcher.

mod child;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use smsched_hw::{Error as GpuError, Gpu, Settings};
use smsched_sim::{Detail, Device, Run, Scenario};

use crate::watcher::Progress;
use crate::{Activity, Calibrated, Error, Result, Watcher};

/// How often the watcher hears of progress, and its stop is passed on.
const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Bench<'a> {
    gpu: Option<Gpu>,
    pub(crate) watcher: &'a dyn Watcher,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(watcher: &'a dyn Watcher) -> Self {
        Self { gpu: None, watcher }
    }

    /// Fails at once where there is no GPU.
    pub(crate) fn opened(watcher: &'a dyn Watcher) -> Result<Self> {
        let gpu = Some(Gpu::open().map_err(failure)?);
        Ok(Self { gpu, watcher })
    }

    /// Runs any scenario, and gives the warnings too. A stop cuts the run short, and is no error.
    pub(crate) fn measure(
        &mut self,
        scenario: &Scenario,
        device: &Device,
        seed: u64,
        detail: &Detail,
    ) -> Result<(Run, Vec<String>)> {
        let (watcher, mut settings) = (self.watcher, Settings::default());
        (settings.seed, settings.detail) = (seed, detail.clone());
        if scenario.host.connections != Gpu::connections()
            && let Some(program) = watcher.program()
        {
            // Two contexts would share the GPU by time slices, and one may be all that it allows.
            self.gpu = None;
            return watched(scenario, &settings, watcher, || {
                child::measure(&program, scenario, device, &settings, watcher)
            });
        }
        let gpu = self.gpu()?;
        let measurement = watched(scenario, &settings, watcher, || {
            gpu.measure(scenario, device, &settings).map_err(failure)
        })?;
        let warnings = measurement.warnings.iter().map(ToString::to_string);
        Ok((measurement.run, warnings.collect()))
    }

    pub(crate) fn calibrate(&mut self) -> Result<Calibrated> {
        let (watcher, gpu) = (self.watcher, self.gpu()?);
        let progress = on_gpu(watcher, "calibrating");
        let profile = gpu.calibrate(&mut |share| progress.step(share));
        let stop = || watcher.proceed().err().unwrap_or(Error::Interrupted);
        let profile = profile.map_err(failure)?.ok_or_else(stop)?;
        let facts = gpu.facts();
        Ok(Calibrated {
            profile,
            gpu: facts.name.clone(),
            driver: facts.driver.clone(),
            file: None,
        })
    }

    fn gpu(&mut self) -> Result<&mut Gpu> {
        let gpu = self.gpu.take().map_or_else(Gpu::open, Ok);
        Ok(self.gpu.insert(gpu.map_err(failure)?))
    }
}

/// Does `work` while another thread tells its progress and passes a stop on to `settings`.
fn watched<T>(
    scenario: &Scenario,
    settings: &Settings,
    watcher: &dyn Watcher,
    work: impl FnOnce() -> T,
) -> T {
    let (progress, start) = (on_gpu(watcher, "measuring"), Instant::now());
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let share = start.elapsed().as_secs_f64() / scenario.duration.as_secs_f64();
                let stops = progress.step(share.min(1.0)).is_break();
                settings.stop.store(stops, Relaxed);
            }
        });
        let _running = running;
        work()
    })
}

fn on_gpu<'a>(watcher: &'a dyn Watcher, label: &'static str) -> Progress<'a> {
    let mut activity = Activity::new(label);
    activity.on_gpu = true;
    Progress::of(watcher, activity)
}

fn failure(error: GpuError) -> Error {
    match error {
        GpuError::NoGpu(_) => Error::NoGpu(format!(
            "{error}\nThis command needs an NVIDIA GPU and its driver; `smsched predict` needs neither."
        )),
        GpuError::Driver { .. } | GpuError::Host(_) => Error::NoGpu(error.to_string()),
        _ => Error::input(error),
    }
}
