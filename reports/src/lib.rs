//! Charts and pages of smsched results.
//!
//! Each chart is a function that returns the bytes of a PNG. Nothing here touches a file or needs a
//! system font: DejaVu Sans is embedded, under the notice in `LICENSE-DejaVu`. A name that it cannot
//! draw is spelled in Latin letters.

mod agreement_chart;
mod breakdown_chart;
mod capacity_chart;
mod caption;
mod digest;
mod figure;
mod kernel_chart;
mod latency_chart;
mod markdown;
mod occupancy_chart;
mod palette;
mod perfetto;
mod sm_chart;
mod suite_report;
mod sweep_chart;
mod timeline_chart;
mod tuning_chart;
mod validation_page;

pub use agreement_chart::{Pair, agreement_chart};
pub use breakdown_chart::breakdown_chart;
pub use capacity_chart::capacity_chart;
pub use digest::{main_causes, main_parts};
pub use figure::is_chart;
pub use kernel_chart::{kernel_chart, kernel_chart_on};
pub use latency_chart::{latency_chart, latency_chart_with};
pub use occupancy_chart::occupancy_chart;
pub use perfetto::write_perfetto_trace;
pub use sm_chart::{Window, sm_chart, sm_chart_span};
pub use smsched_tune::MeasuredSize;
pub use suite_report::{ScenarioReport, SuiteReport};
pub use sweep_chart::{chunk_chart, chunk_chart_with, sweep_chart};
pub use timeline_chart::{Doing, Stretch, Timeline, timeline_chart};
pub use tuning_chart::tuning_chart;
pub use validation_page::validation_page;
