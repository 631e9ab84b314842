//! The answer of `tune`, for people.

use std::fmt;

use smsched_tune::{Tuning, Verdict};

use super::Tuned;
use crate::answer::add_new;
use crate::outcome;
use crate::table::{Table, cut, percent, percentile_heading, short_name};

/// Longer descriptions are cut in the table. The recommendation is given whole below it.
const WIDEST_CHANGE: usize = 72;

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tuning = &self.tuning;
        let unavailable =
            (tuning.unavailable.iter()).map(|(name, why)| format!("\n  {name}: {why}"));
        let unavailable: String = unavailable.collect();
        let mut paragraphs = vec![goal(tuning), table(tuning).to_string()];
        if !unavailable.is_empty() {
            paragraphs.push(format!("Unavailable:{unavailable}"));
        }
        let mut asks = Vec::new();
        add_new(
            &mut asks,
            tuning.options.iter().filter_map(|it| it.asks.as_deref()),
        );
        paragraphs.extend((!asks.is_empty()).then(|| asks.join("\n")));
        paragraphs.push([&[headline(tuning)], &tuning.notes[..]].concat().join("\n"));
        let best = tuning.best();
        let lines = best
            .code
            .lines()
            .map(|it| format!("    {it}").trim_end().to_owned());
        paragraphs.push(Vec::from_iter(lines).join("\n"));
        let assumes = best.assumes.iter().map(|it| format!("\n- {it}"));
        paragraphs.extend(
            (!best.assumes.is_empty())
                .then(|| format!("This assumes:{}", String::from_iter(assumes))),
        );
        paragraphs.retain(|it| !it.is_empty());
        f.write_str(&paragraphs.join("\n\n"))
    }
}

pub(super) fn headline(tuning: &Tuning) -> String {
    let best = tuning.best();
    match (tuning.feasible(), best.remedies.is_empty()) {
        (true, true) if best.verdict == Verdict::Likely => "No change is worth its cost.".into(),
        (true, true) => "The scenario meets the goal as it is.".into(),
        (true, false) => format!("Recommended: {}.", best.summary),
        (false, true) => "Nothing meets the goal, and no remedy comes closer to it.".into(),
        (false, false) => format!("Nothing meets the goal. Closest: {}.", best.summary),
    }
}

fn goal(tuning: &Tuning) -> String {
    let tasks = tuning.untuned.predicted.tasks.iter();
    let deadlines: Vec<_> = tasks
        .filter_map(|it| Some((&it.name, it.deadline?)))
        .collect();
    let figure = figure(tuning);
    let within = match deadlines[..] {
        [(name, deadline)] => format!("{figure} of {} within {deadline}", short_name(name)),
        _ => format!(
            "{figure} of {} tasks within their deadlines",
            deadlines.len()
        ),
    };
    let loss = match tuning.settings.max_loss {
        1.0.. => String::new(),
        most => format!(", for at most {} of the throughput", percent(most)),
    };
    let margin =
        (tuning.settings.margin).map(|it| format!(", with a margin of {:.0}%", it * 100.0));
    format!("Goal: {within}{}{loss}.", margin.unwrap_or_default())
}

fn table(tuning: &Tuning) -> Table {
    let tasks = &tuning.untuned.predicted.tasks;
    let names_task = tasks.iter().filter(|task| task.deadline.is_some()).count() > 1;
    let verified = tuning.untuned.measured.is_some();
    let figure = figure(tuning);
    let (latency, on_gpu) = (format!(">{figure}"), format!(">GPU {figure}"));
    let mut headings = vec!["remedy"];
    headings.extend(names_task.then_some("tightest task"));
    headings.extend([&latency, ">throughput", ">range"]);
    if verified {
        headings.extend([&on_gpu, ">GPU throughput"]);
    }
    headings.extend(["goal", "change"]);

    let mut table = Table::new(&headings);
    for advice in tuning.options.iter().chain([&tuning.untuned]) {
        let task = advice.predicted.tightest().filter(|_| names_task);
        let mut cells = vec![advice.name()];
        cells.extend(task.map(|task| short_name(&task.name)));
        cells.extend(outcome::cells(Some(&advice.predicted)));
        cells.push(outcome::range_cell(&advice.predicted));
        if verified {
            cells.extend(outcome::cells(advice.measured.as_ref()));
        }
        cells.push(advice.verdict.label().into());
        cells.push(cut(&advice.summary, WIDEST_CHANGE));
        table.row(cells);
    }
    table
}

fn figure(tuning: &Tuning) -> String {
    match tuning.settings.bound {
        true => "bound".into(),
        false => percentile_heading(tuning.settings.percentile),
    }
}
