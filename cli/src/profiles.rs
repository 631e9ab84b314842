//! Finding a device profile: built in, or in a file.

use std::path::{Path, PathBuf};

use smsched_sim::Device;

use crate::files::Text;
use crate::{Error, Result};

/// The device that a `--device` flag names.
pub(crate) fn load(name: &str) -> Result<Device> {
    match path_of(name, Path::new("")) {
        Some(path) => read(&path),
        None => Device::built_in(name).map_err(Error::input),
    }
}

/// The file in `folder` that `name` stands for. A built-in name wins over a file that shares it.
pub(crate) fn path_of(name: &str, folder: &Path) -> Option<PathBuf> {
    let path = folder.join(name.trim());
    let looks_like_one =
        name.contains(['/', '\\']) || name.trim().to_lowercase().ends_with(".toml");
    (looks_like_one || (path.is_file() && Device::built_in(name).is_err())).then_some(path)
}

pub(crate) fn read(path: &Path) -> Result<Device> {
    let source = Text::read(path, "device profile")?;
    Device::parse(&source.text).map_err(|error| source.failure(&error))
}
