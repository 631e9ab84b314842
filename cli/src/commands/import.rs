//! `smsched import`.

mod options;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use smsched_sim::{Device, Scenario};
use smsched_traces::{Counters, Fit, Import, Trace, Workload};

pub use self::options::{ImportOptions, ImportSettings, TraceParts};
use crate::files::{self, Existing};
use crate::table::percent;
use crate::trace_files::{label, read};
use crate::{Answer, Error, Result, Watcher, profiles};

/// The answer of [`import`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The scenario.
    pub scenario: Scenario,
    /// The text of its file, with comments on where each number came from.
    pub toml: String,
    /// Where that was written.
    pub file: Option<PathBuf>,
    /// How well it reproduces frames that ran beside the background.
    pub fit: Option<Fit>,
    warnings: Vec<String>,
}

/// Makes a scenario from profiler traces of urgent and background work.
pub fn import(options: &ImportOptions, watcher: &dyn Watcher) -> Result<Imported> {
    let existing = Existing::replace_if(options.force);
    if let Some(path) = &options.output {
        existing.check(path)?;
        refuse_to_replace_an_input(options, path)?;
    }
    let mut traces = BTreeMap::new();
    for path in [&options.urgent]
        .into_iter()
        .chain(&options.background)
        .chain(&options.together)
    {
        if !traces.contains_key(path) {
            traces.insert(path, read(path, Trace::read, watcher)?);
        }
    }
    let mut import = workloads(options, &traces);
    import.together = together(options, &traces, &mut import.urgent)?;
    let counters = (options.ncu.iter()).map(|path| read(path, Counters::read, watcher));
    import.counters = counters.collect::<Result<_>>()?;
    let (device, key) = device(options, &import)?;
    let imported = import.scenario(&device, &key).map_err(Error::input)?;
    if let Some(path) = &options.output {
        files::write(path, existing, |out| {
            out.write_all(imported.toml.as_bytes())
        })?;
    }
    Ok(Imported {
        scenario: imported.scenario,
        toml: imported.toml,
        file: options.output.clone(),
        fit: imported.fit,
        warnings: imported.warnings.iter().map(ToString::to_string).collect(),
    })
}

fn refuse_to_replace_an_input(options: &ImportOptions, path: &Path) -> Result {
    let output = path.canonicalize().ok();
    let profile =
        (options.settings.device.as_ref()).and_then(|it| profiles::path_of(it, Path::new("")));
    let mut inputs = [&options.urgent]
        .into_iter()
        .chain(&options.background)
        .chain(&options.ncu)
        .chain(&options.together)
        .chain(&profile);
    if output.is_some() && inputs.any(|input| input.canonicalize().ok() == output) {
        let advice = "it is one of the inputs; write the scenario elsewhere";
        return Err(Error::in_file(path, advice));
    }
    Ok(())
}

fn workloads<'a>(options: &ImportOptions, traces: &'a BTreeMap<&PathBuf, Trace>) -> Import<'a> {
    let (settings, parts) = (&options.settings, &options.parts);
    let workload = |path: &PathBuf, priority, process, streams: &[u64], window| {
        let mut workload = Workload::new(&traces[path], label(path));
        let selection = &mut workload.selection;
        (selection.gpu, selection.process, selection.streams) =
            (parts.gpu, process, streams.to_vec());
        (selection.from, selection.to) = window;
        workload.priority = priority;
        workload
    };
    let window = (parts.from, parts.to);
    let mut import = Import::new(workload(
        &options.urgent,
        settings.urgent_priority,
        parts.urgent_process,
        &parts.urgent_streams,
        window,
    ));
    import.urgent.job.clone_from(&parts.job);
    let chosen_within = parts.background_job.is_some()
        || !parts.background_streams.is_empty()
        || parts.background_process.is_some();
    let within = (options.background.is_empty() && chosen_within).then_some(&options.urgent);
    for path in options.background.iter().chain(within) {
        let (from, to) = if *path == options.urgent {
            window
        } else {
            (None, None)
        };
        let window = (parts.background_from.or(from), parts.background_to.or(to));
        import.background.push(workload(
            path,
            settings.background_priority,
            parts.background_process,
            &parts.background_streams,
            window,
        ));
    }
    (import.background.iter_mut()).for_each(|it| it.job.clone_from(&parts.background_job));
    (import.period, import.jitter) = (settings.period, settings.jitter);
    (import.deadline, import.duration) = (settings.deadline, settings.duration);
    import.time_alone = settings.time_alone;
    import.separate_processes = settings.separate_processes;
    (import.sharing, import.background_share) = (settings.sharing, settings.background_share);
    import
}

