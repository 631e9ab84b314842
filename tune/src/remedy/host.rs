//! `host`: changes on the CPU's side, for latency that is not the block scheduler's doing.

mod code;
mod pieces;

use std::collections::BTreeSet;

use smsched_sim::{
    Direction, Distribution, Host, Scenario, Step, StreamKind, SyncMode, Task, Time, Work, walk,
};

use super::{Change, Changes, Edit, own_streams};
use crate::Adjustment;
use crate::problem::Problem;
use crate::steps::{launches, streams_called};

/// Fewer hardware queues change who shares one, and so can help too.
const FEWER_CONNECTIONS: [u32; 3] = [1, 2, 4];
/// Up to this, a traced program's time between two launches is taken to be its framework's.
const LONGEST_OVERHEAD: Time = Time::from_micros(200);
/// With more useful settings than this, not every set of them is tried.
const MOST_COMBINED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Setting {
    /// Threads poll, and don't sleep.
    Spin,
    /// So many hardware queues.
    Queues(u32),
    /// Urgent streams take no notice of the legacy default stream.
    NonBlocking,
    /// Urgent tasks wait for their own streams, and not for the device.
    StreamSync,
    /// No copy uses pageable memory.
    Pinned,
    /// Under time slicing, urgent tasks with one stream wait only at their end, and so keep their turn.
    FewerSyncs,
    /// Urgent launches that follow each other in a stream become one call.
    Graph,
    /// Urgent graphs with copies or memsets on the SMs are instantiated without node priority.
    GraphPriority,
    /// Urgent tasks with the same releases and deadline become one, which keeps the first's name.
    OneThread,
    /// Bulk copies go in pieces of at most so many bytes.
    CopyPieces(u64),
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    use Setting::*;
    let (streams, queues) = (
        problem.scenario.streams.len() as u32,
        problem.scenario.host.connections,
    );
    let more = (streams > queues).then_some(Queues(Host::MOST_CONNECTIONS));
    let all = [
        Spin,
        NonBlocking,
        StreamSync,
        Pinned,
        FewerSyncs,
        Graph,
        GraphPriority,
        OneThread,
    ];
    let mut useful = Vec::from_iter(more.into_iter().chain(all));
    useful.retain(|it| it.applied(problem) != *problem.scenario);
    let is_tried = |mask: &u32| {
        useful.len() <= MOST_COMBINED
            || mask.count_ones() == 1
            || mask.count_ones() as usize + 1 >= useful.len()
    };
    let subset = |mask: u32| {
        let chosen = (useful.iter().enumerate()).filter(|(bit, _)| mask >> bit & 1 == 1);
        chosen.map(|(_, it)| Change::Host(*it)).collect()
    };
    let mut seeds = Vec::from_iter((1..1 << useful.len()).filter(is_tried).map(subset));
    let fewer = FEWER_CONNECTIONS
        .into_iter()
        .filter(|&it| streams > 2 && it < streams.min(queues));
    seeds.extend(fewer.map(|it| vec![Change::Host(Queues(it))]));
    // A blocking wait for each piece would cost much of the rate.
    let spin = useful.contains(&Spin).then_some(Change::Host(Spin));
    let in_pieces = |bytes| {
        spin.iter()
            .cloned()
            .chain([Change::Host(CopyPieces(bytes))])
            .collect()
    };
    seeds.extend(pieces::sizes(problem).map(in_pieces));
    if seeds.is_empty() {
        return Err(
            "waits spin, each stream has a hardware queue, and there are no calls to merge".into(),
        );
    }
    Ok(seeds)
}

fn is_traced(problem: &Problem) -> bool {
    let mut kernels = problem.urgent_kernels.iter();
    kernels.all(|&it| matches!(problem.kernel(it).work, Work::Profiled(_)))
}

/// `import` states how a pageable copy's time varies as a host step with samples right after it.
/// Returns whether there was one.
fn remove_variation_of_copies(problem: &Problem, steps: &mut Vec<Step>) -> bool {
    let count = steps.len();
    steps.dedup_by(|step, before| {
        matches!(step, Step::Host(Distribution::Sampled(_)))
            && matches!(before, Step::Copy(copy) if copy.pageable)
            && is_traced(problem)
    });
    steps.len() < count
}

