//! The distribution of one task's latency, in one run or several.

use smsched_sim::{LatencyRange, Ranges, Run, Scenario, TaskSummary, Time};

use crate::caption;
use crate::figure::{Area, Axis, Figure, Key, Marker, Plot, Point, Stroke};
use crate::palette::{self, Colour, DEADLINE};

const BINS: usize = 80;
/// Past this ratio of the longest time shown to a median, the time axis is logarithmic.
const LINEAR_UP_TO: f64 = 12.0;

/// A PNG of a task's latency in each of `runs`, overlaid: a histogram above, the tail below, and
/// the deadline across both.
///
/// # Panics
/// Where `scenario` has no task with the index `task`.
pub fn latency_chart(scenario: &Scenario, task: usize, runs: &[&Run]) -> Vec<u8> {
    chart(scenario, task, runs, &[])
}

/// The same, with bars in the tail for where a GPU's p50, p95 and p99 lie nine times in ten.
///
/// # Panics
/// As for [`latency_chart`].
pub fn latency_chart_with(
    scenario: &Scenario,
    task: usize,
    runs: &[&Run],
    ranges: &Ranges,
) -> Vec<u8> {
    let bar = |percent: f64| Some((1.0 - percent / 100.0, ranges.of(task, percent)?));
    let bars = Vec::from_iter([50.0, 95.0, 99.0].into_iter().filter_map(bar));
    chart(scenario, task, runs, &bars)
}

/// A range, and the share of the jobs that are slower than its percentile.
type Bar = (f64, LatencyRange);

fn chart(scenario: &Scenario, task: usize, runs: &[&Run], bars: &[Bar]) -> Vec<u8> {
    let deadline = scenario.tasks[task].deadline;
    let samples: Vec<Sample> = (0..runs.len())
        .map(|index| Sample {
            origin: caption::origin(runs[index]),
            colour: caption::run_colour(runs, index),
            summary: runs[index].summary(scenario, task),
        })
        .collect();
    let mut keys: Vec<Key> = samples
        .iter()
        .map(|sample| Key::patch(&sample.origin, sample.colour))
        .collect();
    keys.push(Key::marker("p99", palette::INK, Marker::Diamond));
    keys.extend(
        bars.first()
            .map(|_| Key::patch("Range of p50, p95, p99: 9 times in 10", palette::RANGE)),
    );
    keys.extend(
        deadline.map(|due| Key::line(&format!("Deadline, {due}"), DEADLINE, Stroke::Dashed)),
    );
    let figures: Vec<String> = samples
        .iter()
        .map(|sample| sample.figures(deadline))
        .collect();

    let title = format!(
        "Latency of task “{}”",
        caption::short(&scenario.tasks[task].name)
    );
    let text_height = Figure::height_of(&figures);
    let subtitle = "From each job's release until its thread has seen all its work end.";
    let mut figure = Figure::new(&title, subtitle, &keys, 470.0 + text_height);
    let (plots, text) = figure.body().split_top(470.0);
    let ends = bars.iter().flat_map(|(_, range)| [range.low, range.high]);
    let scale = Scale::covering(&samples, &Vec::from_iter(ends.chain(deadline)));
    for (row, area) in plots.rows(2).into_iter().enumerate() {
        let mut plot = match row {
            0 => histograms(&mut figure, area, &samples, &scale),
            _ => tails(&mut figure, area, &samples, &scale, bars),
        };
        if let Some(due) = deadline {
            plot.vertical(due.as_secs_f64(), DEADLINE, Stroke::Dashed);
        }
        if samples.iter().all(|sample| sample.times().is_empty()) {
            plot.notice("No job of this task ran");
        }
    }
    figure.paragraphs(text, &figures);
    figure.png()
}

struct Sample {
    origin: String,
    colour: Colour,
    summary: TaskSummary,
}

impl Sample {
    fn times(&self) -> &[Time] {
        self.summary.latency.sorted()
    }

    fn figures(&self, deadline: Option<Time>) -> String {
        let TaskSummary {
            jobs,
            dropped,
            deadline_misses,
            latency,
            ..
        } = &self.summary;
        if *jobs == 0 {
            return format!("{}: no jobs", self.origin);
        }
        let (p50, p99, max) = (
            latency.percentile(50.0),
            latency.percentile(99.0),
            latency.max(),
        );
        let count = match deadline {
            Some(_) => format!("deadlines missed: {deadline_misses} of {}", jobs + dropped),
            None => format!("jobs: {jobs}"),
        };
        format!("{}: p50 {p50}, p99 {p99}, max {max}; {count}", self.origin)
    }

