//! Every way in which a command can fail, and the exit code of each.

use std::fmt::Display;
use std::io;
use std::path::Path;

pub(crate) type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Why a command ends with another exit code than 0.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The command worked, and its answer is no.
    #[error("{0}")]
    GoalNotMet(String),
    /// Bad input or usage.
    #[error("error: {0}")]
    Input(String),
    /// Bad input or usage, already laid out with its own `error:` heading.
    #[error("{0}")]
    Rendered(String),
    /// A file, or standard output, could not be written.
    #[error("error: cannot write {target}: {cause}")]
    Output { target: String, cause: io::Error },
    /// No usable GPU or driver.
    #[error("error: {0}")]
    NoGpu(String),
    /// Ctrl-C.
    #[error("interrupted")]
    Interrupted,
}

impl Failure {
    /// Bad input or usage. The message names the cause and the fix.
    pub(crate) fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    /// Bad input in the file at `path`.
    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::Input(format!("{}: {message}", path.display()))
    }

    /// A failed write to `path`.
    pub(crate) fn output(path: &Path, cause: io::Error) -> Self {
        let target = path.display().to_string();
        Self::Output { target, cause }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::GoalNotMet(_) => 1,
            Self::Input(_) | Self::Rendered(_) | Self::Output { .. } => 2,
            Self::NoGpu(_) => 3,
            // What a shell reports for a process that SIGINT ended.
            Self::Interrupted => 130,
        }
    }
}
