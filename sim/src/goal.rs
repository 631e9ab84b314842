//! Holding a prediction to its scenario's deadlines.

use std::{fmt, iter};

use crate::doubts::overload;
use crate::wording::{grouped, quoted, shortened};
use crate::{
    Arrivals, Job, Latencies, Prediction, Scenario, Task, TaskSummary, Time, Warning, WarningKind,
};

/// What [`Prediction::check`] asks of each task that has a deadline. By default, p99 with no margin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Goal {
    /// The percentile of the latency that must keep to the deadline. At 100, every job must.
    pub percentile: f64,
    /// The share by which that latency may be too low and still keep to it: 0.1 for 10%.
    pub margin: f64,
}

impl Default for Goal {
    fn default() -> Self {
        Self::at(99.0)
    }
}

impl Goal {
    /// The goal at this percentile, with no margin.
    pub fn at(percentile: f64) -> Self {
        Self {
            percentile,
            margin: 0.0,
        }
    }

    /// The same with this margin.
    #[must_use]
    pub fn with_margin(self, margin: f64) -> Self {
        Self { margin, ..self }
    }

    /// A warning where `jobs` of `task` are too few to show the percentile, and how to get enough.
    pub fn few_jobs(&self, task: &Task, jobs: usize) -> Option<Warning> {
        self.few_of(task, jobs, jobs)
    }

    /// The same where only `jobs` of those `released` have run.
    pub(crate) fn few_of(&self, task: &Task, jobs: usize, released: usize) -> Option<Warning> {
        let needed = self.jobs_needed(task);
        ((jobs as u64) < needed).then(|| {
            let (name, shortage) = (quoted(&task.name), self.shortage(task, jobs, released));
            Warning::new(WarningKind::FewJobs, format!("task {name}: {shortage}"))
        })
    }

    /// Enough for one job to lie beyond the percentile. The maximum speaks only of the jobs that
    /// ran, and a task with `jobs = 1` has no others.
    fn jobs_needed(&self, task: &Task) -> u64 {
        if self.percentile >= 100.0 || runs_once(task) {
            return 1;
        }
        // 100 - 99.9 is not quite 0.1.
        (100.0 / (100.0 - self.percentile) * (1.0 - 1e-8)).ceil() as u64
    }

    fn shortage(&self, task: &Task, jobs: usize, released: usize) -> String {
        let needed = self.jobs_needed(task);
        let advice = match task.period {
            _ if task.jobs.is_some_and(|most| most < needed) => "raise `jobs`".into(),
            Some(period) => {
                // A count that is left to chance gets two standard deviations to spare.
                let by_chance = task.arrivals == Arrivals::Poisson || released > jobs;
                let spare = f64::from(by_chance) * 2.0 / (needed as f64).sqrt();
                let each =
                    period.scaled(released.max(1) as f64 / jobs.max(1) as f64 * (1.0 + spare));
                // A hundredth more, since a time is shown to three digits.
                let enough = (task.offset + task.jitter + each * needed).scaled(1.01);
                format!("raise `duration` to about {enough}")
            }
            None => "raise `duration`".into(),
        };
        if jobs == 0 {
            return format!("no job is released before the run ends; {advice}");
        }
        let (percentile, needed) = (self.percentile, grouped(needed));
        format!(
            "p{percentile} rests on too few jobs ({jobs}), and needs at least {needed}; {advice}"
        )
    }

    fn judge(
        &self,
        scenario: &Scenario,
        index: usize,
        summary: &TaskSummary,
        jobs: &[Vec<&Job>],
    ) -> Option<TaskVerdict> {
        let task = &scenario.tasks[index];
        let deadline = task.deadline?;
        let released = summary.jobs + summary.dropped;
        let latency = counting_dropped(summary, self.percentile);
        let figure = match self.percentile {
            _ if runs_once(task) => "the latency of its one job".into(),
            100.0.. => "the maximum".into(),
            percentile => format!("p{percentile}"),
        };
        let compared = |latency: Time, side: &str| {
            let margin = (self.margin != 0.0).then(|| {
                let percent = (self.margin * 1e6).round() / 1e4;
                format!(", or {} with a margin of {percent}%", self.padded(latency))
            });
            let margin = margin.unwrap_or_default();
            format!("{figure} is {latency}{margin}, {side} the deadline of {deadline}")
        };
        let (finding, text) = match latency {
            _ if released == 0 => (Finding::NoJobs, self.shortage(task, 0, 0)),
            None => (
                Finding::Dropped,
                format!("too many jobs are dropped for {figure} to meet the deadline"),
            ),
            Some(latency) if self.padded(latency) > deadline => {
                (Finding::Late, compared(latency, "past"))
            }
            Some(_) if let Some(stage) = overloaded(scenario, index, jobs) => (
                Finding::Unbounded,
                format!(
                    "the backlog of {} grows without bound, so a longer run is past the deadline of {deadline}",
                    quoted(&stage.name)
                ),
            ),
            Some(_) if (released as u64) < self.jobs_needed(task) => {
                (Finding::TooFewJobs, self.shortage(task, released, released))
            }
            Some(latency) => (Finding::Met, compared(latency, "within")),
        };
        Some(TaskVerdict {
            task: index,
            finding,
            latency,
            text: format!("{}: {text}.", shortened(&task.name)),
        })
    }

