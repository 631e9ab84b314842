//! Measures with a child for each of a scenario's processes. One process needs a child too where
//! its settings are those that the driver reads only as it starts.
//!
//! A child writes a line when it has done a phase, and reads one with the time at which to go on.
//! Once its input is closed it stops, so none outlives this program, however that ends.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use serde::Deserialize;
use smsched_hw::Settings;
use smsched_sim::{Client, Device, Run, Scenario, Time};
use smsched_validation::Suite;

use super::TICK;
use super::mps::{Daemon, PIPES};
use crate::answer::add_new;
use crate::{Error, Result};

/// Time for every child to see when the run starts.
const NOTICE: Duration = Duration::from_millis(5);

#[derive(Deserialize)]
struct Printed {
    warnings: Vec<String>,
}

struct Child {
    process: process::Child,
    lines: Receiver<String>,
}

struct Children<'a> {
    all: Vec<Child>,
    settings: &'a Settings,
}

pub(super) fn measure(
    program: &Path,
    daemon: Option<&Daemon>,
    (scenario, device): (&Scenario, &Device),
    settings: &Settings,
) -> Result<(Run, Vec<String>)> {
    let folder = tempfile::tempdir().map_err(|cause| Error::output(&env::temp_dir(), cause))?;
    let folder = folder.path();
    let all = Vec::new();
    let mut children = Children { all, settings };
    let mut start = || {
        fs::write(folder.join("scenario.toml"), scenario.to_toml())?;
        fs::write(folder.join("device.toml"), device.to_toml())?;
        for (number, client) in scenario.processes().all.iter().enumerate() {
            let mut command = command(program, number, settings);
            set_environment(&mut command, scenario, client);
            // A process that finds no daemon in this folder takes turns.
            command.env(PIPES, daemon.map_or(folder, Daemon::pipes));
            let errors = File::create(folder.join(format!("{number}.log")))?;
            (children.all).push(Child::start(command.current_dir(folder).stderr(errors))?);
            // Turns go round in the order in which the processes opened the GPU.
            children.wait_for(number);
        }
        Ok(())
    };
    start().map_err(|cause: io::Error| {
        Error::NoGpu(format!("cannot start a process to measure in: {cause}"))
    })?;
    children.conduct();
    let (mut runs, mut warnings) = (Vec::new(), Vec::new());
    for (number, child) in children.all.iter_mut().enumerate() {
        drop(child.process.stdin.take());
        let printed: String = child.lines.iter().collect();
        let Ok(Printed { warnings: more }) = serde_json::from_str(&printed) else {
            return Err(child.failure(&folder.join(format!("{number}.log"))));
        };
        add_new(&mut warnings, more);
        runs.push(read_back(&folder.join(number.to_string()))?);
    }
    Ok((Run::merged(runs), warnings))
}

fn command(program: &Path, number: usize, settings: &Settings) -> Command {
    let mut command = Command::new(program);
    command
        .args("measure scenario.toml --device device.toml --no-plots --json".split(' '))
        .arg(format!("--as-process={number}"))
        .arg(format!("--out={number}"))
        .arg(format!("--seed={}", settings.seed));
    let detail = &settings.detail;
    if detail.operations_until < Time::MAX {
        let until = detail.operations_until.nanos();
        command.arg(format!("--record-for={until}ns"));
    }
    match detail.blocks_until {
        Time::ZERO => &mut command,
        Time::MAX => command.arg("--blocks"),
        until => command.arg(format!("--blocks={}ns", until.nanos())),
    };
    command
}

fn set_environment(command: &mut Command, scenario: &Scenario, client: &Client) {
    let (share, priority) = (client.sm_share, u8::from(client.is_below_normal));
    command.envs([
        (
            "CUDA_DEVICE_MAX_CONNECTIONS",
            scenario.host.connections.to_string(),
        ),
        (
            "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
            share.unwrap_or(100.0).to_string(),
        ),
        ("CUDA_MPS_CLIENT_PRIORITY", priority.to_string()),
    ]);
}

impl Children<'_> {
    /// Leads them from the first of [the three points of a run](smsched_hw::Meeting::meet) to its end.
    fn conduct(&mut self) -> Option<()> {
        let all = 0..self.all.len();
        for child in all.clone() {
            self.all[child].let_go(SystemTime::now())?;
            self.wait_for(child)?;
        }
        let start = SystemTime::now() + NOTICE;
        self.all.iter_mut().try_for_each(|it| it.let_go(start))?;
        all.clone().try_for_each(|child| self.wait_for(child))?;
        all.into_iter().try_for_each(|child| {
            self.all[child].let_go(SystemTime::now())?;
            self.wait_for(child)
        })
    }

    /// Waits until a child has done its phase. A stop, or any child's failure, stops them all.
    fn wait_for(&mut self, child: usize) -> Option<()> {
        loop {
            let line = self.all[child].lines.recv_timeout(TICK);
            let has_failed =
                |it: &mut Child| matches!(it.process.try_wait(), Ok(Some(end)) if !end.success());
            if self.settings.stop.load(Relaxed) || self.all.iter_mut().any(has_failed) {
                self.stop();
            }
            match line {
                Ok(line) if line.is_empty() => return Some(()),
                Err(RecvTimeoutError::Timeout) => {}
                _ => break self.stop(),
            }
        }
        None
    }

    fn stop(&mut self) {
        (self.all.iter_mut()).for_each(|child| drop(child.process.stdin.take()));
    }
}

impl Drop for Children<'_> {
    fn drop(&mut self) {
        self.stop();
        (self.all.iter_mut()).for_each(|child| drop(child.process.wait()));
    }
}

impl Child {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut process =
            super::apart(command.stdin(Stdio::piped()).stdout(Stdio::piped())).spawn()?;
        let (sender, lines) = mpsc::channel();
        let output = process.stdout.take().map(BufReader::new);
        thread::spawn(move || {
            let mut lines = output
                .into_iter()
                .flat_map(BufRead::lines)
                .map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, lines })
    }

    fn let_go(&mut self, time: SystemTime) -> Option<()> {
        let nanos = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos();
        let input = self.process.stdin.as_mut()?;
        input.write_all(format!("{nanos}\n").as_bytes()).ok()
    }

    fn failure(&mut self, log: &Path) -> Error {
        let status = self.process.wait();
        let said = fs::read_to_string(log).unwrap_or_default();
        let said = said.trim().trim_start_matches("error: ");
        match status.map(|it| (it.code(), it)) {
            Ok((Some(2), _)) => Error::input(said),
            Ok((Some(3), _)) => Error::NoGpu(said.into()),
            Ok((_, end)) => Error::NoGpu(format!("a measuring process ended with {end}. {said}")),
            Err(cause) => Error::NoGpu(format!("a measuring process was lost: {cause}")),
        }
    }
}

fn read_back(folder: &Path) -> Result<Run> {
    let suites = Suite::find(&[folder.to_owned()]).map_err(Error::input)?;
    let stored = suites.iter().flat_map(|suite| &suite.recordings).next();
    let recording = stored.map(|it| it.read().map_err(Error::input));
    let run = (recording.transpose()?).and_then(|it| it.runs.into_iter().next());
    run.ok_or_else(|| Error::in_file(folder, "a measuring process recorded nothing"))
}
