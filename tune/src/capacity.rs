//! The highest rate of one task at which every deadline holds.

use std::ops::ControlFlow;

use smsched_sim::{
    Arrivals, Device, Finding, Goal, LatencyRange, Options, Prediction, Ranges, Scenario, Time,
    Warning, WarningKind, simulate_watched,
};

use crate::Error;
use crate::outcome::early_wait;
use crate::wording::quoted;

/// Each run has so many jobs beyond the percentile, and as many in all as the scenario has.
const JOBS_IN_THE_TAIL: f64 = 5.0;
const MOST_JOBS: f64 = 100_000.0;
const LONGEST_RUN: Time = Time::from_millis(3_600_000);
/// A run is lengthened by this factor at a time for a queue to settle, up to so many jobs and blocks.
const LENGTHENING: u64 = 4;
const MOST_JOBS_TO_SETTLE: f64 = 200_000.0;
const MOST_BLOCKS_TO_SETTLE: u64 = 500_000_000;
/// The tail of random arrivals is noisy, so those get up to so many jobs while the blocks are few.
const JOBS_AT_RANDOM: f64 = 40_000.0;
const BLOCKS_AT_RANDOM: u64 = 50_000_000;
/// The search stays within this many doublings of the scenario's rate, and then halves this often.
const DOUBLINGS: u32 = 12;
const SLOWINGS: u32 = 4;
const HALVINGS: u32 = 6;
/// Shares of the capacity that are tried too, for the curve and its range.
const CURVE: [f64; 7] = [0.25, 0.5, 0.7, 0.85, 0.95, 1.06, 1.2];

/// One rate that was tried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Load {
    /// The task's jobs a second.
    pub rate: f64,
    /// Each task's latency at the goal's percentile.
    pub latencies: Vec<Option<LatencyRange>>,
    /// The task that fails at this rate, and sentences on why.
    pub failure: Option<(usize, String)>,
    /// The median latency of the task whose rate this is.
    median: Option<LatencyRange>,
    /// Dropping jobs keeps the latency of the others short, at any rate.
    drops: bool,
    doubt: Option<Warning>,
}

/// The answer of [`capacity`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capacity {
    /// The highest rate that holds, with none that fails below it; zero where none does.
    pub jobs_per_second: f64,
    /// The rates up to which the high and the low ends of the latencies' ranges keep the deadlines, and
    /// at least as far from that as the range of a job's own time reaches.
    pub range: [f64; 2],
    /// All that were tried, by rate.
    pub loads: Vec<Load>,
}

impl Capacity {
    /// The lowest rate that fails.
    pub fn limit(&self) -> Option<&Load> {
        self.loads.iter().find(|it| it.failure.is_some())
    }

    /// Why the highest rate that holds may not hold for longer.
    pub fn doubt(&self) -> Option<&Warning> {
        let holding = self.loads.iter().take_while(|it| it.failure.is_none());
        holding.last()?.doubt.as_ref()
    }
}

