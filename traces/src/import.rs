//! From traces to a scenario.

mod comments;
mod events;
mod fold;
mod graph;
mod host;
mod kernels;
mod moves;
mod pace;
mod part;
mod steps;

use smsched_sim::{
    Client, Device, Priority, Scenario, Sharing, Step, Stream, Task, Time, Warning, WarningKind,
};

use crate::error::{Error, Result};
use crate::kernel::numbered;
use crate::{Counters, Selection, Trace};
use comments::Comments;
use kernels::Kernels;
use part::Part;

/// The default period is this many times the urgent work's length in its trace, or more.
const PERIODS_PER_LENGTH: u64 = 10;
const SHORTEST_PERIOD: Time = Time::from_millis(10);
const DEFAULT_JOBS: u64 = 200;
/// A background job ends with a wait of some microseconds, which is negligible after this long.
const SHORTEST_BACKGROUND_JOB: Time = Time::from_millis(50);
/// Background jobs in a scenario: the last one outlasts the scenario by a tenth at most.
const BACKGROUND_JOBS: f64 = 10.0;

/// One program's work in a trace, which becomes one task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Workload<'a> {
    /// The trace.
    pub trace: &'a Trace,
    /// What to call the trace in comments and warnings.
    pub label: String,
    /// The part to take. Of several GPUs or processes, the one with the most kernel time is taken.
    pub selection: Selection,
    /// Its streams' priority. With none, the urgent work gets the top one and the background 0.
    pub priority: Option<Priority>,
}

impl<'a> Workload<'a> {
    /// All of a trace.
    pub fn new(trace: &'a Trace, label: impl Into<String>) -> Self {
        Self {
            trace,
            label: label.into(),
            selection: Selection::default(),
            priority: None,
        }
    }

    /// The built-in profile of the GPU that it ran on.
    ///
    /// # Errors
    /// Where the trace does not name the GPU, or no profile fits it.
    pub fn device(&self) -> Result<Device> {
        let gpu = self.trace.gpu(Part::of(self, &[])?.key.gpu);
        gpu.profile().ok_or_else(|| {
            let reason = match &gpu.name {
                Some(name) => format!("no built-in profile fits its GPU, {name:.80}"),
                None => "it does not name its GPU".to_owned(),
            };
            let names = Device::built_in_names();
            Error::unusable(
                reason,
                format!(
                    "give `--device` a profile's file, or one of {}",
                    names.join(", ")
                ),
            )
        })
    }
}

/// What to make a scenario of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Import<'a> {
    /// The work whose latency matters: the task `urgent`.
    pub urgent: Workload<'a>,
    /// Work that loops with no pause: the tasks `background`, `background-2` and so on.
    pub background: Vec<Workload<'a>>,
    /// Measured demands. Those of kernels that none of these has are inferred.
    pub counters: Vec<Counters>,
    /// The time between urgent jobs. By default, ten times a job's length in the trace, or 10 ms.
    pub period: Option<Time>,
    /// The most by which a release is late. By default a quarter of the period, if that is a default too.
    pub jitter: Option<Time>,
    /// The urgent task's deadline.
    pub deadline: Option<Time>,
    /// The scenario's duration. By default, 200 periods.
    pub duration: Option<Time>,
    /// The urgent job's latency on an idle GPU with no profiler, which says how much the profiler added.
    pub time_alone: Option<Time>,
    /// Whether workloads from separate traces run in separate processes.
    pub separate_processes: bool,
    /// With this, each workload runs in a process of its own.
    pub sharing: Option<Sharing>,
    /// The share of the SMs, from 0 to 1, that each background process may use. It needs MPS.
    pub background_share: Option<f64>,
}

/// A scenario that was made from traces.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The scenario.
    pub scenario: Scenario,
    /// The same as a file, whose comments mark each value as measured, inferred or default.
    pub toml: String,
    /// What was left out or guessed.
    pub warnings: Vec<Warning>,
}

impl<'a> Import<'a> {
    /// The urgent work alone, with every default.
    pub fn new(urgent: Workload<'a>) -> Self {
        Self {
            urgent,
            background: Vec::new(),
            counters: Vec::new(),
            period: None,
            jitter: None,
            deadline: None,
            duration: None,
            time_alone: None,
            separate_processes: false,
            sharing: None,
            background_share: None,
        }
    }

