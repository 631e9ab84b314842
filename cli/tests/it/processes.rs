//! Measuring separate processes: the daemon, the children, and the tuner's answer on a GPU.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;
use smsched_sim::Device;
use smsched_validation::{Mix, generate};

use crate::support::{Sandbox, assert_has, example_with};

/// Notes what it is told, and answers a question only where the file `running` is there.
const CONTROL: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
if [ "$1" = -d ]; then echo start >>told; exit; fi
read -r order
[ "$order" = quit ] && echo quit >>told
[ -e running ]
"#;

fn under_mps() -> Sandbox {
    let sandbox = Sandbox::new();
    let edit = ("\"time-slicing\"", "\"mps\"");
    sandbox.write("s.toml", example_with("two-processes", &[edit]));
    sandbox
}

/// The error of a `measure` that sees no GPU, and only the programs that `bin` and `path` have.
fn measure_with(sandbox: &Sandbox, path: &str) -> String {
    let mut command = sandbox.command("measure s.toml");
    command.env("PATH", format!("{}{path}", sandbox.path("bin").display()));
    let failure = command.env("CUDA_VISIBLE_DEVICES", "").assert().code(3);
    String::from_utf8(failure.get_output().stderr.clone()).unwrap()
}

#[test]
fn without_mps_it_exits_with_3_and_says_what_to_install() {
    let sandbox = under_mps();
    fs::create_dir(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", sandbox.path("bin/sh")).unwrap();
    let error = measure_with(&sandbox, "");
    assert_has(&error, "nvidia-cuda-mps-control was not found");
    assert_has(&error, "install");
}

#[test]
fn a_private_daemon_is_stopped_after_a_failure_and_another_is_left_alone() {
    let (sandbox, control) = (under_mps(), "bin/nvidia-cuda-mps-control");
    sandbox.write(control, CONTROL);
    fs::set_permissions(sandbox.path(control), fs::Permissions::from_mode(0o755)).unwrap();
    assert_has(
        &measure_with(&sandbox, ":/usr/bin:/bin"),
        "no usable NVIDIA GPU",
    );
    assert_eq!(sandbox.read("bin/told"), "start\nquit\n");
    sandbox.write("bin/running", "").write("bin/told", "");
    measure_with(&sandbox, ":/usr/bin:/bin");
    assert_eq!(sandbox.read("bin/told"), "");
}

/// The children of `measure` and the programs of MPS that are alive.
fn helpers() -> usize {
    let is_helper = |entry: &fs::DirEntry| {
        let line = fs::read_to_string(entry.path().join("cmdline")).unwrap_or_default();
        line.contains("--as-process") || line.starts_with("nvidia-cuda-mps")
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(is_helper)
        .count()
}

#[test]
#[ignore = "needs a GPU with MPS, to itself"]
fn nothing_outlives_a_measurement_however_that_ends() {
    for signal in ["INT", "TERM", "KILL"] {
        let sandbox = under_mps();
        let mut command = sandbox.command("measure s.toml --duration 60s --out out");
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        thread::sleep(Duration::from_secs(4));
        assert!(helpers() >= 3);
        let kill = format!("kill -{signal} {}", child.id());
        Command::new("sh").args(["-c", &kill]).assert().success();
        child.wait().unwrap();
        thread::sleep(Duration::from_secs(if signal == "KILL" { 3 } else { 1 }));
        assert_eq!(helpers(), 0, "{signal}");
        let jobs = fs::read_to_string(sandbox.path("out/jobs.csv")).unwrap_or_default();
        assert_eq!(
            jobs.contains("server") && jobs.contains("trainer"),
            signal != "KILL"
        );
    }
}

/// Each deadline is 1.3 times the best latency that any way to share is predicted to give. The host
/// sets much of such a latency, so the profile is this machine's own.
#[test]
#[ignore = "needs an H100 with MPS"]
fn the_way_to_share_that_the_tuner_picks_holds_on_nine_of_ten_problems() {
    let seed = env::var("SMSCHED_SEED").map_or(1, |it| it.parse().unwrap());
    let (sandbox, device) = (Sandbox::new(), Device::built_in("h100-sxm").unwrap());
    sandbox.text("calibrate -o gpu.txt");
    let choose = |index: u64| {
        let scenario = generate(seed, 2 * index, Mix::Processes, &device).unwrap();
        sandbox.write(&format!("{index}.toml"), scenario.to_toml());
        let tune = |deadline: f64| {
            let done = sandbox.run(&format!(
                "tune {index}.toml --device gpu.txt --only sharing --deadline control={deadline:.0}ns \
                 --out {index} --json"
            ));
            let tuning: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
            tuning["options"][0].clone()
        };
        let deadline = 1.3 * tune(1000.0)["p99_ns"].as_f64().unwrap();
        (index, deadline, tune(deadline))
    };
    let choices = thread::scope(|scope| {
        let runs = Vec::from_iter((0..10).map(|index| scope.spawn(move || choose(index))));
        Vec::from_iter(runs.into_iter().map(|run| run.join().unwrap()))
    });
    let holds = |(index, deadline, choice): &&(u64, f64, Value)| {
        let run = sandbox.json(&format!("measure {index}/tuned.toml"));
        let measured = &run["tasks"]["control"]["latency_ns"]["p99"];
        eprintln!(
            "{} {}: {} predicted, {measured} measured, {deadline:.0} allowed",
            choice["change"], choice["verdict"], choice["p99_ns"]
        );
        choice["meets_goal"] == true && measured.as_f64().unwrap() <= *deadline
    };
    let held = choices.iter().filter(holds).count();
    assert!(held >= 9, "{held} of 10 held");
}
