//! `smsched calibrate`.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use smsched_sim::{Device, Source, Time};

use crate::bench::Bench;
use crate::files::{self, Existing};
use crate::{Answer, Error, Result, Watcher};

/// The options of [`calibrate`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct CalibrateOptions {
    /// The profile to write
    #[cfg_attr(
        feature = "cli",
        arg(short, long, value_name = "FILE", required = true)
    )]
    pub output: Option<PathBuf>,
    /// Replace the file if it exists
    #[cfg_attr(feature = "cli", arg(long))]
    pub force: bool,
}

/// The answer of [`calibrate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibrated {
    /// The profile of this GPU and its host.
    pub profile: Device,
    /// The driver's name for the GPU.
    pub gpu: String,
    /// The driver's version.
    pub driver: String,
    /// Where the profile was written.
    pub file: Option<PathBuf>,
}

/// Measures this GPU and its host into a device profile.
pub fn calibrate(options: &CalibrateOptions, watcher: &dyn Watcher) -> Result<Calibrated> {
    let existing = Existing::replace_if(options.force);
    if let Some(path) = &options.output {
        existing.check(path)?;
        if (path.parent()).is_some_and(|it| !it.as_os_str().is_empty() && !it.is_dir()) {
            return Err(Error::in_file(path, "its folder does not exist"));
        }
    }
    let mut answer = Bench::new(watcher).calibrate()?;
    if let Some(path) = &options.output {
        files::write(path, existing, |out| {
            out.write_all(answer.toml().as_bytes())
        })?;
        answer.file = Some(path.clone());
    }
    Ok(answer)
}

impl Calibrated {
    /// The text of the profile's file.
    pub fn toml(&self) -> String {
        let (name, driver) = (self.gpu.escape_default(), self.driver.escape_default());
        format!(
            "# Written by `smsched calibrate` on an {name} with driver {driver}.\n{}",
            self.profile.to_toml()
        )
    }

    fn measured_constants(&self) -> usize {
        let sources = self.profile.sources.values();
        sources.filter(|&&it| it == Source::Measured).count()
    }

    fn launch_call(&self) -> Time {
        self.profile.host.launch.at(Time::ZERO, 50.0)
    }
}

impl Answer for Calibrated {}

impl fmt::Display for Calibrated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (measured, gpu, launch) = (self.measured_constants(), &self.gpu, self.launch_call());
        write!(
            f,
            "Measured {measured} constants of the {gpu} and its host. A launch call takes {launch}."
        )?;
        self.file.iter().try_for_each(|file| {
            let file = file.display();
            write!(
                f,
                "\nWrote {file}; give it as a scenario's `device`, or to --device."
            )
        })
    }
}

impl Serialize for Calibrated {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct CalibratedJson<'a> {
            device: &'a str,
            gpu: &'a str,
            driver: &'a str,
            validated: bool,
            measured_constants: usize,
            launch_call_ns: u64,
        }
        CalibratedJson {
            device: &self.profile.name,
            gpu: &self.gpu,
            driver: &self.driver,
            validated: self.profile.validated,
            measured_constants: self.measured_constants(),
            launch_call_ns: self.launch_call().nanos(),
        }
        .serialize(serializer)
    }
}