    /// Makes the scenario for `device`, which its `device` key will call `device_key`.
    ///
    /// # Errors
    /// Where a selection holds no kernel or too many, or the device cannot run the scenario. Unlike
    /// a reader's, these errors start with the workload's label.
    pub fn scenario(&self, device: &Device, device_key: &str) -> Result<Imported> {
        let parts = self.parts()?;
        let period = self
            .period
            .unwrap_or_else(|| default_period(parts[0].length()));
        let mut scenario =
            Scenario::new(device_key, self.duration.unwrap_or(period * DEFAULT_JOBS));
        let mut comments = Comments::new(self);
        let kernels = Kernels::add(&parts, &self.counters, device, &mut scenario, &mut comments);
        let mut warnings = kernels.warnings(&self.counters);
        let processes = self.processes(&parts);
        for ((index, part), process) in parts.iter().enumerate().zip(processes) {
            let name = task_name(index);
            let default = if index == 0 {
                Priority::High
            } else {
                Priority::Level(0)
            };
            let first_stream = scenario.streams.len();
            for number in 0..part.streams.len() {
                let priority = part.workload.priority.unwrap_or(default);
                scenario.add_stream(Stream::new(stream_name(&name, number), priority));
            }
            let program = steps::of(
                part,
                kernels.uses(index),
                device,
                (&name, first_stream),
                &mut scenario.events,
            );
            let doubts = part.doubts(device).into_iter().chain(program.doubts);
            warnings.extend(doubts.map(|doubt| format!("{}: {doubt}", part.workload.label)));
            let mut task = Task::new(name, program.steps);
            task.process = process;
            if index == 0 {
                task.period = Some(period);
                task.jitter = self
                    .jitter
                    .or(self.period.map(|_| Time::ZERO))
                    .unwrap_or(period.scaled(0.25));
                task.deadline = self.deadline;
            } else {
                task.steps = looped(task.steps, part.length(), scenario.duration);
            }
            comments.task(&task, part);
            scenario.add_task(task);
        }
        self.share(&mut scenario)?;
        if let Err(error) = scenario.check(device) {
            let reason = format!(
                "the imported scenario cannot run on {}: {error}",
                device.name
            );
            return Err(Error::unusable(
                reason,
                "check `--device` and the times that were given, or import a shorter window",
            ));
        }
        if let Some(time) = self.time_alone {
            let own = kernels.uses(0).values().map(|it| it.kernel + 1).max();
            warnings.extend(pace::fit(&mut scenario, own.unwrap_or(0), device, time));
        }
        let mut told = std::collections::HashSet::new();
        warnings.retain(|warning| told.insert(warning.clone()));
        Ok(Imported {
            toml: comments.apply(&scenario, &warnings),
            scenario,
            warnings: warnings
                .into_iter()
                .map(|message| Warning::new(WarningKind::Trace, message))
                .collect(),
        })
    }

    /// The urgent part first. It gets no stream that the background has chosen in the same trace.
    fn parts(&self) -> Result<Vec<Part<'_>>> {
        let labelled = |workload, others: &[Part<'_>]| {
            Part::of(workload, others).map_err(|error| match error {
                Error::Unusable { reason, advice } => {
                    Error::unusable(format!("{}: {reason}", workload.label), advice)
                }
                other => other,
            })
        };
        let mut parts = self
            .background
            .iter()
            .map(|workload| labelled(workload, &[]))
            .collect::<Result<Vec<_>>>()?;
        parts.insert(0, labelled(&self.urgent, &parts)?);
        Ok(parts)
    }

    fn share(&self, scenario: &mut Scenario) -> Result<()> {
        scenario.host.sharing = self.sharing.unwrap_or_default();
        let Some(share) = self.background_share else {
            return Ok(());
        };
        if self.sharing != Some(Sharing::Mps) || self.background.is_empty() {
            let reason = "`--background-share` holds only for background work under MPS";
            return Err(Error::unusable(
                reason,
                "give `--sharing mps` and a background",
            ));
        }
        for task in &scenario.tasks[1..] {
            let mut client = Client::new(&task.name);
            client.sm_share = Some((share * 1e6).round() / 1e4);
            scenario.clients.push(client);
        }
        Ok(())
    }

    /// Each part's process, where they have several.
    fn processes(&self, parts: &[Part<'_>]) -> Vec<Option<String>> {
        let process = |(index, part): (usize, &Part<'_>)| {
            let sibling = parts
                .iter()
                .position(|other| other.shares_trace(part))
                .unwrap_or(index);
            match parts[sibling].key.process == part.key.process {
                _ if self.sharing.is_some() => task_name(index),
                true if self.separate_processes => format!("trace-{}", sibling + 1),
                true => "main".to_owned(),
                false => format!("pid-{}", part.key.process),
            }
        };
        let names: Vec<_> = parts.iter().enumerate().map(process).collect();
        let several = names.iter().any(|name| *name != names[0]);
        names
            .into_iter()
            .map(|name| several.then_some(name))
            .collect()
    }
}

fn task_name(index: usize) -> String {
    match index {
        0 => "urgent".into(),
        _ => numbered("background", index - 1),
    }
}

/// A task's first stream has its name, and the next are `NAME-stream-2` and so on.
fn stream_name(task: &str, index: usize) -> String {
    match index {
        0 => task.to_owned(),
        _ => numbered(&format!("{task}-stream"), index),
    }
}

fn default_period(length: Time) -> Time {
    let step = SHORTEST_PERIOD.picos();
    SHORTEST_PERIOD * (length * PERIODS_PER_LENGTH).picos().div_ceil(step).max(1)
}

/// The steps, repeated within one job so often that its closing wait is no pause to speak of.
fn looped(steps: Vec<Step>, length: Time, duration: Time) -> Vec<Step> {
    let job = duration
        .scaled(1.0 / BACKGROUND_JOBS)
        .max(SHORTEST_BACKGROUND_JOB)
        .min(duration);
    match job.ratio(length.max(Time::from_micros(5))).ceil() as u64 {
        0 | 1 => steps,
        count => vec![Step::Repeat { count, steps }],
    }
}
