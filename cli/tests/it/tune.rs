//! `smsched tune`: its answers to the situations that users bring, its flags and its files.

use std::fs;
use std::path::Path;

use serde_json::Value;
use smsched_sim::walk::{self, Written};
use smsched_sim::{PartitionSize, Scenario, Step};

use crate::support::{Sandbox, assert_has, example_with, one_task};

/// What `tune` prints under `--json`, where it exits with `code`.
fn answer(sandbox: &Sandbox, arguments: &str, code: i32) -> Value {
    let done = sandbox.run(&format!("tune {arguments} --json")).code(code);
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

#[track_caller]
fn option<'a>(answer: &'a Value, remedy: &str) -> &'a Value {
    let options = answer["options"].as_array().unwrap();
    let found = options.iter().find(|it| it["remedy"] == remedy);
    found.unwrap_or_else(|| panic!("no option {remedy} in {answer:#}"))
}

#[track_caller]
fn why_unavailable<'a>(answer: &'a Value, remedy: &str) -> &'a str {
    let unavailable = answer["unavailable"].as_array().unwrap();
    let found = unavailable.iter().find(|it| it["remedy"] == remedy);
    let found = found.unwrap_or_else(|| panic!("{remedy} is available in {answer:#}"));
    found["reason"].as_str().unwrap()
}

fn kept(option: &Value) -> f64 {
    option["background_throughput"].as_f64().unwrap()
}

fn tuned(sandbox: &Sandbox) -> Scenario {
    Scenario::parse(&sandbox.read("out/tuned.toml")).unwrap()
}

const OVERRUN: &str = "--example overrun --duration 600ms";

#[test]
fn an_overrunning_loop_gets_the_cost_of_chunking_and_of_reserving() {
    let sandbox = Sandbox::new();
    let answer = answer(
        &sandbox,
        &format!("{OVERRUN} --only chunks,partition --out out"),
        0,
    );
    let (chunks, partition) = (option(&answer, "chunks"), option(&answer, "partition"));
    // Two streams fill the 1,056 slots with 528 blocks each.
    let size = chunks["chunk_size"].as_u64().unwrap();
    assert!((500..528).contains(&size), "{size}");
    assert_has(
        chunks["code"].as_str().unwrap(),
        &format!("first += {size}"),
    );
    assert_eq!(partition["change"], "8 of 132 SMs reserved");
    for option in [chunks, partition] {
        assert_eq!(option["meets_goal"], true);
        assert!((0.92..0.96).contains(&kept(option)), "{option:#}");
    }
    assert_eq!(
        sandbox.list("out"),
        ["chunks.png", "remedies.png", "tuned.toml"]
    );
    sandbox.run("predict out/tuned.toml --check").success();
}

#[test]
fn a_card_that_cannot_partition_gets_the_best_remedy_that_it_allows() {
    let sandbox = Sandbox::new();
    let profile = "version = 1\nname = \"old-driver\"\nbase = \"gtx-1080-ti\"\n[gpu]\npartitions = \"none\"\n";
    sandbox.write("old.toml", profile);
    let answer = answer(
        &sandbox,
        "--example older-gpu --duration 1s --device old.toml --out out",
        0,
    );
    assert_has(why_unavailable(&answer, "partition"), "no green contexts");
    assert_has(
        why_unavailable(&answer, "dependent-launch"),
        "compute capability 9.0",
    );
    assert_eq!(option(&answer, "chunks")["meets_goal"], true);
    assert!(kept(&answer["options"][0]) > 0.9, "{answer:#}");
    // The answer brings the user's profile along.
    sandbox.run("predict out/tuned.toml --check").success();
}

#[test]
fn a_displaced_persistent_gemm_gets_a_grid_that_leaves_those_sms_out() {
    let sandbox = Sandbox::new();
    let answer = answer(&sandbox, "--example persistent-gemm --out out", 0);
    let best = &answer["options"][0];
    assert_eq!(best["remedy"], "grid-cap", "{answer:#}");
    assert_eq!(tuned(&sandbox).kernels[0].grid, 132 - 13);
    let p50 = |option: &Value| option["tasks"]["multiply"]["p50_ns"].as_f64().unwrap() / 1e6;
    assert!((1.1..1.15).contains(&p50(best)), "{best:#}");
    assert!((2.0..2.1).contains(&p50(&answer["untuned"])));
}

