//! Totals over a job's steps.

use smsched_sim::{Run, Scenario, Step};

/// Each step that is not a repeat, with the times that one job does it. A graph precedes its nodes.
pub(crate) fn counted(steps: &[Step]) -> Vec<(&Step, u64)> {
    let mut all = Vec::new();
    for step in steps {
        match step {
            Step::Repeat { count, steps } => {
                let inner = counted(steps).into_iter();
                all.extend(inner.map(|(step, times)| (step, times.saturating_mul(*count))));
            }
            Step::Graph { steps, .. } => {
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
