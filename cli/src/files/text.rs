//! The text of a scenario or a profile.

use std::path::Path;

use smsched_sim::{MAX_FILE_BYTES, decode_text};

use crate::{Error, Result, files};

/// A file's text, and what messages call the file.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub(crate) label: String,
    pub(crate) text: String,
}

impl Text {
    /// Reads a file, or standard input for `-`. `what` names its kind.
    pub(crate) fn read(path: &Path, what: &str) -> Result<Self> {
        let text = decode_text(&files::read(path, what, MAX_FILE_BYTES as u64)?);
        let label = if path == Path::new("-") {
            "<stdin>".into()
        } else {
            path.display().to_string()
        };
        Ok(Self { label, text })
    }

    /// An error about this text, shown at its place in it.
    pub(crate) fn failure(&self, error: &smsched_sim::Error) -> Error {
        Error::input(error.render(&self.label, &self.text))
    }
}
