//! The worst case: a bound that follows from the model's rules, and the worst schedule that a
//! search finds. `docs/worst-case.md` has the argument.

mod job;
mod kernels;
mod obstacles;
mod search;

pub use search::{WorstSchedule, worst_schedule};

use self::job::{Job, Subject};
use crate::scenario::MAX_TIME;
use crate::wording::quoted;
use crate::{
    Arrivals, Device, Error, Finding, Goal, LateJobs, Scenario, TaskVerdict, Time, Verdict,
};

/// The percentile of the host's costs beyond which they are stalls.
const USUAL_PERCENT: f64 = 99.0;
/// Bounds that depend on each other and still grow after this many rounds are taken to have no end.
/// So are those that grow past [`MAX_TIME`], long before a time overflows.
const MOST_ROUNDS: usize = 64;

/// What no job of a task can exceed in the model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bound {
    /// While the host does not stall.
    pub latency: Time,
    /// With the profile's longest stall in every call and wait, if the task then keeps up.
    pub with_stalls: Option<Time>,
    /// The terms that sum to `latency`, the longest first.
    pub terms: Vec<Term>,
    /// Whether a job may be dropped, here or in a stage before. `latency` is that of the others.
    pub allows_drops: bool,
}

/// One term of a bound.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// What the time is for, in words.
    pub what: String,
    /// How often a job can meet it.
    pub count: u64,
    /// Its time in all.
    pub time: Time,
}

/// Each task's bound, or a sentence on why it has none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bounds {
    /// By the task's index.
    pub tasks: Vec<Result<Bound, String>>,
}

impl Bounds {
    /// Those of a scenario on a device.
    ///
    /// # Errors
    /// Where [`Scenario::check`] refuses the scenario.
    pub fn of(scenario: &Scenario, device: &Device) -> Result<Self, Error> {
        scenario.check(device)?;
        let [usual, stalled] =
            [USUAL_PERCENT, 100.0].map(|it| settled(&Subject::new(scenario, device, it)));
        let bound = |(usual, stalled): (Result<Job, String>, Result<Job, String>)| {
            let (job, with_stalls) = (usual?, stalled.ok().map(|it| it.time()));
            Ok(Bound {
                latency: job.time(),
                with_stalls,
                allows_drops: job.allows_drops,
                terms: job.terms(),
            })
        };
        Ok(Self {
            tasks: usual.into_iter().zip(stalled).map(bound).collect(),
        })
    }

    /// Holds each task that has a deadline to its bound, with the goal's margin.
    pub fn check(&self, scenario: &Scenario, goal: &Goal) -> Verdict {
        let judge = |(task, bound): (usize, &Result<Bound, String>)| {
            let (name, deadline) = (
                quoted(&scenario.tasks[task].name),
                scenario.tasks[task].deadline?,
            );
            let latency = bound.as_ref().ok().map(|it| it.latency);
            let allows_drops = bound.as_ref().is_ok_and(|it| it.allows_drops);
            let (finding, text) = match bound
                .as_ref()
                .map(|it| it.latency.scaled(1.0 + goal.margin))
            {
                Ok(time) if time <= deadline && allows_drops => (
                    Finding::Dropped,
                    format!(
                        "the bound is {time}, but it does not rule out dropped jobs, which miss their deadline"
                    ),
                ),
                Ok(time) if time <= deadline => (
                    Finding::Met,
                    format!("the bound is {time}, within the deadline of {deadline}"),
                ),
                Ok(time) => (
                    Finding::Late,
                    format!("the bound is {time}, past the deadline of {deadline}"),
                ),
                Err(reason) => (Finding::Unbounded, format!("there is no bound: {reason}")),
            };
            Some(TaskVerdict {
                task,
                finding,
                latency,
                text: format!("{name}: {text}."),
            })
        };
        Verdict::of(self.tasks.iter().enumerate().filter_map(judge).collect())
    }
}

