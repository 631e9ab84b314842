//! The flags that say what a scenario must reach, which `predict` and `tune` share.

use smsched_sim::{Goal, Scenario, Task, Time};

use crate::failure::{Failure, Result};
use crate::percentile;
use crate::table::short_name;

#[derive(clap::Args)]
pub(crate) struct GoalArgs {
    /// The percentile to hold to the deadlines, such as `99.9` or `max` [default: 99]
    #[arg(long, value_name = "P", value_parser = percentile::parse)]
    percentile: Option<f64>,
    /// Replace every deadline, or with `TASK=TIME` one task's. It may be given several times
    #[arg(long, value_name = "[TASK=]TIME", allow_hyphen_values = true, value_parser = parse_deadline)]
    deadline: Vec<Deadline>,
    /// By how much a predicted latency may be too low, such as `10%` [default: none for predict,
    /// and by its range for tune]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = parse_percent)]
    pub(crate) margin: Option<f64>,
}

#[derive(Clone)]
struct Deadline {
    task: Option<String>,
    time: Time,
}

impl GoalArgs {
    pub(crate) fn goal(&self) -> Goal {
        let goal = self.percentile.map_or_else(Goal::default, Goal::at);
        goal.with_margin(self.margin.unwrap_or(0.0))
    }

    /// Whether any of these flags was given.
    pub(crate) fn is_stated(&self) -> bool {
        self.percentile.is_some() || self.margin.is_some() || !self.deadline.is_empty()
    }

    /// A time alone goes to the tasks that have a deadline, or where none has, to the periodic ones.
    pub(crate) fn set_deadlines(&self, scenario: &mut Scenario) -> Result {
        for Deadline { task: name, time } in &self.deadline {
            let any_has_one = scenario.tasks.iter().any(|task| task.deadline.is_some());
            let is_meant = |task: &Task| match name {
                Some(name) => task.name == *name,
                None if any_has_one => task.deadline.is_some(),
                None => task.period.is_some(),
            };
            if !scenario.tasks.iter().any(is_meant) {
                let names = scenario.tasks.iter().take(12);
                let names = Vec::from_iter(names.map(|task| short_name(&task.name)));
                return Err(Failure::input(format_args!(
                    "`--deadline` fits no task; write `TASK=TIME`, with one of: {}",
                    names.join(", ")
                )));
            }
            for task in scenario.tasks.iter_mut().filter(|task| is_meant(task)) {
                task.deadline = Some(*time);
            }
        }
        Ok(())
    }
}

/// Fails where no task has a deadline to `purpose`, such as "check".
pub(crate) fn require_deadline(scenario: &Scenario, purpose: &str) -> Result {
    if scenario.tasks.iter().any(|task| task.deadline.is_some()) {
        return Ok(());
    }
    Err(Failure::input(format_args!(
        "there is no deadline to {purpose}; give a task a `deadline`, or pass `--deadline TIME`"
    )))
}

fn parse_deadline(text: &str) -> Result<Deadline, String> {
    let (task, time) = text
        .rsplit_once('=')
        .map_or((None, text), |(task, it)| (Some(task), it));
    match time.parse::<Time>().map_err(|error| error.to_string())? {
        Time::ZERO => Err("a deadline must be above zero".into()),
        time => Ok(Deadline {
            task: task.map(|name| name.trim().into()),
            time,
        }),
    }
}

/// The sign is required, since `0.5` could mean either of two things.
pub(crate) fn parse_percent(text: &str) -> Result<f64, String> {
    let text = text.trim().replace(',', ".");
    let number = text.strip_suffix('%').or((text == "0").then_some("0"));
    match number.and_then(|it| it.trim().parse::<f64>().ok()) {
        Some(percent) if (0.0..=100.0).contains(&percent) => Ok(percent / 100.0),
        _ => Err("expected a percentage from 0% to 100%, with its sign, such as `5%`".into()),
    }
}
