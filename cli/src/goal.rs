//! The options that say what a scenario must reach, which `predict` and `tune` share.

use std::collections::BTreeSet;

use smsched_sim::{Goal, Scenario, Task, Time};

use crate::table::task_names;
use crate::{Error, Loaded, Result, limits};

/// What a scenario must reach.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct GoalOptions {
    /// The percentile to hold to the deadlines, such as `99.9` or `max` [default: 99]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P",
        value_parser = crate::parse::percentile))]
    pub percentile: Option<f64>,
    /// Replace every deadline, or with `TASK=TIME` one task's. It may be given several times
    #[cfg_attr(feature = "cli", arg(long, value_name = "[TASK=]TIME", allow_hyphen_values = true,
        value_parser = crate::parse::deadline))]
    pub deadline: Vec<Deadline>,
    /// By how much a predicted latency may be too low, such as `10%` [default: none for predict,
    /// and by its range for tune]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = crate::parse::share))]
    pub margin: Option<f64>,
}

/// A deadline that replaces the scenario's.
#[derive(Clone, Debug)]
pub struct Deadline {
    task: Option<String>,
    time: Time,
}

impl Deadline {
    /// With no `task`, it goes to those that have a deadline, or where none has, to the periodic ones
    /// and to each pipeline's last.
    pub fn new(task: Option<&str>, time: Time) -> Result<Self> {
        if time == Time::ZERO {
            return Err(Error::input("a deadline must be above zero"));
        }
        let task = task.map(String::from);
        Ok(Self { task, time })
    }
}

impl GoalOptions {
    pub(crate) fn goal(&self) -> Result<Goal> {
        limits::check("margin", self.margin, limits::SHARE)?;
        let goal = Goal::at(limits::percentile(self.percentile)?);
        Ok(goal.with_margin(self.margin.unwrap_or(0.0)))
    }

    /// Whether any of these was given.
    pub(crate) fn is_stated(&self) -> bool {
        self.percentile.is_some() || self.margin.is_some() || !self.deadline.is_empty()
    }
}

pub(crate) fn set_deadlines(deadlines: &[Deadline], input: &mut Loaded) -> Result {
    let scenario = &mut input.scenario;
    // As with `import --deadline`, though a traced background may have a period too.
    let urgent = input.is_imported.then(|| scenario.tasks[0].name.clone());
    // One for a task holds against one for all, in whatever order they are given.
    let (named, general): (Vec<_>, Vec<_>) = deadlines.iter().partition(|it| it.task.is_some());
    for Deadline { task: name, time } in general.into_iter().chain(named) {
        let any_has_one = scenario.tasks.iter().any(|task| task.deadline.is_some());
        let followed = BTreeSet::from_iter(scenario.tasks.iter().flat_map(|it| it.after.clone()));
        let is_meant = |task: &Task| match name.as_ref().or(urgent.as_ref()) {
            Some(name) => task.name == *name,
            None if any_has_one => task.deadline.is_some(),
            None => !task.is_background() && !followed.contains(&task.name),
        };
        if !scenario.tasks.iter().any(is_meant) {
            return Err(Error::input(format_args!(
                "`--deadline` fits no task; write `TASK=TIME`, with one of: {}",
                task_names(scenario)
            )));
        }
        for task in scenario.tasks.iter_mut().filter(|task| is_meant(task)) {
            task.deadline = Some(*time);
        }
    }
    Ok(())
}

/// Fails where no task has a deadline to `purpose`, such as "check".
pub(crate) fn require_deadline(scenario: &Scenario, purpose: &str) -> Result {
    if scenario.tasks.iter().any(|task| task.deadline.is_some()) {
        return Ok(());
    }
    Err(Error::input(format_args!(
        "there is no deadline to {purpose}; give a task a `deadline`, or pass `--deadline TIME`"
    )))
}
