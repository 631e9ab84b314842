//! Every way in which a command can fail, and the exit code of each.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use smsched_sim::printable;

const HEADING: &str = "error: ";

/// What a command gives.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a command ends with another exit code than 0. It serializes as `error` in `--json`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command worked, and its answer is no. Only [`outcome`](crate::Answer::outcome) gives it.
    #[error("{0}")]
    GoalNotMet(String),
    /// Bad input or usage. The message names the cause and the fix.
    #[error("{0}")]
    Input(String),
    /// What could not be written, and why.
    #[error("cannot write {0}: {1}")]
    Output(String, Arc<io::Error>),
    /// No usable GPU or driver.
    #[error("{0}")]
    NoGpu(String),
    /// Ctrl-C.
    #[error("interrupted")]
    Interrupted,
    /// SIGTERM.
    #[error("terminated")]
    Terminated,
    /// The program that [`capture`](crate::capture) ran has failed, with this exit code.
    #[error("the program ended with exit code {0}")]
    Program(u8),
}

impl Error {
    /// Bad input or usage, from a message that may have its own `error:` heading.
    pub fn input(message: impl Display) -> Self {
        let message = message.to_string();
        Self::Input(message.strip_prefix(HEADING).unwrap_or(&message).into())
    }

    /// Bad input in the file at `path`.
    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::Input(format!("{}: {message}", shown(path)))
    }

    /// A failed write to `path`.
    pub(crate) fn output(path: &Path, cause: io::Error) -> Self {
        Self::Output(shown(path), cause.into())
    }

    /// Its name in JSON; none where nothing went wrong, but the answer is no or the work was stopped.
    pub fn kind(&self) -> Option<&'static str> {
        match self {
            Self::Input(_) => Some("input"),
            Self::Output(..) => Some("output"),
            Self::NoGpu(_) => Some("no_gpu"),
            Self::GoalNotMet(_) | Self::Interrupted | Self::Terminated | Self::Program(_) => None,
        }
    }

    /// The message as the program prints it: under `error:`, if it has a [`kind`](Self::kind).
    pub fn headed(&self) -> String {
        format!("{}{self}", self.kind().map_or("", |_| HEADING))
    }

    /// The program's exit code for it.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::GoalNotMet(_) => 1,
            Self::Input(_) | Self::Output(..) => 2,
            Self::NoGpu(_) => 3,
            // What a shell reports for a process that the signal ended.
            Self::Interrupted => 130,
            Self::Terminated => 143,
            Self::Program(code) => *code,
        }
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct ErrorJson<'a> {
            message: &'a str,
            kind: Option<&'a str>,
            exit_code: u8,
        }
        ErrorJson {
            message: self.to_string().trim_end(),
            kind: self.kind(),
            exit_code: self.exit_code(),
        }
        .serialize(serializer)
    }
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
