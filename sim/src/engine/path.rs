//! A job's critical path: the chain of things, each waiting for the last, that set its latency.
//!
//! Every thread and operation carries the path that led to it. Whichever of its prerequisites ends
//! last hands its path on, so the parts always sum to the time since the job's release.

use crate::{Breakdown, Cause, Obstacle, Part, Resource, Time};

/// How many different causes a path keeps. A further one replaces the least, if it is longer.
const CAUSES: usize = 6;

/// Time that other work cost.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Delay {
    time: Time,
    count: u32,
    stream: u32,
    /// The kernel's index plus one, or zero.
    kernel: u32,
    part: Option<Part>,
    resource: Option<Resource>,
}

impl Delay {
    pub(super) fn new(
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
pub(super) struct Path {
    /// The time up to which it accounts.
    until: Time,
    parts: [Time; Part::COUNT],
    delays: [Delay; CAUSES],
}

impl Path {
    pub(super) fn starting(release: Time) -> Self {
        Self {
            until: release,
            ..Self::default()
        }
    }

    pub(super) fn until(&self) -> Time {
        self.until
    }

    /// Gives the time from the path's end up to `until` to `part`.
    pub(super) fn spend(&mut self, part: Part, until: Time) {
        self.parts[part as usize] += until - self.until;
        self.until = self.until.max(until);
    }

    /// Gives the time up to `until` to a wait for other work.
    pub(super) fn wait(
        &mut self,
        part: Part,
        obstacle: Obstacle,
        resource: Option<Resource>,
        until: Time,
    ) {
        self.add(Delay::new(part, obstacle, resource, Time::MAX), until);
    }

    /// Adds as much of a delay as fits before `limit`.
    pub(super) fn add(&mut self, mut delay: Delay, limit: Time) {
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

    pub(super) fn latency(&self) -> Time {
        self.parts.iter().copied().sum()
    }

    pub(super) fn breakdown(&self, job: u64) -> Breakdown {
        let mut causes: Vec<Cause> = self.delays.iter().filter_map(Delay::cause).collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.time));
        Breakdown {
            job,
            causes,
            parts: self.parts,
        }
    }
}

/// The paths of a task's worst job and of an even sample of the rest, in bounded memory.
#[derive(Default)]
pub(super) struct Paths {
    sample: Vec<(u64, Path)>,
    worst: (u64, Path),
    seen: u64,
    /// One job in two to this power is kept.
    thinning: u32,
}

impl Paths {
    const KEPT: usize = 2048;

    pub(super) fn add(&mut self, job: u64, path: &Path) {
        if path.latency() > self.worst.1.latency() {
            self.worst = (job, *path);
        }
        if self.seen.trailing_zeros() >= self.thinning {
            self.sample.push((job, *path));
        }
        self.seen += 1;
        if self.sample.len() == Self::KEPT {
            self.sample = self.sample.iter().copied().step_by(2).collect();
            self.thinning += 1;
        }
    }

    /// The kept job whose latency is nearest to `median`.
    pub(super) fn typical(&self, median: Time) -> Breakdown {
        let nearest = self
            .sample
            .iter()
            .min_by_key(|(_, path)| path.latency().picos().abs_diff(median.picos()));
        nearest
            .map(|(job, path)| path.breakdown(*job))
            .unwrap_or_default()
    }

    pub(super) fn worst(&self) -> Breakdown {
        self.worst.1.breakdown(self.worst.0)
    }
}
