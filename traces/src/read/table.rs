//! A profiler's CSV, row by row, also after a spreadsheet has saved it.

use std::borrow::Cow;
use std::io::{self, Read};

use csv::ByteRecord;
use smsched_sim::spreadsheet::{self, DecimalMark, Number};

use super::source::Source;
use crate::error::{Error, Result};
use crate::limits;

/// The column headings, in lower case and without spaces, and the units that they state.
pub(super) struct Header(Vec<(String, String)>);

impl Header {
    fn of(record: &ByteRecord) -> Self {
        let heading = |cell: &[u8]| {
            let cell = text(cell);
            let (name, unit) = cell.split_once(['(', '[']).unwrap_or((&cell, ""));
            let name = name.split_whitespace().collect::<String>().to_lowercase();
            (name, unit.trim_end_matches([')', ']']).trim().to_owned())
        };
        Self(record.iter().map(heading).collect())
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(heading, _)| heading == name)
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.column(name).is_some())
    }

    pub(super) fn units(&self) -> Vec<String> {
        self.0.iter().map(|(_, unit)| unit.clone()).collect()
    }
}

/// The rows below a header.
pub(super) struct Table<'a> {
    reader: csv::Reader<Box<dyn Read + 'a>>,
    record: ByteRecord,
    header: Header,
    mark: DecimalMark,
    lines_before: u64,
}

impl<'a> Table<'a> {
    /// Finds the first line that is `wanted` as a header, past any preamble.
    pub(super) fn open(
        source: Source<'a>,
        wanted: impl Fn(&Header) -> bool,
    ) -> Result<Option<Self>> {
        let head = source.head();
        let mut offset = 0;
        for line in head
            .split_inclusive(|byte| b"\r\n".contains(byte))
            .take(10_000)
        {
            let delimiter = spreadsheet::delimiter(&String::from_utf8_lossy(line));
            let header = reader(line, delimiter).byte_records().flatten().next();
            if let Some(header) = header.as_ref().map(Header::of).filter(&wanted) {
                let lines_before = spreadsheet::line_of(head, offset) as u64;
                offset += line.len();
                let mark = decimal_mark(&head[offset..], delimiter);
                let mut stream = source.into_stream();
                io::copy(&mut stream.by_ref().take(offset as u64), &mut io::sink())?;
                let rows: Box<dyn Read> = Box::new(ShortRows {
                    stream,
                    length: 0,
                    quoted: false,
                });
                let (reader, record) = (reader(rows, delimiter), ByteRecord::new());
                return Ok(Some(Self {
                    reader,
                    record,
                    header,
                    mark,
                    lines_before,
                }));
            }
            offset += line.len();
        }
        Ok(None)
    }

    pub(super) fn header(&self) -> &Header {
        &self.header
    }

    /// Moves to the next row that is not blank or a profiler's own message. False at the end.
    pub(super) fn advance(&mut self) -> Result<bool> {
        loop {
            match self
                .reader
                .read_byte_record(&mut self.record)
                .map_err(csv::Error::into_kind)
            {
                Ok(false) => return Ok(false),
                Ok(true) if self.record.as_slice().trim_ascii().is_empty() => {}
                Ok(true) if self.cell(0).trim_start_matches('\'').starts_with("==") => {}
                Ok(true) => return Ok(true),
                Err(csv::ErrorKind::Io(error)) => return Err(error.into()),
                Err(other) => return Err(self.damaged(&format!("{other:?}"))),
            }
        }
    }

    /// Whether the row repeats the header, as in the output of several processes.
    pub(super) fn at_header(&self) -> bool {
        let name = &self.header.0[0].0;
        let first = self.cell(0).to_lowercase();
        !name.is_empty() && first.starts_with(name) && Header::of(&self.record).0 == self.header.0
    }

