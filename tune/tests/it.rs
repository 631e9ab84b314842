//! The search, through the crate's public interface.

use smsched_sim::{Device, Priority, Scenario};
use smsched_tune::{Remedy, Settings, Tuning, Verdict, tune};

/// Two unlike bulk kernels, and two urgent tasks that have no priority yet.
const TWO_OF_EACH: &str = r#"
    device = "h100-sxm"
    duration = "300ms"
    kernel.wide = { grid = 2640, block = 1024, block_time = "300us" }
    kernel.narrow = { grid = 10560, block = 256, block_time = "100us" }
    kernel.urgent = { grid = 8, block = 128, block_time = "10us" }
    stream = { a = {}, b = {}, fast = {}, slow = {} }
    task.first.steps = [{ launch = "wide", stream = "a" }]
    task.second.steps = [{ launch = "narrow", stream = "b" }]
    task.fast = { period = "2ms", jitter = "1ms", deadline = "150us", steps = [{ launch = "urgent", stream = "fast" }] }
    task.slow = { period = "3ms", jitter = "1ms", deadline = "250us", steps = [{ launch = "urgent", stream = "slow" }] }
"#;

fn tuning(remedies: &[Remedy]) -> Tuning {
    let mut settings = Settings::default();
    settings.remedies = remedies.to_vec();
    let device = Device::built_in("h100-sxm").unwrap();
    tune(
        &Scenario::parse(TWO_OF_EACH).unwrap(),
        &device,
        &settings,
        &|_| (),
    )
    .unwrap()
}

#[test]
fn all_deadlines_are_met_at_once_and_each_kernel_gets_its_own_number() {
    let tuning = tuning(&[Remedy::Priority, Remedy::ShorterBlocks]);
    let best = tuning.best();
    assert_eq!(best.remedies, [Remedy::Priority, Remedy::ShorterBlocks]);
    for task in &best.predicted.tasks[2..] {
        assert!(Some(task.latency.scaled(1.0 + tuning.margin)) <= task.deadline);
    }
    let [fast, slow] = [2, 3].map(|stream| best.scenario.streams[stream].priority);
    assert_eq!((fast, slow), (Priority::Level(-5), Priority::Level(-4)));
    let kernels = &best.scenario.kernels;
    assert!(
        kernels[0].grid / 2640 > kernels[1].grid / 10560,
        "{}",
        best.summary
    );
}

#[test]
fn a_hopeless_option_is_shown_from_as_long_a_run_as_the_others() {
    let tuning = tuning(&[Remedy::Priority, Remedy::Carveout, Remedy::Partition]);
    let is_hopeless = |it: &smsched_tune::Advice| it.predicted.strain() > 1.5;
    assert!(tuning.options.iter().any(is_hopeless));
    for option in &tuning.options {
        let jobs = option.predicted.tightest().unwrap().jobs;
        assert!(jobs >= 100, "{}: {jobs}", option.summary);
    }
}

#[test]
fn an_option_that_fails_on_the_gpu_gives_way_to_the_next() {
    let mut tuning = tuning(&[Remedy::Partition, Remedy::GridCap]);
    let [first, second] = [0, 1].map(|at| tuning.options[at].remedies.clone());
    assert_eq!(tuning.options[1].verdict, Verdict::Meets);
    let missed = Some(tuning.untuned.predicted.clone());

    tuning.options[0].measured.clone_from(&missed);
    tuning.rank_by_measurements();
    assert_eq!(tuning.best().remedies, second);
    assert_eq!(tuning.options[1].remedies, first);
    assert_eq!(tuning.options[1].verdict, Verdict::FailsOnGpu);

    tuning.options[0].measured = missed;
    tuning.rank_by_measurements();
    assert!(!tuning.feasible());
}

/// The verdict on a scenario as it is, which the model says meets its deadline with the margin.
fn verdict_on(text: &str) -> Verdict {
    let mut settings = Settings::default();
    settings.remedies.clear();
    let device = Device::built_in("h100-sxm").unwrap();
    let tuning = tune(&Scenario::parse(text).unwrap(), &device, &settings, &|_| ());
    tuning.unwrap().untuned.verdict
}

