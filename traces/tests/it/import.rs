use serde_json::json;
use smsched_sim::{
    Direction, Distribution, Options, Priority, Scenario, Step, Time, WarningKind, Work, simulate,
};
use smsched_traces::{Import, Workload};

use crate::support::{Kineto, assert_mentions, finish, h100, import, read};

const fn launch(kernel: usize, stream: usize) -> Step {
    Step::Launch { kernel, stream }
}

fn host(micros: u64) -> Step {
    Step::Host(Distribution::Fixed(Time::from_micros(micros)))
}

fn steps(trace: &Kineto) -> Vec<Step> {
    import(trace.text()).scenario.tasks.remove(0).steps
}

fn two_streams() -> Kineto {
    let mut trace = Kineto::default();
    trace
        .launch(0, "bulk", 7, 9_000, (5, 900))
        .launch(96, "small", 8, 1, (400, 5));
    trace
}

#[test]
fn a_loop_folds_and_loses_the_profilers_share_and_the_closing_sync() {
    let mut trace = Kineto::default();
    for index in 0..5 {
        trace
            .launch(200 * index, "k", 7, 8, (200 * index + 5, 90))
            .call("cudaStreamSynchronize", (200 * index + 4, 96));
    }
    trace.call("cudaDeviceSynchronize", (1_000, 5));
    let body = vec![launch(0, 0), Step::Sync(0), host(74)];
    assert_eq!(
        steps(&trace),
        [
            Step::Repeat {
                count: 4,
                steps: body
            },
            launch(0, 0)
        ]
    );
}

#[test]
fn stalls_and_the_profilers_own_work_are_left_out_with_a_warning() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "k", 7, 8, (5, 5))
        .call("cudaMalloc", (4, 500));
    trace.event(
        "overhead",
        "Activity Buffer Request",
        (504, 2_000),
        json!({}),
    );
    trace
        .event("overhead", "Lazy Function Loading", (2_504, 300), json!({}))
        .launch(2_904, "k", 7, 8, (2_909, 5));
    assert_eq!(steps(&trace), [launch(0, 0), host(74), launch(0, 0)]);
    let warnings = import(trace.text()).warnings;
    assert_mentions(&warnings, "500 µs allocating");
    assert_mentions(&warnings, "300 µs loading");
}

#[test]
fn equal_shapes_are_one_kernel_only_where_their_times_agree() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "k", 7, 8, (5, 100))
        .launch(4, "k", 7, 8, (106, 102))
        .launch(8, "k", 7, 8, (210, 300));
    let names: Vec<_> = import(trace.text())
        .scenario
        .kernels
        .into_iter()
        .map(|kernel| kernel.name)
        .collect();
    assert_eq!(names, ["k", "k-2"]);
}

#[test]
fn a_graphs_branches_fork_and_join_by_events() {
    let mut trace = Kineto::default();
    trace
        .call("cudaGraphLaunch", (0, 300))
        .kernel("a", 7, 1, (10, 10))
        .kernel("b", 7, 1, (21, 10));
    trace
        .kernel("c", 8, 1, (22, 50))
        .kernel("d", 7, 1, (73, 10));
    let (record, wait) = (
        |stream| Step::Record { event: 0, stream },
        |stream| Step::Wait { event: 0, stream },
    );
    let nodes = vec![
        launch(0, 0),
        record(0),
        launch(1, 0),
        wait(1),
        launch(2, 1),
        record(1),
        wait(0),
        launch(3, 0),
    ];
    assert_eq!(
        steps(&trace),
        [Step::Graph {
            stream: 0,
            steps: nodes
        }]
    );
}

#[test]
fn an_event_wait_is_read_where_it_is_recorded_and_inferred_where_it_is_not() {
    for recorded in [true, false] {
        let mut trace = Kineto::default();
        trace
            .launch(0, "a", 7, 1, (5, 50))
            .call("cudaEventRecord", (4, 1))
            .call("cudaStreamWaitEvent", (5, 1));
        if recorded {
            let args =
                json!({"stream": 8, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2});
            trace.event("cuda_sync", "Stream Wait Event", (5, 1), args);
        }
        trace.launch(6, "b", 8, 1, (57, 5));
        assert_eq!(
            steps(&trace)[1..3],
            [
                Step::Record {
                    event: 0,
                    stream: 0
                },
                Step::Wait {
                    event: 0,
                    stream: 1
                }
            ]
        );
        assert_eq!(
            import(trace.text())
                .toml
                .contains("1 syncs and event waits"),
            !recorded
        );
    }
}

#[test]
fn copies_memsets_and_overlapping_launches_keep_their_kinds() {
    let mut trace = Kineto::default();
    let args = || json!({"stream": 7, "bytes": 4096});
    trace
        .call("cudaMemsetAsync", (0, 4))
        .event("gpu_memset", "Memset (Device)", (5, 1), args());
    trace
        .launch(4, "a", 7, 1, (9, 20))
        .launch(8, "b", 7, 1, (15, 20));
    trace.call("cudaMemcpyAsync", (12, 40)).event(
        "gpu_memcpy",
        "Memcpy DtoH (Device -> Pageable)",
        (40, 2),
        args(),
    );
    let [
        Step::Memset { bytes: 4096, .. },
        _,
        Step::DependentLaunch { .. },
        Step::Copy(copy),
    ] = steps(&trace)[..]
    else {
        panic!("{:?}", steps(&trace));
    };
    assert_eq!(
        (copy.direction, copy.pageable, copy.blocking),
        (Direction::ToHost, true, true)
    );
}