    /// The share of the jobs in each bin.
    fn histogram(&self, scale: &Scale) -> Vec<f64> {
        let below = |bin| {
            self.times()
                .partition_point(|time| time.as_secs_f64() < scale.edge(bin))
        };
        let total = self.times().len().max(1) as f64;
        (0..BINS)
            .map(|bin| (below(bin + 1) - below(bin)) as f64 / total)
            .collect()
    }

    /// The steps of the share of jobs that take at least so long, thinned where they are too small to see.
    fn tail(&self) -> Vec<Point> {
        let times = self.times();
        let mut points = Vec::new();
        let mut index = 0;
        while let Some(time) = times.get(index) {
            let share_from = |index: usize| (times.len() - index) as f64 / times.len() as f64;
            let next = index + 1 + (times.len() - index) / 200;
            points.push((time.as_secs_f64(), share_from(index)));
            points.push((time.as_secs_f64(), share_from(next)));
            index = next;
        }
        points
    }
}

/// The range of latencies shown.
struct Scale {
    low: Time,
    high: Time,
    logarithmic: bool,
}

impl Scale {
    fn covering(samples: &[Sample], marks: &[Time]) -> Self {
        let ends = samples
            .iter()
            .flat_map(|sample| [sample.times().first(), sample.times().last()]);
        let shown = || ends.clone().flatten().chain(marks).copied();
        let low = shown().min().unwrap_or_default();
        let high = shown().max().unwrap_or_default().max(Time::from_nanos(10));
        let ran = samples.iter().filter(|sample| !sample.times().is_empty());
        let median = ran
            .map(|sample| sample.summary.latency.percentile(50.0))
            .min();
        let logarithmic = low >= Time::from_nanos(2)
            && median.is_some_and(|median| high.ratio(median) > LINEAR_UP_TO);
        let margin = (high - low).scaled(0.06).max(high.scaled(0.01));
        let (low, high) = if logarithmic {
            (low.scaled(0.8), high.scaled(1.25))
        } else {
            (low - margin, high + margin)
        };
        Self {
            low,
            high,
            logarithmic,
        }
    }

    fn axis(&self) -> Axis {
        if self.logarithmic {
            Axis::log_time("Latency (log scale)", self.low, self.high)
        } else {
            Axis::time("Latency", self.low, self.high)
        }
    }

    /// Where a bin starts, in seconds.
    fn edge(&self, bin: usize) -> f64 {
        let (low, high) = (self.low.as_secs_f64(), self.high.as_secs_f64());
        let share = bin as f64 / BINS as f64;
        if self.logarithmic {
            low * (high / low).powf(share)
        } else {
            low + (high - low) * share
        }
    }
}

fn histograms<'a>(
    figure: &'a mut Figure,
    area: Area,
    samples: &[Sample],
    scale: &Scale,
) -> Plot<'a> {
    let shares: Vec<Vec<f64>> = samples
        .iter()
        .map(|sample| sample.histogram(scale))
        .collect();
    let tallest = shares.iter().flatten().copied().fold(0.01, f64::max);
    let y = Axis::percent("Share of jobs", 0.0, (tallest * 1.1).min(1.0));
    let mut plot = figure.plot(area, "", &scale.axis(), &y);
    // The runs stand side by side within each bin, so that neither hides the other.
    for (place, (sample, shares)) in samples.iter().zip(&shares).enumerate() {
        for (bin, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            let width = (scale.edge(bin + 1) - scale.edge(bin)) * 0.9 / samples.len() as f64;
            let left = scale.edge(bin) + width * place as f64;
            plot.rect(
                (left, 0.0),
                (left + width, share.max(tallest / 150.0)),
                sample.colour,
            );
        }
    }
    plot
}

fn tails<'a>(
    figure: &'a mut Figure,
    area: Area,
    samples: &[Sample],
    scale: &Scale,
    bars: &[Bar],
) -> Plot<'a> {
    let most_jobs = samples
        .iter()
        .map(|sample| sample.times().len())
        .max()
        .unwrap_or(0);
    let rarest = (0.5 / most_jobs.max(1) as f64).min(0.005);
    let y = Axis::log_percent("Jobs at least this slow", rarest, 1.0);
    let mut plot = figure.plot(area, "", &scale.axis(), &y);
    for (share, range) in bars {
        let [low, high] = [range.low, range.high].map(Time::as_secs_f64);
        plot.rect((low, share / 1.2), (high, share * 1.2), palette::RANGE);
    }
    for sample in samples.iter().filter(|sample| !sample.times().is_empty()) {
        plot.line(&sample.tail(), sample.colour, Stroke::Solid);
        let p99 = sample.summary.latency.percentile(99.0);
        plot.marker((p99.as_secs_f64(), 0.01), sample.colour, Marker::Diamond);
    }
    plot
}
