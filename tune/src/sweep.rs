//! Scenarios that differ in one number.

mod key;
mod quantity;

use smsched_sim::{Device, Scenario};

pub use self::quantity::Quantity;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::wording::{quoted, suggestion};
use crate::{Error, Outcome, Remedy};

/// One value of a sweep, and what it gave.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SweepPoint {
    /// The value.
    pub value: Quantity,
    /// What the model gave.
    pub predicted: Outcome,
    /// What a GPU gave, for a caller that has one to fill in.
    pub measured: Option<Outcome>,
}

impl SweepPoint {
    /// A point that has not been measured.
    pub fn new(value: Quantity, predicted: Outcome) -> Self {
        Self {
            value,
            predicted,
            measured: None,
        }
    }
}

/// The scenario with one number set to `value`.
///
/// `key` is a dotted path in the scenario's file, such as `kernel.bulk.grid` or
/// `task.control.steps.0.repeat`. Or it is a remedy's number, which keeps the bulk work whole:
/// `partition`, or `chunks`, `grid-cap`, `shorter-blocks` or `occupancy-cap`, each for all bulk
/// kernels or, as in `chunks.bulk`, for one.
///
/// # Errors
/// The key names no number, or the scenario cannot have that value on this device.
pub fn vary(
    scenario: &Scenario,
    device: &Device,
    key: &str,
    value: Quantity,
) -> Result<Scenario, Error> {
    scenario.check(device)?;
    let key = key.trim();
    let (head, kernel) = (key.split_once('.')).map_or((key, None), |(head, it)| (head, Some(it)));
    let varied = match head.parse() {
        // These also name tables of the file.
        Ok(Remedy::Partition | Remedy::Host) if kernel.is_some() => key::set(scenario, key, value),
        Ok(remedy) => with_remedy(scenario, device, remedy, kernel, value),
        Err(_) => key::set(scenario, key, value),
    }?;
    varied.check(device)?;
    Ok(varied)
}

fn with_remedy(
    scenario: &Scenario,
    device: &Device,
    remedy: Remedy,
    kernel: Option<&str>,
    value: Quantity,
) -> Result<Scenario, Error> {
    let change = remedy.numbered().ok_or_else(|| {
        Error::Invalid(format!(
            "`{remedy}` has no one number; vary a key of the file, such as `stream.NAME.priority`, `kernel.NAME.carveout` or `host.connections`"
        ))
    })?;
    let problem = Problem::new(scenario, device, None, |_| 1.0);
    let bulk = match remedy {
        Remedy::Partition => problem.narrow(&problem.bulk, |_| true, ""),
        Remedy::Chunks | Remedy::ShorterBlocks => problem.divisible(),
        _ => problem.changeable(),
    };
    let unavailable = |why: String| Error::Invalid(format!("`{remedy}` is unavailable: {why}"));
    let bulk = bulk.map_err(unavailable)?;
    let mut kernels: Vec<usize> = bulk.iter().map(|bulk| bulk.kernel).collect();
    if let Some(name) = kernel {
        let names: Vec<&str> = kernels
            .iter()
            .map(|it| &*problem.kernel(*it).name)
            .collect();
        kernels.retain(|it| problem.kernel(*it).name == name);
        if kernels.is_empty() {
            let (advice, name) = (suggestion(name, &names), quoted(name));
            return Err(Error::Invalid(format!(
                "`{remedy}` can change no bulk kernel {name}; {advice}"
            )));
        }
    }
    let count = value.count().ok_or_else(|| {
        Error::Invalid(format!(
            "`{remedy}` takes a whole number from 1, not {value}"
        ))
    })?;
    let mut changes = kernels.iter().map(|&kernel| change(kernel, count));
    let plan = Plan::from_iter(changes.clone());
    match changes.find_map(|it| it.edit().obstacle(&problem)) {
        Some(why) => Err(unavailable(why)),
        None => Ok(plan.apply(&problem)),
    }
}
