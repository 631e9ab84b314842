//! Small scenarios with every feature in any combination, on several devices.

use std::mem::take;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use smsched_sim::{
    Arrivals, Device, Direction, Distribution, Kernel, LateJobs, Partition, PartitionSize,
    Priority, Profiled, Scenario, Sharing, Step, Stream, StreamKind, SyncMode, Task, Time,
    Transfer, Work, walk,
};

use super::{Case, Shrunk};

const KERNELS: usize = 3;
const STREAMS: usize = 4;
const EVENTS: usize = 2;

pub(crate) fn small_cases() -> impl Strategy<Value = Case> {
    valid(any_case())
}

/// Each task has streams and events of its own, and may have a process too. Most times have a
/// longest, so that most tasks have a bound.
pub(crate) fn separate_tasks() -> impl Strategy<Value = Case> {
    valid((any_case(), 0..5).prop_map(|(mut case, sharing)| {
        let scenario = &mut case.scenario;
        scenario.host.connections = 32;
        scenario.host.sharing = [Sharing::TimeSlicing, Sharing::Mps][usize::from(sharing == 1)];
        let (streams, events) = (take(&mut scenario.streams), take(&mut scenario.events));
        for (index, task) in scenario.tasks.iter_mut().enumerate() {
            task.process = (sharing < 2).then(|| task.name.clone());
            scenario.streams.extend(streams.iter().map(|it| {
                let mut own = it.clone();
                own.name += &task.name;
                own
            }));
            (scenario.events).extend(events.iter().map(|it| format!("{it}{}", task.name)));
            walk::edit(&mut task.steps, &mut |step| move_to_own(step, index));
        }
        for kernel in &mut scenario.kernels {
            match &mut kernel.work {
                Work::BlockTime(times) => give_an_end(times),
                work => *work = Work::BlockTime(Distribution::Fixed(Time::from_micros(50))),
            }
        }
        case
    }))
}

fn give_an_end(times: &mut Distribution) {
    if let Distribution::Normal { mean, .. } | Distribution::LogNormal { mean, .. } = *times {
        *times = Distribution::Fixed(mean);
    }
}

fn move_to_own(step: &mut Step, task: usize) {
    if let Step::Record { event, .. } | Step::Wait { event, .. } | Step::SyncEvent(event) = step {
        *event += task * EVENTS;
    }
    match step {
        Step::Launch { stream, .. }
        | Step::DependentLaunch { stream, .. }
        | Step::Copy(Transfer { stream, .. })
        | Step::Memset { stream, .. }
        | Step::Record { stream, .. }
        | Step::Wait { stream, .. }
        | Step::Sync(stream)
        | Step::Graph { stream, .. }
        | Step::PriorityGraph { stream, .. } => *stream += task * STREAMS,
        Step::Host(times) => give_an_end(times),
        _ => {}
    }
}

fn valid(cases: impl Strategy<Value = Case>) -> impl Strategy<Value = Case> {
    Shrunk(cases.prop_filter("the scenario is not valid on its device", Case::is_valid))
}

fn any_case() -> impl Strategy<Value = Case> {
    let on = |device: Device| {
        scenario(&device).prop_map(move |scenario| Case {
            scenario,
            device: device.clone(),
        })
    };
    let named = |name| Device::built_in(name).unwrap();
    prop_oneof![
        5 => on(tiny()),
        2 => on(named("h100-sxm")),
        1 => on(named("jetson-tx2")),
        1 => on(named("t4")),
    ]
}

/// An H100 cut down until every limit is met often.
fn tiny() -> Device {
    let mut device = Device::built_in("h100-sxm").unwrap();
    device.name = "tiny".into();
    device.gpu.gpcs = vec![2, 3];
    device.gpu.resident_kernels = 4;
    device.gpu.queue_depth = 6;
    device.sm.blocks = 4;
    let sizes = device.partitions.as_mut().unwrap();
    (sizes.smallest, sizes.multiple) = (2, 2);
    device
}

