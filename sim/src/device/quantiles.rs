//! A measured distribution of times, kept as a few of its quantiles.

use crate::{Latencies, Time};

/// A distribution of times, as its values at [`Quantiles::PERCENTS`], with straight lines between.
/// Above the 97th percentile, where stalls lie, it is the time's reciprocal that follows a straight
/// line, as in a heavy tail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quantiles([Time; 8]);

impl Quantiles {
    /// The percentiles that are kept.
    pub const PERCENTS: [f64; 8] = [0.0, 10.0, 50.0, 90.0, 97.0, 99.0, 99.9, 100.0];

    /// The distribution of a sample.
    pub fn of(sample: &Latencies) -> Self {
        Self(Self::PERCENTS.map(|percent| sample.percentile(percent)))
    }

    /// The distribution with these values at [`Quantiles::PERCENTS`], in any order.
    pub fn new(mut values: [Time; 8]) -> Self {
        values.sort_unstable();
        Self(values)
    }

    /// The values at [`Quantiles::PERCENTS`].
    pub fn values(&self) -> [Time; 8] {
        self.0
    }

    /// The time that `percent` of all draws keep to.
    pub fn at(&self, percent: f64) -> Time {
        let above = Self::PERCENTS[1..7].partition_point(|&kept| kept < percent) + 1;
        let (low, high) = (Self::PERCENTS[above - 1], Self::PERCENTS[above]);
        let (shorter, longer) = (self.0[above - 1], self.0[above]);
        let mut share = (percent - low) / (high - low);
        if low >= 97.0 && shorter > Time::ZERO {
            share /= share + (1.0 - share) * longer.ratio(shorter);
        }
        shorter + (longer - shorter).scaled(share)
    }
}

/// A cost that grows with the pause before it, as its distribution after each of
/// [`AfterPause::PAUSES`]. Between those it follows the pause in a straight line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AfterPause(pub(super) Vec<Quantiles>);

impl AfterPause {
    /// The pauses for which distributions are kept.
    pub const PAUSES: [Time; 5] = [
        Time::from_micros(20),
        Time::from_micros(150),
        Time::from_micros(600),
        Time::from_micros(2_000),
        Time::from_micros(6_000),
    ];

    /// The cost with these distributions, one for each pause.
    pub fn new(distributions: [Quantiles; 5]) -> Self {
        Self(distributions.to_vec())
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        for row in &mut self.0 {
            row.0 = row.0.map(|time| time.scaled(factor));
        }
    }

    /// The time that `percent` of all draws after `pause` keep to.
    pub fn at(&self, pause: Time, percent: f64) -> Time {
        let pauses = &Self::PAUSES[..self.0.len().min(Self::PAUSES.len())];
        let longer = pauses.partition_point(|&kept| kept < pause);
        if longer == 0 || longer == pauses.len() {
            let nearest = self.0.get(longer.saturating_sub(1));
            return nearest.map_or(Time::ZERO, |times| times.at(percent));
        }
        let share = (pause - pauses[longer - 1]).ratio(pauses[longer] - pauses[longer - 1]);
        self.0[longer - 1].at(percent).scaled(1.0 - share)
            + self.0[longer].at(percent).scaled(share)
    }
}
