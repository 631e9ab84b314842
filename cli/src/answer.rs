//! What the results of all commands share.

use std::fmt::Display;

use serde::Serialize;

use crate::Result;

/// A command's result. `Display` gives its text, and `Serialize` the object of `--json`.
pub trait Answer: Display + Serialize {
    /// The doubts about it, each a sentence. The text leaves them out.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// A sentence on the files that were written.
    fn written(&self) -> Option<&str> {
        None
    }

    /// How the command ends: an error where the answer is no, or holds only part of the work.
    fn outcome(&self) -> Result {
        Ok(())
    }
}

/// Adds those of `more` that are not among `warnings` yet.
pub(crate) fn add_new<T: PartialEq>(warnings: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for warning in more {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
