//! The flags that say what `tune` must reach.

use smsched_sim::{Scenario, Task, Time};
use smsched_tune::Settings;

use crate::failure::{Failure, Result};
use crate::percentile;
use crate::table::short_name;

#[derive(clap::Args)]
pub(super) struct Goal {
    /// The percentile to hold to the deadlines, such as `99.9` or `max`
    #[arg(long, value_name = "P", default_value = "99", value_parser = percentile::parse)]
    percentile: f64,
    /// Replace every deadline, or with `TASK=TIME` one task's. It may be given several times
    #[arg(long, value_name = "[TASK=]TIME", allow_hyphen_values = true, value_parser = parse_deadline)]
    deadline: Vec<Deadline>,
    /// The most bulk throughput that may be lost, such as `5%`
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = parse_percent)]
    max_loss: Option<f64>,
    /// By how much a predicted latency may be too low, such as `10%` [default: by its range]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = parse_percent)]
    margin: Option<f64>,
}

#[derive(Clone)]
struct Deadline {
    task: Option<String>,
    time: Time,
}

impl Goal {
    pub(super) fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.percentile, settings.margin) = (self.percentile, self.margin);
        settings.max_loss = self.max_loss.unwrap_or(settings.max_loss);
        settings
    }

    /// A time alone goes to the tasks that have a deadline, or where none has, to the periodic ones.
    pub(super) fn set_deadlines(&self, scenario: &mut Scenario) -> Result {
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
fn parse_percent(text: &str) -> Result<f64, String> {
    let text = text.trim().replace(',', ".");
    let number = text.strip_suffix('%').or((text == "0").then_some("0"));
    match number.and_then(|it| it.trim().parse::<f64>().ok()) {
        Some(percent) if (0.0..=100.0).contains(&percent) => Ok(percent / 100.0),
        _ => Err("expected a percentage from 0% to 100%, with its sign, such as `5%`".into()),
    }
}
