//! One trace of a whole program, frame by frame: `docs/programs/camera.cu` on an H200, before and
//! after its camera's stream was given priority.

use smsched_sim::Scenario;

use crate::support::{Sandbox, assert_has, assert_near, one_task};

const IMPORT: &str = "import --urgent camera.json.gz --job frame --background-job bulk";

fn captures() -> Sandbox {
    Sandbox::with(&["traces/captures", "cli/tests/cases"])
}

#[test]
fn inspect_gives_each_frame_and_blames_the_kernel_in_the_way() {
    let sandbox = captures();
    let found = sandbox.json("inspect camera.json.gz --job frame --out out");
    let jobs = found["jobs"].as_array().unwrap();
    let latencies = jobs.iter().map(|it| it["latency_ns"].as_u64().unwrap());
    assert_eq!(
        (jobs.len(), latencies.max()),
        (200, found["worst"]["latency_ns"].as_u64())
    );
    for job in [&found["typical"], &found["worst"]] {
        let parts = job["parts_ns"].as_object().unwrap().values();
        assert_near(
            &job["latency_ns"],
            parts.map(|it| it.as_f64().unwrap()).sum(),
            1e-5,
        );
        let cause = &job["causes"][0];
        assert_eq!(
            [&cause["part"], &cause["kernel"]],
            ["behind_another_kernel", "simulate"]
        );
    }
    assert_eq!(
        sandbox.list("out"),
        [
            "frame-typical.png",
            "frame-worst.png",
            "latency.png",
            "timeline.png"
        ]
    );
    assert_has(
        &sandbox.failure("inspect camera.json.gz --job frams", 2),
        "frame",
    );
}

#[test]
fn the_check_fails_before_the_fix_and_passes_after_it() {
    let (sandbox, check) = (captures(), "--job frame --deadline 1ms --check");
    sandbox
        .run(&format!("inspect camera.json.gz {check}"))
        .code(1);
    sandbox
        .run(&format!("inspect camera-fixed.json.gz {check}"))
        .code(0);
}

#[test]
fn the_frames_become_one_task_without_their_delays() {
    let sandbox = captures();
    let fit = &sandbox.json(&format!("{IMPORT} -o s.toml"))["fit"];
    assert!(
        fit["frames"] == 200 && fit["error"].as_f64().unwrap() < 0.1,
        "{fit}"
    );
    let mut scenario = Scenario::parse(&sandbox.read("s.toml")).unwrap();
    assert_eq!(scenario.tasks[0].period.unwrap().nanos(), 10_000_000);
    scenario.tasks.truncate(1);
    sandbox.write("alone.toml", scenario.to_toml());
    let alone = &sandbox.json("predict alone.toml")["tasks"]["urgent"]["latency_ns"]["p50"];
    assert!(alone.as_u64().unwrap() < 100_000, "{alone}");
}

#[test]
fn only_frames_of_the_same_program_correct_the_demands() {
    let sandbox = Sandbox::with(&["traces/pytorch/fitting-2", "traces/pytorch/together"]);
    let import = |together: &str| {
        sandbox.json(&format!(
            "import --urgent vit.json.gz --background fractal.json.gz --together {together}.json.gz --job frame -o s.toml --force"
        ))
    };
    assert!(import("vit-with-fractal")["fit"].is_object());
    let other = import("cloud-with-bodies");
    assert!(other["fit"].is_null());
    assert_has(&other["warnings"].to_string(), "nothing is fitted");
}

#[test]
fn another_way_to_share_changes_nothing_in_the_fit() {
    let sandbox = captures();
    let import = |flags: &str| {
        let fit = sandbox.json(&format!("{IMPORT} -o s.toml --force {flags}"))["fit"].take();
        (fit, Scenario::parse(&sandbox.read("s.toml")).unwrap())
    };
    let (plain, shared) = (import(""), import("--sharing mps --background-share 50%"));
    assert_eq!((plain.0, &plain.1.kernels), (shared.0, &shared.1.kernels));
    assert_eq!(shared.1.processes().all[1].sm_share, Some(50.0));
}

