//! The GPU as commands use it: opened when first needed, and followed by a watcher.

mod children;
mod mps;
mod parent;

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use smsched_hw::{Company, Error as GpuError, Gpu, Settings, calibrate_sharing};
use smsched_sim::{Detail, Device, Run, Scenario, Sharing};

use self::mps::Daemon;
use self::parent::Parent;
use crate::watcher::Progress;
use crate::{Activity, Calibrated, Error, Result, Watcher};

/// How often the watcher hears of progress, and its stop is passed on.
const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Bench<'a> {
    gpu: Option<Gpu>,
    daemon: Option<Daemon>,
    /// In a child: the process whose tasks it runs.
    pub(crate) as_process: Option<usize>,
    pub(crate) watcher: &'a dyn Watcher,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(watcher: &'a dyn Watcher) -> Self {
        Self {
            gpu: None,
            daemon: None,
            as_process: None,
            watcher,
        }
    }

    /// Fails at once where there is no GPU.
    pub(crate) fn opened(watcher: &'a dyn Watcher) -> Result<Self> {
        let mut bench = Self::new(watcher);
        bench.gpu()?;
        Ok(bench)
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
        let is_mps = scenario.host.sharing == Sharing::Mps;
        if let Some(process) = self.as_process {
            let parent = Parent::listen(settings.stop.clone());
            let company = settings
                .company
                .insert(Company::new(process, Arc::new(parent)));
            // The parent starts them all in one new folder.
            company.shared_file = Some("frames".into());
        } else if let Some(program) = watcher.program()
            && (is_mps
                || scenario.is_time_sliced()
                || scenario.host.connections != Gpu::connections())
        {
            // This program's context may be all that the GPU allows.
            self.gpu = None;
            if is_mps && self.daemon.is_none() {
                self.daemon = Some(Daemon::find_or_start()?);
            }
            let daemon = self.daemon.as_ref().filter(|_| is_mps);
            return watched(scenario, &settings, watcher, || {
                children::measure(&program, daemon, (scenario, device), &settings)
            });
        }
        let gpu = self.gpu()?;
        let measurement = watched(scenario, &settings, watcher, || {
            gpu.measure(scenario, device, &settings).map_err(failure)
        })?;
        settings.company.inspect(|_| Parent::report());
        let warnings = measurement.warnings.iter().map(ToString::to_string);
        Ok((measurement.run, warnings.collect()))
    }

    pub(crate) fn calibrate(&mut self) -> Result<Calibrated> {
        let (watcher, gpu) = (self.watcher, self.gpu()?);
        let progress = on_gpu(watcher, "calibrating");
        let profile = gpu.calibrate(&mut |share| progress.step(share));
        let stop = || watcher.proceed().err().unwrap_or(Error::Interrupted);
        let mut profile = profile.map_err(failure)?.ok_or_else(stop)?;
        let facts = gpu.facts().clone();
        drop(progress);
        if watcher.program().is_some() {
            let mut execute = |scenario: &_, device: &_, detail| {
                let run = self.measure(scenario, device, 1, &detail);
                Ok(run.map_err(|error| GpuError::Host(error.to_string()))?.0)
            };
            // A GPU that allows only one process takes no turns, and keeps the assumed costs.
            profile = calibrate_sharing(profile.clone(), &mut execute).unwrap_or(profile);
            watcher.proceed()?;
        }
        Ok(Calibrated {
            profile,
            gpu: facts.name,
            driver: facts.driver,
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
                settings.stop.fetch_or(stops, Relaxed);
            }
        });
        let _running = running;
        work()
    })
}

/// Keeps the terminal's Ctrl-C from a child, which this program then stops in good order.
fn apart(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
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
