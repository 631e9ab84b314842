//! The block scheduler: from a ready kernel to its last block's end.
//!
//! At one instant, blocks end in the order in which they began their work, and those that
//! contend last, SM by SM. A block whose launch is still at the front is followed at once by the next, in the
//! same place. Then the front kernels place what else fits, and the new blocks draw their times
//! SM by SM. A block's random numbers belong to its place, so the order matters for little else.

mod calendar;
mod cluster;
mod cohort;
mod dispatcher;
mod divisor;
mod draws;
mod earliest;
mod entering;
mod launch;
mod launches;
mod leads;
mod line;
mod pacing;
mod partitions;
mod placement;
mod plan;
mod ring;
mod shape;
mod sm;
mod sms;
mod solo;
#[cfg(test)]
mod twin;
mod warps;
mod working;

pub(super) use dispatcher::Dispatcher;
pub(super) use plan::Plan;
pub(super) use solo::Solos;
#[cfg(test)]
pub(super) use twin::Twin;

use super::world::{Notice, OpId, Outbox, Outcome};
use crate::device::Held;
use crate::{Obstacle, Time};

/// A kernel that is ready to place its blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub(super) op: OpId,
    pub(super) kernel: usize,
    pub(super) seed: u64,
    /// The stream whose partition it runs in.
    pub(super) home: usize,
    pub(super) priority: i32,
    /// How it is named to those whom it holds up.
    pub(super) obstacle: Obstacle,
    /// Whether its blocks take their places, but wait to be resumed before they work.
    pub(super) parked: bool,
    /// Whether it may be a dependent launch, or have one behind it.
    pub(super) may_overlap: bool,
    /// The operation under which its blocks are recorded, if they are.
    pub(super) record: Option<usize>,
}

/// The block scheduler, as the engine sees it: [`Dispatcher`], or its slow twin in the tests.
pub(super) trait Scheduler<'a> {
    fn new(plan: &'a Plan<'a>) -> Self;

    /// Takes a ready kernel, and gives the number by which [`Scheduler::resume`] knows it, where
    /// it may be parked.
    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> Option<usize>;

    /// Lets a parked launch's blocks work.
    fn resume(&mut self, launch: usize, now: Time);

    /// Whether every launch has ended.
    fn is_empty(&self) -> bool;

    /// What the blocks hold at `now`, up to which it has advanced.
    fn held(&mut self, now: Time, out: &mut Outbox) -> Held;

    /// By how much the present load lengthens a round trip to memory.
    fn memory_delay(&self) -> Time;

    /// The launch whose blocks leave the scheduler no pause, if there is one.
    fn flood(&self) -> Option<Obstacle>;

    /// Ends and places blocks up to and including `horizon`, and gives the last instant at which
    /// it did. It stops early after an instant with a notice, and now and then on a long stretch.
    /// It gives none where nothing was due.
    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time>;
}
