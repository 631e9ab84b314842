//! Which files in the folder belong to a validation.

use smsched_reports::{SuiteReport, validation_page};

use crate::Result;
use crate::files::{Content, Folder, Text};

pub(super) const PAGE: &str = "index.md";

/// Fails if the page, or a chart of a suite with one of these stems, would replace someone's file.
pub(super) fn claim(folder: &Folder, stems: &[String]) -> Result {
    let is_chart = |name: &str| {
        let mut rests = stems
            .iter()
            .filter_map(|stem| name.strip_prefix(stem)?.strip_prefix('.'));
        rests.any(|rest| match Vec::from_iter(rest.split('.'))[..] {
            ["png"] | [_, "sms", "png"] => true,
            [_, chart, "png"] => chart.starts_with("latency-"),
            _ => false,
        })
    };
    folder.claim(folder.names(|name| name == PAGE || is_chart(name)))
}

/// Adds each suite's chart and the page, puts all in place, and removes the other charts that the
/// last page showed.
pub(super) fn commit(folder: &Folder, suites: &[SuiteReport], stems: &[String]) -> Result {
    let files = stems.iter().map(|stem| format!("{stem}.png"));
    let charted: Vec<_> = suites.iter().zip(files).collect();
    for (suite, file) in &charted {
        folder.write(file, suite.chart())?;
    }
    let earlier = match folder.content(PAGE) {
        Content::Reproducible => Text::read(&folder.path().join(PAGE), "page")?.text,
        _ => String::new(),
    };
    folder.write(PAGE, validation_page(&charted))?;
    let was_shown = |name: &str| name.ends_with(".png") && earlier.contains(&format!("]({name})"));
    folder.commit(was_shown).map(drop)
}
