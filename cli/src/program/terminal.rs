//! Standard output and standard error. `println!` panics where a write fails; these don't.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sim::printable;
use crate::{Answer, Error, Result};
use serde::Serialize;

static JSON_PRINTED: AtomicBool = AtomicBool::new(false);

/// Prints an answer, and gives its outcome.
pub(crate) fn show(answer: &impl Answer, json: bool) -> Result {
    if json {
        print_json(answer)?;
    } else {
        print(answer)?;
        warn(answer.warnings());
        answer.written().inspect(|it| note(it));
    }
    answer.outcome()
}

/// Prints text for people, ending it with one line break.
pub(crate) fn print(text: impl Display) -> Result {
    write_line(harmless(&text.to_string()).trim_end_matches('\n'))
}

/// Prints the one object that `--json` promises.
fn print_json(value: &impl Serialize) -> Result {
    match serde_json::to_string_pretty(value) {
        Ok(json) => {
            JSON_PRINTED.store(true, Relaxed);
            write_line(&json)
        }
        Err(error) => written(Err(error.into())),
    }
}

/// Prints an error as that one object, unless the command has printed its own.
pub(crate) fn print_json_error(error: &Error) {
    if error.kind().is_some() && !JSON_PRINTED.load(Relaxed) {
        // Standard error has the message already.
        let _ = print_json(&BTreeMap::from([("error", error)]));
    }
}

/// Prints to standard error, where a failed write has nowhere left to be reported.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless(&text.to_string()).trim_end());
}

/// Prints each warning to standard error, on one line.
pub(crate) fn warn(warnings: &[String]) {
    for warning in warnings {
        note(format_args!("warning: {}", printable(warning)));
    }
}

/// The outcome of a write to standard output.
///
/// A reader that has left, as `head` does, is no failure: the command still writes its files, and
/// its exit code still gives its answer.
pub(crate) fn written(outcome: io::Result<()>) -> Result {
    match outcome.and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Output("to standard output".into(), cause.into()))
        }
        _ => Ok(()),
    }
}

fn write_line(text: &str) -> Result {
    written(writeln!(io::stdout(), "{text}"))
}

/// Keeps escape sequences in users' names from steering the terminal.
fn harmless(text: &str) -> String {
    let steers = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.replace(steers, "\u{fffd}")
}