    fn padded(&self, latency: Time) -> Time {
        latency + latency.scaled(self.margin)
    }
}

impl Prediction {
    /// Holds each task of `scenario` that has a deadline to `goal`, as `smsched predict --check` does.
    ///
    /// It never passes for want of evidence: with no deadline, with too few jobs for the
    /// percentile, on a run that was stopped early, while a backlog grows, or where a wait came
    /// before its record.
    pub fn check(&self, scenario: &Scenario, goal: &Goal) -> Verdict {
        let (summaries, jobs) = (
            self.run.summaries(scenario),
            self.run.jobs_by_task(scenario),
        );
        let tasks: Vec<_> = (summaries.iter().enumerate())
            .filter_map(|(index, summary)| goal.judge(scenario, index, summary, &jobs))
            .collect();
        let Verdict {
            tasks,
            mut objections,
        } = Verdict::of(tasks);
        if self.run.cut_short {
            objections.push("the run was stopped before its last job had ended".into());
        }
        let early = (self.warnings.iter()).filter(|it| it.kind == WarningKind::EarlyWait);
        objections.extend(early.map(ToString::to_string));
        Verdict { tasks, objections }
    }
}

/// The answer of [`Prediction::check`]. `Display` gives a line for each task and each objection.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Verdict {
    /// One for each task that has a deadline.
    pub tasks: Vec<TaskVerdict>,
    /// Why the run cannot pass, whatever its latencies.
    pub objections: Vec<String>,
}

impl Verdict {
    pub(crate) fn of(tasks: Vec<TaskVerdict>) -> Self {
        let none = tasks
            .is_empty()
            .then(|| "no task has a `deadline`, so there is nothing to check".into());
        Self {
            tasks,
            objections: none.into_iter().collect(),
        }
    }

    /// Whether the check passes.
    pub fn is_met(&self) -> bool {
        self.failures().next().is_none()
    }

    /// A sentence for each reason why it does not.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let unmet = self.tasks.iter().filter(|it| it.finding != Finding::Met);
        let sentences = unmet.map(|it| &it.text).chain(&self.objections);
        sentences.map(String::as_str)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.tasks.iter().map(|it| &it.text).chain(&self.objections);
        f.write_str(&Vec::from_iter(lines.map(String::as_str)).join("\n"))
    }
}

/// How one task stands to its deadline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskVerdict {
    /// Its index in the scenario.
    pub task: usize,
    /// Whether it meets the goal, or why not.
    pub finding: Finding,
    /// Its latency at the percentile, without the margin; none where no job that ran lies there.
    pub latency: Option<Time>,
    /// The finding as a sentence.
    pub text: String,
}

/// Whether a task meets a [`Goal`], or the first reason why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// It meets the goal.
    Met,
    /// It released no job.
    NoJobs,
    /// The percentile falls among its dropped jobs, which never end; or its bound allows drops.
    Dropped,
    /// Its latency, with the margin, is past the deadline.
    Late,
    /// It is in time, but with too few jobs to show the percentile.
    TooFewJobs,
    /// Its latency has no bound.
    Unbounded,
}

impl Finding {
    /// Its name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::NoJobs => "no_jobs",
            Self::Dropped => "dropped",
            Self::Late => "late",
            Self::TooFewJobs => "too_few_jobs",
            Self::Unbounded => "unbounded",
        }
    }
}

fn runs_once(task: &Task) -> bool {
    task.jobs == Some(1)
}

/// The task with this index, or a stage before it, that never ends and cannot keep up.
fn overloaded<'a>(scenario: &'a Scenario, task: usize, jobs: &[Vec<&Job>]) -> Option<&'a Task> {
    let stages = scenario
        .upstream(&scenario.tasks[task])
        .into_iter()
        .chain([task]);
    let falls_behind = |&(stage, jobs): &(&Task, &Vec<&Job>)| {
        scenario.source_of(stage).jobs.is_none() && overload(scenario, stage, jobs).is_some()
    };
    let mut stages = stages.map(|it| (&scenario.tasks[it], &jobs[it]));
    stages.find(falls_behind).map(|it| it.0)
}

/// The percentile over all released jobs, where a dropped one never ends.
fn counting_dropped(summary: &TaskSummary, percentile: f64) -> Option<Time> {
    let ran = summary.latency.sorted().iter().copied();
    let all: Latencies = ran
        .chain(iter::repeat_n(Time::MAX, summary.dropped))
        .collect();
    Some(all.percentile(percentile)).filter(|it| summary.jobs > 0 && *it <= summary.latency.max())
}
