//! Each built-in scenario gives the answer that its opening comment promises.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, example_with};

/// The prediction for a built-in scenario with `edits` made.
fn predict(name: &str, edits: &[(&str, &str)]) -> Value {
    Sandbox::new()
        .write("s.toml", example_with(name, edits))
        .json("predict s.toml")
}

fn occupancy(shape: &str) -> Value {
    Sandbox::new().json(&format!("occupancy --device h100-sxm {shape}"))
}

fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

/// One of a task's latency figures, in microseconds.
fn latency(answer: &Value, task: &str, figure: &str) -> f64 {
    number(&answer["tasks"][task]["latency_ns"][figure]) / 1e3
}

fn main_cause<'a>(answer: &'a Value, task: &str) -> &'a Value {
    &answer["tasks"][task]["typical"]["causes"][0]
}

#[track_caller]
fn assert_within(value: f64, range: RangeInclusive<f64>) {
    assert!(range.contains(&value), "{value} is outside {range:?}");
}

#[track_caller]
fn assert_warns(answer: &Value, parts: &[&str]) {
    let warnings = answer["warnings"].as_array().unwrap();
    let says_all = |warning: &Value| {
        parts
            .iter()
            .all(|part| warning.as_str().unwrap().contains(part))
    };
    assert!(
        warnings.iter().any(says_all),
        "no warning has {parts:?}: {warnings:#?}"
    );
}

#[test]
fn a_loop_of_urgent_kernels_waits_once_a_kernel_for_the_bulk_kernel() {
    for (example, bulk, kernels) in [("overrun", "bulk", 20), ("older-gpu", "filter", 10)] {
        let answer = predict(example, &[]);
        let control = &answer["tasks"]["control"];
        assert_eq!(control["deadline_misses"], control["jobs"]);
        let causes = control["typical"]["causes"].as_array().unwrap();
        let to_bulk = causes
            .iter()
            .filter(|cause| cause["kernel"] == bulk && cause["part"] == "waiting_for_room");
        let waits: f64 = to_bulk.map(|cause| number(&cause["count"])).sum();
        assert_within(waits, f64::from(kernels - 1)..=f64::from(kernels));
        assert_has(
            main_cause(&answer, "control")["text"].as_str().unwrap(),
            bulk,
        );
    }
}

#[test]
fn a_displaced_persistent_kernel_takes_twice_as_long_unless_its_grid_leaves_room() {
    let displaced = predict("persistent-gemm", &[]);
    assert_within(latency(&displaced, "multiply", "p50"), 1950.0..=2100.0);
    assert_eq!(main_cause(&displaced, "multiply")["kernel"], "all_reduce");
    assert_eq!(main_cause(&displaced, "multiply")["resource"], "registers");
    assert_warns(&displaced, &["`gemm`", "second wave", "13 blocks"]);
    assert_warns(&displaced, &["priority", "would gain little"]);
    let capped = predict(
        "persistent-gemm",
        &[("grid = 132", "grid = 119"), ("1000us", "1109us")],
    );
    assert_within(latency(&capped, "multiply", "p50"), 1100.0..=1150.0);
    assert!(!capped["warnings"].to_string().contains("second wave"));
}

#[test]
fn at_equal_priority_the_wait_is_half_a_kernel_on_average_and_a_partition_ends_it() {
    let shared = predict("equal-priority", &[]);
    assert_within(latency(&shared, "probe", "mean"), 230.0..=300.0);
    assert_within(latency(&shared, "probe", "p99"), 470.0..=560.0);
    let partitions = "[partition.small]\nsms = 8\n[partition.rest]\nsms = 'rest'\n[stream.bulk]\npartition = 'rest'";
    let split = predict(
        "equal-priority",
        &[
            ("[stream.bulk]", partitions),
            ("[stream.probe]", "[stream.probe]\npartition = 'small'"),
        ],
    );
    assert_within(latency(&split, "probe", "p95"), 0.0..=40.0);
}

#[test]
fn an_urgent_stream_whose_priority_gives_it_nothing_gets_a_warning() {
    let with = |priority: &str| {
        predict(
            "wrong-priority",
            &[("\npriority = 1", &format!("\npriority = {priority}"))],
        )
    };
    assert_warns(&with("0"), &["least urgent", "give it `priority"]);
    assert_warns(&with("1"), &["least urgent", "clamp"]);
    assert_warns(&with("-100"), &["clamp", "-5"]);
    assert!(!with("'high'")["warnings"].to_string().contains("priority"));
}

