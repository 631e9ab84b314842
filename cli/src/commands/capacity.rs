//! `smsched capacity`.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use smsched_reports::capacity_chart;
use smsched_sim::{Goal, LatencyRange, Time};
use smsched_tune::{Capacity, Error as TuneError, Load};

use super::seeded;
use crate::files::{Existing, Folder};
use crate::goal::{require_deadline, set_deadlines};
use crate::summary::{self, rate};
use crate::table::{percentile_heading, short_name};
use crate::watcher::Progress;
use crate::{Answer, Error, GoalOptions, Input, Loaded, Result, Watcher};

const CHART: &str = "capacity.png";

/// The options of [`capacity`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct CapacityOptions {
    /// The scenario.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub input: Input,
    /// The task whose rate is raised, or a stage of that pipeline [default: the most urgent]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub task: Option<String>,
    /// What every task must still reach.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub goal: GoalOptions,
    /// The seed of every random draw [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Write the chart into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
}

/// The answer of [`capacity`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sustained {
    /// What was loaded.
    pub input: Loaded,
    /// The index of the task whose rate was varied.
    pub task: usize,
    /// What the search found.
    pub capacity: Capacity,
    goal: Goal,
    warnings: Vec<String>,
    written: Option<String>,
}

/// Finds the highest rate of a task at which every deadline holds.
pub fn capacity(options: &CapacityOptions, watcher: &dyn Watcher) -> Result<Sustained> {
    let goal = options.goal.goal()?;
    let mut input = options.input.load(watcher)?;
    set_deadlines(&options.goal.deadline, &mut input)?;
    require_deadline(&input.scenario, "keep")?;
    let named = options
        .task
        .as_deref()
        .map(|it| input.task(it))
        .transpose()?;
    let task = named.unwrap_or(summary::by_urgency(&input.scenario)[0]);
    let folder = Folder::claimed(&options.out, Existing::Refuse, &[CHART])?;
    let progress = Progress::new(watcher, "raising the rate");
    let found = smsched_tune::capacity(
        &input.scenario,
        &input.device,
        (task, goal),
        &seeded(options.seed),
        &|it| progress.step(it),
    );
    drop(progress);
    watcher.proceed()?;
    let capacity = found.map_err(|error| match error {
        TuneError::Scenario(error) => input.failure(&error),
        other => Error::input(other),
    })?;
    let mut warnings = input.warnings()?;
    warnings.extend(capacity.doubt().map(|it| format!("at that rate, {it}")));
    let mut answer = Sustained {
        warnings,
        input,
        task,
        capacity,
        goal,
        written: None,
    };
    if let Some(folder) = folder {
        folder.write(CHART, answer.chart())?;
        answer.written = Some(folder.commit(|_| false)?);
    }
    Ok(answer)
}

impl Sustained {
    /// The latency of the task that sets the limit, against the rate, as a PNG.
    pub fn chart(&self) -> Vec<u8> {
        let (limited, tasks) = (self.limited(), &self.input.scenario.tasks);
        let point = |it: &Load| Some((it.rate, it.latencies[limited]?));
        let points = Vec::from_iter(self.capacity.loads.iter().filter_map(point));
        let (names, deadline) = (
            [self.task, limited].map(|it| &*tasks[it].name),
            tasks[limited].deadline,
        );
        capacity_chart(
            names,
            self.goal.percentile,
            &points,
            deadline.unwrap_or_default(),
            self.capacity.jobs_per_second,
        )
    }

    fn failure(&self) -> Option<&(usize, String)> {
        self.capacity.limit()?.failure.as_ref()
    }

    /// The task that fails first if it has a deadline, and else the most urgent.
    fn limited(&self) -> usize {
        let scenario = &self.input.scenario;
        let failing = self
            .failure()
            .map(|it| it.0)
            .filter(|&it| scenario.tasks[it].deadline.is_some());
        failing.unwrap_or(summary::by_urgency(scenario)[0])
    }
}

impl Answer for Sustained {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        match self.capacity.jobs_per_second > 0.0 {
            true => Ok(()),
            false => Err(Error::GoalNotMet(
                "no rate that was tried keeps every deadline".into(),
            )),
        }
    }
}

impl fmt::Display for Sustained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, figure) = (
            short_name(&self.input.scenario.tasks[self.task].name),
            percentile_heading(self.goal.percentile),
        );
        let Capacity {
            jobs_per_second,
            range: [low, high],
            ..
        } = self.capacity;
        if jobs_per_second > 0.0 {
            let period = Time::from_secs_f64(1.0 / jobs_per_second);
            writeln!(
                f,
                "{name} can run {} jobs a second, one every {period}, with each {figure} within its deadline.",
                rate(jobs_per_second)
            )?;
            writeln!(
                f,
                "On a GPU, 9 times in 10, that limit lies from {} to {}.",
                rate(low),
                rate(high)
            )?;
        } else {
            writeln!(
                f,
                "No rate of {name} down to {} a second keeps each {figure} within its deadline. A longer period in the scenario starts the search lower, and `smsched tune` may find a remedy.",
                rate(self.capacity.loads.first().map_or(0.0, |it| it.rate))
            )?;
        }
        match self.capacity.limit().zip(self.failure()) {
            Some((load, (_, why))) => write!(f, "At {} a second, {why}", rate(load.rate)),
            None => f.write_str("No higher rate was tried."),
        }
    }
}

#[derive(Serialize)]
struct SustainedJson<'a> {
    task: &'a str,
    jobs_per_second: f64,
    range_jobs_per_second: [f64; 2],
    percentile: f64,
    limited_task: &'a str,
    limited_by: Option<&'a str>,
    points: Vec<PointJson>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct PointJson {
    jobs_per_second: f64,
    holds: bool,
    latency_ns: Option<u64>,
    range_ns: Option<[u64; 2]>,
}

impl Serialize for Sustained {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (tasks, limited) = (&self.input.scenario.tasks, self.limited());
        let point = |load: &Load| PointJson {
            jobs_per_second: load.rate,
            holds: load.failure.is_none(),
            latency_ns: load.latencies[limited].map(|it| it.estimate.nanos()),
            range_ns: load.latencies[limited]
                .map(|it: LatencyRange| [it.low.nanos(), it.high.nanos()]),
        };
        SustainedJson {
            task: &tasks[self.task].name,
            jobs_per_second: self.capacity.jobs_per_second,
            range_jobs_per_second: self.capacity.range,
            percentile: self.goal.percentile,
            limited_task: &tasks[limited].name,
            limited_by: self.failure().map(|it| &*it.1),
            points: self.capacity.loads.iter().map(point).collect(),
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}
