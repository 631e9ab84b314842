//! CUPTI's records, as a traced process saved them.
//!
//! Fields are read at their offsets in `cupti_activity.h`. From CUDA 12.0 to 13, a new version of a
//! record has only added fields at its end.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;

use crate::protocol::kind;

pub(crate) struct Record {
    bytes: Vec<u8>,
    pub(crate) name: String,
}

impl Record {
    /// Zero past the record's end, where an older version stops.
    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        let found = self.bytes.get(at..).and_then(<[u8]>::first_chunk);
        found.copied().unwrap_or([0; N])
    }

    pub(crate) fn u8(&self, at: usize) -> u8 {
        u8::from_le_bytes(self.field(at))
    }

    pub(crate) fn u16(&self, at: usize) -> u16 {
        u16::from_le_bytes(self.field(at))
    }

    pub(crate) fn u32(&self, at: usize) -> u32 {
        u32::from_le_bytes(self.field(at))
    }

    pub(crate) fn u64(&self, at: usize) -> u64 {
        u64::from_le_bytes(self.field(at))
    }

    pub(crate) fn words<const N: usize>(&self, at: usize) -> [u32; N] {
        std::array::from_fn(|index| self.u32(at + 4 * index))
    }

    pub(crate) fn kind(&self) -> u32 {
        self.u32(0)
    }

    /// Its start and end in nanoseconds; none for work that had not ended.
    pub(crate) fn times(&self) -> Option<(u64, u64)> {
        let (start, end) = match self.kind() {
            kind::KERNEL | kind::COPY | kind::PEER_COPY | kind::MEMSET => (16, 24),
            kind::DRIVER_CALL | kind::RUNTIME_CALL | kind::SYNC => (8, 16),
            kind::OVERHEAD => (24, 32),
            kind::MARKER => (8, 8),
            _ => return None,
        };
        Some((self.u64(start), self.u64(end))).filter(|&(start, end)| 0 < start && start <= end)
    }
}

/// A process's records, up to one that its death cut short.
pub(crate) struct Records<R = BufReader<File>>(pub(crate) R);

impl Records {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(BufReader::new(File::open(path)?)))
    }
}

impl<R: Read> Records<R> {
    fn bytes(&mut self, count: u32) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match (&mut self.0).take(count.into()).read_to_end(&mut bytes)? == count as usize {
            true => Ok(bytes),
            false => Err(ErrorKind::UnexpectedEof.into()),
        }
    }

    fn record(&mut self) -> io::Result<Record> {
        let mut lengths = [[0; 4]; 2];
        self.0.read_exact(lengths.as_flattened_mut())?;
        let [bytes, name] = lengths.map(|it| self.bytes(u32::from_le_bytes(it)));
        let (bytes, name) = (bytes?, String::from_utf8_lossy(&name?).into_owned());
        Ok(Record { bytes, name })
    }
}

impl<R: Read> Iterator for Records<R> {
    type Item = io::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_end = |error: &io::Error| error.kind() == ErrorKind::UnexpectedEof;
        Some(self.record()).filter(|it| !it.as_ref().is_err_and(is_end))
    }
}
