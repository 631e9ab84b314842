//! Finding a scenario and its device: in a file or a text, built in, or from traces.

mod traces;

use std::path::{Path, PathBuf};

use smsched_sim::{Device, Scenario, Time};

pub use self::traces::TraceInput;
use crate::files::Text;
use crate::table::{short_name, task_names};
use crate::trace_files::is_named_like_a_trace;
use crate::{Answer, Error, Example, Notice, Result, Watcher, example, import, profiles};

/// Where a command's scenario comes from: one of a file, an example, text, or traces.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
#[cfg_attr(feature = "cli", command(group = clap::ArgGroup::new("input").required(true).args(["scenario", "example", "urgent"])))]
pub struct Input {
    /// The scenario's TOML file, or `-` for standard input
    pub scenario: Option<PathBuf>,
    /// Take a built-in scenario instead of a file (`smsched example` lists them)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub example: Option<String>,
    /// A scenario's text. The path of a profile in it is relative to the working folder.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub toml: Option<String>,
    /// What replaces the scenario's own settings.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub overrides: Overrides,
    /// Traces to make the scenario from. Without an urgent one, the rest is ignored.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub traces: TraceInput,
}

impl Input {
    /// The scenario in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            scenario: Some(path.into()),
            ..Self::default()
        }
    }

    /// A built-in scenario.
    pub fn example(name: impl Into<String>) -> Self {
        Self {
            example: Some(name.into()),
            ..Self::default()
        }
    }

    /// The scenario in a text.
    pub fn toml(text: impl Into<String>) -> Self {
        Self {
            toml: Some(text.into()),
            ..Self::default()
        }
    }

    /// Whether the scenario is read from the file at `path`.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        let own = self.scenario.as_ref().and_then(|it| it.canonicalize().ok());
        own.is_some() && own == path.canonicalize().ok()
    }

    pub(crate) fn load(&self, watcher: &dyn Watcher) -> Result<Loaded> {
        let here = Path::new("");
        let load = |name: &str, label: String, text: String| {
            self.overrides.load(name.into(), Text { label, text }, here)
        };
        match (
            &self.scenario,
            &self.example,
            &self.toml,
            &self.traces.urgent,
        ) {
            (Some(path), None, None, None) => {
                let source =
                    Text::read(path, "scenario").map_err(|error| suggest_example(path, error));
                let parses = |it: &Text| Scenario::parse(&it.text).is_ok();
                if is_named_like_a_trace(path)
                    && path.is_file()
                    && !source.as_ref().is_ok_and(parses)
                {
                    let advice = "this is no scenario; give a profiler's trace with `--urgent`, or `import` it first";
                    return Err(Error::in_file(path, advice));
                }
                let stem = path.file_stem().filter(|stem| *stem != "-");
                let name = stem.map_or("scenario".into(), |stem| stem.display().to_string());
                (self.overrides).load(name, source?, path.parent().unwrap_or(here))
            }
            (None, Some(name), None, None) => {
                let Example { name, toml, .. } = example(name)?;
                load(name, format!("<example {name}>"), toml.into())
            }
            (None, None, Some(text), None) => load("scenario", "<text>".into(), text.clone()),
            (None, None, None, Some(urgent)) => {
                let options = self.traces.import_options(urgent, &self.overrides);
                let imported = import(&options, watcher)?;
                let import_warnings = imported.warnings().to_vec();
                watcher.tell(Notice::Imported(&import_warnings))?;
                let loaded = load("imported", "<imported>".into(), imported.toml)?;
                Ok(Loaded {
                    import_warnings,
                    is_imported: true,
                    ..loaded
                })
            }
            _ => Err(Error::input(
                "give the scenario in one way: as a file, an example, text or traces",
            )),
        }
    }
}

/// The options that replace what a scenario says.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Overrides {
    /// A built-in profile's name or a profile's path, instead of the scenario's device
    #[cfg_attr(feature = "cli", arg(long))]
    pub device: Option<String>,
    /// How long jobs are released for, such as `10s`, instead of the scenario's duration
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "TIME", allow_hyphen_values = true)
    )]
    pub duration: Option<Time>,
}

