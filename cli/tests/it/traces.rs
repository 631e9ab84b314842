//! `inspect` and `import`.

use crate::support::{Sandbox, assert_has};

const TRACE: &str = "\
Start (us),Duration (us),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (B),DymSMem (B),Device,Ctx,Strm,Name
100,500,4224,1,1,256,1,1,32,0,0,NVIDIA H100 80GB HBM3 (0),1,7,bulk(float*)
650,20,8,1,1,128,1,1,40,1024,0,NVIDIA H100 80GB HBM3 (0),1,13,control(float*)
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", TRACE);
    sandbox
}

#[test]
fn inspect_prints_a_summary_and_draws_the_timeline() {
    let sandbox = sandbox();
    assert_has(
        &sandbox.text("inspect trace.csv --out out"),
        "the host, which had not issued it yet",
    );
    assert_eq!(sandbox.list("out"), ["timeline.png"]);
    let answer = sandbox.json("inspect trace.csv --streams 13");
    assert_eq!(
        [
            &answer["kernels"],
            &answer["kernel_time_ns"],
            &answer["first_kernel"]["registers"]
        ],
        [1, 20_000, 40]
    );
    assert_has(
        &sandbox.failure("inspect out/timeline.png", 2),
        "smsched capture",
    );
}

#[test]
fn an_imported_pair_is_predicted_slower_than_the_urgent_work_alone() {
    let sandbox = sandbox();
    let median = |flags: &str| {
        sandbox.text(&format!("import --urgent trace.csv {flags} --period 2ms --jitter 1ms --duration 40ms -o s.toml --force"));
        sandbox.json("predict s.toml")["tasks"]["urgent"]["latency_ns"]["p50"]
            .as_u64()
            .unwrap()
    };
    assert!(median("--background-streams 7") > median("--urgent-streams 13") + 10_000);
}

#[test]
fn import_replaces_no_scenario_unasked_and_no_trace_at_all() {
    let sandbox = sandbox();
    sandbox.write("mine.toml", "edited");
    assert_has(
        &sandbox.failure("import --urgent trace.csv -o mine.toml", 2),
        "--force",
    );
    assert_has(
        &sandbox.failure("import --urgent trace.csv -o ./trace.csv --force", 2),
        "one of the inputs",
    );
    assert_eq!(
        [sandbox.read("mine.toml"), sandbox.read("trace.csv")],
        ["edited", TRACE]
    );
}

#[test]
fn a_profiles_path_still_holds_from_the_scenarios_folder() {
    let sandbox = sandbox();
    let profile = smsched_sim::Device::built_in("h200").unwrap().to_toml();
    sandbox.write("gpu.toml", profile).write("deep/keep", "");
    sandbox.text("import --urgent trace.csv --device gpu.toml --duration 1ms -o deep/s.toml");
    sandbox.run("predict deep/s.toml").success();
}

#[test]
fn predict_takes_traces_as_import_does() {
    let sandbox = sandbox();
    let flags =
        "--urgent trace.csv --background trace.csv --period 3ms --jitter 1ms --duration 30ms";
    sandbox.text(&format!("import {flags} -o s.toml"));
    assert_eq!(
        sandbox.json(&format!("predict {flags}"))["tasks"],
        sandbox.json("predict s.toml")["tasks"]
    );
}

#[test]
fn a_time_alone_takes_the_profilers_share_out_of_the_hosts_gaps() {
    let sandbox = Sandbox::new();
    let eager = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../traces/pytorch/mlp-eager.json.gz"
    );
    sandbox.write("eager.json.gz", std::fs::read(eager).unwrap());
    let median = |flags: &str| {
        let answer = sandbox.json(&format!(
            "predict --urgent eager.json.gz --period 5ms --duration 200ms {flags}"
        ));
        answer["tasks"]["urgent"]["latency_ns"]["p50"]
            .as_f64()
            .unwrap()
    };
    let wanted = (0.8 * median("")).round();
    let fitted = median(&format!("--time-alone {wanted}ns"));
    assert!(
        (fitted / wanted - 1.0).abs() < 0.05,
        "{fitted} for {wanted}"
    );
}
