//! Axes: their range, their ticks and their unit.

use smsched_sim::Time;

const TICKS_WANTED: f64 = 8.0;

/// One axis. Values on a time axis are in seconds, and those on a percent axis are shares of 1.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub(super) title: String,
    pub(super) ticks: Vec<(f64, String)>,
    pub(super) grid: bool,
    start: f64,
    end: f64,
    logarithmic: bool,
}

impl Axis {
    /// An axis with ticks of the caller's own. It runs backwards where `end` is below `start`.
    pub(crate) fn labelled(title: &str, start: f64, end: f64, ticks: Vec<(f64, String)>) -> Self {
        Self {
            title: title.to_owned(),
            ticks,
            grid: true,
            start,
            end,
            logarithmic: false,
        }
    }

    pub(crate) fn linear(title: &str, low: f64, high: f64) -> Self {
        Self::evenly(title, low, high, 1.0, 0.0, "")
    }

    /// A linear axis with ticks at whole numbers only.
    pub(crate) fn count(title: &str, low: f64, high: f64) -> Self {
        Self::evenly(title, low, high, 1.0, 1.0, "")
    }

    pub(crate) fn percent(title: &str, low: f64, high: f64) -> Self {
        Self::evenly(title, low, high, 0.01, 0.0, "%")
    }

    /// A linear axis in the unit that suits `high`, which is added to the title.
    pub(crate) fn time(title: &str, low: Time, high: Time) -> Self {
        let high = high.max(low + Time::from_nanos(1)).as_secs_f64();
        let (size, unit) = time_unit(high);
        Self::evenly(
            &format!("{title} ({unit})"),
            low.as_secs_f64(),
            high,
            size,
            0.0,
            "",
        )
    }

    /// A time axis that starts `before` its zero.
    pub(crate) fn time_around(title: &str, before: Time, after: Time) -> Self {
        let (size, unit) = time_unit(after.as_secs_f64());
        let (low, high) = (-before.as_secs_f64(), after.as_secs_f64());
        Self::evenly(&format!("{title} ({unit})"), low, high, size, 0.0, "")
    }

    /// A logarithmic axis of positive numbers.
    pub(crate) fn log(title: &str, low: f64, high: f64) -> Self {
        Self::by_decades(title, low, high, &number)
    }

    /// A logarithmic axis of shares, with a tick at each power of ten.
    pub(crate) fn log_percent(title: &str, low: f64, high: f64) -> Self {
        let mut axis = Self::by_decades(title, low, high, &|share| number(share * 100.0) + "%");
        axis.ticks
            .retain(|(share, _)| (share.log10() - share.log10().round()).abs() < 1e-6);
        axis
    }

    /// A logarithmic axis with a unit at each tick.
    pub(crate) fn log_time(title: &str, low: Time, high: Time) -> Self {
        let low = low.max(Time::from_nanos(1)).as_secs_f64();
        Self::by_decades(title, low, high.as_secs_f64(), &|seconds| {
            let (size, unit) = time_unit(seconds);
            format!("{} {unit}", number(seconds / size))
        })
    }

    /// A vertical axis of named rows, from the top. Row `n` reaches from `n - 0.5` to `n + 0.5`.
    pub(crate) fn rows(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = (0..).map(f64::from).zip(names).collect();
        let last_edge = ticks.len().max(1) as f64 - 0.5;
        Self::labelled("", last_edge, -0.5, ticks).without_grid()
    }

    /// The same axis carried on to `end`, with one more tick at `at`.
    pub(crate) fn extended(mut self, end: f64, at: f64, label: &str) -> Self {
        self.ticks.push((at, label.to_owned()));
        Self { end, ..self }
    }

    pub(crate) fn without_grid(self) -> Self {
        Self {
            grid: false,
            ..self
        }
    }

    /// The values at its two ends.
    pub(crate) fn range(&self) -> (f64, f64) {
        (self.start, self.end)
    }

    /// How far along it `value` lies: 0 at its start and 1 at its end.
    pub(super) fn share(&self, value: f64) -> f64 {
        if self.logarithmic {
            (value.max(f64::MIN_POSITIVE) / self.start).ln() / (self.end / self.start).ln()
        } else {
            (value - self.start) / (self.end - self.start)
        }
    }

    fn evenly(title: &str, low: f64, high: f64, unit: f64, least_step: f64, suffix: &str) -> Self {
        let high = if high > low { high } else { low + unit };
        let ticks = round_values(low / unit, high / unit, least_step)
            .map(|value| (value * unit, number(value) + suffix));
        Self::labelled(title, low, high, ticks.collect())
    }

    fn by_decades(title: &str, low: f64, high: f64, label: &dyn Fn(f64) -> String) -> Self {
        let low = if low > 0.0 { low } else { 1.0 };
        let high = if high > low { high } else { low * 2.0 };
        let values: Vec<f64> = if high / low < 8.0 {
            round_values(low, high, 0.0).collect()
        } else {
            let factors: &[f64] = if high / low < 2e3 {
                &[1.0, 2.0, 5.0]
            } else {
                &[1.0]
            };
            (-12..20)
                .flat_map(|power| factors.iter().map(move |factor| factor * 10f64.powi(power)))
                .filter(|value| (low * 0.999..=high * 1.001).contains(value))
                .collect()
        };
        let ticks = values.into_iter().map(|value| (value, label(value)));
        Self {
            logarithmic: true,
            ..Self::labelled(title, low, high, ticks.collect())
        }
    }
}

/// The multiples of 1, 2 or 5 times a power of ten that divide a range into a handful of parts.
fn round_values(low: f64, high: f64, least_step: f64) -> impl Iterator<Item = f64> {
    let rough = (high - low) / TICKS_WANTED;
    let decade = 10f64.powf(rough.log10().floor());
    let factor = [1.0, 2.0, 5.0]
        .into_iter()
        .find(|factor| factor * decade >= rough);
    let step = (factor.unwrap_or(10.0) * decade).max(least_step);
    let first = (low / step - 1e-6).ceil();
    (0..=TICKS_WANTED as u32)
        .map(move |index| (first + f64::from(index)) * step)
        .filter(move |value| *value <= high + step * 1e-6)
}

fn time_unit(seconds: f64) -> (f64, &'static str) {
    [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
        .into_iter()
        .find(|(size, _)| seconds >= size * 0.9999)
        .unwrap_or((1e-9, "ns"))
}

/// A tick's value, without the noise of floating point.
fn number(value: f64) -> String {
    let digits = format!("{:.7}", value + 0.0);
    digits
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn a_time_axis_takes_the_unit_of_its_end_and_round_ticks() {
        let axis = Axis::time("Latency", Time::ZERO, Time::from_micros(2_300));
        assert_eq!(axis.title, "Latency (ms)");
        assert_eq!(labels(&axis), ["0", "0.5", "1", "1.5", "2"]);
    }

    #[test]
    fn a_logarithmic_time_axis_changes_unit_along_the_way() {
        let axis = Axis::log_time("", Time::from_micros(150), Time::from_millis(2));
        assert_eq!(labels(&axis), ["200 µs", "500 µs", "1 ms", "2 ms"]);
    }

    #[test]
    fn an_empty_range_still_places_its_value() {
        assert_eq!(Axis::linear("", 3.0, 3.0).share(3.0), 0.0);
        assert_eq!(Axis::time("", Time::ZERO, Time::ZERO).share(0.0), 0.0);
    }
}