/// On an H100, three of 200 jobs took 1 ms or more beside these two kernels.
#[test]
fn room_that_only_another_bulk_stream_keeps_free_is_fragile() {
    let with_grid = |grid: u32| {
        verdict_on(&format!(
            r#"device = "h100-sxm"
            duration = "620ms"
            kernel.long = {{ grid = {grid}, block = 64, registers = 96, shared_memory = "8KiB", block_time = "1272us" }}
            kernel.short = {{ grid = 2171, block = 1024, registers = 48, block_time = {{ uniform = ["8us", "12us"] }} }}
            kernel.urgent = {{ grid = 1, block = 1024, shared_memory = "64KiB", block_time = "10us" }}
            stream = {{ a = {{}}, b = {{}}, high = {{ priority = "high" }} }}
            task.first = {{ offset = "100us", steps = [{{ launch = "long", stream = "a", repeat = 2 }}] }}
            task.second.steps = [{{ launch = "short", stream = "b", repeat = 8 }}]
            task.control = {{ period = "3.1ms", jitter = "930us", deadline = "500us", steps = [{{ launch = "urgent", stream = "high" }}] }}"#
        ))
    };
    assert_eq!(
        [100, 1008].map(with_grid),
        [Verdict::Meets, Verdict::Fragile]
    );
}

#[test]
fn calls_among_launches_into_the_legacy_default_stream_are_late() {
    let with_kind = |kind: &str| {
        verdict_on(&format!(
            r#"device = "h100-sxm"
            duration = "2s"
            kernel.bulk = {{ grid = 100, block = 256, block_time = "20us" }}
            kernel.urgent = {{ grid = 1, block = 128, block_time = "2us" }}
            stream = {{ low = {{ kind = "{kind}" }}, high = {{ priority = "high" }} }}
            task.background.steps = [{{ launch = "bulk", stream = "low", repeat = 100 }}]
            task.control = {{ period = "2ms", jitter = "1ms", deadline = "140us", steps = [{{ launch = "urgent", stream = "high", repeat = 10 }}] }}"#
        ))
    };
    assert_eq!(
        ["blocking", "default"].map(with_kind),
        [Verdict::Meets, Verdict::Misses]
    );
}

#[test]
fn a_profile_of_ones_own_host_needs_less_margin_for_a_short_deadline() {
    const FIXED: &str = r#"block_time = "10us""#;
    let margin = |device: &Device, work: &str| {
        let mut settings = Settings::default();
        settings.remedies.clear();
        let text = format!(
            r#"device = "h100-sxm"
            duration = "2s"
            kernel.urgent = {{ grid = 8, block = 128, {work} }}
            stream.high = {{}}
            task.control = {{ period = "1ms", deadline = "150us", steps = [{{ launch = "urgent", stream = "high" }}] }}"#
        );
        let tuning = tune(&Scenario::parse(&text).unwrap(), device, &settings, &|_| ()).unwrap();
        tuning.best().predicted.tasks[0]
            .latency
            .scaled(tuning.margin)
    };
    let built_in = Device::built_in("h100-sxm").unwrap();
    let mut own = built_in.clone();
    own.host.launch = own.host.launch_beside_threads.clone();
    let on_own_host = margin(&own, FIXED);
    assert!(on_own_host < margin(&built_in, FIXED));
    assert!(on_own_host < margin(&own, "fma_per_thread = 1024"));
}

#[test]
fn a_verdict_grows_surer_as_the_deadline_moves_through_the_range() {
    let by = |deadline: &str| {
        verdict_on(&format!(
            r#"device = "h100-sxm"
            duration = "2s"
            kernel.urgent = {{ grid = 8, block = 128, block_time = "10ms" }}
            stream.high = {{}}
            task.control = {{ period = "20ms", deadline = "{deadline}", steps = [{{ launch = "urgent", stream = "high" }}] }}"#
        ))
    };
    use Verdict::{Likely, Meets, Misses, NoMargin};
    assert_eq!(
        ["10ms", "10.15ms", "10.5ms", "12ms"].map(by),
        [Misses, NoMargin, Likely, Meets]
    );
}

/// On an H100 the reader took 200 µs beside two such blocks an SM, and the model gives 24.
#[test]
fn a_reader_beside_two_warps_that_never_stall_is_fragile() {
    let beside = |work: &str| {
        verdict_on(&format!(
            r#"device = "h100-sxm"
            duration = "1s"
            kernel.bulk = {{ grid = 14370, block = 128, shared_memory = "76KiB", {work} }}
            kernel.urgent = {{ grid = 16, block = 512, read_per_block = "128KiB" }}
            stream = {{ low = {{}}, high = {{ priority = "high" }} }}
            task.background.steps = [{{ launch = "bulk", stream = "low" }}]
            task.control = {{ period = "1ms", jitter = "300us", deadline = "100us", steps = [{{ launch = "urgent", stream = "high" }}] }}"#
        ))
    };
    let verdicts = [r#"block_time = "17us""#, "fma_per_thread = 16384"].map(beside);
    assert_eq!(verdicts, [Verdict::Meets, Verdict::Fragile]);
}
