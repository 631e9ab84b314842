//! One task's thread. Between its start and its end it neither allocates nor locks.

use std::sync::atomic::Ordering;
use std::time::Instant;
use std::{hint, ptr, thread};

use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use smsched_kernels::Arguments;
use smsched_sim::walk::{self, Unrolled};
use smsched_sim::{Due, Handover, Job, Releases, Step, Task, Time};

use super::Signals;
use super::graph::{Replayer, Rows, Wanted};
use super::log::{Entry, Log, Trace};
use super::stage::{Launch, Stage};
use crate::driver::{CopyBuffers, Shape, thread_cpu_time};
use crate::error::{Error, Result};
use crate::plan::{BufferSizes, Capacity, Form, closing_waits};

/// The most clusters of a warm-up launch: enough to bring the code to every SM.
const WARM_UP_CLUSTERS: u32 = 1024;

pub(super) struct Worker<'a> {
    stage: &'a Stage<'a>,
    signals: &'a Signals,
    task: &'a Task,
    steps: Unrolled<'a>,
    closing_waits: Vec<usize>,
    /// The tasks that it comes after.
    before: Vec<usize>,
    graphs: Vec<Replayer<'a>>,
    buffers: CopyBuffers,
    log: Log,
    rng: Xoshiro256PlusPlus,
    start: Instant,
}

impl<'a> Worker<'a> {
    /// `words` is the room on the GPU for the task's records, and again for each of its graphs'.
    pub(super) fn new(
        stage: &'a Stage,
        signals: &'a Signals,
        index: usize,
        words: u64,
    ) -> Result<Self> {
        let (task, detail) = (&stage.scenario.tasks[index], &stage.settings.detail);
        let room = Capacity::of(task, stage.scenario, stage.device, detail);
        let sizes = BufferSizes::of(&task.steps);
        let mut buffers = CopyBuffers::new(sizes.device, sizes.pinned, sizes.pageable)?;
        let mut rng = stage.rng_of(index);
        let mut graphs = Vec::new();
        for it in walk::on_host(&task.steps) {
            if let Some((stream, nodes)) = it.step.graph() {
                let wanted = Wanted {
                    room: &room,
                    per_job: it.times,
                    words,
                };
                graphs.push(Replayer::new(
                    stage,
                    (it.step, stream, nodes),
                    &wanted,
                    &mut buffers,
                    &mut rng,
                )?);
            }
        }
        Ok(Self {
            stage,
            signals,
            task,
            steps: walk::unrolled(&task.steps),
            closing_waits: closing_waits(&task.steps),
            before: stage.scenario.before(task).collect(),
            graphs,
            buffers,
            log: Log::new(index, &room, words, detail)?,
            rng,
            start: Instant::now(),
        })
    }

    pub(super) fn into_records(self) -> (Log, Vec<Rows>) {
        (
            self.log,
            self.graphs.into_iter().map(|graph| graph.rows).collect(),
        )
    }

    pub(super) fn run(&mut self) -> Result {
        self.stage.context.enter()?;
        self.warm_up()?;
        let releases = (self.task).releases(self.stage.scenario.duration, self.stage.settings.seed);
        self.signals.warmed_up.fetch_add(1, Ordering::Release);
        self.start = loop {
            match self.signals.start.get() {
                Some(start) => break *start,
                None => thread::yield_now(),
            }
        };
        // Reading the CPU clock is a system call, so it stays outside the jobs.
        let (cpu_before, before) = (thread_cpu_time(), Instant::now());
        let in_jobs = self.run_jobs(releases)?;
        let between_jobs = Time::from_nanos(before.elapsed().as_nanos() as u64) - in_jobs;
        self.log.cpu_time = thread_cpu_time() - cpu_before - between_jobs;
        Ok(())
    }

    /// Makes each call once, because a first call loads code and maps memory.
    fn warm_up(&mut self) -> Result {
        for step in walk::on_host(&self.task.steps).map(|it| it.step) {
            match (step, Launch::of(step)) {
                (Step::Host(_), _) => {}
                (_, Some(launch)) => self.launch_empty(launch)?,
                _ => self.call(step)?,
            }
        }
        self.close_job()?;
        self.graphs.iter().try_for_each(|graph| graph.rows.clear())
    }

    fn launch_empty(&self, launch: Launch) -> Result {
        let kernel = &self.stage.kernels[launch.kernel];
        let grid = kernel
            .shape
            .grid
            .min(kernel.shape.cluster * WARM_UP_CLUSTERS);
        let mut arguments = Arguments::default();
        arguments.flags = self.stage.flags(launch);
        let (shape, stream) = (
            Shape {
                grid,
                ..kernel.shape
            },
            &self.stage.streams[launch.stream],
        );
        kernel
            .function
            .launch(shape, &arguments, stream)
            .map_err(|error| {
                let name = &self.stage.scenario.kernels[launch.kernel].name;
                Error::Unsupported(format!("this GPU cannot launch kernel `{name}`: {error}"))
            })
    }

