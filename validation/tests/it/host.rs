//! What the host's calls and blocking waits cost at the time of a measurement.
//!
//! On a virtual machine both drift by a factor of two within a minute, so a profile from the start
//! of a test is out of date for some of its cases.

use smsched_sim::{
    AfterPause, Detail, Device, HostCosts, Latencies, Options, Quantiles, Run, Scenario, SyncMode,
    Time, simulate,
};

use crate::hunt::Executor;

/// Short waits in a row, beside another thread's long ones.
const PROBE: &str = r#"
device = "own"
duration = "150ms"
kernel.short = { grid = 1, block = 32, block_time = "20us" }
kernel.long = { grid = 1, block = 32, block_time = "600us" }
stream = { a = {}, b = {} }
task.short.steps = [{ launch = "short", stream = "a" }]
task.long.steps = [{ launch = "long", stream = "b" }]
"#;

/// Waits that find both cores asleep, as `calibrate` has them. They drift apart from those in a row.
const RESTED_PROBE: &str = r#"
device = "own"
duration = "150ms"
kernel.short = { grid = 1, block = 32, block_time = "300us" }
kernel.long = { grid = 1, block = 32, block_time = { uniform = ["1ms", "3ms"] } }
stream = { a = {}, b = {} }
task.short.steps = [{ host = "400us" }, { launch = "short", stream = "a" }]
task.long.steps = [{ launch = "long", stream = "b" }]
"#;

fn probe(text: &str, sync: SyncMode) -> Scenario {
    let mut probe = Scenario::parse(text).unwrap();
    probe.host.sync = sync;
    probe
}

fn modelled(scenario: &Scenario, device: &Device, seed: u64) -> Run {
    let mut options = Options::default();
    (options.seed, options.detail) = (seed, Detail::OPERATIONS);
    simulate(scenario, device, &options).unwrap().run
}

/// The first task's typical wake-up. The median lies where their long tail begins, and is noisy.
fn wake_up(runs: &[Run]) -> Time {
    let times = runs.iter().flat_map(|run| {
        let jobs = run.jobs.iter().filter(|it| it.task == 0);
        let launches = run.operations.iter().filter(|it| it.task == 0);
        (jobs.zip(launches)).filter_map(|(job, launch)| Some(job.end - launch.span?.1))
    });
    Latencies::from_iter(times).percentile(35.0)
}

fn median_call(runs: &[Run]) -> Time {
    let own = (runs.iter().flat_map(|run| &run.operations)).filter(|it| it.task == 0);
    Latencies::from_iter(own.map(|it| it.returned - it.called)).percentile(50.0)
}

fn scale(costs: &mut AfterPause, factor: impl Fn(Time) -> f64) {
    let row = |pause| Quantiles::PERCENTS.map(|it| costs.at(pause, it).scaled(factor(pause)));
    *costs = AfterPause::new(AfterPause::PAUSES.map(row).map(Quantiles::new));
}

fn scale_calls(host: &mut HostCosts, factor: f64) {
    scale(&mut host.launch, |_| factor);
    scale(&mut host.launch_beside_threads, |_| factor);
    for call in [
        &mut host.copy_call,
        &mut host.event_call,
        &mut host.graph_call,
    ] {
        *call = call.scaled(factor);
    }
}

/// Runs `scenario`, and gives the profile with the costs that a probe before and after it found:
/// those of calls, and of blocking waits. One without such waits is probed only if it `always` is.
pub(crate) fn measure(
    scenario: &Scenario,
    device: &Device,
    (detail, always): (&Detail, bool),
    execute: Executor,
) -> (Run, Device) {
    let (mut device, blocks) = (device.clone(), scenario.host.sync == SyncMode::Blocking);
    if !blocks && !always {
        return (execute(scenario, detail), device);
    }
    let texts = [PROBE, RESTED_PROBE]
        .into_iter()
        .take(1 + usize::from(blocks));
    let probes = Vec::from_iter(texts.map(|it| probe(it, scenario.host.sync)));
    let before = Vec::from_iter(probes.iter().map(|it| execute(it, &Detail::OPERATIONS)));
    let run = execute(scenario, detail);
    for ((mut probe, before), in_a_row) in probes.into_iter().zip(before).zip([true, false]) {
        let found = [before, execute(&probe, &Detail::OPERATIONS)];
        // The model's sample costs little, so it need add no noise.
        probe.duration = probe.duration * 4;
        let stated = |device: &Device| [modelled(&probe, device, 0)];
        if in_a_row {
            let slower = median_call(&found).ratio(median_call(&stated(&device)));
            scale_calls(&mut device.host, slower);
        }
        if blocks {
            let slower = wake_up(&found).ratio(wake_up(&stated(&device)));
            let is_its_row = |pause| (pause == AfterPause::PAUSES[0]) == in_a_row;
            let factor = |pause| if is_its_row(pause) { slower } else { 1.0 };
            scale(&mut device.host.blocking_wake_up, factor);
        }
    }
    (run, device)
}

/// What the probe makes of the H100's profile, where the model stands in for a host that has drifted.
fn found_after(sync: SyncMode, drift: impl FnOnce(&mut HostCosts)) -> [HostCosts; 2] {
    let stated = crate::sample::h100();
    let mut drifted = stated.clone();
    drift(&mut drifted.host);
    let mut seeds = 1..;
    let execute = &mut |scenario: &_, _: &_| modelled(scenario, &drifted, seeds.next().unwrap());
    let (_, found) = measure(&probe(PROBE, sync), &stated, (&Detail::JOBS, true), execute);
    [found.host, drifted.host]
}

fn assert_near([found, truth]: [Time; 2]) {
    assert!(
        (found.ratio(truth) - 1.0).abs() < 0.1,
        "{found} for {truth}"
    );
}

#[test]
fn the_probe_finds_that_only_the_short_waits_have_become_slower() {
    let [short, longer, ..] = AfterPause::PAUSES;
    let slower = |pause| if pause == short { 2.0 } else { 1.0 };
    let hosts = found_after(SyncMode::Blocking, |it| {
        scale(&mut it.blocking_wake_up, slower)
    });
    for pause in [short, longer] {
        assert_near((hosts.each_ref()).map(|it| it.blocking_wake_up.at(pause, 50.0)));
    }
}

#[test]
fn the_probe_finds_slower_calls() {
    let hosts = found_after(SyncMode::Spin, |it| scale_calls(it, 1.5));
    assert_near(hosts.each_ref().map(|it| it.launch.at(Time::ZERO, 50.0)));
    assert_near(hosts.map(|it| it.copy_call));
}
