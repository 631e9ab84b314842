//! When a task's jobs are released.

use rand::Rng;
use rand_distr::Exp1;

use crate::engine::Random;
use crate::{Arrivals, Task, Time};

pub(super) struct Releases {
    rng: Random,
    /// How many there have been, and the last one's time before jitter.
    count: u64,
    nominal: Time,
}

impl Releases {
    pub(super) fn new(rng: Random) -> Self {
        Self {
            rng,
            count: 0,
            nominal: Time::ZERO,
        }
    }

    /// The next job's number and release, given when the thread became free.
    pub(super) fn next(&mut self, task: &Task, duration: Time, free: Time) -> Option<(u64, Time)> {
        if task.jobs.is_some_and(|most| self.count >= most) {
            return None;
        }
        self.nominal = match (task.period, task.arrivals) {
            _ if self.count == 0 => task.offset,
            (None, _) => free,
            (Some(period), Arrivals::Periodic) => self.nominal + period,
            (Some(mean), Arrivals::Poisson) => self.nominal + mean.scaled(self.rng.sample(Exp1)),
        };
        let jitter = task
            .period
            .map_or(Time::ZERO, |_| task.jitter.scaled(self.rng.random()));
        self.count += 1;
        Some((self.count - 1, self.nominal + jitter)).filter(|&(_, release)| release < duration)
    }
}
