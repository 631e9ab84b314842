//! `smsched predict`.

mod answer;
mod charts;
mod detail;
mod json;
mod output;
mod text;

use std::ops::ControlFlow;
use std::path::PathBuf;

use smsched_sim::{
    Finding, Options, Prediction, Ranges, Scenario, Time, Verdict, Warning, WarningKind,
    phase_warnings, simulate_watched,
};

use crate::failure::{Failure, Result};
use crate::goal::{GoalArgs, require_deadline};
use crate::progress::Progress;
use crate::source::{Loaded, ScenarioArgs};
use crate::{summary, terminal};
use answer::Answer;

/// Simulate a scenario: each task's latency, its causes, and the bulk work's throughput
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched predict --example overrun --out out\n  \
    smsched predict mine.toml --device rtx-4090 --check --deadline 2ms --margin 10%")]
pub(crate) struct Args {
    #[command(flatten)]
    source: ScenarioArgs,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Exit with 1 unless the run shows that each task keeps its deadline at the percentile
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    goal: GoalArgs,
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

impl Args {
    fn has_goal(&self) -> bool {
        self.check || self.goal.is_stated()
    }
}

pub(crate) fn run(args: &Args) -> Result {
    let mut loaded = args.source.load()?;
    args.goal.set_deadlines(&mut loaded.scenario)?;
    if args.check {
        require_deadline(&loaded.scenario, "check")?;
    }
    let folder = args
        .out
        .as_deref()
        .map(|path| output::open(path, args.force, &loaded.scenario))
        .transpose()?;
    let mut answer = predict(loaded, args)?;
    let written = folder
        .map(|folder| output::write(&folder, &args.source, &mut answer))
        .transpose()?;

    if args.json {
        terminal::print_json(&json::answer(&answer))?;
    } else {
        terminal::print(text::answer(&answer, args.has_goal()))?;
        terminal::warn(&answer.warnings);
        written.iter().for_each(terminal::note);
    }
    if args.check && !answer.verdict.is_met() {
        let lines = (answer.verdict.failures()).map(|reason| format!("check failed: {reason}"));
        return Err(Failure::GoalNotMet(Vec::from_iter(lines).join("\n")));
    }
    Ok(())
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

    let goal = args.goal.goal();
    let verdict = prediction.check(scenario, &goal);
    let mut warnings = prediction.warnings.clone();
    if args.has_goal() {
        // They are about p99 or p99.9, whose need of jobs is not the goal's.
        warnings.retain(|warning| warning.kind != WarningKind::FewJobs);
        warnings.extend(few_jobs(args, scenario, &prediction, &verdict));
    }
    warnings.extend(ranges.warnings(scenario));
    let warnings = (warnings.into_iter().chain(phase).map(|it| it.message)).collect();
    Ok(Answer {
        loaded,
        options,
        prediction,
        ranges,
        goal,
        verdict,
        warnings,
    })
}

/// A warning for each urgent task with too few jobs for the goal, unless the check fails for that.
fn few_jobs(
    args: &Args,
    scenario: &Scenario,
    prediction: &Prediction,
    verdict: &Verdict,
) -> Vec<Warning> {
    let fails_for_it = |task: usize| {
        let mut findings = verdict.tasks.iter().filter(|it| it.task == task);
        args.check && findings.any(|it| matches!(it.finding, Finding::NoJobs | Finding::TooFewJobs))
    };
    let released = prediction.run.jobs_by_task(scenario);
    (scenario.tasks.iter().enumerate())
        .filter(|(index, task)| !summary::is_bulk(task) && !fails_for_it(*index))
        .filter_map(|(index, task)| args.goal.goal().few_jobs(task, released[index].len()))
        .collect()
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
