//! Finds the change that makes a scenario meet its deadlines and keeps the most bulk throughput.
//!
//! ```
//! use smsched_sim::{Device, Scenario};
//! use smsched_tune::{Remedy, Settings, tune};
//!
//! let scenario = Scenario::parse(
//!     r#"
//!     device = "h100-sxm"
//!     duration = "200ms"
//!     kernel.bulk = { grid = 21120, block = 256, block_time = "50us" }
//!     kernel.urgent = { grid = 8, block = 128, block_time = "10us" }
//!     stream = { low = {}, high = {} }
//!     task.background.steps = [{ launch = "bulk", stream = "low" }]
//!     [task.control]
//!     period = "2ms"
//!     deadline = "300us"
//!     steps = [{ launch = "urgent", stream = "high" }]
//!     "#,
//! )?;
//! let device = Device::built_in(&scenario.device)?;
//! let mut settings = Settings::default();
//! settings.remedies = vec![Remedy::Priority, Remedy::Partition];
//! let tuning = tune(&scenario, &device, &settings, &|_| ())?;
//! assert!(tuning.feasible());
//! assert_eq!(tuning.best().remedies, [Remedy::Priority]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capacity;
mod caution;
mod code;
mod correction;
mod error;
mod judge;
mod notes;
mod outcome;
mod plan;
mod problem;
mod progress;
mod remedy;
mod room;
mod safety;
mod search;
mod settings;
mod steps;
mod sweep;
mod tuning;
mod wording;
mod work;

pub use capacity::{Capacity, Load, capacity};
pub use correction::MeasuredSize;
pub use error::Error;
pub use outcome::{Outcome, Reference, TaskOutcome};
pub use remedy::Remedy;
pub use search::{tune, tune_watched};
pub use settings::Settings;
pub use sweep::{Quantity, SweepPoint, vary};
pub use tuning::{Adjustment, Advice, Attempt, Tuning, Verdict};
