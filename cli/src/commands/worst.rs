//! `smsched worst`.

mod views;

use std::path::PathBuf;

use smsched_reports::breakdown_chart;
use smsched_sim::{Bound, Bounds, Options, WorstSchedule, simulate, worst_schedule};

use super::seeded;
use crate::files::{Existing, Folder, ScenarioFile};
use crate::watcher::Progress;
use crate::{Answer, Error, Input, Loaded, Result, Watcher, summary};

const SCENARIO: ScenarioFile = ScenarioFile("worst");
const CHART: &str = "worst.png";

/// The options of [`worst`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct WorstOptions {
    /// The scenario.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub input: Input,
    /// Only this task [default: all but bulk work; the files are those of the most urgent]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub task: Option<String>,
    /// The seed of the search [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Write the worst schedule as worst.toml, and its chart, into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
}

/// The answer of [`worst`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Worst {
    /// What was analysed.
    pub input: Loaded,
    /// The tasks that were asked for, the most urgent first. There is at least one.
    pub tasks: Vec<WorstCase>,
    warnings: Vec<String>,
    written: Option<String>,
}

/// One task's worst case, from above and from below.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorstCase {
    /// Its index in the scenario.
    pub task: usize,
    /// Its bound, or why it has none.
    pub bound: std::result::Result<Bound, String>,
    /// The worst schedule that the search found.
    pub found: WorstSchedule,
}

impl Worst {
    /// Where the time goes in the first task's worst schedule, as a PNG.
    pub fn chart(&self) -> Result<Vec<u8>> {
        let WorstCase { task, found, .. } = &self.tasks[0];
        let replay = simulate(&found.scenario, &self.input.device, &Options::default());
        Ok(breakdown_chart(
            &found.scenario,
            &replay.map_err(Error::input)?,
            *task,
        ))
    }
}

impl Answer for Worst {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }
}

/// Bounds each task's latency, and searches for the worst schedule.
pub fn worst(options: &WorstOptions, watcher: &dyn Watcher) -> Result<Worst> {
    let input = options.input.load(watcher)?;
    let (scenario, device) = (&input.scenario, &input.device);
    let mut tasks = summary::by_urgency(scenario);
    match &options.task {
        Some(name) => tasks = vec![input.task(name)?],
        None if scenario.tasks.iter().all(|it| it.is_background()) => {}
        None => tasks.retain(|&it| !scenario.tasks[it].is_background()),
    }
    let folder = Folder::claimed(&options.out, Existing::Refuse, &[CHART])?;
    if let Some(folder) = &folder {
        SCENARIO.claim(folder, &options.input, &input)?;
    }
    let bounds = Bounds::of(scenario, device).map_err(|it| input.failure(&it))?;
    let (progress, mut cases) = (Progress::new(watcher, "searching"), Vec::new());
    for (done, &task) in tasks.iter().enumerate() {
        let bound = bounds.tasks[task].clone();
        let mut watch = |share| progress.step((done as f64 + share) / tasks.len() as f64);
        let found = worst_schedule(
            scenario,
            device,
            (task, bound.as_ref().ok()),
            seeded(options.seed).seed,
            &mut watch,
        );
        watcher.proceed()?;
        cases.push(WorstCase {
            task,
            bound,
            found: found.map_err(|it| input.failure(&it))?,
        });
    }
    drop(progress);
    let mut answer = Worst {
        warnings: input.warnings()?,
        input,
        tasks: cases,
        written: None,
    };
    if let Some(folder) = folder {
        let WorstCase { task, found, .. } = &answer.tasks[0];
        let name = &found.scenario.tasks[*task].name;
        let head = format!(
            "The worst schedule that was found for task `{name}`: {}.",
            found.latency
        );
        SCENARIO.write(&folder, &answer.input, found.scenario.clone(), head)?;
        folder.write(CHART, answer.chart()?)?;
        answer.written = Some(folder.commit(|it| it == SCENARIO.profile())?);
    }
    Ok(answer)
}