/// Removes the short host steps between two calls that one graph can hold.
fn remove_overheads(steps: &mut Vec<Step>) {
    fn stream(step: &Step) -> Option<Option<usize>> {
        match step {
            Step::Host(time) if time.mean() <= LONGEST_OVERHEAD => Some(None),
            Step::Repeat { steps, .. } => {
                let streams = steps.iter().map(stream).collect::<Option<BTreeSet<_>>>()?;
                let mut streams = streams.into_iter().flatten();
                streams
                    .next()
                    .filter(|_| streams.next().is_none())
                    .map(Some)
            }
            _ => node_stream(step).map(Some),
        }
    }
    fn strip(steps: &mut Vec<Step>) {
        steps.retain(|it| !matches!(it, Step::Host(_)));
        steps.iter_mut().filter_map(Step::inner_mut).for_each(strip);
    }
    let kinds = Vec::from_iter(steps.iter().map(stream));
    let mut place = 0;
    steps.retain_mut(|step| {
        let before = kinds[..place].iter().rfind(|it| **it != Some(None));
        let after = kinds[place..].iter().find(|it| **it != Some(None));
        let own = kinds[place];
        place += 1;
        match step {
            Step::Repeat { steps, .. } if own.is_some() => strip(steps),
            Step::Repeat { steps, .. } => remove_overheads(steps),
            _ => {}
        }
        own != Some(None) || before != after || before.is_none_or(Option::is_none)
    });
}

fn wait_for_own_streams(steps: &mut Vec<Step>, streams: &BTreeSet<usize>) {
    for mut step in std::mem::take(steps) {
        step.inner_mut()
            .into_iter()
            .for_each(|it| wait_for_own_streams(it, streams));
        match step {
            Step::SyncDevice if !streams.is_empty() => {
                steps.extend(streams.iter().copied().map(Step::Sync))
            }
            _ => steps.push(step),
        }
    }
}

/// The one stream of a step that a graph can hold.
fn node_stream(step: &Step) -> Option<usize> {
    match step {
        Step::Memset { stream, .. } => Some(*stream),
        Step::Copy(copy) => (!copy.blocking && !copy.pageable).then_some(copy.stream),
        Step::Repeat { steps, .. } => {
            let stream = node_stream(steps.first()?)?;
            (steps.iter().all(|it| node_stream(it) == Some(stream))).then_some(stream)
        }
        _ => step.launch().map(|(_, stream)| stream),
    }
}

fn into_graphs(steps: &[Step]) -> Vec<Step> {
    let together =
        |a: &Step, b: &Step| node_stream(a).is_some() && node_stream(a) == node_stream(b);
    let merge = |run: &[Step]| {
        let kernels: u64 = launches(run).iter().map(|launch| launch.count).sum();
        match (node_stream(&run[0]), &run[0]) {
            (Some(stream), _) if kernels > 1 || run.len() > 1 => Step::Graph {
                stream,
                steps: run.to_vec(),
            },
            (None, Step::Repeat { count, steps }) => Step::Repeat {
                count: *count,
                steps: into_graphs(steps),
            },
            (_, step) => step.clone(),
        }
    };
    steps.chunk_by(together).map(merge).collect()
}

fn has_driver_kernels(problem: &Problem, steps: &[Step]) -> bool {
    walk::written(steps).any(|it| problem.device.has_kernel_for(it.step))
}

fn remove_syncs(steps: &mut Vec<Step>) {
    steps.retain_mut(|step| match step {
        Step::Sync(_) | Step::SyncDevice => false,
        Step::Copy(copy) => {
            (copy.blocking, copy.pageable) = (false, false);
            true
        }
        Step::Repeat { steps, .. } => {
            remove_syncs(steps);
            !steps.is_empty()
        }
        _ => true,
    });
}

/// The urgent tasks that one thread could run, as groups of their indices.
fn same_releases(problem: &Problem) -> Vec<Vec<usize>> {
    let tasks = &problem.scenario.tasks;
    let timing = |task: &Task| {
        let mut task = task.clone();
        (task.name, task.steps) = (String::new(), Vec::new());
        task
    };
    let is_followed = |task: &Task| tasks.iter().any(|it| it.after.contains(&task.name));
    let mut groups: Vec<(Task, Vec<usize>)> = Vec::new();
    for index in (0..tasks.len())
        .filter(|&it| problem.urgent[it] && tasks[it].period.is_some() && !is_followed(&tasks[it]))
    {
        let timing = timing(&tasks[index]);
        match groups.iter_mut().find(|(other, _)| *other == timing) {
            Some((_, group)) => group.push(index),
            None => groups.push((timing, vec![index])),
        }
    }
    let groups = groups.into_iter().map(|(_, group)| group);
    groups.filter(|group| group.len() > 1).collect()
}

