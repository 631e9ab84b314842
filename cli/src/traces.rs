//! Reading profilers' files, with a progress bar.

use std::path::Path;

use smsched_traces::{Counters, Trace};

use crate::failure::{Failure, Result};
use crate::progress::Progress;

pub(crate) fn read(path: &Path) -> Result<Trace> {
    let progress = Progress::new("reading");
    Trace::read(path, &|share| progress.set(share)).map_err(|error| Failure::in_file(path, error))
}

pub(crate) fn read_counters(path: &Path) -> Result<Counters> {
    let progress = Progress::new("reading");
    Counters::read(path, &|share| progress.set(share))
        .map_err(|error| Failure::in_file(path, error))
}

/// A file's name without its folders, which are nobody else's business.
pub(crate) fn label(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}