impl Overrides {
    fn load(&self, name: String, source: Text, folder: &Path) -> Result<Loaded> {
        let mut scenario = Scenario::parse(&source.text).map_err(|error| source.failure(&error))?;
        let folder = self.device.as_ref().map_or(folder, |_| Path::new(""));
        (self.device.iter()).for_each(|it| scenario.device.clone_from(it));
        let profile = profiles::path_of(&scenario.device, folder);
        let device = match (&profile, &self.device) {
            (Some(path), _) => profiles::read(path)?,
            (None, Some(name)) => profiles::load(name)?,
            (None, None) => Device::built_in(&scenario.device).map_err(|it| source.failure(&it))?,
        };
        let mut fault = scenario.check(&device).err();
        if let Some(duration) = self.duration {
            scenario.duration = duration;
            // The file is to blame only for what is wrong with it without the flag too.
            fault = match scenario.check(&device).err() {
                Some(error) if fault.as_ref() != Some(&error) => {
                    return Err(Error::input(format_args!("with `--duration`: {error}")));
                }
                same_or_none => same_or_none,
            };
        }
        if let Some(error) = fault {
            return Err(source.failure(&error));
        }
        Ok(Loaded {
            name,
            scenario,
            device,
            import_warnings: Vec::new(),
            is_imported: false,
            profile,
            source,
        })
    }
}

/// A scenario that has passed its checks on its device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The file's stem, or the example's name.
    pub name: String,
    /// The scenario, with what the options replace.
    pub scenario: Scenario,
    /// Its device's profile.
    pub device: Device,
    /// The doubts about making it from traces.
    pub import_warnings: Vec<String>,
    pub(crate) is_imported: bool,
    /// The file of its device, unless that is built in.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    profile: Option<PathBuf>,
    source: Text,
}

impl Loaded {
    /// The index of the task that `--task` names.
    pub(crate) fn task(&self, name: &str) -> Result<usize> {
        let tasks = &self.scenario.tasks;
        let alike = || {
            tasks
                .iter()
                .position(|it| it.name.eq_ignore_ascii_case(name.trim()))
        };
        self.scenario
            .task_named(name)
            .or_else(alike)
            .ok_or_else(|| {
                Error::Input(format!(
                    "there is no task `{}`; there are: {}",
                    short_name(name),
                    task_names(&self.scenario)
                ))
            })
    }

    /// Whether its device is not built in, so that a written scenario needs the profile beside it.
    pub(crate) fn has_own_profile(&self) -> bool {
        Device::built_in(&self.scenario.device).is_err()
    }

    /// A scenario that was made from this one, as TOML that finds its profile from any folder.
    #[cfg(feature = "cli")]
    pub(crate) fn portable(&self, made: &Scenario) -> String {
        let mut made = made.clone();
        if let Some(Ok(path)) = self.profile.as_ref().map(std::path::absolute) {
            made.device = path.display().to_string();
        }
        made.to_toml()
    }

    /// What is doubtful about the scenario on its device, before any run.
    pub(crate) fn warnings(&self) -> Result<Vec<String>> {
        let warnings = self
            .scenario
            .check(&self.device)
            .map_err(|it| self.failure(&it))?;
        Ok(warnings.into_iter().map(|it| it.message).collect())
    }

    /// A later error about this scenario, shown at its place in the file.
    pub(crate) fn failure(&self, error: &smsched_sim::Error) -> Error {
        self.source.failure(error)
    }
}

fn suggest_example(path: &Path, failure: Error) -> Error {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match (example(&stem), failure) {
        (Ok(example), Error::Input(problem)) if !path.exists() => Error::Input(format!(
            "{problem}; for the built-in one, pass `--example {}`",
            example.name
        )),
        (_, failure) => failure,
    }
}