/// Varies the rate of the task with this index, or of the head of its pipeline.
///
/// # Errors
/// The model refuses the scenario, or `watch` breaks.
pub fn capacity(
    scenario: &Scenario,
    device: &Device,
    (task, goal): (usize, Goal),
    options: &Options,
    watch: &dyn Fn(f64) -> ControlFlow<()>,
) -> Result<Capacity, Error> {
    let period = scenario.period_of(&scenario.tasks[task]);
    let period = period
        .or(scenario.deadlines()[task])
        .unwrap_or(scenario.duration.scaled(0.01));
    let mut search = Search {
        scenario,
        device,
        task,
        goal,
        options,
        watch,
        period,
        loads: Vec::new(),
    };
    let first = (1.0 + search.drift()) / period.as_secs_f64();
    let (holds, mut rate) = (search.holds(first)?, first);
    let factor = if holds { 2.0 } else { 0.5 };
    for _ in 0..if holds { DOUBLINGS } else { SLOWINGS } {
        rate *= factor;
        if search.holds(rate)? != holds {
            let (mut low, mut high) = (rate.min(rate / factor), rate.max(rate / factor));
            for _ in 0..HALVINGS {
                let middle = (low * high).sqrt();
                *(if search.holds(middle)? {
                    &mut low
                } else {
                    &mut high
                }) = middle;
            }
            CURVE
                .iter()
                .try_for_each(|share| search.holds(low * share).map(drop))?;
            break;
        }
    }
    let mut loads = search.loads;
    loads.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    let highest = |holds: &dyn Fn(&Load) -> bool| {
        loads
            .iter()
            .take_while(|it| holds(it))
            .last()
            .map_or(0.0, |it| it.rate)
    };
    let keeps = |load: &Load, end: fn(LatencyRange) -> Time| {
        let mut tasks = load.latencies.iter().zip(&scenario.tasks);
        tasks.all(|(range, task)| {
            range
                .zip(task.deadline)
                .is_none_or(|(range, due)| end(range) <= due)
        })
    };
    let jobs_per_second = highest(&|it| it.failure.is_none());
    let is_late = |load: &Load| !load.drops && !keeps(load, |it| it.estimate);
    // Longer jobs fill a queue at a rate that is as much lower, whatever their deadline.
    let scaled = |end: fn(LatencyRange) -> Time| match loads[0].median {
        Some(it) if end(it) > Time::ZERO => jobs_per_second * it.estimate.ratio(end(it)),
        _ => jobs_per_second,
    };
    let range = [
        highest(&|it| it.failure.is_none() && keeps(it, |it| it.high)).min(scaled(|it| it.high)),
        highest(&|it| it.failure.is_none() || (is_late(it) && keeps(it, |it| it.low)))
            .max(scaled(|it| it.low)),
    ];
    Ok(Capacity {
        jobs_per_second,
        range,
        loads,
    })
}

struct Search<'a> {
    scenario: &'a Scenario,
    device: &'a Device,
    task: usize,
    goal: Goal,
    options: &'a Options,
    watch: &'a dyn Fn(f64) -> ControlFlow<()>,
    /// The scenario's own.
    period: Time,
    loads: Vec<Load>,
}

