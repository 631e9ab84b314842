//! Why a recording could not be read.

use std::fmt::Display;
use std::path::Path;

/// Why a recording could not be read. It names the file, the place, the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn in_file(path: &Path, problem: impl Display) -> Self {
        Self {
            message: format!("{}: {problem}", path.display()),
        }
    }

    pub(crate) fn on_line(path: &Path, line: usize, problem: impl Display) -> Self {
        Self {
            message: format!("{}, line {line}: {problem}", path.display()),
        }
    }

    pub(crate) fn in_scenario(path: &Path, text: &str, error: &smsched_sim::Error) -> Self {
        let rendered = error.render(&path.display().to_string(), text);
        Self {
            message: rendered.trim_start_matches("error: ").to_owned(),
        }
    }
}