fn scenario(device: &Device) -> impl Strategy<Value = Scenario> + use<> {
    let (name, smallest) = (
        device.name.clone(),
        device.partitions.map(|sizes| sizes.smallest),
    );
    let host = (
        select(&[SyncMode::Spin, SyncMode::Yield, SyncMode::Blocking][..]),
        select(&[1, 2, 8, 8][..]),
    );
    let streams = vec((select(&[0, 0, -1, -5][..]), any::<bool>()), STREAMS);
    let parts = (
        vec(kernel(device), KERNELS),
        streams,
        vec(task(device), 1..4),
        host,
        (0..5_usize, 0..8_usize),
    );
    parts.prop_map(move |(kernels, streams, tasks, host, (setting, stages))| {
        let mut scenario = Scenario::new(&name, Time::from_millis(3));
        (scenario.host.sync, scenario.host.connections) = host;
        (scenario.kernels, scenario.tasks) = (kernels, tasks);
        scenario.events = (0..EVENTS).map(|index| format!("e{index}")).collect();
        (0..)
            .zip(&mut scenario.kernels)
            .for_each(|(index, kernel)| kernel.name = format!("k{index}"));
        (0..)
            .zip(&mut scenario.tasks)
            .for_each(|(index, task)| task.name = format!("t{index}"));
        // The last task follows the first, or both others.
        if let ([before @ .., last], 1 | 2) = (&mut scenario.tasks[..], stages) {
            last.after = before
                .iter()
                .take(stages)
                .map(|it| it.name.clone())
                .collect();
            (last.period, last.arrivals) = (None, Arrivals::Periodic);
            (last.offset, last.jitter) = (Time::ZERO, Time::ZERO);
        }
        if let (0, Some(sms)) = (setting, smallest) {
            let sizes = [
                ("few", PartitionSize::Sms(sms)),
                ("rest", PartitionSize::Rest),
            ];
            scenario.partitions = sizes.map(|(name, size)| Partition::new(name, size)).into();
        }
        for (index, (priority, coin)) in streams.into_iter().enumerate() {
            let mut stream = Stream::new(format!("s{index}"), Priority::Level(priority));
            stream.partition = (!scenario.partitions.is_empty()).then_some(coin.into());
            match (setting, index, coin) {
                (1, 0, _) => {
                    (stream.kind, stream.priority) = (StreamKind::Default, Priority::Level(0))
                }
                (1, _, true) => stream.kind = StreamKind::Blocking,
                _ => {}
            }
            scenario.add_stream(stream);
        }
        scenario
    })
}

fn is_hopper(device: &Device) -> bool {
    device.gpu.compute_capability >= (9, 0)
}

fn micros(most: u64) -> impl Strategy<Value = Time> + Clone {
    (0..=most).prop_map(Time::from_micros)
}

fn distribution() -> impl Strategy<Value = Distribution> {
    prop_oneof![
        4 => micros(200).prop_map(Distribution::Fixed),
        2 => (micros(100), micros(100)).prop_map(|(low, more)| Distribution::Uniform { low, high: low + more }),
        1 => (micros(100), micros(30)).prop_map(|(mean, deviation)| Distribution::Normal { mean, deviation }),
        1 => (micros(100), micros(30)).prop_map(|(mean, deviation)| Distribution::LogNormal { mean, deviation }),
        1 => vec(micros(100), 1..4).prop_map(Distribution::Sampled),
    ]
}

fn kernel(device: &Device) -> impl Strategy<Value = Kernel> + use<> {
    let work = prop_oneof![
        9 => distribution().prop_map(Work::BlockTime),
        1 => (1..8192_u64).prop_map(Work::FmaPerThread),
        1 => (1..256_u64).prop_map(|kibibytes| Work::ReadPerBlock(kibibytes * 1024)),
        1 => (micros(200), 0.0..1.0, 0.0..1.0).prop_map(|(time, compute, memory)| {
            Work::Profiled(Profiled::new(time + Time::from_micros(2), compute, memory))
        }),
    ];
    let shape = (
        select(
            &[
                (29, 32),
                (32, 96),
                (128, 32),
                (256, 128),
                (640, 40),
                (980, 64),
                (1024, 32),
            ][..],
        ),
        select(&[0, 0, 0, 100, 4096, 20_000, 49_152][..]),
        weighted(0.15, 0..=100_u32),
        select(if is_hopper(device) {
            &[1, 1, 1, 1, 2][..]
        } else {
            &[1][..]
        }),
    );
    let grid = prop_oneof![1..4_u32, 1..6 * device.gpu.sms().min(60)];
    (grid, shape, work).prop_map(
        |(grid, ((block, registers), shared_memory, carveout, cluster), work)| {
            let mut kernel = Kernel::new("", grid.next_multiple_of(cluster), block, work);
            (kernel.registers, kernel.shared_memory) = (registers, shared_memory);
            (kernel.carveout, kernel.cluster) = (carveout, cluster);
            kernel
        },
    )
}

