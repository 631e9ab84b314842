//! Totals over a job's steps.

use std::collections::BTreeSet;

use smsched_sim::{OperationKind, Run, Scenario, Step};

/// Each step that is not a repeat, with the times that one job does it. A graph precedes its nodes.
pub(crate) fn counted(steps: &[Step]) -> Vec<(&Step, u64)> {
    let mut all = Vec::new();
    for step in steps {
        match step {
            Step::Repeat { count, steps } => {
                let inner = counted(steps).into_iter();
                all.extend(inner.map(|(step, times)| (step, times.saturating_mul(*count))));
            }
            Step::Graph { steps, .. } | Step::PriorityGraph { steps, .. } => {
                all.push((step, 1));
                all.extend(counted(steps));
            }
            _ => all.push((step, 1)),
        }
    }
    all
}

/// The kernel that a step launches.
pub(crate) fn launched(step: &Step) -> Option<usize> {
    match *step {
        Step::Launch { kernel, .. } | Step::DependentLaunch { kernel, .. } => Some(kernel),
        _ => None,
    }
}

/// The blocks that the jobs of `run` launch, by their steps.
pub(crate) fn blocks_due(scenario: &Scenario, run: &Run) -> u64 {
    let blocks = |(step, times): (&Step, u64)| {
        Some(times.saturating_mul(scenario.kernels[launched(step)?].grid.into()))
    };
    let per_job: Vec<u64> = (scenario.tasks.iter())
        .map(|task| counted(&task.steps).into_iter().filter_map(blocks))
        .map(|launches| launches.fold(0, u64::saturating_add))
        .collect();
    let ran = run.jobs.iter().filter(|job| !job.dropped);
    ran.map(|job| per_job[job.task])
        .fold(0, u64::saturating_add)
}

/// The operations of `run` that launch a graph with node priority.
pub(crate) fn priority_graphs(scenario: &Scenario, run: &Run) -> BTreeSet<usize> {
    fn kinds(steps: &[Step]) -> Vec<bool> {
        let of_step = |step: &Step| match step {
            Step::Repeat { count, steps } => kinds(steps).repeat(*count as usize),
            Step::Graph { .. } => vec![false],
            Step::PriorityGraph { .. } => vec![true],
            _ => Vec::new(),
        };
        steps.iter().flat_map(of_step).collect()
    }
    let tasks = scenario.tasks.iter();
    let mut in_turn: Vec<_> = (tasks.map(|task| kinds(&task.steps).into_iter().cycle())).collect();
    (run.operations.iter().enumerate())
        .filter(|(_, op)| op.kind == OperationKind::Graph && in_turn[op.task].next() == Some(true))
        .map(|(index, _)| index)
        .collect()
}
