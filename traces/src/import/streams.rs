//! A workload's streams in the scenario, with their priorities and green contexts.

use std::collections::BTreeMap;

use smsched_sim::{Device, Partition, PartitionSize, Priority, Scenario, Stream, StreamKind};

use super::part::Part;
use crate::kernel::numbered;
use crate::trace::{Green, Stream as Traced};

/// Adds a task's streams. The first has its name, and the next are `NAME-stream-2` and so on.
/// Frames keep their priorities and kinds, since they are the program as it is.
pub(super) fn add(part: &Part<'_>, task: &str, default: Priority, scenario: &mut Scenario) {
    for (number, traced) in part.traced_streams().enumerate() {
        let name = match number {
            0 => task.to_owned(),
            _ => numbered(&format!("{task}-stream"), number),
        };
        let own = traced
            .priority
            .filter(|_| part.is_as_traced)
            .map(Priority::Level);
        let mut stream = Stream::new(name, part.workload.priority.or(own).unwrap_or(default));
        stream.kind = match traced.kind.filter(|_| part.is_as_traced) {
            Some(StreamKind::Default)
                if stream.priority != Priority::Level(0) || has_default(scenario) =>
            {
                StreamKind::Blocking
            }
            kind => kind.unwrap_or(stream.kind),
        };
        scenario.add_stream(stream);
    }
}

/// A warning where the urgent work got a priority that its program may lack, and that matters.
pub(super) fn assumed_priority(parts: &[Part<'_>], scenario: &Scenario) -> Option<String> {
    let urgent = &parts[0];
    let is_raised = |it: &Traced| it.priority.is_some_and(|level| level < 0);
    let is_known = urgent.workload.priority.is_some()
        || urgent.is_as_traced
        || urgent.traced_streams().all(is_raised);
    let matters = parts.len() > 1 && !scenario.is_time_sliced();
    (matters && !is_known && scenario.streams[0].priority == Priority::High).then(|| {
        "the urgent work gets the top priority, which its trace does not show; create its stream with that priority, or `import` it with `--urgent-priority 0`".into()
    })
}

fn has_default(scenario: &Scenario) -> bool {
    scenario
        .streams
        .iter()
        .any(|it| it.kind == StreamKind::Default)
}

/// Gives each green context a partition, or warns that they are left out.
pub(super) fn partition(
    parts: &[Part<'_>],
    device: &Device,
    scenario: &mut Scenario,
) -> Option<String> {
    let mut contexts = BTreeMap::<(usize, u32, Green), Vec<usize>>::new();
    let traced = parts.iter().flat_map(|part| {
        let trace = parts
            .iter()
            .position(|it| it.shares_trace(part))
            .unwrap_or(0);
        part.traced_streams().map(move |it| (trace, it))
    });
    for (index, (trace, stream)) in traced.enumerate() {
        if let Some(green) = stream.green {
            contexts
                .entry((trace, stream.key.process, green))
                .or_default()
                .push(index);
        }
    }
    let sizes = Vec::from_iter(contexts.keys().map(|(.., green)| green.sms));
    let is_whole = sizes.iter().fold(0, |sum: u32, &it| sum.saturating_add(it)) == device.gpu.sms();
    let is_granted = |sms| {
        device
            .grant(&[Partition::new("", PartitionSize::Sms(sms))])
            .is_ok_and(|it| it == [sms])
    };
    let partition = |(&sms, streams): (&u32, &Vec<usize>)| {
        let is_rest = sms > 0 && !is_granted(sms) && (is_whole || sizes.len() == 1);
        let size = if is_rest {
            PartitionSize::Rest
        } else {
            PartitionSize::Sms(sms)
        };
        Partition::new(&scenario.streams[streams[0]].name, size)
    };
    let mut partitions = Vec::from_iter(sizes.iter().zip(contexts.values()).map(partition));
    if let (
        [sms],
        [
            Partition {
                size: PartitionSize::Rest,
                ..
            },
        ],
    ) = (&sizes[..], &partitions[..])
    {
        partitions.push(Partition::new(
            "unused",
            PartitionSize::Sms(device.gpu.sms().saturating_sub(*sms)),
        ));
    }
    if device.grant(&partitions).is_err() {
        return Some("its green contexts are left out, since their SMs are unknown or no one split of this GPU gives them; add `[partition.NAME]` tables by hand".into());
    }
    for (partition, streams) in contexts.values().enumerate() {
        for &index in streams {
            let stream = &mut scenario.streams[index];
            (stream.partition, stream.kind) = (Some(partition), StreamKind::NonBlocking);
        }
    }
    scenario.partitions = partitions;
    None
}
