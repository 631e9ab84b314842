//! `host`: changes on the CPU's side, for latency that is not the block scheduler's doing.

use smsched_sim::{Host, Scenario, Step, SyncMode, Task, walk};

use super::{Change, Changes, Edit};
use crate::Adjustment;
use crate::problem::Problem;
use crate::steps::launches;
use crate::wording::identifier;

const MOST_CONNECTIONS: u32 = Host::MOST_CONNECTIONS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Setting {
    /// Threads poll, and don't sleep.
    Spin,
    /// As many hardware queues as the driver has.
    Queues,
    /// Under time slicing, urgent tasks with one stream wait only at their end, and so keep their turn.
    FewerSyncs,
    /// Urgent launches that follow each other in a stream become one call.
    Graph,
    /// Urgent tasks with the same releases and deadline become one, which keeps the first's name.
    OneThread,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    use Setting::{FewerSyncs, Graph, OneThread, Queues, Spin};
    let changes = |change: &Change| {
        let mut changed = problem.scenario.clone();
        change.edit().apply(problem, &mut changed);
        changed != *problem.scenario
    };
    let mut useful = Vec::from([Spin, Queues, FewerSyncs, Graph, OneThread].map(Change::Host));
    useful.retain(changes);
    if useful.is_empty() {
        return Err(
            "waits spin, each stream has a hardware queue, and there are no calls to merge".into(),
        );
    }
    let subset = |mask: u32| {
        let chosen = (useful.iter().enumerate()).filter(|(bit, _)| mask >> bit & 1 == 1);
        chosen.map(|(_, change)| *change).collect()
    };
    Ok((1..1 << useful.len()).map(subset).collect())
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
    let mut groups: Vec<(Task, Vec<usize>)> = Vec::new();
    for index in (0..tasks.len()).filter(|&it| problem.urgent[it] && tasks[it].period.is_some()) {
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
            Self::Queues if scenario.streams.len() > scenario.host.connections as usize => {
                scenario.host.connections = MOST_CONNECTIONS;
            }
            Self::Queues => {}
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
                    task.steps = into_graphs(&task.steps);
                }
            }
            Self::OneThread => merge_tasks(problem, scenario),
        }
    }

    fn adjustment(&self, _: &Problem) -> Adjustment {
        match self {
            Self::Spin => Adjustment::SpinningWaits,
            Self::Queues => Adjustment::Connections {
                count: MOST_CONNECTIONS,
            },
            Self::FewerSyncs => Adjustment::FewerSyncs,
            Self::Graph => Adjustment::Graph,
            Self::OneThread => Adjustment::OneThread,
        }
    }

    fn summary(&self, _: &Problem) -> String {
        match self {
            Self::Spin => "spinning waits".into(),
            Self::Queues => format!("{MOST_CONNECTIONS} hardware queues"),
            Self::FewerSyncs => "one wait, at the urgent job's end".into(),
            Self::Graph => "urgent launches in a graph".into(),
            Self::OneThread => "one submitting thread".into(),
        }
    }

    fn code(&self, problem: &Problem) -> String {
        match self {
            Self::Spin => {
                "// Before any other CUDA call. A waiting thread then keeps its core busy.\n\
                cudaSetDeviceFlags(cudaDeviceScheduleSpin);"
                    .into()
            }
            Self::Queues => format!(
                "// Before any CUDA call, or in the process's environment.\n\
                 setenv(\"CUDA_DEVICE_MAX_CONNECTIONS\", \"{MOST_CONNECTIONS}\", 1);"
            ),
            Self::FewerSyncs => {
                "// Each wait gives up the process's turn. Queue the whole job, with pinned memory, and wait once.\n\
                // This assumes that the host needs no result in between; a kernel can make such a decision instead.\n\
                cudaStreamSynchronize(stream);"
                    .into()
            }
            Self::Graph => {
                "// Once, for each run of urgent launches and copies with no wait between them:\n\
                cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);\n\
                /* those calls */\n\
                cudaStreamEndCapture(stream, &graph);\n\
                cudaGraphInstantiate(&executable, graph, 0);\n\
                // In each job, in their place:\n\
                cudaGraphLaunch(executable, stream);"
                    .into()
            }
            Self::OneThread => {
                let line = |group: Vec<usize>| {
                    let name = |task: usize| identifier(&problem.scenario.tasks[task].name);
                    let names: Vec<_> = group.into_iter().map(name).collect();
                    format!(
                        "// Make the calls of {} from one thread, in that order.",
                        names.join(", ")
                    )
                };
                Vec::from_iter(same_releases(problem).into_iter().map(line)).join("\n")
            }
        }
    }
}