#[test]
fn a_librarys_persistent_gemm_is_marked_and_demands_follow_kind_and_size() {
    let mut trace = Kineto::default();
    trace.launch(0, "nvjet_tst_256x128_64x4_2x1_v", 7, 1_056, (5, 200));
    trace
        .launch(4, "my_axpy", 7, 99_000, (206, 200))
        .launch(8, "my_axpy", 7, 4, (407, 2));
    let kernels = import(trace.text()).scenario.kernels;
    let marks: Vec<_> = kernels
        .iter()
        .map(|kernel| (kernel.persistent, kernel.changeable, kernel.cluster))
        .collect();
    assert_eq!(
        marks,
        [(true, false, 2), (false, true, 1), (false, true, 1)]
    );
    let [
        Work::Profiled(gemm),
        Work::Profiled(large),
        Work::Profiled(small),
    ] = [0, 1, 2].map(|index| kernels[index].work.clone())
    else {
        panic!("imported kernels are profiled ones");
    };
    assert!(gemm.compute > 0.7 && gemm.memory < 0.4 && gemm.inferred);
    assert!(large.compute < 0.3 && large.memory > 0.8);
    assert!(small.compute < 0.02 && small.memory < 0.02);
}

#[test]
fn streams_of_one_trace_become_an_urgent_task_and_a_background_loop() {
    let trace = read(two_streams().text()).unwrap();
    let mut import = Import::new(Workload::new(&trace, "a\n[task.x]"));
    import.background.push(Workload::new(&trace, "b"));
    import.background[0].selection.streams = vec![7];
    let imported = finish(&import);
    let scenario = &imported.scenario;
    assert_eq!(scenario.tasks[0].steps, [launch(0, 0)]);
    // A bulk job of 25 ms holds so many launches of 900 µs.
    let (count, steps) = (28, vec![launch(1, 1)]);
    assert_eq!(scenario.tasks[1].steps, [Step::Repeat { count, steps }]);
    assert_eq!(
        [0, 1].map(|index| scenario.streams[index].priority),
        [Priority::High, Priority::Level(0)]
    );
    assert_mentions(&imported.warnings, "ran beside other streams'");
    assert_eq!(&Scenario::parse(&imported.toml).unwrap(), scenario);
}

#[test]
fn separate_processes_are_predicted_with_a_warning_that_priority_does_nothing() {
    let traces = [(); 2].map(|()| read(two_streams().text()).unwrap());
    for separate in [false, true] {
        let mut import = Import::new(Workload::new(&traces[0], "a"));
        import.background.push(Workload::new(&traces[1], "b"));
        (import.separate_processes, import.duration) = (separate, Some(Time::from_millis(3)));
        let warnings = simulate(&finish(&import).scenario, &h100(), &Options::default())
            .unwrap()
            .warnings;
        assert_eq!(
            warnings
                .iter()
                .any(|warning| warning.kind == WarningKind::SeparateProcesses),
            separate
        );
    }
}

#[test]
fn a_way_to_share_gives_each_workload_its_process_and_the_background_its_share() {
    let trace = read(two_streams().text()).unwrap();
    let mut import = Import::new(Workload::new(&trace, "a"));
    import.background.push(Workload::new(&trace, "b"));
    import.background_share = Some(0.75);
    let error = import.scenario(&h100(), "h100-sxm").unwrap_err();
    assert!(error.to_string().contains("--sharing mps"), "{error}");
    import.sharing = Some(smsched_sim::Sharing::Mps);
    let all = finish(&import).scenario.processes().all;
    let shares = Vec::from_iter(all.iter().map(|it| (&*it.name, it.sm_share)));
    assert_eq!(shares, [("urgent", None), ("background", Some(75.0))]);
}

fn warns(import: &Import<'_>, words: &str) -> bool {
    let warnings = finish(import).warnings;
    warnings.iter().any(|it| it.to_string().contains(words))
}

#[test]
fn a_priority_that_the_trace_does_not_show_is_warned_of_where_it_matters() {
    let trace = read(two_streams().text()).unwrap();
    let mut import = Import::new(Workload::new(&trace, "u"));
    assert!(!warns(&import, "top priority"));
    import.background.push(Workload::new(&trace, "b"));
    assert!(warns(&import, "top priority"));
    import.urgent.priority = Some(Priority::High);
    assert!(!warns(&import, "top priority"));
}

#[test]
fn one_long_pause_is_named_and_regular_ones_are_not() {
    let has_warning = |starts: [u64; 4]| {
        let mut trace = Kineto::default();
        for start in starts {
            trace.launch(start, "k", 7, 8, (start + 5, 10));
        }
        let trace = read(trace.text()).unwrap();
        warns(&Import::new(Workload::new(&trace, "u")), "one pause")
    };
    assert!(has_warning([0, 30, 2_000, 2_030]));
    assert!(!has_warning([0, 2_000, 4_000, 6_000]));
}

#[test]
fn a_long_pageable_copy_keeps_its_time_and_its_wait_is_not_the_profilers() {
    let mut trace = Kineto::default();
    let args = json!({"stream": 7, "bytes": 256 << 20});
    trace.launch(0, "a", 7, 1, (5, 10_000));
    trace.call("cudaMemcpy", (4, 22_010)).event(
        "gpu_memcpy",
        "Memcpy DtoH (Device -> Pageable)",
        (10_006, 12_000),
        args,
    );
    trace.launch(22_020, "a", 7, 1, (32_000, 10_000));
    let imported = import(trace.text());
    let Step::Copy(copy) = imported.scenario.tasks[0].steps[1] else {
        panic!("{}", imported.toml);
    };
    assert_eq!(copy.time, Some(Time::from_millis(12)));
    assert!(
        !imported.toml.contains("slowed the host"),
        "{}",
        imported.toml
    );
}
