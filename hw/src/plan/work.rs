//! Turns what a scenario says that a block does into what the GPU's kernel is told.

use rand::Rng;
use smsched_kernels::{Arguments, Body, Mix};
use smsched_sim::{BlockWork, Device, Distribution, Kernel, TileSchedule, Traits, Work};

use super::Form;
use super::pipes::Pass;
use crate::error::{Error, Result};

const TABLE_LENGTH: usize = 2048;
const DRAWS_PER_ENTRY: usize = 16;
/// The issue slots that a warp takes for a round, and for a load in it. They count as its arithmetic.
const ROUND_INSTRUCTIONS: f64 = 30.0;
const LOAD_INSTRUCTIONS: f64 = 10.0;
/// The further slots of a round trip that may hit or write, by its time on an H100.
const VARIED_TRIP_INSTRUCTIONS: f64 = 22.0;
/// With fewer multiply-adds in a round, its own instructions would outweigh them.
const FMAS_PER_ROUND: f64 = 256.0;
/// Enough rounds for a block with one tile fewer to leave some out.
const FEWEST_ROUNDS: f64 = 16.0;
/// A cache line, and what a warp reads with one load.
const LINE_BYTES: u64 = 128;
const WARP_LOAD_BYTES: u64 = 512;
/// Hits go to the buffer's start: at most this much, and so little that a launch reads it this
/// often, since other work may have emptied the L2 cache before it. With less, SMs would read the
/// same lines at the same time.
const MOST_CACHED_BYTES: u64 = 4 << 20;
const READS_OF_CACHED: f64 = 32.0;
/// The kernel counts vectors, rounds and turns of four multiply-adds in 32 bits.
const MOST_TURNS: f64 = (1u64 << 31) as f64;

/// What each block of a kernel does.
#[derive(Debug)]
pub(crate) struct BlockProgram {
    pub(crate) body: Body,
    pub(crate) mix: Mix,
    /// Without addresses, and without what differs between launches.
    pub(crate) arguments: Arguments,
    /// Equally likely block times, in nanoseconds.
    pub(crate) table: Vec<u64>,
}

impl BlockProgram {
    /// `scale` multiplies the demands of a kernel that states them.
    pub(crate) fn of(
        kernel: &Kernel,
        scale: f64,
        device: &Device,
        rng: &mut impl Rng,
    ) -> Result<Self> {
        let mut program = Self {
            body: Body::Wait,
            mix: Mix::default(),
            arguments: Arguments::default(),
            table: Vec::new(),
        };
        program.arguments.shard_mask = Form::shards(kernel.grid) - 1;
        let fits = match &kernel.work {
            Work::BlockTime(time) => {
                program.wait(time, rng);
                Some(())
            }
            Work::FmaPerThread(count) => program.rounds(Body::Fma, 1.0, 0.0, 0, *count as f64),
            Work::ReadPerBlock(bytes) => {
                program.rounds(Body::Read, 1.0, 1.0, in_whole_lines(*bytes), 0.0)
            }
            _ => kernel
                .block_work(device)
                .and_then(|work| program.demands(kernel, scaled(work, scale), device)),
        };
        if let Work::Profiled(profiled) = &kernel.work
            && profiled.tile_schedule == TileSchedule::Static
            && let Some((first, share)) = profiled.short_blocks(kernel.grid)
        {
            let arguments = &mut program.arguments;
            arguments.first_short = first;
            arguments.skipped_rounds = (f64::from(arguments.rounds) * (1.0 - share)).round() as u32;
        }
        fits.map(|()| program).ok_or_else(|| {
            Error::Unsupported(format!(
                "a block of kernel `{}` has more work than can be run; split it into more blocks",
                kernel.name
            ))
        })
    }

    fn wait(&mut self, time: &Distribution, rng: &mut impl Rng) {
        match time {
            Distribution::Fixed(time) => self.arguments.time = time.nanos(),
            Distribution::Uniform { low, high } => {
                self.arguments.time = low.nanos();
                self.arguments.time_spread = (*high - *low).nanos();
            }
            Distribution::Sampled(times) => {
                self.table = times.iter().map(|time| time.nanos()).collect();
            }
            _ => self.table = quantile_table(time, rng),
        }
        self.arguments.table_length = self.table.len() as u32;
    }

