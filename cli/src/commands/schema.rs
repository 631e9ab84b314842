//! `smsched schema`.

use crate::failure::Result;
use crate::terminal;

/// Print the JSON Schema of scenario files, for an editor to check and complete them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  smsched schema > scenario.schema.json")]
pub(crate) struct Args;

pub(crate) fn run(_: &Args) -> Result {
    terminal::print(smsched_sim::SCENARIO_SCHEMA)
}
