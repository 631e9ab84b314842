//! How much room a predicted latency must leave before its deadline.

use crate::Outcome;

/// The chances of a miss up to which an option is sure, and likely. The first is the end of a range.
pub(crate) const SURE: f64 = 0.05;
const LIKELY: f64 = 1.0 / 3.0;
/// A latency that grows by more than this when times move by 10% stands at a cliff.
const CLIFF: f64 = 1.2;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Caution {
    /// As much as its own range asks for.
    Range,
    /// This share of it, by the user's wish.
    Margin(f64),
}

impl Caution {
    /// The tightest latency with that room, as a multiple of its deadline.
    pub(crate) fn strain(self, outcome: &Outcome) -> f64 {
        match self {
            Self::Range => outcome.strain_exceeded_with(LIKELY),
            Self::Margin(margin) => outcome.strain() * (1.0 + margin),
        }
    }

    /// The chance of a miss that counts against an option.
    pub(crate) fn risk(self, outcome: &Outcome) -> Option<f64> {
        outcome.risk().filter(|_| matches!(self, Self::Range))
    }

    /// The most that the strain may become when times move. A range already covers a gradual rise.
    pub(crate) fn most_when_shifted(self, outcome: &Outcome) -> f64 {
        match self {
            Self::Range => (outcome.strain() * CLIFF).max(1.0),
            Self::Margin(_) => 1.0,
        }
    }

    /// The share by which the tightest latency may be too low.
    pub(crate) fn margin(self, outcome: &Outcome) -> f64 {
        match (self, outcome.tightest().and_then(|task| task.range)) {
            (Self::Margin(margin), _) => margin,
            (Self::Range, range) => range.map_or(0.0, |it| it.high.ratio(it.estimate) - 1.0),
        }
    }
}
