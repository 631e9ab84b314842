//! Tasks that follow each other, and `capacity`.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, assert_near, one_task};

fn cases() -> Sandbox {
    Sandbox::with(&["cli/tests/cases"])
}

fn predicted(scenario: &str, task: &str) -> Value {
    let sandbox = cases();
    sandbox.write("s.toml", scenario);
    sandbox.json("predict s.toml")["tasks"][task].clone()
}

#[test]
fn latency_counts_from_the_first_stages_release() {
    for (file, task, millis, jobs) in [
        ("three-stages.toml", "track", 3.5, 100),
        ("overlapped-stages.toml", "c", 4.5, 500),
    ] {
        let found = predicted(&cases().read(file), task);
        assert_near(&found["latency_ns"]["p50"], millis * 1e6, 0.02);
        assert_eq!(found["jobs"], jobs);
    }
}

#[test]
fn a_stage_after_two_waits_for_the_slower() {
    let branch = "[task.depth]\nafter = 'camera'\nsteps = [{ host = '3ms' }]";
    let joined = cases()
        .read("three-stages.toml")
        .replace("after = \"detect\"", "after = ['detect', 'depth']");
    let track = predicted(&format!("{joined}\n{branch}"), "track");
    assert_near(&track["latency_ns"]["p50"], 4.5e6, 0.01);
    assert_near(&track["typical"]["parts_ns"]["host_work"], 4.5e6, 0.01);
}

#[test]
fn a_slow_stage_queues_its_frames_or_drops_them_or_keeps_the_newest() {
    // A frame comes every millisecond, and the stage takes 2.5.
    for (late, jobs, longest_millis) in [
        ("queue", 300.0, 451.0),
        ("drop", 100.0, 2.7),
        ("newest", 120.0, 3.5),
    ] {
        let scenario = cases()
            .read("slow-stage.toml")
            .replace("\"drop\"", &format!("'{late}'"));
        let sink = predicted(&scenario, "sink");
        assert_near(&sink["jobs"], jobs, 0.02);
        assert_near(&sink["latency_ns"]["max"], longest_millis * 1e6, 0.1);
        if late != "queue" {
            assert_near(&sink["deadline_misses"], 300.0 - jobs, 0.02);
        }
    }
}

#[test]
fn a_circle_an_unknown_task_and_a_period_of_its_own_are_refused() {
    let sandbox = cases();
    assert_has(
        &sandbox.failure("predict a-after-b-after-a.toml", 2),
        "circle",
    );
    let scenario = sandbox.read("three-stages.toml");
    for (instead, cause) in [
        ("after = 'detcet'", "detcet"),
        ("after = 'detect'\nperiod = '1ms'", "period"),
    ] {
        sandbox.write("s.toml", scenario.replace("after = \"detect\"", instead));
        assert_has(&sandbox.failure("predict s.toml", 2), cause);
    }
}

#[test]
fn the_perception_example_misses_until_its_chain_is_tuned() {
    let sandbox = Sandbox::new();
    sandbox.run("predict --example perception --check").code(1);
    sandbox.text("tune --example perception --only shorter-blocks --out fix");
    sandbox.text("predict fix/tuned.toml --check");
}

/// Erlang's formula for M/D/1 gives a wait of 3 services at p99 for a load of 0.46.
#[test]
fn the_capacity_of_a_plain_queue_is_that_of_queueing_theory() {
    let found = cases().json("capacity requests.toml --task server --margin 0%");
    assert_near(&found["jobs_per_second"], 460.0, 0.08);
}

#[test]
fn a_limit_that_a_full_queue_sets_has_a_range_too() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("period = '10ms'\ndeadline = '5ms'"));
    let found = sandbox.json("capacity s.toml");
    let rate = found["jobs_per_second"].as_f64().unwrap();
    let [low, high] = [0, 1].map(|end| found["range_jobs_per_second"][end].as_f64().unwrap());
    assert!(
        low < 0.97 * rate && 1.03 * rate < high,
        "{low} {rate} {high}"
    );
}

#[test]
fn dropped_jobs_raise_no_limit_and_are_named_in_a_sweep() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        one_task("period = '2ms'\ndeadline = '5ms'\nlate = 'drop'"),
    );
    let found = sandbox.json("capacity s.toml");
    assert!(found["range_jobs_per_second"][1].as_f64().unwrap() < 1200.0);
    let swept = sandbox.text("sweep s.toml --vary task.t.period --values 600us");
    assert_has(&swept, "drops jobs");
}

#[test]
fn the_server_example_holds_below_its_capacity_and_not_above() {
    let sandbox = Sandbox::new();
    let found = sandbox.json("capacity --example server --out out");
    assert_has(&found["warnings"].to_string(), "not validated");
    assert_eq!(sandbox.list("out"), ["capacity.png"]);
    let scenario = sandbox.text("example server");
    for (share, code) in [(0.8, 0), (1.2, 1)] {
        let period = 1e6 / (share * found["jobs_per_second"].as_f64().unwrap());
        sandbox.write(
            "s.toml",
            scenario.replace("period = \"5ms\"", &format!("period = '{period:.0}us'")),
        );
        sandbox.run("predict s.toml --check").code(code);
    }
}

#[test]
fn only_the_varied_task_must_keep_up_without_a_deadline() {
    let sandbox = Sandbox::new();
    let others = "[task.slow]\nperiod = '1ms'\nsteps = [{ host = '2ms' }]\n\
        [task.due]\nperiod = '5ms'\ndeadline = '5ms'\nsteps = [{ host = '1ms' }]\n";
    sandbox.write("s.toml", one_task("period = '10ms'") + others);
    let found = sandbox.json("capacity s.toml --task t");
    assert_near(&found["jobs_per_second"], 1000.0, 0.05);
    assert_has(&found["limited_by"].to_string(), "`t` cannot keep up");
}

/// For M/D/1, 29 services of waiting are at p99 where the load is 0.92.
#[test]
fn capacity_waits_for_a_long_queue_to_settle_and_predict_warns_of_one() {
    let sandbox = Sandbox::new();
    let task = "period = '1.05ms'\narrivals = 'poisson'\ndeadline = '30ms'";
    sandbox.write("s.toml", one_task(task));
    let found = sandbox.json("capacity s.toml");
    assert_near(&found["jobs_per_second"], 915.0, 0.025);
    let warnings = &sandbox.json("predict s.toml --duration 500ms")["warnings"];
    assert_has(&warnings.to_string(), "its queue did not empty");
}
