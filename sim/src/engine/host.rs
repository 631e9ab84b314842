//! The host's threads, one for each task.

mod driver;
mod early;
mod frames;
mod lock;
mod luck;
mod unsynced;
mod waits;

use rand::{RngCore, SeedableRng};

use self::driver::{Driver, LastCalls};
use self::early::EarlyWaits;
use self::frames::Frames;
use self::lock::{Claim, DefaultStreamLock};
use self::luck::Luck;
use self::unsynced::Unsynced;
use super::streams::{Awaited, Streams};
use super::world::{Path, Paths, Random, Timer, World};
use crate::walk::Unrolled;
use crate::{
    Due, Handover, Job, Operation, Part, Releases, Resource, Scenario, Step, Task, TaskExplanation,
    TaskSummary, Time, Warning,
};

/// What a thread does when it next goes on.
#[derive(Clone, Copy)]
enum Phase<'a> {
    BetweenJobs,
    /// Nothing, until a task before it hands a frame over.
    Starved,
    /// Begins the job that has been released.
    Released,
    Working,
    /// Ends a host step, at whose begin the GPU had run the thread's work for this long.
    Computing(Time),
    /// Tries again a call that found its queue full, or the driver locked, at this time.
    Blocked(&'a Step, Time),
    /// Waits, inside the call, for the copy that it has issued to this stream, and may keep the lock.
    Staging(usize, Option<usize>, bool),
    /// Returns from that call, which has this record.
    Copying(Option<usize>),
}

struct Thread<'a> {
    process: usize,
    phase: Phase<'a>,
    steps: Unrolled<'a>,
    releases: Releases<'a>,
    luck: Luck,
    /// It seeds the draws of the kernels that it launches.
    launches: Random,
    /// The current job's number, release and begin.
    job: (u64, Time, Time),
    /// When its last job ended.
    free: Time,
    /// Whether another task was in a job when that began.
    began_beside_others: bool,
    path: Path,
    unsynced: Unsynced,
    /// How many operations it is waiting for, and since when.
    awaited: u32,
    waiting_since: Time,
    /// What makes it wait for other tasks' work, where that is no stream or event of its choice.
    waits_through: Option<Resource>,
    last_calls: LastCalls,
    in_jobs: Time,
    asleep: Time,
    paths: Paths,
    account: TaskExplanation,
}

impl<'a> Thread<'a> {
    fn new(task: &'a Task, process: usize, duration: Time, seed: u64) -> Self {
        let mut seeds = Random::seed_from_u64(task.seed(seed));
        // The first stream of draws is the one that the releases take.
        let [_, costs, launches] = [(); 3].map(|()| Random::from_rng(&mut seeds));
        Self {
            process,
            launches,
            began_beside_others: false,
            waits_through: None,
            phase: Phase::BetweenJobs,
            steps: Unrolled::default(),
            releases: task.releases(duration, seed),
            luck: Luck::new(costs),
            job: Default::default(),
            free: Time::ZERO,
            path: Path::default(),
            unsynced: Unsynced::default(),
            awaited: 0,
            waiting_since: Time::ZERO,
            last_calls: LastCalls::default(),
            in_jobs: Time::ZERO,
            asleep: Time::ZERO,
            paths: Paths::default(),
            account: TaskExplanation::default(),
        }
    }
}

pub(super) struct Host<'a> {
    threads: Vec<Thread<'a>>,
    /// Each process has its own.
    drivers: Vec<Driver<'a>>,
    locks: Vec<DefaultStreamLock>,
    /// How many threads of any process are in a job.
    busy_threads: u32,
    early_waits: EarlyWaits,
    frames: Frames,
}

impl<'a> Host<'a> {
    pub(super) fn new(world: &mut World<'a>, seed: u64) -> Self {
        let scenario = world.scenario;
        (0..scenario.tasks.len())
            .for_each(|task| world.timers.set(Time::ZERO, Timer::Thread(task)));
        let thread = |(task, &process)| Thread::new(task, process, scenario.duration, seed);
        let (tasks, processes) = (scenario.tasks.iter(), &world.processes);
        let each = || processes.all.iter();
        Self {
            threads: tasks.zip(&processes.of_task).map(thread).collect(),
            drivers: each().map(|_| Driver::new(&world.device.host)).collect(),
            locks: each().map(|_| DefaultStreamLock::default()).collect(),
            busy_threads: 0,
            early_waits: EarlyWaits::new(scenario),
            frames: Frames::new(scenario),
        }
    }

