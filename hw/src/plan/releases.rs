//! When a task's jobs are due.

use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use smsched_sim::{Arrivals, Task, Time};

/// A task's releases, one after another.
pub(crate) struct Releases<'a> {
    task: &'a Task,
    duration: Time,
    rng: Xoshiro256PlusPlus,
    released: u64,
    /// The next release, before jitter.
    due: Time,
    last: Time,
}

impl<'a> Releases<'a> {
    pub(crate) fn new(task: &'a Task, duration: Time, rng: Xoshiro256PlusPlus) -> Self {
        Self {
            task,
            duration,
            rng,
            released: 0,
            due: task.offset,
            last: Time::ZERO,
        }
    }

    /// The next release, given when the last job ended.
    pub(crate) fn next(&mut self, last_end: Time) -> Option<Time> {
        if self.task.jobs.is_some_and(|jobs| self.released >= jobs) {
            return None;
        }
        let release = match self.task.period {
            Some(period) => self.next_of_period(period),
            None => last_end.max(self.task.offset),
        };
        self.released += 1;
        // Jitter beyond the period must not reorder the jobs.
        self.last = self.last.max(release);
        (self.last < self.duration).then_some(self.last)
    }

    fn next_of_period(&mut self, period: Time) -> Time {
        let release = self.due + self.task.jitter.scaled(self.rng.random());
        self.due += match self.task.arrivals {
            Arrivals::Poisson => period.scaled(-(1.0 - self.rng.random::<f64>()).ln()),
            _ => period,
        };
        release
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn releases(task: &Task) -> Releases<'_> {
        Releases::new(task, Time::from_millis(1000), SeedableRng::seed_from_u64(1))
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
    fn releases_stop_after_the_stated_jobs_and_stay_in_order() {
        assert_eq!(periodic(|task| task.jobs = Some(3)), [0, 100_000, 200_000]);
        assert!(periodic(|task| task.jitter = Time::from_millis(1)).is_sorted());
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
