//! The words that a launch writes on the GPU, and what they mean.

use smsched_kernels::Arguments;
use smsched_sim::{Block, Time};

/// Enough for the atomics of the quickest blocks to keep up with their dispatch.
const MOST_SHARDS: u32 = 32;
const BLOCKS_PER_SHARD: u32 = 128;

/// How a launch is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Its first start, last end and sum of block times.
    Tally,
    /// Each block's SM, start and end.
    Blocks,
}

impl Form {
    /// The number of counters over which a grid's blocks spread their atomics.
    pub(crate) fn shards(grid: u32) -> u32 {
        (grid / BLOCKS_PER_SHARD)
            .next_power_of_two()
            .min(MOST_SHARDS)
    }

    /// The words that one launch writes.
    pub(crate) fn words(self, grid: u32) -> u64 {
        match self {
            Self::Tally => u64::from(Self::shards(grid)) * Arguments::SHARD_WORDS,
            Self::Blocks => u64::from(grid) * Arguments::BLOCK_WORDS,
        }
    }

    /// Tells a launch to write its first `replays` from `address` on.
    pub(crate) fn request(self, arguments: &mut Arguments, address: u64, replays: u32) {
        match self {
            Self::Tally => (arguments.tallies, arguments.tally_replays) = (address, replays),
            Self::Blocks => (arguments.blocks, arguments.block_replays) = (address, replays),
        }
    }

    /// A launch's first start and last end on the GPU's timer, and its blocks' mean time.
    pub(crate) fn summary(self, words: &[u64], grid: u32) -> (u64, u64, Time) {
        let add = |(first, last, sum): (u64, u64, u64), (start, end, time)| {
            (first.min(start), last.max(end), sum + time)
        };
        let (first, last, sum) = match self {
            Self::Tally => words
                .chunks_exact(Arguments::SHARD_WORDS as usize)
                .map(|shard| (!shard[0], shard[1], shard[2]))
                .fold((u64::MAX, 0, 0), add),
            Self::Blocks => stays(words)
                .map(|(_, start, time)| (start, start + time, time))
                .fold((u64::MAX, 0, 0), add),
        };
        (first, last, Time::from_nanos(sum / u64::from(grid)))
    }

    /// The blocks in the words of [`Form::Blocks`], with their times mapped by `clock`.
    pub(crate) fn blocks(
        words: &[u64],
        operation: usize,
        clock: impl Fn(u64) -> Time,
    ) -> impl Iterator<Item = Block> {
        (0..)
            .zip(stays(words))
            .map(move |(index, (sm, start, time))| {
                Block::new(operation, index, sm, clock(start), clock(start + time))
            })
    }
}

/// Each block's SM, start and time.
fn stays(words: &[u64]) -> impl Iterator<Item = (u32, u64, u64)> {
    let blocks = words.chunks_exact(Arguments::BLOCK_WORDS as usize);
    blocks.map(|block| {
        let sm = block[1] % (1 << Arguments::SM_BITS);
        (sm as u32, block[0], block[1] >> Arguments::SM_BITS)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_and_the_blocks_that_made_it_give_one_summary() {
        let blocks = [1000, 300 << 16 | 7, 900, 100 << 16 | 131];
        let mut tally = [0; 32];
        tally[..3].copy_from_slice(&[!1000, 1300, 300]);
        tally[16..19].copy_from_slice(&[!900, 1000, 100]);
        let expected = (900, 1300, Time::from_nanos(200));
        assert_eq!(Form::Blocks.summary(&blocks, 2), expected);
        assert_eq!(Form::Tally.summary(&tally, 2), expected);
        let last = Form::blocks(&blocks, 4, Time::from_nanos).last().unwrap();
        let (start, end) = (Time::from_nanos(900), Time::from_nanos(1000));
        assert_eq!(last, Block::new(4, 1, 131, start, end));
    }

    #[test]
    fn every_shard_gets_a_block() {
        for grid in [1, 2, 127, 128, 257, 5000, u32::MAX] {
            let shards = Form::shards(grid);
            assert!(shards.is_power_of_two() && shards <= grid);
        }
    }
}
