//! The commands, one module each.

mod calibrate;
mod completions;
mod example;
mod import;
mod inspect;
mod measure;
mod occupancy;
mod predict;
mod schema;
mod sweep;
mod tune;
mod validate;

use clap::{Parser, Subcommand};

use crate::failure::Result;

/// Predicts, explains and fixes the latency of a real-time CUDA stream beside bulk work.
#[derive(Parser)]
#[command(name = "smsched", version, max_term_width = 100)]
#[command(after_help = "Example:\n  smsched predict --example overrun --out out")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Example(example::Args),
    Predict(predict::Args),
    Tune(tune::Args),
    Sweep(sweep::Args),
    Occupancy(occupancy::Args),
    Validate(validate::Args),
    Measure(measure::Args),
    Calibrate(calibrate::Args),
    Inspect(inspect::Args),
    Import(Box<import::Args>),
    Schema(schema::Args),
    Completions(completions::Args),
}

impl Cli {
    pub(crate) fn run(self) -> Result {
        match self.command {
            Command::Example(args) => example::run(&args),
            Command::Predict(args) => predict::run(&args),
            Command::Tune(args) => tune::run(&args),
            Command::Sweep(args) => sweep::run(&args),
            Command::Occupancy(args) => occupancy::run(&args),
            Command::Validate(args) => validate::run(&args),
            Command::Measure(args) => measure::run(&args),
            Command::Calibrate(args) => calibrate::run(&args),
            Command::Inspect(args) => inspect::run(&args),
            Command::Import(args) => import::run(&args),
            Command::Schema(args) => schema::run(&args),
            Command::Completions(args) => completions::run(&args),
        }
    }
}
