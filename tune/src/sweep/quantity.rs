//! A value of a sweep.

use std::fmt;
use std::mem::discriminant;
use std::str::FromStr;

use smsched_sim::{Time, parse_bytes};

use crate::Error;
use crate::wording::quoted;

/// A value of a sweep. It parses from `528`, `0.4`, `75%`, `200us` or `16KiB`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Quantity {
    /// A number with no unit.
    Number(f64),
    /// A time.
    Time(Time),
    /// A size.
    Bytes(u64),
    /// So many percent.
    Percent(f64),
}

impl Quantity {
    /// As a plain number: of seconds for a time, and of bytes for a size.
    pub fn magnitude(self) -> f64 {
        match self {
            Self::Number(number) | Self::Percent(number) => number,
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
        }
    }

    /// Up to `count` values from this one to `end`, at equal steps or at equal ratios. Between
    /// whole numbers they are whole, except from 0 to 1.
    ///
    /// # Errors
    /// The two have different units, or a ratio would start at or cross 0.
    pub fn range(self, end: Self, count: usize, by_ratio: bool) -> Result<Vec<Self>, Error> {
        let (from, to) = (self.magnitude(), end.magnitude());
        if discriminant(&self) != discriminant(&end) {
            let problem = format!("{self} and {end} are not of one kind; give both a unit");
            return Err(Error::Invalid(problem));
        }
        if by_ratio && from.min(to) <= 0.0 {
            return Err(Error::Invalid("equal ratios need both ends above 0".into()));
        }
        let whole = from.fract() == 0.0 && to.fract() == 0.0 && from.abs().max(to.abs()) > 1.0;
        let at = |step: usize| {
            let share = step as f64 / (count.max(2) - 1) as f64;
            let value = if by_ratio {
                from * (to / from).powf(share)
            } else {
                from + (to - from) * share
            };
            match self {
                Self::Number(_) if whole => Self::Number(value.round()),
                Self::Number(_) => Self::Number((value * 1e9).round() / 1e9),
                Self::Percent(_) if whole => Self::Percent(value.round()),
                Self::Percent(_) => Self::Percent((value * 1e7).round() / 1e7),
                Self::Time(_) => Self::Time(Time::from_nanos(Time::from_secs_f64(value).nanos())),
                Self::Bytes(_) => Self::Bytes(value.round() as u64),
            }
        };
        let mut values: Vec<Self> = (0..count).map(at).collect();
        values.dedup();
        Ok(values)
    }

    pub(super) fn count(self) -> Option<u32> {
        let fits = |number: f64| number.fract() == 0.0 && (1.0..=u32::MAX.into()).contains(&number);
        matches!(self, Self::Number(number) if fits(number)).then(|| self.magnitude() as u32)
    }
}

impl FromStr for Quantity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |text: &str| text.trim().parse().ok().filter(|it: &f64| it.is_finite());
        (number(text).map(Self::Number))
            .or_else(|| number(text.trim().strip_suffix('%')?).map(Self::Percent))
            .or_else(|| text.parse().ok().map(Self::Time))
            .or_else(|| parse_bytes(text).ok().map(Self::Bytes))
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "{} is no number, time or size; write it like `528`, `75%`, `200us` or `16KiB`",
                    quoted(text)
                ))
            })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Bytes(bytes) => write!(f, "{bytes} B"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
