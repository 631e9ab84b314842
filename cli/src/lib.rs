//! Predicts, explains and fixes the latency of a real-time CUDA stream beside bulk work.
//!
//! These lines hold a scenario to its deadlines, as `smsched predict --check` does:
//!
//! ```
//! use smsched::{Input, PredictOptions, predict};
//!
//! let mut options = PredictOptions::default();
//! options.input = Input::file("scenarios/partition-size.toml");
//! let answer = predict(&options, &())?;
//! assert!(answer.verdict.is_met(), "{}", answer.verdict);
//! # Ok::<(), smsched::Error>(())
//! ```
//!
//! Each command is a function of the same name. It takes the command's flags as options and, if it
//! can take long, a [`Watcher`] for progress and stopping, which may be `&()`. It prints nothing,
//! and gives an [`Answer`], whose `Display` is the command's text and whose `Serialize` is its JSON.
//!
//! | Feature | Adds |
//! |---|---|
//! | `gpu` | The CUDA driver's loader. Without it, whatever needs a GPU gives [`Error::NoGpu`] |
//! | `cli`, the default | The `smsched` program, with clap and `gpu` |

mod answer;
#[cfg_attr(not(feature = "gpu"), path = "bench/absent.rs")]
mod bench;
mod commands;
mod error;
mod files;
mod goal;
mod input;
mod json;
mod limits;
mod outcome;
pub mod parse;
mod profiles;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod program;
mod summary;
mod table;
mod trace_files;
mod verifier;
mod watcher;

pub use smsched_reports as reports;
pub use smsched_sim as sim;
pub use smsched_traces as traces;
pub use smsched_tune as tune;
pub use smsched_validation as validation;

pub use answer::Answer;
pub use commands::calibrate::{CalibrateOptions, Calibrated, calibrate};
pub use commands::capacity::{CapacityOptions, Sustained, capacity};
pub use commands::capture::{CaptureOptions, Captured, capture};
pub use commands::example::{Example, Examples, example, examples};
pub use commands::import::{ImportOptions, ImportSettings, Imported, TraceParts, import};
pub use commands::inspect::{InspectOptions, Inspected, inspect};
pub use commands::measure::{MeasureOptions, Measured, Measurements, measure};
pub use commands::occupancy::{OccupancyOptions, Occupied, occupancy};
pub use commands::predict::{PredictOptions, Predicted, predict};
pub use commands::sweep::{SweepOptions, Swept, sweep};
pub use commands::tune::{TuneOptions, Tuned, tune};
pub use commands::validate::{Tolerances, ValidateOptions, Validated, validate};
pub use commands::worst::{Worst, WorstCase, WorstOptions, worst};
pub use error::{Error, Result};
pub use files::discard_unfinished_files;
pub use goal::{Deadline, GoalOptions};
pub use input::{Input, Loaded, Overrides, TraceInput};
pub use watcher::{Activity, Notice, Watcher};
