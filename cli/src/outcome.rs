//! What a changed scenario achieves, as `tune` and `sweep` both measure and print it.

use serde_json::{Map, Value, json};
use smsched_sim::{Detail, Device, Goal, Run, Scenario, Warning, WarningKind};
use smsched_tune::{Outcome, Reference, TaskOutcome};

use crate::bench::Bench;
use crate::failure::Result;
use crate::table::percent;
use crate::{interrupt, summary};

/// Measures changed scenarios against the unchanged one.
pub(crate) struct Verifier<'a> {
    bench: Bench,
    device: &'a Device,
    seed: u64,
    percentile: f64,
    /// The doubts of all runs so far, each once.
    pub(crate) warnings: Vec<String>,
}

impl<'a> Verifier<'a> {
    /// Opens the GPU, so that a machine without one fails before any long work.
    pub(crate) fn open(device: &'a Device, seed: u64, percentile: f64) -> Result<Self> {
        let mut bench = Bench::default();
        bench.gpu()?;
        Ok(Self {
            bench,
            device,
            seed,
            percentile,
            warnings: Vec::new(),
        })
    }

    /// Measures the scenario whose throughput the others' is a share of.
    pub(crate) fn reference(&mut self, scenario: &Scenario) -> Result<(Reference, Outcome)> {
        let run = self.run(scenario)?;
        let reference = Reference::new(scenario, self.device, &run);
        let outcome = reference.outcome(scenario, &run, self.percentile);
        Ok((reference, outcome))
    }

    pub(crate) fn outcome(
        &mut self,
        reference: &Reference,
        scenario: &Scenario,
    ) -> Result<Outcome> {
        Ok(reference.outcome(scenario, &self.run(scenario)?, self.percentile))
    }

    fn run(&mut self, scenario: &Scenario) -> Result<Run> {
        let measured = (self.bench).measure(scenario, self.device, self.seed, &Detail::JOBS)?;
        interrupt::check()?;
        for warning in measured.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(measured.run)
    }
}

/// The task that one line of a table speaks of: the tightest, or else the one with the shortest jobs.
pub(crate) fn main_task(outcome: &Outcome) -> Option<&TaskOutcome> {
    let ran = outcome.tasks.iter().filter(|task| task.jobs > 0);
    outcome.tightest().or(ran.min_by_key(|task| task.p50))
}

/// The model's warnings, with those of too few jobs given only for the figures that are judged.
pub(crate) fn doubts(
    warnings: &[Warning],
    scenario: &Scenario,
    outcome: &Outcome,
    percentile: f64,
) -> Vec<String> {
    let others = warnings.iter().filter(|it| it.kind != WarningKind::FewJobs);
    let few = (scenario.tasks.iter().zip(&outcome.tasks))
        .filter(|(task, ran)| task.deadline.is_some() || main_task(outcome) == Some(ran))
        .filter_map(|(task, ran)| Goal::at(percentile).few_jobs(task, ran.jobs));
    others.cloned().chain(few).map(|it| it.message).collect()
}

/// The cells for an outcome's latency and throughput; empty ones for no outcome.
pub(crate) fn cells(outcome: Option<&Outcome>) -> [String; 2] {
    let latency = outcome
        .and_then(main_task)
        .map(|task| task.latency.to_string());
    let throughput = outcome.map(|it| percent(it.throughput));
    [latency, throughput].map(Option::unwrap_or_default)
}

/// The cell for the range of a prediction's latency.
pub(crate) fn range_cell(outcome: &Outcome) -> String {
    let range = main_task(outcome).and_then(|task| task.range);
    range.map(summary::range_text).unwrap_or_default()
}

/// The predicted figures, with the measured ones under `measured`.
pub(crate) fn json(predicted: &Outcome, measured: Option<&Outcome>) -> Map<String, Value> {
    let mut fields = figures(predicted);
    fields.extend(measured.map(|it| ("measured".into(), figures(it).into())));
    fields
}

fn figures(outcome: &Outcome) -> Map<String, Value> {
    let task = |task: &TaskOutcome| {
        let mut fields = json!({
            "jobs": task.jobs,
            "deadline_ns": task.deadline.map(|time| time.nanos()),
            "deadline_misses": task.deadline_misses,
            "latency_ns": task.latency.nanos(),
            "p50_ns": task.p50.nanos(),
            "p99_ns": task.p99.nanos(),
            "jobs_per_second": task.jobs_per_second,
            "throughput": task.throughput,
        });
        if let Some(ranges) = task.usual_ranges {
            fields["range_ns"] = summary::ranges_json(ranges);
        }
        (task.name.clone(), fields)
    };
    let main = main_task(outcome);
    let fields = [
        ("task", json!(main.map(|task| &task.name))),
        ("p99_ns", json!(main.map(|task| task.p99.nanos()))),
        ("latency_ns", json!(main.map(|task| task.latency.nanos()))),
        ("background_throughput", json!(outcome.throughput)),
        (
            "tasks",
            Map::from_iter(outcome.tasks.iter().map(task)).into(),
        ),
    ];
    Map::from_iter(fields.map(|(name, value)| (name.into(), value)))
}
