//! How far a search is, by the time that it has simulated and still expects to.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use smsched_sim::Time;

/// A search that outruns its estimate is shown to near its end ever more slowly, from this share on.
const SLOW_FROM: f64 = 0.8;

pub(crate) struct Progress<'a> {
    watch: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync),
    /// In nanoseconds.
    done: AtomicU64,
    expected: AtomicU64,
    is_stopped: AtomicBool,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(watch: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync)) -> Self {
        Self {
            watch,
            done: 0.into(),
            expected: u64::MAX.into(),
            is_stopped: false.into(),
        }
    }

    pub(crate) fn expect(&self, more: Time) {
        self.expected
            .store(self.done.load(Relaxed) + more.nanos().max(1), Relaxed);
    }

    /// Adds simulated time, and says whether to go on.
    pub(crate) fn add(&self, time: Time) -> ControlFlow<()> {
        let done = self.done.fetch_add(time.nanos(), Relaxed) + time.nanos();
        let share = done as f64 / self.expected.load(Relaxed) as f64;
        let left = 1.0 - SLOW_FROM;
        let shown = if share < SLOW_FROM {
            share
        } else {
            1.0 - left * left / (share - SLOW_FROM + left)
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