#[test]
fn the_fix_is_predicted_from_the_capture_before_it() {
    let sandbox = captures();
    sandbox.text(&format!("{IMPORT} --deadline 1ms -o s.toml"));
    sandbox.text("tune s.toml --only priority --out fix");
    for (scenario, code) in [("fix/tuned.toml", 0), ("s.toml", 1)] {
        let against = "camera-fixed.json.gz --job frame --tolerance 20%";
        sandbox
            .run(&format!("validate {scenario} {against}"))
            .code(code);
    }
}

#[test]
fn frames_from_another_gpu_or_program_than_the_predictions_get_a_warning() {
    let sandbox = captures();
    sandbox.text(&format!("{IMPORT} -o s.toml"));
    let warnings = |device: &str| {
        let against = "camera-fixed.json.gz --job frame --tolerance 1000%";
        sandbox.json(&format!("validate s.toml {against} --device {device}"))["warnings"].take()
    };
    assert_has(
        &warnings("gtx-1080-ti").to_string(),
        "recorded on NVIDIA H200",
    );
    assert_eq!(warnings("h200")[0].as_str(), None);
    sandbox.write("s.toml", one_task("period = '10ms'"));
    assert_has(&warnings("h200").to_string(), "may not be the same work");
}

#[test]
fn several_profiler_steps_are_never_one_job() {
    let import =
        "import --urgent training.json --urgent-streams 40 --background-streams 7 -o s.toml";
    assert_has(
        &captures().json(import)["warnings"].to_string(),
        "it has 3 iterations",
    );
}

#[test]
fn the_check_fails_on_too_few_frames() {
    let check = "inspect camera-fixed.json.gz --job frame --deadline 1ms --check --percentile 99.9";
    assert_has(&captures().failure(check, 1), "too few frames");
    let answer = captures().json(&check.replace(" --check", ""));
    assert_eq!(answer["too_few_jobs"], true);
}

#[test]
fn a_trace_that_becomes_one_job_names_the_ranges_that_could_be_its_jobs() {
    let answer = captures().json("import --urgent camera.json.gz --to 100ms -o s.toml");
    assert_has(&answer["warnings"].to_string(), "`frame` is one");
}

#[test]
fn a_trace_in_place_of_a_scenario_is_pointed_to_its_flag() {
    assert_has(
        &captures().failure("predict camera.json.gz", 2),
        "`--urgent`",
    );
}

#[test]
fn a_joint_trace_with_another_background_is_not_fitted_to() {
    let sandbox = Sandbox::with(&["traces/pytorch/fitting-2", "traces/pytorch/together"]);
    let answer = sandbox.json(
        "import --urgent vit.json.gz --background digest.json.gz --together vit-with-fractal.json.gz --job frame -o s.toml",
    );
    assert!(answer["fit"].is_null());
    assert_has(
        &answer["warnings"].to_string(),
        "lacks most kernels of digest",
    );
}

#[test]
fn a_scenario_can_be_imported_to_standard_output() {
    let sandbox = captures();
    let printed = sandbox.text("import --urgent eager.json -o -");
    assert_eq!(Scenario::parse(&printed).unwrap().tasks[0].name, "urgent");
    assert!(!sandbox.path("-").exists());
}

#[test]
fn a_deadline_with_traces_is_the_urgent_works_alone() {
    let sandbox = captures();
    let answer = sandbox.json(
        "predict --urgent camera.json.gz --job frame --background camera-fixed.json.gz --background-job frame --duration 100ms --deadline 1ms",
    );
    assert_eq!(answer["tasks"]["urgent"]["deadline_ns"], 1_000_000);
    assert!(answer["tasks"]["background"]["deadline_ns"].is_null());
}
