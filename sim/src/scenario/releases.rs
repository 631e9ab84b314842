//! When a task's jobs are released, in the model and on a GPU alike.

use rand::{Rng, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{Arrivals, Task, Time};

/// A task's releases, one after another.
#[derive(Clone, Debug)]
pub struct Releases<'a> {
    task: &'a Task,
    duration: Time,
    rng: Xoshiro256PlusPlus,
    /// How many there have been, and the last one's time before jitter.
    count: u64,
    nominal: Time,
}

impl Task {
    /// Its releases in a run with this duration and seed. They draw from a stream of their own, so
    /// they stay the same when the steps change.
    pub fn releases(&self, duration: Time, seed: u64) -> Releases<'_> {
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(self.seed(seed));
        Releases {
            task: self,
            duration,
            rng: Xoshiro256PlusPlus::from_rng(&mut seeds),
            count: 0,
            nominal: Time::ZERO,
        }
    }
}

impl Releases<'_> {
    /// The next release, given when the thread became free; none once the task has ended.
    pub fn next(&mut self, free: Time) -> Option<Time> {
        let task = self.task;
        if task.jobs.is_some_and(|most| self.count >= most) {
            return None;
        }
        self.nominal = match (task.period, task.arrivals) {
            _ if self.count == 0 => task.offset,
            (None, _) => free,
            (Some(period), Arrivals::Periodic) => self.nominal + period,
            (Some(mean), Arrivals::Poisson) => self.nominal + mean.scaled(self.rng.sample(Exp1)),
        };
        let jitter = (task.period).map_or(Time::ZERO, |_| task.jitter.scaled(self.rng.random()));
        self.count += 1;
        Some(self.nominal + jitter).filter(|&release| release < self.duration)
    }

    /// The number of the job that was released last, from 0.
    pub fn job(&self) -> u64 {
        self.count.saturating_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn releases(task: &Task) -> Releases<'_> {
        task.releases(Time::from_millis(1000), 1)
    }

    fn periodic(change: impl FnOnce(&mut Task)) -> Vec<u64> {
        let mut task = Task::new("control", Vec::new());
        task.period = Some(Time::from_micros(100));
        change(&mut task);
        let mut releases = releases(&task);
        std::iter::from_fn(|| releases.next(Time::ZERO).map(Time::nanos)).collect()
    }

    #[test]
    fn jitter_delays_each_release_and_never_adds_up() {
        let times = periodic(|task| {
            (task.offset, task.jitter) = (Time::from_micros(5), Time::from_micros(20))
        });
        assert_eq!(times.len(), 10_000);
        let delays: Vec<_> = (0..)
            .zip(times)
            .map(|(n, time)| time - 5_000 - n * 100_000)
            .collect();
        assert!(delays.iter().all(|&delay| delay <= 20_000));
        assert!((9_700..10_300).contains(&(delays.iter().sum::<u64>() / 10_000)));
    }

    #[test]
    fn poisson_gaps_are_exponential_with_the_period_as_their_mean() {
        let times = periodic(|task| task.arrivals = Arrivals::Poisson);
        assert!((9_700..10_300).contains(&times.len()));
        let long = times.windows(2).filter(|pair| pair[1] - pair[0] > 100_000);
        assert!((3_500..3_900).contains(&long.count()));
    }

    #[test]
    fn releases_stop_after_the_stated_jobs() {
        assert_eq!(periodic(|task| task.jobs = Some(3)), [0, 100_000, 200_000]);
    }

    #[test]
    fn without_a_period_a_job_is_released_as_the_last_ends() {
        let mut task = Task::new("background", Vec::new());
        task.offset = Time::from_millis(2);
        let mut releases = releases(&task);
        assert_eq!(releases.next(Time::ZERO), Some(Time::from_millis(2)));
        assert_eq!(
            releases.next(Time::from_millis(7)),
            Some(Time::from_millis(7))
        );
        assert_eq!(releases.next(Time::from_millis(1000)), None);
    }
}