#[test]
fn kernels_kept_apart_by_the_carve_out_get_the_attribute() {
    let text = Sandbox::new().text("tune --example carve-out --duration 1s");
    assert_has(&text, "Recommended: `bulk` prefers a carve-out of");
    assert_has(
        &text,
        "cudaFuncSetAttribute(bulk, cudaFuncAttributePreferredSharedMemoryCarveout, ",
    );
}

#[test]
fn chunks_come_with_a_carve_out_where_they_fail_alone() {
    let sandbox = Sandbox::new();
    let edit = ("block = 128", "block = 128\nshared_memory = \"16KiB\"");
    sandbox.write("s.toml", example_with("overrun", &[edit]));
    let answer = answer(
        &sandbox,
        "s.toml --duration 600ms --only chunks,carveout",
        0,
    );
    assert_eq!(answer["options"][0]["remedy"], "carveout+chunks");
    assert_eq!(option(&answer, "carveout")["meets_goal"], false);
    let alone = option(&answer, "chunks");
    assert!(
        alone["meets_goal"] == false || kept(alone) < 0.85,
        "{alone:#}"
    );
}

#[test]
fn a_partition_has_a_size_that_the_driver_grants() {
    let sandbox = Sandbox::new();
    // Its blocks take an SM each, so it would need 12 of them.
    let edits = [
        ("grid = 8\n", "grid = 12\nshared_memory = \"200KiB\"\n"),
        ("\"20us\"", "\"120us\""),
        ("\"150us\"", "\"220us\""),
    ];
    sandbox.write("s.toml", example_with("partition-size", &edits));
    let answer = answer(
        &sandbox,
        "s.toml --duration 600ms --only partition --out out",
        0,
    );
    let sizes = Vec::from_iter(tuned(&sandbox).partitions.iter().map(|it| it.size));
    assert_eq!(sizes, [PartitionSize::Sms(16), PartitionSize::Rest]);
    assert_has(
        answer["options"][0]["code"].as_str().unwrap(),
        "&part[1], 0, 16);",
    );

    sandbox.write(
        "s.toml",
        example_with("partition-size", &[("sms = 4", "sms = 130")]),
    );
    assert_has(
        &sandbox.failure("tune s.toml", 2),
        "8 to 128 SMs, in steps of 8",
    );
}

#[test]
fn a_vendors_kernel_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    let answer = answer(
        &sandbox,
        "--example vendor-kernel --duration 1s --out out",
        0,
    );
    for remedy in ["chunks", "shorter-blocks", "grid-cap", "occupancy-cap"] {
        assert_has(why_unavailable(&answer, remedy), "`changeable = false`");
    }
    assert_eq!(answer["options"][0]["remedy"], "partition");
    let before = Scenario::parse(&example_with("vendor-kernel", &[])).unwrap();
    assert_eq!(tuned(&sandbox).kernels, before.kernels);
}

#[test]
fn imported_pytorch_work_gets_a_partition_and_keeps_its_kernels() {
    let sandbox = Sandbox::new();
    for name in ["resnet18.json.gz", "elementwise.json.gz"] {
        let trace = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../traces/pytorch")
            .join(name);
        sandbox.write(name, fs::read(trace).unwrap());
    }
    sandbox.text("import --urgent resnet18.json.gz --background elementwise.json.gz --period 3ms --deadline 1.2ms --duration 18ms -o s.toml");
    let answer = answer(&sandbox, "s.toml --out out", 0);
    assert_eq!(answer["options"][0]["remedy"], "partition");
    assert_has(why_unavailable(&answer, "chunks"), "`changeable = false`");
    assert_has(&answer["notes"].to_string(), "demands are inferred");
    assert_eq!(
        tuned(&sandbox).kernels,
        Scenario::parse(&sandbox.read("s.toml")).unwrap().kernels
    );
}

