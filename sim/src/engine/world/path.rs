//! A job's critical path: the chain of things, each waiting for the last, that set its latency.
//!
//! Every thread and operation carries the path that led to it. Whichever of its prerequisites ends
//! last hands its path on, so the parts always sum to the time since the job's release.

use crate::{Breakdown, Cause, Obstacle, Part, Resource, Time};

/// How many different causes a path keeps. A further one replaces the least, if it is longer.
const CAUSES: usize = 6;

/// Time that other work cost.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Delay {
    time: Time,
    count: u32,
    stream: u32,
    /// The kernel's index plus one, or zero.
    kernel: u32,
    part: Option<Part>,
    resource: Option<Resource>,
}

impl Delay {
    pub(in crate::engine) fn new(
        part: Part,
        obstacle: Obstacle,
        resource: Option<Resource>,
        time: Time,
    ) -> Self {
        let kernel = obstacle.kernel.map_or(0, |kernel| kernel as u32 + 1);
        Self {
            time,
            count: 1,
            stream: obstacle.stream as u32,
            kernel,
            part: Some(part),
            resource,
        }
    }

    fn key(&self) -> (u32, u32, Option<Part>, Option<Resource>) {
        (self.stream, self.kernel, self.part, self.resource)
    }

    fn cause(&self) -> Option<Cause> {
        let kernel = self.kernel.checked_sub(1).map(|kernel| kernel as usize);
        let obstacle = Obstacle {
            stream: self.stream as usize,
            kernel,
        };
        Some(Cause {
            part: self.part?,
            obstacle,
            resource: self.resource,
            count: self.count.into(),
            time: self.time,
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Path {
    /// The time up to which it accounts.
    until: Time,
    parts: [Time; Part::COUNT],
    delays: [Delay; CAUSES],
    hidden_host_work: Time,
}

impl Path {
    pub(in crate::engine) fn starting(release: Time) -> Self {
        Self {
            until: release,
            ..Self::default()
        }
    }

    /// The same path for a frame that another branch released earlier.
    pub(in crate::engine) fn since(mut self, release: Time) -> Self {
        self.parts[Part::LateStart as usize] += self.until - release - self.latency();
        self
    }

    pub(in crate::engine) fn until(&self) -> Time {
        self.until
    }

    /// Gives the time from the path's end up to `until` to `part`.
    pub(in crate::engine) fn spend(&mut self, part: Part, until: Time) {
        self.parts[part as usize] += until - self.until;
        self.until = self.until.max(until);
    }

    /// Gives the time up to `until` to the thread's work, but for the part in which the GPU ran the job too.
    pub(in crate::engine) fn work_on_host(&mut self, until: Time, beside_gpu: Time) {
        self.hidden_host_work += beside_gpu;
        self.spend(Part::Running, self.until + beside_gpu);
        self.spend(Part::HostWork, until);
    }

    /// Gives the time up to `until` to a wait for another task's work, which has the path `other`.
    /// What held that work up is the cause of as large a share of the wait.
    pub(in crate::engine) fn follow(
        &mut self,
        other: &Self,
        (obstacle, reason): (Obstacle, Option<Resource>),
        own_stream: usize,
        until: Time,
    ) {
        let share = (until - self.until).ratio(other.latency()).min(1.0);
        for delay in other.delays {
            if ![own_stream, obstacle.stream].contains(&(delay.stream as usize)) {
                let time = delay.time.scaled(share);
                self.add(
                    Delay {
                        time,
                        count: 1,
                        ..delay
                    },
                    until,
                );
            }
        }
        self.wait(Part::BehindKernel, obstacle, reason, until);
    }

    /// Gives the time up to `until` to a wait for other work.
    pub(in crate::engine) fn wait(
        &mut self,
        part: Part,
        obstacle: Obstacle,
        resource: Option<Resource>,
        until: Time,
    ) {
        self.add(Delay::new(part, obstacle, resource, Time::MAX), until);
    }

    /// Adds as much of a delay as fits before `limit`.
    pub(in crate::engine) fn add(&mut self, mut delay: Delay, limit: Time) {
        delay.time = delay.time.min(limit - self.until);
        let Some(part) = delay.part.filter(|_| delay.time > Time::ZERO) else {
            return;
        };
        self.spend(part, self.until + delay.time);
        if let Some(known) = self
            .delays
            .iter_mut()
            .find(|known| known.key() == delay.key())
        {
            known.time += delay.time;
            known.count = known.count.saturating_add(1);
        } else if let Some(least) = self.delays.iter_mut().min_by_key(|known| known.time)
            && least.time < delay.time
        {
            *least = delay;
        }
    }

    pub(in crate::engine) fn latency(&self) -> Time {
        self.parts.iter().copied().sum()
    }

    pub(in crate::engine) fn breakdown(&self, job: u64) -> Breakdown {
        let mut causes: Vec<Cause> = self.delays.iter().filter_map(Delay::cause).collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.time));
        Breakdown {
            job,
            causes,
            parts: self.parts,
            hidden_host_work: self.hidden_host_work,
        }
    }
}

/// The paths of a task's worst job and of an even sample of the rest, in bounded memory.
#[derive(Default)]
pub(in crate::engine) struct Paths {
    /// Of the jobs that ran alone, and of those that ran beside another task's.
    samples: [Sample; 2],
    worst: (u64, Path),
}

#[derive(Default)]
struct Sample {
    kept: Vec<(u64, Path)>,
    seen: u64,
    /// One job in two to this power is kept.
    thinning: u32,
}

impl Sample {
    const KEPT: usize = 2048;

    fn add(&mut self, job: u64, path: &Path) {
        if self.seen.trailing_zeros() >= self.thinning {
            self.kept.push((job, *path));
        }
        self.seen += 1;
        if self.kept.len() == Self::KEPT {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.thinning += 1;
        }
    }
}

impl Paths {
    pub(in crate::engine) fn add(&mut self, job: u64, path: &Path, is_beside_others: bool) {
        if path.latency() > self.worst.1.latency() {
            self.worst = (job, *path);
        }
        self.samples[usize::from(is_beside_others)].add(job, path);
    }

    /// The kept job whose latency is nearest to `median`. One that ran alone explains nothing.
    pub(in crate::engine) fn typical(&self, median: Time) -> Breakdown {
        let distance = |(_, path): &&(u64, Path)| path.latency().picos().abs_diff(median.picos());
        let mut samples = self.samples.iter().rev();
        let nearest = samples.find_map(|sample| sample.kept.iter().min_by_key(distance));
        nearest
            .map(|(job, path)| path.breakdown(*job))
            .unwrap_or_default()
    }

    pub(in crate::engine) fn worst(&self) -> Breakdown {
        self.worst.1.breakdown(self.worst.0)
    }
}
