//! The kinds of constant in a profile: how each is read and written, and the range that it keeps to.
//!
//! The ranges are far wider than any GPU, and narrow enough that the engine cannot overflow.

use super::quantiles::AfterPause;
use crate::document::{self, Value};
use crate::error::within;
use crate::units::write_rate;
use crate::{Error, Partitioning, Quantiles, Time};

pub(super) trait Format<T> {
    fn read(&self, value: Value<'_>) -> Result<T, Error>;
    fn write(&self, value: &T) -> String;
    fn check(&self, value: &T) -> Result<(), Error>;
}

/// A whole number between two bounds.
pub(super) struct Count(pub u64, pub u64);

impl<T: Copy + Into<u64> + TryFrom<u64>> Format<T> for Count {
    fn read(&self, value: Value<'_>) -> Result<T, Error> {
        value.count()
    }
    fn write(&self, value: &T) -> String {
        (*value).into().to_string()
    }
    fn check(&self, value: &T) -> Result<(), Error> {
        within("this number", (*value).into(), self.0, self.1)
    }
}

/// A size between two bounds.
pub(super) struct Bytes(pub u64, pub u64);

impl<T: Copy + Into<u64> + TryFrom<u64>> Format<T> for Bytes {
    fn read(&self, value: Value<'_>) -> Result<T, Error> {
        value.bytes()
    }
    fn write(&self, value: &T) -> String {
        document::bytes((*value).into())
    }
    fn check(&self, value: &T) -> Result<(), Error> {
        within("this size in bytes", (*value).into(), self.0, self.1)
    }
}

/// A number between two bounds that are not negative.
pub(super) struct Number(pub f64, pub f64);

impl Format<f64> for Number {
    fn read(&self, value: Value<'_>) -> Result<f64, Error> {
        value.number()
    }
    fn write(&self, value: &f64) -> String {
        format!("{value:?}")
    }
    fn check(&self, value: &f64) -> Result<(), Error> {
        let Self(low, high) = *self;
        require((low..=high).contains(value), || {
            format!("this number must be from {low} to {high}")
        })
    }
}

/// A stream priority between two bounds.
pub(super) struct Level(pub i32, pub i32);

impl Format<i32> for Level {
    fn read(&self, value: Value<'_>) -> Result<i32, Error> {
        value.integer("a whole number")
    }
    fn write(&self, value: &i32) -> String {
        value.to_string()
    }
    fn check(&self, value: &i32) -> Result<(), Error> {
        Number(self.0.into(), self.1.into()).check(&f64::from(*value))
    }
}

/// True or false.
pub(super) struct Flag;

impl Format<bool> for Flag {
    fn read(&self, value: Value<'_>) -> Result<bool, Error> {
        value.flag()
    }
    fn write(&self, value: &bool) -> String {
        value.to_string()
    }
    fn check(&self, _: &bool) -> Result<(), Error> {
        Ok(())
    }
}

/// A time of at most a second.
pub(super) struct Delay;

impl Format<Time> for Delay {
    fn read(&self, value: Value<'_>) -> Result<Time, Error> {
        value.time()
    }
    fn write(&self, value: &Time) -> String {
        document::time(*value)
    }
    fn check(&self, value: &Time) -> Result<(), Error> {
        require(*value <= Time::from_millis(1_000), || {
            format!("a time in a profile must be at most 1 s, not {value}")
        })
    }
}

/// Bytes a second.
pub(super) struct Rate;

impl Format<f64> for Rate {
    fn read(&self, value: Value<'_>) -> Result<f64, Error> {
        value.rate()
    }
    fn write(&self, value: &f64) -> String {
        document::string(&write_rate(*value))
    }
    fn check(&self, value: &f64) -> Result<(), Error> {
        require((1e6..=1e15).contains(value), || {
            "a rate must be from 1 MB/s to 1,000 TB/s".into()
        })
    }
}

/// A distribution: its quantiles, or one time where it does not vary.
pub(super) struct Spread;

impl Format<Quantiles> for Spread {
    fn read(&self, value: Value<'_>) -> Result<Quantiles, Error> {
        if !value.is_list() {
            return Ok(Quantiles::new([value.time()?; _]));
        }
        let times = value.times(&format!(
            "those at the percentiles {:?}",
            Quantiles::PERCENTS
        ))?;
        match times.is_sorted() {
            true => Ok(Quantiles::new(times)),
            false => Err(value.error("percentiles go from the shortest time to the longest")),
        }
    }
    fn write(&self, value: &Quantiles) -> String {
        document::array(value.values().map(document::time))
    }
    fn check(&self, value: &Quantiles) -> Result<(), Error> {
        value.values().iter().try_for_each(|time| Delay.check(time))
    }
}

/// A distribution for each pause, the shortest first. The last one holds for longer pauses too.
pub(super) struct ByPause;

impl ByPause {
    const LIST: List<Spread> = List(Spread, 1, AfterPause::PAUSES.len() as u64);
}

impl Format<AfterPause> for ByPause {
    fn read(&self, value: Value<'_>) -> Result<AfterPause, Error> {
        match value.is_list() {
            true => Self::LIST.read(value).map(AfterPause),
            false => Ok(AfterPause(vec![Spread.read(value)?])),
        }
    }
    fn write(&self, value: &AfterPause) -> String {
        let rows = value
            .0
            .iter()
            .map(|row| format!("  {},\n", Spread.write(row)));
        format!("[\n{}]", rows.collect::<String>())
    }
    fn check(&self, value: &AfterPause) -> Result<(), Error> {
        Self::LIST.check(&value.0)
    }
}

/// A list, with the fewest and the most items.
pub(super) struct List<F>(pub F, pub u64, pub u64);

impl<T, F: Format<T>> Format<Vec<T>> for List<F> {
    fn read(&self, value: Value<'_>) -> Result<Vec<T>, Error> {
        value.list(|item| self.0.read(item))
    }
    fn write(&self, value: &Vec<T>) -> String {
        document::array(value.iter().map(|item| self.0.write(item)))
    }
    fn check(&self, value: &Vec<T>) -> Result<(), Error> {
        within(
            "the length of this list",
            value.len() as u64,
            self.1,
            self.2,
        )?;
        value.iter().try_for_each(|item| self.0.check(item))
    }
}

/// A compute capability: `"9.0"`.
pub(super) struct Capability;

impl Format<(u32, u32)> for Capability {
    fn read(&self, value: Value<'_>) -> Result<(u32, u32), Error> {
        let text = value.text()?;
        let (major, minor) = text
            .trim()
            .split_once(['.', ','])
            .unwrap_or((text.trim(), "0"));
        (major.parse().ok().zip(minor.parse().ok()))
            .ok_or_else(|| value.error("expected a compute capability, such as \"9.0\""))
    }
    fn write(&self, (major, minor): &(u32, u32)) -> String {
        format!("\"{major}.{minor}\"")
    }
    fn check(&self, &(major, minor): &(u32, u32)) -> Result<(), Error> {
        within("the major version", major.into(), 3, 99)?;
        within("the minor version", minor.into(), 0, 9)
    }
}

/// The sizes of green contexts: `{ smallest = 8, multiple = 8 }`, or `"none"`.
pub(super) struct Granularity;

impl Format<Option<Partitioning>> for Granularity {
    fn read(&self, value: Value<'_>) -> Result<Option<Partitioning>, Error> {
        if value.is("none") {
            return Ok(None);
        }
        let forms = "write `{ smallest = 8, multiple = 8 }`, or \"none\"";
        let table = value.table().map_err(|error| error.help(forms))?;
        table.allow(&["smallest", "multiple"])?;
        Ok(Some(Partitioning {
            smallest: table.require("smallest", "8")?.count()?,
            multiple: table.require("multiple", "8")?.count()?,
        }))
    }
    fn write(&self, value: &Option<Partitioning>) -> String {
        match value {
            Some(Partitioning { smallest, multiple }) => {
                format!("{{ smallest = {smallest}, multiple = {multiple} }}")
            }
            None => document::string("none"),
        }
    }
    fn check(&self, value: &Option<Partitioning>) -> Result<(), Error> {
        (value
            .iter()
            .flat_map(|sizes| [sizes.smallest, sizes.multiple]))
        .try_for_each(|sms| within("a number of SMs", sms.into(), 1, 1_024))
    }
}

pub(super) fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(cause()))
    }
}
