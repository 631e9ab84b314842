//! Where a task's latency goes.

use smsched_sim::{Breakdown, Part, Prediction, Scenario, Time};

use crate::figure::{Axis, Figure, Key, Plot, Stroke};
use crate::palette::{BLUE, Colour, DEADLINE, INK, SKY};
use crate::{caption, main_causes, main_parts};

const ROW_HEIGHT: f64 = 42.0;
const AXIS_HEIGHT: f64 = 64.0;

/// A PNG of a task's typical and worst latency, part after part, with the main causes in words.
///
/// # Panics
/// Where `prediction` is not of `scenario`, or that has no task with the index `task`.
pub fn breakdown_chart(scenario: &Scenario, prediction: &Prediction, task: usize) -> Vec<u8> {
    let why = &prediction.tasks[task];
    let jobs = match why.typical.job == why.worst.job {
        true => vec![("Worst job", &why.worst, BLUE, 0.0)],
        false => vec![
            ("Typical job", &why.typical, SKY, -0.22),
            ("Worst job", &why.worst, BLUE, 0.22),
        ],
    };
    let parts = main_parts(why);
    let longest = why.worst.latency();
    // A deadline far beyond the worst job would squeeze the bars into a corner.
    let deadline = scenario.tasks[task]
        .deadline
        .filter(|due| *due <= longest * 2);

    let mut keys: Vec<Key> = jobs
        .iter()
        .map(|(name, _, colour, _)| Key::patch(name, *colour))
        .collect();
    keys.extend(
        deadline.map(|due| Key::line(&format!("Deadline, {due}"), DEADLINE, Stroke::Dashed)),
    );
    let sentences = main_causes(scenario, why);
    let title = format!(
        "Where the latency of “{}” goes",
        caption::short(&scenario.tasks[task].name)
    );
    let subtitle = format!(
        "{}. Each part starts where the one above it ends.",
        caption::origin(&prediction.run)
    );
    let plot_height = (parts.len() + 1) as f64 * ROW_HEIGHT + AXIS_HEIGHT;
    let mut figure = Figure::new(
        &title,
        &subtitle,
        &keys,
        plot_height + Figure::height_of(&sentences),
    );
    let (area, text) = figure.body().split_top(plot_height);

    let x = Axis::time(
        "Latency",
        Time::ZERO,
        longest.max(deadline.unwrap_or_default()).scaled(1.12),
    );
    let names = parts.iter().map(|part| part.label()).chain(["in all"]);
    let mut plot = figure.plot(
        area,
        "",
        &x.without_grid(),
        &Axis::rows(names.map(String::from)),
    );
    for (_, job, colour, offset) in jobs {
        draw_job(&mut plot, &parts, job, colour, offset);
    }
    if let Some(due) = deadline {
        plot.vertical(due.as_secs_f64(), DEADLINE, Stroke::Dashed);
    }
    figure.paragraphs(text, &sentences);
    figure.png()
}

/// One job's bars, `offset` from the middle of each row.
fn draw_job(plot: &mut Plot, parts: &[Part], job: &Breakdown, colour: Colour, offset: f64) {
    let mut bar = |row: usize, start: Time, length: Time| {
        let (end, y) = ((start + length).as_secs_f64(), row as f64 + offset);
        if length > Time::ZERO {
            plot.rect((start.as_secs_f64(), y - 0.2), (end, y + 0.2), colour);
            plot.label((end, y), &length.to_string(), INK);
        }
    };
    let mut start = Time::ZERO;
    for (row, &part) in parts.iter().enumerate() {
        bar(row, start, job.part(part));
        start += job.part(part);
    }
    bar(parts.len(), Time::ZERO, job.latency());
}
