//! One CSV file, read by column name, however a spreadsheet saved it.

use std::cell::OnceCell;
use std::fmt::Display;
use std::path::PathBuf;

use csv::StringRecord;
use smsched_sim::Time;
use smsched_sim::spreadsheet::{self, DecimalMark};

use super::names::Names;
use crate::Error;

/// How many title or blank rows may stand above the header.
const ROWS_ABOVE_HEADER: usize = 50;
/// The GPU's clock is fitted to the host's, so a time may lie a little before the run's start.
const EARLIEST_NS: i64 = -1_000_000;
const LATEST_NS: i64 = (u64::MAX / 1_000) as i64;

pub(super) struct Table {
    path: PathBuf,
    text: String,
    delimiter: u8,
    mark: OnceCell<DecimalMark>,
}

impl Table {
    pub(super) fn new(path: PathBuf, text: String) -> Self {
        Self {
            path,
            delimiter: spreadsheet::delimiter(&text),
            text,
            mark: OnceCell::new(),
        }
    }

    pub(super) fn error(&self, problem: impl Display) -> Error {
        Error::in_file(&self.path, problem)
    }

    /// Reads each row below the header, which must have all of `columns`.
    pub(super) fn rows<T>(
        &self,
        columns: &[&str],
        mut read: impl FnMut(&Row) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut reader = self.reader();
        let header = self.header(&mut reader, columns)?;
        let (mut cells, mut rows) = (StringRecord::new(), Vec::new());
        while (reader.read_record(&mut cells)).map_err(|error| self.error(error))? {
            let row = Row {
                table: self,
                header: &header,
                cells: &cells,
            };
            if cells.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            row.check_width()?;
            rows.push(read(&row)?);
        }
        Ok(rows)
    }

    fn reader(&self) -> csv::Reader<&[u8]> {
        csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text.as_bytes())
    }

    fn header(
        &self,
        reader: &mut csv::Reader<&[u8]>,
        columns: &[&str],
    ) -> Result<Vec<String>, Error> {
        let mut missing = columns.to_vec();
        for record in reader.records().take(ROWS_ABOVE_HEADER) {
            let record = record.map_err(|error| self.error(error))?;
            let header: Vec<String> = record.iter().map(column_name).collect();
            let count = |column: &str| header.iter().filter(|name| *name == column).count();
            let lacking = Vec::from_iter(columns.iter().copied().filter(|c| count(c) == 0));
            if lacking.is_empty() {
                return match columns.iter().find(|column| count(column) > 1) {
                    Some(twice) => {
                        Err(self.error(format!("two columns are called `{twice}`. Remove one")))
                    }
                    None => Ok(header),
                };
            }
            if lacking.len() < missing.len() {
                missing = lacking;
            }
        }
        Err(self.error(format!(
            "the header lacks `{}`. The first row must name the columns {}",
            missing.join("`, `"),
            columns.join(",")
        )))
    }

    /// Looked for only once a cell is more than plain digits, since it takes a pass of its own.
    fn mark(&self) -> DecimalMark {
        *self.mark.get_or_init(|| {
            let mut records = self.reader().into_records().flatten();
            records
                .find_map(|record| record.iter().find_map(DecimalMark::shown_by))
                .unwrap_or(DecimalMark::usual_with(self.delimiter))
        })
    }
}

/// `Release (ns)` as `release_ns`.
fn column_name(cell: &str) -> String {
    let words = cell.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

pub(super) struct Row<'a> {
    table: &'a Table,
    header: &'a [String],
    cells: &'a StringRecord,
}

impl Row<'_> {
    pub(super) fn error(&self, problem: impl Display) -> Error {
        let from = self.cells.position().map_or(0, |at| at.byte() as usize);
        let line = spreadsheet::line_of(self.table.text.as_bytes(), from);
        Error::on_line(&self.table.path, line, problem)
    }

    /// An unquoted `1,234` would shift every cell after it.
    fn check_width(&self) -> Result<(), Error> {
        let named = self.header.iter().rposition(|name| !name.is_empty());
        let mut beyond = self.cells.iter().skip(named.map_or(0, |last| last + 1));
        match beyond.find(|cell| !cell.trim().is_empty()) {
            Some(cell) => Err(self.error(format!(
                "{cell:?} stands beyond the last column. Write numbers without separators"
            ))),
            None => Ok(()),
        }
    }

    /// Empty where the file lacks the column.
    fn cell(&self, column: &str) -> &str {
        let index = self.header.iter().position(|name| name == column);
        index.and_then(|index| self.cells.get(index)).unwrap_or("")
    }

    fn bad_cell(&self, column: &str, problem: impl Display) -> Error {
        let shown: String = self.cell(column).chars().take(60).collect();
        self.error(format!("`{column}` is {shown:?}, {problem}"))
    }

    pub(super) fn has(&self, column: &str) -> bool {
        !self.cell(column).trim().is_empty()
    }

    /// The cell as the name of a column would be spelled.
    pub(super) fn word(&self, column: &str) -> String {
        column_name(self.cell(column))
    }

    pub(super) fn name(&self, column: &str, names: &Names) -> Result<usize, Error> {
        names.find(self.cell(column)).ok_or_else(|| {
            let listed = names.listed();
            self.bad_cell(column, format!("which the scenario lacks. It has {listed}"))
        })
    }

    pub(super) fn flag(&self, column: &str) -> Result<bool, Error> {
        match self.word(column).as_str() {
            "" | "false" | "no" => Ok(false),
            "true" | "yes" => Ok(true),
            _ => match self.whole(column) {
                Ok(flag @ (0 | 1)) => Ok(flag == 1),
                _ => Err(self.bad_cell(column, "and must be 0 or 1")),
            },
        }
    }

    fn whole(&self, column: &str) -> Result<i64, Error> {
        let cell = self.cell(column);
        if let Ok(plain) = cell.parse() {
            return Ok(plain);
        }
        let number = spreadsheet::number(cell.trim().trim_matches('"'), self.table.mark());
        if number.is_some_and(|number| number.is_rounded()) {
            return Err(self.bad_cell(
                column,
                "so digits were lost, probably in a spreadsheet. Use the original file, or \
                 format the column as a whole number before saving",
            ));
        }
        let whole = number.and_then(|number| number.whole());
        whole.ok_or_else(|| self.bad_cell(column, "and must be a whole number"))
    }

    pub(super) fn count<T: TryFrom<i64>>(&self, column: &str) -> Result<T, Error> {
        let count = self.whole(column)?.try_into();
        count.map_err(|_| self.bad_cell(column, "which is negative or too large"))
    }

    pub(super) fn optional_count(&self, column: &str) -> Result<Option<usize>, Error> {
        self.has(column).then(|| self.count(column)).transpose()
    }

    pub(super) fn nanos(&self, column: &str) -> Result<i64, Error> {
        match self.whole(column)? {
            nanos @ EARLIEST_NS..=LATEST_NS => Ok(nanos),
            _ => Err(self.bad_cell(column, "and must count nanoseconds from the run's start")),
        }
    }

    /// A time just before the run's start counts as the start.
    pub(super) fn time(&self, column: &str) -> Result<Time, Error> {
        Ok(Time::from_nanos(self.nanos(column)?.max(0).unsigned_abs()))
    }

    pub(super) fn span(&self, start: &str, end: &str) -> Result<Option<(Time, Time)>, Error> {
        let known = self.has(start) || self.has(end);
        known
            .then(|| Ok((self.time(start)?, self.time(end)?)))
            .transpose()
    }
}
