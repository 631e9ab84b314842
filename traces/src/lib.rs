//! Reads CUDA profiler files, says what they hold, and turns them into smsched scenarios.
//!
//! From one trace of each workload alone comes a scenario of both together:
//!
//! ```no_run
//! use smsched_traces::{Import, Trace, Workload};
//!
//! # fn main() -> Result<(), smsched_traces::Error> {
//! let model = Trace::read("model.json.gz".as_ref(), &|_share_done| {})?;
//! let training = Trace::read("training.sqlite".as_ref(), &|_share_done| {})?;
//!
//! let mut import = Import::new(Workload::new(&model, "model"));
//! import.background.push(Workload::new(&training, "training"));
//! let device = import.urgent.device()?;
//! println!("{}", import.scenario(&device, &device.name)?.toml);
//! # Ok(())
//! # }
//! ```

mod error;
mod import;
mod inspect;
mod kernel;
mod limits;
mod priors;
mod read;
mod trace;

pub use error::Error;
pub use import::{Fit, Import, Imported, Workload};
pub use inspect::{
    Bar, Delay, Diagnosis, Frames, GpuSummary, Inspection, KernelSummary, Shape, StreamSummary,
    Wait, WaitCause,
};
pub use kernel::Counters;
pub use trace::{Selection, Trace};
