//! The engine against its slow twin, and the order of events at one instant.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::blocks::Twin;
use super::world::Timers;
use super::*;
use crate::{
    AfterPause, BlockWork, Detail, Direction, Distribution, Kernel, Partition, PartitionSize,
    Partitioning, Pipes, Priority, Profiled, Quantiles, Step, Stream, Task, TileSchedule, Traits,
    Transfer, Work,
};

pub(super) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// An H100 cut down to seven SMs, so that few blocks fill it.
fn small_device() -> Device {
    let mut device = Device::built_in("h100-sxm").unwrap();
    device.gpu.gpcs = vec![4, 3];
    device.gpu.resident_kernels = 6;
    device.partitions = Some(Partitioning {
        smallest: 2,
        multiple: 2,
    });
    device.memory.bandwidth /= 20.0;
    device
}

fn predict<'a, S: Scheduler<'a>>(
    scenario: &'a Scenario,
    device: &'a Device,
    kernels: &'a Kernels,
    plan: &'a Plan<'a>,
    detail: &Detail,
) -> Prediction {
    let options = Options {
        detail: detail.clone(),
        ..Options::default()
    };
    Engine::<S>::new(scenario, device, kernels, plan, &options)
        .run(&mut |_| ControlFlow::Continue(()))
        .unwrap()
}

fn stated_times() -> impl Strategy<Value = Work> {
    let time = || (0..40u64).prop_map(Time::from_micros);
    let times = prop_oneof![
        3 => time().prop_map(Distribution::Fixed),
        3 => (time(), 1.0..2.5).prop_map(|(low, ratio)| Distribution::Uniform { low, high: low.scaled(ratio) }),
        // Few values make many blocks end at one instant.
        1 => (time(), time()).prop_map(|(a, b)| Distribution::Sampled(vec![a, b])),
        1 => time().prop_map(|mean| Distribution::Normal { mean, deviation: mean.scaled(0.4) }),
    ];
    times.prop_map(Work::BlockTime)
}

fn any_work() -> impl Strategy<Value = Work> {
    let time = || (0..40u64).prop_map(Time::from_micros);
    prop_oneof![
        5 => stated_times(),
        1 => (1..4_000u64).prop_map(Work::FmaPerThread),
        1 => (1..100_000u64).prop_map(Work::ReadPerBlock),
        1 => (time(), 0.0..1.0, 0.0..1.0, prop::option::of(1.0..4.0), prop::option::of(0..300u32), any::<bool>()).prop_map(
            |(time, compute, memory, round_trips, tiles, is_dynamic)| {
                let tile_schedule = if is_dynamic && tiles.is_some() { TileSchedule::Dynamic } else { TileSchedule::Static };
                Work::Profiled(Profiled { round_trips, tiles, tile_schedule, ..Profiled::new(time, compute, memory) })
            }
        ),
        1 => (time(), 0..50_000u64, 1..9u8).prop_map(|(time, bytes, trips)| {
            let (fixed, compute) = (time.scaled(0.2), time.scaled(0.05));
            Work::PerBlock(BlockWork { fixed, compute, bytes, round_trips: trips.into(), inferred: false })
        }),
    ]
}

fn kernel(work: impl Strategy<Value = Work>) -> impl Strategy<Value = Kernel> {
    use prop::sample::select;
    let shape = (
        select(vec![29, 64, 96, 160, 256, 448]),
        select(vec![24, 32, 72, 128]),
        select(vec![0, 0, 4, 24, 100]),
    );
    (
        shape,
        prop_oneof![3 => 1..120u32, 1 => 120..700u32],
        select(vec![1, 1, 1, 2, 3]),
        select(vec![None, None, Some(10), Some(100)]),
        work,
        prop::option::of(traits()),
    )
        .prop_map(
            |((block, registers, kib), clusters, cluster, carveout, mut work, traits)| {
                let grid = clusters * cluster;
                if let Work::Profiled(profiled) = &mut work {
                    profiled.tiles = profiled.tiles.map(|further| grid + further);
                }
                let has_traits = matches!(work, Work::Profiled(_) | Work::PerBlock(_));
                Kernel {
                    registers,
                    shared_memory: kib << 10,
                    cluster,
                    carveout,
                    traits: traits.filter(|_| has_traits).unwrap_or_default(),
                    ..Kernel::new("", grid, block, work)
                }
            },
        )
}