/// A task's bound grows with those of the tasks that are before it or overtake it, so all are
/// worked out again until none changes.
fn settled(subject: &Subject) -> Vec<Result<Job, String>> {
    let tasks = 0..subject.scenario.tasks.len();
    let own = Vec::from_iter(
        tasks
            .clone()
            .map(|task| obstacles::check(subject, task).and_then(|()| Job::of(subject, task))),
    );
    let mut bounds = own.clone();
    for round in 0.. {
        let mut next = Vec::from_iter(
            tasks
                .clone()
                .map(|task| with_others(subject, task, own[task].clone()?, &bounds)),
        );
        let mut is_settled = true;
        for (old, new) in bounds.iter().zip(&mut next) {
            let grows = old.as_ref().ok().map(Job::time) != new.as_ref().ok().map(Job::time);
            let drops = |it: &Result<Job, String>| it.as_ref().is_ok_and(|it| it.allows_drops);
            is_settled &= (!grows && drops(old) == drops(new)) || old.is_err();
            if old.is_err() {
                new.clone_from(old);
            } else if grows
                && (new.as_ref())
                    .is_ok_and(|it| it.time() > MAX_TIME || round >= MOST_ROUNDS + tasks.len())
            {
                *new = Err("more urgent work may never leave it the GPU".into());
            }
        }
        bounds = next;
        if is_settled {
            break;
        }
    }
    bounds
}

fn with_others(
    subject: &Subject,
    index: usize,
    mut job: Job,
    bounds: &[Result<Job, String>],
) -> Result<Job, String> {
    let (scenario, task) = (subject.scenario, &subject.scenario.tasks[index]);
    let of = |other: usize| {
        let name = quoted(&scenario.tasks[other].name);
        bounds[other]
            .as_ref()
            .map_err(|_| format!("it depends on task {name}, which has none"))
    };
    let window = of(index)?.time();
    for (other, cost) in subject.overtaking(index)? {
        let (rival, source) = (
            &scenario.tasks[other],
            scenario.source_of(&scenario.tasks[other]),
        );
        let name = quoted(&rival.name);
        let jobs = match source
            .period
            .filter(|_| source.arrivals == Arrivals::Periodic)
        {
            Some(period) => (window + of(other)?.time() + source.jitter)
                .ratio(period)
                .ceil() as u64,
            None => source.jobs.ok_or_else(|| {
                format!("task {name} is more urgent, and nothing limits how often it runs")
            })?,
        };
        job.add(
            format!("jobs of the more urgent task {name}"),
            jobs,
            cost * jobs,
        );
    }
    let (mut before, mut drops_before) = (Job::default(), false);
    for other in scenario.before(task) {
        drops_before |= of(other)?.allows_drops;
        before = std::cmp::max_by_key(before, of(other)?.clone(), Job::time);
    }
    if scenario.joins_unequal_rates(task) {
        return Err(
            "its branches start at different rates, so one falls ever further behind".into(),
        );
    }
    let (heads, source, own) = (
        scenario.heads_of(task),
        scenario.source_of(task),
        job.time(),
    );
    let (earliest, latest) = (
        heads.iter().map(|it| it.offset).min(),
        heads.iter().map(|it| it.offset + it.jitter).max(),
    );
    let spread = latest.unwrap_or_default() - earliest.unwrap_or_default();
    let backlog = match (source.period, task.late) {
        (_, LateJobs::Drop) => Time::ZERO,
        (None, _) if task.after.is_empty() => Time::ZERO,
        _ if source.jobs == Some(1) => Time::ZERO,
        (Some(period), _) if source.arrivals == Arrivals::Periodic && own <= period => {
            // A frame that is early after one that was late has lost nothing yet in the stages before.
            own + spread - period
        }
        (_, LateJobs::Newest) => own,
        (Some(period), _) if source.arrivals == Arrivals::Periodic => {
            return Err(format!(
                "a job can take {own} and one is released every {period}, so a backlog may grow; `late = \"drop\"` would bound it"
            ));
        }
        _ => return Err(
            "nothing limits how many jobs are released at once; `late = \"drop\"` would bound it"
                .into(),
        ),
    };
    let keeps_up = match source.period {
        _ if source.jobs == Some(1) => true,
        // Under `newest`, a job that waits is dropped only once the next one is ready.
        Some(period) if source.arrivals == Arrivals::Periodic => match task.late {
            LateJobs::Newest => own <= period && own + spread + before.time() <= period * 2,
            _ => own + spread + before.time() <= period,
        },
        Some(_) => false,
        None => task.after.is_empty(),
    };
    job.allows_drops = drops_before || (task.late != LateJobs::Queue && !keeps_up);
    job.add("the end of its own job before".into(), 1, backlog);
    if heads.len() > 1 {
        job.add("the later of its branches' releases".into(), 1, spread);
    }
    job.follow(&before);
    Ok(job)
}
