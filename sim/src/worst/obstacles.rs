//! The ways in which one task can hold up another that the argument does not cover.

use std::collections::BTreeSet;

use super::job::{Launch, Subject};
use crate::wording::quoted;
use crate::{Distribution, Step, StreamKind, Task, Time, Work, walk};

fn streams(task: &Task) -> BTreeSet<usize> {
    walk::on_host(&task.steps)
        .filter_map(|it| Some(it.step.operation()?.1))
        .collect()
}

fn does(task: &Task, is: impl Fn(&Step) -> bool) -> bool {
    walk::written(&task.steps).any(|it| is(it.step))
}

pub(super) fn check(subject: &Subject, index: usize) -> Result<(), String> {
    let (scenario, processes) = (subject.scenario, &subject.processes);
    let (task, process) = (&scenario.tasks[index], processes.of_task[index]);
    let own = streams(task);
    let kinds = |streams: &BTreeSet<usize>, kind| {
        streams.iter().any(|&it| scenario.streams[it].kind == kind)
    };
    let in_process = processes
        .of_stream
        .iter()
        .filter(|it| **it == process)
        .count();
    if !own.is_empty() && in_process > scenario.host.connections as usize {
        return Err(format!(
            "{in_process} streams share {} hardware queues, in which any can stand behind any other; raise `connections`",
            scenario.host.connections
        ));
    }
    let lanes = |all: &Vec<Launch>| BTreeSet::from_iter(all.iter().map(|it| it.lane)).len();
    let at_once: usize = subject.launches.iter().map(lanes).sum();
    let most = subject.device.gpu.resident_kernels;
    if at_once > most as usize && (1..at_once).contains(&lanes(&subject.launches[index])) {
        return Err(format!(
            "streams and the branches of graphs can have {at_once} kernels at once, of which the GPU takes {most}, whatever their priority"
        ));
    }
    let mut launches = subject.launches[index].iter();
    if let Some(other) = launches.find_map(|&it| subject.starving(index, it)) {
        return Err(format!(
            "it is held to some SMs, where task {} can keep taking any room that is too small for its blocks; keep that task to the others",
            quoted(&scenario.tasks[other].name)
        ));
    }
    for (at, other) in scenario
        .tasks
        .iter()
        .enumerate()
        .filter(|(at, _)| *at != index)
    {
        let (theirs, is_near) = (streams(other), processes.of_task[at] == process);
        let waits_for = |step: &Step| match *step {
            Step::Wait { event, .. } | Step::SyncEvent(event) => does(
                other,
                |it| matches!(*it, Step::Record { event: same, .. } if same == event),
            ),
            _ => false,
        };
        let has_default = |it| kinds(it, StreamKind::Default);
        let syncs_default = |it: &Step| matches!(*it, Step::Sync(it) if scenario.streams[it].kind == StreamKind::Default);
        let reason = match () {
            () if !own.is_disjoint(&theirs) => "shares a stream with",
            () if does(task, waits_for) => "waits for an event of",
            () if theirs.is_empty() => continue,
            () if is_near
                && does(task, |it| {
                    matches!(it, Step::SyncDevice)
                        || matches!(it, Step::Sync(it) if theirs.contains(it))
                }) =>
            {
                "waits, in a sync, for all the work of"
            }
            () if is_near && does(task, syncs_default) => {
                "waits, through the legacy default stream, for"
            }
            () if own.is_empty() => continue,
            () if is_near && (has_default(&own) || has_default(&theirs)) => {
                "shares the legacy default stream's order and lock with"
            }
            () if does(other, |it| matches!(it, Step::DependentLaunch { .. })) => {
                "can find its room held for any time by the dependent launches of"
            }
            () if subject.launches[at]
                .iter()
                .any(|it| floods(subject, it.kernel)) =>
            {
                "can go unnoticed for any time beside the very short blocks of"
            }
            () => continue,
        };
        return Err(format!("it {reason} task {}", quoted(&other.name)));
    }
    Ok(())
}

/// Whether its blocks can end faster than they are placed, which leaves the scheduler no pause.
fn floods(subject: &Subject, kernel: usize) -> bool {
    let (kernel, device) = (&subject.kernels.all[kernel], subject.device);
    let shortest = match &kernel.work {
        Work::BlockTime(Distribution::Uniform { low, .. }) => *low,
        Work::BlockTime(Distribution::Sampled(times)) => {
            times.iter().copied().min().unwrap_or_default()
        }
        Work::BlockTime(times) => times.mean(),
        _ => Time::ZERO,
    };
    let slots = kernel.blocks_per_sm(device) * device.gpu.sms();
    let is_stated = matches!(kernel.work, Work::BlockTime(_));
    is_stated && kernel.grid > slots && shortest < device.dispatch.block_interval * slots.into()
}
