//! The `smsched` program.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    smsched::program::run(env::args_os().collect(), env::current_exe().ok()).into()
}
