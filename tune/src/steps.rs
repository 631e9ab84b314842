//! Reading and rewriting a job's steps, through repeats and graphs.

use std::collections::BTreeSet;

use smsched_sim::Step;
use smsched_sim::walk::{self, Written};

/// A kernel that a job launches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub(crate) kernel: usize,
    /// The stream that the step names; in a graph, that is a branch.
    pub(crate) lane: usize,
    /// The stream whose priority and partition it gets.
    pub(crate) stream: usize,
    /// How often in one job.
    pub(crate) count: u64,
}

pub(crate) fn launches(steps: &[Step]) -> Vec<Launch> {
    let launch = |it: Written| {
        let (kernel, lane) = it.step.launch()?;
        Some(Launch {
            kernel,
            lane,
            stream: it.home(lane),
            count: it.times,
        })
    };
    walk::written(steps).filter_map(launch).collect()
}

/// The streams that a job's calls name.
pub(crate) fn streams_called(steps: &[Step]) -> BTreeSet<usize> {
    let operations = walk::on_host(steps).filter_map(|it| it.step.operation());
    operations.map(|(_, stream)| stream).collect()
}

/// The streams whose priority and partition a job's work on the SMs gets.
pub(crate) fn streams_on_sms(steps: &[Step]) -> impl Iterator<Item = usize> {
    walk::written(steps).filter_map(|it| Some(it.home(it.step.stream_on_sms()?)))
}

/// Puts what `replacement` gives, if anything, in the place of each launch of a kernel in a stream.
pub(crate) fn replace_launches(
    steps: &mut Vec<Step>,
    replacement: &impl Fn(usize, usize) -> Option<Vec<Step>>,
) {
    for mut step in std::mem::take(steps) {
        if let Some(steps) = step.inner_mut() {
            replace_launches(steps, replacement);
        }
        match step
            .launch()
            .and_then(|(kernel, stream)| replacement(kernel, stream))
        {
            Some(others) => steps.extend(others),
            None => steps.push(step),
        }
    }
}

/// Makes the steps launch kernel `to` instead of `from`.
pub(crate) fn swap_kernel(steps: &mut [Step], from: usize, to: usize) {
    walk::edit(steps, &mut |step| match step {
        Step::Launch { kernel, .. } | Step::DependentLaunch { kernel, .. } if *kernel == from => {
            *kernel = to;
        }
        _ => {}
    });
}

/// Makes the steps use stream `to` instead of `from`.
pub(crate) fn swap_stream(steps: &mut [Step], from: usize, to: usize) {
    walk::edit(steps, &mut |step| {
        let stream = match step {
            Step::Launch { stream, .. }
            | Step::DependentLaunch { stream, .. }
            | Step::Memset { stream, .. }
            | Step::Record { stream, .. }
            | Step::Wait { stream, .. }
            | Step::Graph { stream, .. }
            | Step::PriorityGraph { stream, .. }
            | Step::Sync(stream) => stream,
            Step::Copy(transfer) => &mut transfer.stream,
            _ => return,
        };
        if *stream == from {
            *stream = to;
        }
    });
}
