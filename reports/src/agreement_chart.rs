//! Predicted against measured times.

use smsched_sim::Time;

use crate::caption;
use crate::figure::{Axis, Figure, Key, Marker, Plot, Stroke};
use crate::palette::{self, GREY, INK, MUTED};

const MARKERS: [Marker; 5] = [
    Marker::Dot,
    Marker::Triangle,
    Marker::Square,
    Marker::Diamond,
    Marker::Cross,
];
/// More names than this would hide the points.
const MOST_LABELS: usize = 8;
/// The error axis ends here, and larger errors are drawn at its edge.
const LARGEST_ERROR: f64 = 2.0;

/// One time, as predicted and as measured.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pair {
    /// Pairs of one series share a colour and a key in the legend.
    pub series: String,
    /// Written beside the point if it is among the furthest outside the band.
    pub label: String,
    /// The model's time.
    pub predicted: Time,
    /// The GPU's time.
    pub measured: Time,
}

impl Pair {
    /// A pair of this series, with this label.
    pub fn new(
        series: impl Into<String>,
        label: impl Into<String>,
        predicted: Time,
        measured: Time,
    ) -> Self {
        Self {
            series: series.into(),
            label: label.into(),
            predicted,
            measured,
        }
    }

    fn error(&self) -> f64 {
        self.predicted.ratio(self.measured) - 1.0
    }
}

/// A PNG of `pairs`: predicted against measured on logarithmic axes, and beside that each one's
/// relative error. A band marks the errors within `tolerance`, such as 0.15 for 15%.
pub fn agreement_chart(title: &str, subtitle: &str, pairs: &[Pair], tolerance: f64) -> Vec<u8> {
    let pairs: Vec<&Pair> = pairs
        .iter()
        .filter(|pair| pair.measured > Time::ZERO)
        .collect();
    let mut series: Vec<&str> = Vec::new();
    for pair in &pairs {
        if !series.contains(&pair.series.as_str()) {
            series.push(&pair.series);
        }
    }
    let key = |(index, name): (usize, &&str)| {
        Key::marker(
            &caption::short(name),
            palette::series(index),
            MARKERS[index % MARKERS.len()],
        )
    };
    let mut keys: Vec<Key> = series.iter().enumerate().map(key).collect();
    keys.push(Key::line("Exact", INK, Stroke::Thin));
    keys.push(Key::line(
        &format!("Within ±{}%", (tolerance * 1e3).round() / 10.0),
        MUTED,
        Stroke::Dashed,
    ));

    let times = || {
        pairs
            .iter()
            .flat_map(|pair| [pair.predicted, pair.measured])
            .filter(|time| *time > Time::ZERO)
    };
    let low = times().min().unwrap_or(Time::from_micros(10)).scaled(0.6);
    let high = times().max().unwrap_or(Time::from_millis(1)).scaled(1.6);
    let largest = pairs
        .iter()
        .map(|pair| pair.error().abs())
        .fold(tolerance * 1.5, f64::max);
    let reach = largest.clamp(0.01, LARGEST_ERROR) * 1.08;
    let points = Points {
        pairs,
        series,
        tolerance,
    };

    let mut figure = Figure::new(title, subtitle, &keys, 440.0);
    let (areas, x) = (
        figure.body().columns(2),
        Axis::log_time("Measured", low, high),
    );
    let ends = [low, high].map(Time::as_secs_f64);

    let mut plot = figure.plot(areas[0], "", &x, &Axis::log_time("Predicted", low, high));
    draw_band(&mut plot, tolerance, |error| {
        ends.map(|end| (end, end * (1.0 + error).max(1e-3)))
    });
    points.draw(&mut plot, |pair| pair.predicted.max(low).as_secs_f64());

    let y = Axis::percent("Error of the prediction", (-reach).max(-1.04), reach);
    let mut plot = figure.plot(areas[1], "", &x, &y);
    draw_band(&mut plot, tolerance, |error| ends.map(|end| (end, error)));
    let height = |pair: &Pair| pair.error().min(LARGEST_ERROR);
    points.draw(&mut plot, height);
    points.name_outliers(&mut plot, height);
    figure.png()
}

/// `line_at` gives the two ends of the line on which the error has some value.
fn draw_band(plot: &mut Plot, tolerance: f64, line_at: impl Fn(f64) -> [(f64, f64); 2]) {
    const SHADES: i32 = 200;
    for shade in -SHADES..=SHADES {
        let line = line_at(tolerance * f64::from(shade) / f64::from(SHADES));
        plot.line(&line, palette::tint(GREY, 0.25), Stroke::Solid);
    }
    plot.line(&line_at(0.0), INK, Stroke::Thin);
    for error in [-tolerance, tolerance] {
        plot.line(&line_at(error), MUTED, Stroke::Dashed);
    }
}

struct Points<'a> {
    pairs: Vec<&'a Pair>,
    series: Vec<&'a str>,
    tolerance: f64,
}

impl Points<'_> {
    fn draw(&self, plot: &mut Plot, height: impl Fn(&Pair) -> f64) {
        if self.pairs.is_empty() {
            plot.notice("Nothing was measured");
        }
        for (index, name) in self.series.iter().enumerate().rev() {
            for pair in self.pairs.iter().filter(|pair| pair.series == *name) {
                let at = (pair.measured.as_secs_f64(), height(pair));
                plot.marker(at, palette::series(index), MARKERS[index % MARKERS.len()]);
            }
        }
    }

    fn name_outliers(&self, plot: &mut Plot, height: impl Fn(&Pair) -> f64) {
        let mut outliers = self.pairs.clone();
        outliers.retain(|pair| pair.error().abs() > self.tolerance);
        outliers.sort_by(|a, b| b.error().abs().total_cmp(&a.error().abs()));
        for pair in outliers.into_iter().take(MOST_LABELS) {
            let text = match pair.error() {
                error if error > LARGEST_ERROR => {
                    format!("{} ({:+.0}%)", pair.label, error * 100.0)
                }
                _ => pair.label.clone(),
            };
            plot.label((pair.measured.as_secs_f64(), height(pair)), &text, INK);
        }
    }
}
