//! `smsched validate`.

use crate::support::{Sandbox, assert_has};

/// A task that works on the host for 5 ms, so that the right answer is known.
const SCENARIO: &str = r#"
device = "h100-sxm"
duration = "300ms"
[kernel.k]
grid = 1
block = 32
block_time = "1us"
[stream.s]
[task."a|b"]
period = "10ms"
steps = [{ host = "5ms" }, { launch = "k", stream = "s" }]
"#;

/// A folder `mine` with one made-up recording, whose jobs all take this long.
fn recorded(latency_ns: u64) -> Sandbox {
    let job = |release: u64| format!("a|b,{release},{release},{}\n", release + latency_ns);
    let jobs: String = (0..30).map(|number| job(number * 10_000_000)).collect();
    let sandbox = Sandbox::new();
    sandbox.write("mine/one.toml", SCENARIO);
    sandbox.write(
        "mine/one.jobs.csv",
        format!("task,release_ns,begin_ns,end_ns\n{jobs}"),
    );
    sandbox
}

#[test]
fn the_built_in_recordings_need_no_path_and_get_charts() {
    let sandbox = Sandbox::new();
    let text = sandbox.text("validate --only priority-full --out report");
    assert_has(&text, "recorded on NVIDIA H100");
    let index = sandbox.read("report/index.md");
    let charts = sandbox
        .list("report")
        .into_iter()
        .filter(|name| name.ends_with(".png"));
    assert!(
        charts
            .inspect(|name| assert_has(&index, &format!("]({name})")))
            .count()
            >= 2
    );
}

#[test]
fn the_exit_code_says_whether_the_model_is_within_tolerance() {
    assert_eq!(recorded(5_015_000).json("validate mine")["holds"], true);
    let slow = recorded(10_030_000);
    assert_has(
        &slow.failure("validate mine/one.toml", 1),
        "does not hold on: mine",
    );
    slow.failure("validate mine --p50-tolerance 60%", 1);
    let suite = &slow.json("validate mine --tolerance 60%")["suites"][0];
    let error = suite["scenarios"][0]["figures"][0]["error"]
        .as_f64()
        .unwrap();
    assert!((error + 0.5).abs() < 0.01, "{error}");
}

#[test]
fn a_recording_that_breaks_a_rule_fails() {
    let sandbox = recorded(5_015_000);
    sandbox.write(
        "mine/one.launches.csv",
        "launch,task,job,stream,kernel,call_ns,return_ns,first_start_ns,last_end_ns,mean_block_ns\n\
         0,a|b,0,s,k,5000000,5005000,4000000,4001000,1000\n",
    );
    let output = sandbox.run("validate mine").code(1);
    assert_has(
        str::from_utf8(&output.get_output().stdout).unwrap(),
        "before its call",
    );
    sandbox.run("validate mine --clock-tolerance 1ms").success();
}

#[test]
fn names_stay_text_in_the_index_and_in_file_names() {
    let sandbox = recorded(5_015_000);
    sandbox.text("validate mine --out report");
    assert_has(
        &sandbox.read("report/index.md"),
        r"[latency of a\|b](mine.one.latency-a-b.png)",
    );
}

#[test]
fn a_prediction_is_never_passed_off_as_a_measurement() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", SCENARIO);
    sandbox.write("gpu.toml", "name = \"mine\"\nbase = \"h100-sxm\"");
    sandbox.text("predict --example overrun --duration 20ms --out out");
    sandbox.text("predict s.toml --device gpu.toml --out out");
    assert_has(
        &sandbox.json("validate out")["warnings"].to_string(),
        "no measurement",
    );
}

