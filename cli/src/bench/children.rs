//! Measures in a process of its own, since the driver reads the number of hardware queues only once.

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use serde::Deserialize;
use smsched_hw::Settings;
use smsched_sim::{Device, Run, Scenario, Time};
use smsched_validation::Suite;

use crate::{Error, Result, Watcher};

#[derive(Deserialize)]
struct Printed {
    warnings: Vec<String>,
}

pub(super) fn measure(
    program: &Path,
    scenario: &Scenario,
    device: &Device,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<(Run, Vec<String>)> {
    let folder = tempfile::tempdir().map_err(|cause| Error::output(&env::temp_dir(), cause))?;
    let output = run(program, folder.path(), scenario, device, settings)
        .map_err(|cause| Error::input(format!("cannot measure in a second process: {cause}")))?;
    // Ctrl-C at a terminal reaches the child too, which prints and writes what it has.
    let Ok(Printed { warnings }) = serde_json::from_slice(&output.stdout) else {
        watcher.proceed()?;
        return Err(failure(&output));
    };
    let run = read_back(&folder.path().join("out"))?;
    Ok((run, warnings))
}

fn run(
    program: &Path,
    folder: &Path,
    scenario: &Scenario,
    device: &Device,
    settings: &Settings,
) -> io::Result<Output> {
    fs::write(folder.join("scenario.toml"), scenario.to_toml())?;
    fs::write(folder.join("device.toml"), device.to_toml())?;
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .env(
            "CUDA_DEVICE_MAX_CONNECTIONS",
            scenario.host.connections.to_string(),
        )
        .args("measure scenario.toml --device device.toml --out out --no-plots --json".split(' '))
        .arg(format!("--seed={}", settings.seed));
    let detail = &settings.detail;
    if detail.operations_until < Time::MAX {
        command.arg(format!(
            "--record-for={}ns",
            detail.operations_until.nanos()
        ));
    }
    match detail.blocks_until {
        Time::ZERO => &mut command,
        Time::MAX => command.arg("--blocks"),
        until => command.arg(format!("--blocks={}ns", until.nanos())),
    }
    .output()
}

fn read_back(folder: &Path) -> Result<Run> {
    let suites = Suite::find(&[folder.to_owned()]).map_err(Error::input)?;
    let stored = suites.iter().flat_map(|suite| &suite.recordings).next();
    let recording = stored
        .map(|stored| stored.read())
        .transpose()
        .map_err(Error::input)?;
    let run = recording.and_then(|recording| recording.runs.into_iter().next());
    run.ok_or_else(|| Error::in_file(folder, "the second process recorded nothing"))
}

fn failure(output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.trim().trim_start_matches("error: ");
    match output.status.code() {
        Some(2) => Error::input(said),
        Some(3) => Error::NoGpu(said.into()),
        _ => Error::NoGpu(format!(
            "the second process ended with {}. {said}",
            output.status
        )),
    }
}
