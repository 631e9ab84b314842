//! Holds the smsched model to recordings from real GPUs.

mod recording;

pub use recording::{Layout, RecordingFile, recording_files};
