//! The built-in scenarios. The first line of each file is its entry in the list.

use crate::failure::{Failure, Result};

pub(crate) struct Example {
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
}

impl Example {
    pub(crate) fn summary(&self) -> &'static str {
        self.text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }
}

macro_rules! examples {
    ($($name:literal),* $(,)?) => {
        &[$(Example { name: $name, text: include_str!(concat!("../scenarios/", $name, ".toml")) }),*]
    };
}

pub(crate) const EXAMPLES: &[Example] = examples![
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
    "two-processes"
];

pub(crate) fn find(name: &str) -> Result<&'static Example> {
    let plain = name.trim().to_lowercase().replace(['_', ' '], "-");
    let plain = plain.trim_end_matches(".toml");
    let likeness = |example: &&Example| strsim::jaro_winkler(example.name, plain);
    match EXAMPLES
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(example) if example.name == plain => Ok(example),
        nearest => {
            let close = nearest.filter(|example| likeness(example) > 0.8);
            let guess = close.map(|example| format!("did you mean `{}`? ", example.name));
            Err(Failure::input(format!(
                "there is no example `{name}`; {}`smsched example` lists them",
                guess.unwrap_or_default()
            )))
        }
    }
}
