//! `smsched sweep`.

mod output;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::Serialize;
use smsched_sim::{Options, Ranges, Scenario, simulate};
use smsched_tune::{Quantity, Reference, Remedy, SweepPoint, vary};

use super::seeded;
use crate::answer::add_new;
use crate::files::{Existing, Folder};
use crate::goal::{Deadline, set_deadlines};
use crate::json::is_no_fault;
use crate::outcome::{doubts, main_task};
use crate::verifier::Verifier;
use crate::watcher::Progress;
use crate::{Answer, Error, Input, Loaded, Result, Watcher, limits};

const CSV: &str = "sweep.csv";
const CHART: &str = "sweep.png";
const USUAL_POINTS: u16 = 16;

/// The options of [`sweep`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct SweepOptions {
    /// The scenario.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub input: Input,
    /// A key of the file, such as `kernel.bulk.grid`; or a remedy, which keeps the bulk work whole:
    /// chunks, grid-cap, shorter-blocks, occupancy-cap or partition
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEY"))]
    pub vary: String,
    /// The values, such as `256,512` or `50us,1ms`
    #[cfg_attr(feature = "cli", arg(long, value_name = "VALUE,...", value_delimiter = ',',
        allow_hyphen_values = true, required_unless_present = "from",
        conflicts_with_all = ["from", "to", "points", "log"]))]
    pub values: Vec<Quantity>,
    /// The first value of a range
    #[cfg_attr(
        feature = "cli",
        arg(
            long,
            value_name = "VALUE",
            allow_hyphen_values = true,
            requires = "to"
        )
    )]
    pub from: Option<Quantity>,
    /// Its last value
    #[cfg_attr(
        feature = "cli",
        arg(
            long,
            value_name = "VALUE",
            allow_hyphen_values = true,
            requires = "from"
        )
    )]
    pub to: Option<Quantity>,
    /// How many values the range has [default: 16]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N",
        value_parser = clap::value_parser!(u16).range(limits::POINTS)))]
    pub points: Option<u16>,
    /// Space them at equal ratios, instead of equal steps
    #[cfg_attr(feature = "cli", arg(long))]
    pub log: bool,
    /// The percentile of the latency to show, such as `99.9` or `max` [default: 99]
    #[cfg_attr(feature = "cli", arg(long, value_name = "P",
        value_parser = crate::parse::percentile))]
    pub percentile: Option<f64>,
    /// Replace every deadline, or with `TASK=TIME` one task's. It may be given several times
    #[cfg_attr(feature = "cli", arg(long, value_name = "[TASK=]TIME", allow_hyphen_values = true,
        value_parser = crate::parse::deadline))]
    pub deadline: Vec<Deadline>,
    /// The seed of every random draw [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Run each value on the GPU too
    #[cfg_attr(feature = "cli", arg(long))]
    pub verify: bool,
    /// Write sweep.csv and sweep.png into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
    /// Let --out replace a sweep that was measured
    #[cfg_attr(feature = "cli", arg(long, requires = "out"))]
    pub force: bool,
}

impl SweepOptions {
    fn scenarios(&self, loaded: &Loaded) -> Result<Vec<(Quantity, Scenario)>> {
        limits::check("points", self.points, limits::POINTS)?;
        let points = self.points.unwrap_or(USUAL_POINTS).into();
        let values = match (self.from, self.to, &self.values[..]) {
            (Some(from), Some(to), []) => from.range(to, points, self.log).map_err(Error::input)?,
            (None, None, [_, ..]) => self.values.clone(),
            _ => return Err(Error::input("give either `values`, or `from` and `to`")),
        };
        let varied = |value| match vary(&loaded.scenario, &loaded.device, &self.vary, value) {
            Ok(scenario) => Ok((value, scenario)),
            Err(error) => Err(Error::input(format_args!(
                "with the value {value}: {error}"
            ))),
        };
        values.into_iter().map(varied).collect()
    }
}

/// The answer of [`sweep`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Swept {
    /// The key or the remedy that was varied.
    pub key: String,
    /// The percentile of the points' latencies.
    pub percentile: f64,
    /// What each value gave.
    #[serde(serialize_with = "output::points")]
    pub points: Vec<SweepPoint>,
    /// What was varied.
    #[serde(skip)]
    pub input: Loaded,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "is_no_fault")]
    error: Option<Error>,
    #[serde(skip)]
    written: Option<String>,
}

impl Swept {
    /// Latency and throughput against the value, as a PNG.
    pub fn chart(&self) -> Vec<u8> {
        smsched_reports::sweep_chart(&self.key, self.percentile, &self.points)
    }
}

impl Answer for Swept {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        self.error.clone().map_or(Ok(()), Err)
    }
}

