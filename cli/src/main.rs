//! The `smsched` command: arguments, files and terminal output.

mod bench;
mod built_in;
mod commands;
mod failure;
mod files;
mod goal;
mod interrupt;
mod outcome;
mod percentile;
mod profiles;
mod progress;
mod source;
mod summary;
mod table;
mod terminal;
mod traces;

use std::env;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::failure::{Failure, Result};

fn main() -> ExitCode {
    interrupt::install();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::note(&failure);
            if asks_for_json() {
                terminal::print_json_error(&failure);
            }
            ExitCode::from(failure.exit_code())
        }
    }
}

fn run() -> Result {
    match Cli::try_parse() {
        Ok(cli) => cli.run(),
        Err(usage) if usage.use_stderr() => Err(Failure::Rendered(usage.to_string())),
        Err(help) => terminal::written(help.print()),
    }
}

/// Read from the raw arguments, since a usage error leaves no parsed ones.
fn asks_for_json() -> bool {
    let mut flags = env::args_os().take_while(|argument| argument != "--");
    flags.any(|flag| flag == "--json" || flag.as_encoded_bytes().starts_with(b"--json="))
}
