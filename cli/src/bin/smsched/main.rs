//! The `smsched` program: it parses its arguments, calls the library, and prints the answer.

mod commands;
mod interrupt;
mod terminal;
mod watcher;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use smsched::Error;

use crate::commands::Cli;

fn main() -> ExitCode {
    interrupt::install();
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.run(),
        Err(usage) if usage.use_stderr() => return fail(&usage.to_string(), &Error::input(usage)),
        Err(help) => terminal::written(help.print()),
    };
    outcome.map_or_else(|it| fail(&it.headed(), &it), |()| ExitCode::SUCCESS)
}

fn fail(message: &str, error: &Error) -> ExitCode {
    terminal::note(message);
    if asks_for_json() {
        terminal::print_json_error(error);
    }
    ExitCode::from(error.exit_code())
}

/// Read from the raw arguments, since a usage error leaves no parsed ones.
fn asks_for_json() -> bool {
    let mut flags = env::args_os().take_while(|argument| argument != "--");
    flags.any(|flag| flag == "--json" || flag.as_encoded_bytes().starts_with(b"--json="))
}
