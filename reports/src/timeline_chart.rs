//! A profiler trace's streams over time.

use smsched_sim::Time;

use crate::figure::{Axis, Figure, Key, Stroke};
use crate::palette::{self, GREY, INK, MUTED};

const ROW_HEIGHT: f64 = 64.0;
const MOST_ROWS_HEIGHT: f64 = 900.0;
const AXIS_HEIGHT: f64 = 70.0;
/// Half a bar's height, in rows. A wait is drawn in the room that is left above it.
const HALF_BAR: f64 = 0.16;
/// How far above a row's middle a wait's line and its number lie.
const WAIT_LINE: f64 = 0.22;
const WAIT_NUMBER: f64 = 0.36;
/// Bars of one colour closer than this share of the width are drawn as one.
const RESOLUTION: f64 = 1.0 / 4000.0;

/// What a [`timeline_chart`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Timeline {
    /// The chart's title.
    pub title: String,
    /// The text below it.
    pub subtitle: String,
    /// A name for each stream.
    pub streams: Vec<String>,
    /// The kernels that should have a colour of their own, the most important first.
    pub kernels: Vec<String>,
    /// What happened, in order of start.
    pub stretches: Vec<Stretch>,
}

/// A stretch of time on one stream.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    stream: usize,
    start: Time,
    end: Time,
    doing: Doing,
}

/// What a stream does in a [`Stretch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doing {
    /// It runs a kernel, which may be one of [`Timeline::kernels`].
    Kernel(Option<usize>),
    /// It copies or fills memory.
    Transfer,
    /// It waits. The number is written above the wait.
    Wait(usize),
    /// No stream's work, but the frame that the chart is about.
    Frame,
}

impl Stretch {
    /// A stretch on the stream with this index in [`Timeline::streams`].
    pub fn new(stream: usize, start: Time, end: Time, doing: Doing) -> Self {
        Self {
            stream,
            start,
            end,
            doing,
        }
    }
}

/// Draws a row for each stream, with its kernels, its copies and its longest waits.
pub fn timeline_chart(timeline: &Timeline) -> Vec<u8> {
    let stretches = &timeline.stretches;
    let start = stretches
        .iter()
        .map(|stretch| stretch.start)
        .min()
        .unwrap_or_default();
    let end = stretches
        .iter()
        .map(|stretch| stretch.end)
        .max()
        .unwrap_or_default();
    let height =
        (timeline.streams.len().max(2) as f64 * ROW_HEIGHT).min(MOST_ROWS_HEIGHT) + AXIS_HEIGHT;
    let mut figure = Figure::new(&timeline.title, &timeline.subtitle, &keys(timeline), height);
    let (time, rows) = (
        Axis::time("Time in the trace", start, end),
        Axis::rows(timeline.streams.iter().cloned()),
    );
    let mut plot = figure.plot(figure.body(), "", &time, &rows);
    let mut waits = Vec::new();
    for stretch in merged(timeline, (end - start).scaled(RESOLUTION)) {
        let (row, from, to) = (
            stretch.stream as f64,
            stretch.start.as_secs_f64(),
            stretch.end.as_secs_f64(),
        );
        let colour = match stretch.doing {
            Doing::Kernel(kernel) => kernel.map_or(GREY, palette::series),
            Doing::Transfer => MUTED,
            Doing::Frame => INK,
            Doing::Wait(number) => {
                waits.push((number, row, from, to));
                continue;
            }
        };
        plot.rect((from, row - HALF_BAR), (to, row + HALF_BAR), colour);
    }
    for (number, row, from, to) in waits {
        // A bracket, so that two waits in a row do not read as one.
        let (foot, top) = (row - HALF_BAR, row - WAIT_LINE);
        plot.line(
            &[(from, foot), (from, top), (to, top), (to, foot)],
            INK,
            Stroke::Solid,
        );
        plot.label((from, row - WAIT_NUMBER), &number.to_string(), INK);
    }
    figure.png()
}

fn keys(timeline: &Timeline) -> Vec<Key> {
    let any =
        |test: fn(Doing) -> bool| timeline.stretches.iter().any(|stretch| test(stretch.doing));
    let named = timeline
        .kernels
        .iter()
        .zip(palette::SERIES)
        .map(|(name, colour)| Key::patch(name, colour));
    let others = [
        any(|doing| matches!(doing, Doing::Kernel(kernel) if kernel.is_none_or(|index| index >= palette::SERIES.len())))
            .then(|| Key::patch("other kernels", GREY)),
        any(|doing| doing == Doing::Transfer).then(|| Key::patch("copies and memsets", MUTED)),
        any(|doing| matches!(doing, Doing::Wait(_))).then(|| Key::line("longest waits, by rank", INK, Stroke::Solid)),
    ];
    named.chain(others.into_iter().flatten()).collect()
}

/// One stretch for each run that lies within `resolution`, as the longest in it. A million tiny
/// kernels then draw quickly, and do not paint over the long ones between them.
fn merged(timeline: &Timeline, resolution: Time) -> Vec<Stretch> {
    let mut merged: Vec<Stretch> = Vec::new();
    let mut latest: Vec<Option<(usize, Time)>> = vec![None; timeline.streams.len()];
    for &stretch in timeline
        .stretches
        .iter()
        .filter(|stretch| stretch.stream < timeline.streams.len())
    {
        let length = stretch.end - stretch.start;
        match &mut latest[stretch.stream] {
            _ if matches!(stretch.doing, Doing::Wait(_)) => merged.push(stretch),
            Some((index, longest)) if stretch.end - merged[*index].start <= resolution => {
                merged[*index].end = stretch.end.max(merged[*index].end);
                if length > *longest {
                    (*longest, merged[*index].doing) = (length, stretch.doing);
                }
            }
            slot => {
                *slot = Some((merged.len(), length));
                merged.push(stretch);
            }
        }
    }
    merged.sort_by_key(|stretch| stretch.end - stretch.start);
    merged
}
