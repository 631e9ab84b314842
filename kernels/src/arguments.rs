//! What one launch is told.

/// The argument of [`BLOCK_ENTRY`](crate::BLOCK_ENTRY), laid out as in `cuda/kernels.cu`.
///
/// The default does no work and records nothing. Addresses are the device's, times are in
/// nanoseconds on the GPU's timer, a word is 8 bytes, and a vector is 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub struct Arguments {
    /// The address of each replay's shards, zeroed. A shard's first words become the complement of
    /// its blocks' first start, their last end, and the sum of their times.
    pub tallies: u64,
    /// The address of each replay's blocks. A block's two words become its start, and its time
    /// shifted by [`Arguments::SM_BITS`] over its SM.
    pub blocks: u64,
    /// The address of zeroed shards by which a graph's node counts its replays; 0 for one launch.
    pub tickets: u64,
    /// The address of equally likely block times.
    pub table: u64,
    /// The address of the zeroed memory that blocks read and write.
    pub buffer: u64,
    /// Makes this launch's draws differ from those of others.
    pub salt: u64,
    /// How long a block waits, where there is no table.
    pub time: u64,
    /// Each block waits longer by a uniform draw below this.
    pub time_spread: u64,
    /// Each thread's turns of [`Arguments::FMAS_PER_TURN`] multiply-adds in a round.
    pub turns: u32,
    /// The round trips to memory in a round.
    pub trips: u32,
    /// The replays before this one fill `tallies`, unless they fill `blocks`.
    pub tally_replays: u32,
    /// The replays before this one fill `blocks`.
    pub block_replays: u32,
    /// The number of shards, a power of two that is at most the grid, less one.
    pub shard_mask: u32,
    /// The number of times in `table`.
    pub table_length: u32,
    /// The vectors in `buffer`, a power of two, less one.
    pub buffer_mask: u32,
    /// Where in `buffer` the first block's range starts.
    pub first_vector: u32,
    /// The vectors that a block reads in a round trip.
    pub vectors: u32,
    /// The number of rounds.
    pub rounds: u32,
    /// The blocks from this one on have less work.
    pub first_short: u32,
    /// The rounds that they leave out.
    pub skipped_rounds: u32,
    /// Any of [`Arguments::TRIGGERS`], [`Arguments::DEPENDS`] and [`Arguments::IN_GRAPH`].
    pub flags: u32,
    /// Guards the code that only holds registers.
    never: u32,
    /// The vectors that a block writes in a round trip that misses. This field and those below
    /// need a [`Mix`](crate::Mix).
    pub written: u32,
    /// The round trips in 2³² that read from the buffer's start, and so hit in the L2 cache.
    pub hit_share: u32,
    /// A block has up to this many rounds more or fewer, by an even draw.
    pub round_spread: u32,
    /// The same for its turns.
    pub turn_spread: u32,
    /// Unless this is 0, blocks take so many tiles from `tile_counter`, and do their rounds for each.
    pub tiles: u32,
    /// The vectors within which those hits begin, a power of two, less one.
    pub cached_mask: u32,
    /// The address of a zeroed word that all launches of the kernel share.
    pub tile_counter: u64,
}

impl Arguments {
    /// Each block lets a dependent launch go ahead as it starts.
    pub const TRIGGERS: u32 = 1;
    /// Each block waits for the kernel before it, and then works.
    pub const DEPENDS: u32 = 2;
    /// These arguments are replayed, so blocks choose fresh ranges of `buffer` by the time.
    pub const IN_GRAPH: u32 = 4;
    /// A thread does this many multiply-adds at a time.
    pub const FMAS_PER_TURN: f64 = 4.0;
    /// The words of a shard: one cache line.
    pub const SHARD_WORDS: u64 = 16;
    /// The words of a block's record.
    pub const BLOCK_WORDS: u64 = 2;
    /// The low bits of a block's second word, which hold its SM.
    pub const SM_BITS: u32 = 16;
    /// The bytes of a vector.
    pub const VECTOR_BYTES: u64 = 16;
}
