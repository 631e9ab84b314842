//! Short contending blocks on neighbouring SMs share a draw, unless `exact` turns that off.

use smsched_sim::{Device, Options, Scenario, Time, simulate};

/// The urgent task's p50 and p90, and the mean of the bulk work's jobs.
fn figures(bulk: &str, urgent: &str, exact: bool) -> [Time; 3] {
    let text = format!(
        r#"device = "h100-sxm"
        duration = "160ms"
        kernel.bulk = {{ block = 128, {bulk} }}
        kernel.urgent = {{ block = 256, {urgent} }}
        stream = {{ low = {{}}, high = {{ priority = "high" }} }}
        task.control = {{ period = "500us", jitter = "100us", steps = [{{ launch = "urgent", stream = "high", repeat = 6 }}] }}
        task.background.steps = [{{ launch = "bulk", stream = "low", repeat = 4 }}]"#
    );
    let scenario = Scenario::parse(&text).unwrap();
    let mut options = Options::default();
    options.exact = exact;
    let device = Device::built_in(&scenario.device).unwrap();
    let run = simulate(&scenario, &device, &options).unwrap().run;
    let [control, background] = [0, 1].map(|task| run.summary(&scenario, task).latency);
    [
        control.percentile(50.0),
        control.percentile(90.0),
        background.mean(),
    ]
}

#[test]
fn blocks_with_a_tile_fewer_free_their_sms_as_early_as_the_exact_ones() {
    let persistent = r#"grid = 132, shared_memory = "200KiB", time_alone = "400us", compute = 0.9, memory = 0.3, tiles = 500"#;
    let urgent = r#"grid = 16, shared_memory = "100KiB", read_per_block = "16KiB""#;
    let [grouped, exact] = [false, true].map(|exact| figures(persistent, urgent, exact)[0]);
    assert!(
        (grouped.ratio(exact) - 1.0).abs() < 0.1,
        "{grouped} for {exact}"
    );
}

#[test]
fn grouped_blocks_give_latencies_within_a_tenth_of_the_exact_ones() {
    let streaming =
        r#"grid = 65536, time_alone = "180us", compute = 0.15, memory = 0.9, round_trips = 1"#;
    let bulks = [
        streaming,
        r#"grid = 20000, read_per_block = "32KiB""#,
        "grid = 20000, fma_per_thread = 2048",
    ];
    let urgents = [
        "grid = 16, fma_per_thread = 4096",
        r#"grid = 200, read_per_block = "16KiB""#,
    ];
    for (bulk, urgent) in bulks
        .into_iter()
        .flat_map(|bulk| urgents.map(|urgent| (bulk, urgent)))
    {
        let [grouped, exact] = [false, true].map(|exact| figures(bulk, urgent, exact));
        assert_ne!(grouped, exact, "nothing was grouped in {bulk}");
        let errors = [0, 1, 2].map(|figure| grouped[figure].ratio(exact[figure]) - 1.0);
        println!("{bulk} beside {urgent}: {errors:.3?}");
        assert!(
            errors.iter().all(|error| error.abs() < 0.1),
            "{bulk} beside {urgent}: {errors:?}"
        );
    }
}

#[test]
fn a_wave_of_uneven_blocks_waits_for_its_unluckiest_sm_as_the_exact_one_does() {
    let scenario = Scenario::parse(
        r#"device = "h100-sxm"
        duration = "20ms"
        kernel.chunk = { grid = 1056, block = 256, stalls = 3, uneven = 0.75, block_work.compute = "17us" }
        stream.low = {}
        task.background.steps = [{ launch = "chunk", stream = "low" }]"#,
    )
    .unwrap();
    let device = Device::built_in(&scenario.device).unwrap();
    let [grouped, exact] = [false, true].map(|exact| {
        let mut options = Options::default();
        options.exact = exact;
        let run = simulate(&scenario, &device, &options).unwrap().run;
        run.summary(&scenario, 0).latency.mean()
    });
    assert!(grouped.ratio(exact) > 0.96, "{grouped} for {exact}");
}