    fn demands(&mut self, kernel: &Kernel, mut work: BlockWork, device: &Device) -> Option<()> {
        self.arguments.time = work.fixed.nanos();
        if let Work::Profiled(profiled) = kernel.work
            && let (Some(tiles), TileSchedule::Dynamic) = (profiled.tiles, profiled.tile_schedule)
        {
            let share = 1.0 / f64::from(tiles.div_ceil(kernel.grid));
            work.compute = work.compute.scaled(share);
            work.bytes = (work.bytes as f64 * share) as u64;
            work.round_trips = (work.round_trips * share).max(1.0);
            self.arguments.tiles = tiles;
        }
        let (traits, threads) = (&kernel.traits, kernel.block);
        let cycles = work.compute.as_micros_f64() * device.gpu.clock_mhz;
        // A part-filled warp takes the issue slots of a full one.
        let lanes = f64::from(threads.next_multiple_of(32));
        let mut fmas = cycles * f64::from(device.sm.fp32_lanes) / lanes;
        let waits = work.round_trips.round();
        let most_rounds = (fmas / FMAS_PER_ROUND).max(FEWEST_ROUNDS);
        let trips = (waits / most_rounds).ceil();
        let rounds = (waits / trips.max(1.0)).round().max(1.0);
        let moved = work.bytes as f64 / (1.0 - traits.hits);
        // A round trip must read something.
        let bytes = ((moved * (1.0 - traits.writes)) as u64).max(waits as u64);
        let trips = if bytes > 0 { trips.max(1.0) } else { 0.0 };
        let loads = waits.max(moved / Arguments::VECTOR_BYTES as f64 / f64::from(threads));
        let spent = loads * LOAD_INSTRUCTIONS + rounds * ROUND_INSTRUCTIONS;
        if *traits == Traits::default() && self.arguments.tiles == 0 {
            let fmas = (fmas * device.issue.fma_efficiency - spent).max(0.0);
            return self.rounds(Body::Mixed, rounds, trips, bytes, fmas);
        }
        let spent = spent + waits * VARIED_TRIP_INSTRUCTIONS;
        let pass = Pass::of(traits, fmas, spent, device);
        (self.mix, fmas) = (pass.mix, pass.count * Mix::TURNS * Arguments::FMAS_PER_TURN);
        self.rounds(Body::Mixed, rounds, trips, bytes, fmas)?;
        self.vary(traits, moved / (rounds * trips).max(1.0));
        let cached = moved * traits.hits * f64::from(kernel.grid) / READS_OF_CACHED;
        let cached = (cached as u64).clamp(WARP_LOAD_BYTES, MOST_CACHED_BYTES);
        self.arguments.cached_mask = (1 << (cached / Arguments::VECTOR_BYTES).ilog2()) - 1;
        Some(())
    }

    /// Adds hits, writes and uneven blocks to round trips that each move this many bytes.
    fn vary(&mut self, traits: &Traits, bytes: f64) {
        let arguments = &mut self.arguments;
        let share_of = |whole: f64, share: f64| (whole * share).round() as u32;
        arguments.written = share_of(bytes / Arguments::VECTOR_BYTES as f64, traits.writes);
        if bytes >= 2.0 * WARP_LOAD_BYTES as f64 {
            // Writing a part of a line makes the cache read the rest.
            let line = (LINE_BYTES / Arguments::VECTOR_BYTES) as u32;
            for vectors in [&mut arguments.vectors, &mut arguments.written] {
                *vectors = vectors.saturating_add(line / 2) / line * line;
            }
            arguments.vectors = arguments.vectors.max(line);
        }
        arguments.hit_share = share_of(u32::MAX.into(), traits.hits);
        match f64::from(arguments.rounds) {
            rounds @ FEWEST_ROUNDS.. => arguments.round_spread = share_of(rounds, traits.uneven),
            _ => arguments.turn_spread = share_of(arguments.turns.into(), traits.uneven),
        }
    }

