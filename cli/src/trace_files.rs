//! Reading profilers' files.

use std::path::Path;

use crate::watcher::Progress;
use crate::{Error, Result, Watcher};

/// Reads a file with `reader`, such as `Trace::read`.
pub(crate) fn read<T>(
    path: &Path,
    reader: impl Fn(&Path, &dyn Fn(f64)) -> Result<T, smsched_traces::Error>,
    watcher: &dyn Watcher,
) -> Result<T> {
    let progress = Progress::new(watcher, "reading");
    let content = reader(path, &|share| progress.set(share));
    watcher.proceed()?;
    content.map_err(|error| Error::in_file(path, error))
}

/// Only for a better message, since traces are recognized by their content.
pub(crate) fn is_named_like_a_trace(path: &Path) -> bool {
    let endings = [".json", ".json.gz", ".sqlite", ".sqlite.gz", ".nsys-rep"];
    endings
        .iter()
        .any(|it| path.to_string_lossy().ends_with(it))
}

/// A file's name without its folders, which are nobody else's business.
pub(crate) fn label(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}