#[test]
fn sixteen_streams_overlap_eight_at_a_time_until_each_has_a_queue() {
    let shared = predict("many-streams", &[]);
    assert_within(number(&shared["gpu"]["concurrency"]), 7.5..=9.0);
    assert_eq!(shared["shared_queues"].as_array().unwrap().len(), 8);
    assert!(
        shared["shared_queues"]
            .as_array()
            .unwrap()
            .iter()
            .any(|queue| queue["streams"] == json!(["s0", "s8"]))
    );
    assert_warns(&shared, &["s8", "CUDA_DEVICE_MAX_CONNECTIONS"]);
    let apart = predict("many-streams", &[("connections = 8", "connections = 32")]);
    assert_within(number(&apart["gpu"]["concurrency"]), 14.0..=16.0);
    assert_eq!(apart["shared_queues"], json!([]));
}

#[test]
fn kernels_that_share_memory_bandwidth_slow_each_other_across_partitions_too() {
    let alone = predict(
        "memory-bandwidth",
        &[("[task.background]", "[task.background]\njobs = 1")],
    );
    let partitions = "[partition.own]\nsms = 64\n[partition.rest]\nsms = 'rest'\n[stream.low]\npartition = 'rest'";
    let split = [
        ("[stream.low]", partitions),
        ("[stream.high]", "[stream.high]\npartition = 'own'"),
    ];
    for answer in [
        predict("memory-bandwidth", &[]),
        predict("memory-bandwidth", &split),
    ] {
        assert_within(
            latency(&answer, "query", "p50") / latency(&alone, "query", "p50"),
            1.3..=2.5,
        );
        let cause = main_cause(&answer, "query");
        assert_eq!(
            [&cause["part"], &cause["resource"]],
            ["contention", "memory_bandwidth"]
        );
        assert_has(&cause["text"].as_str().unwrap().to_lowercase(), "reserving");
    }
}

#[test]
fn registers_keep_a_communication_block_off_the_sms_of_compute() {
    let answer = predict("register-limit", &[]);
    let cause = main_cause(&answer, "communicate");
    assert_eq!(
        [&cause["kernel"], &cause["resource"]],
        ["compute", "registers"]
    );
    let block = occupancy("--block 640 --registers 96");
    assert_eq!(
        (&block["blocks_per_sm"], &block["limited_by"]),
        (&json!(1), &json!(["registers"]))
    );
}

#[test]
fn the_carve_out_keeps_apart_kernels_that_fit_and_a_preferred_one_joins_them() {
    let apart = predict("carve-out", &[]);
    assert_within(latency(&apart, "control", "p50"), 700.0..=1400.0);
    let cause = main_cause(&apart, "control");
    assert_eq!(cause["resource"], "carve_out");
    assert_has(
        cause["text"].as_str().unwrap(),
        "PreferredSharedMemoryCarveout",
    );
    let joined = predict(
        "carve-out",
        &[("[kernel.bulk]", "[kernel.bulk]\ncarveout = 100")],
    );
    assert_within(latency(&joined, "control", "p50"), 20.0..=50.0);
}

#[test]
fn four_launching_threads_lose_their_time_to_the_lock_of_the_driver() {
    let per_call = |answer: &Value, field: &str| {
        let host = &answer["tasks"]["worker0"]["host"];
        number(&host[field]) / number(&host["calls"])
    };
    let four = predict("driver-lock", &[]);
    let others = ["[task.worker1]", "[task.worker2]", "[task.worker3]"]
        .map(|task| (task, format!("{task}\njobs = 1")));
    let one = predict(
        "driver-lock",
        &others.each_ref().map(|(from, to)| (*from, to.as_str())),
    );
    // In the recordings `threads-*`, four threads take 1.7 times as long as one.
    assert_within(
        per_call(&four, "call_ns") / per_call(&one, "call_ns"),
        1.5..=3.0,
    );
    assert_within(
        per_call(&four, "lock_ns") / per_call(&four, "call_ns"),
        0.4..=0.8,
    );
    assert_warns(&four, &["lock", "thread", "graph"]);

    let in_graphs = ["s0", "s1", "s2", "s3"].map(|stream| {
        let launches = format!("{{ launch = \"empty\", stream = \"{stream}\", repeat = 50 }}");
        (
            format!("{{ stream = '{stream}', graph = [{launches}] }}"),
            launches,
        )
    });
    let graphs = predict(
        "driver-lock",
        &in_graphs
            .each_ref()
            .map(|(to, from)| (from.as_str(), to.as_str())),
    );
    assert_within(
        latency(&graphs, "worker0", "p50") / latency(&four, "worker0", "p50"),
        0.0..=0.5,
    );
}

#[test]
fn blocking_waits_cost_a_wake_up_each_and_save_cpu_time() {
    let [blocking, spinning] = ["blocking", "spin"]
        .map(|mode| predict("blocking-sync", &[("\"blocking\"", &format!("'{mode}'"))]));
    let control = &blocking["tasks"]["control"];
    let wake_up = number(&control["host"]["wake_up_ns"]) / number(&control["host"]["waits"]) / 1e3;
    // The recordings `sync-blocking-*` show 85 to 335 µs.
    assert_within(wake_up, 85.0..=335.0);
    let slower = latency(&blocking, "control", "mean") - latency(&spinning, "control", "mean");
    assert_within(slower / wake_up, 3.5..=4.5);
    assert_within(
        number(&control["cpu_time_ns"]) / number(&spinning["tasks"]["control"]["cpu_time_ns"]),
        0.0..=0.3,
    );
    let text = Sandbox::new().text("predict --example blocking-sync");
    assert_has(
        text.lines()
            .find(|line| line.contains("to wake up"))
            .unwrap(),
        "saves",
    );
}

