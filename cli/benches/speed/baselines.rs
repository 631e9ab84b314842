//! What smsched is held against: the least that an event engine does, and what a user would write.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::env;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;

/// The blocks of one call of [`bare_heap`].
pub const HEAP_BLOCKS: u64 = 2_000_000;
/// The blocks of 256 threads that an H100 holds.
const PENDING: u32 = 1_056;

/// One pop and one push for each block, which takes 160 to 240 µs, and nothing else.
pub fn bare_heap() -> u64 {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut block_time = || random.random_range(160_000_000..240_000_000_u64);
    let mut ends: BinaryHeap<_> = (0..PENDING).map(|_| Reverse(block_time())).collect();
    let mut now = 0;
    for _ in 0..black_box(HEAP_BLOCKS) {
        Reverse(now) = ends.pop().unwrap();
        ends.push(Reverse(now + block_time()));
    }
    black_box(now)
}

/// One run of `simple.toml` in SimPy.
#[derive(Deserialize)]
pub struct SimPy {
    pub blocks: u64,
    /// Without Python's start.
    pub time: Duration,
}

impl SimPy {
    pub fn run() -> Result<Self, String> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed");
        let python = env::var("PYTHON").unwrap_or("python3".into());
        let done = Command::new(&python)
            .args([folder.join("simpy_model.py"), folder.join("simple.toml")])
            .output()
            .map_err(|error| format!("cannot start {python}: {error}"))?;
        let errors = String::from_utf8_lossy(&done.stderr);
        serde_json::from_slice(&done.stdout)
            .map_err(|error| errors.lines().last().map_or(error.to_string(), Into::into))
    }
}
