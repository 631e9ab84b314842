//! The one error type: a cause, a fix, and a place in the user's file.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::document::{self, Key};
use crate::wording::printable;

/// Why a scenario, a profile or a value cannot be used.
///
/// `Display` gives the place, the cause and the fix on one line. [`Error::render`] shows the line
/// of the file as well.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    cause: String,
    help: Option<String>,
    /// Where the reader was. Errors found after reading have a `path` instead.
    span: Option<Range<usize>>,
    line: Option<usize>,
    path: Vec<Key>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            cause: printable(&cause.into()),
            help: None,
            span: None,
            line: None,
            path: Vec::new(),
        }))
    }

    /// Adds the fix.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(printable(&help.into()));
        self
    }

    /// Points at these bytes of the file, unless it points at some already.
    pub(crate) fn at(mut self, span: Range<usize>) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Puts `key` in front of the path. Callers add their keys as the error travels outwards.
    pub(crate) fn under(mut self, key: impl Into<Key>) -> Self {
        self.0.path.insert(0, key.into());
        self
    }

    /// Notes the line, for callers that print the error without the file at hand.
    pub(crate) fn in_text(mut self, text: &str) -> Self {
        let before = self.0.span.as_ref().and_then(|span| text.get(..span.start));
        self.0.line = before.map(|before| before.matches('\n').count() + 1);
        self
    }

    /// The error as rustc would print it: the cause, the line of `source` that it is about, and
    /// the fix. `source` is the text of the scenario or profile that was read or checked.
    pub fn render(&self, file_name: &str, source: &str) -> String {
        let source = document::clean(source);
        let span = (self.0.span.clone())
            .or_else(|| document::locate(&source, &self.0.path))
            .and_then(|span| first_line(&source, span));
        let title = match span {
            Some(_) => self.0.cause.clone(),
            None => format!("{}{}", self.place(), self.0.cause),
        };
        let group = Group::with_title(Level::ERROR.primary_title(title));
        let group = match span {
            Some(span) => group.element(
                Snippet::source(source.as_ref())
                    .path(file_name)
                    .annotation(AnnotationKind::Primary.span(span)),
            ),
            None => group.element(Origin::path(file_name)),
        };
        let help = self.0.help.iter().map(|help| Level::HELP.message(help));
        Renderer::plain().render(&[group.elements(help)])
    }

    fn place(&self) -> String {
        match self.0.line {
            Some(line) => format!("line {line}: "),
            None if self.0.path.is_empty() => String::new(),
            None => format!("{}: ", printable(&Key::join(&self.0.path))),
        }
    }
}

/// The part of `span` that lies on its first line; none where `source` is not the text it is of.
fn first_line(source: &str, span: Range<usize>) -> Option<Range<usize>> {
    let text = source.get(span.clone())?;
    Some(span.start..span.start + text.find(['\r', '\n']).unwrap_or(text.len()))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place(), self.0.cause)?;
        match &self.0.help {
            Some(help) => write!(f, "; {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Refuses a `value` outside `low..=high`. `what` names it, as in "the number of threads".
pub(crate) fn within(what: &str, value: u64, low: u64, high: u64) -> Result<(), Error> {
    use crate::wording::grouped;
    let bound = match value {
        _ if value < low => format!("at least {}", grouped(low)),
        _ if value > high => format!("at most {}", grouped(high)),
        _ => return Ok(()),
    };
    let value = grouped(value);
    Err(Error::new(format!("{what} must be {bound}, not {value}")))
}
