//! `smsched completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::commands::Cli;
use crate::failure::Result;
use crate::terminal;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  smsched completions bash > smsched.bash")]
pub(crate) struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(args: &Args) -> Result {
    // clap_complete panics where a write fails, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "smsched", &mut script);
    terminal::print(String::from_utf8_lossy(&script))
}
