//! When a task's jobs are released, in the model and on a GPU alike.

use rand::{Rng, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{Arrivals, Handover, LateJobs, Task, Time};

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

/// What a task's thread does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Due {
    /// It runs the job with the first time as its release, which is ready at the second.
    Job(Time, Time),
    /// It drops the job with this release.
    Dropped(Time),
    /// It asks again once a task before it has handed a frame over.
    Waiting,
    /// It has ended.
    Done,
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

    /// What is due, given when the thread's last job ended. `handed` tells of a frame of the task at
    /// a place in `after`, if that is known yet.
    pub fn due(&mut self, free: Time, handed: &impl Fn(usize, u64) -> Option<Handover>) -> Due {
        let due = self.ready(free, handed);
        let Due::Job(release, ready) = due else {
            return due;
        };
        let has_newer = || {
            let mut ahead = self.clone();
            let later = std::iter::repeat_with(|| ahead.ready(free, handed))
                .find(|it| !matches!(it, Due::Dropped(_)));
            matches!(later, Some(Due::Job(_, ready)) if ready < free)
        };
        match self.task.late {
            LateJobs::Drop if ready < free => Due::Dropped(release),
            LateJobs::Newest if ready < free && has_newer() => Due::Dropped(release),
            _ => due,
        }
    }

    /// The same, whatever the task does with late jobs.
    fn ready(&mut self, free: Time, handed: &impl Fn(usize, u64) -> Option<Handover>) -> Due {
        if self.task.after.is_empty() || self.task.jobs.is_some_and(|most| self.count >= most) {
            return self.next(free).map_or(Due::Done, |it| Due::Job(it, it));
        }
        let (mut release, mut ready) = (Time::MAX, Some(Time::ZERO));
        for place in 0..self.task.after.len() {
            (release, ready) = match handed(place, self.count) {
                Some(Handover::Ended(own, end)) => (release.min(own), ready.map(|it| it.max(end))),
                Some(Handover::Dropped(own)) => (release.min(own), None),
                Some(Handover::Never) => return Due::Done,
                None => return Due::Waiting,
            };
        }
        self.count += 1;
        ready.map_or(Due::Dropped(release), |it| Due::Job(release, it))
    }

    /// How many jobs have been released.
    pub fn count(&self) -> u64 {
        self.count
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
