//! Words that a scenario's threads share, in one process or in several.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapRaw};

pub(crate) struct Board(MmapRaw);

impl Board {
    /// All that give the same `file` share the words, which start as zero.
    pub(crate) fn new(words: usize, file: Option<&Path>) -> io::Result<Self> {
        let bytes = words.max(1) * size_of::<u64>();
        let Some(path) = file else {
            return Ok(Self(MmapMut::map_anon(bytes)?.into()));
        };
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        file.set_len(bytes as u64)?;
        MmapRaw::map_raw(&file).map(Self)
    }

    pub(crate) fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping starts at a page, lives as long as `self`, and is used only through atomics.
        unsafe {
            std::slice::from_raw_parts(self.0.as_mut_ptr().cast(), self.0.len() / size_of::<u64>())
        }
    }
}
