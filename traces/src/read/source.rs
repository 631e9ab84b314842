//! A file as a stream of bytes: decompressed, decoded, within the limits, and with its progress told.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};
use crate::limits;

/// Enough to find a CSV's header after its preamble, and the decimal mark after that.
const HEAD_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 1 << 16;

pub(super) struct Source<'a> {
    head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
    /// The file itself, where it is a regular one and not compressed.
    plain: Option<PathBuf>,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &Path, progress: &'a dyn Fn(f64)) -> Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(Error::unusable(
                "it is a folder",
                "give the profiler's file inside it",
            ));
        }
        check_size(metadata.len())?;
        let stored = Rc::new(Cell::new(0));
        let counted = Counted {
            file,
            size: metadata.len(),
            done: Rc::clone(&stored),
            progress,
        };
        let mut bytes = BufReader::with_capacity(BUFFER_BYTES, counted);
        let gzipped = bytes.fill_buf()?.starts_with(b"\x1f\x8b");
        let bytes: Box<dyn Read> = match gzipped {
            true => Box::new(Inflated {
                decoder: MultiGzDecoder::new(bytes),
                stored,
                done: 0,
            }),
            false => Box::new(bytes),
        };
        // Spreadsheets and PowerShell write UTF-16. A file without a byte-order mark passes unchanged.
        let mut rest = Box::new(
            DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(true)
                .build(bytes),
        );
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        // SQLite would take a relative path that starts with `file:` for a URI.
        let plain = path
            .canonicalize()
            .ok()
            .filter(|_| metadata.is_file() && !gzipped);
        Ok(Self { head, rest, plain })
    }

    /// Its first bytes, without a byte-order mark.
    pub(super) fn head(&self) -> &[u8] {
        &self.head
    }

    pub(super) fn into_stream(self) -> impl BufRead + 'a {
        BufReader::with_capacity(BUFFER_BYTES, Cursor::new(self.head).chain(self.rest))
    }

    /// Gives `read` the content as a file on disk, which is a temporary one where it has to be.
    pub(super) fn with_file<T>(self, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if let Some(path) = &self.plain {
            return read(path);
        }
        let mut copy = tempfile::NamedTempFile::new()?;
        io::copy(&mut self.into_stream(), &mut copy)?;
        read(copy.path())
    }
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    let limit = limits::FILE_BYTES >> 30;
    Err(io::Error::other(Error::TooLarge(format!(
        "it is larger than the limit of {limit} GiB"
    ))))
}

struct Counted<'a> {
    file: File,
    size: u64,
    done: Rc<Cell<u64>>,
    progress: &'a dyn Fn(f64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let done = self.done.get() + count as u64;
        self.done.set(done);
        (self.progress)(done as f64 / self.size.max(done).max(1) as f64);
        check_size(done).map(|()| count)
    }
}

struct Inflated<R> {
    decoder: MultiGzDecoder<R>,
    stored: Rc<Cell<u64>>,
    done: u64,
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .decoder
            .read(buffer)
            .map_err(|error| match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
                    let reason = format!("its gzip data is damaged or cut short ({error})");
                    io::Error::other(Error::unusable(reason, "copy or capture the file again"))
                }
                _ => error,
            })?;
        self.done += count as u64;
        if self.done > limits::EXPANSION_FROM.max(self.stored.get() * limits::EXPANSION) {
            let reason = format!(
                "it expands to more than the limit of {} times its size",
                limits::EXPANSION
            );
            return Err(io::Error::other(Error::unusable(
                reason,
                "if it is a real trace, gunzip it first",
            )));
        }
        check_size(self.done).map(|()| count)
    }
}
