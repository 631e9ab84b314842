//! Holds the smsched model to recordings from real GPUs.
//!
//! | To | Use |
//! |---|---|
//! | Write a run as CSV | [`recording_files`] |
//! | Find and read recordings | [`Suite`] |
//! | Compare a prediction with them | [`Comparison`], and [`Accuracy`] over many |
//! | Hold each recording to what it shows | [`Expected`] |
//! | Check any run against the scheduling rules | [`check_rules`] |
//! | Make scenarios to record | [`generate`] |
//!
//! ```no_run
//! use smsched_sim::{Device, Options, simulate};
//! use smsched_validation::{Comparison, Suite};
//!
//! for suite in Suite::find(&["my-recordings".into()])? {
//!     for stored in &suite.recordings {
//!         let recording = stored.read()?;
//!         let device = Device::built_in(&recording.scenario.device)?;
//!         let model = simulate(&recording.scenario, &device, &Options::default())?;
//!         let comparison = Comparison::new(&recording, &model.run);
//!         println!("{}: {:?}", recording.name, comparison.figures);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accuracy;
mod aspect;
mod comparison;
mod error;
mod expected;
mod generate;
mod recording;
mod rules;
mod steps;

pub use accuracy::{Accuracy, Spread, Tolerance};
pub use comparison::{Class, Comparison, Figure, Metric};
pub use error::Error;
pub use expected::{Check, Expected, Standing};
pub use generate::{Mix, generate};
pub use recording::{Layout, Recording, RecordingFile, StoredRecording, Suite, recording_files};
pub use rules::{Rule, Violation, check_rules, clock_tolerance};
