//! Plain tables for the terminal.

use std::fmt;

use comfy_table::{CellAlignment, presets};
use smsched_sim::{Scenario, printable};

/// Names in traces run to thousands of characters.
const WIDEST_NAME: usize = 48;

/// Columns under headings, with no rules between them.
pub(crate) struct Table(comfy_table::Table);

impl Table {
    /// A table whose columns are aligned left, except those whose heading starts with `>`.
    pub(crate) fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING);
        table.set_header(
            headings
                .iter()
                .map(|text| cell(text.trim_start_matches('>'))),
        );
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((0, 2));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl fmt::Display>) {
        self.0.add_row(cells.into_iter().map(cell));
    }
}

/// Without a closing line break.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}

/// A user's name on one line, cut to a width that suits a column.
pub(crate) fn short_name(name: &str) -> String {
    printable(&cut(name, WIDEST_NAME))
}

/// The first few tasks' names, for an error that asks for one.
pub(crate) fn task_names(scenario: &Scenario) -> String {
    let first = scenario.tasks.iter().take(12);
    Vec::from_iter(first.map(|task| short_name(&task.name))).join(", ")
}

/// `text` in at most `width` characters.
pub(crate) fn cut(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.into();
    }
    text.chars().take(width - 1).chain(['…']).collect()
}

/// A share from 0 to 1, as `99.6%`.
pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `p99.9` or `max`, for a column's heading.
pub(crate) fn percentile_heading(percentile: f64) -> String {
    if percentile < 100.0 {
        format!("p{percentile}")
    } else {
        "max".into()
    }
}

fn cell(content: impl fmt::Display) -> String {
    printable(&content.to_string())
}
