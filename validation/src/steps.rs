//! Totals over a job's steps.

use std::collections::BTreeSet;

use smsched_sim::walk::{self, Written};
use smsched_sim::{OperationKind, Run, Scenario, Step};

/// The blocks that the jobs of `run` launch, by their steps.
pub(crate) fn blocks_due(scenario: &Scenario, run: &Run) -> u64 {
    let blocks = |Written { step, times, .. }| {
        Some(times.saturating_mul(scenario.kernels[step.launch()?.0].grid.into()))
    };
    let per_job: Vec<u64> = (scenario.tasks.iter())
        .map(|task| walk::written(&task.steps).filter_map(blocks))
        .map(|launches| launches.fold(0, u64::saturating_add))
        .collect();
    let ran = run.jobs.iter().filter(|job| !job.dropped);
    ran.map(|job| per_job[job.task])
        .fold(0, u64::saturating_add)
}

/// The operations of `run` that launch a graph with node priority.
pub(crate) fn priority_graphs(scenario: &Scenario, run: &Run) -> BTreeSet<usize> {
    let graphs = |steps| {
        let graphs = walk::unrolled(steps).filter(|step| step.graph().is_some());
        graphs
            .map(|step| matches!(step, Step::PriorityGraph { .. }))
            .cycle()
    };
    let mut in_turn = Vec::from_iter(scenario.tasks.iter().map(|task| graphs(&task.steps)));
    (run.operations.iter().enumerate())
        .filter(|(_, op)| op.kind == OperationKind::Graph && in_turn[op.task].next() == Some(true))
        .map(|(index, _)| index)
        .collect()
}
