//! Traces that are easy to import wrongly, each with the right answer.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, assert_near};

fn cases() -> Sandbox {
    Sandbox::with(&["cli/tests/cases"])
}

/// What `import` answers and writes.
fn imported(flags: &str) -> (Value, String) {
    let sandbox = cases();
    let answer = sandbox.json(&format!("import --urgent {flags} -o s.toml"));
    (answer, sandbox.read("s.toml"))
}

#[test]
fn a_job_takes_as_long_as_in_its_trace() {
    let sandbox = cases();
    for (trace, millis, within) in [
        ("two-gpus.json", 2.95, 0.05),
        ("csv-gap-after-pageable-copy.csv", 12.2, 0.04),
        ("slow-link.csv", 12.2, 0.04),
        ("two-second-trace.csv", 2000.0, 0.15),
    ] {
        let answer = sandbox.json(&format!("predict --urgent {trace}"));
        assert_near(
            &answer["tasks"]["urgent"]["latency_ns"]["p50"],
            millis * 1e6,
            within,
        );
    }
}

#[test]
fn a_peer_copy_stays_in_its_stream() {
    assert_eq!(imported("two-gpus.json").0["streams"], 1);
}

#[test]
fn the_profile_follows_the_gpus_sms_and_architecture() {
    assert_eq!(imported("older-pytorch.json").0["device"], "v100");
    let (answer, _) = imported("small-jetson.json");
    assert_eq!(answer["device"], "jetson-orin-nx");
    assert_has(&answer["warnings"].to_string(), "8 SMs");
}

#[test]
fn counters_need_no_dram_throughput() {
    assert_has(
        &imported("jetson.json --ncu jetson-counters.csv").1,
        "compute = 0.73",
    );
}

#[test]
fn a_wait_for_the_background_is_no_host_work() {
    let (_, scenario) = imported("one-run.csv --urgent-streams 13 --background-streams 14");
    assert!(!scenario.contains("{ host = "), "{scenario}");
}

#[test]
fn a_kernel_of_cudnn_cannot_be_changed() {
    assert_has(&imported("depthwise.json").1, "\nchangeable = false");
}

#[test]
fn an_unusable_file_is_refused_as_what_it_is() {
    let sandbox = cases();
    assert_has(&sandbox.failure("inspect ends-early.csv", 2), "cut short");
    assert_has(&sandbox.failure("inspect timeline.json", 2), "TensorFlow");
}

#[test]
fn a_profile_is_never_the_output() {
    let sandbox = cases();
    sandbox.write("gpu.toml", "name = 'mine'\nbase = 'h200'");
    let import = "import --urgent tracker.json --device gpu.toml -o gpu.toml --force";
    assert_has(&sandbox.failure(import, 2), "one of the inputs");
}
