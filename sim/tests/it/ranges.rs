//! What widens the range of a latency, and what narrows it.

use smsched_sim::{Device, Doubt, LatencyRange, Options, Ranges, Scenario, simulate};

const KNOWN: &str = "time_alone = '2ms', compute = 0.9, memory = 0.1, stalls = 2";

fn range(device: &str, duration: &str, bulk: &str, percent: f64) -> LatencyRange {
    let scenario = Scenario::parse(&format!(
        r#"device = "{device}"
        duration = "{duration}"
        kernel.bulk = {{ grid = 8000, block = 256, {bulk} }}
        kernel.urgent = {{ grid = 64, block = 256, time_alone = "100us", compute = 0.2, memory = 0.2 }}
        stream = {{ low = {{}}, high = {{ priority = "high" }} }}
        task.control = {{ period = "5ms", jitter = "2ms", steps = [{{ launch = "urgent", stream = "high", repeat = 3 }}] }}
        task.background.steps = [{{ launch = "bulk", stream = "low" }}]"#
    ))
    .unwrap();
    let (device, options) = (Device::built_in(device).unwrap(), Options::default());
    let prediction = simulate(&scenario, &device, &options).unwrap();
    let ranges = Ranges::new(&scenario, &device, &options, &prediction).unwrap();
    let range = ranges.of(0, percent).unwrap();
    assert!(range.low < range.estimate && range.estimate < range.high);
    range
}

fn width(range: LatencyRange) -> f64 {
    range.high.ratio(range.low)
}

#[test]
fn a_guess_widens_the_range_and_is_named() {
    let known = range("h100-sxm", "200ms", KNOWN, 50.0);
    let guessed = range(
        "h100-sxm",
        "200ms",
        &format!("{KNOWN}, inferred = 'kind'"),
        50.0,
    );
    assert_eq!(known.estimate, guessed.estimate);
    assert!(width(guessed) > 1.1 * width(known), "{guessed:?}");
    assert_eq!([known.doubt, guessed.doubt], [Doubt::Model, Doubt::Demands]);
}

#[test]
fn more_jobs_narrow_the_range_of_a_tail() {
    const STATED: &str = "block_time = '500us'";
    let [few, many] = ["20ms", "2s"].map(|duration| range("h100-sxm", duration, STATED, 99.0));
    assert!(width(few) > width(many), "{few:?} and {many:?}");
}

#[test]
fn a_profile_that_was_never_validated_is_the_doubt() {
    assert_eq!(range("a100", "200ms", KNOWN, 50.0).doubt, Doubt::Device);
}

#[test]
fn one_run_in_twenty_lies_beyond_each_end() {
    let range = range("h100-sxm", "100ms", KNOWN, 95.0);
    let ends = [range.low, range.estimate, range.high];
    let chances = ends.map(|time| (100.0 * range.chance_above(time)).round());
    assert_eq!(chances, [95.0, 50.0, 5.0]);
    assert!((range.exceeded_with(0.05).ratio(range.high) - 1.0).abs() < 1e-3);
}

#[test]
fn one_job_of_a_periodic_task_leaves_its_delay_in_doubt() {
    let one = range("h100-sxm", "5ms", "block_time = '500us'", 99.0);
    assert_eq!(one.doubt, Doubt::SampleSize);
    assert!(width(one) > 2.0, "{one:?}");
}

#[test]
fn neither_end_falls_as_the_percentile_rises() {
    for duration in ["30ms", "60ms", "200ms"] {
        let ranges = [50.0, 95.0, 99.0].map(|it| range("h100-sxm", duration, KNOWN, it));
        assert!(ranges.is_sorted_by_key(|it| it.low), "{ranges:?}");
        assert!(ranges.is_sorted_by_key(|it| it.high), "{ranges:?}");
    }
}
