//! A zip file of recordings, whose folders are read as those on disk are.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use crate::Error;

/// The files of each folder, by that folder's path within the archive.
pub(super) type Listing = BTreeMap<PathBuf, BTreeMap<String, Member>>;

pub(super) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// One file of an archive.
pub(super) struct Member {
    archive: Arc<Mutex<ZipArchive<Box<dyn Source>>>>,
    index: usize,
}

/// Hidden entries are left out, as on disk. `path` names the archive in errors.
pub(super) fn list(
    path: &Path,
    source: io::Result<impl Source + 'static>,
) -> Result<Listing, Error> {
    let opened =
        source.and_then(|source| Ok(ZipArchive::new(Box::new(source) as Box<dyn Source>)?));
    let archive = opened.map_err(|error| {
        let problem = format!("cannot open it as a zip file: {error}. Copy or pack it again");
        Error::in_file(path, problem)
    })?;
    // Some tools on Windows write backslashes.
    let names = Vec::from_iter(archive.file_names().map(|name| name.replace('\\', "/")));
    let (archive, mut listing) = (Arc::new(Mutex::new(archive)), Listing::new());
    for (index, name) in names.iter().enumerate() {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let folders = folder.split('/').filter(|part| !["", "."].contains(part));
        let is_hidden = (folders.clone().chain([file])).any(|part| part.starts_with('.'));
        if !is_hidden && !file.is_empty() {
            let (archive, files) = (Arc::clone(&archive), listing.entry(folders.collect()));
            files
                .or_default()
                .insert(file.to_owned(), Member { archive, index });
        }
    }
    Ok(listing)
}

impl Member {
    /// Gives `read` its content. The archive's other files wait meanwhile.
    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut archive = self.archive.lock().unwrap_or_else(PoisonError::into_inner);
        read(&mut archive.by_index(self.index)?)
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Member({})", self.index)
    }
}
