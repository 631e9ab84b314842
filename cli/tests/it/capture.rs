//! `capture`. Without a GPU, a script hands over the records that `kinds.cu` gave on an H100.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};
use smsched_sim::{Scenario, Step};

use crate::support::{Sandbox, assert_has};

const HAND_OVER: &str = r#"cp kinds.records "$SMSCHED_CAPTURE_FOLDER/$$""#;
const CAPTURE: &str = "capture -o k.json --cupti kinds.cu -- sh program.sh";

fn with_program(script: &str) -> Sandbox {
    let sandbox = Sandbox::with(&["cli/tests/captures"]);
    sandbox.write("program.sh", script);
    sandbox
}

fn assert_holds_each_kind(sandbox: &Sandbox) {
    let trace: Value = serde_json::from_str(&sandbox.read("k.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let first = |name: &str| &events.iter().find(|it| it["name"] == name).unwrap()["args"];
    let plain = first("void plain<7>(float*)");
    assert_eq!(
        json!([plain["grid"], plain["block"], plain["shared memory"]]),
        json!([[4, 3, 2], [16, 8, 1], 2048])
    );
    assert_eq!(first("clustered(float*)")["priority"], -3);

    let found = sandbox.json("inspect k.json --job frame");
    assert_eq!(
        [&found["kernels"], &found["copies"], &found["memsets"]],
        [21, 3, 3]
    );
    assert_eq!(found["jobs"].as_array().unwrap().len(), 3);

    sandbox.text("import --urgent k.json --job frame -o s.toml");
    let scenario = Scenario::parse(&sandbox.read("s.toml")).unwrap();
    let kernel = |name: &str| scenario.kernels.iter().find(|it| it.name == name).unwrap();
    assert_eq!(kernel("clustered").cluster, 2);
    assert_eq!(kernel("carved").carveout, Some(50));
    assert!(kernel("cooperative").cooperative && !kernel("plain").cooperative);
    assert_has(&sandbox.read("s.toml"), "sms = 16");
    let has = |is: fn(&Step) -> bool| scenario.tasks[0].steps.iter().any(is);
    assert!(has(|it| matches!(it, Step::Copy(copy) if copy.pageable)));
    assert!(has(|it| matches!(
        it,
        Step::Wait {
            event: 0,
            stream: 1
        }
    )));
    assert!(has(|it| matches!(it, Step::Graph { stream: 1, .. })));
    assert!(has(|it| matches!(it, Step::Sync(1))));
}

#[test]
fn each_kind_of_record_reaches_the_scenario_and_the_environment_does_not() {
    let sandbox = with_program(HAND_OVER);
    sandbox
        .command(CAPTURE)
        .env("TOKEN", "hunter2")
        .assert()
        .success();
    assert_holds_each_kind(&sandbox);
    assert!(!sandbox.read("k.json").contains("hunter2"));
    assert_has(&sandbox.failure(CAPTURE, 2), "--force");
}

#[test]
fn the_programs_output_and_exit_code_are_passed_on_and_its_children_are_traced() {
    let sandbox = with_program(&format!(
        "echo hello; {HAND_OVER}; sh -c '{HAND_OVER}'; exit 7"
    ));
    let done = sandbox.run(CAPTURE).code(7);
    assert!(done.get_output().stdout.starts_with(b"hello\n"));
    let done = sandbox
        .run(&CAPTURE.replace("-o k.json", "-o k.gz --json"))
        .code(7);
    let answer: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    assert_eq!(
        [
            &answer["processes"],
            &answer["kernels"],
            &answer["exit_code"]
        ],
        [2, 42, 7]
    );
    assert_eq!(sandbox.json("inspect k.gz")["kernels"], 42);
}

#[test]
fn a_crash_in_the_middle_of_a_record_keeps_those_before() {
    let sandbox = with_program(&format!(
        "truncate -s -5 kinds.records; {HAND_OVER}; kill -9 $$"
    ));
    sandbox.run(CAPTURE).code(128 + 9);
    assert!(sandbox.json("inspect k.json")["kernels"].as_u64().unwrap() >= 20);
}

#[test]
fn a_signal_stops_the_program_and_keeps_what_was_traced() {
    let sandbox = with_program(&format!("{HAND_OVER}; touch started; exec sleep 600"));
    let mut child = sandbox
        .command(CAPTURE)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !fs::exists(sandbox.path("started")).unwrap() {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    let kill = format!("kill -TERM {}", child.id());
    Command::new("sh").args(["-c", &kill]).assert().success();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(sandbox.json("inspect k.json")["kernels"], 21);
}

#[test]
fn with_nothing_to_trace_it_says_why_and_writes_no_file() {
    let sandbox = with_program("");
    assert_has(&sandbox.failure(CAPTURE, 3), "never started CUDA");
    let missing = CAPTURE.replace("sh program.sh", "./missing");
    assert_has(&sandbox.failure(&missing, 2), "cannot run it");
    assert!(!sandbox.path("k.json").exists());
}

#[test]
fn libcupti_is_found_in_the_programs_python_environment() {
    let (sandbox, library) = (
        Sandbox::new(),
        "env/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13",
    );
    sandbox.write(library, "").write("env/bin/keep", "");
    std::os::unix::fs::symlink("/bin/sh", sandbox.path("env/bin/python")).unwrap();
    sandbox.write("program.sh", "echo $SMSCHED_CAPTURE_CUPTI");
    let mut command = sandbox.command("capture -o k.json -- env/bin/python program.sh");
    let done = command.env_clear().assert().code(3);
    assert_has(&String::from_utf8_lossy(&done.get_output().stdout), library);
}

#[test]
#[ignore = "needs a Hopper GPU, nvcc and CUPTI"]
fn a_real_program_is_captured_even_where_it_crashes() {
    for (argument, exit_code) in [("", 0), ("crash", 134)] {
        let sandbox = with_program("nvcc -arch=sm_90 kinds.cu -o kinds -lcuda");
        let mut build = Command::new("sh");
        build
            .arg("program.sh")
            .current_dir(sandbox.path(""))
            .assert()
            .success();
        sandbox
            .run(&format!("capture -o k.json -- ./kinds {argument}"))
            .code(exit_code);
        assert_holds_each_kind(&sandbox);
    }
}
