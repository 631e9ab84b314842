//! `smsched example`: the built-in scenarios. The first line of each file is its entry in the list.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::table::Table;
use crate::{Answer, Error, Result};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "overrun",
    "older-gpu",
    "persistent-gemm",
    "equal-priority",
    "wrong-priority",
    "many-streams",
    "memory-bandwidth",
    "register-limit",
    "carve-out",
    "driver-lock",
    "blocking-sync",
    "tiny-kernels",
    "partition-size",
    "vendor-kernel",
    "two-processes",
    "perception",
    "server"
];

/// A built-in scenario.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its name.
    pub name: &'static str,
    /// What it shows, in one line.
    pub summary: &'static str,
    /// Its file, with comments.
    pub toml: &'static str,
}

/// All built-in scenarios.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Examples {
    /// The JSON leaves out their files.
    #[serde(serialize_with = "entries")]
    pub examples: Vec<Example>,
}

/// Lists the built-in scenarios.
pub fn examples() -> Examples {
    let example = |&(name, toml): &(_, &'static str)| {
        let first_line = toml.lines().next().unwrap_or_default();
        let summary = first_line.trim_start_matches("# ");
        Example {
            name,
            summary,
            toml,
        }
    };
    let examples = FILES.iter().map(example).collect();
    Examples { examples }
}

/// Finds a built-in scenario, whatever the letter case of `name`.
pub fn example(name: &str) -> Result<Example> {
    let plain = name.trim().to_lowercase().replace(['_', ' '], "-");
    let plain = plain.trim_end_matches(".toml");
    let likeness = |example: &Example| strsim::jaro_winkler(example.name, plain);
    let all = examples().examples.into_iter();
    match all.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(example) if example.name == plain => Ok(example),
        nearest => {
            let close = nearest.filter(|example| likeness(example) > 0.8);
            let guess = close.map(|example| format!("did you mean `{}`? ", example.name));
            Err(Error::Input(format!(
                "there is no example `{name}`; {}`smsched example` lists them",
                guess.unwrap_or_default()
            )))
        }
    }
}

impl Answer for Example {}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.toml)
    }
}

impl Answer for Examples {}

impl fmt::Display for Examples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(&["name", "what it shows"]);
        for example in &self.examples {
            table.row([example.name, example.summary]);
        }
        write!(
            f,
            "{table}\n\nPrint one with `smsched example NAME`, or run it with `smsched predict --example NAME`."
        )
    }
}

fn entries<S: Serializer>(all: &[Example], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Entry {
        name: &'static str,
        summary: &'static str,
    }
    let entry = |&Example { name, summary, .. }| Entry { name, summary };
    serializer.collect_seq(all.iter().map(entry))
}
