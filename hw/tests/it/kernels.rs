//! What blocks do, and what is recorded of them.

use std::collections::BTreeSet;

use smsched_sim::{Detail, Run, Time};

use crate::support::{assert_within, measure_with, median, one_job, spans};

fn launched(kernel: &str) -> Run {
    one_job(
        &format!("kernel.k = {{ {kernel} }}"),
        r#"{ launch = "k", stream = "a", repeat = 5 }"#,
    )
}

fn block_time(kernel: &str) -> f64 {
    median(
        launched(kernel)
            .operations
            .iter()
            .map(|launch| launch.mean_block),
    )
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_runs_between_its_call_and_its_jobs_end_on_one_clock() {
    let text = r#"task.main = { period = "200us", steps = [{ launch = "short", stream = "a" }] }"#;
    let run = measure_with(text, Detail::OPERATIONS);
    assert_eq!(
        (run.jobs.len(), run.operations.len(), run.blocks_run),
        (250, 250, 1000)
    );
    let launches = || {
        run.operations
            .iter()
            .map(|launch| (launch, launch.span.unwrap()))
    };
    let end_of = |job: u64| run.jobs[job as usize].end;
    assert!(
        launches().all(|(launch, (start, end))| launch.called < start && end < end_of(launch.job))
    );
    assert_within(
        "call",
        median(launches().map(|(it, _)| it.returned - it.called)),
        1.0..15.0,
    );
    assert_within(
        "call to start",
        median(launches().map(|(it, span)| span.0 - it.called)),
        2.0..20.0,
    );
    assert_within(
        "wake-up",
        median(launches().map(|(it, span)| end_of(it.job) - span.1)),
        1.0..8.0,
    );
    assert_within(
        "block",
        median(launches().map(|(it, _)| it.mean_block)),
        20.0..20.5,
    );
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_block_gets_the_registers_and_shared_memory_that_it_states() {
    let kinds = [
        (24, r#"block_time = "1us""#),
        (41, r#"block_time = "1us", shared_memory = "200KiB""#),
        (255, "fma_per_thread = 64"),
        (168, r#"read_per_block = "4KiB", carveout = 50"#),
        (96, r#"block_work = { bytes = "4KiB", round_trips = 1 }"#),
        (24, r#"time_alone = "9us", compute = 0.01, stalls = 2"#),
        (
            32,
            r#"time_alone = "9us", compute = 0.01, pipes.tensor = 1"#,
        ),
    ];
    for (registers, work) in kinds {
        let run = launched(&format!(
            "grid = 2, block = 96, registers = {registers}, {work}"
        ));
        assert_eq!(run.blocks.len(), 10);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn each_block_draws_its_time_from_the_kernels_distribution() {
    let distributions = [
        (r#"{ uniform = ["20us", "60us"] }"#, 11.5),
        (r#"{ normal = ["40us", "5us"] }"#, 5.0),
        (r#"{ lognormal = ["40us", "20us"] }"#, 20.0),
        (r#"{ samples = ["30us", "50us"] }"#, 10.0),
    ];
    for (distribution, expected) in distributions {
        let run = launched(&format!(
            "grid = 2000, block = 64, block_time = {distribution}"
        ));
        let times: Vec<_> = run
            .blocks
            .iter()
            .map(|it| (it.end - it.start).as_micros_f64())
            .collect();
        let mean = times.iter().sum::<f64>() / 10_000.0;
        let variance = times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / 10_000.0;
        assert_within(distribution, mean, 39.0..41.2);
        assert_within("deviation", variance.sqrt() / expected, 0.92..1.08);
        let changed = (0..2000).filter(|&at| (times[at] - times[at + 2000]).abs() > 1.0);
        assert!(changed.count() > 800, "each launch draws anew");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_with_stated_demands_takes_their_sum() {
    let time = |work: &str| {
        block_time(&format!(
            "grid = 16, block = 256, block_work = {{ {work} }}"
        ))
    };
    assert_within("fixed", time(r#"fixed = "20us""#), 20.0..22.0);
    assert_within("compute", time(r#"compute = "20us""#), 19.5..24.0);
    let narrow = time(r#"bytes = "160KiB", round_trips = 40"#);
    assert_within("40 round trips", narrow, 12.0..45.0);
    let wide = time(r#"bytes = "640KiB", round_trips = 40"#);
    assert_within("four loads in flight, against one", wide / narrow, 0.9..2.2);
    let all = time(r#"fixed = "20us", compute = "20us", bytes = "160KiB", round_trips = 40"#);
    assert_within(
        "all three, beyond the round trips",
        all - narrow,
        24.0..50.0,
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_with_a_stated_time_and_shares_takes_about_that_time() {
    for (compute, memory) in [(0.8, 0.05), (0.4, 0.4), (0.1, 0.8)] {
        let run = launched(&format!(
            r#"grid = 5280, block = 256, time_alone = "500us", compute = {compute}, memory = {memory}"#
        ));
        let (start, end) = run.operations[0].span.unwrap();
        assert_within("the kernel", (end - start).as_micros_f64(), 470.0..530.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_blocks_of_a_cluster_start_together_on_different_sms() {
    let kernel =
        r#"grid = 1024, block = 1024, cluster = 4, block_time = { uniform = ["20us", "60us"] }"#;
    let run = launched(kernel);
    let spread = |cluster: &[smsched_sim::Block]| {
        let starts = || cluster.iter().map(|block| block.start);
        starts().max().unwrap() - starts().min().unwrap()
    };
    assert_within(
        "starts in a cluster",
        median(run.blocks.chunks(4).map(spread)),
        0.0..0.5,
    );
    let sms: BTreeSet<_> = run.blocks[..4].iter().map(|block| block.sm).collect();
    assert_eq!(sms.len(), 4);
}

#[test]
#[ignore = "needs a GPU"]
fn a_dependent_launch_is_placed_early_and_works_after_the_kernel_before_it() {
    let chain = r#"{ launch = "long", stream = "a" }, { launch = "short", stream = "a", dependent = true }"#;
    for steps in [
        chain.into(),
        format!(r#"{{ stream = "b", graph = [{chain}] }}"#),
    ] {
        let spans = spans(&one_job("", &steps));
        assert_within(
            "placed before the end",
            spans[0].1 - spans[1].0,
            1000.0..2001.0,
        );
        assert_within("ended after the end", spans[1].1 - spans[0].1, 20.0..25.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn tallies_agree_with_blocks_and_each_is_recorded_only_as_long_as_asked() {
    let launch = r#"{ launch = "k", stream = "a" }"#;
    for step in [
        launch.into(),
        format!(r#"{{ stream = "a", graph = [{launch}] }}"#),
    ] {
        let text = format!(
            r#"kernel.k = {{ grid = 10001, block = 256, block_time = {{ uniform = ["5us", "15us"] }} }}
            task.main = {{ period = "10ms", steps = [{step}] }}"#
        );
        let run = measure_with(
            &text,
            Detail::until(Time::from_millis(35), Time::from_millis(15)),
        );
        assert_eq!(
            (run.jobs.len(), run.blocks.len(), run.blocks_run),
            (5, 20_002, 50_005)
        );
        let spans = spans(&run);
        assert_eq!(spans.len(), 4);
        for (job, (start, end)) in spans.iter().enumerate() {
            assert_within(
                "start in its job",
                start - job as f64 * 10_000.0,
                0.0..1500.0,
            );
            assert_within("span", end - start, 95.0..125.0);
        }
        for launch in run.operations.iter().filter(|it| it.kernel().is_some()) {
            assert_within("mean block", launch.mean_block.as_micros_f64(), 9.8..10.6);
        }
    }
}
