//! The host's threads, one for each task.

mod driver;
mod early;
mod lock;
mod luck;
mod unsynced;
mod waits;

pub(super) use driver::Driver;
pub(super) use early::EarlyWaits;
use lock::Claim;
pub(super) use lock::DefaultStreamLock;
use luck::Luck;
use rand::{RngCore, SeedableRng};
use unsynced::Unsynced;

use super::blocks::Scheduler;
use super::operations::{Action, Op};
use super::path::{Path, Paths};
use super::timers::Timer;
use super::{Engine, Random};
use crate::walk::Unrolled;
use crate::{
    CopyCosts, Direction, Job, LateJobs, Operation, OperationKind, Part, Releases, Resource, Step,
    Task, TaskExplanation, Time, Transfer,
};

/// What a thread does when it next goes on.
#[derive(Clone, Copy)]
enum Phase<'a> {
    BetweenJobs,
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

pub(super) struct Thread<'a> {
    phase: Phase<'a>,
    steps: Unrolled<'a>,
    releases: Releases<'a>,
    luck: Luck,
    /// It seeds the draws of the kernels that it launches.
    launches: Random,
    /// The current job's number, release and begin.
    job: (u64, Time, Time),
    /// Whether another task was in a job when that began.
    began_beside_others: bool,
    path: Path,
    unsynced: Unsynced,
    /// How many operations it is waiting for, and since when.
    awaited: u32,
    waiting_since: Time,
    /// What makes it wait for other tasks' work, where that is no stream or event of its choice.
    waits_through: Option<Resource>,
    /// How many of its kernels and copies run, and for how long any had run up to this time.
    on_gpu: (i32, Time, Time),
    /// When its last call of any kind, for a transfer, and for a graph returned.
    last_calls: [Option<Time>; 3],
    in_jobs: Time,
    asleep: Time,
    paths: Paths,
    account: TaskExplanation,
}

impl<'a> Thread<'a> {
    pub(super) fn new(task: &'a Task, duration: Time, seed: u64) -> Self {
        let mut seeds = Random::seed_from_u64(task.seed(seed));
        // The first stream of draws is the one that the releases take.
        let [_, costs, launches] = [(); 3].map(|()| Random::from_rng(&mut seeds));
        Self {
            launches,
            began_beside_others: false,
            waits_through: None,
            on_gpu: Default::default(),
            phase: Phase::BetweenJobs,
            steps: Unrolled::default(),
            releases: task.releases(duration, seed),
            luck: Luck::new(costs),
            job: Default::default(),
            path: Path::default(),
            unsynced: Unsynced::default(),
            awaited: 0,
            waiting_since: Time::ZERO,
            last_calls: [None; 3],
            in_jobs: Time::ZERO,
            asleep: Time::ZERO,
            paths: Paths::default(),
            account: TaskExplanation::default(),
        }
    }

    fn time_on_gpu(&self, now: Time) -> Time {
        let (running, time, since) = self.on_gpu;
        if running > 0 {
            time + (now - since)
        } else {
            time
        }
    }

    pub(super) fn count_on_gpu(&mut self, now: Time, more: i32) {
        self.on_gpu = (self.on_gpu.0 + more, self.time_on_gpu(now), now);
    }

    pub(super) fn cpu_time(&self) -> Time {
        self.in_jobs - self.asleep
    }

    pub(super) fn explanation(&self, median: Time) -> TaskExplanation {
        TaskExplanation {
            typical: self.paths.typical(median),
            worst: self.paths.worst(),
            ..self.account.clone()
        }
    }
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    /// Runs a thread up to its next pause.
    pub(super) fn run_thread(&mut self, task: usize) {
        let thread = &mut self.threads[task];
        match std::mem::replace(&mut thread.phase, Phase::Working) {
            Phase::BetweenJobs => self.begin_job(task),
            Phase::Released => {
                thread.began_beside_others = self.driver.busy_threads > 0;
                self.driver.busy_threads += 1;
                self.next_step(task);
            }
            Phase::Working => self.next_step(task),
            Phase::Computing(before) => {
                let beside_gpu = thread.time_on_gpu(self.now) - before;
                thread.path.work_on_host(self.now, beside_gpu);
                self.next_step(task);
            }
            Phase::Blocked(step, since) => self.call(task, step, since),
            Phase::Staging(stream, record, keeps_lock) => {
                thread.phase = Phase::Copying(record);
                if !keeps_lock {
                    self.unlock(task);
                }
                self.sync_stream(task, stream);
            }
            Phase::Copying(record) => {
                if let Some(record) = record {
                    self.out.recorder.recorded(record).returned = self.now;
                }
                self.next_step(task);
            }
        }
    }

    /// Has the thread spend the time up to `until` on `part`, and then go on.
    fn go_on(&mut self, task: usize, part: Part, until: Time) {
        self.threads[task].path.spend(part, until);
        self.timers.set(until, Timer::Thread(task));
    }

    fn begin_job(&mut self, task: usize) {
        let (thread, spec) = (&mut self.threads[task], &self.scenario.tasks[task]);
        while let Some(release) = thread.releases.next(self.now) {
            if release < self.now && spec.late == LateJobs::Drop {
                self.out.recorder.job(Job::dropped(task, release));
                continue;
            }
            let begin = if release > self.now {
                release + self.driver.lateness(&mut thread.luck)
            } else {
                self.now
            };
            thread.job = (thread.releases.job(), release, begin);
            thread.path = Path::starting(release);
            thread.steps.start(&spec.steps);
            thread.phase = Phase::Released;
            return self.go_on(task, Part::LateStart, begin);
        }
    }

