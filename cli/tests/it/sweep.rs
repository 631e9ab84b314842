//! `smsched sweep`.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, example_with, one_task};

fn column(answer: &Value, name: &str) -> Vec<f64> {
    let points = answer["points"].as_array().unwrap();
    points.iter().map(|it| it[name].as_f64().unwrap()).collect()
}

#[test]
fn a_sweep_of_the_chunk_size_shows_the_cliff() {
    let sandbox = Sandbox::new();
    let answer = sandbox.json("sweep --example overrun --duration 300ms --vary chunks --values 520,528 --percentile 90 --out out");
    let latency = column(&answer, "latency_ns");
    assert!(latency[0] < 2e6 && latency[1] > 3e6, "{latency:?}");
    assert_eq!(sandbox.list("out"), ["sweep.csv", "sweep.png"]);
    let csv = sandbox.read("out/sweep.csv");
    assert_eq!(csv.lines().count(), 1 + 2 * 3);
    assert_has(&csv, &format!("\n528,model,control,50,50,{},", latency[1]));
}

#[test]
fn any_number_of_the_file_can_be_varied() {
    let sandbox = Sandbox::new();
    let sweep = |what: &str| {
        sandbox.json(&format!(
            "sweep --example wrong-priority --duration 200ms --percentile 50 --vary {what}"
        ))
    };
    let times = sweep("kernel.bulk.block_time --from 25us --to 100us --points 3 --log");
    assert_eq!(column(&times, "value"), [25e3, 50e3, 100e3]);
    let rates = column(&times, "background_throughput");
    assert!(rates[0] > 3.5 && rates[2] == 1.0, "{rates:?}");
    let latency = column(&sweep("stream.urgent.priority --values -1,0"), "latency_ns");
    assert!(latency[0] * 2.0 < latency[1], "{latency:?}");
    let rates = column(
        &sweep("task.background.steps.0.repeat --values 4"),
        "background_throughput",
    );
    assert!((rates[0] - 2.0).abs() < 0.05, "{rates:?}");
}

#[test]
fn a_share_of_the_sms_is_varied_in_percent_where_the_file_states_none() {
    let sandbox = Sandbox::new();
    let edit = ("\"time-slicing\"", "\"mps\"");
    sandbox.write("s.toml", example_with("two-processes", &[edit]));
    let sweep = "sweep s.toml --duration 300ms --values 25%,50% --vary process";
    let answer = sandbox.json(&format!("{sweep}.trainer.sm_share"));
    assert_eq!(column(&answer, "value"), [25.0, 50.0]);
    let rates = column(&answer, "background_throughput");
    assert!((1.8..2.2).contains(&(rates[1] / rates[0])), "{rates:?}");
    let misspelt = sandbox.failure(&format!("{sweep}.trainr.sm_share"), 2);
    assert_has(&misspelt, "`trainer`");
}

#[test]
fn a_name_stays_text_and_a_measured_sweep_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        example_with("carve-out", &[("task.control", "task.\"=1,2\"")]),
    );
    let sweep = "sweep s.toml --duration 60ms --vary kernel.bulk.carveout --values 100 --out out";
    sandbox.text(sweep);
    let csv = sandbox.read("out/sweep.csv");
    assert_has(&csv, "100,model,\"'=1,2\",");
    sandbox.write("out/sweep.csv", csv.replace("model", "gpu"));
    assert_has(&sandbox.failure(sweep, 2), "--force");
    sandbox.text(&format!("{sweep} --force"));
}

#[test]
fn bad_requests_name_their_cause() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("kernel.bulc.grid --values 1", "did you mean `bulk`?"),
        ("kernel.bulk.gird --values 1", "`grid`"),
        ("kernel.bulk.block --values 256,2048", "with the value 2048"),
        ("chunks --values 0", "a whole number from 1"),
        ("chunks.urgent --values 4", "no bulk kernel `urgent`"),
        ("priority --values 1", "stream.NAME.priority"),
        ("partition --values 200", "cannot grant 200 SMs"),
        (
            "occupancy-cap --values 1 --device gtx-1080-ti",
            "an SM holds more than 1 of `bulk`",
        ),
        ("chunks --from 1 --to 5us", "not of one kind"),
        ("chunks --values many", "no number, time or size"),
    ] {
        let arguments = format!("sweep --example overrun --vary {arguments}");
        assert_has(&sandbox.failure(&arguments, 2), cause);
    }
}

#[test]
fn a_partition_is_refused_where_it_would_end_the_default_streams_order() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "device = 'h100-sxm'\nduration = '50ms'\n\
         stream = { legacy.kind = 'default', low.kind = 'blocking', own = {} }\n\
         kernel.u = { grid = 8, block = 128, block_time = '50us' }\n\
         kernel.long = { grid = 4, block = 256, block_time = '2ms' }\n\
         task.bulk.steps = [{ launch = 'long', stream = 'legacy' }, { launch = 'long', stream = 'low' }]\n\
         task.fast = { period = '3ms', deadline = '1ms', steps = [{ launch = 'u', stream = 'own' }] }",
    );
    let error = sandbox.failure("sweep s.toml --vary partition --values 8", 2);
    assert_has(&error, "order them with events first");
}

#[test]
fn with_no_deadline_every_row_is_of_the_periodic_task_and_one_can_be_given() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "device = 'h100-sxm'\nduration = '20ms'\nstream = { a = {}, b = {} }\n\
         kernel.short = { grid = 1, block = 32, block_time = '100us' }\n\
         kernel.k = { grid = 1, block = 32, block_time = '1ms' }\n\
         task.bulk.steps = [{ launch = 'short', stream = 'a' }]\n\
         task.frame = { period = '2ms', steps = [{ launch = 'k', stream = 'b' }] }",
    );
    let sweep = "sweep s.toml --vary task.frame.period --values 2ms,10ms";
    let found = sandbox.json(&format!("{sweep} --deadline 3ms"));
    assert_eq!(
        found["points"][0]["tasks"]["frame"]["deadline_ns"],
        3_000_000
    );
    let found = sandbox.json(sweep);
    for point in found["points"].as_array().unwrap() {
        assert_eq!(point["task"], "frame");
        assert!(point["background_throughput"].as_f64().unwrap() > 0.95);
    }
    assert_has(&found["warnings"].to_string(), "too few jobs (2)");
}

#[test]
fn a_chunk_size_above_every_launch_is_said_to_change_nothing() {
    let sweep = "sweep --example overrun --duration 50ms --vary chunks --values";
    let warnings = |values: &str| {
        let answer = Sandbox::new().json(&format!("{sweep} {values}"));
        answer["warnings"].to_string()
    };
    assert_has(
        &warnings("500,900000"),
        "with 900000 the scenario is as it was",
    );
    assert!(!warnings("500").contains("as it was"));
}

#[test]
fn a_backlog_is_a_miss_in_the_json_and_the_csv_too() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", one_task("period = '2ms'\ndeadline = '50ms'"));
    let swept = sandbox.json("sweep s.toml --vary task.t.period --values 950us,2ms --out out");
    let verdicts = [0, 1].map(|it| &swept["points"][it]["verdict"]);
    assert_eq!(verdicts, ["missed", "met"]);
    assert_has(&sandbox.read("out/sweep.csv"), ",missed\n");
}
