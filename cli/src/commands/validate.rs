//! `smsched validate`.

mod charts;
mod files;
mod json;
mod origin;
mod tolerance;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use smsched_reports::{ScenarioReport, SuiteReport, validation_page};
use smsched_sim::{Device, Options, Time, printable, simulate};
use smsched_validation::{
    Accuracy, Comparison, Expected, Recording, StoredRecording, Suite, check_rules, clock_tolerance,
};

use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder, safe_names};
use crate::profiles;
use crate::progress::Progress;
use crate::table::Table;
use crate::terminal;
use origin::Origins;
use tolerance::Tolerances;

/// Compare the model with recordings from a GPU, and check those against the scheduling rules
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched validate --out report\n  \
    smsched validate my-recordings --device my-gpu.toml --tolerance 5%/20%")]
pub(crate) struct Args {
    /// Folders of recordings, or any one file of a recording [default: the built-in recordings]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take only the recordings whose suite or name contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// A built-in profile's name or a profile's path, instead of each scenario's device
    #[arg(long)]
    device: Option<String>,
    /// The seed of the model's random draws
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    #[command(flatten)]
    tolerances: Tolerances,
    /// How far two times from the GPU may be out of order before a rule is broken [default: 2us]
    #[arg(long, value_name = "TIME")]
    clock_tolerance: Option<Time>,
    /// Write charts and a Markdown index into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let suites = find_suites(args)?;
    let validation = Validation {
        args,
        device: args.device.as_deref().map(profiles::load).transpose()?,
        folder: (args
            .out
            .as_deref()
            .map(|path| Folder::create(path, Existing::Refuse)))
        .transpose()?,
        progress: Progress::new("validating"),
        done: AtomicUsize::new(0),
        total: suites.iter().map(|suite| suite.recordings.len()).sum(),
    };
    let reports = validation.all(&suites)?;
    if args.json {
        terminal::print_json(&json::answer(&reports))?;
    } else {
        terminal::print(Vec::from_iter(reports.iter().map(text)).join("\n"))?;
        terminal::warn(reports.iter().flat_map(SuiteReport::warnings));
        if let Some(out) = &args.out {
            terminal::note(format_args!(
                "Wrote {} and its charts.",
                out.join("index.md").display()
            ));
        }
    }
    let failed: Vec<&str> = reports
        .iter()
        .filter(|suite| !suite.holds())
        .map(|suite| &*suite.name)
        .collect();
    match failed.is_empty() {
        true => Ok(()),
        false => Err(Failure::GoalNotMet(format!(
            "The model does not hold on: {}",
            failed.join(", ")
        ))),
    }
}

fn find_suites(args: &Args) -> Result<Vec<Suite>> {
    let found = match args.paths.is_empty() {
        true => Suite::built_in(),
        false => Suite::find(&args.paths),
    };
    let mut suites = found.map_err(Failure::input)?;
    let only = args.only.as_deref().unwrap_or_default();
    for suite in suites.iter_mut().filter(|suite| !suite.name.contains(only)) {
        suite
            .recordings
            .retain(|stored| stored.name().contains(only));
    }
    suites.retain(|suite| !suite.recordings.is_empty());
    match (suites.is_empty(), &args.only) {
        (false, _) => Ok(suites),
        (true, None) => Err(Failure::input(
            "this build holds no recordings. Give the path of some",
        )),
        (true, Some(only)) => Err(Failure::input(format!(
            "no suite or recording has {only:?} in its name. Leave out --only to see them all"
        ))),
    }
}

/// What the work on all recordings shares.
struct Validation<'a> {
    args: &'a Args,
    device: Option<Device>,
    folder: Option<Folder>,
    progress: Progress,
    done: AtomicUsize,
    total: usize,
}

