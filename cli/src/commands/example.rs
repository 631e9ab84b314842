//! `smsched example`.

use serde_json::json;

use crate::built_in::{self, EXAMPLES};
use crate::failure::Result;
use crate::table::Table;
use crate::terminal;

/// List the built-in scenarios, or print one to start your own from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  smsched example overrun > mine.toml")]
pub(crate) struct Args {
    /// The scenario to print
    name: Option<String>,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let Some(name) = &args.name else {
        return list(args.json);
    };
    let example = built_in::find(name)?;
    if args.json {
        return terminal::print_json(
            &json!({"name": example.name, "summary": example.summary(), "toml": example.text}),
        );
    }
    terminal::print(example.text)
}

fn list(as_json: bool) -> Result {
    if as_json {
        let entries = EXAMPLES
            .iter()
            .map(|example| json!({"name": example.name, "summary": example.summary()}));
        return terminal::print_json(&json!({"examples": Vec::from_iter(entries)}));
    }
    let mut table = Table::new(&["name", "what it shows"]);
    for example in EXAMPLES {
        table.row([example.name, example.summary()]);
    }
    terminal::print(format_args!(
        "{table}\n\nPrint one with `smsched example NAME`, or run it with `smsched predict --example NAME`."
    ))
}
