//! `smsched measure`. All but the ignored tests hide any GPU from it.

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;
use smsched_sim::Scenario;

use crate::support::{Sandbox, assert_has, example_with};

const OTHER_QUEUES: &str = "\n[host]\nconnections = 3\n";

/// The standard error of a command that sees no GPU, and must exit with `code`.
fn without_gpu(sandbox: &Sandbox, arguments: &str, code: i32) -> String {
    let mut command = sandbox.command(arguments);
    let outcome = command.env("CUDA_VISIBLE_DEVICES", "").assert().code(code);
    let printed = &outcome.get_output().stdout;
    match arguments.contains("--json") {
        true => assert!(serde_json::from_slice::<Value>(printed).unwrap()["error"].is_object()),
        false => assert!(printed.is_empty()),
    }
    String::from_utf8(outcome.get_output().stderr.clone()).unwrap()
}

fn with_scenarios() -> Sandbox {
    let (sandbox, text) = (Sandbox::new(), example_with("overrun", &[]));
    sandbox
        .write("plain.toml", &text)
        .write("queues.toml", text + OTHER_QUEUES);
    sandbox
}

#[test]
fn without_a_gpu_it_exits_with_3_and_points_to_predict() {
    let sandbox = with_scenarios();
    for scenarios in ["plain.toml", "queues.toml", "plain.toml queues.toml"] {
        let error = without_gpu(
            &sandbox,
            &format!("measure {scenarios} --json --out out"),
            3,
        );
        assert!(error.starts_with("error: no usable NVIDIA GPU"), "{error}");
        assert_has(&error, "smsched predict");
        assert!(!sandbox.path("out/jobs.csv").exists());
    }
}

#[test]
fn a_bad_scenario_is_reported_before_the_gpu_is_sought() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.toml", example_with("overrun", &[("grid", "gird")]));
    assert_has(&without_gpu(&sandbox, "measure bad.toml", 2), "gird");
}

#[test]
fn an_earlier_recording_is_refused_before_anything_runs_and_kept_if_nothing_does() {
    let earlier = Scenario::parse(&example_with("carve-out", &[]))
        .unwrap()
        .to_toml();
    for file in ["out/jobs.csv", "out/repeat.jobs.csv", "out/scenario.toml"] {
        let sandbox = with_scenarios();
        sandbox.write(file, &earlier);
        assert_has(
            &without_gpu(&sandbox, "measure plain.toml --out out", 2),
            "--force",
        );
        without_gpu(&sandbox, "measure plain.toml --out out --force", 3);
        assert_eq!(sandbox.read(file), earlier);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_records_every_scenario_that_can_run() {
    let sandbox = with_scenarios();
    let flags = "--duration 30ms --runs 2 --blocks=15ms --out out";
    let error = sandbox.failure(
        &format!("measure queues.toml absent.toml plain.toml {flags}"),
        2,
    );
    assert_has(&error, "1 of 3 scenarios failed: absent");
    for name in ["queues", "plain"] {
        for file in [
            "toml",
            "blocks.csv",
            "repeat.jobs.csv",
            "latency-control.png",
            "sms-control.png",
        ] {
            assert!(
                sandbox.path(&format!("out/{name}.{file}")).exists(),
                "{name}.{file}"
            );
        }
    }
    let again = sandbox.json("measure queues.toml plain.toml --duration 30ms --out out --force");
    assert_eq!(again["scenarios"]["queues"]["tasks"]["control"]["jobs"], 5);
    assert!(!sandbox.path("out/plain.repeat.jobs.csv").exists());
}
