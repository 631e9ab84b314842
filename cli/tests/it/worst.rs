//! `worst`, and the bound as a goal.

use crate::support::{Sandbox, assert_has, assert_near, example_with, one_task};

#[test]
fn the_worst_schedule_replays_and_lies_close_below_the_bound() {
    let sandbox = Sandbox::new();
    let answer = sandbox.json("worst --example perception --task tracker --out out");
    let [bound, found] =
        ["bound_ns", "found_ns"].map(|it| answer["tasks"]["tracker"][it].as_u64().unwrap());
    assert!(
        found <= bound && bound < found * 13 / 10,
        "{found}, {bound}"
    );
    assert_has(&answer["warnings"].to_string(), "not validated");
    assert_eq!(sandbox.list("out"), ["worst.png", "worst.toml"]);
    let longest = |input: &str| {
        sandbox.json(&format!("predict {input}"))["tasks"]["tracker"]["latency_ns"]["max"].clone()
    };
    assert_eq!(longest("out/worst.toml"), found);
    assert!(longest("--example perception").as_u64().unwrap() < found);
}

#[test]
fn a_kernel_alone_is_bounded_by_its_time_and_the_hosts_costs() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("period = '2ms'"));
    assert_near(
        &sandbox.json("worst s.toml")["tasks"]["t"]["bound_ns"],
        1.05e6,
        0.04,
    );
}

#[test]
fn where_there_is_no_bound_it_says_why_and_the_check_fails() {
    let sandbox = Sandbox::new();
    for (keys, reason) in [
        ("period = '500us'", "a backlog may grow"),
        ("period = '5ms'\narrivals = 'poisson'", "released at once"),
    ] {
        sandbox.write("s.toml", one_task(keys));
        assert!(sandbox.json("worst s.toml")["tasks"]["t"]["bound_ns"].is_null());
        assert_has(&sandbox.text("worst s.toml"), reason);
        sandbox
            .run("predict s.toml --check --bound --deadline 1s")
            .code(1);
    }
}

#[test]
fn the_bound_is_a_stricter_goal_than_a_percentile() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        example_with("perception", &[("\"15ms\"", "\"24ms\"")]),
    );
    sandbox.text("predict s.toml --check");
    sandbox.run("predict s.toml --check --bound").code(1);
    sandbox.text("tune s.toml --bound --only shorter-blocks --out fix");
    sandbox.text("predict fix/tuned.toml --check --bound");
}

#[test]
fn a_bound_that_keeps_growing_is_none() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "device = 't4'\nduration = '30ms'\nstream = { low = {}, a.priority = -2, b.priority = -1 }\n\
         kernel.bulk = { grid = 1000, block = 1024, block_time = '100us' }\n\
         kernel.k = { grid = 200, block = 1024, block_time = '50us' }\n\
         task.bulk.steps = [{ launch = 'bulk', stream = 'low' }]\n\
         task.a = { period = '3ms', late = 'newest', steps = [{ launch = 'k', stream = 'a', repeat = 6 }] }\n\
         task.b = { period = '3ms', late = 'newest', steps = [{ launch = 'k', stream = 'b' }] }",
    );
    let found = &sandbox.json("worst s.toml --task b")["tasks"]["b"];
    assert_has(
        &found["no_bound_because"].to_string(),
        "never leave it the GPU",
    );
    assert!(found["found_ns"].as_u64().unwrap() < 10_000_000);
}

#[test]
fn a_bound_that_allows_drops_meets_no_deadline() {
    let sandbox = Sandbox::new();
    for (period, late, drops) in [
        ("700us", "drop", true),
        ("700us", "newest", true),
        ("2ms", "drop", false),
    ] {
        let keys = format!("period = '{period}'\nlate = '{late}'\ndeadline = '5ms'");
        sandbox.write("s.toml", one_task(&keys));
        let answer = sandbox.json("worst s.toml");
        assert_eq!(answer["tasks"]["t"]["allows_drops"], drops);
        for command in ["predict s.toml --check --bound", "tune s.toml --bound"] {
            sandbox.run(command).code(i32::from(drops));
        }
    }
}

#[test]
fn capacity_does_not_rest_on_a_lucky_phase_and_tune_warns_of_one() {
    let sandbox = Sandbox::new();
    let other = "[task.other]\nperiod = '10ms'\noffset = '3ms'\nsteps = [{ launch = 'k', stream = 's', repeat = 4 }]";
    let keys = format!("period = '10ms'\ndeadline = '2ms'\n{other}");
    sandbox.write("s.toml", one_task(&keys));
    sandbox.text("predict s.toml --check --duration 1s");
    sandbox.run("capacity s.toml --task t").code(1);
    let tuned = sandbox.json("tune s.toml --duration 1s");
    assert_has(&tuned["warnings"].to_string(), "lucky phase");
}

#[test]
fn the_rate_that_capacity_names_passes_the_check_with_the_stated_jitter() {
    let sandbox = Sandbox::new();
    let keys =
        |period: f64| format!("period = '{period:.3}us'\njitter = '6ms'\ndeadline = '3500us'");
    sandbox.write("s.toml", one_task(&keys(10_000.0)));
    let rate = sandbox.json("capacity s.toml")["jobs_per_second"]
        .as_f64()
        .unwrap();
    // The 500 jobs that `capacity` runs for a p99.
    let check = |rate: f64| {
        sandbox.write("s.toml", one_task(&keys(1e6 / rate)));
        format!("predict s.toml --check --duration {:.6}s", 500.0 / rate)
    };
    sandbox.text(&check(rate));
    sandbox.failure(&check(1.1 * rate), 1);
}