/// `--job` names the joint trace's frames. The urgent work's own trace need not have them.
fn together<'a>(
    options: &ImportOptions,
    traces: &'a BTreeMap<&PathBuf, Trace>,
    urgent: &mut Workload<'_>,
) -> Result<Option<Workload<'a>>> {
    let Some(path) = &options.together else {
        return Ok(None);
    };
    if urgent.job.is_none() || options.background.is_empty() {
        return Err(Error::input(
            "`--together` needs `--job` for its frames, and a `--background` trace",
        ));
    }
    let mut together = Workload::new(&traces[path], label(path));
    together.job.clone_from(&urgent.job);
    (urgent.job).take_if(|name| {
        urgent
            .trace
            .inspect_frames(name, &urgent.selection)
            .is_err()
    });
    Ok(Some(together))
}

/// The device, and what the scenario calls it.
fn device(options: &ImportOptions, import: &Import<'_>) -> Result<(Device, String)> {
    let name = options.settings.device.as_deref();
    let device = match name {
        Some(name) => profiles::load(name)?,
        None => (import.urgent.device()).map_err(|error| Error::in_file(&options.urgent, error))?,
    };
    let scenario = (options.output.as_deref()).unwrap_or(Path::new("scenario.toml"));
    let file = name.and_then(|name| profiles::path_of(name, Path::new("")));
    let key = file.map_or_else(|| device.name.clone(), |file| seen_from(scenario, &file));
    Ok((device, key))
}

/// A path to `file` that holds in `scenario`, whose paths are relative to its own folder.
fn seen_from(scenario: &Path, file: &Path) -> String {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let (scenario, file) = (absolute(scenario), absolute(file));
    let below = scenario
        .parent()
        .and_then(|folder| file.strip_prefix(folder).ok());
    Path::new(".")
        .join(below.unwrap_or(&file))
        .display()
        .to_string()
}

impl Imported {
    fn tasks(&self) -> Vec<&str> {
        self.scenario.tasks.iter().map(|task| &*task.name).collect()
    }
}

impl Answer for Imported {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "Wrote {}", file.display())?,
            None => f.write_str("Made a scenario")?,
        }
        write!(
            f,
            " for {}. Tasks: {}. Kernels: {}. Streams: {}.\n{}Next, give it to `smsched predict`.",
            self.scenario.device,
            self.tasks().join(", "),
            self.scenario.kernels.len(),
            self.scenario.streams.len(),
            self.fit.as_ref().map(fit_text).unwrap_or_default(),
        )
    }
}

fn fit_text(fit: &Fit) -> String {
    let (frames, seen, predicted) = (fit.frames, fit.seen, fit.predicted);
    let error = percent(fit.error());
    format!(
        "Fitted to {frames} frames: a typical one had work on the GPU for {seen}. The model gives {predicted}: the longer is {error} longer.\n"
    )
}

#[derive(Serialize)]
struct FitJson {
    frames: usize,
    seen_ns: u64,
    predicted_ns: u64,
    error: f64,
}

impl Serialize for Imported {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct ImportedJson<'a> {
            file: Option<String>,
            device: &'a str,
            tasks: Vec<&'a str>,
            kernels: usize,
            streams: usize,
            fit: Option<FitJson>,
            warnings: &'a [String],
        }
        ImportedJson {
            file: self.file.as_ref().map(|it| it.display().to_string()),
            device: &self.scenario.device,
            tasks: self.tasks(),
            kernels: self.scenario.kernels.len(),
            streams: self.scenario.streams.len(),
            fit: self.fit.map(|it| FitJson {
                frames: it.frames,
                seen_ns: it.seen.nanos(),
                predicted_ns: it.predicted.nanos(),
                error: it.error(),
            }),
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}
