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
    Bounds, Finding, Options, Prediction, Ranges, Time, WarningKind, phase_warnings,
    simulate_watched,
};

pub use self::answer::Predicted;
use super::seeded;
use crate::goal::{require_deadline, set_deadlines};
use crate::watcher::Progress;
use crate::{Activity, GoalOptions, Input, Loaded, Result, Watcher};

/// The options of [`predict`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct PredictOptions {
    /// The scenario.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub input: Input,
    /// The seed of every random draw [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Exit with 1 unless the run shows that each task keeps its deadline at the percentile
    #[cfg_attr(feature = "cli", arg(long))]
    pub check: bool,
    /// What the verdict asks of it.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub goal: GoalOptions,
    /// Hold each task's worst-case bound to its deadline, in place of a percentile
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "percentile"))]
    pub bound: bool,
    /// Follow every contending block by itself, which is slower
    #[cfg_attr(feature = "cli", arg(long))]
    pub exact: bool,
    /// Write CSV files, charts and a Perfetto trace into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
    /// Let --out replace a recording that is not a prediction
    #[cfg_attr(feature = "cli", arg(long, requires = "out"))]
    pub force: bool,
}

/// Simulates a scenario: each task's latency, its causes, and the bulk work's throughput.
pub fn predict(options: &PredictOptions, watcher: &dyn Watcher) -> Result<Predicted> {
    let goal = options.goal.goal()?;
    let mut input = options.input.load(watcher)?;
    set_deadlines(&options.goal.deadline, &mut input)?;
    let (scenario, device) = (&input.scenario, &input.device);
    if options.check {
        require_deadline(scenario, "check")?;
    }
    let open = |path| output::open(path, options.force, scenario);
    let folder = options.out.as_deref().map(open).transpose()?;

    let mut model = seeded(options.seed);
    model.exact = options.exact;
    let prediction = simulate_until(&input, &model, Time::MAX, "simulating", watcher)?;
    let mut trying = Activity::new("trying other phases and demands");
    trying.has_share = false;
    let trying = Progress::of(watcher, trying);
    let phase = phase_warnings(scenario, device, &model, &prediction);
    let ranges = Ranges::new(scenario, device, &model, &prediction)
        .map_err(|error| input.failure(&error))?;
    drop(trying);

    let mut answer = Predicted {
        verdict: match options.bound {
            true => Bounds::of(scenario, device)
                .map_err(|it| input.failure(&it))?
                .check(scenario, &goal),
            false => prediction.check(scenario, &goal),
        },
        input,
        prediction,
        ranges,
        goal,
        model,
        is_checked: options.check,
        has_goal: options.check || options.bound || options.goal.is_stated(),
        warnings: Vec::new(),
        written: None,
    };
    answer.warnings = warnings(&answer);
    answer
        .warnings
        .extend(phase.into_iter().map(|it| it.message));
    if let Some(folder) = folder {
        answer.written = Some(output::write(
            &folder,
            &options.input,
            &mut answer,
            watcher,
        )?);
    }
    Ok(answer)
}

/// The doubts about the run and its ranges.
fn warnings(answer: &Predicted) -> Vec<String> {
    let (scenario, mut warnings) = (&answer.input.scenario, answer.prediction.warnings.clone());
    if answer.has_goal {
        // They are about p99 or p99.9, whose need of jobs is not the goal's.
        warnings.retain(|warning| warning.kind != WarningKind::FewJobs);
        let fails_for_it = |task: usize| {
            let finding = answer.verdict_on(task).map(|it| it.finding);
            answer.is_checked && matches!(finding, Some(Finding::NoJobs | Finding::TooFewJobs))
        };
        let released = answer.prediction.run.jobs_by_task(scenario);
        let few_jobs = (scenario.tasks.iter().enumerate())
            .filter(|(index, task)| !task.is_background() && !fails_for_it(*index))
            .filter_map(|(index, task)| answer.goal.few_jobs(task, released[index].len()));
        warnings.extend(few_jobs);
    }
    warnings.extend(answer.ranges.warnings(scenario));
    warnings.into_iter().map(|it| it.message).collect()
}

/// Simulates, and stops some time after `end`.
fn simulate_until(
    input: &Loaded,
    model: &Options,
    end: Time,
    activity: &'static str,
    watcher: &dyn Watcher,
) -> Result<Prediction> {
    let last_share = end.ratio(input.scenario.duration);
    let progress = Progress::new(watcher, activity);
    let mut watch = |share: f64| match share > last_share {
        true => ControlFlow::Break(()),
        false => progress.step(share / last_share.min(1.0)),
    };
    let prediction = simulate_watched(&input.scenario, &input.device, model, &mut watch);
    watcher.proceed()?;
    prediction.map_err(|error| input.failure(&error))
}
