//! The longest that one job takes: its thread's clock and the GPU's, step by step, with each
//! operation after all that came before it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Term;
use crate::device::Kernels;
use crate::wording::quoted;
use crate::{AfterPause, Device, Distribution, Processes, Scenario, Step, SyncMode, Time, walk};

/// A scenario, and what every part of the argument asks about it.
pub(super) struct Subject<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) device: &'a Device,
    pub(super) kernels: Kernels,
    pub(super) processes: Processes,
    /// Each task's launches, the driver's own included.
    pub(super) launches: Vec<Vec<Launch>>,
    pub(super) is_time_sliced: bool,
    /// The percentile of the host's costs that is taken for their most.
    percent: f64,
}

/// Where kernels follow one another: the stream that their graph goes to, if any, and the one that they name.
pub(super) type Lane = (Option<usize>, usize);

#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) kernel: usize,
    pub(super) lane: Lane,
    /// The stream whose priority and SMs it has.
    pub(super) stream: usize,
    pub(super) times: u64,
}

impl<'a> Subject<'a> {
    pub(super) fn new(scenario: &'a Scenario, device: &'a Device, percent: f64) -> Self {
        let (kernels, processes) = (Kernels::of(scenario, device), scenario.processes());
        let of_task = |task: &crate::Task| {
            Vec::from_iter(walk::written(&task.steps).filter_map(|it| launch(&kernels, it)))
        };
        let launches = scenario.tasks.iter().map(of_task).collect();
        Self {
            scenario,
            device,
            kernels,
            processes,
            launches,
            is_time_sliced: scenario.is_time_sliced(),
            percent,
        }
    }

    /// After a pause of up to `pause`.
    fn most(&self, costs: &AfterPause, pause: Time) -> Time {
        let pauses = AfterPause::PAUSES
            .into_iter()
            .filter(|it| *it < pause)
            .chain([pause]);
        pauses
            .map(|it| costs.at(it, self.percent))
            .max()
            .unwrap_or_default()
    }

    fn call(&self, step: &Step, task: usize, pause: Time) -> Time {
        let (host, process) = (&self.device.host, self.processes.of_task[task]);
        let launch = self
            .most(&host.launch, pause)
            .max(self.most(&host.launch_beside_threads, pause));
        let others = self
            .processes
            .of_task
            .iter()
            .filter(|it| **it == process)
            .count()
            - 1;
        let lock = (0..=others).map(|it| host.lock_wait_beside(it)).max();
        let own = match step {
            Step::Copy(copy) if self.device.copy.is_staged(copy) => {
                Time::from_secs_f64(self.device.copy.staging_seconds(copy.bytes))
            }
            _ => step.graph().map_or(Time::ZERO, |(_, nodes)| {
                host.graph_call + host.graph_node * walk::written(nodes).map(|it| it.times).sum()
            }),
        };
        launch + lock.unwrap_or_default() + own
    }

    fn wake_up(&self) -> Time {
        let host = &self.device.host;
        let own = match self.scenario.host.sync {
            SyncMode::Blocking => &host.blocking_wake_up,
            SyncMode::Yield => &host.yield_wake_up,
            SyncMode::Spin => &host.spin_wake_up,
        };
        let all = [own, &host.spin_wake_up, &host.spin_wake_up_beside_threads];
        let most = all.map(|it| self.most(it, Time::MAX));
        // The core that takes the interrupt may have slept for longer than the thread's.
        let medians = AfterPause::PAUSES.map(|pause| own.at(pause, 50.0));
        let deeper = match self.scenario.host.sync {
            SyncMode::Blocking => {
                let idle = medians[2..].iter().copied();
                idle.clone().fold(Time::ZERO, Time::max) - idle.fold(Time::MAX, Time::min)
            }
            _ => Time::ZERO,
        };
        most.into_iter().fold(host.idle_sync, Time::max) + deeper
    }
}

fn launch(kernels: &Kernels, it: walk::Written) -> Option<Launch> {
    let (kernel, lane) = (
        it.step
            .launch()
            .map(|it| it.0)
            .or(kernels.for_step(it.step))?,
        it.step.operation()?.1,
    );
    Some(Launch {
        kernel,
        lane: (it.graph.and_then(|graph| Some(graph.operation()?.1)), lane),
        stream: it.home(lane),
        times: it.times,
    })
}

/// The longest that a distribution gives, if there is such a time.
pub(super) fn longest(times: &Distribution) -> Option<Time> {
    match times {
        Distribution::Fixed(time) | Distribution::Uniform { high: time, .. } => Some(*time),
        Distribution::Sampled(times) => times.iter().copied().max(),
        Distribution::Normal { mean, deviation } | Distribution::LogNormal { mean, deviation } => {
            Some(*mean).filter(|_| *deviation == Time::ZERO)
        }
    }
}

/// A time, as the terms that it is the sum of.
#[derive(Clone, Debug, Default)]
pub(super) struct Job {
    time: Time,
    terms: BTreeMap<String, (u64, Time)>,
    pub(super) allows_drops: bool,
}

impl Job {
    pub(super) fn time(&self) -> Time {
        self.time
    }

    pub(super) fn add(&mut self, what: String, count: u64, time: Time) {
        if time > Time::ZERO {
            let term = self.terms.entry(what).or_default();
            (*term, self.time) = (
                (term.0.saturating_add(count), term.1 + time),
                self.time + time,
            );
        }
    }

