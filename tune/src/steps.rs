//! Reading and rewriting a job's steps, through repeats and graphs.

use smsched_sim::Step;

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

/// The kernel and the stream of a launch of either kind.
pub(crate) fn launch_of(step: &Step) -> Option<(usize, usize)> {
    match *step {
        Step::Launch { kernel, stream } | Step::DependentLaunch { kernel, stream } => {
            Some((kernel, stream))
        }
        _ => None,
    }
}

pub(crate) fn launches(steps: &[Step]) -> Vec<Launch> {
    let of_step = |step: &Step| match step {
        Step::Repeat { count, steps } => {
            let repeated = |launch: Launch| Launch {
                count: launch.count.saturating_mul(*count),
                ..launch
            };
            launches(steps).into_iter().map(repeated).collect()
        }
        &Step::Graph { stream, ref steps } => {
            let in_graph = |launch| Launch { stream, ..launch };
            launches(steps).into_iter().map(in_graph).collect()
        }
        Step::PriorityGraph { steps, .. } => launches(steps),
        _ => Vec::from_iter(launch_of(step).map(|(kernel, stream)| Launch {
            kernel,
            lane: stream,
            stream,
            count: 1,
        })),
    };
    steps.iter().flat_map(of_step).collect()
}

/// Calls `visit` on every step, a repeat or a graph before what it holds.
pub(crate) fn visit(steps: &mut [Step], visit_step: &mut impl FnMut(&mut Step)) {
    for step in steps {
        visit_step(step);
        if let Step::Repeat { steps, .. }
        | Step::Graph { steps, .. }
        | Step::PriorityGraph { steps, .. } = step
        {
            visit(steps, visit_step);
        }
    }
}

/// Puts what `replacement` gives, if anything, in the place of each launch of a kernel in a stream.
pub(crate) fn replace_launches(
    steps: &mut Vec<Step>,
    replacement: &impl Fn(usize, usize) -> Option<Vec<Step>>,
) {
    for mut step in std::mem::take(steps) {
        if let Step::Repeat { steps, .. }
        | Step::Graph { steps, .. }
        | Step::PriorityGraph { steps, .. } = &mut step
        {
            replace_launches(steps, replacement);
        }
        match launch_of(&step).and_then(|(kernel, stream)| replacement(kernel, stream)) {
            Some(others) => steps.extend(others),
            None => steps.push(step),
        }
    }
}

/// Makes the steps launch kernel `to` instead of `from`.
pub(crate) fn swap_kernel(steps: &mut [Step], from: usize, to: usize) {
    visit(steps, &mut |step| match step {
        Step::Launch { kernel, .. } | Step::DependentLaunch { kernel, .. } if *kernel == from => {
            *kernel = to;
        }
        _ => {}
    });
}

/// Makes the steps use stream `to` instead of `from`.
pub(crate) fn swap_stream(steps: &mut [Step], from: usize, to: usize) {
    visit(steps, &mut |step| {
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
