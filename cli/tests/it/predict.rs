//! `smsched predict`: its flags, its exit codes and its files.

use std::fs::{self, File};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::support::{Sandbox, assert_has, example_with, one_task};

const SHORT: &str = "predict --example overrun --duration 30ms";

#[test]
fn the_answer_has_percentiles_misses_throughput_and_a_cause() {
    let text = Sandbox::new().text(SHORT);
    for part in [
        "p99.9",
        "misses 5 of 5 deadlines",
        "jobs/s",
        "validated on hardware",
        "waiting for room",
        "utilization",
    ] {
        assert_has(&text, part);
    }
}

#[test]
fn the_parts_of_a_breakdown_sum_to_the_latency() {
    let control = &Sandbox::new().json(SHORT)["tasks"]["control"];
    let parts = control["worst"]["parts_ns"].as_object().unwrap();
    let sum: u64 = parts.values().map(|part| part.as_u64().unwrap()).sum();
    assert_eq!(control["latency_ns"]["max"], sum);
}

#[test]
fn a_missed_deadline_fails_only_under_check() {
    let sandbox = Sandbox::new();
    sandbox.run(SHORT).success();
    assert_has(
        &sandbox.failure(&format!("{SHORT} --check"), 1),
        "control: p99",
    );
    sandbox.write("met.toml", one_task("period = '10ms'\ndeadline = '5ms'"));
    sandbox
        .run("predict met.toml --check --duration 1s")
        .success();
}

#[test]
fn dropped_jobs_count_against_the_percentile() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        one_task("period = '800us'\ndeadline = '5ms'\nlate = 'drop'"),
    );
    assert_has(&sandbox.failure("predict s.toml --check", 1), "dropped");
    sandbox
        .run("predict s.toml --check --percentile p25")
        .success();
    sandbox
        .run("predict s.toml --check --percentile 0.99")
        .code(2);
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_the_files() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(&format!("{SHORT} --check --out out"));
    command
        .stderr(writer.try_clone().unwrap())
        .stdout(writer)
        .assert()
        .code(1);
    assert!(sandbox.path("out/jobs.csv").is_file());
}

#[test]
fn one_seed_gives_the_same_bytes_and_another_does_not() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.json(&format!("{SHORT} --out a")),
        sandbox.json(&format!("{SHORT} --out b"))
    );
    let files = sandbox.list("a");
    assert_eq!(
        files,
        [
            "breakdown-control.png",
            "jobs.csv",
            "kernels-control.png",
            "latency-control.png",
            "launches.csv",
            "origin.txt",
            "scenario.toml",
            "sms-control.png",
            "trace.json"
        ]
    );
    for file in files {
        let [a, b] = ["a", "b"].map(|folder| fs::read(sandbox.path(folder).join(&file)).unwrap());
        assert!(a == b, "{file} differs");
    }
    assert_ne!(
        sandbox.json(SHORT)["tasks"],
        sandbox.json(&format!("{SHORT} --seed 2"))["tasks"]
    );
}

#[test]
fn the_trace_has_a_slice_for_every_launch() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{SHORT} --out out")).success();
    let trace: Value = serde_json::from_str(&sandbox.read("out/trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let kernels = events
        .iter()
        .filter(|event| event["args"]["blocks"].is_u64());
    assert_eq!(
        kernels.count(),
        sandbox.read("out/launches.csv").lines().count() - 1
    );
    assert_eq!(
        events
            .iter()
            .filter(|event| event["name"] == "urgent")
            .count(),
        5 * 20
    );
}

#[test]
fn a_measurement_is_not_overwritten_unasked_but_a_prediction_is() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("jobs = 1"));
    sandbox
        .write("out/jobs.csv", "measured")
        .write("out/blocks.csv", "measured");
    assert_has(&sandbox.failure("predict s.toml --out out", 2), "--force");
    assert_eq!(sandbox.read("out/jobs.csv"), "measured");
    sandbox.run("predict s.toml --out out --force").success();
    assert!(!sandbox.path("out/blocks.csv").exists());
    sandbox.run("predict s.toml --out out").success();
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_names_the_file() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("out")).unwrap();
    std::os::unix::fs::symlink("/dev/full", sandbox.path("out/jobs.csv")).unwrap();
    assert_has(
        &sandbox.failure(&format!("{SHORT} --out out"), 2),
        "cannot write out/jobs.csv",
    );
}

#[test]
fn a_task_that_never_runs_has_no_figures() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        one_task("period = '1ms'\noffset = '1s'\ndeadline = '1ms'"),
    );
    assert_has(&sandbox.text("predict s.toml --out out"), "no job ran");
}