impl Search<'_> {
    /// The jobs that a run has at any rate.
    fn jobs(&self) -> f64 {
        let own = self.scenario.duration.ratio(self.period);
        own.max(self.jobs_for_the_tail()).min(MOST_JOBS)
    }

    fn jobs_for_the_tail(&self) -> f64 {
        JOBS_IN_THE_TAIL * 100.0 / (100.0 - self.goal.percentile.min(99.99))
    }

    /// Simple multiples of the scenario's rate keep its phase to other periodic tasks, which no
    /// other rate does. Raised by this share, they pass through every phase in a run.
    fn drift(&self) -> f64 {
        let (tasks, varied) = (self.scenario.tasks.iter().enumerate(), self.varied());
        let mut others = tasks.filter(|(index, _)| !varied.contains(index));
        f64::from(others.any(|(_, task)| task.period.is_some())) / self.jobs()
    }

    fn varied(&self) -> Vec<usize> {
        let before = self.scenario.upstream(&self.scenario.tasks[self.task]);
        [before, vec![self.task]].concat()
    }

    fn at(&self, rate: f64) -> Scenario {
        let (mut scenario, period) = (
            self.scenario.clone(),
            Time::from_secs_f64(1.0 / rate).clamp(Time::from_nanos(100), LONGEST_RUN),
        );
        for index in self.varied() {
            let task = &mut scenario.tasks[index];
            if task.after.is_empty() {
                (task.period, task.jobs) = (Some(period), None);
            }
        }
        // Every other task with a deadline needs its jobs too.
        let others = scenario
            .tasks
            .iter()
            .filter(|it| it.deadline.is_some())
            .filter_map(|it| scenario.period_of(it));
        let least = others
            .map(|it| it.scaled(self.jobs_for_the_tail() / JOBS_IN_THE_TAIL + 2.0))
            .fold(period.scaled(self.jobs()), Time::max);
        let offset = scenario
            .tasks
            .iter()
            .map(|it| it.offset)
            .max()
            .unwrap_or_default();
        scenario.duration = (offset + least).min(LONGEST_RUN);
        scenario
    }

    /// The varied task must keep up, even if it has no deadline.
    fn backlog(&self, scenario: &Scenario, prediction: &Prediction) -> Option<String> {
        let mut held = scenario.clone();
        held.tasks[self.task].deadline = Some(LONGEST_RUN);
        let mut verdicts = prediction.check(&held, &self.goal).tasks.into_iter();
        let name = quoted(&scenario.tasks[self.task].name);
        (verdicts.any(|it| it.task == self.task && it.finding == Finding::Unbounded))
            .then(|| format!("task {name} cannot keep up, so its backlog grows without bound"))
    }

    /// A run at this rate, repeated for longer until it needs no more.
    fn settled_run(&self, rate: f64) -> Result<(Scenario, Prediction), Error> {
        let (mut scenario, done) = (self.at(rate), self.loads.len() as f64);
        let share =
            |part: f64| ((done + part) / f64::from(3 + HALVINGS + CURVE.len() as u32)).min(0.99);
        let mut reached = 0.0_f64;
        loop {
            let prediction = simulate_watched(&scenario, self.device, self.options, &mut |it| {
                reached = reached.max(it);
                (self.watch)(share(reached))
            })?;
            if prediction.run.cut_short {
                return Err(Error::Stopped);
            }
            if !self.needs_longer(&scenario, &prediction, rate) {
                return Ok((scenario, prediction));
            }
            scenario.duration = scenario.duration * LENGTHENING;
        }
    }

    /// Random arrivals do while that is cheap, and so does a run that is in time with a queue that
    /// has not settled.
    fn needs_longer(&self, scenario: &Scenario, prediction: &Prediction, rate: f64) -> bool {
        let longer = scenario.duration * LENGTHENING;
        let keeps_to = |jobs: f64, blocks: u64| {
            longer <= LONGEST_RUN
                && longer.as_secs_f64() * rate <= jobs
                && prediction.run.blocks_run * LENGTHENING <= blocks
        };
        let is_random =
            scenario.source_of(&scenario.tasks[self.task]).arrivals == Arrivals::Poisson;
        (is_random && keeps_to(JOBS_AT_RANDOM, BLOCKS_AT_RANDOM))
            || (unsettled(prediction).is_some()
                && keeps_to(MOST_JOBS_TO_SETTLE, MOST_BLOCKS_TO_SETTLE)
                && prediction.check(scenario, &self.goal).is_met())
    }

    fn holds(&mut self, rate: f64) -> Result<bool, Error> {
        let (scenario, prediction) = self.settled_run(rate)?;
        let verdict = prediction.check(&scenario, &self.goal);
        let late = verdict
            .tasks
            .iter()
            .find(|it| !matches!(it.finding, Finding::Met | Finding::TooFewJobs));
        let why = |task: usize| {
            let worst = &prediction.tasks[task].worst;
            let queues = worst.part(smsched_sim::Part::LateStart) * 2 > worst.latency();
            let cause = worst
                .causes
                .first()
                .map(|it| format!(" Worst job: {}", it.describe(&scenario)));
            let queue = queues.then_some(" Its jobs queue behind each other.");
            format!("{}{}", queue.unwrap_or_default(), cause.unwrap_or_default())
        };
        let objection = || {
            let early = early_wait(&prediction).map(ToString::to_string);
            early.or_else(|| self.backlog(&scenario, &prediction))
        };
        let failure = late.map(|it| (it.task, format!("{}{}", it.text, why(it.task))));
        let failure = failure.or_else(|| objection().map(|it| (self.task, format!("{it}."))));
        let ranges = Ranges::in_one_rhythm(&scenario, self.device, self.options, &prediction)?;
        let latencies =
            Vec::from_iter((0..scenario.tasks.len()).map(|it| ranges.of(it, self.goal.percentile)));
        let holds = failure.is_none();
        self.loads.push(Load {
            rate,
            latencies,
            failure,
            drops: prediction.run.jobs.iter().any(|it| it.dropped),
            median: ranges.of(self.task, 50.0),
            doubt: unsettled(&prediction).cloned(),
        });
        Ok(holds)
    }
}

fn unsettled(prediction: &Prediction) -> Option<&Warning> {
    (prediction.warnings.iter()).find(|it| it.kind == WarningKind::UnsettledQueue)
}
