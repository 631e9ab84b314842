//! The discrete-event model: host threads, the GPU's front end, and its block scheduler.
//!
//! At one instant, blocks end and others are placed first. Then timers fire in the order in which
//! they were set, and a kernel that one of them makes ready places its blocks before the next fires.

mod blocks;
mod host;
mod operations;
mod path;
mod recorder;
mod streams;
#[cfg(test)]
mod tests;
mod timers;
mod usage;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use self::blocks::{Dispatcher, Notice, Outbox, Plan, Scheduler};
use self::host::{DefaultStreamLock, Driver, EarlyWaits, Thread};
use self::operations::{OpId, Operations};
use self::recorder::Recorder;
use self::streams::{Active, CopyEngines, Kernels, Latest, Queues, Residency, Unnoticed};
use self::timers::{Timer, Timers};
use self::usage::Usage;
use crate::{Device, Error, Options, Origin, Prediction, Scenario, StreamKind, Time, doubts};

type Random = rand_xoshiro::Xoshiro256PlusPlus;
type Watcher<'w> = dyn FnMut(f64) -> ControlFlow<()> + 'w;

/// A run is refused once it has simulated this long, far short of where time would overflow.
const LONGEST_RUN: Time = Time::from_millis(30 * 24 * 3_600_000);
/// How many events pass between two calls of the watcher.
const EVENTS_PER_WATCH: u32 = 256;

/// Simulates a scenario on a device. The same input and seed always give the same prediction.
///
/// # Errors
/// Where [`Scenario::check`] refuses the scenario, or its jobs would run for over 30 days.
pub fn simulate(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
) -> Result<Prediction, Error> {
    simulate_watched(
        scenario,
        device,
        options,
        &mut |_| ControlFlow::Continue(()),
    )
}

