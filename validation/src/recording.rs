//! Recordings: a scenario's runs as plain CSV files.

mod columns;
mod layout;
mod origin;
mod write;

pub use layout::Layout;
pub use write::{RecordingFile, recording_files};