fn merge_tasks(problem: &Problem, scenario: &mut Scenario) {
    for group in same_releases(problem) {
        for &other in &group[1..] {
            let steps = std::mem::take(&mut scenario.tasks[other].steps);
            scenario.tasks[group[0]].steps.extend(steps);
        }
    }
    scenario.tasks.retain(|task| !task.steps.is_empty());
}

impl Edit for Setting {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        match self {
            Self::Spin => scenario.host.sync = SyncMode::Spin,
            Self::Queues(count) => scenario.host.connections = *count,
            Self::NonBlocking => {
                let has = |kind| scenario.streams.iter().any(|it| it.kind == kind);
                if has(StreamKind::Default)
                    && has(StreamKind::Blocking)
                    && !problem.relies_on_default_stream(true)
                {
                    for stream in own_streams::separate(problem, scenario).into_keys() {
                        scenario.streams[stream].kind = StreamKind::NonBlocking;
                    }
                }
            }
            Self::StreamSync => {
                for task in problem.tasks_mut(scenario, true) {
                    let used = streams_called(&task.steps);
                    wait_for_own_streams(&mut task.steps, &used);
                }
            }
            Self::Pinned => {
                for task in &mut scenario.tasks {
                    remove_variation_of_copies(problem, &mut task.steps);
                    walk::edit(&mut task.steps, &mut |step| match step {
                        // The host still waits for what it reads back.
                        Step::Copy(copy) if copy.pageable => {
                            copy.blocking |= copy.direction == Direction::ToHost;
                            (copy.pageable, copy.time) = (false, None);
                        }
                        _ => {}
                    });
                }
            }
            Self::FewerSyncs if scenario.is_time_sliced() => {
                for task in problem.tasks_mut(scenario, true) {
                    let mut streams =
                        walk::on_host(&task.steps).filter_map(|it| it.step.operation());
                    let first = streams.next().map(|it| it.1);
                    if first.is_some() && streams.all(|it| Some(it.1) == first) {
                        drop(streams);
                        remove_syncs(&mut task.steps);
                    }
                }
            }
            Self::FewerSyncs => {}
            Self::Graph => {
                for task in problem.tasks_mut(scenario, true) {
                    if is_traced(problem) {
                        remove_overheads(&mut task.steps);
                    }
                    task.steps = into_graphs(&task.steps);
                }
            }
            Self::GraphPriority => {
                for task in problem.tasks_mut(scenario, true) {
                    walk::edit(&mut task.steps, &mut |step| {
                        if let Step::PriorityGraph { stream, steps } = step
                            && has_driver_kernels(problem, steps)
                        {
                            let (stream, steps) = (*stream, std::mem::take(steps));
                            *step = Step::Graph { stream, steps };
                        }
                    });
                }
            }
            Self::OneThread => merge_tasks(problem, scenario),
            Self::CopyPieces(bytes) => pieces::split(problem, scenario, *bytes),
        }
    }

    fn adjustment(&self, _: &Problem) -> Adjustment {
        match self {
            Self::Spin => Adjustment::SpinningWaits,
            Self::Queues(count) => Adjustment::Connections { count: *count },
            Self::NonBlocking => Adjustment::NonBlocking,
            Self::StreamSync => Adjustment::StreamSync,
            Self::Pinned => Adjustment::PinnedMemory,
            Self::FewerSyncs => Adjustment::FewerSyncs,
            Self::Graph => Adjustment::Graph,
            Self::GraphPriority => Adjustment::GraphPriority,
            Self::OneThread => Adjustment::OneThread,
            Self::CopyPieces(bytes) => Adjustment::CopyPieces { bytes: *bytes },
        }
    }

    fn summary(&self, _: &Problem) -> String {
        match self {
            Self::Spin => "spinning waits".into(),
            Self::Queues(1) => "one hardware queue".into(),
            Self::Queues(count) => format!("{count} hardware queues"),
            Self::NonBlocking => "non-blocking urgent streams".into(),
            Self::StreamSync => "a stream's sync in place of the device's".into(),
            Self::Pinned => "pinned memory".into(),
            Self::FewerSyncs => "one wait, at the urgent job's end".into(),
            Self::Graph => "urgent launches in a graph".into(),
            Self::GraphPriority => "urgent graphs without node priority".into(),
            Self::OneThread => "one submitting thread".into(),
            Self::CopyPieces(bytes) => format!("bulk copies in pieces of {} MiB", bytes >> 20),
        }
    }

    fn code(&self, problem: &Problem, _: &Scenario) -> String {
        self.in_cuda(problem)
    }

    fn python(&self, problem: &Problem) -> Option<String> {
        self.in_pytorch(problem)
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        self.assumptions(problem)
    }
}
