//! **Rule: when a wave ends, the SMs that report first take more of the next blocks.**
//!
//! The blocks of a wave really end over a few hundred nanoseconds, and the scheduler refills each
//! SM as it reports. Two pairs of SMs are so early that they fill up, and a small kernel gets no
//! further. Of the rest, the first are about four blocks ahead of the last, so a part wave leaves
//! some empty. Recordings: `h100-crowding`, `limit-980-threads`, `waves`.

use std::ops::Range;

/// The most that a profile allows on an SM, and as its `wave_lead`.
pub(super) const MOST_BLOCKS: u32 = 64;
pub(super) const MOST_LEAD: u32 = 2 * MOST_BLOCKS;
/// The two SMs of a TPC report together.
const PAIR: usize = crate::device::SMS_PER_TPC as usize;
const EARLY_SMS: usize = 2 * PAIR;

/// By how many blocks each SM of a domain is ahead of the last one.
#[derive(Clone, Copy)]
pub(super) struct Leads {
    first: usize,
    /// The first of the early SMs. On a GPU they lie anywhere in the order that settles ties. Here
    /// they lose three in four, which was chosen by the errors: see docs/accuracy.md.
    early: usize,
    /// The SMs that have the same lead.
    band: usize,
    most: u32,
}

impl Leads {
    /// `most` is zero where no wave has just ended.
    pub(super) fn new(domain: &Range<usize>, most: u32) -> Self {
        let early = match most {
            0 => domain.end,
            _ => domain.start + domain.len().saturating_sub(EARLY_SMS) * 3 / 4,
        };
        Self {
            first: domain.start,
            early,
            band: domain.len().div_ceil(most as usize + 1),
            most,
        }
    }

    /// An SM's lead, and the next SM that may have another.
    pub(super) fn of(&self, sm: usize) -> (u32, usize) {
        let band = (sm - self.first) / self.band;
        let (lead, end) = (self.most - band as u32, self.first + (band + 1) * self.band);
        match sm.checked_sub(self.early) {
            None => (lead, end.min(self.early)),
            Some(EARLY_SMS..) => (lead, end),
            Some(place) => {
                // The second pair reports once each SM of the first has two blocks.
                let pair = place / PAIR;
                let lead = self.most + MOST_BLOCKS - 2 * pair as u32;
                (lead, self.early + (pair + 1) * PAIR)
            }
        }
    }
}