impl Validation<'_> {
    fn all(self, suites: &[Suite]) -> Result<Vec<SuiteReport>> {
        let last_part = |name| Path::new(name).file_name().and_then(|part| part.to_str());
        let stems = safe_names(
            suites
                .iter()
                .map(|suite| last_part(&suite.name).unwrap_or("suite")),
        );
        (self.folder.iter()).try_for_each(|folder| files::claim(folder, &stems))?;
        let each = suites
            .iter()
            .zip(&stems)
            .map(|(suite, stem)| self.suite(suite, stem));
        let reports = each.collect::<Result<Vec<_>>>()?;
        if let Some(folder) = &self.folder {
            let files = stems.iter().map(|stem| format!("{stem}.png"));
            let charted: Vec<_> = reports.iter().zip(files).collect();
            for (report, file) in &charted {
                folder.write(file, report.chart())?;
            }
            files::commit(folder, validation_page(&charted))?;
        }
        Ok(reports)
    }

    fn suite(&self, suite: &Suite, stem: &str) -> Result<SuiteReport> {
        let names: Vec<String> = suite.recordings.iter().map(StoredRecording::name).collect();
        let expected = suite.expected().map_err(Failure::input)?;
        let stems = safe_names(names.iter().map(String::as_str));
        // Gathered before any failure is taken, so that the one reported is always the first.
        let results: Vec<_> = (suite.recordings.par_iter().zip(stems))
            .map(|(stored, name)| self.scenario(stored, &expected, &format!("{stem}.{name}")))
            .collect();
        let (scenarios, origins): (Vec<_>, Vec<_>) = results.into_iter().collect::<Result<_>>()?;
        let mut report = SuiteReport::new(&suite.name, origin::sentence(&origins), scenarios);
        if suite.is_whole() {
            report.accuracy.iter_mut().for_each(|it| expected.mark(it));
        } else {
            // A part of a suite has no figure of its own, so its recordings' own checks judge them.
            let unchecked = report.scenarios.iter().filter(|one| one.checks.is_empty());
            report.accuracy =
                Accuracy::over(&Vec::from_iter(unchecked.map(|one| one.comparison.clone())));
        }
        report
            .accuracy
            .iter_mut()
            .for_each(|accuracy| self.args.tolerances.apply(accuracy));
        Ok(report)
    }

    fn scenario(
        &self,
        stored: &StoredRecording,
        expected: &Expected,
        stem: &str,
    ) -> Result<(ScenarioReport, Origins)> {
        let (path, recording) = (
            stored.scenario_path(),
            stored.read().map_err(Failure::input)?,
        );
        let device = match &self.device {
            Some(device) => device.clone(),
            None => device_of(&recording, stored)?,
        };
        let mut options = Options::default();
        options.seed = self.args.seed;
        options.detail = expected.detail(&recording);
        if self.folder.is_some() {
            let (checked, drawn) = (options.detail.operations_until, charts::detail(&recording));
            options.detail = drawn;
            options.detail.operations_until = checked.max(options.detail.operations_until);
        }
        let model = simulate(&recording.scenario, &device, &options);
        let model = model.map_err(|error| Failure::in_file(&path, error))?.run;

        let mut report = ScenarioReport::new(Comparison::new(&recording, &model));
        if report.comparison.figures.is_empty() {
            return Err(Failure::in_file(
                &path,
                "its recording holds no finished job. Measure it again",
            ));
        }
        report.checks = expected.checks(&recording, &model);
        for run in &recording.runs {
            let clock = self
                .args
                .clock_tolerance
                .unwrap_or(clock_tolerance(&run.origin));
            report
                .violations
                .extend(check_rules(&recording.scenario, &device, run, clock));
        }
        report.warnings = origin::doubts(&recording, &device);
        if let Some(folder) = &self.folder {
            report.charts = charts::write(folder, stem, &recording, &device, &model)?;
        }
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.progress.set(done as f64 / self.total as f64);
        Ok((report, Origins::of(&recording, &device)))
    }
}

/// The device that a recording's scenario names: built in, or a file relative to the scenario.
fn device_of(recording: &Recording, stored: &StoredRecording) -> Result<Device> {
    let (name, scenario_path) = (&recording.scenario.device, stored.scenario_path());
    let beside = stored.device(&recording.scenario);
    match profiles::path_of(name, scenario_path.parent().unwrap_or(Path::new(""))) {
        Some(path) if path.exists() || beside.is_err() => profiles::read(&path),
        _ => beside.map_err(Failure::input),
    }
}

fn text(suite: &SuiteReport) -> String {
    let table = |columns, rows: Vec<Vec<String>>| {
        let mut table = Table::new(columns);
        rows.into_iter().for_each(|row| table.row(row));
        table
    };
    let rules = match suite.violations() {
        none if none.is_empty() => "No recording breaks a scheduling rule.".to_owned(),
        broken => format!("Broken rules:\n  {}", broken.join("\n  ")),
    };
    let tables = [
        (SuiteReport::SCENARIO_COLUMNS, suite.scenario_rows()),
        (SuiteReport::CHECK_COLUMNS, suite.check_rows()),
        (SuiteReport::ACCURACY_COLUMNS, suite.accuracy_rows()),
    ];
    let tables = tables.into_iter().filter(|(_, rows)| !rows.is_empty());
    let tables: String =
        (tables.map(|(columns, rows)| format!("{}\n\n", table(columns, rows)))).collect();
    format!(
        "{}\n{}\n\n{tables}{rules}\n",
        printable(&suite.name),
        suite.origin
    )
}
