//! What `import` concludes beyond the trace's own times.

use std::path::{Path, PathBuf};

use serde_json::json;
use smsched_sim::{Direction, Distribution, Kernel, Scenario, Step, Time, Work};
use smsched_traces::{Counters, Import, Imported, Trace, Workload};

use crate::support::{Kineto, assert_mentions, finish, h100, import, read};

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("pytorch")
        .join(name)
}

fn recorded(name: &str) -> Trace {
    Trace::read(&shipped(&format!("{name}.json.gz")), &|_| {}).unwrap()
}

fn beside(bulk: &Trace, counters: &[&str]) -> Imported {
    let urgent = recorded("fitting/decoder");
    let mut import = Import::new(Workload::new(&urgent, "urgent"));
    import.background.push(Workload::new(bulk, "bulk"));
    let read = |name: &&str| Counters::read(&shipped(name), &|_| {}).unwrap();
    import.counters = counters.iter().map(read).collect();
    finish(&import)
}

fn last_kernel(imported: &Imported) -> &Kernel {
    imported.scenario.kernels.last().unwrap()
}

#[test]
fn idle_sms_tell_how_uneven_the_recorded_kernels_are() {
    let uneven = |name, counters| {
        last_kernel(&beside(&recorded(name), &[counters]))
            .traits
            .uneven
    };
    // By its source, the blocks of `walks` take 0.75 more or less than their mean.
    for counters in ["fitting/counters.csv.gz", "chunkable-counters.csv.gz"] {
        let [walks, alike] = ["fitting/walks", "fitting/tiles"].map(|it| uneven(it, counters));
        assert!((0.65..0.9).contains(&walks), "{walks} from {counters}");
        assert!(alike < 0.02, "{alike} from {counters}");
    }
    let product = uneven("fitting-2/gemm-fp64", "fitting-2/counters.csv.gz");
    assert!(product < 0.03, "{product}");
}

/// A graph of these kernels, each of 3 µs.
fn graph_of(names: &[&str]) -> String {
    let mut trace = Kineto::default();
    trace.call("cudaGraphLaunch", (0, 4));
    for (name, index) in names.iter().zip(0..) {
        trace.kernel(name, 7, 8, (10 + 4 * index, 3));
    }
    trace.text()
}

#[test]
fn the_drivers_kernels_in_an_urgent_pytorch_graph_become_nodes_without_priority() {
    let imported = import(graph_of(&["at::native::add", "memcpy32_post", "memset32"]));
    let [Step::PriorityGraph { steps, .. }] = &imported.scenario.tasks[0].steps[..] else {
        panic!("{}", imported.toml);
    };
    let [
        Step::Launch { .. },
        Step::Copy(copy),
        Step::Memset { bytes, .. },
    ] = steps[..]
    else {
        panic!("{steps:?}");
    };
    assert_eq!(
        (copy.direction, copy.bytes),
        (Direction::OnDevice, bytes / 2)
    );
    assert!((6_000_000..7_000_000).contains(&bytes), "{bytes}");
    assert_mentions(&imported.warnings, "node_priority");
}

#[test]
fn other_graphs_keep_their_kernels_and_their_streams_priority() {
    for names in [["own", "memset32"], ["at::native::add", "memset_rows"]] {
        let scenario = import(graph_of(&names)).scenario;
        assert!(matches!(scenario.tasks[0].steps[..], [Step::Graph { .. }]));
        assert_eq!(scenario.kernels.len(), 2);
    }
    let copies = beside(&recorded("fitting/copies"), &[]).scenario;
    assert!(copies.kernels.iter().any(|it| it.name == "memcpy128"));
}

#[test]
fn looping_matrix_work_takes_longer_than_in_a_short_trace() {
    let time = |name: &str, launches: u64| {
        let mut trace = Kineto::default();
        for index in 0..launches {
            trace.launch(10 * index, name, 7, 9000, (10 + 1000 * index, 1000));
        }
        let Work::Profiled(work) = last_kernel(&beside(&read(trace.text()).unwrap(), &[])).work
        else {
            panic!("{name}");
        };
        work.time_alone.nanos() / 10_000
    };
    let times = [("gemm", 4), ("gemm", 120), ("sgemm", 4)].map(|it| time(it.0, it.1));
    assert_eq!(times, [107, 99, 99]);
}

#[test]
fn warp_states_give_a_kernels_own_stalls_and_waits() {
    let counted = |name: &str| {
        let imported = beside(&recorded(name), &["chunkable-counters.csv.gz"]);
        let kernel = last_kernel(&imported);
        let Work::Profiled(work) = kernel.work else {
            panic!("{name}");
        };
        (kernel.traits.stalls, work.round_trips.unwrap())
    };
    // The block study has two warps of `waves` nearly fill their pipe, and those of `orbit` two thirds.
    let [waves, orbit] = ["fitting/waves", "fitting/orbit"].map(|it| counted(it).0);
    assert!(waves < 1.2 && orbit > 2.5, "{waves} {orbit}");
    // Each source has one wait in a round, on a memory with room and on a saturated one.
    for (name, rounds) in [("fitting-2/options", 128.0), ("fitting-3/lattice", 32.0)] {
        let waits = counted(name).1;
        assert!((0.8..1.25).contains(&(waits / rounds)), "{name}: {waits}");
    }
}

/// Ten frames of a pageable upload and two launches. Each is 40 µs slower than the one before, in
/// the upload (0), between the launches (1), or after its work (2).
fn frames_that_lose_time_in(place: usize) -> Scenario {
    let mut trace = Kineto::default();
    for frame in 0..10 {
        let mut lost = [0; 3];
        lost[place] = 40 * frame;
        let start = 2000 * frame;
        let copied = start + 100 + lost[0];
        let second = copied + 30 + lost[1];
        let bytes = json!({"stream": 7, "bytes": 1 << 20});
        trace
            .call("cudaMemcpyAsync", (start, copied - start))
            .event(
                "gpu_memcpy",
                "Memcpy HtoD (Pageable -> Device)",
                (copied - 60, 60),
                bytes,
            )
            .launch(copied, "first", 7, 8, (copied + 5, 5))
            .launch(second, "second", 7, 8, (second + 5, 5))
            .event(
                "user_annotation",
                "frame",
                (start, second + 12 + lost[2] - start),
                json!({}),
            );
    }
    let trace = read(trace.text()).unwrap();
    let mut workload = Workload::new(&trace, "trace");
    workload.job = Some("frame".into());
    let mut import = Import::new(workload);
    import.duration = Some(Time::from_millis(20));
    import.scenario(&h100(), "h100-sxm").unwrap().scenario
}

#[test]
fn the_frames_variation_stands_where_they_lose_their_time() {
    for (place, operations_before) in [(0, 1), (1, 2), (2, 3)] {
        let steps = frames_that_lose_time_in(place).tasks.remove(0).steps;
        let varies = |it: &Step| matches!(it, Step::Host(Distribution::Sampled(_)));
        let before = &steps[..steps.iter().position(varies).unwrap()];
        let count = before.iter().filter_map(Step::operation).count();
        assert_eq!(count, operations_before, "{steps:?}");
    }
}