    /// Returns the time spent in jobs.
    fn run_jobs(&mut self, mut releases: Releases) -> Result<Time> {
        let (mut last_end, mut in_jobs) = (Time::ZERO, Time::ZERO);
        while Instant::now() < self.start {
            hint::spin_loop();
        }
        let (frames, task) = (&self.signals.frames, self.log.task);
        loop {
            let handed = |place: usize, job| frames.peek(self.before[place], job);
            let (release, ready) = match releases.due(last_end, &handed) {
                Due::Job(release, ready) => (release, ready),
                Due::Dropped(release) => {
                    self.note(Job::dropped(task, release));
                    continue;
                }
                Due::Waiting if !self.must_stop() => continue,
                _ => break,
            };
            let begin = self.spin_until(ready);
            self.run_steps()?;
            self.close_job()?;
            if self.log.cut_short {
                break;
            }
            last_end = self.now();
            in_jobs += last_end - begin;
            self.note(Job::new(task, release, begin, last_end));
        }
        frames.hand_over(task, self.log.jobs.len() as u64, Handover::Never);
        Ok(in_jobs)
    }

    fn note(&mut self, job: Job) {
        (self.signals.frames).hand_over(job.task, self.log.jobs.len() as u64, Handover::of(&job));
        self.log.jobs.push(job);
    }

    fn close_job(&self) -> Result {
        let mut streams = self.closing_waits.iter();
        streams.try_for_each(|&stream| self.stage.streams[stream].synchronize())
    }

    fn run_steps(&mut self) -> Result {
        self.steps.start(&self.task.steps);
        while let Some(step) = self.steps.next() {
            if self.must_stop() {
                break;
            }
            match step {
                Step::Host(time) => {
                    let until = self.now() + time.draw(&mut self.rng);
                    self.spin_until(until);
                }
                _ => self.call_and_record(step)?,
            }
        }
        Ok(())
    }

    fn call_and_record(&mut self, step: &Step) -> Result {
        let Some((kind, stream)) = step.operation() else {
            return self.call(step);
        };
        let called = self.now();
        let trace = match (step, Launch::of(step)) {
            (_, Some(launch)) => self.launch(launch, called)?,
            _ if step.graph().is_some() => {
                self.call(step)?;
                self.count_replay(step, called)
            }
            _ => {
                self.call(step)?;
                self.log.form_at(called).map(|_| Trace::None)
            }
        };
        if let Some(trace) = trace {
            let (job, returned) = (self.log.jobs.len() as u64, self.now());
            self.log.entries.push(Entry {
                kind,
                job,
                stream,
                called,
                returned,
                trace,
            });
        }
        Ok(())
    }

    fn launch(&mut self, launch: Launch, called: Time) -> Result<Option<Trace>> {
        let kernel = &self.stage.kernels[launch.kernel];
        let mut arguments = self.stage.arguments(launch, self.rng.random());
        let trace = self.log.place(&mut arguments, kernel.shape.grid, called);
        let stream = &self.stage.streams[launch.stream];
        kernel.function.launch(kernel.shape, &arguments, stream)?;
        self.log.blocks_run += u64::from(kernel.shape.grid);
        Ok(trace)
    }

    fn count_replay(&mut self, step: &Step, called: Time) -> Option<Trace> {
        let index = self.graph_of(step);
        let graph = &mut self.graphs[index];
        let (replay, written) = (graph.replays, graph.rows.form_of(graph.replays));
        graph.replays += 1;
        self.log.blocks_run += graph.blocks;
        let mut form = self.log.form_at(called)?;
        while written != Some(form) && written != Some(Form::Blocks) {
            form = self.log.give_up(form, called)?;
        }
        Some(Trace::Replay {
            graph: index as u32,
            replay: replay as u32,
            blocks: form == Form::Blocks,
        })
    }

    fn graph_of(&self, step: &Step) -> usize {
        let index = self
            .graphs
            .iter()
            .position(|graph| ptr::eq(graph.step, step));
        index.expect("every graph step was captured")
    }

    /// Makes the driver's call for any step but a launch, a repeat or host work.
    fn call(&mut self, step: &Step) -> Result {
        let (streams, events) = (&self.stage.streams, &self.stage.events);
        match step {
            Step::Copy(transfer) => {
                let stream = &streams[transfer.stream];
                self.buffers.copy(transfer, stream)?;
                if transfer.blocking {
                    stream.synchronize()
                } else {
                    Ok(())
                }
            }
            Step::Memset { bytes, stream } => self.buffers.fill(*bytes, &streams[*stream]),
            Step::Record { event, stream } => streams[*stream].record(&events[*event]),
            Step::Wait { event, stream } => streams[*stream].wait(&events[*event]),
            Step::Graph { stream, .. } | Step::PriorityGraph { stream, .. } => self.graphs
                [self.graph_of(step)]
            .graph
            .launch(&streams[*stream]),
            Step::Sync(stream) => streams[*stream].synchronize(),
            Step::SyncEvent(event) => events[*event].synchronize(),
            Step::SyncDevice => self.stage.context.synchronize(),
            _ => Err(Error::Unsupported(format!("cannot run the step {step:?}"))),
        }
    }

    fn now(&self) -> Time {
        Time::from_nanos(self.start.elapsed().as_nanos() as u64)
    }

    /// Returns the time at which it stopped spinning.
    fn spin_until(&mut self, time: Time) -> Time {
        loop {
            let now = self.now();
            if self.must_stop() || now >= time {
                return now;
            }
        }
    }

    fn must_stop(&mut self) -> bool {
        self.log.cut_short |= self.stage.settings.stop.load(Ordering::Relaxed)
            || self.signals.failed.load(Ordering::Relaxed);
        self.log.cut_short
    }
}
