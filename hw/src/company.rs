//! Running one process's part of a scenario, beside the programs that run the others.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crate::Settings;

/// How the programs that run a scenario's processes keep in step.
pub trait Meeting: fmt::Debug + Send + Sync {
    /// Says that this program has done its last phase, waits for leave to go on, and gives the time
    /// from which it may. A run has three such points:
    ///
    /// 1. Before it sets up, for which each program needs the GPU to itself.
    /// 2. Before it starts. All must get the same time, which becomes time zero.
    /// 3. Before it reads the GPU's clock, for which it needs the GPU to itself again.
    fn meet(&self) -> Instant;
}

/// Which of a scenario's processes this program is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Company {
    /// Its number in [`Scenario::processes`](smsched_sim::Scenario::processes).
    pub process: usize,
    /// Its way to the others.
    pub meeting: Arc<dyn Meeting>,
    /// A new file that all of them can map, through which a pipeline hands its frames on.
    pub shared_file: Option<PathBuf>,
}

impl Company {
    /// This program runs the tasks of `process`.
    pub fn new(process: usize, meeting: Arc<dyn Meeting>) -> Self {
        Self {
            process,
            meeting,
            shared_file: None,
        }
    }
}

impl Settings {
    /// None where this program runs every task.
    pub(crate) fn meet(&self) -> Option<Instant> {
        self.company.as_ref().map(|it| it.meeting.meet())
    }

    pub(crate) fn runs(&self, process: usize) -> bool {
        (self.company.as_ref()).is_none_or(|it| it.process == process)
    }
}