#[test]
fn a_wrong_constant_fails_the_built_in_recordings() {
    let sandbox = Sandbox::new();
    for (only, constant) in [
        ("block-interval", r#"dispatch.block_interval = "0ns""#),
        ("graph-chain", r#"dispatch.graph_gap = "2.4us""#),
        ("record-gap", r#"dispatch.stream_gap = "4.5us""#),
        ("memory-bandwidth", r#"memory.bandwidth = "2TB/s""#),
    ] {
        sandbox.text(&format!("validate --only {only}"));
        sandbox.write(
            "wrong.toml",
            format!("name = \"wrong\"\nbase = \"h100-sxm\"\n{constant}"),
        );
        sandbox.failure(&format!("validate --only {only} --device wrong.toml"), 1);
    }
}

#[test]
fn a_known_miss_passes_until_it_gets_worse() {
    let sandbox = recorded(10_030_000);
    let expect = |figure: f64| {
        let misses = ["p50", "p99"]
            .map(|it| format!("\"{it}, fixed-time blocks\" = [{figure}, {figure}]\n"));
        sandbox.write(
            "mine/expected.txt",
            format!("[known_misses]\n{}", misses.concat()),
        );
    };
    expect(0.5);
    assert_has(&sandbox.text("validate mine"), "known miss (50.0%");
    expect(0.9);
    assert_has(&sandbox.text("validate mine"), "better than listed");
    expect(0.3);
    sandbox.failure("validate mine", 1);
    sandbox.write("mine/expected.txt", "shows.one.gaps = 0.1");
    assert_has(&sandbox.failure("validate mine", 2), "expected.txt");
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let sandbox = recorded(5_015_000);
    for (arguments, cause) in [
        ("missing", "missing: cannot open it"),
        ("mine --only other", "Leave out --only"),
        ("mine --tolerance 0.1", "percentages"),
        ("mine --device h1000", "h1000"),
    ] {
        assert_has(&sandbox.failure(&format!("validate {arguments}"), 2), cause);
    }
    sandbox.write("mine/one.jobs.csv", "task,release_ns,begin_ns,end_ns\n");
    assert_has(&sandbox.failure("validate mine", 2), "no finished job");
}

#[test]
fn right_latencies_do_not_pass_where_jobs_were_dropped_or_came_at_another_rate() {
    for (period_ns, drops) in [(10_000_000, true), (20_000_000, false)] {
        let job = |number: u64| {
            let (release, dropped) = (number * period_ns, u8::from(drops && number % 2 == 1));
            format!(
                "a|b,{release},{release},{},{dropped}\n",
                release + 5_015_000
            )
        };
        let jobs: String = (0..30).map(job).collect();
        let sandbox = recorded(5_015_000);
        sandbox.write(
            "mine/one.jobs.csv",
            format!("task,release_ns,begin_ns,end_ns,dropped\n{jobs}"),
        );
        assert_has(&sandbox.failure("validate mine", 1), "does not hold");
        sandbox.run("validate mine --tolerance 60%").code(0);
    }
}

#[test]
fn random_releases_at_half_the_rate_do_not_pass() {
    let sandbox = Sandbox::new();
    let random = SCENARIO
        .replace("300ms", "40s")
        .replace("[{ host = \"5ms\" }, ", "[");
    let random = random.replace("period =", "arrivals = 'poisson'\nperiod =");
    sandbox.write("s.toml", random.replace("10ms", "20ms"));
    sandbox.text("predict s.toml --out mine");
    sandbox.run("validate mine").code(0);
    sandbox.write("mine/scenario.toml", random);
    assert_has(&sandbox.failure("validate mine", 1), "does not hold");
}

#[test]
fn a_recording_that_has_lost_its_jobs_is_not_passed_over() {
    let sandbox = recorded(5_015_000);
    sandbox.write("mine/two.toml", SCENARIO);
    sandbox.write("mine/two.origin.txt", "");
    assert_has(
        &sandbox.failure("validate mine", 2),
        "two.jobs.csv: it is missing",
    );
}

#[test]
fn a_recording_without_launches_is_not_said_to_keep_the_rules() {
    let text = recorded(5_015_000).text("validate mine");
    assert_has(&text, "scheduling rules were not checked");
}
