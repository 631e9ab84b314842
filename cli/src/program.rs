//! The command line, for the `smsched` program and the Python package. It is no interface of its own.

mod commands;
mod interrupt;
mod reply;
mod terminal;
mod watcher;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;

use self::commands::Cli;
pub use self::reply::{Reply, answer};
use crate::Error;

/// Parses the arguments, calls the library, prints the answer, and gives the exit code. `program`
/// is what starts this again.
pub fn run(arguments: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    interrupt::install();
    let fail = |message: &str, error: &Error| {
        terminal::note(message);
        if asks_for_json(&arguments) {
            terminal::print_json_error(error);
        }
        error.exit_code()
    };
    let outcome = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.run(program),
        Err(usage) if usage.use_stderr() => return fail(&usage.to_string(), &Error::input(usage)),
        Err(help) => terminal::written(help.print()),
    };
    outcome.map_or_else(|it| fail(&it.headed(), &it), |()| 0)
}

/// Read from the raw arguments, since a usage error leaves no parsed ones.
fn asks_for_json(arguments: &[OsString]) -> bool {
    let mut flags = arguments.iter().take_while(|argument| *argument != "--");
    flags.any(|flag| flag == "--json" || flag.as_encoded_bytes().starts_with(b"--json="))
}