    fn next_step(&mut self, task: usize) {
        self.unlock(task);
        let thread = &mut self.threads[task];
        let step = thread.steps.next();
        if let Some(step) = step {
            (self.early_waits).note(step, task, thread.job.0, self.scenario);
        }
        match step {
            Some(Step::Host(work)) => {
                let time = work.draw(&mut thread.luck.rng) + self.driver.lateness(&mut thread.luck);
                thread.phase = Phase::Computing(thread.time_on_gpu(self.now));
                self.timers.set(self.now + time, Timer::Thread(task));
            }
            Some(&Step::Sync(stream)) => self.sync_stream(task, stream),
            Some(&Step::SyncEvent(event)) => self.sync_event(task, event),
            Some(Step::SyncDevice) => self.sync_device(task),
            Some(step) => self.call(task, step, self.now),
            None => match thread.unsynced.first() {
                Some(stream) => self.sync_stream(task, stream),
                None => self.end_job(task),
            },
        }
    }

    fn end_job(&mut self, task: usize) {
        let thread = &mut self.threads[task];
        let (number, release, begin) = thread.job;
        self.out
            .recorder
            .job(Job::new(task, release, begin, self.now));
        let is_beside_others = thread.began_beside_others || self.driver.busy_threads > 1;
        thread.paths.add(number, &thread.path, is_beside_others);
        thread.in_jobs += self.now - begin;
        self.driver.busy_threads -= 1;
        self.begin_job(task);
    }

    /// Wakes the threads that waited for this one's call to return.
    fn unlock(&mut self, task: usize) {
        let Some((work, woken)) = self.lock.give_up(task) else {
            return;
        };
        let (reason, awake) = (
            Resource::DefaultStreamLock,
            self.now + self.device.host.lock_handover,
        );
        for task in woken {
            (self.threads[task].path).wait(Part::Launch, work, Some(reason), awake);
            self.timers.set(awake, Timer::Thread(task));
        }
    }

    /// Issues a step's operation, in a call that began at `called`.
    fn call(&mut self, task: usize, step: &'a Step, called: Time) {
        let Some(mut op) = self.operation_for(step, task, &self.threads[task].path) else {
            return self.go_on(task, Part::Launch, self.now);
        };
        let thread = &mut self.threads[task];
        let depth = self.device.gpu.queue_depth;
        if (op.queue).is_some_and(|queue| self.queues.blocks(task, queue, depth)) {
            thread.phase = Phase::Blocked(step, called);
            return self.unlock(task);
        }
        if let Some(default) = self.default_stream {
            let (is_exclusive, work) = (op.stream == default, op.obstacle());
            if !self.lock.take(Claim {
                task,
                is_exclusive,
                work,
            }) {
                thread.phase = Phase::Blocked(step, called);
                return;
            }
        }
        op.seed = thread.launches.next_u64();
        let code = match op.kind {
            OperationKind::Copy(_) | OperationKind::Memset => 1,
            OperationKind::Record(_) if op.is_small_command() => 1,
            OperationKind::Graph => 2,
            _ => 0,
        };
        let call = self.driver.call(
            &op,
            self.now,
            thread.last_calls[code].map(|last| called - last),
            &mut thread.luck,
        );
        let staging = match step {
            Step::Copy(copy) if self.device.copy.is_staged(copy) => {
                copy.bytes as f64 / self.device.copy.pageable_to_device
            }
            _ => 0.0,
        };
        let returned = self.now + call.time + Time::from_secs_f64(staging);
        (thread.last_calls[0], thread.last_calls[code]) = (Some(returned), Some(returned));
        thread.account.calls += 1;
        thread.account.call_time += call.time;
        thread.account.lock_time += call.lock;
        thread.unsynced.insert(op.stream);
        let operation = Operation::new(op.kind, task, thread.job.0, op.stream, called);
        op.record = self.out.recorder.operation(Operation {
            returned,
            ..operation
        });
        if let Step::Copy(copy) = step
            && let keeps_lock = waits_in_the_driver(copy, &self.device.copy)
            && (keeps_lock || copy.blocking)
        {
            thread.phase = Phase::Staging(op.stream, op.record, keeps_lock);
        }
        self.issue(op, returned);
        self.go_on(task, Part::Launch, returned);
    }

    fn issue(&mut self, mut op: Op<'a>, returned: Time) {
        let costs = &self.device.dispatch;
        let delay = if matches!(op.action, Action::Graph { .. }) {
            costs.graph_delay
        } else {
            costs.launch_delay
        };
        let delay = delay + self.queues.turns(op.queue, false, costs);
        op.path
            .spend(Part::Launch, returned + (delay - costs.refill_gap));
        let (queue, stream) = (op.queue, op.stream);
        let id = self.ops.insert(op);
        if let Some(queue) = queue {
            self.queues.push(queue, stream, id);
        }
        self.append(id);
    }
}

/// Whether even an asynchronous copy's call returns only when the copy has ended.
fn waits_in_the_driver(copy: &Transfer, costs: &CopyCosts) -> bool {
    copy.pageable && copy.direction != Direction::OnDevice && !costs.is_staged(copy)
}
