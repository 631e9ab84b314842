//! The scheduling rules, as checks on a run of the model or of a GPU.
//!
//! A check reports only what the run proves. Where a recording cannot show which of two calls came
//! first, or when a copy ended, the check assumes whatever lets the rule hold.

mod blocks;
mod holdups;
mod jobs;
mod limits;
mod order;
mod partitions;
mod priority;
mod processes;

use std::collections::BTreeSet;
use std::fmt;

use smsched_sim::{Device, Job, Operation, Origin, Processes, Run, Scenario, Time, printable};

/// A rule that every run keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// No SM holds more blocks, warps, registers or shared memory than it has, and the GPU no
    /// more kernels.
    Limits,
    /// Every block of every launch runs exactly once.
    BlocksOnce,
    /// Work starts after its call, and ends before its job does.
    WithinJob,
    /// Work starts after all that it follows: in its stream, by an event, in a graph, or through
    /// the legacy default stream. A dependent launch may start early, but not end early.
    StreamOrder,
    /// No block starts while a more urgent kernel of its partition is ready and past its hardware
    /// queue.
    Priority,
    /// Partitions keep to disjoint SMs, and to as many as they were granted.
    Partitions,
    /// Under time slicing, kernels of two processes never run at once.
    Turns,
    /// An MPS client keeps to its share of the SMs.
    Shares,
}

impl Rule {
    /// Its name for people and programs.
    pub fn label(self) -> &'static str {
        match self {
            Self::Limits => "limits",
            Self::BlocksOnce => "blocks run once",
            Self::WithinJob => "work within its job",
            Self::StreamOrder => "stream order",
            Self::Priority => "priority",
            Self::Partitions => "partitions",
            Self::Turns => "turns",
            Self::Shares => "shares",
        }
    }
}

/// A rule that a run breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// One place where it is broken, for people.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule.label(), self.message)
    }
}

/// The tolerance that suits a run from `origin`: none for the model, and for a GPU two steps of
/// the coarsest `%globaltimer`, which ticks once a microsecond before Hopper.
pub fn clock_tolerance(origin: &Origin) -> Time {
    match origin {
        Origin::Model { .. } => Time::ZERO,
        _ => Time::from_micros(2),
    }
}

/// The rules that `run` breaks, each with one place where it does.
///
/// Two times from the GPU may be out of order by `clock`, and a time from the GPU and one from the
/// host by ten times that. A rule is checked as far as the run recorded operations and blocks.
///
/// # Panics
/// Where `run` refers to something that it or `scenario` lacks. A run that was simulated, measured
/// or read never does.
pub fn check_rules(scenario: &Scenario, device: &Device, run: &Run, clock: Time) -> Vec<Violation> {
    type Check = fn(&Subject) -> Result<(), String>;
    const CHECKS: [(Rule, Check); 8] = [
        (Rule::Limits, limits::check),
        (Rule::BlocksOnce, blocks::check),
        (Rule::WithinJob, jobs::check),
        (Rule::StreamOrder, order::check),
        (Rule::Priority, priority::check),
        (Rule::Partitions, partitions::check),
        (Rule::Turns, processes::check_turns),
        (Rule::Shares, processes::check_shares),
    ];
    let subject = Subject::new(scenario, device, run, clock);
    let broken = |(rule, check): (Rule, Check)| {
        let message = check(&subject).err()?;
        Some(Violation { rule, message })
    };
    CHECKS.into_iter().filter_map(broken).collect()
}

/// What is checked, and what the checks all ask about it.
struct Subject<'a> {
    scenario: &'a Scenario,
    device: &'a Device,
    run: &'a Run,
    processes: Processes,
    is_time_sliced: bool,
    clock: Time,
    /// The tolerance between the host's clock and the GPU's, which is only fitted to it.
    host_clock: Time,
    /// Calls after this may be missing from the run.
    recorded_until: Time,
    jobs_by_task: Vec<Vec<&'a Job>>,
    /// The graphs among the operations whose nodes keep their own priorities.
    priority_graphs: BTreeSet<usize>,
}

impl<'a> Subject<'a> {
    fn new(scenario: &'a Scenario, device: &'a Device, run: &'a Run, clock: Time) -> Self {
        let mut jobs_by_task = vec![Vec::new(); scenario.tasks.len()];
        for job in &run.jobs {
            jobs_by_task[job.task].push(job);
        }
        let kernels = run.operations.iter().filter_map(Operation::kernel);
        let launched: u64 = kernels.map(|k| u64::from(scenario.kernels[k].grid)).sum();
        let last_call = run.operations.iter().map(|op| op.called).max();
        Self {
            scenario,
            device,
            run,
            processes: scenario.processes(),
            is_time_sliced: scenario.is_time_sliced(),
            clock,
            host_clock: clock * 10,
            recorded_until: match launched == run.blocks_run && !run.cut_short {
                true => Time::MAX,
                false => last_call.unwrap_or_default(),
            },
            jobs_by_task,
            priority_graphs: crate::steps::priority_graphs(scenario, run),
        }
    }

    fn process_of(&self, op: &Operation) -> usize {
        self.processes.of_task[op.task]
    }

    /// Work of one group competes for the same SMs, which it numbers alike. A process that takes
    /// turns has the GPU to itself, and on a GPU each MPS client has its own numbers.
    fn group_of(&self, op: &Operation) -> Option<usize> {
        let is_model = matches!(self.run.origin, Origin::Model { .. });
        let has_share = |it: &usize| self.processes.all[*it].sm_share.is_some();
        Some(self.process_of(op)).filter(|it| self.is_time_sliced || has_share(it) || !is_model)
    }

    /// None where the run was cut short before that job's end.
    fn job_of(&self, op: &Operation) -> Option<&Job> {
        let jobs = &self.jobs_by_task[op.task];
        jobs.get(usize::try_from(op.job).ok()?).copied()
    }

    /// The stream whose priority and partition an operation has: for most nodes, their graph's.
    fn stream_of(&self, op: &Operation) -> usize {
        op.graph
            .filter(|graph| !self.priority_graphs.contains(graph))
            .map_or(op.stream, |graph| self.run.operations[graph].stream)
    }

    fn describe(&self, op: &Operation) -> String {
        let what = match op.kernel() {
            Some(kernel) => format!(
                "kernel `{}`",
                printable(&self.scenario.kernels[kernel].name)
            ),
            None => "an operation".to_owned(),
        };
        format!(
            "{what} in stream `{}` (task `{}`, job {}, called at {})",
            printable(&self.scenario.streams[op.stream].name),
            printable(&self.scenario.tasks[op.task].name),
            op.job,
            instant(op.called)
        )
    }
}

/// A time as the CSV files give it, so that the row can be found.
fn instant(time: Time) -> String {
    format!("{} ns", time.nanos())
}
