//! Times, sizes and rates, as people type them and as files keep them.

mod number;

use std::str::FromStr;

pub(crate) use number::Number;

use crate::wording::{grouped, quoted};
use crate::{Error, Time};

const SECOND: u64 = 1_000_000_000_000;
const BINARY: [(&str, u64); 4] = [
    ("TiB", 1 << 40),
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
];

/// Reads a number and a unit: `200us`, `0.2 ms`, `1,5 µs`. Only zero needs no unit.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (number, unit) = Number::split(text, "a time, such as \"200us\"")?;
        let picos = match unit.as_str() {
            "ps" => 1,
            "ns" | "nsec" => 1_000,
            "us" | "µs" | "μs" | "usec" | "µsec" | "μsec" => 1_000_000,
            "ms" | "msec" => 1_000_000_000,
            "s" | "sec" => SECOND,
            "min" => 60 * SECOND,
            "h" => 3_600 * SECOND,
            "" if number.is_zero() => 1,
            "" => {
                let text = text.trim();
                return Err(Error::new(format!("the time {} has no unit", quoted(text)))
                    .help("add ns, us, ms or s, as in \"200us\""));
            }
            _ => return Err(unknown_unit(&unit, "ps, ns, us, ms, s, min or h")),
        };
        match number.times(picos) {
            Some((0, false)) => Err(Error::new(format!(
                "{} is below the limit of one picosecond",
                quoted(text)
            ))),
            Some((picos, _)) => Ok(Self::from_picos(picos)),
            None => Err(Error::new(format!("{} is too long a time", quoted(text)))
                .help("the limit for a time in a scenario is one hour")),
        }
    }
}

/// Reads a size in bytes: `4096`, `512B`, `16KiB`, `1.5 MiB`, `2GiB`.
///
/// # Errors
/// `KB`, `MB` and `GB` are refused: CUDA's manuals mean powers of 1,024 by them, and NVIDIA's
/// profilers powers of 1,000.
pub fn parse_bytes(text: &str) -> Result<u64, Error> {
    let (number, unit) = Number::split(text, "a size, such as \"16KiB\"")?;
    let size = match (unit.as_str(), prefix_power(&unit)) {
        ("" | "b" | "byte" | "bytes", _) => 1,
        (_, Some((power, "ib"))) => 1024_u64.pow(power),
        (_, Some((_, "" | "b"))) if number.is_zero() => 1,
        (_, Some((power, "" | "b"))) => return Err(ambiguous_size(text, power)),
        _ => return Err(unknown_unit(&unit, "B, KiB, MiB or GiB")),
    };
    match number.times(size) {
        Some((bytes, exact)) if exact || size > 1 => Ok(bytes),
        Some(_) => Err(Error::new(format!(
            "{} is not a whole number of bytes",
            quoted(text)
        ))),
        None => Err(Error::new(format!("{} is too large a size", quoted(text)))),
    }
}

/// Reads bytes a second: `55GB/s`, in powers of 1,000 as on data sheets, or `51GiB/s`.
pub(crate) fn parse_rate(text: &str) -> Result<f64, Error> {
    let (number, unit) = Number::split(text, "a rate, such as \"55GB/s\"")?;
    match (unit.as_str(), prefix_power(&unit)) {
        ("b/s", _) => Ok(number.shifted(0)),
        (_, Some((power, "b/s"))) => Ok(number.shifted(3 * power as i32)),
        (_, Some((power, "ib/s"))) => Ok(number.shifted(0) * 1024_u64.pow(power) as f64),
        ("", _) => Err(Error::new(format!("the rate {} has no unit", quoted(text)))
            .help("add GB/s, as in \"55GB/s\"")),
        _ => Err(unknown_unit(&unit, "MB/s, GB/s, TB/s or GiB/s")),
    }
}

/// The power that the unit's first letter stands for, and the rest of the unit.
fn prefix_power(unit: &str) -> Option<(u32, &str)> {
    (1..)
        .zip(['k', 'm', 'g', 't'])
        .find_map(|(power, letter)| Some((power, unit.strip_prefix(letter)?)))
}

fn unknown_unit(unit: &str, known: &str) -> Error {
    Error::new(format!("unknown unit {}", quoted(unit))).help(format!("use {known}"))
}

fn ambiguous_size(text: &str, power: u32) -> Error {
    let (binary, size) = BINARY[BINARY.len() - power as usize];
    Error::new(format!(
        "the unit of {} is ambiguous: it may mean {} or {} bytes",
        quoted(text.trim()),
        grouped(1000_u64.pow(power)),
        grouped(size)
    ))
    .help(format!("write {binary}, or a number of bytes"))
}

/// The time with all its digits, so that it reads back the same: `1.5ms`.
pub(crate) fn write_time(time: Time) -> String {
    let picos = time.picos();
    let (unit, digits) = [("s", 12), ("ms", 9), ("us", 6), ("ns", 3)]
        .into_iter()
        .find(|&(_, digits)| picos >= 10_u64.pow(digits))
        .unwrap_or(if picos == 0 { ("us", 6) } else { ("ns", 3) });
    let size = 10_u64.pow(digits);
    let number = format!("{}.{:02$}", picos / size, picos % size, digits as usize);
    format!(
        "{}{unit}",
        number.trim_end_matches('0').trim_end_matches('.')
    )
}

/// The size in the largest unit that divides it: `16KiB`, `100B`.
pub(crate) fn write_bytes(bytes: u64) -> String {
    let (unit, size) = (BINARY.into_iter())
        .find(|&(_, size)| bytes > 0 && bytes.is_multiple_of(size))
        .unwrap_or(("B", 1));
    format!("{}{unit}", bytes / size)
}

/// The rate in GB/s where that reads back the same, and in B/s otherwise.
pub(crate) fn write_rate(rate: f64) -> String {
    let short = format!("{}GB/s", rate / 1e9);
    match parse_rate(&short) == Ok(rate) {
        true => short,
        false => format!("{rate}B/s"),
    }
}
