//! Runs smsched scenarios on an NVIDIA GPU, and calibrates device profiles.
//!
//! It needs only the driver, which it loads when a [`Gpu`] is opened.
//!
//! ```no_run
//! use smsched_hw::{Gpu, Settings};
//! use smsched_sim::{Device, Scenario};
//!
//! let scenario = Scenario::parse(&std::fs::read_to_string("loop.toml")?)?;
//! let device = Device::built_in(&scenario.device)?;
//! let measurement = Gpu::open()?.measure(&scenario, &device, &Settings::default())?;
//! println!("{} jobs", measurement.run.jobs.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calibration;
mod clock;
mod company;
mod doubts;
#[allow(unsafe_code)]
mod driver;
mod error;
mod facts;
mod gpu;
mod plan;
mod session;

pub use calibration::calibrate_sharing;
pub use company::{Company, Meeting};
pub use error::Error;
pub use facts::Facts;
pub use gpu::{Gpu, Measurement, Settings};