    pub(super) fn follow(&mut self, other: &Self) {
        self.repeat(other, 1);
    }

    fn repeat(&mut self, other: &Self, times: u64) {
        for (what, &(count, time)) in &other.terms {
            self.add(what.clone(), count.saturating_mul(times), time * times);
        }
    }

    fn catch_up(&mut self, other: &Self) {
        if other.time > self.time {
            self.clone_from(other);
        }
    }

    pub(super) fn terms(self) -> Vec<Term> {
        let mut terms = Vec::from_iter(self.terms.into_iter().map(|(what, (count, time))| Term {
            what,
            count,
            time,
        }));
        terms.sort_by_key(|it| Reverse(it.time));
        terms
    }

    /// Without what more urgent tasks, earlier stages and its own backlog add.
    pub(super) fn of(subject: &Subject, task: usize) -> Result<Self, String> {
        let (mut host, mut gpu, mut known) = (Self::default(), Self::default(), BTreeMap::new());
        let (lateness, wake_up) = (
            subject.device.host.lateness.at(subject.percent),
            subject.wake_up(),
        );
        host.add("the thread's lateness".into(), 1, lateness);
        // The thread's last launch returned no longer ago than its clock has gone on since this. That
        // is its last time with an idle GPU before the launch, unless the launch was the last step.
        let (mut since, mut idle_at, mut is_warm, mut is_busy) = (None, Time::ZERO, false, false);
        let streams = streams_of(subject, task);
        let closing = [Step::SyncDevice];
        for step in walk::unrolled(&subject.scenario.tasks[task].steps).chain(&closing) {
            let mut waits = matches!(step, Step::Sync(_) | Step::SyncEvent(_) | Step::SyncDevice);
            if let Step::Host(times) = step {
                let reason = "its host work has no longest time; give it a uniform or sampled one";
                host.add(
                    "host work".into(),
                    1,
                    longest(times).ok_or(reason)? + lateness,
                );
            } else if step.operation().is_some() {
                let pause = match since.filter(|_| step.launch().is_some()) {
                    Some(_) if is_warm => Time::ZERO,
                    Some(since) => host.time - since,
                    None => Time::MAX,
                };
                host.add(
                    "calls into the driver".into(),
                    1,
                    subject.call(step, task, pause),
                );
                gpu.catch_up(&host);
                gpu.follow(match known.entry(&raw const *step) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(on_gpu(subject, task, step)?),
                });
                waits = matches!(step, Step::Copy(it) if it.blocking || subject.device.copy.waits_in_the_driver(it));
                is_busy = true;
            }
            let is_closing = std::ptr::eq(step, &closing[0]);
            if waits && (is_busy || !is_closing) {
                host.catch_up(&gpu);
                let count = match step {
                    Step::Copy(copy) if subject.scenario.host.sync == SyncMode::Blocking => {
                        subject.device.copy.sleeps_behind_work(copy)
                    }
                    _ if is_closing => streams,
                    _ => 1,
                };
                host.add("wake-ups".into(), count, wake_up * count);
                is_busy &= streams > 1 || matches!(step, Step::SyncEvent(_));
            }
            is_warm = step.launch().is_some();
            since = if is_warm { Some(idle_at) } else { since };
            idle_at = if is_busy { idle_at } else { host.time };
        }
        Ok(host)
    }
}

fn streams_of(subject: &Subject, task: usize) -> u64 {
    let streams = walk::on_host(&subject.scenario.tasks[task].steps)
        .filter_map(|it| Some(it.step.operation()?.1));
    std::collections::BTreeSet::from_iter(streams).len() as u64
}

/// From when an operation is issued and all before it have ended, to its own end.
fn on_gpu(subject: &Subject, task: usize, step: &Step) -> Result<Job, String> {
    let (device, mut all) = (subject.device, Job::default());
    let (costs, queues) = (&device.dispatch, subject.scenario.streams.len() as u64);
    for it in walk::written(std::slice::from_ref(step)) {
        let mut one = Job::default();
        let is_kernel = it.step.launch().is_some();
        let gap = costs
            .launch_delay
            .max(costs.stream_gap)
            .max(costs.graph_delay)
            + costs.queue_switch
            + costs.queue_turn * queues;
        let more = if is_kernel {
            Time::ZERO
        } else {
            device.copy.gap + device.copy.handover * 2 + costs.timing_gap + costs.event_gap
        };
        one.add(
            "the way to the GPU, and gaps in a stream".into(),
            1,
            gap + more,
        );
        match (launch(&subject.kernels, it), it.step) {
            (Some(launch), _) => subject.kernel(task, launch, &mut one)?,
            (None, Step::Copy(copy)) => {
                one.add("its copies".into(), 1, device.copy.time_of(copy));
                for (other, time) in subject.copying(task, copy) {
                    one.add(
                        format!(
                            "copies of task {} before its own",
                            quoted(&subject.scenario.tasks[other].name)
                        ),
                        1,
                        time,
                    );
                }
            }
            _ => one.add("its copies".into(), 1, device.copy.latency),
        }
        subject.turns(&mut one);
        all.repeat(&one, it.times);
    }
    Ok(all)
}
