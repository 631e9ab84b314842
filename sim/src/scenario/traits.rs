//! The character of a kernel's work, whatever its amount.

/// What kind of work a kernel's `compute` and its bytes are. These are all ratios, so they stay
/// true when the grid, the occupancy or the amount of work changes.
///
/// The default is multiply-adds that never stall, and reads that miss the L2 cache.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Traits {
    /// Which of an SM's pipes its compute keeps busy.
    pub pipes: Pipes,
    /// The cycles for which a warp waits for its own results, for each that it keeps a pipe busy.
    pub stalls: f64,
    /// The share of its time in the pipes that its own warps cannot use, and other kernels can.
    pub gaps: f64,
    /// The share of its accesses that the L2 cache serves, below 1.
    pub hits: f64,
    /// The share of its traffic with device memory that is writes.
    pub writes: f64,
    /// A block's work is the mean, plus or minus an even draw up to this share of it.
    pub uneven: f64,
}

/// How busy a kernel keeps each of an SM's pipes, as a share of its `compute`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pipes {
    /// The warp schedulers' issue slots, which FP32 and integer arithmetic can fill.
    pub issue: f64,
    /// The special-function units: sines, exponentials, reciprocals and conversions.
    pub special: f64,
    /// The FP64 units.
    pub fp64: f64,
    /// The tensor cores.
    pub tensor: f64,
    /// The L1 cache and shared memory.
    pub l1: f64,
}

impl Pipes {
    /// Their keys in a scenario, in the order of [`Pipes::shares`].
    pub const NAMES: &[&str] = &["issue", "special", "fp64", "tensor", "l1"];

    /// From shares in the order of [`Pipes::NAMES`]. Those that are left out are zero.
    pub fn new(shares: &[f64]) -> Self {
        let share = |index: usize| shares.get(index).copied().unwrap_or(0.0);
        Self {
            issue: share(0),
            special: share(1),
            fp64: share(2),
            tensor: share(3),
            l1: share(4),
        }
    }

    /// Each pipe's share, in the order of [`Pipes::NAMES`].
    pub fn shares(&self) -> impl Iterator<Item = f64> + use<> {
        [self.issue, self.special, self.fp64, self.tensor, self.l1].into_iter()
    }
}

impl Default for Pipes {
    fn default() -> Self {
        Self::new(&[1.0])
    }
}

/// How much of a kernel's inferred demands is a guess.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Guess {
    /// Its compute and memory were measured, but not which pipes it uses.
    Pipes,
    /// Its kind is known, and its demands are those that are typical of it.
    #[default]
    Amounts,
    /// Not even its kind is known: it may be bound by arithmetic or by memory.
    Kind,
}

/// How a persistent kernel's blocks share out its tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TileSchedule {
    /// Each block has its own from the start, so one that starts late ends late.
    #[default]
    Static,
    /// Each block takes the next from a shared counter, so one that starts late takes fewer.
    Dynamic,
}
