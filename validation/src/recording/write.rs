//! Turns a run into the files of a recording.

use std::fmt::{Display, Write};

use smsched_sim::spreadsheet::text_cell;
use smsched_sim::{Operation, OperationKind, Run, Scenario};

use super::origin::OriginFile;
use super::{Layout, columns, layout};

/// One file of a recording, not yet written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordingFile {
    /// Its name within the recording's folder.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// The files that record `run`, with times rounded to nanoseconds.
///
/// The caller writes them, and the scenario as [`Layout::scenario_file`].
///
/// # Panics
/// Where `run` refers to a task, stream, kernel or event that `scenario` lacks.
pub fn recording_files(scenario: &Scenario, run: &Run, layout: &Layout) -> Vec<RecordingFile> {
    let tables = [
        (layout::JOBS, jobs(scenario, run), true),
        (
            layout::LAUNCHES,
            launches(scenario, run),
            layout.is_folder(),
        ),
        (layout::OPERATIONS, other_operations(scenario, run), false),
        (layout::BLOCKS, blocks(run), false),
    ];
    tables
        .into_iter()
        .filter(|(_, table, even_if_empty)| table.rows > 0 || *even_if_empty)
        .map(|(part, table, _)| (part, table.text))
        .chain([(layout::ORIGIN, OriginFile::of(run).to_text())])
        .map(|(part, text)| RecordingFile {
            name: layout.file(part),
            bytes: text.into_bytes(),
        })
        .collect()
}

/// CSV text, with fixed columns and then those of the optional ones that this run needs.
struct Csv {
    text: String,
    rows: usize,
    shown: Vec<bool>,
}

impl Csv {
    fn new(fixed: &[&str], optional: &[(&str, bool)]) -> Self {
        let all = || {
            let fixed = fixed.iter().map(|&name| (name, true));
            fixed.chain(optional.iter().copied())
        };
        let header: Vec<&str> = all().filter(|all| all.1).map(|all| all.0).collect();
        Self {
            text: header.join(",") + "\n",
            rows: 0,
            shown: all().map(|(_, shown)| shown).collect(),
        }
    }

    /// Adds a row, from a cell for every column, shown or not.
    fn row(&mut self, cells: &[&dyn Display]) {
        for (cell, _) in cells.iter().zip(&self.shown).filter(|(_, shown)| **shown) {
            write!(self.text, "{cell},").expect("a string takes any text");
        }
        self.text.pop();
        self.text.push('\n');
        self.rows += 1;
    }
}

fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn span_cells(operation: &Operation) -> (String, String) {
    let (start, end) = operation.span.unzip();
    (
        or_empty(start.map(|time| time.nanos())),
        or_empty(end.map(|time| time.nanos())),
    )
}

fn jobs(scenario: &Scenario, run: &Run) -> Csv {
    let any_dropped = run.jobs.iter().any(|job| job.dropped);
    let mut csv = Csv::new(&columns::JOBS, &[("dropped", any_dropped)]);
    for job in &run.jobs {
        csv.row(&[
            &text_cell(&scenario.tasks[job.task].name),
            &job.release.nanos(),
            &job.begin.nanos(),
            &job.end.nanos(),
            &u8::from(job.dropped),
        ]);
    }
    csv
}

fn launches(scenario: &Scenario, run: &Run) -> Csv {
    let dependent = |op: &Operation| matches!(op.kind, OperationKind::DependentKernel(_));
    let all = &run.operations;
    let optional = [
        ("operation", all.iter().any(|op| op.kernel().is_none())),
        ("graph", all.iter().any(|op| op.graph.is_some())),
        ("dependent", all.iter().any(dependent)),
    ];
    let mut csv = Csv::new(&columns::LAUNCHES, &optional);
    for (index, op) in all.iter().enumerate() {
        let Some(kernel) = op.kernel() else { continue };
        let (launch, (start, end)) = (csv.rows, span_cells(op));
        csv.row(&[
            &launch,
            &text_cell(&scenario.tasks[op.task].name),
            &op.job,
            &text_cell(&scenario.streams[op.stream].name),
            &text_cell(&scenario.kernels[kernel].name),
            &op.called.nanos(),
            &op.returned.nanos(),
            &start,
            &end,
            &op.mean_block.nanos(),
            &index,
            &or_empty(op.graph),
            &u8::from(dependent(op)),
        ]);
    }
    csv
}

fn other_operations(scenario: &Scenario, run: &Run) -> Csv {
    let mut csv = Csv::new(&columns::OPERATIONS, &[]);
    for (index, op) in run.operations.iter().enumerate() {
        let event = columns::event_of(op.kind);
        let kinds = columns::kinds(event.unwrap_or(0));
        let Some((kind, _)) = kinds.iter().find(|(_, kind)| *kind == op.kind) else {
            continue;
        };
        let (start, end) = span_cells(op);
        csv.row(&[
            &index,
            &text_cell(&scenario.tasks[op.task].name),
            &op.job,
            &text_cell(&scenario.streams[op.stream].name),
            kind,
            &op.called.nanos(),
            &op.returned.nanos(),
            &start,
            &end,
            &or_empty(event.map(|event| text_cell(&scenario.events[event]))),
            &or_empty(op.graph),
        ]);
    }
    csv
}

fn blocks(run: &Run) -> Csv {
    let launch_numbers: Vec<usize> = (run.operations.iter())
        .scan(0, |next, op| {
            let number = *next;
            *next += usize::from(op.kernel().is_some());
            Some(number)
        })
        .collect();
    let mut csv = Csv::new(&columns::BLOCKS, &[]);
    for block in &run.blocks {
        csv.row(&[
            &launch_numbers[block.operation],
            &block.index,
            &block.sm,
            &block.start.nanos(),
            &block.end.nanos(),
        ]);
    }
    csv
}
