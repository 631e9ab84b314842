//! Latency and throughput against one number.

use smsched_sim::Time;
use smsched_tune::{Adjustment, MeasuredSize, Outcome, Quantity, SweepPoint, TaskOutcome, Tuning};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Marker, Plot, Point, Stroke};
use crate::palette::{DEADLINE, GPU, INK, MODEL, RANGE};
use crate::tuning_chart::bounds;

const MOST_TASKS: usize = 3;
const PANEL_HEIGHT: f64 = 250.0;
/// An axis is logarithmic where its ends are more than this many times apart.
const WIDE_RANGE: f64 = 12.0;

/// A PNG of a sweep of `key`: the latency at `percentile` of up to three tasks, with their
/// ranges and deadlines, and the bulk throughput.
pub fn sweep_chart(key: &str, percentile: f64, points: &[SweepPoint]) -> Vec<u8> {
    let key = caption::short(key);
    let curves = Curves {
        title: format!("Latency and throughput against {key}"),
        subtitle:
            "Throughput is the bulk tasks' jobs a second, as a share of the unchanged scenario's."
                .into(),
        axis: key,
        figure: caption::percentile(percentile),
        points: points.to_vec(),
        choice: None,
        measured: &[],
    };
    curves.png()
}

/// A PNG of latency and throughput against the chunk sizes that the tuner tried, with the range,
/// the deadline and the best size. There is none where no option has chunks.
pub fn chunk_chart(tuning: &Tuning) -> Option<Vec<u8>> {
    chunk_chart_with(tuning, &[])
}

/// The same, with what the real program gave.
pub fn chunk_chart_with(tuning: &Tuning, measured: &[MeasuredSize]) -> Option<Vec<u8>> {
    let best = tuning.options.iter().find(|it| it.chunk_size.is_some())?;
    let size = best.chunk_size?;
    let kernel = best.changes.iter().find_map(|change| match change {
        Adjustment::Chunks {
            kernel, size: own, ..
        } if *own == size => Some(kernel),
        _ => None,
    })?;
    let point = |size: u32, outcome: &Outcome| {
        SweepPoint::new(Quantity::Number(size.into()), outcome.clone())
    };
    let mut points = vec![point(size, &best.predicted)];
    // A stand-in's point would pass for the real program's.
    points[0].measured = best.measured.clone().filter(|_| measured.is_empty());
    let attempts = (tuning.attempts.iter()).filter(|it| it.remedies == best.remedies);
    for attempt in attempts {
        let new = attempt.chunk_size.map(|size| point(size, &attempt.outcome));
        points.extend(new.filter(|new| points.iter().all(|old| old.value != new.value)));
    }
    let caveat = match tuning.settings.measured.is_empty() {
        true => "The other sizes are short runs, so their latency is rough.",
        false => "The model's curve is corrected by the measured points.",
    };
    let curves = Curves {
        title: "Latency and throughput against chunk size".into(),
        subtitle: format!(
            "Best: {} ({}). {caveat}",
            best.summary,
            best.verdict.label()
        ),
        axis: format!("Blocks in a launch of {}", caption::short(kernel)),
        figure: caption::judged(&tuning.settings),
        points,
        choice: Some(size.into()),
        measured,
    };
    Some(curves.png())
}

/// Its latency may look fine, though it drops jobs or something else speaks against it.
fn fails_in_time(outcome: &Outcome, task: &TaskOutcome) -> bool {
    task.jobs > 0 && (task.drops_too_many || outcome.objection.is_some())
}

struct Curves<'a> {
    title: String,
    subtitle: String,
    axis: String,
    /// Which latency is drawn, such as `p99`.
    figure: String,
    points: Vec<SweepPoint>,
    choice: Option<f64>,
    /// In order of size, and of the first task.
    measured: &'a [MeasuredSize],
}

