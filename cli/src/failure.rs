//! Every way in which a command can fail, and the exit code of each.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use smsched_sim::printable;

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
    /// SIGTERM.
    #[error("terminated")]
    Terminated,
}

impl Failure {
    /// Bad input or usage. The message names the cause and the fix.
    pub(crate) fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    /// Bad input in the file at `path`.
    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::Input(format!("{}: {message}", shown(path)))
    }

    /// A failed write to `path`.
    pub(crate) fn output(path: &Path, cause: io::Error) -> Self {
        let target = shown(path);
        Self::Output { target, cause }
    }

    /// What `--json` says of it under `error`; nothing where the command has an answer, or was stopped.
    pub(crate) fn json(&self) -> Option<Value> {
        let kind = match self {
            Self::Input(_) | Self::Rendered(_) => "input",
            Self::Output { .. } => "output",
            Self::NoGpu(_) => "no_gpu",
            Self::GoalNotMet(_) | Self::Interrupted | Self::Terminated => return None,
        };
        let text = self.to_string();
        let message = text.strip_prefix("error: ").unwrap_or(&text).trim_end();
        Some(json!({"message": message, "kind": kind, "exit_code": self.exit_code()}))
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::GoalNotMet(_) => 1,
            Self::Input(_) | Self::Rendered(_) | Self::Output { .. } => 2,
            Self::NoGpu(_) => 3,
            // What a shell reports for a process that the signal ended.
            Self::Interrupted => 130,
            Self::Terminated => 143,
        }
    }
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
