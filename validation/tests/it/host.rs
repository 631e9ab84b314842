//! What a blocking wait costs at the time of a measurement.
//!
//! On a virtual machine that drifts by a factor of two within a minute, so a profile from the start
//! of a test is out of date for most of its cases.

use smsched_sim::{
    AfterPause, Detail, Device, Latencies, Options, Quantiles, Run, Scenario, SyncMode, Time,
    simulate,
};

use crate::hunt::Executor;

/// Short waits, one after another, beside a thread that makes long ones.
const PROBE: &str = r#"
device = "own"
duration = "25ms"
host.sync = "blocking"
kernel.short = { grid = 1, block = 32, block_time = { uniform = ["10us", "200us"] } }
kernel.long = { grid = 1, block = 32, block_time = "2ms" }
stream = { a = {}, b = {} }
task.probe.steps = [{ host = "100us" }, { launch = "short", stream = "a" }]
task.other.steps = [{ launch = "long", stream = "b" }]
"#;

fn wake_ups(run: &Run) -> Vec<Time> {
    let launches = run.operations.iter().filter(|it| it.task == 0);
    let wake_up = |(launch, job): (&smsched_sim::Operation, &smsched_sim::Job)| {
        Some(job.end - launch.span?.1)
    };
    launches.zip(&run.jobs).filter_map(wake_up).collect()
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
    let mut found = wake_ups(&execute(&probe, &options.detail));
    let run = execute(scenario, detail);
    found.extend(wake_ups(&execute(&probe, &options.detail)));

    let stated = wake_ups(&simulate(&probe, &device, &options).unwrap().run);
    let [found, stated] = [found, stated].map(|times| Latencies::from_iter(times).percentile(50.0));
    let wake_up = &device.host.blocking_wake_up;
    let row =
        |pause| Quantiles::PERCENTS.map(|it| wake_up.at(pause, it).scaled(found.ratio(stated)));
    device.host.blocking_wake_up = AfterPause::new(AfterPause::PAUSES.map(row).map(Quantiles::new));
    (run, device)
}
