//! `smsched measure`.

mod answer;
mod charts;
mod output;
mod runs;

use std::path::PathBuf;

use smsched_sim::{Detail, Time};

pub use self::answer::{Measured, Measurements};
use self::output::Output;
use self::runs::Runs;
use super::seeded;
use crate::bench::Bench;
use crate::files::{Existing, safe_names};
use crate::{Error, Input, Loaded, Notice, Overrides, Result, Watcher, limits};

/// The options of [`measure`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct MeasureOptions {
    /// The scenarios' TOML files, or `-` for standard input
    #[cfg_attr(
        feature = "cli",
        arg(value_name = "SCENARIO", required_unless_present = "example")
    )]
    pub scenarios: Vec<PathBuf>,
    /// Take a built-in scenario instead of a file (`smsched example` lists them)
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "NAME", conflicts_with = "scenarios")
    )]
    pub example: Option<String>,
    /// A scenario's text, instead of a file.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub toml: Option<String>,
    /// What replaces the scenarios' own settings.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub overrides: Overrides,
    /// The seed of the first run's random draws; each later run takes the next [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Run each scenario this many times, and pool the runs [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N",
        value_parser = clap::value_parser!(u32).range(limits::RUNS)))]
    pub runs: Option<u32>,
    /// Write the recordings and charts into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
    /// Record each block's SM, start and end; with `=TIME`, only of the launches before then
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "TIME", require_equals = true, requires = "out")
    )]
    pub blocks: Option<Option<Time>>,
    /// Record launches and blocks only for this long; jobs are always recorded
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME", requires = "out"))]
    pub record_for: Option<Time>,
    /// Skip the charts of the model against the GPU
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_plots: bool,
    /// Let --out replace an earlier recording
    #[cfg_attr(feature = "cli", arg(long, requires = "out"))]
    pub force: bool,
    /// How `measure` runs one of a scenario's processes in a child.
    #[cfg_attr(feature = "cli", arg(long, hide = true))]
    as_process: Option<usize>,
}

impl MeasureOptions {
    fn load(&self, path: Option<&PathBuf>, watcher: &dyn Watcher) -> Result<Loaded> {
        let input = Input {
            scenario: path.cloned(),
            example: self.example.clone(),
            toml: self.toml.clone(),
            overrides: self.overrides.clone(),
            ..Input::default()
        };
        input.load(watcher)
    }

    fn detail(&self) -> Detail {
        if self.out.is_none() {
            return Detail::JOBS;
        }
        let blocks = self
            .blocks
            .map_or(Time::ZERO, |until| until.unwrap_or(Time::MAX));
        Detail::until(self.record_for.unwrap_or(Time::MAX), blocks)
    }
}

/// Runs scenarios on the GPU with matching kernels, and records what happens.
///
/// After a stop, or where some of several scenarios fail, the answer holds what was measured, and
/// its [`outcome`](crate::Answer::outcome) is the error.
pub fn measure(options: &MeasureOptions, watcher: &dyn Watcher) -> Result<Measurements> {
    limits::check("runs", options.runs, limits::RUNS)?;
    if options.scenarios.len() > 1 {
        return batch(options, watcher);
    }
    let loaded = options.load(options.scenarios.first(), watcher)?;
    let mut bench = Bench::new(watcher);
    bench.as_process = options.as_process;
    let measured = one(options, &mut bench, &loaded, None)?;
    Ok(Measurements {
        scenarios: vec![(loaded.name, Ok(measured))],
        is_batch: false,
        error: watcher.proceed().err(),
    })
}

/// Goes on after a scenario that fails, and ends with the failure of the highest exit code.
fn batch(options: &MeasureOptions, watcher: &dyn Watcher) -> Result<Measurements> {
    let stems = options.scenarios.iter().map(|path| path.file_stem());
    let stems = Vec::from_iter(stems.map(|it| it.unwrap_or_default().to_string_lossy()));
    let names = safe_names(stems.iter().map(AsRef::as_ref));
    let mut bench = Bench::opened(watcher)?;
    let (mut scenarios, mut failed, mut gpu_failed) = (Vec::new(), Vec::new(), false);
    for (path, name) in options.scenarios.iter().zip(&names) {
        let loaded = options.load(Some(path), watcher);
        let result = loaded.and_then(|loaded| one(options, &mut bench, &loaded, Some(name)));
        if let Err(error) = &result {
            watcher.tell(Notice::NotMeasured(name, error))?;
            gpu_failed |= matches!(error, Error::NoGpu(_));
            failed.push(name.as_str());
        }
        scenarios.push((name.clone(), result));
        if watcher.proceed().is_err() {
            break;
        }
    }
    let (count, all) = (failed.len(), names.len());
    let message = format!("{count} of {all} scenarios failed: {}", failed.join(", "));
    let failure = (count > 0).then_some(match gpu_failed {
        true => Error::NoGpu(message),
        false => Error::Input(message),
    });
    Ok(Measurements {
        scenarios,
        is_batch: true,
        error: watcher.proceed().err().or(failure),
    })
}

/// Measures one scenario, and saves each run as soon as it ends: in the whole folder, or under a
/// `name` among others.
fn one(
    options: &MeasureOptions,
    bench: &mut Bench,
    loaded: &Loaded,
    name: Option<&str>,
) -> Result<Measured> {
    let reserve = |path| Output::reserve(path, name, loaded, Existing::replace_if(options.force));
    let output = options.out.as_deref().map(reserve).transpose()?;
    let (watcher, first_seed) = (bench.watcher, seeded(options.seed).seed);
    let (mut runs, detail) = (Runs::default(), options.detail());
    for number in 0..options.runs.unwrap_or(1) {
        let seed = first_seed.wrapping_add(number.into());
        let (run, warnings) = bench.measure(&loaded.scenario, &loaded.device, seed, &detail)?;
        if let Some(output) = &output {
            output.save(loaded, &run, number)?;
        }
        runs.add(run, warnings);
        if watcher.proceed().is_err() {
            break;
        }
    }
    let measured = runs.pooled(&loaded.name, &loaded.scenario);
    watcher.tell(Notice::Measured(&measured))?;
    if let Some(output) = &output {
        if !options.no_plots && watcher.proceed().is_ok() {
            charts::draw(
                output,
                loaded,
                &runs.all[0],
                &measured.run,
                first_seed,
                &detail,
            )?;
        }
        watcher.tell(Notice::Saved(&format!("Wrote {output}")))?;
    }
    Ok(measured)
}
