//! Reading files within a limit, and writing them whole or not at all.

mod folder;
mod names;
mod ownership;
pub(crate) mod run_files;
mod scenario_file;
mod seal;
mod text;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{NamedTempFile, TempPath};

pub(crate) use folder::Folder;
pub(crate) use names::safe_names;
pub(crate) use ownership::Content;
pub(crate) use scenario_file::ScenarioFile;
pub(crate) use text::Text;

use crate::{Error, Result};

/// The temporary files that are not in place yet.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes the files that commands have begun to write, for a program that is about to exit on a
/// signal. No file is begun or put in place while the result is held.
#[must_use]
pub fn discard_unfinished_files() -> impl Sized {
    let mut unfinished = unfinished_files();
    for path in unfinished.drain(..) {
        let _ = fs::remove_file(path);
    }
    unfinished
}

fn unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What to do about a file that is already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Existing {
    Replace,
    /// Fail, and point to the command's `--force`.
    Refuse,
}

impl Existing {
    /// The meaning of a `--force` flag.
    pub(crate) fn replace_if(force: bool) -> Self {
        if force { Self::Replace } else { Self::Refuse }
    }

    /// Fails where a write to `path` would be refused, so that a command can ask before long work.
    pub(crate) fn check(self, path: &Path) -> Result {
        if self == Self::Refuse && path.is_file() {
            let advice = "it already exists; choose another place, or pass --force to replace it";
            return Err(Error::in_file(path, advice));
        }
        Ok(())
    }
}

/// Reads a file, or standard input for `-`, of at most `limit` bytes. `what` names its kind.
pub(crate) fn read(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = if path == Path::new("-") {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    let problem = match outcome {
        Ok(size) if size as u64 <= limit => return Ok(bytes),
        Ok(_) => format!(
            "it is larger than the limit of {} MiB for a {what}",
            limit >> 20
        ),
        Err(_) if path.is_dir() => format!("it is a folder; give the {what}'s file"),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            format!("there is no such {what} file")
        }
        Err(error) => format!("cannot read this {what}: {error}"),
    };
    Err(Error::in_file(path, problem))
}

/// Writes what `fill` gives to `path`, whole or not at all.
pub(crate) fn write(
    path: &Path,
    existing: Existing,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result {
    existing.check(path)?;
    Staged::new(path, fill)?.put_in_place(existing, &mut unfinished_files())
}

/// Fails where `path` cannot be written, so that a command can ask before work that it cannot repeat.
pub(crate) fn check_writable(path: &Path) -> Result {
    if path.is_dir() {
        return Err(Error::in_file(path, "it is a folder; give a file's name"));
    }
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    (temporary_beside(path).map(drop)).map_err(|cause| Error::output(path, cause))
}

/// A whole file under a temporary name, which is removed unless it is put in place.
struct Staged {
    path: PathBuf,
    /// The temporary file and its place; none where the bytes went to a pipe or a device.
    renaming: Option<(TempPath, PathBuf)>,
}

impl Staged {
    fn new(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let stage = || {
            if path.exists() && !path.is_file() {
                // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
                return fill_buffered(&File::create(path)?, fill).map(|()| None);
            }
            // Through a symbolic link, it is the file behind it that is replaced.
            let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            let temporary = temporary_beside(&target)?;
            fill_buffered(temporary.as_file(), fill)?;
            temporary.as_file().sync_all()?;
            Ok(Some((temporary.into_temp_path(), target)))
        };
        let renaming = stage().map_err(|cause| Error::output(path, cause))?;
        let path = path.to_owned();
        Ok(Self { path, renaming })
    }

    fn put_in_place(self, existing: Existing, unfinished: &mut Vec<PathBuf>) -> Result {
        let Some((temporary, target)) = self.renaming else {
            return Ok(());
        };
        unfinished.retain(|other| *other != *temporary);
        let outcome = match existing {
            Existing::Replace => temporary.persist(target),
            Existing::Refuse => temporary.persist_noclobber(target),
        };
        outcome.map_err(|failed| Error::output(&self.path, failed.error))
    }
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut unfinished = unfinished_files();
    // Opened here, because tempfile would let only the owner read it.
    let temporary = tempfile::Builder::new()
        .prefix(".smsched-")
        .make_in(path.parent().unwrap_or(Path::new(".")), |name| {
            File::create_new(name)
        })?;
    unfinished.push(temporary.path().to_owned());
    Ok(temporary)
}

fn fill_buffered(
    file: &File,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    fill(&mut writer)?;
    writer.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs.csv");
        fs::write(&path, "old").unwrap();
        let outcome = write(&path, Existing::Replace, |out| {
            out.write_all(&[b'x'; 100_000])?;
            Err(ErrorKind::StorageFull.into())
        });
        assert_eq!(outcome.unwrap_err().exit_code(), 2);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_appears_during_the_write_is_not_replaced_unasked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs.csv");
        assert!(write(&path, Existing::Refuse, |_| fs::write(&path, "other")).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "other");
    }
}
