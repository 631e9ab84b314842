//! The folder that `--out` names.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, mem};

use smsched_sim::printable;

use super::ownership::{Content, sealed};
use super::{Existing, Staged, unfinished_files};
use crate::{Error, Result};

/// A folder that changes all at once, at [`Folder::commit`], and never loses a file that smsched
/// did not write. Threads may share it.
pub(crate) struct Folder {
    path: PathBuf,
    measurements: Existing,
    staged: Mutex<Vec<(String, Staged)>>,
}

impl Folder {
    /// Makes the folder if it isn't there. Call it before long work, so that a bad path fails early.
    pub(crate) fn create(path: &Path, measurements: Existing) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Error::in_file(
                path,
                "it is a file, and the output needs a folder",
            ));
        }
        fs::create_dir_all(path).map_err(|cause| Error::output(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            measurements,
            staged: Mutex::default(),
        })
    }

    /// The folder of an `out` option, in which files of these `names` may be written.
    pub(crate) fn claimed(
        out: &Option<PathBuf>,
        measurements: Existing,
        names: &[&str],
    ) -> Result<Option<Self>> {
        let Some(path) = out else {
            return Ok(None);
        };
        let folder = Self::create(path, measurements)?;
        folder.claim(names)?;
        Ok(Some(folder))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn content(&self, name: &str) -> Content {
        Content::of(&self.path, name)
    }

    /// The names that are there now and pass `test`, in order.
    pub(crate) fn names(&self, test: impl Fn(&str) -> bool) -> Vec<String> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names = Vec::from_iter(names.filter(|name| test(name)));
        names.sort();
        names
    }

    /// Fails if a file of one of these names may not be replaced. Call it before long work too.
    pub(crate) fn claim(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result {
        let mut measurement = None;
        for name in names {
            let path = self.path.join(name.as_ref());
            match self.content(name.as_ref()) {
                Content::Foreign => {
                    let advice = "smsched did not write this, or it has been changed since, so it \
                                  is not replaced; move it, or choose another folder for --out";
                    return Err(Error::in_file(&path, advice));
                }
                Content::Measurement => measurement = measurement.or(Some(path)),
                Content::Nothing | Content::Reproducible => {}
            }
        }
        // Last, so that --force is advised only where it is enough.
        measurement.map_or(Ok(()), |path| self.measurements.check(&path))
    }

    /// Prepares a file. Whatever part of `name` comes from a user must have passed
    /// [`safe_names`](super::safe_names).
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result {
        self.write_with(name, |out| out.write_all(&sealed(name, content.as_ref())))
    }

    /// Prepares a file piece by piece, without a seal.
    pub(crate) fn write_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result {
        let staged = Staged::new(&self.path.join(name), fill)?;
        self.staged().push((name.to_owned(), staged));
        Ok(())
    }

    /// Puts the prepared files in place, and says which they are. Of the other files, it removes
    /// those that pass `is_superseded` and may be replaced: they would pass for part of this answer.
    pub(crate) fn commit(&self, is_superseded: impl Fn(&str) -> bool) -> Result<String> {
        let (names, files): (Vec<_>, Vec<_>) = mem::take(&mut *self.staged()).into_iter().unzip();
        // A file may have appeared during the work.
        self.claim(&names)?;
        let mut stale = self.names(is_superseded);
        stale.retain(|name| !names.contains(name) && self.may_remove(name));

        // An interrupt waits for this lock, and so never leaves files of two answers.
        let mut unfinished = unfinished_files();
        // Removing comes first, since a stale name may be a new one in another letter case.
        for path in stale.iter().map(|name| self.path.join(name)) {
            fs::remove_file(&path).map_err(|cause| Error::output(&path, cause))?;
        }
        for file in files {
            file.put_in_place(Existing::Replace, &mut unfinished)?;
        }
        let path = printable(&self.path.to_string_lossy());
        Ok(format!("Wrote to {path}: {}", names.join(", ")))
    }

    fn may_remove(&self, name: &str) -> bool {
        match self.content(name) {
            Content::Reproducible => true,
            Content::Measurement => self.measurements == Existing::Replace,
            Content::Nothing | Content::Foreign => false,
        }
    }

    fn staged(&self) -> MutexGuard<'_, Vec<(String, Staged)>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_appears_during_the_work_is_kept_and_nothing_is_written() {
        let place = tempfile::tempdir().unwrap();
        let folder = Folder::create(place.path(), Existing::Replace).unwrap();
        folder.claim(["sweep.csv", "index.md"]).unwrap();
        folder.write("sweep.csv", "ours").unwrap();
        folder.write("index.md", "ours").unwrap();
        fs::write(place.path().join("index.md"), "theirs").unwrap();
        assert_eq!(folder.commit(|_| true).unwrap_err().exit_code(), 2);
        assert_eq!(folder.names(|_| true), ["index.md"]);
        assert_eq!(fs::read(place.path().join("index.md")).unwrap(), b"theirs");
    }
}
