//! How a pipeline's threads hand frames on: each writes its own list, and those after it poll.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use smsched_sim::{Handover, Time};

use super::Stage;
use crate::driver::Board;
use crate::error::{Error, Result};
use crate::plan::Capacity;

/// A frame is two words: its release, and one of these or else its end plus `ENDED`.
const PENDING: u64 = 0;
const NEVER: u64 = 1;
const DROPPED: u64 = 2;
const ENDED: u64 = 3;

pub(super) struct Frames {
    board: Board,
    /// Where each task's list starts, and where the last one ends. It is empty if none follows it.
    starts: Vec<usize>,
}

impl Frames {
    pub(super) fn new(stage: &Stage) -> Result<Self> {
        let (scenario, mut starts) = (stage.scenario, vec![0]);
        for task in &scenario.tasks {
            let is_followed = scenario
                .tasks
                .iter()
                .any(|it| it.after.contains(&task.name));
            let jobs = Capacity::of(task, scenario, stage.device, &stage.settings.detail).jobs;
            starts.push(
                starts[starts.len() - 1] + usize::from(is_followed) * 2 * (jobs as usize + 1),
            );
        }
        let (words, company) = (starts[starts.len() - 1], stage.settings.company.as_ref());
        let file = company.and_then(|it| it.shared_file.as_deref());
        if words > 0 && company.is_some() && file.is_none() {
            return Err(Error::Unsupported(
                "a pipeline of several processes needs a shared file".into(),
            ));
        }
        let board = Board::new(words, file)
            .map_err(|it| Error::Host(format!("cannot share memory for a pipeline: {it}")))?;
        // No page is first touched during a job.
        board
            .words()
            .iter()
            .for_each(|word| _ = word.fetch_add(0, Relaxed));
        Ok(Self { board, starts })
    }

    fn frame(&self, task: usize, job: u64) -> Option<&[AtomicU64; 2]> {
        let list = &self.board.words()[self.starts[task]..self.starts[task + 1]];
        list.as_chunks().0.get(job as usize)
    }

    pub(super) fn hand_over(&self, task: usize, job: u64, handover: Handover) {
        let (release, state) = match handover {
            Handover::Ended(release, end) => (release, ENDED + end.nanos()),
            Handover::Dropped(release) => (release, DROPPED),
            _ => (Time::ZERO, NEVER),
        };
        if let Some([first, second]) = self.frame(task, job) {
            first.store(release.picos(), Relaxed);
            second.store(state, Release);
        }
    }

    pub(super) fn peek(&self, task: usize, job: u64) -> Option<Handover> {
        let Some([first, second]) = self.frame(task, job) else {
            return Some(Handover::Never);
        };
        let (state, release) = (second.load(Acquire), Time::from_picos(first.load(Relaxed)));
        match state {
            PENDING => None,
            NEVER => Some(Handover::Never),
            DROPPED => Some(Handover::Dropped(release)),
            _ => Some(Handover::Ended(release, Time::from_nanos(state - ENDED))),
        }
    }
}
