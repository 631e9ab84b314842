//! One run of a scenario: set up, warm up, start the clock, and gather the records.

mod frames;
mod gather;
mod graph;
mod library;
mod log;
mod stage;
mod trim;
mod worker;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use smsched_sim::{Run, Time};

pub(crate) use library::{Library, LoadedKernel};
pub(crate) use stage::Stage;

use self::frames::Frames;
use self::worker::Worker;
use crate::clock::{ClockMap, ClockReader, Reading};
use crate::error::{Error, Result};

/// Time for every thread to see when the run starts.
const NOTICE: Duration = Duration::from_micros(200);
/// The most device memory that records may take, in bytes.
const RECORD_MEMORY: u64 = 1 << 30;

/// What the threads tell each other.
struct Signals {
    frames: Frames,
    warmed_up: AtomicUsize,
    /// Set once all threads are warm and the GPU is idle.
    start: OnceLock<Instant>,
    failed: AtomicBool,
}

impl Signals {
    fn noting_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        self.failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
        outcome
    }
}

/// How good a run's records are.
pub(crate) struct Quality {
    pub(crate) clock: ClockMap,
    /// The tasks whose room for records ran out, and when.
    pub(crate) full_at: Vec<(usize, Time)>,
}

/// Runs the stage's scenario, and adds what happened to `run`.
pub(crate) fn perform(stage: &Stage, clock: &ClockReader, run: &mut Run) -> Result<Quality> {
    let signals = Signals {
        frames: Frames::new(stage)?,
        warmed_up: 0.into(),
        start: OnceLock::new(),
        failed: false.into(),
    };
    let words = words_per_log(stage)?;
    let tasks = 0..stage.scenario.tasks.len();
    let own = tasks.filter(|&task| stage.settings.runs(stage.processes.of_task[task]));
    let workers = own.map(|task| Worker::new(stage, &signals, task, words));
    let mut workers = workers.collect::<Result<Vec<_>>>()?;
    let (before, start) = run_threads(stage, clock, &signals, &mut workers)?;
    stage.context.synchronize()?;
    stage.settings.meet();
    run.cpu_time = vec![Time::ZERO; stage.scenario.tasks.len()];
    let map = ClockMap::new(before, clock.read()?, clock.host_time(start));
    let mut full_at = Vec::new();
    for worker in workers {
        let (log, graphs) = worker.into_records();
        full_at.extend(log.full_at.map(|time| (log.task, time)));
        gather::add_task(run, stage.scenario, &log, &graphs, &map)?;
    }
    Ok(Quality {
        clock: map,
        full_at,
    })
}

/// An equal share of the memory for records, for each task and each graph.
fn words_per_log(stage: &Stage) -> Result<u64> {
    let graphs = stage.scenario.steps().filter_map(|it| it.step.graph());
    let logs = (stage.scenario.tasks.len() + graphs.count()) as u64;
    let (free, _) = stage.context.memory()?;
    Ok(RECORD_MEMORY.min(free / 4) / 8 / logs.max(1))
}

/// Returns the clocks' reading before the run, and the run's start.
fn run_threads(
    stage: &Stage,
    clock: &ClockReader,
    signals: &Signals,
    workers: &mut [Worker],
) -> Result<(Reading, Instant)> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        let spawned = workers.iter_mut().try_for_each(|worker| {
            let thread =
                thread::Builder::new().spawn_scoped(scope, || signals.noting_failure(worker.run()));
            let refused = |error| Error::Host(format!("cannot start a task's thread: {error}"));
            threads.push(thread.map_err(refused)?);
            Ok(())
        });
        let before = signals.noting_failure(spawned.and_then(|()| {
            wait_until_warm(signals, &threads);
            stage.context.synchronize()?;
            clock.read()
        }));
        // Set even after a failure, since the threads wait for it.
        let agreed = before.as_ref().ok().and_then(|_| stage.settings.meet());
        let start = *(signals.start).get_or_init(|| agreed.unwrap_or(Instant::now() + NOTICE));
        for thread in threads {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok((before?, start))
    })
}

fn wait_until_warm(signals: &Signals, threads: &[ScopedJoinHandle<Result>]) {
    let ended = || threads.iter().filter(|thread| thread.is_finished()).count();
    while signals.warmed_up.load(Ordering::Acquire) + ended() < threads.len() {
        thread::sleep(Duration::from_micros(100));
    }
}
