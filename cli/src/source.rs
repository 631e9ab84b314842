//! Finding a scenario and its device: in a file, on standard input, built in, or from traces.

mod traces;

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use smsched_sim::{Device, Error, Scenario, Time};

use self::traces::TraceArgs;
use crate::failure::{Failure, Result};
use crate::files::Text;
use crate::{built_in, profiles};

/// The arguments of a command that takes one scenario.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("input").required(true).args(["scenario", "example", "urgent"]))]
pub(crate) struct ScenarioArgs {
    /// The scenario's TOML file, or `-` for standard input
    scenario: Option<PathBuf>,
    /// Take a built-in scenario instead of a file (`smsched example` lists them)
    #[arg(long, value_name = "NAME")]
    example: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    traces: TraceArgs,
}

impl ScenarioArgs {
    /// Whether the scenario is read from the file at `path`.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        let own = self.scenario.as_ref().and_then(|it| it.canonicalize().ok());
        own.is_some() && own == path.canonicalize().ok()
    }

    pub(crate) fn load(&self) -> Result<Loaded> {
        let Overrides { device, duration } = &self.overrides;
        if let Some(text) = self.traces.imported(device.as_deref(), *duration)? {
            return self.overrides.load("imported".into(), text, Path::new(""));
        }
        match &self.scenario {
            Some(path) => self.overrides.load_file(path),
            None => self
                .overrides
                .load_example(self.example.as_deref().unwrap_or_default()),
        }
    }
}

/// The flags that replace what a scenario says.
#[derive(clap::Args, Default)]
pub(crate) struct Overrides {
    /// A built-in profile's name or a profile's path, instead of the scenario's device
    #[arg(long)]
    device: Option<String>,
    /// How long jobs are released for, such as `10s`, instead of the scenario's duration
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    duration: Option<Time>,
}

impl Overrides {
    pub(crate) fn load_file(&self, path: &Path) -> Result<Loaded> {
        let source =
            Text::read(path, "scenario").map_err(|failure| suggest_example(path, failure))?;
        let stem = path.file_stem().filter(|stem| *stem != "-");
        let name = stem.map_or("scenario".into(), |stem| stem.display().to_string());
        self.load(name, source, path.parent().unwrap_or(Path::new("")))
    }

    pub(crate) fn load_example(&self, name: &str) -> Result<Loaded> {
        let example = built_in::find(name)?;
        let source = Text {
            label: format!("<example {}>", example.name),
            text: example.text.into(),
        };
        self.load(example.name.into(), source, Path::new(""))
    }

    fn load(&self, name: String, source: Text, folder: &Path) -> Result<Loaded> {
        let mut scenario = Scenario::parse(&source.text).map_err(|error| source.failure(&error))?;
        let device = match &self.device {
            Some(device) => {
                scenario.device.clone_from(device);
                profiles::load(device)?
            }
            None => match profiles::path_of(&scenario.device, folder) {
                Some(path) => profiles::read(&path)?,
                None => {
                    Device::built_in(&scenario.device).map_err(|error| source.failure(&error))?
                }
            },
        };
        let mut fault = scenario.check(&device).err();
        if let Some(duration) = self.duration {
            scenario.duration = duration;
            // The file is to blame only for what is wrong with it without the flag too.
            fault = match scenario.check(&device).err() {
                Some(error) if fault.as_ref() != Some(&error) => {
                    return Err(Failure::input(format_args!("with `--duration`: {error}")));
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
            source,
        })
    }
}

/// A scenario that has passed its checks on its device.
pub(crate) struct Loaded {
    /// The file's stem, or the example's name.
    pub(crate) name: String,
    pub(crate) scenario: Scenario,
    pub(crate) device: Device,
    source: Text,
}

impl Loaded {
    /// A later error about this scenario, shown at its place in the file.
    pub(crate) fn failure(&self, error: &Error) -> Failure {
        self.source.failure(error)
    }
}

fn suggest_example(path: &Path, failure: Failure) -> Failure {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match (built_in::find(&stem), failure) {
        (Ok(example), Failure::Input(problem)) if !path.exists() => Failure::Input(format!(
            "{problem}; for the built-in one, pass `--example {}`",
            example.name
        )),
        (_, failure) => failure,
    }
}
