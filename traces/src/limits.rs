//! The limits on what is read. Each lies well above real files, and keeps time and memory bounded.

/// A file's bytes, after decompression.
pub(crate) const FILE_BYTES: u64 = 32 << 30;
/// How many times larger than its gzip a file may be. Real traces reach about 50.
pub(crate) const EXPANSION: u64 = 300;
/// Below this many bytes, any expansion is harmless.
pub(crate) const EXPANSION_FROM: u64 = 64 << 20;
/// The bytes of one JSON event or one CSV row.
pub(crate) const RECORD_BYTES: usize = 16 << 20;
/// The depth of JSON arrays and objects.
pub(crate) const NESTING: usize = 128;
/// GPU operations and the host calls that bear on them, together.
pub(crate) const EVENTS: usize = 20_000_000;
/// The bytes of all distinct names.
pub(crate) const NAME_BYTES: usize = 256 << 20;
pub(crate) const STREAMS: usize = 16_384;
pub(crate) const GPUS: usize = 256;
/// The GPU operations of one imported workload.
pub(crate) const IMPORTED_OPERATIONS: usize = 100_000;
