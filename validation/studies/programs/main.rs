//! Holds the model and the tuner to real programs that `traces/pytorch/record.py` measured.

mod choices;
mod errors;
mod runs;

use std::path::PathBuf;

use clap::Parser;

use runs::{Folder, Result, Run};

/// Predict real programs side by side from each one's trace alone, and compare that with a GPU
#[derive(Parser)]
struct Args {
    /// Such as traces/pytorch/set-aside
    folder: PathBuf,
    /// A Nsight Compute CSV; may be repeated
    #[arg(long, value_name = "CSV")]
    ncu: Vec<PathBuf>,
    /// Only the runs with one of these in "URGENT,BULK,CHANGE"
    #[arg(long, value_name = "TEXT", num_args = 1..)]
    only: Vec<String>,
    /// The urgent jobs to simulate of each run
    #[arg(long, value_name = "N", default_value_t = 80)]
    jobs: u64,
    /// Leave the ranges out, which take further runs
    #[arg(long)]
    no_ranges: bool,
    /// Judge the tuner's chunk sizes instead
    #[arg(long)]
    choices: bool,
    /// Before it chooses, give the tuner up to so many of the timings that it asks for
    #[arg(long, value_name = "N", default_value_t = 0, requires = "choices")]
    timings: usize,
    /// Draw the median latencies into this file
    #[arg(long, value_name = "PNG", conflicts_with = "choices")]
    chart: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let folder = Folder::read(&args.folder, &args.ncu)?;
    let is_wanted = |(label, _): &(String, &Run)| {
        args.only.is_empty() || args.only.iter().any(|text| label.contains(text))
    };
    let pairs = folder.runs.iter().filter_map(|run| {
        let (urgent, bulk) = run.urgent.as_ref().zip(run.bulk.as_ref())?;
        Some((format!("{urgent},{bulk},{}", run.change), run))
    });
    let pairs = Vec::from_iter(pairs.filter(is_wanted).filter(|it| !it.1.is_repeat));
    match args.choices {
        true => choices::report(&folder, &pairs, &args),
        false => errors::report(&folder, &pairs, &args),
    }
}
