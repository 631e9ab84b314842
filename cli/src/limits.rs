//! The values that options may have, whether they come from the command line or from a program.

use std::fmt::Display;
use std::ops::RangeInclusive;

use smsched_sim::Goal;

use crate::{Error, Result};

pub(crate) const SHARE: RangeInclusive<f64> = 0.0..=1.0;
pub(crate) const POINTS: RangeInclusive<i64> = 2..=1000;
pub(crate) const RUNS: RangeInclusive<i64> = 1..=1000;
pub(crate) const VERIFIED: RangeInclusive<i64> = 1..=u16::MAX as i64;

/// Fails if the option `name` is given, and lies outside `range`.
pub(crate) fn check<T: PartialOrd + Display>(
    name: &str,
    value: Option<impl Into<T>>,
    range: RangeInclusive<T>,
) -> Result {
    match value.map(Into::into) {
        Some(value) if !range.contains(&value) => Err(Error::Input(format!(
            "`{name}` must be from {} to {}, not {value}",
            range.start(),
            range.end()
        ))),
        _ => Ok(()),
    }
}

/// The percentile to use. One up to 1 was probably meant as a share.
pub(crate) fn percentile(given: Option<f64>) -> Result<f64> {
    match given.unwrap_or(Goal::default().percentile) {
        percentile if percentile > 1.0 && percentile <= 100.0 => Ok(percentile),
        other => Err(Error::Input(format!(
            "`percentile` must be above 1 and up to 100, such as 99.9, not {other}"
        ))),
    }
}