#[test]
fn reserving_sms_is_not_advised_against_a_want_of_bandwidth() {
    let notes = |flags: &str, code| {
        let flags = format!("--example memory-bandwidth --duration 200ms --only partition {flags}");
        answer(&Sandbox::new(), &flags, code)["notes"].to_string()
    };
    assert_has(&notes("--deadline 280us", 1), "Reserving SMs won't help");
    // The 12 SMs that are left cannot draw the whole bandwidth.
    assert_has(&notes("", 0), "only by starving the bulk work");
}

#[test]
fn latency_from_the_host_gets_a_change_on_the_host() {
    let sandbox = Sandbox::new();
    for (example, code) in [
        ("blocking-sync --margin 10%", "cudaDeviceScheduleSpin"),
        ("driver-lock", "cudaGraphLaunch"),
    ] {
        assert_has(
            &sandbox.text(&format!("tune --example {example} --duration 400ms")),
            code,
        );
    }
}

#[test]
fn an_impossible_goal_gets_the_closest_option_and_the_reason() {
    let sandbox = Sandbox::new();
    let answer = answer(
        &sandbox,
        &format!("{OVERRUN} --only partition --deadline 1ms"),
        1,
    );
    assert_eq!(answer["feasible"], false);
    assert_eq!(answer["options"][0]["remedy"], "partition");
    assert_has(
        answer["notes"][0].as_str().unwrap(),
        "too slow even on an idle GPU",
    );
}

#[test]
fn the_goal_can_be_changed() {
    let sandbox = Sandbox::new();
    let verdict = |flags: &str, code| {
        let answer = answer(
            &sandbox,
            &format!("{OVERRUN} --only partition {flags}"),
            code,
        );
        answer["options"][0]["verdict"].clone()
    };
    assert_eq!(verdict("--max-loss 2%", 1), "too costly");
    // Half of the jobs take under 1.45 ms, of which 1.2 ms are blocks and host steps.
    assert_eq!(
        verdict("--percentile 50 --deadline control=1.46ms", 1),
        "no margin"
    );
    assert_eq!(verdict("--percentile 50 --deadline 1.52ms", 0), "likely");
    assert_eq!(
        verdict("--percentile 50 --deadline 1.52ms --margin 0", 1),
        "fragile"
    );
    assert_eq!(
        verdict("--percentile 50 --deadline 1.65ms --margin 0", 0),
        "meets"
    );
    let untouched = answer(&sandbox, &format!("{OVERRUN} --deadline 6ms"), 0);
    assert_eq!(untouched["options"][0]["remedy"], "none");
}

#[test]
fn the_answer_is_the_same_on_any_number_of_cores() {
    let on = |cores: &str| {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("tune {OVERRUN} --only chunks,grid-cap --json"));
        let done = command.env("RAYON_NUM_THREADS", cores).output().unwrap();
        assert!(done.status.success());
        done.stdout
    };
    assert_eq!(on("1"), on("5"));
}

#[test]
fn bad_requests_name_their_cause() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("--example overrun --only chunk", "did you mean `chunks`?"),
        ("--example overrun --max-loss 0.05", "such as `5%`"),
        (
            "--example overrun --deadline contrl=1ms",
            "background1, control",
        ),
        ("--example overrun --deadline 0ms", "above zero"),
        ("--example tiny-kernels", "--deadline TIME"),
    ] {
        assert_has(&sandbox.failure(&format!("tune {arguments}"), 2), cause);
    }
}

#[test]
fn the_answer_never_replaces_the_question() {
    let (sandbox, text) = (Sandbox::new(), example_with("overrun", &[]));
    sandbox.write("out/tuned.toml", &text);
    assert_has(
        &sandbox.failure("tune out/tuned.toml --out out", 2),
        "another folder",
    );
    assert_eq!(
        fs::read_to_string(sandbox.path("out/tuned.toml")).unwrap(),
        text
    );
}

