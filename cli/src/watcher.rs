//! How a caller follows long work, and stops it.

use std::ops::ControlFlow;
use std::path::PathBuf;

use crate::{Error, Measured, Result};

/// Follows a command's work, from any of its threads. `()` follows nothing and never stops it.
pub trait Watcher: Sync {
    /// Long work begins. There is one activity at a time.
    fn begin(&self, _activity: Activity) {}

    /// That share of the activity is done, from 0 to 1.
    fn advance(&self, _share: f64) {}

    /// The activity has ended.
    fn end(&self) {}

    /// Asked now and then. An error, such as [`Error::Interrupted`], stops the command, and must be
    /// given from then on. The reading of a trace first runs to its end.
    fn proceed(&self) -> Result {
        Ok(())
    }

    /// There is something to say before the answer. An error fails the step that it is about.
    fn tell(&self, _notice: Notice<'_>) -> Result {
        Ok(())
    }

    /// The `smsched` program, to measure separate processes, or other `connections` than this process
    /// has. With none, the first run as threads, with a warning, and the second is refused.
    fn program(&self) -> Option<PathBuf> {
        None
    }
}

impl Watcher for () {}

/// A stretch of long work.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Activity {
    /// What is going on, such as "simulating".
    pub label: &'static str,
    /// Whether [`Watcher::advance`] will say how far it is.
    pub has_share: bool,
    /// Whether it runs on the GPU, where a stop should come through [`Watcher::proceed`], so that
    /// what was measured is kept.
    pub on_gpu: bool,
}

/// What a command says while it works.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// Traces have become the scenario, with these warnings.
    Imported(&'a [String]),
    /// A scenario's runs have ended. Its charts come next.
    Measured(&'a Measured),
    /// A scenario's files are in place, as this sentence says.
    Saved(&'a str),
    /// The scenario of this name has failed, and the others go on.
    NotMeasured(&'a str, &'a Error),
}

/// An activity, which ends when this is dropped. Threads may share it.
pub(crate) struct Progress<'a>(&'a dyn Watcher);

impl<'a> Progress<'a> {
    pub(crate) fn new(watcher: &'a dyn Watcher, label: &'static str) -> Self {
        Self::of(watcher, Activity::new(label))
    }

    pub(crate) fn of(watcher: &'a dyn Watcher, activity: Activity) -> Self {
        watcher.begin(activity);
        Self(watcher)
    }

    pub(crate) fn set(&self, share: f64) {
        self.0.advance(share);
    }

    /// Sets the share done, and says whether to go on.
    pub(crate) fn step(&self, share: f64) -> ControlFlow<()> {
        self.set(share);
        (self.0.proceed()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Activity {
    pub(crate) fn new(label: &'static str) -> Self {
        Self {
            label,
            has_share: true,
            on_gpu: false,
        }
    }
}
