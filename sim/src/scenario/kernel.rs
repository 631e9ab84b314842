//! A kernel's shape, and what its blocks do.

use crate::{Distribution, Guess, TileSchedule, Time, Traits};

/// A kernel launch's shape and work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name in the scenario.
    pub name: String,
    /// Blocks in the grid.
    pub grid: u32,
    /// Threads in a block.
    pub block: u32,
    /// Registers for each thread.
    pub registers: u32,
    /// Bytes of shared memory for each block, without the driver's reserve.
    pub shared_memory: u32,
    /// The preferred carve-out, in percent of the largest. With none, the driver chooses.
    pub carveout: Option<u32>,
    /// Blocks in a cluster, which is placed whole within one GPC; 1 for a kernel without clusters.
    pub cluster: u32,
    /// False for a kernel whose source and launch the user cannot change, such as a library's.
    pub changeable: bool,
    /// True for a kernel whose grid is one wave of blocks that loop over the work.
    pub persistent: bool,
    /// True for a cooperative launch: its blocks wait for each other, so all must fit at once.
    pub cooperative: bool,
    /// Its name in the source, where that is not its name in the scenario.
    pub symbol: Option<String>,
    pub(crate) sides: [Option<[u32; 3]>; 3],
    /// What each block does.
    pub work: Work,
    /// The character of that work, where it is [`Work::Profiled`] or [`Work::PerBlock`].
    pub traits: Traits,
    /// How much of that work is a guess, where it is marked as inferred.
    pub guess: Guess,
}

impl Kernel {
    /// A kernel with 32 registers a thread and no shared memory.
    pub fn new(name: impl Into<String>, grid: u32, block: u32, work: Work) -> Self {
        Self {
            name: name.into(),
            grid,
            block,
            registers: 32,
            shared_memory: 0,
            carveout: None,
            cluster: 1,
            changeable: true,
            persistent: false,
            cooperative: false,
            symbol: None,
            sides: [None; 3],
            work,
            traits: Traits::default(),
            guess: Guess::default(),
        }
    }

    /// The three dimensions of its grid, of its block and of its cluster. They matter only to
    /// advice. One whose size was changed afterwards is flat.
    pub fn dimensions(&self) -> [[u32; 3]; 3] {
        let sizes = [self.grid, self.block, self.cluster];
        std::array::from_fn(|at| {
            let stated = self.sides[at].filter(|&it| volume(it) == sizes[at]);
            stated.unwrap_or([sizes[at], 1, 1])
        })
    }

    /// Sets those dimensions, and the sizes with them.
    pub fn set_dimensions(&mut self, dimensions: [[u32; 3]; 3]) {
        [self.grid, self.block, self.cluster] = dimensions.map(volume);
        self.sides = dimensions.map(|sides| Some(sides).filter(|it| it[1..] != [1, 1]));
    }

    /// How much of its work is a guess; none where all of it was measured or stated.
    pub fn guessed(&self) -> Option<Guess> {
        match self.work {
            Work::Profiled(Profiled { inferred, .. })
            | Work::PerBlock(BlockWork { inferred, .. }) => inferred.then_some(self.guess),
            _ => None,
        }
    }
}

fn volume(sides: [u32; 3]) -> u32 {
    sides.into_iter().fold(1, u32::saturating_mul)
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        let plain = |it: &Self| {
            let sizes = (it.dimensions(), it.registers, it.shared_memory, it.carveout);
            (
                sizes,
                it.changeable,
                it.persistent,
                it.cooperative,
                it.traits,
                it.guess,
            )
        };
        (&self.name, &self.symbol, &self.work, plain(self))
            == (&other.name, &other.symbol, &other.work, plain(other))
    }
}

/// What a kernel's blocks do. Only with `BlockTime` is a block's time independent of its neighbours.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Work {
    /// A block holds its resources for a time drawn from this.
    BlockTime(Distribution),
    /// Each thread does this many FP32 multiply-adds.
    FmaPerThread(u64),
    /// Each block reads this many bytes from device memory.
    ReadPerBlock(u64),
    /// The whole kernel, as a profiler sees it on an idle GPU.
    Profiled(Profiled),
    /// Each block's own demands, which stay true when the grid or the occupancy changes.
    PerBlock(BlockWork),
}

/// A kernel as a profiler sees it on an idle GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profiled {
    /// From the first block's start to the last one's end.
    pub time_alone: Time,
    /// The share of that time for which it keeps its busiest pipe busy, over all SMs, from 0 to 1.
    pub compute: f64,
    /// The share of the peak memory bandwidth that it uses meanwhile, from 0 to 1.
    pub memory: f64,
    /// How often a block waits for memory, one wait after another. With none, waits fill the time
    /// that the shares leave. Fewer mean that a grid of several waves saturates what it uses most.
    pub round_trips: Option<f64>,
    /// The equal pieces of work that a persistent kernel's blocks share out.
    pub tiles: Option<u32>,
    /// How they share those out.
    pub tile_schedule: TileSchedule,
    /// True where the demands are a guess, and not a measurement.
    pub inferred: bool,
}

impl Profiled {
    /// A kernel whose demands were measured.
    pub fn new(time_alone: Time, compute: f64, memory: f64) -> Self {
        Self {
            time_alone,
            compute,
            memory,
            round_trips: None,
            tiles: None,
            tile_schedule: TileSchedule::Static,
            inferred: false,
        }
    }

    /// The first of the blocks that get one tile fewer than the rest, and the share of the time
    /// that they take. There is none where a grid of this size shares out the tiles evenly.
    pub fn short_blocks(&self, grid: u32) -> Option<(u32, f64)> {
        let first = self.tiles?.checked_rem(grid).filter(|&first| first > 0)?;
        Some((first, 1.0 - 1.0 / f64::from(self.tiles?.div_ceil(grid))))
    }
}

/// One block's demands. It alternates between waiting for memory and computing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BlockWork {
    /// Time that no neighbour changes.
    pub fixed: Time,
    /// The time for which it keeps the busiest of an SM's pipes busy.
    pub compute: Time,
    /// Bytes that it moves to or from device memory.
    pub bytes: u64,
    /// How often it waits for memory, one wait after another.
    pub round_trips: f64,
    /// True where these rest on a guess, and not a measurement.
    pub inferred: bool,
}
