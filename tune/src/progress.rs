//! How far a search is, by the time that it has simulated and still expects to.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smsched_sim::Time;

/// A search that outruns its estimate is shown to near its end ever more slowly, from this share on.
const SLOW_FROM: f64 = 0.8;

pub(crate) struct Progress<'a> {
    watch: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync),
    stage: Mutex<Stage>,
    is_stopped: AtomicBool,
}

/// The work since the last estimate, which fills the rest of the bar.
struct Stage {
    shown_before: f64,
    done: Time,
    expected: Time,
}

impl Stage {
    fn shown(&self) -> f64 {
        let (share, left) = (self.done.ratio(self.expected), 1.0 - SLOW_FROM);
        let share = match share < SLOW_FROM {
            true => share,
            false => 1.0 - left * left / (share - SLOW_FROM + left),
        };
        self.shown_before + (1.0 - self.shown_before) * share
    }
}

impl<'a> Progress<'a> {
    pub(crate) fn new(watch: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync)) -> Self {
        let stage = Stage {
            shown_before: 0.0,
            done: Time::ZERO,
            expected: Time::MAX,
        };
        Self {
            watch,
            stage: stage.into(),
            is_stopped: false.into(),
        }
    }

    /// Takes about this much simulated time to be left.
    pub(crate) fn expect(&self, more: Time) {
        let mut stage = self.stage.lock().expect("nothing panics with it");
        *stage = Stage {
            shown_before: stage.shown(),
            done: Time::ZERO,
            expected: more.max(Time::from_nanos(1)),
        };
    }

    /// Adds simulated time, and says whether to go on.
    pub(crate) fn add(&self, time: Time) -> ControlFlow<()> {
        let shown = {
            let mut stage = self.stage.lock().expect("nothing panics with it");
            stage.done += time;
            stage.shown()
        };
        if self.is_stopped() || (self.watch)(shown).is_break() {
            self.is_stopped.store(true, Relaxed);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_estimate_fills_the_rest_of_the_bar_and_never_takes_it_back() {
        let seen = Mutex::new(Vec::new());
        let watch = |share: f64| {
            seen.lock().unwrap().push((100.0 * share).round());
            ControlFlow::Continue(())
        };
        let progress = Progress::new(&watch);
        for (expected, done) in [(100, 20), (10, 5), (1000, 0), (10, 1000)] {
            progress.expect(Time::from_millis(expected));
            assert!(progress.add(Time::from_millis(done)).is_continue());
        }
        assert_eq!(*seen.lock().unwrap(), [20.0, 60.0, 60.0, 100.0]);
    }
}
