//! `smsched predict`.

mod answer;
mod detail;
mod goal;
mod json;
mod output;
mod text;

use std::ops::ControlFlow;
use std::path::PathBuf;

use smsched_sim::{Options, Prediction, Ranges, Time, phase_warnings, simulate_watched};

use crate::failure::Result;
use crate::progress::Progress;
use crate::source::{Loaded, ScenarioArgs};
use crate::{percentile, terminal};
use answer::Answer;
use goal::Goal;

/// Simulate a scenario: each task's latency, its causes, and the bulk work's throughput
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched predict --example overrun --out out\n  \
    smsched predict mine.toml --device rtx-4090 --check --percentile 99.9")]
pub(crate) struct Args {
    #[command(flatten)]
    source: ScenarioArgs,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Exit with 1 if a task's latency at the percentile is past its deadline
    #[arg(long)]
    check: bool,
    /// The percentile to hold to the deadlines, such as `99.9` or `max` [default: 99]
    #[arg(long, value_name = "P", value_parser = percentile::parse)]
    percentile: Option<f64>,
    /// Follow every contending block by itself, which is slower
    #[arg(long)]
    exact: bool,
    /// Write CSV files, charts and a Perfetto trace into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Let --out replace a recording that is not a prediction
    #[arg(long, requires = "out")]
    force: bool,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let loaded = args.source.load()?;
    let folder = args
        .out
        .as_deref()
        .map(|path| output::open(path, args.force))
        .transpose()?;
    let mut answer = predict(loaded, args)?;
    if args.check && answer.goal.verdicts.is_empty() {
        answer
            .warnings
            .push("--check has nothing to check: no task with a `deadline` ran a job".into());
    }
    let written = folder
        .map(|folder| output::write(&folder, &mut answer))
        .transpose()?;

    if args.json {
        terminal::print_json(&json::answer(&answer))?;
    } else {
        terminal::print(text::answer(
            &answer,
            args.check || args.percentile.is_some(),
        ))?;
        terminal::warn(&answer.warnings);
        written.iter().for_each(terminal::note);
    }
    if args.check {
        answer.goal.require(&answer.loaded.scenario)
    } else {
        Ok(())
    }
}

fn predict(loaded: Loaded, args: &Args) -> Result<Answer> {
    let (scenario, device) = (&loaded.scenario, &loaded.device);
    let mut options = Options::default();
    (options.seed, options.exact) = (args.seed, args.exact);
    let prediction = simulate_until(&loaded, &options, Time::MAX, "simulating")?;

    let waiting = Progress::unmeasured("trying other phases and demands");
    let phase = phase_warnings(scenario, device, &options, &prediction);
    let ranges = Ranges::new(scenario, device, &options, &prediction)
        .map_err(|error| loaded.failure(&error))?;
    drop(waiting);

    let warnings = prediction
        .warnings
        .iter()
        .chain(&phase)
        .map(ToString::to_string)
        .collect();
    let goal = Goal::judge(scenario, &prediction.run, args.percentile.unwrap_or(99.0));
    Ok(Answer {
        loaded,
        options,
        prediction,
        ranges,
        goal,
        warnings,
    })
}

/// Simulates with a progress bar, and stops some time after `end`.
fn simulate_until(
    loaded: &Loaded,
    options: &Options,
    end: Time,
    activity: &'static str,
) -> Result<Prediction> {
    let last_share = end.ratio(loaded.scenario.duration);
    let progress = Progress::new(activity);
    let mut watch = |share: f64| {
        progress.set(share / last_share.min(1.0));
        if share > last_share {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    simulate_watched(&loaded.scenario, &loaded.device, options, &mut watch)
        .map_err(|error| loaded.failure(&error))
}
