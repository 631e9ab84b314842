//! A folder of recordings, on disk, in an archive or built in, and the limit on what is read from it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use smsched_sim::decode_text;

use super::archive::{self, Member, Source};
use crate::Error;

/// The files of an archive by this name count as those of the folder that it lies in.
pub(super) const PACKED: &str = "recordings.zip";
/// The most bytes that one file may hold, after decompression: some 30 million blocks.
const LARGEST_FILE: u64 = 1 << 30;

type Embedded = &'static [(&'static str, &'static [u8])];
const BUILT_IN: &[(&str, Embedded)] = include!(concat!(env!("OUT_DIR"), "/recordings.rs"));

#[derive(Debug)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) files: BTreeMap<String, Place>,
}

/// Where a file's bytes are.
#[derive(Debug)]
pub(super) enum Place {
    Disk,
    Embedded(&'static [u8]),
    Packed(Member),
}

impl Folder {
    pub(super) fn built_in() -> impl Iterator<Item = Result<Self, Error>> {
        BUILT_IN.iter().map(|&(suite, embedded)| {
            let files = embedded
                .iter()
                .map(|&(name, bytes)| (name.to_owned(), Place::Embedded(bytes)));
            let mut folder = Self {
                path: suite.into(),
                files: files.collect(),
            };
            if let Some(&Place::Embedded(bytes)) = folder.files.get(PACKED) {
                folder.add_packed(Ok(Cursor::new(bytes)))?;
            }
            Ok(folder)
        })
    }

    /// The folders in the zip file at `path`.
    pub(super) fn in_archive(path: &Path) -> Result<Vec<Self>, Error> {
        let folder = |(inner, members): (PathBuf, BTreeMap<String, Member>)| Self {
            path: path.iter().chain(&inner).collect(),
            files: members
                .into_iter()
                .map(|(name, member)| (name, Place::Packed(member)))
                .collect(),
        };
        let listing = archive::list(path, File::open(path))?;
        Ok(listing.into_iter().map(folder).collect())
    }

    /// A file beside the archive goes before one of the same name in it.
    fn add_packed(&mut self, source: io::Result<impl Source + 'static>) -> Result<(), Error> {
        let mut listing = archive::list(&self.path.join(PACKED), source)?;
        for (name, member) in listing.remove(Path::new("")).unwrap_or_default() {
            self.files.entry(name).or_insert(Place::Packed(member));
        }
        Ok(())
    }

    /// The folder at `path`, and the paths of the folders in it. Hidden entries are left out, and
    /// so are links to folders, which could form a loop.
    pub(super) fn open(path: &Path) -> Result<(Self, Vec<PathBuf>), Error> {
        let failed = |error| Error::in_file(path, format!("cannot list this folder: {error}"));
        let (mut files, mut folders) = (BTreeMap::new(), Vec::new());
        for entry in fs::read_dir(path).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') {
                continue;
            }
            if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().is_file() {
                files.insert(name, Place::Disk);
            }
        }
        folders.sort();
        let mut folder = Self {
            path: path.to_owned(),
            files,
        };
        if folder.files.contains_key(PACKED) {
            folder.add_packed(File::open(path.join(PACKED)))?;
        }
        Ok((folder, folders))
    }

    /// The file that goes by this name, though compressed or in another letter case.
    pub(super) fn find(&self, name: &str) -> Option<&String> {
        let spellings = [name.to_owned(), format!("{name}.gz")];
        let exact = spellings
            .iter()
            .find_map(|name| Some(self.files.get_key_value(name)?.0));
        let alike = |file: &&String| spellings.iter().any(|name| name.eq_ignore_ascii_case(file));
        exact.or_else(|| self.files.keys().find(alike))
    }

    /// The path and text of the file that goes by this name, if there is one.
    pub(super) fn read(&self, name: &str) -> Result<Option<(PathBuf, String)>, Error> {
        let Some(name) = self.find(name) else {
            return Ok(None);
        };
        let path = self.path.join(name);
        let bytes = match &self.files[name] {
            Place::Disk => {
                File::open(&path).and_then(|file| unpacked(BufReader::new(file), LARGEST_FILE))
            }
            Place::Embedded(bytes) => unpacked(*bytes, LARGEST_FILE),
            Place::Packed(member) => {
                member.read(|file| unpacked(BufReader::new(file), LARGEST_FILE))
            }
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
