//! Warnings about a scenario that can run, but may not do what its author thinks.

use std::collections::{BTreeMap, BTreeSet};

use super::step::Usage;
use crate::contention::Fill;
use crate::wording::{listed, quoted};
use crate::{Device, PartitionSize, Priority, Scenario, Stream, Task, Warning, WarningKind, walk};

pub(super) fn warnings(
    scenario: &Scenario,
    device: &Device,
    granted: &[u32],
    usage: &Usage,
) -> Vec<Warning> {
    let of_kind = |kind| move |message: String| Warning::new(kind, message);
    let (is_urgent, is_sliced) = (scenario.urgent_tasks(device), takes_turns(scenario, usage));
    let priorities = (scenario
        .streams
        .iter()
        .filter_map(|stream| clamped(stream, device)))
    .chain(no_advantage(
        scenario, device, granted, usage, &is_urgent, is_sliced,
    ))
    .chain(urgent_client_yields(scenario, &is_urgent))
    .chain(nodes_without_priority(scenario, device, &is_urgent).filter(|_| !is_sliced));
    let room = (unconfined(scenario, usage, &is_urgent).into_iter())
        .chain(tight_clusters(scenario, device));
    (unvalidated(device)
        .map(of_kind(WarningKind::UnvalidatedDevice))
        .into_iter())
    .chain(priorities.map(of_kind(WarningKind::Priority)))
    .chain(rounded(scenario, granted).map(of_kind(WarningKind::PartitionSize)))
    .chain(
        separate_processes(scenario, device, is_sliced)
            .map(of_kind(WarningKind::SeparateProcesses)),
    )
    .chain(room.map(of_kind(WarningKind::Room)))
    .chain(unequal_rates(scenario).map(of_kind(WarningKind::UnequalRates)))
    .chain(unused(scenario, usage).map(of_kind(WarningKind::Unused)))
    .collect()
}

fn unvalidated(device: &Device) -> Option<String> {
    (!device.validated).then(|| {
        format!(
            "the profile {} was not validated on hardware, and unvalidated times may be off; on that GPU, `smsched calibrate` measures a profile, and `measure` and `validate` check it",
            quoted(&device.name)
        )
    })
}

fn clamped(stream: &Stream, device: &Device) -> Option<String> {
    let Priority::Level(asked) = stream.priority else {
        return None;
    };
    let (granted, top) = (device.priority(stream.priority), device.gpu.top_priority);
    (granted != asked).then(|| {
        format!(
            "stream {} asks for priority {asked}, and the driver clamps it to {granted}: 0 is the least urgent, and {top} the most urgent on {}",
            quoted(&stream.name),
            quoted(&device.name)
        )
    })
}

/// Urgent tasks that launch into a stream which is no more urgent than a bulk stream on its SMs.
fn no_advantage(
    scenario: &Scenario,
    device: &Device,
    granted: &[u32],
    usage: &Usage,
    is_urgent: &[bool],
    is_sliced: bool,
) -> Vec<String> {
    let processes = scenario.processes();
    let tasks = |urgent: bool| {
        let all = scenario.tasks.iter().zip(&usage.streams).zip(is_urgent);
        all.filter_map(move |(task, &it)| (it == urgent).then_some(task))
    };
    let level = |stream: &Stream| device.priority(stream.priority);
    let bulk: BTreeSet<usize> = tasks(false)
        .flat_map(|(_, streams)| streams)
        .copied()
        .filter(|&stream| {
            let client = &processes.all[processes.of_stream[stream]];
            !is_sliced && !client.is_below_normal && client.sm_share.is_none()
        })
        .collect();
    let bulk = &bulk & &with_kernels(usage);
    let nothing_to_overtake = demand(scenario, device, granted, usage, &bulk) <= 1.0;
    // The most urgent bulk stream in each partition, and outside all of them.
    let mut rivals = BTreeMap::new();
    for stream in bulk.into_iter().map(|index| &scenario.streams[index]) {
        let rival = rivals.entry(stream.partition).or_insert(stream);
        *rival = std::cmp::min_by_key(*rival, stream, |it| level(it));
    }
    let overall = rivals.values().copied().min_by_key(|it| level(it));
    let rival_of = |own: &Stream| {
        let sharing = match own.partition {
            Some(_) => [own.partition, None].map(|it| rivals.get(&it).copied()),
            None => [overall, None],
        };
        sharing
            .into_iter()
            .flatten()
            .find(|rival| level(rival) <= level(own))
    };
    let warn = |(task, streams): (&Task, &BTreeSet<usize>)| {
        let mut streams = streams.iter().map(|&index| &scenario.streams[index]);
        let (own, rival) = streams.find_map(|own| Some((own, rival_of(own)?)))?;
        let fix = match level(rival) {
            _ if own.name == rival.name => {
                "so give it a stream of its own, with a more urgent priority"
            }
            _ if nothing_to_overtake => {
                "but a higher one would gain little: the bulk work's blocks all start at once, and a running block is never stopped"
            }
            0 => "so give it `priority = \"high\"`",
            _ => "so give it a lower number than the bulk work",
        };
        Some(format!(
            "task {} launches into stream {}, whose priority {} is no more urgent than that of the bulk work in {} ({}); 0 is the least urgent, {fix}",
            quoted(&task.name),
            quoted(&own.name),
            level(own),
            quoted(&rival.name),
            level(rival)
        ))
    };
    tasks(true).filter_map(warn).collect()
}