    pub(super) fn cpu_times(&self) -> Vec<Time> {
        (self.threads.iter().map(|it| it.in_jobs - it.asleep)).collect()
    }

    pub(super) fn explanations(&self, summaries: &[TaskSummary]) -> Vec<TaskExplanation> {
        let explain = |(thread, summary): (&Thread, &TaskSummary)| TaskExplanation {
            typical: thread.paths.typical(summary.latency.percentile(50.0)),
            worst: thread.paths.worst(),
            ..thread.account.clone()
        };
        self.threads.iter().zip(summaries).map(explain).collect()
    }

    pub(super) fn warnings(&self, scenario: &Scenario) -> Vec<Warning> {
        self.early_waits.warnings(scenario)
    }

    /// Runs a thread up to its next pause.
    pub(super) fn run_thread(
        &mut self,
        world: &mut World<'a>,
        streams: &mut Streams<'a>,
        task: usize,
    ) {
        let thread = &mut self.threads[task];
        match std::mem::replace(&mut thread.phase, Phase::Working) {
            Phase::BetweenJobs | Phase::Starved => self.begin_job(world, task),
            Phase::Released => {
                thread.began_beside_others = self.busy_threads > 0;
                self.busy_threads += 1;
                self.drivers[thread.process].busy_threads += 1;
                self.next_step(world, streams, task);
            }
            Phase::Working => self.next_step(world, streams, task),
            Phase::Computing(before) => {
                let beside_gpu = world.usage.time_for(task, world.now) - before;
                thread.path.work_on_host(world.now, beside_gpu);
                self.next_step(world, streams, task);
            }
            Phase::Blocked(step, since) => self.call(world, streams, task, step, since),
            Phase::Staging(stream, record, keeps_lock) => {
                thread.phase = Phase::Copying(record);
                if !keeps_lock {
                    self.unlock(world, task);
                }
                self.wait(world, streams, task, Awaited::Stream(stream));
            }
            Phase::Copying(record) => {
                if let Some(record) = record {
                    world.out.recorder.recorded(record).returned = world.now;
                }
                self.next_step(world, streams, task);
            }
        }
    }

    /// Has the thread spend the time up to `until` on `part`, and then go on.
    fn go_on(&mut self, world: &mut World<'a>, task: usize, part: Part, until: Time) {
        self.threads[task].path.spend(part, until);
        world.timers.set(until, Timer::Thread(task));
    }

    fn begin_job(&mut self, world: &mut World<'a>, task: usize) {
        loop {
            let (thread, frames) = (&mut self.threads[task], &mut self.frames);
            let taken = thread.releases.count();
            let handed = |place, job: u64| frames.peek(task, place, job - taken);
            let (release, ready) = match thread.releases.due(thread.free, &handed) {
                Due::Job(release, ready) => (release, ready),
                Due::Dropped(release) => {
                    frames.take(task);
                    world.out.recorder.job(Job::dropped(task, release));
                    self.hand_over(world, task, Handover::Dropped(release));
                    continue;
                }
                Due::Waiting => return thread.phase = Phase::Starved,
                Due::Done => return self.hand_over(world, task, Handover::Never),
            };
            let begin = match ready > thread.free {
                true => {
                    ready.max(world.now) + self.drivers[thread.process].lateness(&mut thread.luck)
                }
                false => world.now,
            };
            thread.job = (thread.releases.job(), release, begin);
            thread.path = frames
                .take(task)
                .map_or(Path::starting(release), |it| it.since(release));
            thread.steps.start(&world.scenario.tasks[task].steps);
            thread.phase = Phase::Released;
            return self.go_on(world, task, Part::LateStart, begin);
        }
    }

    fn hand_over(&mut self, world: &mut World<'a>, task: usize, handover: Handover) {
        let path = match handover {
            Handover::Ended(..) => self.threads[task].path,
            _ => Path::default(),
        };
        for follower in self.frames.hand_over(task, handover, &path) {
            if matches!(self.threads[follower].phase, Phase::Starved) {
                self.threads[follower].phase = Phase::BetweenJobs;
                world.timers.set(world.now, Timer::Thread(follower));
            }
        }
    }