    /// Spreads a block's bytes and each thread's multiply-adds over `rounds` of `trips`, if they fit.
    fn rounds(&mut self, body: Body, rounds: f64, trips: f64, bytes: u64, fmas: f64) -> Option<()> {
        let vectors =
            (bytes as f64 / (rounds * trips).max(1.0) / Arguments::VECTOR_BYTES as f64).ceil();
        let turns = (fmas / rounds / Arguments::FMAS_PER_TURN).round();
        self.body = body;
        self.arguments.rounds = rounds as u32;
        self.arguments.trips = trips as u32;
        self.arguments.vectors = vectors as u32;
        self.arguments.turns = turns as u32;
        (rounds.max(trips).max(vectors).max(turns) <= MOST_TURNS).then_some(())
    }
}

fn scaled(mut work: BlockWork, scale: f64) -> BlockWork {
    (work.fixed, work.compute) = (work.fixed.scaled(scale), work.compute.scaled(scale));
    work.bytes = (work.bytes as f64 * scale) as u64;
    work.round_trips = (work.round_trips * scale).max(work.round_trips.min(1.0));
    work
}

/// A block's range begins where the last one's ends. Begun inside a line, every load would straddle
/// two, which cost 5% to 9% on an H100. This changes the amount by at most one part in 64.
fn in_whole_lines(bytes: u64) -> u64 {
    match [WARP_LOAD_BYTES, LINE_BYTES]
        .iter()
        .find(|&unit| bytes / unit >= 32)
    {
        Some(unit) => bytes.saturating_add(unit / 2) / unit * unit,
        None => bytes,
    }
}

/// The means of equal slices of many sorted draws, which keep the distribution's mean.
fn quantile_table(time: &Distribution, rng: &mut impl Rng) -> Vec<u64> {
    let draws = 0..TABLE_LENGTH * DRAWS_PER_ENTRY;
    let mut draws: Vec<u64> = draws.map(|_| time.draw(rng).nanos()).collect();
    draws.sort_unstable();
    let mean = |slice: &[u64]| slice.iter().sum::<u64>() / DRAWS_PER_ENTRY as u64;
    draws.chunks(DRAWS_PER_ENTRY).map(mean).collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;
    use smsched_sim::Time;

    use super::*;

    fn program(work: Work) -> Result<BlockProgram> {
        let mut device = Device::built_in("h100-sxm").unwrap();
        (device.gpu.clock_mhz, device.issue.fma_efficiency) = (2000.0, 0.95);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        BlockProgram::of(&Kernel::new("k", 8, 250, work), 1.0, &device, &mut rng)
    }

    #[test]
    fn a_table_keeps_the_mean_and_median_of_a_skewed_distribution() {
        let (mean, deviation) = (Time::from_micros(100), Time::from_micros(75));
        let time = Distribution::LogNormal { mean, deviation };
        let table = program(Work::BlockTime(time)).unwrap().table;
        let mean = table.iter().sum::<u64>() / table.len() as u64;
        assert!((98_500..101_500).contains(&mean), "{mean}");
        assert!((78_500..81_500).contains(&table[table.len() / 2]));
    }

    #[test]
    fn a_blocks_demands_are_spread_over_its_rounds_and_whole_warps() {
        let mut work = BlockWork::default();
        (work.compute, work.bytes, work.round_trips) = (Time::from_micros(4), 64 << 10, 4.0);
        let arguments = program(Work::PerBlock(work)).unwrap().arguments;
        assert_eq!((arguments.rounds, arguments.vectors), (4, 1024));
        // 95% of 8,000 cycles of 128 lanes over 256 lanes, less 16 loads and 4 rounds, in 4 rounds.
        assert_eq!(
            (arguments.trips, arguments.turns),
            (1, (3800 - 160 - 120) / 16)
        );
    }

    #[test]
    fn a_long_range_is_read_in_whole_lines() {
        let read = |bytes| {
            program(Work::ReadPerBlock(bytes))
                .unwrap()
                .arguments
                .vectors
                * 16
        };
        assert_eq!(
            [1_000, 5_000, 65_536, 2_914_425].map(read),
            [1_008, 4_992, 65_536, 2_914_304]
        );
    }

    #[test]
    fn work_that_the_kernel_cannot_count_is_refused() {
        assert!(program(Work::FmaPerThread(1 << 40)).is_err());
        assert!(program(Work::ReadPerBlock(1 << 40)).is_err());
    }
}