/// Like [`simulate`], but tells `watch` now and then what share of the duration is done.
/// Where `watch` breaks, the run is cut short.
///
/// # Errors
/// As for [`simulate`].
pub fn simulate_watched(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<Prediction, Error> {
    let mut warnings = scenario.check(device)?;
    let kernels = Kernels::of(scenario, device);
    let plan = Plan::new(scenario, &kernels.all, device, options.exact)?;
    let mut prediction =
        Engine::<Dispatcher>::new(scenario, device, &kernels, &plan, options).run(watch)?;
    warnings.append(&mut prediction.warnings);
    warnings.extend(doubts::about(scenario, &prediction));
    prediction.warnings = warnings;
    Ok(prediction)
}

struct Engine<'a, S> {
    scenario: &'a Scenario,
    device: &'a Device,
    kernels: &'a Kernels,
    /// Each stream's priority, as the driver grants it.
    priorities: Vec<i32>,
    default_stream: Option<usize>,
    now: Time,
    timers: Timers,
    threads: Vec<Thread<'a>>,
    driver: Driver<'a>,
    lock: DefaultStreamLock,
    early_waits: EarlyWaits,
    ops: Operations<'a>,
    latest: Latest,
    /// The same for the branches of the graph whose nodes are being issued.
    graph_latest: Latest,
    /// The streams that may have unfinished work.
    active: Active,
    /// The blocking streams that have been given work since the default stream last was.
    since_default: Active,
    /// When an operation last ended: of each stream, of any, and of any that is not non-blocking.
    last_end: Vec<Time>,
    last_end_of_any: Time,
    last_blocking_end: Time,
    queues: Queues,
    residency: Residency,
    unnoticed: Unnoticed,
    copy_engines: CopyEngines,
    scheduler: S,
    out: Outbox,
    usage: Usage,
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    fn new(
        scenario: &'a Scenario,
        device: &'a Device,
        kernels: &'a Kernels,
        plan: &'a Plan<'a>,
        options: &Options,
    ) -> Self {
        let origin = Origin::Model {
            device: device.name.clone(),
            validated: device.validated,
            seed: options.seed,
        };
        Self {
            scenario,
            device,
            kernels,
            priorities: priorities(scenario, device),
            default_stream: scenario
                .streams
                .iter()
                .position(|stream| stream.kind == StreamKind::Default),
            now: Time::ZERO,
            timers: Timers::default(),
            scheduler: S::new(plan),
            threads: scenario
                .tasks
                .iter()
                .map(|task| Thread::new(task, scenario.duration, options.seed))
                .collect(),
            driver: Driver::new(&device.host),
            lock: DefaultStreamLock::default(),
            early_waits: EarlyWaits::new(scenario),
            ops: Operations::default(),
            latest: Latest::new(scenario),
            graph_latest: Latest::new(scenario),
            active: Active::among(scenario.streams.len()),
            since_default: Active::among(scenario.streams.len()),
            last_end: vec![Time::ZERO; scenario.streams.len()],
            last_end_of_any: Time::ZERO,
            last_blocking_end: Time::ZERO,
            queues: Queues::new(scenario),
            residency: Residency::default(),
            unnoticed: Unnoticed::default(),
            copy_engines: CopyEngines::default(),
            out: Outbox {
                notices: VecDeque::new(),
                recorder: Recorder::new(origin, &options.detail),
            },
            usage: Usage::default(),
        }
    }

    fn run(mut self, watch: &mut Watcher) -> Result<Prediction, Error> {
        for task in 0..self.threads.len() {
            self.timers.set(Time::ZERO, Timer::Thread(task));
        }
        loop {
            for _ in 0..EVENTS_PER_WATCH {
                if !self.step() {
                    return Ok(self.into_prediction(false));
                }
                if self.now > LONGEST_RUN {
                    return Err(too_long());
                }
            }
            if watch(self.now.ratio(self.scenario.duration).min(1.0)).is_break() {
                return Ok(self.into_prediction(true));
            }
        }
    }

    /// Handles what happens next, and says whether there was anything.
    fn step(&mut self) -> bool {
        if let Some(instant) = self
            .scheduler
            .advance(self.timers.next_time(), &mut self.out)
        {
            // It may have reached only the start of a bucket of ends, which can lie in the past.
            self.now = self.now.max(instant);
        } else if let Some((time, timer)) = self.timers.pop() {
            self.now = time;
            match timer {
                Timer::Thread(task) => self.run_thread(task),
                Timer::Ready(op) => self.become_ready(op),
                Timer::CopyEnded(op) => self.copy_ended(op),
                Timer::Filled(op) => self.transfer_ended(op),
            }
        } else {
            return false;
        }
        while let Some(notice) = self.out.notices.pop_front() {
            match notice {
                Notice::Started(op) => self.note_running(op, 1, 0),
                Notice::Placed(op) => self.kernel_placed(op),
                Notice::Ended(op, outcome) => self.kernel_ended(op, &outcome),
            }
        }
        self.notice_ends();
        true
    }

    /// Counts more or fewer running kernels and copies, of this operation's task.
    fn note_running(&mut self, id: OpId, kernels: i32, copies: i32) {
        self.usage.change(self.now, kernels, copies);
        self.threads[self.ops[id].task].count_on_gpu(self.now, kernels + copies);
    }

    fn into_prediction(self, cut_short: bool) -> Prediction {
        let mut run = self.out.recorder.finish();
        run.cut_short = cut_short;
        run.cpu_time = self.threads.iter().map(Thread::cpu_time).collect();
        let tasks = (self.threads.iter().zip(run.summaries(self.scenario)))
            .map(|(thread, summary)| thread.explanation(summary.latency.percentile(50.0)));
        Prediction {
            tasks: tasks.collect(),
            gpu: self.usage.finish(self.now, self.device),
            shared_queues: self.queues.shared(),
            warnings: self.early_waits.warnings(self.scenario),
            run,
        }
    }
}

/// Priority has no effect between processes, so with several every stream counts as equal.
fn priorities(scenario: &Scenario, device: &Device) -> Vec<i32> {
    let one_process = scenario
        .tasks
        .windows(2)
        .all(|pair| pair[0].process == pair[1].process);
    let granted = |priority| {
        if one_process {
            device.priority(priority)
        } else {
            0
        }
    };
    scenario
        .streams
        .iter()
        .map(|stream| granted(stream.priority))
        .collect()
}

fn too_long() -> Error {
    Error::new("the jobs would run for longer than the limit of 30 days")
}
