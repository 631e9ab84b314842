//! The frames of `inspect --job`: their text, their JSON and their verdict.

use std::fmt;

use serde::{Serialize, Serializer};
use smsched_sim::{Goal, Latencies, Part, Run, Scenario, Task, Time};
use smsched_traces::{Delay, Diagnosis, Frames};

use crate::json::{Keyed, LatencyJson, key, parts_json};
use crate::table::{Table, percentile_heading, short_name};
use crate::{Error, Result, summary};

/// A smaller share of a frame is not worth a sentence.
const NOTEWORTHY: f64 = 0.02;
const MOST_DELAYS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Judged {
    pub(super) frames: Frames,
    /// The frames as the one task of a scenario, for what shows runs.
    pub(super) scenario: Scenario,
    pub(super) run: Run,
    latency: Latencies,
    percentile: f64,
}

impl Judged {
    pub(super) fn new(frames: Frames, name: &str, deadline: Option<Time>, percentile: f64) -> Self {
        let (mut scenario, mut task) = (Scenario::new("", Time::ZERO), Task::new(name, Vec::new()));
        // With neither a period nor a deadline, it would count as bulk work.
        (task.deadline, task.period) = (deadline, Some(Time::MAX));
        scenario.add_task(task);
        let (run, latency) = (
            frames.as_run(0),
            frames.jobs.iter().map(|it| it.1).collect(),
        );
        Self {
            frames,
            scenario,
            run,
            latency,
            percentile,
        }
    }

    fn deadline(&self) -> Option<Time> {
        self.scenario.tasks[0].deadline
    }

    fn is_met(&self) -> Option<bool> {
        Some(self.latency.percentile(self.percentile) <= self.deadline()?)
    }

    fn verdict(&self) -> Option<String> {
        let (figure, latency) = (
            percentile_heading(self.percentile),
            self.latency.percentile(self.percentile),
        );
        let side = if self.is_met()? { "within" } else { "past" };
        Some(format!(
            "{figure} is {latency}, {side} the deadline of {}.",
            self.deadline()?
        ))
    }

    pub(super) fn outcome(&self) -> Result {
        let failure = self.verdict().filter(|_| self.is_met() == Some(false));
        failure.or(self.warning()).map_or(Ok(()), |it| {
            Err(Error::GoalNotMet(format!("check failed: {it}")))
        })
    }

    pub(super) fn warning(&self) -> Option<String> {
        let (count, percentile) = (self.frames.jobs.len(), self.percentile);
        Goal::at(percentile)
            .few_jobs(&Task::new("", Vec::new()), count)
            .and(self.deadline())?;
        Some(format!(
            "p{percentile} rests on too few frames ({count}); capture for longer"
        ))
    }

    pub(super) fn both(&self) -> [(&'static str, &Diagnosis); 2] {
        [
            ("typical", &self.frames.typical),
            ("worst", &self.frames.worst),
        ]
    }

    /// A sentence for each main delay.
    pub(super) fn causes(&self, frame: &Diagnosis) -> Vec<String> {
        let least = self.frames.jobs[frame.job].1.scaled(NOTEWORTHY);
        let main = frame.delays.iter().filter(|it| it.time >= least);
        main.take(MOST_DELAYS).map(describe).collect()
    }
}

fn describe(delay: &Delay) -> String {
    let process = delay.process.map(|it| format!(" of process {it}"));
    let other = format!(
        "`{}` on stream {}{}",
        short_name(&delay.operation),
        delay.stream,
        process.unwrap_or_default()
    );
    let time = match delay.count {
        1 => delay.time.to_string(),
        count => format!("{} in all, at {count} operations,", delay.time),
    };
    match delay.part {
        Part::Contention => format!(
            "It runs {} longer than at its quickest, beside {other}.",
            delay.time
        ),
        Part::WaitingForRoom => format!("It waits {time} for {other} to make room."),
        Part::HardwareQueue => format!("It waits {time} in a hardware queue, behind {other}."),
        Part::OtherProcess => format!("It waits {time} for another process's turn, with {other}."),
        _ => format!("It waits {time} behind {other}, which is served first."),
    }
}

impl fmt::Display for Judged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(_, typical), (_, worst)] = self.both();
        let heading = format!("latency of {}", short_name(&self.scenario.tasks[0].name));
        let mut table = Table::new(&[&heading, ">typical job", ">worst job"]);
        let mut row = |name: &str, times: [Time; 2]| {
            table.row([
                format!("  {name}"),
                times[0].to_string(),
                times[1].to_string(),
            ])
        };
        for (&(part, a), &(_, b)) in typical
            .parts
            .iter()
            .zip(&worst.parts)
            .filter(|(a, b)| a.1 + b.1 > Time::ZERO)
        {
            row(part.label(), [a, b]);
        }
        let [a, b] = [typical, worst].map(|it| self.frames.jobs[it.job]);
        row("in all", [a.1, b.1]);
        row("begins at", [a.0, b.0]);
        let causes = [("Typical", typical), ("Worst", worst)]
            .into_iter()
            .flat_map(|(name, it)| {
                self.causes(it)
                    .into_iter()
                    .map(move |it| format!("{name} job: {it}"))
            });
        let mut sections = vec![summary::text(&self.scenario, &self.run)];
        sections.extend(self.verdict());
        sections.extend([table.to_string(), Vec::from_iter(causes).join("\n")]);
        f.write_str(sections.join("\n\n").trim_end())
    }
}

#[derive(Serialize)]
struct FramesJson<'a> {
    jobs: Vec<JobJson>,
    latency_ns: LatencyJson,
    deadline_ns: Option<u64>,
    deadline_misses: usize,
    meets_deadline: Option<bool>,
    too_few_jobs: bool,
    typical: DiagnosisJson<'a>,
    worst: DiagnosisJson<'a>,
}

#[derive(Serialize)]
struct JobJson {
    start_ns: u64,
    latency_ns: u64,
}

#[derive(Serialize)]
struct DiagnosisJson<'a> {
    job: usize,
    latency_ns: u64,
    parts_ns: Keyed<String, u64>,
    causes: Vec<DelayJson<'a>>,
}

#[derive(Serialize)]
struct DelayJson<'a> {
    part: String,
    kernel: &'a str,
    stream: u64,
    process: Option<u32>,
    count: usize,
    time_ns: u64,
    text: String,
}

impl<'a> DelayJson<'a> {
    fn new(delay: &'a Delay) -> Self {
        Self {
            part: key(delay.part.label()),
            kernel: &delay.operation,
            stream: delay.stream,
            process: delay.process,
            count: delay.count,
            time_ns: delay.time.nanos(),
            text: describe(delay),
        }
    }
}

impl Serialize for Judged {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let jobs = &self.frames.jobs;
        let [typical, worst] = self.both().map(|(_, frame)| DiagnosisJson {
            job: frame.job,
            latency_ns: jobs[frame.job].1.nanos(),
            parts_ns: parts_json(frame.parts.iter().copied()),
            causes: frame.delays.iter().map(DelayJson::new).collect(),
        });
        let job = |(start, latency): &(Time, Time)| JobJson {
            start_ns: start.nanos(),
            latency_ns: latency.nanos(),
        };
        FramesJson {
            jobs: jobs.iter().map(job).collect(),
            latency_ns: LatencyJson::new(&self.latency),
            deadline_ns: self.deadline().map(Time::nanos),
            deadline_misses: self.run.summary(&self.scenario, 0).deadline_misses,
            meets_deadline: self.is_met(),
            too_few_jobs: self.warning().is_some(),
            typical,
            worst,
        }
        .serialize(serializer)
    }
}
