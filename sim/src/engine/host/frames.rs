//! **Rule: a stage's job is ready the moment that the last job before it has ended.** Its thread
//! polls for that, in any process. The frame's critical path goes on through it.

use std::collections::VecDeque;

use crate::engine::world::Path;
use crate::{Handover, Scenario};

/// What the tasks before each one have handed over, and it has not taken yet.
pub(super) struct Frames {
    /// By task, and by place in its `after`.
    waiting: Vec<Vec<VecDeque<(Handover, Path)>>>,
    /// By task: those places.
    followers: Vec<Vec<(usize, usize)>>,
}

impl Frames {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut followers = vec![Vec::new(); scenario.tasks.len()];
        for (index, task) in scenario.tasks.iter().enumerate() {
            scenario
                .before(task)
                .enumerate()
                .for_each(|(place, it)| followers[it].push((index, place)));
        }
        let waiting = scenario
            .tasks
            .iter()
            .map(|it| vec![VecDeque::new(); it.after.len()]);
        Self {
            waiting: waiting.collect(),
            followers,
        }
    }

    /// Gives the tasks that are told.
    pub(super) fn hand_over(
        &mut self,
        task: usize,
        handover: Handover,
        path: &Path,
    ) -> impl Iterator<Item = usize> + use<'_> {
        for &(follower, place) in &self.followers[task] {
            self.waiting[follower][place].push_back((handover, *path));
        }
        self.followers[task].iter().map(|it| it.0)
    }

    pub(super) fn peek(&self, task: usize, place: usize, ahead: u64) -> Option<Handover> {
        Some(self.waiting[task][place].get(ahead as usize)?.0)
    }

    /// Takes a task's next frame, and gives the path that ended last.
    pub(super) fn take(&mut self, task: usize) -> Option<Path> {
        let paths = self.waiting[task]
            .iter_mut()
            .filter_map(VecDeque::pop_front);
        paths.map(|it| it.1).max_by_key(Path::until)
    }
}