    fn next_step(&mut self, world: &mut World<'a>, streams: &mut Streams<'a>, task: usize) {
        self.unlock(world, task);
        let thread = &mut self.threads[task];
        let step = thread.steps.next();
        if let Some(step) = step {
            (self.early_waits).note(step, task, thread.job.0, world.scenario);
        }
        match step {
            Some(Step::Host(work)) => {
                let time = work.draw(&mut thread.luck.rng)
                    + self.drivers[thread.process].lateness(&mut thread.luck);
                thread.phase = Phase::Computing(world.usage.time_for(task, world.now));
                world.timers.set(world.now + time, Timer::Thread(task));
            }
            Some(&Step::Sync(stream)) => self.wait(world, streams, task, Awaited::Stream(stream)),
            Some(&Step::SyncEvent(event)) => self.wait(world, streams, task, Awaited::Event(event)),
            Some(Step::SyncDevice) => self.wait(world, streams, task, Awaited::Device),
            Some(step) => self.call(world, streams, task, step, world.now),
            None => match thread.unsynced.first() {
                Some(stream) => self.wait(world, streams, task, Awaited::Stream(stream)),
                None => self.end_job(world, task),
            },
        }
    }

    fn end_job(&mut self, world: &mut World<'a>, task: usize) {
        let thread = &mut self.threads[task];
        let (number, release, begin) = thread.job;
        world
            .out
            .recorder
            .job(Job::new(task, release, begin, world.now));
        let is_beside_others = thread.began_beside_others || self.busy_threads > 1;
        thread.paths.add(number, &thread.path, is_beside_others);
        thread.free = world.now;
        thread.in_jobs += world.now - begin;
        self.busy_threads -= 1;
        self.drivers[thread.process].busy_threads -= 1;
        self.hand_over(world, task, Handover::Ended(release, world.now));
        self.begin_job(world, task);
    }

    /// Wakes the threads that waited for this one's call to return.
    fn unlock(&mut self, world: &mut World<'a>, task: usize) {
        let Some((work, woken)) = self.locks[self.threads[task].process].give_up(task) else {
            return;
        };
        let (reason, awake) = (
            Resource::DefaultStreamLock,
            world.now + world.device.host.lock_handover,
        );
        for task in woken {
            let thread = &mut self.threads[task];
            if let Phase::Blocked(_, called) = thread.phase {
                thread.account.call_time += awake - called;
                thread.account.lock_time += awake - called;
            }
            thread.path.wait(Part::Launch, work, Some(reason), awake);
            world.timers.set(awake, Timer::Thread(task));
        }
    }

    /// Issues a step's operation, in a call that began at `called`.
    fn call(
        &mut self,
        world: &mut World<'a>,
        streams: &mut Streams<'a>,
        task: usize,
        step: &'a Step,
        called: Time,
    ) {
        let Some(mut op) = streams.operation_for(world, step, task, &self.threads[task].path)
        else {
            return self.go_on(world, task, Part::Launch, world.now);
        };
        let thread = &mut self.threads[task];
        let depth = world.device.gpu.queue_depth;
        if (op.queue).is_some_and(|queue| streams.queues.blocks(task, queue, depth)) {
            thread.phase = Phase::Blocked(step, called);
            return self.unlock(world, task);
        }
        if let Some(default) = streams.default {
            let (is_exclusive, work) = (op.stream == default, op.obstacle());
            if !self.locks[thread.process].take(Claim {
                task,
                is_exclusive,
                work,
            }) {
                thread.phase = Phase::Blocked(step, called);
                return;
            }
        }
        op.seed = thread.launches.next_u64();
        let call = self.drivers[thread.process].call(
            &op,
            world.now,
            thread.last_calls.pause(&op, called),
            self.busy_threads > 1,
            &mut thread.luck,
        );
        let staging = match step {
            Step::Copy(copy) if world.device.copy.is_staged(copy) => {
                world.device.copy.staging_seconds(copy.bytes)
            }
            _ => 0.0,
        };
        let returned = world.now + call.time + Time::from_secs_f64(staging);
        thread.last_calls.note(&op, returned);
        thread.account.calls += 1;
        thread.account.call_time += call.time;
        thread.account.lock_time += call.lock;
        thread.unsynced.insert(op.stream);
        let operation = Operation::new(op.kind, task, thread.job.0, op.stream, called);
        op.record = world.out.recorder.operation(Operation {
            returned,
            ..operation
        });
        if let Step::Copy(copy) = step
            && let keeps_lock = world.device.copy.waits_in_the_driver(copy)
            && (keeps_lock || copy.blocking)
        {
            thread.phase = Phase::Staging(op.stream, op.record, keeps_lock);
        }
        streams.issue(world, op, returned);
        self.go_on(world, task, Part::Launch, returned);
    }
}
