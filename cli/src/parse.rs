//! Options' values, as people write them. Times, remedies and a sweep's values have `FromStr`.

use smsched_sim::{Framework, Priority, Sharing, Time, parse_bytes};
use smsched_validation::Tolerance;

use crate::{Deadline, Error, Result, limits};

/// `99.9`, `99,9`, `p99.9`, `99.9%` or `max`.
pub fn percentile(text: &str) -> Result<f64> {
    let text = text.trim().to_lowercase().replace("max", "100");
    let percent = decimal(text.trim_start_matches('p').trim_end_matches('%'));
    expect(
        percent.filter(|it| limits::percentile(Some(*it)).is_ok()),
        "expected a percentage above 1 and up to 100, such as `99.9` (not 0.999), or `max`",
    )
}

/// `5%`, as a share from 0 to 1.
pub fn share(text: &str) -> Result<f64> {
    let share = percentage(text).or((text.trim() == "0").then_some(0.0));
    expect(
        share.filter(|it| limits::SHARE.contains(it)),
        "expected a percentage from 0% to 100%, with its sign, such as `5%`",
    )
}

/// `5%/20%`, for the median and for nine in ten; or one percentage for both.
pub fn tolerance(text: &str) -> Result<Tolerance> {
    let (median, ninth_decile) = text.split_once('/').unwrap_or((text, text));
    let (median, ninth_decile) = expect(
        percentage(median).zip(percentage(ninth_decile)),
        "write one or two percentages, such as `10%` or `5%/20%`",
    )?;
    expect(
        (median <= ninth_decile).then(|| Tolerance::new(median, ninth_decile)),
        "the median's limit comes first, and must be the smaller",
    )
}

/// `2ms`, or `TASK=2ms`.
pub fn deadline(text: &str) -> Result<Deadline> {
    let (task, time) = text
        .rsplit_once('=')
        .map_or((None, text), |(task, it)| (Some(task.trim()), it));
    Deadline::new(task, time.parse::<Time>().map_err(Error::input)?)
}

/// A block's threads, in up to three dimensions: `256`, or `16x16`.
pub fn block(text: &str) -> Result<u32> {
    let text = text.trim().trim_matches(['(', ')', '[', ']']);
    // A comma before three digits could be a thousands separator.
    if text
        .split_once(',')
        .is_some_and(|(_, rest)| rest.len() == 3 && rest.parse::<u32>().is_ok())
    {
        return Err(Error::input(
            "this could be one number or two; leave the comma out, or write `x` for it",
        ));
    }
    let sizes: Vec<&str> = text.split(['x', 'X', '×', ',']).collect();
    let threads = sizes.iter().try_fold(1_u32, |threads, size| {
        threads.checked_mul(size.trim().parse().ok()?)
    });
    expect(
        threads.filter(|_| sizes.len() <= 3),
        "expected a number of threads, such as `256` or `16x16`",
    )
}

/// A block's shared memory: `49152`, or `48KiB`.
pub fn shared_memory(text: &str) -> Result<u32> {
    expect(
        parse_bytes(text).map_err(Error::input)?.try_into().ok(),
        "the limit is 4 GiB, and an SM has well under 1 MiB",
    )
}

/// CUDA's number, `high` or `low`.
pub fn priority(text: &str) -> Result<Priority> {
    match text.trim().to_lowercase().as_str() {
        "high" => Ok(Priority::High),
        "low" => Ok(Priority::Level(0)),
        number => expect(
            number.parse().ok().map(Priority::Level),
            "expected a number such as `-3`, `high` or `low`",
        ),
    }
}

/// The sign is required, since `0.5` could be a share or a percentage.
fn percentage(text: &str) -> Option<f64> {
    let percent = decimal(text.trim().strip_suffix('%')?)?;
    (percent.is_finite() && percent >= 0.0).then_some(percent / 100.0)
}

fn decimal(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok()
}

fn expect<T>(value: Option<T>, advice: &str) -> Result<T> {
    value.ok_or_else(|| Error::input(advice))
}

/// How processes share the GPU: `time-slicing` or `mps`.
pub fn sharing(text: &str) -> Result<Sharing> {
    match &*text.to_lowercase().replace([' ', '-', '_'], "") {
        "timeslicing" => Ok(Sharing::TimeSlicing),
        "mps" => Ok(Sharing::Mps),
        _ => Err(Error::input("expected `time-slicing` or `mps`")),
    }
}

/// What advice is written for: `cuda` or `pytorch`.
pub fn framework(text: &str) -> Result<Framework> {
    match text.trim().to_lowercase().as_str() {
        "cuda" | "c" | "c++" => Ok(Framework::Cuda),
        "pytorch" | "torch" => Ok(Framework::PyTorch),
        _ => Err(Error::input("expected `cuda` or `pytorch`")),
    }
}