#[test]
fn verifying_without_a_gpu_fails_before_anything_is_written() {
    let sandbox = Sandbox::new();
    for arguments in ["tune", "sweep --vary chunks --values 500"] {
        let mut command = sandbox.command(&format!("{arguments} {OVERRUN} --verify --out out"));
        let done = command.env("CUDA_VISIBLE_DEVICES", "-1").output().unwrap();
        assert_eq!(done.status.code(), Some(3));
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
#[ignore = "needs an idle H100"]
fn a_verified_fix_meets_its_deadline_on_the_gpu() {
    let answer = answer(&Sandbox::new(), "--example overrun --verify=1", 0);
    let measured = |option: &Value| option["measured"]["p99_ns"].as_u64().unwrap();
    assert!(measured(&answer["untuned"]) > 2_000_000);
    assert!(measured(&answer["options"][0]) <= 2_000_000);
}

const LOADER: &str = r#"
device = "h100-sxm"
duration = "1s"
kernel.k = { grid = 8, block = 128, block_time = "20us" }
stream = { bulk = {}, urgent = { priority = "high" } }
task.loader.steps = [{ copy = "250MiB", direction = "to_device", stream = "bulk" }]
[task.control]
period = "8ms"
jitter = "3ms"
deadline = "1ms"
steps = [{ copy = "1MiB", direction = "to_device", stream = "urgent" }, { launch = "k", stream = "urgent" }]
"#;

#[test]
fn a_bulk_copy_that_holds_the_engine_goes_in_pieces() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", LOADER);
    let best = &sandbox.json("tune s.toml --out out")["options"][0];
    assert_has(&best["change"].to_string(), "bulk copies in pieces of");
    assert!((0.9..1.0).contains(&kept(best)), "{best}");
    let copied = |step: Written| match step.step {
        Step::Copy(copy) => copy.bytes * step.times,
        _ => 0,
    };
    let tuned = tuned(&sandbox);
    let loader = &tuned.tasks[tuned.task_named("loader").unwrap()];
    assert_eq!(
        walk::written(&loader.steps).map(copied).sum::<u64>(),
        250 << 20
    );

    let small = LOADER.replace("{ copy = \"250MiB\"", "{ repeat = 400, copy = \"512KiB\"");
    sandbox.write("s.toml", format!("host.sync = 'blocking'{small}"));
    let best = &sandbox.json("tune s.toml")["options"][0];
    assert_eq!(
        best["change"],
        "spinning waits; bulk copies in pieces of 1 MiB"
    );

    sandbox.write("s.toml", LOADER.replacen("to_device", "to_host", 1));
    assert_eq!(sandbox.json("tune s.toml")["options"][0]["remedy"], "none");
}

#[test]
fn a_change_that_gains_nothing_is_not_recommended() {
    let sandbox = Sandbox::new();
    let apart = LOADER.replacen("to_device", "to_host", 1);
    sandbox.write("s.toml", apart.replace("20us", "5ms"));
    let answer = sandbox.json("tune s.toml --deadline 5.4ms --only host");
    let best = &answer["options"][0];
    assert_eq!(
        [&best["remedy"], &best["verdict"]],
        ["none", "likely"],
        "{answer}"
    );
}

#[test]
fn too_few_jobs_make_nothing_sure() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("period = '5ms'\ndeadline = '4ms'"));
    for (duration, verdict) in [("20ms", "likely"), ("1s", "meets")] {
        let answer = sandbox.json(&format!("tune s.toml --duration {duration}"));
        assert_eq!(answer["options"][0]["verdict"], verdict);
    }
}

#[test]
fn a_task_that_drops_jobs_by_itself_is_told_of_its_period() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        one_task("period = '900us'\ndeadline = '1s'\nlate = 'drop'"),
    );
    let notes = &answer(&sandbox, "s.toml", 1)["notes"];
    assert_has(&notes.to_string(), "cannot keep up with its period");
}
