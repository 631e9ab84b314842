//! What `--out` does to the files that are already in its folder.

use std::fs;

use crate::support::{Sandbox, assert_has, example_with, one_task};

const PREDICT: &str = "predict s.toml --out out";
const TUNE: &str = "tune s.toml --only chunks --out out";
const SWEEP: &str = "sweep s.toml --vary kernel.k.grid --values 2 --out out";
const WORST: &str = "worst s.toml --out out";
const CAPACITY: &str = "capacity s.toml --out out";
const VALIDATE: &str = "validate --only priority-full --out out";
const OCCUPANCY: &str = "occupancy --device t4 --block 32 --out out";

fn with_scenario() -> Sandbox {
    let (sandbox, text) = (
        Sandbox::new(),
        one_task("period = '10ms'\ndeadline = '5ms'"),
    );
    sandbox
        .write("s.toml", &text)
        .write("other.toml", text.replace("task.t", "task.other"));
    sandbox
}

fn snapshot(sandbox: &Sandbox) -> Vec<(String, Vec<u8>)> {
    let with_bytes = |name: String| {
        let bytes = fs::read(sandbox.path("out").join(&name)).unwrap();
        (name, bytes)
    };
    sandbox.list("out").into_iter().map(with_bytes).collect()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, name: &str) {
    let before = snapshot(sandbox);
    assert_has(&sandbox.failure(command, 2), name);
    assert!(snapshot(sandbox) == before, "{command} changed the folder");
}

#[test]
fn every_command_replaces_its_own_files_and_no_one_elses() {
    for command in [PREDICT, TUNE, SWEEP, WORST, CAPACITY, VALIDATE, OCCUPANCY] {
        let sandbox = with_scenario();
        sandbox.text(command);
        let own = snapshot(&sandbox);
        sandbox.text(command);
        assert!(!own.is_empty() && snapshot(&sandbox) == own, "{command}");
        for (name, bytes) in &own {
            sandbox.write(&format!("out/{name}"), "mine\n");
            // Without its origin, the first table is the one that is named.
            let named = if name == "origin.txt" {
                "jobs.csv"
            } else {
                name
            };
            if name == "scenario.toml" {
                // That is a common name for a user's own file, so a prediction goes on without it.
                sandbox.run(command).success();
                assert_eq!(sandbox.read("out/scenario.toml"), "mine\n");
            } else {
                assert_refused(&sandbox, command, named);
            }
            sandbox.write(&format!("out/{name}"), bytes);
        }
    }
}

#[test]
fn the_refusal_comes_before_the_work_and_force_does_not_lift_it() {
    for (command, name) in [
        ("predict s.toml --force --out out", "trace.json"),
        ("predict s.toml --force --out out", "sms-t.png"),
        (
            "sweep s.toml --vary kernel.k.grid --values 2 --force --out out",
            "sweep.csv",
        ),
        // Their work would fail, for want of a trace or a GPU.
        ("inspect absent.json --out out", "timeline.png"),
        ("measure s.toml --force --out out", "latency-t.png"),
        ("measure s.toml --force --out out", "scenario.toml"),
    ] {
        let sandbox = with_scenario();
        sandbox.write(&format!("out/{name}"), "mine\n");
        assert_refused(&sandbox, command, &format!("{name}: smsched did not write"));
    }
}

#[test]
fn an_edited_answer_is_its_editors() {
    let sandbox = with_scenario();
    sandbox.text(TUNE);
    let tuned = sandbox.read("out/tuned.toml");
    for edited in [tuned.replace("5ms", "6ms"), tuned + "# mine\n"] {
        sandbox.write("out/tuned.toml", edited);
        assert_refused(&sandbox, TUNE, "tuned.toml");
    }
    sandbox.text(PREDICT);
    let edited = sandbox.read("out/scenario.toml").replace("5ms", "6ms");
    sandbox.write("out/scenario.toml", &edited);
    sandbox.run(PREDICT).success();
    assert_eq!(sandbox.read("out/scenario.toml"), edited);
}