/// The streams with kernels. A memset or a copy is too short to count as being in the way.
fn with_kernels(usage: &Usage) -> BTreeSet<usize> {
    usage.launches.iter().map(|it| it.1).collect()
}

/// The blocks that `streams` can ask for at once, as a share of those that their SMs hold.
fn demand(
    scenario: &Scenario,
    device: &Device,
    granted: &[u32],
    usage: &Usage,
    streams: &BTreeSet<usize>,
) -> f64 {
    let mut largest = BTreeMap::<usize, f64>::new();
    for &(kernel, stream) in usage
        .launches
        .iter()
        .filter(|(_, stream)| streams.contains(stream))
    {
        let kernel = &scenario.kernels[kernel];
        let sms = (scenario.streams[stream].partition).map_or(device.gpu.sms(), |it| granted[it]);
        let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
        let waves = f64::from(kernel.grid) / f64::from(sms * occupancy.blocks_per_sm);
        let most = largest.entry(stream).or_default();
        *most = most.max(waves);
    }
    largest.values().sum()
}

fn urgent_client_yields(scenario: &Scenario, is_urgent: &[bool]) -> Option<String> {
    let processes = scenario.processes();
    let client = |urgent: bool| {
        let tasks = processes.of_task.iter().zip(is_urgent);
        let mut clients = tasks
            .filter(|it| *it.1 == urgent)
            .map(|it| &processes.all[*it.0]);
        clients.find(|it| it.is_below_normal == urgent)
    };
    let (urgent, _) = client(true).zip(client(false))?;
    Some(format!(
        "process {} has urgent work and is below normal, so it yields to the bulk work's, whatever its streams' priority; give that `priority` to the bulk work's process instead",
        quoted(&urgent.name)
    ))
}

fn nodes_without_priority(
    scenario: &Scenario,
    device: &Device,
    is_urgent: &[bool],
) -> Option<String> {
    let loses = |it: walk::Written| {
        let stream = it.step.operation().map(|it| &scenario.streams[it.1]);
        let relies_on_priority =
            |it: &Stream| it.partition.is_none() && device.priority(it.priority) < 0;
        it.lacks_priority(device) && stream.is_some_and(relies_on_priority)
    };
    let mut urgent = scenario.tasks.iter().zip(is_urgent).filter(|it| *it.1);
    let (task, _) = urgent.find(|it| walk::written(&it.0.steps).any(loses))?;
    is_urgent.contains(&false).then(|| format!(
        "task {} has copies or memsets within the device in a graph with `node_priority`, where they run at priority 0 and can wait for all of a bulk kernel; instantiate it without cudaGraphInstantiateFlagUseNodePriority, for which `smsched tune --only host` prints the code",
        quoted(&task.name)
    ))
}

/// Urgent work in a partition, beside bulk work in none.
fn unconfined(scenario: &Scenario, usage: &Usage, is_urgent: &[bool]) -> Option<String> {
    let with_kernels = with_kernels(usage);
    let stream = |urgent: bool| {
        let tasks = usage
            .streams
            .iter()
            .zip(is_urgent)
            .filter(|it| *it.1 == urgent);
        let streams = tasks.flat_map(|it| it.0.intersection(&with_kernels));
        let mut streams = streams.map(|&it| &scenario.streams[it]);
        streams.find(|it| it.partition.is_some() == urgent)
    };
    let (urgent, bulk) = stream(true).zip(stream(false))?;
    Some(format!(
        "stream {} is held to its partition, but the bulk work in {} is in none and uses those SMs too; give that a partition with `sms = \"rest\"`",
        quoted(&urgent.name),
        quoted(&bulk.name)
    ))
}