    /// A cell's text. It is empty where the row is too short or the cell says `None`.
    pub(super) fn cell(&self, column: usize) -> Cow<'_, str> {
        match self.record.get(column).map(text) {
            Some(cell)
                if !["none", "n/a", "-"]
                    .iter()
                    .any(|none| cell.eq_ignore_ascii_case(none)) =>
            {
                cell
            }
            _ => "".into(),
        }
    }

    pub(super) fn cells(&self) -> Vec<String> {
        (0..self.record.len())
            .map(|column| self.cell(column).into_owned())
            .collect()
    }

    /// The cell under a heading, which is empty where there is no such column.
    pub(super) fn named(&self, heading: &str) -> Cow<'_, str> {
        self.header
            .column(heading)
            .map(|column| self.cell(column))
            .unwrap_or_default()
    }

    pub(super) fn number(&self, column: usize) -> Result<Option<Number>> {
        let cell = self.cell(column);
        let heading = &self.header.0[column].0;
        match spreadsheet::number(&cell, self.mark) {
            Some(number) if number.is_rounded() => Err(Error::unusable(
                format!(
                    "line {}: `{cell}` under `{heading}` has lost digits to a spreadsheet",
                    self.line()
                ),
                "use the profiler's own file, or save it with the column formatted as plain numbers",
            )),
            None if !cell.is_empty() => {
                Err(self.damaged(&format!("`{cell:.40}` under `{heading}` is not a number")))
            }
            number => Ok(number),
        }
    }

    /// An error about the current row.
    pub(super) fn damaged(&self, problem: &str) -> Error {
        Error::unusable(
            format!("line {}: {problem}", self.line()),
            "export the file from the profiler again",
        )
    }

    fn line(&self) -> u64 {
        // The reader counts only the lines that end in LF.
        let below = |at: &csv::Position| at.line().max(at.record() + 1);
        self.lines_before + self.record.position().map_or(0, below)
    }
}

fn reader<R: Read>(bytes: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(bytes)
}

fn text(cell: &[u8]) -> Cow<'_, str> {
    // A quote that follows a stray space is left in the cell.
    let padding = |letter: char| letter.is_whitespace() || letter == '"';
    match str::from_utf8(cell) {
        Ok(text) => text.trim_matches(padding).into(),
        Err(_) => smsched_sim::decode_text(cell)
            .trim_matches(padding)
            .to_owned()
            .into(),
    }
}

/// The mark that most telling cells show.
fn decimal_mark(rows: &[u8], delimiter: u8) -> DecimalMark {
    let mut votes = 0_i64;
    for record in reader(rows, delimiter).byte_records().flatten().take(2_000) {
        for mark in record
            .iter()
            .filter_map(|cell| DecimalMark::shown_by(&text(cell)))
        {
            votes += if mark == DecimalMark::Point { 1 } else { -1 };
        }
    }
    match votes {
        0 => DecimalMark::usual_with(delimiter),
        1.. => DecimalMark::Point,
        _ => DecimalMark::Comma,
    }
}

/// Fails on a row past the limit, which the CSV parser would otherwise hold whole.
struct ShortRows<R> {
    stream: R,
    length: usize,
    quoted: bool,
}

impl<R: Read> Read for ShortRows<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if count == 0 && self.quoted && !buffer.is_empty() {
            let reason = "it is cut short, inside a quoted cell";
            return Err(io::Error::other(Error::unusable(
                reason,
                "copy or export the file again",
            )));
        }
        for &byte in &buffer[..count] {
            self.quoted ^= byte == b'"';
            let ends_row = !self.quoted && matches!(byte, b'\n' | b'\r');
            self.length = if ends_row { 0 } else { self.length + 1 };
        }
        if self.length > limits::RECORD_BYTES {
            let reason = format!(
                "a row is longer than the limit of {} MiB",
                limits::RECORD_BYTES >> 20
            );
            return Err(io::Error::other(Error::unusable(
                reason,
                "look for a quote that is never closed",
            )));
        }
        Ok(count)
    }
}
