//! `smsched validate`.

mod answer;
mod capture;
mod charts;
mod files;
mod json;
mod origin;
mod tolerance;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use smsched_reports::{ScenarioReport, SuiteReport};
use smsched_sim::{Device, Time, simulate};
use smsched_validation::{
    Accuracy, Comparison, Expected, Recording, StoredRecording, Suite, check_rules, clock_tolerance,
};

pub use self::answer::Validated;
use self::origin::Origins;
pub use self::tolerance::Tolerances;
use super::seeded;
use crate::files::{Existing, Folder, safe_names};
use crate::trace_files::is_named_like_a_trace;
use crate::watcher::Progress;
use crate::{Error, Result, Watcher, profiles};

/// The options of [`validate`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct ValidateOptions {
    /// Folders of recordings, or any one file of a recording; with --job, a scenario and a trace [default: the built-in recordings]
    #[cfg_attr(feature = "cli", arg(value_name = "PATH"))]
    pub paths: Vec<PathBuf>,
    /// Compare the scenario with the trace's NVTX or PyTorch ranges of this name
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub job: Option<String>,
    /// The task that those are [default: the one of that name, or the most urgent]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", requires = "job"))]
    pub task: Option<String>,
    /// Take only the recordings whose suite or name contains this
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT"))]
    pub only: Option<String>,
    /// A built-in profile's name or a profile's path, instead of each scenario's device
    #[cfg_attr(feature = "cli", arg(long))]
    pub device: Option<String>,
    /// The seed of the model's random draws [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// What replaces the stated tolerances.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub tolerances: Tolerances,
    /// How far two times from the GPU may be out of order before a rule is broken [default: 2us]
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub clock_tolerance: Option<Time>,
    /// Write charts and a Markdown index into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
}

/// Compares the model with recordings from a GPU, and checks those against the scheduling rules.
pub fn validate(options: &ValidateOptions, watcher: &dyn Watcher) -> Result<Validated> {
    if let Some(job) = &options.job {
        return capture::validate(options, job, watcher);
    }
    let suites = find_suites(options)?;
    let validation = Validation {
        options,
        watcher,
        device: options.device.as_deref().map(profiles::load).transpose()?,
        folder: Folder::claimed(&options.out, Existing::Refuse, &[])?,
        progress: Progress::new(watcher, "validating"),
        done: AtomicUsize::new(0),
        total: suites.iter().map(|suite| suite.recordings.len()).sum(),
    };
    Ok(Validated::of(validation.all(&suites)?, options))
}

impl Validated {
    fn of(suites: Vec<SuiteReport>, options: &ValidateOptions) -> Self {
        let page = options.out.as_ref().map(|out| out.join(files::PAGE));
        Self {
            holds: suites.iter().all(SuiteReport::holds),
            warnings: suites.iter().flat_map(SuiteReport::warnings).collect(),
            written: page.map(|page| format!("Wrote {} and its charts.", page.display())),
            suites,
        }
    }
}

fn find_suites(options: &ValidateOptions) -> Result<Vec<Suite>> {
    let found = match options.paths.is_empty() {
        true => Suite::built_in(),
        false => Suite::find(&options.paths),
    };
    let has_trace = options.paths.iter().any(|it| is_named_like_a_trace(it));
    let mut suites = found.map_err(|error| match has_trace {
        true => {
            Error::input("to compare a scenario with a trace, name its frames with `--job NAME`")
        }
        false => Error::input(error),
    })?;
    let only = options.only.as_deref().unwrap_or_default();
    for suite in suites.iter_mut().filter(|suite| !suite.name.contains(only)) {
        suite
            .recordings
            .retain(|stored| stored.name().contains(only));
    }
    suites.retain(|suite| !suite.recordings.is_empty());
    match (suites.is_empty(), &options.only) {
        (false, _) => Ok(suites),
        (true, None) => Err(Error::input(
            "this build holds no recordings. Give the path of some",
        )),
        (true, Some(only)) => Err(Error::input(format!(
            "no suite or recording has {only:?} in its name. Leave out --only to see them all"
        ))),
    }
}

/// What the work on all recordings shares.
struct Validation<'a> {
    options: &'a ValidateOptions,
    watcher: &'a dyn Watcher,
    device: Option<Device>,
    folder: Option<Folder>,
    progress: Progress<'a>,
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
            files::commit(folder, &reports, &stems)?;
        }
        Ok(reports)
    }

    fn suite(&self, suite: &Suite, stem: &str) -> Result<SuiteReport> {
        let names: Vec<String> = suite.recordings.iter().map(StoredRecording::name).collect();
        let expected = suite.expected().map_err(Error::input)?;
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
        self.options.tolerances.apply(&mut report.accuracy);
        Ok(report)
    }

    fn scenario(
        &self,
        stored: &StoredRecording,
        expected: &Expected,
        stem: &str,
    ) -> Result<(ScenarioReport, Origins)> {
        self.watcher.proceed()?;
        let (path, recording) = (stored.scenario_path(), stored.read().map_err(Error::input)?);
        let device = match &self.device {
            Some(device) => device.clone(),
            None => device_of(&recording, stored)?,
        };
        let mut options = seeded(self.options.seed);
        options.detail = expected.detail(&recording);
        if self.folder.is_some() {
            let (checked, drawn) = (options.detail.operations_until, charts::detail(&recording));
            options.detail = drawn;
            options.detail.operations_until = checked.max(options.detail.operations_until);
        }
        let model = simulate(&recording.scenario, &device, &options);
        let model = model.map_err(|error| Error::in_file(&path, error))?.run;

        let mut report = ScenarioReport::new(Comparison::new(&recording, &model));
        if report.comparison.figures.is_empty() {
            return Err(Error::in_file(
                &path,
                "its recording holds no finished job. Measure it again",
            ));
        }
        report.checks = expected.checks(&recording, &model);
        self.options.tolerances.widen_interval(&mut report.checks);
        for run in &recording.runs {
            let clock = self
                .options
                .clock_tolerance
                .unwrap_or(clock_tolerance(&run.origin));
            report
                .violations
                .extend(check_rules(&recording.scenario, &device, run, clock));
        }
        report.has_launches = recording.runs.iter().any(|it| !it.operations.is_empty());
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
        _ => beside.map_err(Error::input),
    }
}