/// Only a warning, since the GPCs of one model of GPU differ from card to card.
fn tight_clusters(scenario: &Scenario, device: &Device) -> impl Iterator<Item = String> {
    let kernels = scenario.kernels.iter();
    kernels.filter(|it| it.cooperative && it.cluster > 1).filter_map(|kernel| {
        let room = Fill::of(kernel, u32::MAX, device).blocks;
        (kernel.grid > room).then(|| format!(
            "kernel {} is cooperative, and this profile's GPCs hold only {room} of its {} blocks in whole clusters, so its launch may fail; ask cudaOccupancyMaxActiveClusters",
            quoted(&kernel.name),
            kernel.grid
        ))
    })
}

fn unequal_rates(scenario: &Scenario) -> Option<String> {
    let goes_on = |task| {
        scenario
            .heads_of(task)
            .iter()
            .any(|it| it.jobs.is_none() || it.period.is_some())
    };
    let joins = (scenario.tasks.iter())
        .filter(|it| it.after.len() > 1 && scenario.joins_unequal_rates(it) && goes_on(it));
    let task = joins.min_by_key(|it| scenario.upstream(it).len())?;
    Some(format!(
        "task {} joins branches that start at different rates, and takes one frame of each in turn, so one falls ever further behind; give them one period, or have it come `after` only the one that sets it off",
        quoted(&task.name)
    ))
}

fn rounded(scenario: &Scenario, granted: &[u32]) -> impl Iterator<Item = String> {
    (scenario.partitions.iter().zip(granted)).filter_map(|(partition, &sms)| match partition.size {
        PartitionSize::Sms(asked) if asked != sms => Some(format!(
            "partition {} asks for {asked} SMs, and the driver grants {sms}, the next size that it has",
            quoted(&partition.name)
        )),
        _ => None,
    })
}

/// A process with no work for the SMs gets no turn.
fn takes_turns(scenario: &Scenario, usage: &Usage) -> bool {
    let tasks = scenario.processes().of_task.into_iter().zip(&usage.streams);
    let on_gpu = BTreeSet::from_iter(tasks.filter(|it| !it.1.is_empty()).map(|it| it.0));
    scenario.is_time_sliced() && on_gpu.len() > 1
}

fn separate_processes(scenario: &Scenario, device: &Device, is_sliced: bool) -> Option<String> {
    if scenario.ignores_processes {
        return Some("a stream or an event is used from two processes, which CUDA does not allow, so all tasks count as threads of one process; give each process its own".into());
    }
    if let Some(client) = scenario.clients.iter().find(|it| it.sm_share == Some(1.0)) {
        return Some(format!(
            "process {} may use only 1% of the SMs, for which it gets {}; for all of them, write `sm_share = \"100%\"`",
            quoted(&client.name),
            device.sms_of_share(1.0)
        ));
    }
    let has_priority = |stream: &Stream| device.priority(stream.priority) != 0;
    (is_sliced && scenario.streams.iter().any(has_priority)).then(|| {
        format!(
            "the tasks are in separate processes, which take turns of {} by time slicing: stream priority has no effect between processes, and each wait for the GPU can cost a turn; `smsched tune --only sharing` compares MPS and one process",
            device.sharing.turn
        )
    })
}

fn unused(scenario: &Scenario, usage: &Usage) -> impl Iterator<Item = String> {
    let launched: BTreeSet<_> = usage.launches.iter().map(|(kernel, _)| kernel).collect();
    let kernels = (scenario.kernels.iter().enumerate())
        .filter(|(index, _)| !launched.contains(index))
        .map(|(_, kernel)| kernel.name.as_str());
    let used: BTreeSet<_> = scenario
        .streams
        .iter()
        .filter_map(|it| it.partition)
        .collect();
    let confines = used
        .iter()
        .any(|&it| scenario.partitions[it].size == PartitionSize::Rest)
        && scenario.streams.iter().any(|it| it.partition.is_none());
    let partitions = (scenario.partitions.iter().enumerate())
        // One that only keeps the rest small is in use too.
        .filter(|(index, it)| !used.contains(index) && it.size != PartitionSize::Rest && !confines)
        .map(|(_, partition)| partition.name.as_str());
    let tasks = (scenario.tasks.iter())
        .filter(|task| task.offset >= scenario.duration)
        .map(|task| task.name.as_str());
    let lists: [(&str, Vec<&str>); 3] = [
        ("kernels that no step launches", kernels.collect()),
        ("partitions that no stream names", partitions.collect()),
        (
            "tasks whose offset is not below the duration, so that they never run",
            tasks.collect(),
        ),
    ];
    (lists.into_iter().filter(|(_, names)| !names.is_empty()))
        .map(|(what, names)| format!("{what}: {}", listed(&names)))
}