/// Varies one number of a scenario, and gives latency and throughput for each value.
///
/// Where `verify` fails or is stopped on the way, the answer holds what was measured, and its
/// [`outcome`](Answer::outcome) is the error.
pub fn sweep(options: &SweepOptions, watcher: &dyn Watcher) -> Result<Swept> {
    let (percentile, model) = (
        limits::percentile(options.percentile)?,
        seeded(options.seed),
    );
    let mut loaded = options.input.load(watcher)?;
    set_deadlines(&options.deadline, &mut loaded)?;
    let scenarios = options.scenarios(&loaded)?;
    let open = || Verifier::open(&loaded.device, model.seed, percentile, watcher);
    let verifier = options.verify.then(open).transpose()?;
    let existing = Existing::replace_if(options.force);
    let folder = Folder::claimed(&options.out, existing, &[CSV, CHART])?;
    let (mut points, mut warnings) = predict(&loaded, &scenarios, &model, percentile, watcher)?;
    warnings.extend(unsplit(&options.vary, &loaded.scenario, &scenarios));
    let measured = verifier.map_or(Ok(()), |mut verifier| {
        let (reference, _) = verifier.reference(&loaded.scenario)?;
        for (point, (_, scenario)) in points.iter_mut().zip(&scenarios) {
            point.measured = Some(verifier.outcome(&reference, scenario)?);
        }
        warnings.append(&mut verifier.warnings);
        Ok(())
    });

    let mut answer = Swept {
        key: options.vary.clone(),
        percentile,
        points,
        input: loaded,
        warnings,
        error: measured.err(),
        written: None,
    };
    if let Some(folder) = folder {
        folder.write(CSV, output::csv(&answer.points))?;
        folder.write(CHART, answer.chart())?;
        answer.written = Some(folder.commit(|_| false)?);
    }
    Ok(answer)
}

/// A warning of the chunk sizes that split no launch, whose rows would pass for joined launches.
fn unsplit(key: &str, given: &Scenario, scenarios: &[(Quantity, Scenario)]) -> Option<String> {
    let is_chunks = matches!(key.split('.').next()?.parse(), Ok(Remedy::Chunks));
    let same = scenarios.iter().filter(|(_, it)| is_chunks && it == given);
    let values = Vec::from_iter(same.map(|(value, _)| value.to_string())).join(", ");
    (!values.is_empty()).then(|| format!(
        "with {values} the scenario is as it was, since no launch in it has more blocks. Launches are split and never joined"
    ))
}

/// The model's points, and its doubts about the unchanged scenario and about the values.
fn predict(
    loaded: &Loaded,
    scenarios: &[(Quantity, Scenario)],
    model: &Options,
    percentile: f64,
    watcher: &dyn Watcher,
) -> Result<(Vec<SweepPoint>, Vec<String>)> {
    let (progress, done) = (Progress::new(watcher, "simulating"), AtomicUsize::new(0));
    let run = |scenario: &Scenario| {
        watcher.proceed()?;
        let prediction = simulate(scenario, &loaded.device, model);
        progress.set((done.fetch_add(1, Relaxed) + 1) as f64 / (scenarios.len() + 1) as f64);
        prediction.map_err(|error| loaded.failure(&error))
    };
    let unchanged = run(&loaded.scenario)?;
    let reference = Reference::new(&loaded.scenario, &loaded.device, &unchanged.run);
    let point = |(value, scenario): &(Quantity, Scenario)| {
        let prediction = run(scenario)?;
        let ranges = Ranges::new(scenario, &loaded.device, model, &prediction)
            .map_err(|error| loaded.failure(&error))?;
        let outcome = reference.outcome(scenario, &prediction.run, percentile);
        let outcome = outcome.with_ranges(&ranges, percentile);
        Ok(SweepPoint::new(
            *value,
            outcome.with_objection(scenario, &prediction),
        ))
    };
    let points: Vec<SweepPoint> = scenarios.par_iter().map(point).collect::<Result<_>>()?;

    let of_values = scenarios
        .iter()
        .flat_map(|(_, it)| it.check(&loaded.device));
    let mut warnings = unchanged.warnings;
    add_new(&mut warnings, of_values.flatten());
    let fewest_jobs = (points.iter().zip(scenarios))
        .min_by_key(|(it, _)| main_task(&it.predicted).map(|it| it.jobs));
    let doubts = fewest_jobs
        .map(|(it, (_, scenario))| doubts(&warnings, scenario, &it.predicted, percentile));
    let objection = |it: &SweepPoint| {
        let objection = it.predicted.objection.as_ref()?;
        Some(format!("with the value {}: {objection}", it.value))
    };
    let doubts = doubts
        .into_iter()
        .flatten()
        .chain(points.iter().filter_map(objection))
        .collect();
    Ok((points, doubts))
}