impl Curves<'_> {
    fn png(mut self) -> Vec<u8> {
        (self.points).sort_by(|a, b| a.value.magnitude().total_cmp(&b.value.magnitude()));
        let (tasks, x) = (self.tasks(), self.x_axis());
        let height = PANEL_HEIGHT * (tasks.len() + 1) as f64;
        let mut figure = Figure::new(&self.title, &self.subtitle, &self.keys(&tasks), height);
        let areas = figure.body().rows(tasks.len() + 1);
        for (index, (task, area)) in tasks.iter().zip(&areas).enumerate() {
            let same = |outcome: &Outcome, time: fn(&TaskOutcome) -> Option<Time>| {
                let task = outcome.tasks.iter().find(|it| it.name == task.name)?;
                time(task).map(Time::as_secs_f64)
            };
            let mut latency =
                self.series(|it| same(it, |task| (task.jobs > 0).then_some(task.latency)));
            if index == 0 {
                latency[1].extend(self.measured_points(|it| Some(it.latency.as_secs_f64())));
            }
            let [low, _] = self.series(|it| same(it, |task| Some(task.range?.low)));
            let [high, _] = self.series(|it| same(it, |task| Some(task.range?.high)));
            let [deadline, _] = self.series(|it| same(it, |task| task.deadline));
            let y = self.latency_axis(
                latency
                    .iter()
                    .flatten()
                    .chain(&deadline)
                    .chain(&low)
                    .chain(&high),
            );
            let mut plot = figure.plot(*area, &caption::short(&task.name), &x, &y);
            plot.band(&low, &high, RANGE);
            match deadline[..] {
                [(_, due), ..] if deadline.iter().all(|it| it.1 == due) => {
                    plot.horizontal(due, DEADLINE, Stroke::Solid);
                }
                _ => plot.line(&deadline, DEADLINE, Stroke::Solid),
            }
            self.draw(&mut plot, &latency);
            let failing = self.series(|it| {
                let own = it.tasks.iter().find(|it| it.name == task.name)?;
                fails_in_time(it, own).then(|| own.latency.as_secs_f64())
            });
            for at in failing.concat() {
                plot.marker(at, DEADLINE, Marker::Ring);
            }
        }
        let mut throughput = self.series(|it| Some(it.throughput));
        throughput[1].extend(self.measured_points(|it| it.throughput));
        let (low, high) = bounds(throughput.iter().flatten().map(|it| it.1).chain([0.9, 1.0]));
        let spare = (high - low) * 0.08;
        let y = Axis::percent("Throughput", (low - spare).max(0.0), high + spare);
        let mut plot = figure.plot(areas[tasks.len()], "Bulk work", &x, &y);
        self.draw(&mut plot, &throughput);
        figure.png()
    }

    /// Those with the shortest deadlines, or without any, those with the shortest jobs.
    fn tasks(&self) -> Vec<&TaskOutcome> {
        let first = self.points.first().map(|point| &point.predicted.tasks);
        let mut tasks = Vec::from_iter(first.into_iter().flatten());
        if tasks.iter().any(|task| task.deadline.is_some()) {
            tasks.retain(|task| task.deadline.is_some());
        }
        tasks.sort_by_key(|task| task.deadline.unwrap_or(task.p50));
        tasks.truncate(MOST_TASKS);
        tasks
    }

    fn keys(&self, tasks: &[&TaskOutcome]) -> Vec<Key> {
        let mut keys = vec![Key::marker("Model", MODEL, Marker::Dot)];
        if tasks.iter().any(|task| task.range.is_some()) {
            keys.push(Key::patch("Range: 9 times in 10", RANGE));
        }
        if self.points.iter().any(|point| point.measured.is_some()) || !self.measured.is_empty() {
            keys.push(Key::marker("GPU", GPU, Marker::Diamond));
        }
        if tasks.iter().any(|task| task.deadline.is_some()) {
            keys.push(Key::line("Deadline", DEADLINE, Stroke::Solid));
        }
        let is_drawn = |it: &&TaskOutcome| tasks.iter().any(|task| task.name == it.name);
        let mut outcomes =
            (self.points.iter()).flat_map(|it| [&it.predicted].into_iter().chain(&it.measured));
        if outcomes.any(|it| {
            it.tasks
                .iter()
                .filter(is_drawn)
                .any(|task| fails_in_time(it, task))
        }) {
            keys.push(Key::marker(
                "Drops jobs, or fails otherwise",
                DEADLINE,
                Marker::Ring,
            ));
        }
        keys.extend(
            self.choice
                .map(|_| Key::line("Best size", INK, Stroke::Dashed)),
        );
        keys
    }

    fn x_axis(&self) -> Axis {
        let Some(first) = self.points.first() else {
            return Axis::linear(&self.axis, 0.0, 1.0);
        };
        let (low, high) = bounds(
            (self.points.iter().map(|it| it.value.magnitude()))
                .chain(self.measured.iter().map(|it| it.size.into())),
        );
        let wide = low > 0.0 && high > low * WIDE_RANGE;
        let spare = (high - low).max(high.abs() * 0.01) * 0.03;
        let (low, high) = if wide {
            (low / 1.1, high * 1.1)
        } else {
            (low - spare, high + spare)
        };
        let times = [low, high].map(Time::from_secs_f64);
        let title = match first.value {
            Quantity::Bytes(_) => format!("{} (bytes)", self.axis),
            Quantity::Percent(_) => format!("{} (%)", self.axis),
            _ => self.axis.clone(),
        };
        match (first.value, wide) {
            (Quantity::Time(_), true) => Axis::log_time(&title, times[0], times[1]),
            (Quantity::Time(_), false) => Axis::time(&title, times[0], times[1]),
            (_, true) => Axis::log(&title, low, high),
            (_, false) => Axis::linear(&title, low, high),
        }
    }

    fn latency_axis<'a>(&self, points: impl Iterator<Item = &'a Point>) -> Axis {
        let (low, high) = bounds(points.map(|it| it.1));
        let title = format!("{} latency", self.figure);
        let time = Time::from_secs_f64;
        if high > low * WIDE_RANGE {
            Axis::log_time(&title, time(low * 0.7), time(high * 1.4))
        } else {
            Axis::time(&title, Time::ZERO, time(high * 1.1))
        }
    }

    /// The predicted and the measured points.
    fn series(&self, height: impl Fn(&Outcome) -> Option<f64>) -> [Vec<Point>; 2] {
        let of = |outcome: fn(&SweepPoint) -> Option<&Outcome>| {
            let place = |it: &SweepPoint| Some((it.value.magnitude(), height(outcome(it)?)?));
            self.points.iter().filter_map(place).collect()
        };
        [of(|it| Some(&it.predicted)), of(|it| it.measured.as_ref())]
    }

    fn measured_points(&self, height: impl Fn(&MeasuredSize) -> Option<f64>) -> Vec<Point> {
        let place = |it: &MeasuredSize| Some((it.size.into(), height(it)?));
        self.measured.iter().filter_map(place).collect()
    }

    fn draw(&self, plot: &mut Plot, [predicted, measured]: &[Vec<Point>; 2]) {
        if let Some(choice) = self.choice {
            plot.vertical(choice, INK, Stroke::Dashed);
        }
        for (points, colour, marker) in [
            (predicted, MODEL, Marker::Dot),
            (measured, GPU, Marker::Diamond),
        ] {
            plot.line(points, colour, Stroke::Thin);
            points
                .iter()
                .for_each(|at| plot.marker(*at, colour, marker));
        }
    }
}
