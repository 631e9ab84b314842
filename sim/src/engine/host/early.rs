//! Finds waits for another task's event that come before the record that they are meant for.
//!
//! CUDA then waits for an older record, or for none, so the latency leaves out the work that was to
//! be waited for. Which record is meant shows only where the waiting task's period is a multiple of
//! the recording one's, where that runs once, or where both come after the same tasks.

use std::collections::{BTreeMap, BTreeSet};

use crate::walk::{self, Written};
use crate::wording::quoted;
use crate::{Arrivals, Scenario, Step, Task, Time, Warning, WarningKind};

pub(super) struct EarlyWaits {
    /// For each event, the task that records it if only one does, and the job that last did.
    records: Vec<(Option<usize>, Option<u64>)>,
    /// By waiting task, recording task and event: the early waits, and all.
    waits: BTreeMap<(usize, usize, usize), (u64, u64)>,
}

impl EarlyWaits {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut recorders = vec![BTreeSet::new(); scenario.events.len()];
        for (index, task) in scenario.tasks.iter().enumerate() {
            for Written { step, .. } in walk::written(&task.steps) {
                if let Step::Record { event, .. } = step {
                    recorders[*event].insert(index);
                }
            }
        }
        let only = |tasks: BTreeSet<usize>| tasks.first().copied().filter(|_| tasks.len() == 1);
        Self {
            records: recorders.into_iter().map(|it| (only(it), None)).collect(),
            waits: BTreeMap::new(),
        }
    }

    pub(super) fn note(&mut self, step: &Step, task: usize, job: u64, scenario: &Scenario) {
        let event = match *step {
            Step::Record { event, .. } => return self.records[event].1 = Some(job),
            Step::Wait { event, .. } | Step::SyncEvent(event) => event,
            _ => return,
        };
        if let (Some(recorder), recorded) = self.records[event]
            && recorder != task
            && let Some(meant) = job_meant(&scenario.tasks[task], job, &scenario.tasks[recorder])
        {
            let (early, all) = self.waits.entry((task, recorder, event)).or_default();
            *early += u64::from(recorded < Some(meant));
            *all += 1;
        }
    }

    pub(super) fn warnings(&self, scenario: &Scenario) -> Vec<Warning> {
        // A producer that waits until its consumer is done with the last frame means an older record.
        let is_answer = |waiter: usize, recorder: usize| {
            let mut back = self
                .waits
                .range((recorder, waiter, 0)..(recorder, waiter + 1, 0));
            back.any(|(_, (early, _))| *early == 0)
        };
        (self.waits.iter())
            .filter(|&(&(waiter, recorder, _), &(early, _))| early > 0 && !is_answer(waiter, recorder))
            .map(|(&(waiter, recorder, event), (early, all))| {
                let [waiter, recorder] = [waiter, recorder].map(|it| quoted(&scenario.tasks[it].name));
                let message = format!(
                    "task {waiter} waits for the event {} before task {recorder} has recorded it for that job, in {early} of {all} waits. CUDA then waits for an older record or for none, so its latency leaves that work out; give it a later `offset`, have it come `after` that task, or put both in one",
                    quoted(&scenario.events[event])
                );
                Warning::new(WarningKind::EarlyWait, message)
            })
            .collect()
    }
}

/// The recording task's first job in the period of this job of the waiting one.
fn job_meant(waiter: &Task, job: u64, recorder: &Task) -> Option<u64> {
    if recorder.jobs == Some(1) {
        return Some(0);
    } else if !waiter.after.is_empty() && waiter.after == recorder.after {
        return Some(job).filter(|_| recorder.jobs.is_none_or(|jobs| job < jobs));
    }
    let period = |task: &Task| {
        let period = task.period.filter(|_| task.arrivals == Arrivals::Periodic);
        period.map(Time::picos)
    };
    let (own, other) = (period(waiter)?, period(recorder)?);
    let periods_before = (job + waiter.offset.picos() / own) * (own / other);
    let meant = periods_before.saturating_sub(recorder.offset.picos() / other);
    (own % other == 0 && recorder.jobs.is_none_or(|jobs| meant < jobs)).then_some(meant)
}