fn task(device: &Device) -> impl Strategy<Value = Task> + use<> {
    let timing = (
        weighted(0.6, 100..1000_u64),
        micros(90),
        micros(300),
        0..5,
        1..5_u64,
    );
    (vec(step(device), 1..6), timing).prop_map(|(steps, (period, jitter, offset, style, jobs))| {
        let mut task = Task::new("", steps);
        (task.period, task.offset, task.jobs) = (period.map(Time::from_micros), offset, Some(jobs));
        match (period, style) {
            (None, _) => {}
            (_, 0) => task.arrivals = Arrivals::Poisson,
            (_, 1) => task.late = LateJobs::Drop,
            (_, 2) => task.late = LateJobs::Newest,
            _ => task.jitter = jitter,
        }
        task
    })
}

fn copy() -> impl Strategy<Value = Transfer> {
    let directions = select(&[Direction::ToDevice, Direction::ToHost, Direction::OnDevice][..]);
    (1..2_000_000_u64, directions, 0..STREAMS)
        .prop_map(|(bytes, direction, stream)| Transfer::new(bytes, direction, stream))
}

/// A step that a graph may hold.
fn node(device: &Device) -> impl Strategy<Value = Step> + use<> {
    let hopper = is_hopper(device);
    prop_oneof![
        9 => (0..KERNELS, 0..STREAMS, 0..5).prop_map(move |(kernel, stream, kind)| match kind {
            0 if hopper => Step::DependentLaunch { kernel, stream },
            _ => Step::Launch { kernel, stream },
        }),
        1 => copy().prop_map(Step::Copy),
        1 => (1..2_000_000_u64, 0..STREAMS).prop_map(|(bytes, stream)| Step::Memset { bytes, stream }),
        2 => (0..EVENTS, 0..STREAMS, 0..STREAMS).prop_map(|(event, from, to)| Step::Repeat {
            count: 1,
            steps: vec![Step::Record { event, stream: from }, Step::Wait { event, stream: to }],
        }),
    ]
}

fn step(device: &Device) -> impl Strategy<Value = Step> + use<> {
    let host_copy = (copy(), any::<(bool, bool)>()).prop_map(|(mut copy, (pageable, blocking))| {
        (copy.pageable, copy.blocking) =
            (pageable && copy.direction != Direction::OnDevice, blocking);
        Step::Copy(copy)
    });
    let simple = prop_oneof![
        20 => node(device),
        1 => host_copy,
        2 => (0..EVENTS, 0..STREAMS).prop_map(|(event, stream)| Step::Record { event, stream }),
        1 => (0..EVENTS, 0..STREAMS).prop_map(|(event, stream)| Step::Wait { event, stream }),
        2 => (0..STREAMS).prop_map(Step::Sync),
        1 => (0..EVENTS).prop_map(Step::SyncEvent),
        1 => Just(Step::SyncDevice),
        2 => distribution().prop_map(Step::Host),
        2 => (0..STREAMS, vec(node(device), 1..5)).prop_map(|(stream, steps)| Step::Graph { stream, steps }),
        1 => (0..STREAMS, vec(node(device), 1..5)).prop_map(|(stream, steps)| Step::PriorityGraph { stream, steps }),
    ]
    .boxed();
    prop_oneof![
        4 => simple.clone(),
        1 => (2..5_u64, vec(simple, 1..3)).prop_map(|(count, steps)| Step::Repeat { count, steps }),
    ]
}