fn traits() -> impl Strategy<Value = Traits> {
    let share = || 0.0..0.99;
    (
        prop::array::uniform5(share()),
        0.0..3.0,
        [share(), share(), share(), share()],
    )
        .prop_map(|(pipes, stalls, [gaps, hits, writes, uneven])| Traits {
            pipes: Pipes::new(&pipes),
            stalls,
            gaps,
            hits,
            writes,
            uneven,
        })
}

fn step() -> impl Strategy<Value = Step> {
    let launch = || (0..3usize, 0..3usize);
    let plain = || launch().prop_map(|(kernel, stream)| Step::Launch { kernel, stream });
    prop_oneof![
        6 => plain(),
        2 => launch().prop_map(|(kernel, stream)| Step::DependentLaunch { kernel, stream }),
        1 => (0..3usize).prop_map(Step::Sync),
        1 => (1..60u64).prop_map(|time| Step::Host(Distribution::Fixed(Time::from_micros(time)))),
        1 => (0..3usize).prop_map(|stream| Step::Memset { bytes: 100_000, stream }),
        1 => (0..3usize).prop_map(|stream| Step::Copy(Transfer::new(100_000, Direction::ToHost, stream))),
        1 => (0..3usize, prop::collection::vec(plain(), 1..4)).prop_map(|(stream, steps)| Step::Graph { stream, steps }),
    ]
}

fn scenario(work: impl Strategy<Value = Work>) -> impl Strategy<Value = Scenario> {
    let tasks = prop::collection::vec(prop::collection::vec(step(), 1..5), 1..4);
    let partitions = prop::sample::select(vec![
        [None; 3],
        [None; 3],
        [Some(0), Some(1), Some(1)],
        [Some(0), None, Some(1)],
    ]);
    (
        prop::collection::vec(kernel(work), 3),
        tasks,
        [-2..=0, -2..=0, -2..=0],
        partitions,
    )
        .prop_map(|(kernels, tasks, priorities, partitions)| {
            let mut scenario = Scenario::new("small", Time::from_micros(300));
            for (index, kernel) in kernels.into_iter().enumerate() {
                scenario.add_kernel(Kernel {
                    name: format!("k{index}"),
                    ..kernel
                });
                let stream = Stream::new(format!("s{index}"), Priority::Level(priorities[index]));
                scenario.add_stream(Stream {
                    partition: partitions[index],
                    ..stream
                });
            }
            if partitions[0].is_some() {
                scenario.partitions = vec![
                    Partition::new("a", PartitionSize::Sms(4)),
                    Partition::new("b", PartitionSize::Rest),
                ];
            }
            for (index, steps) in tasks.into_iter().enumerate() {
                scenario.add_task(Task {
                    jobs: Some(3),
                    ..Task::new(format!("t{index}"), steps)
                });
            }
            scenario
        })
}

