//! The first release's own scenarios, profiles and recordings still open. `.ci/released` packs them.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::support::Sandbox;

fn release() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("release.tar.gz", include_bytes!("released.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["-xzf", "release.tar.gz"])
        .current_dir(sandbox.path(""));
    tar.assert().success();
    sandbox
}

#[test]
fn its_scenarios_run() {
    let sandbox = release();
    let names = sandbox.list("cli/scenarios");
    assert_eq!(names.len(), 15);
    for name in names {
        let answer = sandbox.json(&format!("predict cli/scenarios/{name} --duration 20ms"));
        assert!(answer["blocks"].as_u64().unwrap() > 0, "{name}");
    }
}

#[test]
fn its_profiles_run_a_scenario() {
    let sandbox = release();
    let names = sandbox.list("sim/profiles");
    assert_eq!(names.len(), 12);
    for name in names {
        let flags = format!("--device sim/profiles/{name} --duration 20ms");
        let answer = sandbox.json(&format!("predict cli/scenarios/older-gpu.toml {flags}"));
        assert_eq!(
            answer["device"]["name"].as_str(),
            name.strip_suffix(".toml")
        );
        assert!(answer["blocks"].as_u64().unwrap() > 0, "{name}");
    }
}

#[test]
fn its_recordings_are_read_and_the_model_holds_on_them() {
    let answer = release().json("validate validation/recordings");
    let suites = answer["suites"].as_array().unwrap();
    let names = Vec::from_iter(suites.iter().map(|suite| &suite["scenarios"][0]["name"]));
    assert_eq!(
        names,
        [
            "contention-011",
            "priority-full",
            "overrun",
            "copy-beside-kernel"
        ]
    );
}