#[test]
fn the_sms_are_drawn_for_the_tasks_that_miss() {
    let task = |name: &str, time: &str, deadline: &str| {
        format!(
            "[stream.{name}]\n[kernel.{name}]\ngrid = 1\nblock = 32\nblock_time = '{time}'\n\
             [task.{name}]\nperiod = '10ms'\ndeadline = '{deadline}'\n\
             steps = [{{ launch = '{name}', stream = '{name}' }}]\n"
        )
    };
    let (sandbox, others) = (
        Sandbox::new(),
        task("a", "4ms", "3ms") + &task("b", "8ms", "4ms"),
    );
    sandbox.write(
        "s.toml",
        one_task("period = '10ms'\ndeadline = '2ms'") + &others,
    );
    let drawn = |flags: &str| {
        sandbox.text(&format!("predict s.toml --out out {flags}"));
        Vec::from_iter(
            sandbox
                .list("out")
                .into_iter()
                .filter(|it| it.starts_with("sms-")),
        )
    };
    assert_eq!(drawn(""), ["sms-a.png", "sms-b.png"]);
    assert_eq!(drawn("--deadline a=9ms"), ["sms-b.png"]);
    assert_eq!(drawn("--deadline a=9ms --deadline b=9ms"), ["sms-t.png"]);
}

#[test]
fn odd_names_stay_text_everywhere() {
    let sandbox = Sandbox::new();
    let name = format!("=../../<b>\\\"|{}", "é".repeat(150));
    let task = format!("[task.\"{name}\"]");
    sandbox.write(
        "in/s.toml",
        example_with("overrun", &[("[task.control]", &task), ("1800ms", "20ms")]),
    );
    let answer = sandbox.json("predict in/s.toml --out in/out");
    assert!(answer["tasks"][name.replace('\\', "")].is_object());
    assert_eq!(sandbox.list(""), ["in"]);
    assert_eq!(sandbox.list("in"), ["out", "s.toml"]);
    assert_eq!(
        sandbox
            .list("in/out")
            .iter()
            .filter(|file| file.ends_with(".png"))
            .count(),
        4
    );
    let jobs = sandbox.read("in/out/jobs.csv");
    assert!(
        jobs.lines()
            .all(|row| !row.trim_start_matches('"').starts_with('='))
    );
}

#[test]
fn standard_input_gives_what_a_file_gives() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("jobs = 3"));
    let input = File::open(sandbox.path("s.toml")).unwrap();
    sandbox
        .command("predict - --json")
        .stdin(input)
        .assert()
        .stdout(sandbox.text("predict s.toml --json"));
}

#[test]
fn a_profile_is_found_beside_the_scenario_unless_the_flag_names_another() {
    let sandbox = Sandbox::new();
    let mut device = smsched_sim::Device::built_in("t4").unwrap();
    device.name = "mine".into();
    sandbox.write("deep/mine.toml", device.to_toml());
    sandbox.write(
        "deep/s.toml",
        one_task("jobs = 1").replace("h100-sxm", "mine.toml"),
    );
    assert_eq!(
        sandbox.json("predict deep/s.toml")["device"]["name"],
        "mine"
    );
    assert_eq!(
        sandbox.json("predict deep/s.toml --device a100")["device"]["name"],
        "a100"
    );
}

#[test]
fn bad_input_names_the_file_the_line_and_the_fix() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("").replace("block_time", "blok_time"));
    let message = sandbox.failure("predict s.toml --json", 2);
    assert_has(&message, "s.toml:7");
    assert_has(&message, "block_time");
    assert_has(&sandbox.failure("predict overrun", 2), "--example overrun");
    assert_has(&sandbox.failure("predict .", 2), "folder");
    assert_has(
        &sandbox.failure("predict --example overrun --duration 0s", 2),
        "--duration",
    );
    assert_has(
        &sandbox.failure("predict --example overrun --duration 5", 2),
        "unit",
    );
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    assert_has(&Sandbox::new().failure("predict /dev/zero", 2), "limit");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_program_with_130() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("predict -")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so once it is written the program has set its handler.
    let mut input = child.stdin.take().unwrap();
    input.write_all(&vec![b'\n'; 1 << 20]).unwrap();
    Command::new("sh")
        .arg("-c")
        .arg(format!("kill -INT {}", child.id()))
        .assert()
        .success();
    child
        .wait_with_output()
        .unwrap()
        .assert()
        .code(130)
        .stderr("\ninterrupted\n");
}

#[test]
fn an_inferred_demand_gives_a_range_around_the_answer() {
    let sandbox = Sandbox::new();
    let guessed = "time_alone = '1ms'\ncompute = 0.1\nmemory = 0.6\ninferred = true";
    let edits = [("read_per_block = \"32MiB\"", guessed), ("800ms", "50ms")];
    sandbox.write("s.toml", example_with("memory-bandwidth", &edits));
    let query = &sandbox.json("predict s.toml")["tasks"]["query"];
    let range = &query["inferred_range_ns"]["p50"];
    let [low, middle, high] =
        [&range[0], &query["latency_ns"]["p50"], &range[1]].map(Value::as_u64);
    assert!(low < middle && middle < high);
    assert_has(&sandbox.text("predict s.toml"), "inferred");
}
