//! Latency against a task's rate.

use smsched_sim::{LatencyRange, Time};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Marker, Stroke};
use crate::palette::{self, DEADLINE, INK, MODEL};

/// Overload is drawn up to this many deadlines.
const HIGHEST: u64 = 3;

/// A PNG of the latency of `limited` at each rate of `task` in `points`, which rise, with its deadline
/// and the `capacity` that was found.
pub fn capacity_chart(
    [task, limited]: [&str; 2],
    percentile: f64,
    points: &[(f64, LatencyRange)],
    deadline: Time,
    capacity: f64,
) -> Vec<u8> {
    let figure_name = caption::percentile(percentile);
    let keys = [
        Key::line(
            &format!("{figure_name} of “{}”", caption::short(limited)),
            MODEL,
            Stroke::Solid,
        ),
        Key::patch("Its range, 9 times in 10", palette::RANGE),
        Key::line(&format!("Deadline, {deadline}"), DEADLINE, Stroke::Dashed),
        Key::line(
            &format!("Capacity, {capacity:.1} a second"),
            INK,
            Stroke::Dashed,
        ),
    ];
    let title = format!("Latency against the rate of “{}”", caption::short(task));
    let subtitle = "Each point is one run of the model. A triangle lies above the chart.";
    let mut figure = Figure::new(&title, subtitle, &keys, 420.0);
    let longest = points.iter().map(|it| it.1.high).fold(deadline, Time::max);
    let top = longest.min(deadline * HIGHEST).scaled(1.1);
    let fastest = points.last().map_or(1.0, |it| it.0);
    let (x, y) = (
        Axis::linear("Jobs a second", 0.0, fastest * 1.03),
        Axis::time("Latency", Time::ZERO, top),
    );
    let mut plot = figure.plot(figure.body(), "", &x, &y);
    let curve = |of: fn(&LatencyRange) -> Time| {
        Vec::from_iter(
            points
                .iter()
                .map(|it| (it.0, of(&it.1).min(top).as_secs_f64())),
        )
    };
    plot.band(&curve(|it| it.low), &curve(|it| it.high), palette::RANGE);
    plot.horizontal(deadline.as_secs_f64(), DEADLINE, Stroke::Dashed);
    plot.vertical(capacity, INK, Stroke::Dashed);
    plot.line(&curve(|it| it.estimate), MODEL, Stroke::Solid);
    for point in curve(|it| it.estimate) {
        let marker = match point.1 < top.as_secs_f64() {
            true => Marker::Diamond,
            false => Marker::Triangle,
        };
        plot.marker(point, MODEL, marker);
    }
    figure.png()
}
