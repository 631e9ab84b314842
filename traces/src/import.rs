//! From traces to a scenario.

mod build;
mod comments;
mod doubts;
mod events;
mod fit;
mod fold;
mod frames;
mod graph;
mod host;
mod kernels;
mod moves;
mod pace;
mod part;
mod power;
mod rhythm;
mod steps;
mod streams;
mod variation;

use smsched_sim::{Device, Priority, Scenario, Sharing, Time, Warning, WarningKind};

use crate::error::{Error, Result};
use crate::{Counters, Selection, Trace};
pub use fit::Fit;
use fit::{Choices, Fitter};
use part::Part;

/// A fit that misses by more than this share is worth a warning.
const POOR_FIT: f64 = 0.25;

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
    /// Its streams' priority. With none, the urgent work gets the top one and the background 0,
    /// unless frames ran beside the background in a trace that has their priorities.
    pub priority: Option<Priority>,
    /// The name of the NVTX or PyTorch ranges that are its jobs. With none, they are the
    /// `ProfilerStep`s if there are several, and else all that is selected is one job.
    pub job: Option<String>,
}

impl<'a> Workload<'a> {
    /// All of a trace.
    pub fn new(trace: &'a Trace, label: impl Into<String>) -> Self {
        Self {
            trace,
            label: label.into(),
            selection: Selection::default(),
            priority: None,
            job: None,
        }
    }

    /// The profile of the GPU that it ran on: a built-in one, or the nearest at its size.
    ///
    /// # Errors
    /// Where the trace says too little of its GPU.
    pub fn device(&self) -> Result<Device> {
        let gpu = self.trace.gpu(Part::of(self, &[], false)?.key.gpu);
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
    /// The urgent frames in a trace of all the workloads together, to correct inferred demands by.
    pub together: Option<Workload<'a>>,
    /// The time between urgent jobs. By default that of the frames, or else ten times a job's length.
    pub period: Option<Time>,
    /// The most by which a release is late. By default the frames', or a quarter of a default period.
    pub jitter: Option<Time>,
    /// The urgent task's deadline.
    pub deadline: Option<Time>,
    /// The scenario's duration. By default 200 periods, or up to 5,000 where a few frames are slow; with a
    /// background, 5 s at most.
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
    /// How well it reproduces frames that ran beside the background.
    pub fit: Option<Fit>,
}

impl<'a> Import<'a> {
    /// The urgent work alone, with every default.
    pub fn new(urgent: Workload<'a>) -> Self {
        Self {
            urgent,
            background: Vec::new(),
            counters: Vec::new(),
            together: None,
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
        let together = self.together.as_ref().map(|it| labelled(it, &[], false));
        let mut together = together.transpose()?;
        let stranger = together.as_ref().and_then(|it| it.strangeness(&parts));
        together.take_if(|_| stranger.is_some());
        let (choices, fit) = self.fitted(&parts, together.as_ref(), device);
        let built = self.build(&parts, &choices, device, None)?;
        let (mut scenario, mut comments, mut warnings) =
            (built.scenario, built.comments, built.warnings);
        scenario.device = device_key.into();
        for part in &parts {
            let doubts = part.doubts(device).into_iter();
            warnings.extend(doubts.map(|doubt| format!("{}: {doubt}", part.workload.label)));
        }
        warnings.extend(stranger.into_iter().chain(parts[0].unused_frames()));
        warnings.extend(streams::assumed_priority(&parts, &scenario));
        if let Some(fit) = fit {
            scenario.tasks[0].fit_error = Some((fit.error().min(10.0) * 1000.0).round() / 1000.0);
            comments.fit(&fit, &choices);
            warnings.extend((fit.error() > POOR_FIT).then(|| format!(
                "the fitted scenario reproduces the frames poorly ({} in the model, and {} in the trace), so its ranges are wide; {} would help",
                fit.predicted,
                fit.seen,
                if parts[0].is_as_traced { "traces of each workload alone" } else { "Nsight Compute's counters in full" }
            )));
            warnings.extend(choices.is_level.then(|| {
                "the frames ran as though they had the background's priority, so they get that"
                    .to_owned()
            }));
        }
        if let Some(time) = self.time_alone {
            let own = built.urgent_kernels.values().map(|it| it.kernel + 1).max();
            warnings.extend(pace::fit(&mut scenario, own.unwrap_or(0), device, time));
        }
        let mut told = std::collections::HashSet::new();
        warnings.retain(|warning| told.insert(warning.clone()));
        Ok(Imported {
            toml: comments.apply(&scenario, &warnings),
            scenario,
            warnings: Vec::from_iter(
                warnings
                    .into_iter()
                    .map(|it| Warning::new(WarningKind::Trace, it)),
            ),
            fit,
        })
    }

    /// The urgent part first. It gets no work that the background has chosen in the same trace.
    fn parts(&self) -> Result<Vec<Part<'_>>> {
        let background = self.background.iter().map(|it| labelled(it, &[], false));
        let mut parts = background.collect::<Result<Vec<_>>>()?;
        parts.insert(0, labelled(&self.urgent, &parts, true)?);
        let (urgent, others) = parts.split_at_mut(1);
        for other in others
            .iter_mut()
            .filter(|it| self.urgent.job.is_some() && it.shares_trace(&urgent[0]))
        {
            other.is_as_traced = true;
        }
        urgent[0].has_node_priority = urgent[0].is_pytorch();
        urgent[0].is_as_traced = others.iter().any(|it| it.is_as_traced);
        Ok(parts)
    }

    fn fitted<'p>(
        &self,
        parts: &[Part<'p>],
        together: Option<&Part<'p>>,
        device: &Device,
    ) -> (Choices, Option<Fit>) {
        let urgent = &parts[0];
        let mut unknown = urgent.times();
        let start = Choices {
            durations: urgent.durations(),
            ..Choices::default()
        };
        unknown.retain(|_, times| urgent.is_as_traced && times.alone.is_none());
        let seen = together.or(urgent.is_as_traced.then_some(urgent));
        let Some((seen, frames)) = seen.and_then(|it| Some((it, it.frames.as_ref()?))) else {
            return (start, None);
        };
        let levels = |part: &Part<'_>| Vec::from_iter(part.traced_streams().map(|it| it.priority));
        let is_open = urgent.workload.priority.is_none();
        // A period or a sharing that is asked for says nothing of how a single process ran.
        let mut as_traced = self.clone();
        (as_traced.period, as_traced.jitter) = (None, None);
        if seen.ran_beside_own_process() {
            (as_traced.sharing, as_traced.background_share) = (None, None);
            as_traced.separate_processes = false;
        }
        let draft = |choices: &Choices| {
            let built = as_traced
                .build(parts, choices, device, Some(fit::period(frames)))
                .ok()?;
            Some((built.scenario, built.urgent_kernels))
        };
        let fitter = Fitter {
            device,
            trace: seen.trace,
            frames,
            unknown,
            may_be_level: is_open && levels(seen).contains(&None),
            draft: &draft,
        };
        let is_level =
            is_open && together.is_some() && levels(seen).iter().all(|it| *it == Some(0));
        let start = Choices { is_level, ..start };
        (fitter.fit(&start)).map_or((start, None), |(choices, fit)| (choices, Some(fit)))
    }
}

fn labelled<'a>(
    workload: &'a Workload<'a>,
    others: &[Part<'_>],
    is_urgent: bool,
) -> Result<Part<'a>> {
    Part::of(workload, others, is_urgent).map_err(|error| match error {
        Error::Unusable { reason, advice } => {
            Error::unusable(format!("{}: {reason}", workload.label), advice)
        }
        other => other,
    })
}
