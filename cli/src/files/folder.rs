//! The folder that `--out` names.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};
use crate::files::{self, Existing};

const LONGEST_NAME: usize = 48;

/// A folder in which each file is written whole or not at all.
pub(crate) struct Folder {
    path: PathBuf,
    existing: Existing,
}

impl Folder {
    /// Makes the folder if it isn't there. Call it before long work, so that a bad path fails early.
    pub(crate) fn create(path: &Path, existing: Existing) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Failure::in_file(
                path,
                "it is a file, and the output needs a folder",
            ));
        }
        fs::create_dir_all(path).map_err(|cause| Failure::output(path, cause))?;
        let path = path.to_owned();
        Ok(Self { path, existing })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file. Whatever part of `name` comes from a user must have passed [`safe_names`].
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result {
        self.write_with(name, |out| out.write_all(content.as_ref()))
    }

    /// Writes a file piece by piece.
    pub(crate) fn write_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result {
        files::write(&self.path.join(name), self.existing, fill)
    }
}

/// For each of a user's names, a short part of a file name that is safe in a path, a shell and a
/// Markdown link. No two are the same, even where the file system ignores letter case.
pub(crate) fn safe_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let distinct = |name| {
        let plain = plain_name(name);
        let mut candidate = plain.clone();
        let mut number = 1;
        while !taken.insert(candidate.to_lowercase()) {
            number += 1;
            candidate = format!("{plain}-{number}");
        }
        candidate
    };
    names.into_iter().map(distinct).collect()
}

fn plain_name(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "unnamed".into();
    }
    words.join("-").chars().take(LONGEST_NAME).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_distinct_and_cannot_leave_the_folder() {
        let names = safe_names(["../../a b", "A/B", "", "-rf", "scheduling-07"]);
        assert_eq!(names, ["a-b", "A-B-2", "unnamed", "rf", "scheduling-07"]);
    }
}