#[test]
fn tiny_kernels_have_low_utilization_concurrency_and_occupancy() {
    let gpu = &predict("tiny-kernels", &[])["gpu"];
    assert_within(number(&gpu["utilization"]), 0.2..=0.7);
    assert_within(number(&gpu["concurrency"]), 1.0..=1.5);
    assert_within(number(&gpu["achieved_occupancy"]), 0.001..=0.01);
}

#[test]
fn part_filled_warps_waste_lanes_and_small_blocks_stop_at_the_block_limit() {
    for (odd, full, wasted) in [(29, 32, 3), (980, 1024, 12)] {
        let [odd, full] = [odd, full].map(|threads| occupancy(&format!("--block {threads}")));
        assert_eq!(odd["blocks_per_sm"], full["blocks_per_sm"]);
        assert_eq!([&odd["wasted_lanes"], &full["wasted_lanes"]], [wasted, 0]);
    }
    let small = occupancy("--block 32");
    assert_eq!(
        (&small["limited_by"], &small["occupancy"]),
        (&json!(["block_slots"]), &json!(0.5))
    );
}

#[test]
fn a_partition_gets_the_size_that_the_driver_grants_or_is_refused() {
    assert_warns(&predict("partition-size", &[]), &["reserved", "4", "8"]);
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        example_with("partition-size", &[("sms = 4", "sms = 200")]),
    );
    assert_has(&sandbox.failure("predict s.toml", 2), "132");
}

#[test]
fn separate_processes_take_turns_whatever_their_priority() {
    let apart = predict("two-processes", &[]);
    assert_warns(&apart, &["priority", "time slic", "MPS"]);
    let equal = predict("two-processes", &[("\"high\"", "0")]);
    assert_eq!(apart["tasks"], equal["tasks"]);
    // Half a turn for the first kernel, and a whole one for each of the other two.
    assert_within(latency(&apart, "server", "p50"), 5600.0..=6800.0);
    let cause = main_cause(&apart, "server");
    assert_eq!(cause["part"], "waiting_for_another_process_turn");
    assert_eq!(
        (&cause["kernel"], &cause["count"]),
        (&json!("train"), &json!(3))
    );
    let one = predict(
        "two-processes",
        &[("process = \"server\"", "process = ' Trainer'")],
    );
    assert!(!one["warnings"].to_string().contains("process"));
    assert!(latency(&one, "server", "p50") < 1500.0);
}

#[test]
fn the_ways_to_share_stand_side_by_side_and_only_a_share_meets_the_deadline() {
    let answer = Sandbox::new().json("tune --example two-processes --only sharing");
    let options = answer["options"].as_array().unwrap();
    let changes = Vec::from_iter(options.iter().map(|it| it["change"].as_str().unwrap()));
    assert!(changes[0].starts_with("MPS, bulk held to 8"), "{changes:?}");
    for other in ["MPS", "MPS, bulk below normal", "one process"] {
        let option = options.iter().find(|it| it["change"] == other).unwrap();
        assert_eq!(option["meets_goal"], false);
        assert!(option["asks"].is_string());
    }
    for line in [
        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=8",
        "nvidia-cuda-mps-control -d",
        "echo quit",
    ] {
        assert_has(options[0]["code"].as_str().unwrap(), line);
    }
}

#[test]
fn under_time_slicing_fewer_waits_help_and_priority_does_not() {
    let sandbox = Sandbox::new();
    let flags = "--example two-processes --deadline 3.5ms --only host,priority";
    let answer = sandbox.json(&format!("tune {flags}"));
    assert_has(answer["options"][0]["change"].as_str().unwrap(), "one wait");
    assert_eq!(answer["unavailable"][0]["remedy"], "priority");
    let older = sandbox.run("tune --example two-processes --only sharing --device gtx-1080-ti");
    let text = String::from_utf8_lossy(&older.get_output().stdout);
    assert!(
        text.contains("one process") && !text.contains("MPS"),
        "{text}"
    );
}

#[test]
fn a_share_for_several_bulk_processes_is_said_to_hold_for_each() {
    let second = "\n[stream.second]\n[task.second]\nprocess = 'second'\n\
                  steps = [{ launch = 'train', stream = 'second' }]";
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", example_with("two-processes", &[]) + second);
    let answer = sandbox.json("tune s.toml --only sharing --duration 300ms");
    let change = answer["options"][0]["change"].as_str().unwrap();
    assert_has(change, "2 bulk processes held to");
}
