//! What passes for meeting a deadline, and how a failure is told.

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::support::{Sandbox, assert_has, one_task};

const IDLE_TASK: &str = "[task.idle]\nperiod = '10ms'\noffset = '1s'\ndeadline = '5ms'\n\
                         steps = [{ launch = 'k', stream = 's' }]";

fn with_task(task_keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task(task_keys));
    sandbox
}

/// All of standard output as one JSON value, from a command that sees no GPU and exits with `code`.
fn json_at_exit(sandbox: &Sandbox, arguments: &str, code: i32) -> Value {
    let mut command = sandbox.command(&format!("{arguments} --json"));
    let done = command.env("CUDA_VISIBLE_DEVICES", "").assert().code(code);
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

#[test]
fn a_task_with_a_deadline_and_no_job_never_passes() {
    let sandbox = with_task(&format!("period = '2ms'\ndeadline = '5ms'\n{IDLE_TASK}"));
    let answer = json_at_exit(&sandbox, "predict s.toml --check --percentile 90", 1);
    assert_eq!(answer["tasks"]["t"]["goal"]["met"], true);
    assert_eq!(answer["tasks"]["idle"]["goal"]["finding"], "no_jobs");
    assert_eq!(answer["goal"]["met"], false);
    assert_has(&sandbox.failure("tune s.toml", 2), "task `idle`");
    assert_has(
        &sandbox.text("sweep s.toml --vary kernel.k.grid --values 2"),
        "no jobs",
    );
}

#[test]
fn a_check_needs_a_deadline_from_the_file_or_the_flag() {
    let sandbox = with_task("period = '2ms'");
    let check = "predict s.toml --check --percentile 90";
    assert_has(&sandbox.failure(check, 2), "--deadline TIME");
    for (flags, code) in [
        ("--deadline 1.2ms", 0),
        ("--deadline t=1ms", 1),
        ("--deadline 1.2ms --margin 10%", 0),
        ("--deadline 1.2ms --margin 25%", 1),
        ("--deadline other=1ms", 2),
        ("--deadline 1.2ms --margin 0.1", 2),
    ] {
        sandbox.run(&format!("{check} {flags}")).code(code);
    }
}

#[test]
fn a_percentile_beyond_the_sample_fails_and_names_only_its_own_need() {
    let sandbox = with_task("period = '10ms'\ndeadline = '5ms'");
    for (flags, code) in [("--check", 1), ("", 0)] {
        let said = sandbox.failure(&format!("predict s.toml --percentile 99.999 {flags}"), code);
        let needs = said.split("at least ").skip(1);
        let needs = Vec::from_iter(needs.filter_map(|rest| rest.split(';').next()));
        assert_eq!(needs, ["100,000"], "{said}");
    }
}

#[test]
fn under_json_every_error_is_one_object() {
    let sandbox = with_task("perod = '1ms'");
    for (arguments, code, kind, part) in [
        ("predict s.toml", 2, "input", "s.toml:10"),
        ("predict", 2, "input", "required"),
        ("predikt", 2, "input", "predict"),
        ("tune --example overrun --margin 5", 2, "input", "`5%`"),
        ("inspect absent.json", 2, "input", "absent.json"),
        (
            "occupancy --device t4 --block 32 --out s.toml/x",
            2,
            "output",
            "s.toml/x",
        ),
        ("measure --example overrun", 3, "no_gpu", "GPU"),
    ] {
        let error = &json_at_exit(&sandbox, arguments, code)["error"];
        assert_has(error["message"].as_str().unwrap(), part);
        assert_eq!(error["kind"], kind, "{arguments}");
        assert_eq!(error["exit_code"], code);
    }
    sandbox.run("predict -- --json").code(2).stdout("");
}

#[test]
fn a_line_break_in_a_name_is_spelled_out_in_every_sentence() {
    let sandbox = Sandbox::new();
    let scenario = one_task("period = '2ms'\ndeadline = '1ms'");
    sandbox.write(
        "s.toml",
        scenario.replace("task.t", r#"task."a\nzz\u001b""#),
    );
    for command in [
        "predict --check",
        "tune",
        "sweep --vary kernel.k.grid --values 2",
    ] {
        let done = sandbox
            .command(&format!("{command} s.toml"))
            .output()
            .unwrap();
        let said = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        let escaped = said.matches(r"a\nzz\u{1b}").count();
        assert!(
            escaped > 0 && escaped == said.matches("zz").count(),
            "{said}"
        );
    }
}

#[test]
fn one_tasks_deadline_holds_against_that_for_all_in_either_order() {
    let sandbox = with_task("period = '500us'\njobs = 1");
    for flags in ["t=10us --deadline 5ms", "5ms --deadline t=10us"] {
        let answer = sandbox.json(&format!("predict s.toml --deadline {flags}"));
        assert_eq!(answer["tasks"]["t"]["deadline_ns"], 10_000);
    }
}

#[test]
fn tune_and_sweep_pass_nothing_that_outruns_an_event_or_falls_behind() {
    let sandbox = Sandbox::new();
    let waiting = |offset: &str| {
        format!(
            "device = 'h100-sxm'\nduration = '700ms'\nstream = {{ low = {{}}, high = {{ priority = 'high' }} }}\n\
             kernel.k = {{ grid = 8, block = 128, block_time = '20us' }}\n\
             kernel.bulk = {{ grid = 10560, block = 256, block_time = '200us' }}\n\
             [task.maker]\nperiod = '7ms'\n\
             steps = [{{ launch = 'bulk', stream = 'low' }}, {{ record = 'e', stream = 'low' }}]\n\
             [task.user]\nperiod = '7ms'\noffset = '{offset}'\ndeadline = '1ms'\n\
             steps = [{{ wait = 'e', stream = 'high' }}, {{ launch = 'k', stream = 'high' }}]"
        )
    };
    for (scenario, why) in [
        // Many launches would put the record off until after the wait.
        (waiting("60us"), "recorded after kernel `bulk`"),
        (waiting("0us"), "before task `maker` has recorded it"),
        (
            one_task("period = '1ms'\ndeadline = '100ms'"),
            "grows without bound",
        ),
    ] {
        sandbox.write("s.toml", scenario);
        let answer = json_at_exit(&sandbox, "tune s.toml --only chunks", 1);
        assert_has(&answer["notes"].to_string(), why);
    }
    sandbox.write("s.toml", waiting("60us"));
    let sweep = "sweep s.toml --vary chunks --values 500";
    assert_has(&sandbox.text(sweep), "missed");
    assert_has(
        &sandbox.json(sweep)["warnings"].to_string(),
        "500: The latencies show nothing",
    );
}