#[test]
fn a_prediction_leaves_nothing_of_the_last_one_but_keeps_the_rest() {
    let sandbox = with_scenario();
    sandbox.text("predict other.toml --out out");
    sandbox.text(OCCUPANCY);
    let copy = sandbox.path("out/sms-before.png");
    fs::copy(sandbox.path("out/sms-other.png"), copy).unwrap();
    sandbox.write("out/latency-notes.png", "mine");
    sandbox.text(PREDICT);
    let mut charts = sandbox.list("out");
    charts.retain(|name| name.ends_with(".png") && !name.ends_with("-t.png"));
    assert_eq!(
        charts,
        ["latency-notes.png", "occupancy.png", "sms-before.png"]
    );
}

#[test]
fn a_forced_prediction_leaves_nothing_of_another_scenarios_measurement() {
    let (sandbox, fresh) = (with_scenario(), with_scenario());
    let other = smsched_sim::Scenario::parse(&sandbox.read("other.toml")).unwrap();
    sandbox.write("out/scenario.toml", other.to_toml());
    for name in ["jobs.csv", "repeat.jobs.csv", "repeat2.jobs.csv"] {
        sandbox.write(&format!("out/{name}"), "measured");
    }
    sandbox.text(&format!("{PREDICT} --force"));
    fresh.text(PREDICT);
    assert!(
        snapshot(&sandbox) == snapshot(&fresh),
        "{:?}",
        sandbox.list("out")
    );
}

#[test]
fn tune_and_validate_leave_nothing_of_their_last_answers() {
    let sandbox = with_scenario();
    sandbox.write(
        "gpu.toml",
        "version = 1\nname = 'mine'\nbase = 'h100-sxm'\n",
    );
    sandbox.write("late.toml", example_with("overrun", &[("1800ms", "60ms")]));
    sandbox.text("tune late.toml --device gpu.toml --only chunks --percentile 50 --out out");
    assert_eq!(sandbox.list("out").len(), 4);
    sandbox.text(TUNE);
    assert_eq!(sandbox.list("out"), ["remedies.png", "tuned.toml"]);

    let fresh = Sandbox::new();
    sandbox.text("validate --only urgent-chain --out report");
    for sandbox in [&sandbox, &fresh] {
        sandbox.text("validate --only priority-full --out report");
    }
    assert_eq!(sandbox.list("report"), fresh.list("report"));
}

#[test]
fn files_from_before_there_were_seals_are_still_known() {
    const PNG_END: usize = 12;
    let (sandbox, fresh) = (with_scenario(), with_scenario());
    for command in ["predict other.toml --out out", TUNE, VALIDATE] {
        sandbox.text(command);
    }
    let mut unsealed = 0;
    for (name, bytes) in snapshot(&sandbox) {
        let find = |mark: &[u8]| bytes.windows(mark.len()).rposition(|it| it == mark);
        let earlier = match (
            find(b"tEXtComment"),
            find(b"\n# smsched").or(find(b"\n<!--")),
        ) {
            (Some(at), _) => [&bytes[..at - 4], &bytes[bytes.len() - PNG_END..]].concat(),
            (_, Some(at)) => bytes[..at].to_vec(),
            _ => continue,
        };
        sandbox.write(&format!("out/{name}"), earlier);
        unsealed += 1;
    }
    assert!(unsealed >= 8, "{unsealed}");
    for command in [PREDICT, TUNE, VALIDATE] {
        sandbox.text(command);
        fresh.text(command);
    }
    assert!(
        snapshot(&sandbox) == snapshot(&fresh),
        "{:?}",
        sandbox.list("out")
    );
}

#[cfg(unix)]
#[test]
fn a_signal_during_the_writing_leaves_the_last_answer_whole() {
    use std::process::{Command, Stdio};
    use std::{thread, time::Duration};

    let succeeds = |command: &mut Command| assert!(command.status().unwrap().success());
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let sandbox = with_scenario();
        sandbox.text("predict other.toml --out out");
        let trace = sandbox.path("out/trace.json");
        fs::remove_file(&trace).unwrap();
        let before = snapshot(&sandbox);
        // A pipe with no reader holds the program at its last file.
        succeeds(Command::new("mkfifo").arg(&trace));
        let mut child = sandbox
            .command(PREDICT)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while !sandbox.list("out").iter().any(|name| name.starts_with('.')) {
            assert!(child.try_wait().unwrap().is_none());
            thread::sleep(Duration::from_millis(5));
        }
        succeeds(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
        assert_eq!(child.wait().unwrap().code(), Some(code));
        fs::remove_file(&trace).unwrap();
        assert!(snapshot(&sandbox) == before, "{:?}", sandbox.list("out"));
    }
}
