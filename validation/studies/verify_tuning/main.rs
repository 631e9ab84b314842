//! Checks the tuner's answers on a GPU. `docs/tuning.md` gives the commands and the last results.
//!
//! `prepare FOLDER SEED` writes scenarios and what the tuner predicts for them, `measure.sh` runs
//! those on a GPU, and `report FOLDER` puts the two side by side.

mod problems;
mod remedies;
mod report;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use smsched_sim::{Device, Scenario};
use smsched_tune::{Remedy, Settings, Tuning, tune};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const DEVICE: &str = "h100-sxm";
const PREDICTIONS: &str = "predicted.csv";

/// One scenario to measure, and what was said of it beforehand.
#[derive(Clone, Deserialize, Serialize)]
struct Case {
    name: String,
    /// The name of its untuned scenario.
    problem: String,
    role: Role,
    remedy: String,
    verdict: String,
    deadline_ns: u64,
    predicted_p99_ns: u64,
    predicted_throughput: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Role {
    Untuned,
    Recommended,
    /// The best option, where none meets the goal.
    Closest,
    /// The answer of `--only chunks`.
    ChosenSize,
    OtherSize,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let outcome = match &arguments[..] {
        [step, folder, seed, profile @ ..] if step == "prepare" && profile.len() <= 1 => {
            prepare(Path::new(folder), seed, profile.first())
        }
        [step, folder] if step == "report" => report::write(Path::new(folder)),
        _ => Err(
            "usage: verify_tuning prepare FOLDER SEED [PROFILE], or verify_tuning report FOLDER"
                .into(),
        ),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn prepare(folder: &Path, seed: &str, profile: Option<&String>) -> Result {
    let seed = (seed.parse()).map_err(|_| format!("the seed `{seed}` is not a whole number"))?;
    let device = match profile {
        Some(path) => {
            Device::parse(&fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?)?
        }
        None => Device::built_in(DEVICE)?,
    };
    fs::create_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut predictions = csv::Writer::from_path(folder.join(PREDICTIONS))?;
    for (case, scenario) in problems::all(seed, &device)? {
        save(&folder.join("problems"), &case.name, &scenario)?;
        predictions.serialize(case)?;
    }
    predictions.flush()?;
    for (name, scenario) in remedies::all(&device)? {
        save(&folder.join("remedies"), &name, &scenario)?;
    }
    Ok(())
}

fn save(folder: &Path, name: &str, scenario: &Scenario) -> Result {
    fs::create_dir_all(folder)?;
    Ok(fs::write(
        folder.join(format!("{name}.toml")),
        scenario.to_toml(),
    )?)
}

fn tuned(scenario: &Scenario, device: &Device, remedies: &[Remedy]) -> Result<Tuning> {
    let mut settings = Settings::default();
    settings.remedies = remedies.to_vec();
    Ok(tune(scenario, device, &settings, &|_| ())?)
}
