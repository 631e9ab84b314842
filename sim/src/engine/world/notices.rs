//! What the block scheduler reports.

use std::collections::VecDeque;

use super::{Delay, OpId, Recorder};
use crate::{Detail, Origin, Time};

/// What became of a launch.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Outcome {
    pub(in crate::engine) first_start: Time,
    pub(in crate::engine) mean_block: Time,
    pub(in crate::engine) blocks: u32,
    /// The picoseconds for which it held a warp slot, over all its warps.
    pub(in crate::engine) warp_time: f64,
    /// What made it take longer than on an idle GPU.
    pub(in crate::engine) delays: [Option<Delay>; 4],
}

/// What the scheduler tells the rest of the engine.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) enum Notice {
    Started(OpId),
    /// Its last block has been placed.
    Placed(OpId),
    Ended(OpId, Outcome),
}

/// Where the scheduler leaves its notices, and the observer of its blocks.
pub(in crate::engine) struct Outbox {
    pub(in crate::engine) notices: VecDeque<Notice>,
    pub(in crate::engine) recorder: Recorder,
}

impl Outbox {
    pub(super) fn new(origin: Origin, detail: &Detail) -> Self {
        Self {
            notices: VecDeque::new(),
            recorder: Recorder::new(origin, detail),
        }
    }

    /// For a launch that is simulated apart from the run.
    pub(in crate::engine) fn scratch() -> Self {
        Self::new(Origin::Unknown, &Detail::BLOCKS)
    }
}
