//! Cuts a JSON stream into the objects of its top-level arrays.
//!
//! A parser could stream them too, but would give up at the first flaw, and PyTorch's files often
//! have some (bad escapes, bad UTF-8) in events that do not matter here.

use std::io::BufRead;

use super::event::damaged;
use crate::error::Result;
use crate::limits;

const LONGEST_KEY: usize = 64;

#[derive(Default)]
struct Scanner {
    /// The brackets and braces that are open.
    open: Vec<u8>,
    in_string: bool,
    escaped: bool,
    /// The last string directly inside the top-level object.
    key: Vec<u8>,
    /// The depth at which the current object opened, while inside one.
    object_depth: Option<usize>,
    object: Vec<u8>,
    line_breaks: u64,
}

/// Calls `visit` with each object's array, its text and its last line's number. The array's name
/// is empty where the file is a bare array.
pub(super) fn for_each(
    mut stream: impl BufRead,
    mut visit: impl FnMut(&[u8], &[u8], u64) -> Result<()>,
) -> Result<()> {
    let mut scanner = Scanner::default();
    loop {
        let bytes = stream.fill_buf()?;
        if bytes.is_empty() {
            break;
        }
        let mut object_start = 0;
        for (index, &byte) in bytes.iter().enumerate() {
            match scanner.step(byte)? {
                Some(Edge::Opens) => object_start = index,
                Some(Edge::Closes) => {
                    scanner.keep(&bytes[object_start..=index])?;
                    visit(&scanner.key, &scanner.object, scanner.line_breaks + 1)?;
                    scanner.object.clear();
                }
                None => {}
            }
        }
        if scanner.object_depth.is_some() {
            scanner.keep(&bytes[object_start..])?;
        }
        let count = bytes.len();
        stream.consume(count);
    }
    match scanner.open.is_empty() {
        true => Ok(()),
        false => Err(damaged(
            "its JSON is cut short, as when a program ends during the export",
        )),
    }
}

enum Edge {
    Opens,
    Closes,
}

impl Scanner {
    fn step(&mut self, byte: u8) -> Result<Option<Edge>> {
        self.line_breaks += u64::from(byte == b'\n');
        if self.in_string {
            self.step_in_string(byte);
            return Ok(None);
        }
        match byte {
            b'"' => {
                self.in_string = true;
                if self.open == b"{" {
                    self.key.clear();
                }
            }
            b'{' | b'[' => return self.enter(byte),
            b'}' | b']' => return self.leave(byte),
            _ => {}
        }
        Ok(None)
    }

    fn step_in_string(&mut self, byte: u8) {
        // No string holds a line break, so a stray quote spoils one line at most.
        self.in_string = byte != b'\n' && (self.escaped || byte != b'"');
        self.escaped = !self.escaped && byte == b'\\';
        if self.in_string
            && self.open.len() == 1
            && self.open[0] == b'{'
            && self.key.len() < LONGEST_KEY
        {
            self.key.push(byte);
        }
    }

    fn enter(&mut self, bracket: u8) -> Result<Option<Edge>> {
        let opens = bracket == b'{' && matches!(self.open[..], [b'['] | [b'{', b'[']);
        if opens {
            self.object_depth = Some(self.open.len());
        }
        self.open.push(bracket);
        if self.open.len() > limits::NESTING {
            return Err(self.flaw(&format!(
                "is nested deeper than the limit of {}",
                limits::NESTING
            )));
        }
        Ok(opens.then_some(Edge::Opens))
    }

    fn leave(&mut self, bracket: u8) -> Result<Option<Edge>> {
        if !matches!(
            (self.open.pop(), bracket),
            (Some(b'{'), b'}') | (Some(b'['), b']')
        ) {
            return Err(self.flaw("closes a bracket that is not open"));
        }
        let depth = self.open.len();
        Ok(self
            .object_depth
            .take_if(|opened| *opened == depth)
            .map(|_| Edge::Closes))
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<()> {
        self.object.extend_from_slice(bytes);
        if self.object.len() > limits::RECORD_BYTES {
            return Err(self.flaw(&format!(
                "has an event past the limit of {} MiB",
                limits::RECORD_BYTES >> 20
            )));
        }
        Ok(())
    }

    fn flaw(&self, what: &str) -> crate::Error {
        damaged(&format!("line {}: the JSON {what}", self.line_breaks + 1))
    }
}