fn compare_with_twin(scenario: &Scenario, blocks: bool) -> Result<(), TestCaseError> {
    // Blocks that are recorded take few shortcuts.
    let detail = if blocks {
        Detail::BLOCKS
    } else {
        Detail::OPERATIONS
    };
    let device = small_device();
    let kernels = Kernels::of(scenario, &device);
    let options = Options {
        exact: true,
        ..Options::default()
    };
    let plan = Plan::new(scenario, &kernels.all, &device, &options).unwrap();
    let fast = predict::<Dispatcher>(scenario, &device, &kernels, &plan, &detail);
    let slow = predict::<Twin>(scenario, &device, &kernels, &plan, &detail);
    let first_jobs = fast.run.jobs.iter().filter(|job| job.release == Time::ZERO);
    prop_assert_eq!(first_jobs.count(), scenario.tasks.len());
    prop_assert!(fast.run == slow.run, "the runs differ");
    prop_assert_eq!(fast.tasks, slow.tasks);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_engine_equals_its_slow_twin(scenario in scenario(any_work()), blocks: bool) {
        compare_with_twin(&scenario, blocks)?;
    }

    /// Most shortcuts are taken only where nothing contends, which a memset's kernel would.
    #[test]
    fn it_does_where_all_blocks_have_stated_times(
        mut scenario in scenario(stated_times()),
        blocks in prop::bool::weighted(0.1),
    ) {
        for task in &mut scenario.tasks {
            for step in task.steps.iter_mut().filter(|step| matches!(step, Step::Memset { .. })) {
                *step = Step::SyncDevice;
            }
        }
        compare_with_twin(&scenario, blocks)?;
    }
}

#[test]
fn timers_of_one_instant_fire_in_the_order_in_which_they_were_set() {
    let mut timers = Timers::default();
    let instant = Time::from_micros(5);
    for (time, task) in [(instant, 2), (instant * 2, 3), (instant, 0), (instant, 1)] {
        timers.set(time, Timer::Thread(task));
    }
    let fired: Vec<_> = std::iter::from_fn(|| timers.pop())
        .map(|(_, timer)| timer)
        .collect();
    assert_eq!(fired, [2, 0, 1, 3].map(Timer::Thread));
}

#[test]
fn a_block_that_ends_as_an_urgent_kernel_becomes_ready_is_replaced_first() {
    let mut device = small_device();
    device.dispatch = Default::default();
    device.host.lateness = Default::default();
    device.host.launch = AfterPause::new([Quantiles::new([Time::from_micros(4); 8]); 5]);
    device.host.launch_beside_threads = device.host.launch.clone();
    let fixed = |micros| Distribution::Fixed(Time::from_micros(micros));
    let mut scenario = Scenario::new("small", Time::from_millis(1));
    let bulk = scenario.add_kernel(Kernel::new("bulk", 28, 1024, Work::BlockTime(fixed(100))));
    let urgent = scenario.add_kernel(Kernel::new("urgent", 1, 1024, Work::BlockTime(fixed(1))));
    let low = scenario.add_stream(Stream::new("low", Priority::Level(0)));
    let high = scenario.add_stream(Stream::new("high", Priority::High));
    let steps = vec![
        Step::Launch {
            kernel: bulk,
            stream: low,
        },
        Step::Host(fixed(96)),
        Step::Launch {
            kernel: urgent,
            stream: high,
        },
    ];
    scenario.add_task(Task {
        jobs: Some(1),
        ..Task::new("main", steps)
    });
    let options = Options {
        detail: Detail::OPERATIONS,
        ..Options::default()
    };
    let run = simulate(&scenario, &device, &options).unwrap().run;
    assert_eq!(run.operations[1].span.unwrap().0, Time::from_micros(204));
}

#[test]
fn threads_that_a_full_queue_blocked_all_go_on() {
    let mut device = small_device();
    device.gpu.queue_depth = 1;
    let task = |n| {
        format!(
            "stream.s{n} = {{}}\ntask.t{n} = {{ jobs = 3, steps = [{{ launch = \"k\", stream = \"s{n}\" }}] }}\n"
        )
    };
    let tasks: String = (0..6).map(task).collect();
    let head = "device = \"small\"\nduration = \"1s\"\nhost.connections = 2\n\
        kernel.k = { grid = 1, block = 32, block_time = { uniform = [\"10us\", \"90us\"] } }\n";
    let scenario = Scenario::parse(&(head.to_owned() + &tasks)).unwrap();
    let run = simulate(&scenario, &device, &Options::default())
        .unwrap()
        .run;
    assert_eq!(run.jobs.len(), 18);
}
