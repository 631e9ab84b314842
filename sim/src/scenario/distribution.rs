//! Times that are drawn at random.

use rand::Rng;
use rand_distr::StandardNormal;

use crate::Time;

/// How long something takes, each time that it happens.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Always this long.
    Fixed(Time),
    /// Evenly between two bounds.
    Uniform {
        /// The shortest time.
        low: Time,
        /// The longest time.
        high: Time,
    },
    /// Normal; a draw below zero counts as zero.
    Normal {
        /// The mean.
        mean: Time,
        /// The standard deviation.
        deviation: Time,
    },
    /// Log-normal, given by the mean and deviation of the time itself, not of its logarithm.
    LogNormal {
        /// The mean.
        mean: Time,
        /// The standard deviation.
        deviation: Time,
    },
    /// One of these, each as likely as the next.
    Sampled(Vec<Time>),
}

impl Distribution {
    /// Draws one time. It is not part of the public API, which names no version of `rand`.
    #[doc(hidden)]
    #[inline]
    pub fn draw(&self, rng: &mut impl Rng) -> Time {
        match self {
            Self::Fixed(time) => *time,
            Self::Uniform { low, high } => {
                *low + Time::from_picos(below((*high - *low).picos(), rng))
            }
            Self::Normal { mean, deviation } => normal(*mean, *deviation, rng),
            Self::LogNormal { mean, deviation } => log_normal(*mean, *deviation, rng),
            Self::Sampled(times) => {
                let index = below(times.len() as u64, rng) as usize;
                times.get(index).copied().unwrap_or_default()
            }
        }
    }

    /// The mean of many draws, ignoring that a normal draw stops at zero.
    pub fn mean(&self) -> Time {
        match self {
            Self::Fixed(mean) | Self::Normal { mean, .. } | Self::LogNormal { mean, .. } => *mean,
            Self::Uniform { low, high } => (*low + *high).scaled(0.5),
            Self::Sampled(times) => times
                .iter()
                .copied()
                .sum::<Time>()
                .scaled(1.0 / times.len().max(1) as f64),
        }
    }

    /// The distribution of this time multiplied by `factor`, plus `extra`.
    #[must_use]
    pub fn stretched(&self, factor: f64, extra: Time) -> Self {
        let map = |time: &Time| time.scaled(factor) + extra;
        match self {
            Self::Fixed(time) => Self::Fixed(map(time)),
            Self::Uniform { low, high } => Self::Uniform {
                low: map(low),
                high: map(high),
            },
            Self::Normal { mean, deviation } => Self::Normal {
                mean: map(mean),
                deviation: deviation.scaled(factor),
            },
            Self::LogNormal { mean, deviation } => Self::LogNormal {
                mean: map(mean),
                deviation: deviation.scaled(factor),
            },
            Self::Sampled(times) => Self::Sampled(times.iter().map(map).collect()),
        }
    }
}

#[inline(never)]
fn normal(mean: Time, deviation: Time, rng: &mut impl Rng) -> Time {
    let z: f64 = rng.sample(StandardNormal);
    Time::from_secs_f64(mean.as_secs_f64() + z * deviation.as_secs_f64())
}

#[inline(never)]
fn log_normal(mean: Time, deviation: Time, rng: &mut impl Rng) -> Time {
    if mean == Time::ZERO {
        return mean;
    }
    let variance = deviation.ratio(mean).powi(2).ln_1p();
    let z: f64 = rng.sample(StandardNormal);
    mean.scaled((z * variance.sqrt() - variance / 2.0).exp())
}

/// A uniform draw from `0..bound`, without the division that `Rng::random_range` can cost.
fn below(bound: u64, rng: &mut impl Rng) -> u64 {
    ((u128::from(rng.next_u64()) * u128::from(bound)) >> 64) as u64
}
