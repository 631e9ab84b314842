//! Why a file cannot be used, and how to capture one that can.

use std::io;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) const CAPTURE: &str = "capture one with:
  smsched capture -o trace.json.gz -- ./program";
pub(crate) const CAPTURE_PYTORCH: &str = "capture one with:
  with torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as p: ...
  p.export_chrome_trace(\"trace.json\")";
pub(crate) const CAPTURE_NSYS: &str = "capture one with:
  nsys profile --trace=cuda,nvtx --cuda-event-trace=true --cuda-graph-trace=node --export=sqlite -o report ./program";
pub(crate) const CAPTURE_NVPROF: &str = "capture one with:
  nvprof --print-gpu-trace --csv --log-file trace.csv ./program";
pub(crate) const CAPTURE_NCU: &str = "capture one with:
  ncu --section SpeedOfLight --section WarpStateStats --print-details all --clock-control none --csv --log-file counters.csv ./program";

/// Why a file cannot be read or imported. The text names the cause and the fix, but not the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or read.
    #[error("cannot read it: {0}")]
    Io(io::Error),
    /// The file is of another kind, is damaged, or lacks what is needed.
    #[error("{reason}\nhelp: {advice}")]
    #[non_exhaustive]
    Unusable {
        /// What is wrong.
        reason: String,
        /// What to do, which is often a command that captures a usable file.
        advice: String,
    },
    /// The file is past the limit that the text names.
    #[error("{0}\nhelp: profile a shorter stretch of the program")]
    TooLarge(String),
}

impl Error {
    pub(crate) fn unusable(reason: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::Unusable {
            reason: reason.into(),
            advice: advice.into(),
        }
    }
}

/// The readers' own errors travel through `io::Read`, and come out here as they went in.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
