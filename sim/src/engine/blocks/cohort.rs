//! Blocks that start and end together, and so cost one event.

use std::ops::Range;

use super::draws::Draws;
use super::sm::Seats;
use crate::engine::world::Recorder;
use crate::{Block, Time};

/// The same number of one launch's blocks on each of some neighbouring SMs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cohort {
    pub(super) start: Time,
    pub(super) launch: u32,
    pub(super) first: u16,
    pub(super) sms: u16,
    /// The same on each of the SMs.
    pub(super) seats: Seats,
    pub(super) draws: Draws,
}

impl Cohort {
    #[inline]
    pub(super) fn new(launch: usize, sms: Range<usize>, seats: Seats, start: Time) -> Self {
        Self {
            start,
            launch: launch as u32,
            first: sms.start as u16,
            sms: (sms.end - sms.start) as u16,
            seats,
            draws: Draws::default(),
        }
    }

    #[inline]
    pub(super) fn blocks(&self) -> u32 {
        u32::from(self.sms) * self.seats.blocks()
    }

    #[inline]
    pub(super) fn range(&self) -> Range<usize> {
        usize::from(self.first)..usize::from(self.first + self.sms)
    }

    /// Its blocks on the first `sms` SMs, and the others.
    pub(super) fn split(&self, sms: u16) -> (Self, Self) {
        let (first, rest) = (self.first + sms, self.sms - sms);
        (
            Self { sms, ..*self },
            Self {
                first,
                sms: rest,
                ..*self
            },
        )
    }

    #[cold]
    pub(super) fn record(&self, operation: usize, end: Time, recorder: &mut Recorder) {
        for sm in self.range() {
            recorder.blocks(
                Block::new(operation, 0, sm as u32, self.start.min(end), end),
                self.seats.blocks() as usize,
            );
        }
    }
}
