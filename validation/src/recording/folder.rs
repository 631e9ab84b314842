//! A folder of recordings, on disk or built in, and the limit on what is read from it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use smsched_sim::decode_text;

use crate::Error;

/// The most bytes that one file may hold, after decompression: some 30 million blocks.
const LARGEST_FILE: u64 = 1 << 30;

type Embedded = &'static [(&'static str, &'static [u8])];
const BUILT_IN: &[(&str, Embedded)] = include!(concat!(env!("OUT_DIR"), "/recordings.rs"));

#[derive(Debug)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) files: BTreeSet<String>,
    embedded: Option<Embedded>,
}

impl Folder {
    pub(super) fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|&(suite, files)| Self {
            path: suite.into(),
            files: files.iter().map(|&(name, _)| name.to_owned()).collect(),
            embedded: Some(files),
        })
    }

    /// The folder at `path`, and the paths of the folders in it. Hidden entries are left out, and
    /// so are links to folders, which could form a loop.
    pub(super) fn open(path: &Path) -> Result<(Self, Vec<PathBuf>), Error> {
        let failed = |error| Error::in_file(path, format!("cannot list this folder: {error}"));
        let (mut files, mut folders) = (BTreeSet::new(), Vec::new());
        for entry in fs::read_dir(path).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') {
                continue;
            }
            if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().is_file() {
                files.insert(name);
            }
        }
        folders.sort();
        let folder = Self {
            path: path.to_owned(),
            files,
            embedded: None,
        };
        Ok((folder, folders))
    }

    /// The file that goes by this name, though compressed or in another letter case.
    pub(super) fn find(&self, name: &str) -> Option<&String> {
        let spellings = [name.to_owned(), format!("{name}.gz")];
        let exact = spellings.iter().find_map(|name| self.files.get(name));
        let alike = |file: &&String| spellings.iter().any(|name| name.eq_ignore_ascii_case(file));
        exact.or_else(|| self.files.iter().find(alike))
    }

    /// The path and text of the file that goes by this name, if there is one.
    pub(super) fn read(&self, name: &str) -> Result<Option<(PathBuf, String)>, Error> {
        let Some(name) = self.find(name) else {
            return Ok(None);
        };
        let path = self.path.join(name);
        let mut embedded = self.embedded.into_iter().flatten();
        let bytes = match embedded.find(|(file, _)| file == name) {
            Some(&(_, bytes)) => unpacked(bytes, LARGEST_FILE),
            None => File::open(&path).and_then(|file| unpacked(BufReader::new(file), LARGEST_FILE)),
        };
        let bytes =
            bytes.map_err(|error| Error::in_file(&path, format!("cannot read it: {error}")))?;
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(Error::in_file(
                &path,
                "this is a workbook or a zip file. Save it as CSV",
            ));
        }
        let text = decode_text(&bytes);
        Ok(Some((path, text)))
    }
}

/// All of `file`, decompressed where it starts as gzip does.
fn unpacked(mut file: impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => MultiGzDecoder::new(file)
            .take(limit + 1)
            .read_to_end(&mut bytes)?,
        false => file.take(limit + 1).read_to_end(&mut bytes)?,
    };
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it holds more than the limit of {} MiB. Record a shorter run, or fewer blocks",
            limit >> 20
        )));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, read::GzEncoder};

    use super::*;

    #[test]
    fn an_endless_file_is_refused_at_the_limit_compressed_or_not() {
        let plain = unpacked(BufReader::new(io::repeat(b'0')), 1 << 20);
        let gzip = GzEncoder::new(io::repeat(b'0'), Compression::fast());
        for result in [plain, unpacked(BufReader::new(gzip), 1 << 20)] {
            assert!(result.unwrap_err().to_string().contains("limit of 1 MiB"));
        }
    }
}
