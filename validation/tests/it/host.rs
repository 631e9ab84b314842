//! What a blocking wait costs at the time of a measurement.
//!
//! On a virtual machine that drifts by a factor of two within a minute, so a profile from the start
//! of a test is out of date for most of its cases.

use smsched_sim::{
    AfterPause, Detail, Device, Latencies, Options, Quantiles, Run, Scenario, SyncMode, Time,
    simulate,
};

use crate::hunt::Executor;

/// A short wait and a longer one in turn, as `calibrate` makes them. The two drift apart.
const PROBE: &str = r#"
device = "own"
duration = "30ms"
host.sync = "blocking"
kernel.short = { grid = 1, block = 32, block_time = "10us" }
kernel.longer = { grid = 1, block = 32, block_time = "140us" }
kernel.other = { grid = 1, block = 32, block_time = "2ms" }
stream = { a = {}, b = {} }
task.probe.steps = [
  { launch = "short", stream = "a" }, { sync = "a" }, { host = "400us" },
  { launch = "longer", stream = "a" }, { sync = "a" }, { host = "400us" },
]
task.other.steps = [{ launch = "other", stream = "b" }]
"#;
const REST: Time = Time::from_micros(400);

/// The median wake-up after the short waits, and after the longer ones.
fn wake_ups(runs: &[Run]) -> [Time; 2] {
    [0, 1].map(|kind| {
        let mut times = Vec::new();
        for run in runs {
            let own = Vec::from_iter(run.operations.iter().filter(|it| it.task == 0));
            let pairs = own.windows(2).skip(kind).step_by(2);
            times.extend(pairs.filter_map(|it| Some(it[1].called - REST - it[0].span?.1)));
        }
        Latencies::from_iter(times).percentile(50.0)
    })
}

/// Runs `scenario`, and gives the profile with the blocking waits of a probe before and after it.
pub(crate) fn measure(
    scenario: &Scenario,
    device: &Device,
    detail: &Detail,
    execute: Executor,
) -> (Run, Device) {
    let mut device = device.clone();
    if scenario.host.sync != SyncMode::Blocking {
        return (execute(scenario, detail), device);
    }
    let (probe, mut options) = (Scenario::parse(PROBE).unwrap(), Options::default());
    options.detail = Detail::OPERATIONS;
    let before = execute(&probe, &options.detail);
    let run = execute(scenario, detail);
    let found = wake_ups(&[before, execute(&probe, &options.detail)]);

    let stated = wake_ups(&[simulate(&probe, &device, &options).unwrap().run]);
    let wake_up = &device.host.blocking_wake_up;
    let row = |pause| {
        let kind = usize::from(pause > AfterPause::PAUSES[0]);
        Quantiles::PERCENTS.map(|it| {
            wake_up
                .at(pause, it)
                .scaled(found[kind].ratio(stated[kind]))
        })
    };
    device.host.blocking_wake_up = AfterPause::new(AfterPause::PAUSES.map(row).map(Quantiles::new));
    (run, device)
}

#[test]
fn the_probe_finds_that_only_the_short_waits_have_become_slower() {
    let (stated, [short, longer, ..]) = (crate::sample::h100(), AfterPause::PAUSES);
    let mut drifted = stated.clone();
    let row = |pause| {
        let slower = if pause == short { 2.0 } else { 1.0 };
        Quantiles::PERCENTS.map(|it| stated.host.blocking_wake_up.at(pause, it).scaled(slower))
    };
    drifted.host.blocking_wake_up =
        AfterPause::new(AfterPause::PAUSES.map(row).map(Quantiles::new));
    let scenario = Scenario::parse(PROBE).unwrap();
    let (_, found) = measure(
        &scenario,
        &stated,
        &Detail::JOBS,
        &mut |scenario, detail| {
            let mut options = Options::default();
            options.detail = detail.clone();
            simulate(scenario, &drifted, &options).unwrap().run
        },
    );
    for pause in [short, longer] {
        let [found, truth] = [&found, &drifted].map(|it| it.host.blocking_wake_up.at(pause, 50.0));
        assert!(
            (found.ratio(truth) - 1.0).abs() < 0.1,
            "{found} for {truth}"
        );
    }
}
