//! The recordings of each kind of demand, by the urgent kernel's time on the GPU. Their host was a
//! noisy one, and that time is free of it.

use rayon::prelude::*;
use smsched_sim::{Detail, Device, Latencies, Options, Run, Scenario, Time, simulate};
use smsched_validation::{Spread, Suite};

/// From the call's return, so that a wait for room counts.
fn urgent_time<'a>(scenario: &Scenario, runs: impl IntoIterator<Item = &'a Run>) -> Time {
    let urgent = scenario.kernels.iter().position(|it| it.name == "urgent");
    let operations = runs.into_iter().flat_map(|run| &run.operations);
    let launches = operations.filter(|it| it.kernel() == urgent);
    let times = launches.filter_map(|launch| Some(launch.span?.1 - launch.returned));
    Latencies::from_iter(times).percentile(50.0)
}

/// The sizes of the model's errors, after this change to each scenario.
fn errors(change: fn(&mut Scenario)) -> Spread {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/recordings/h100-demands");
    let suite = Suite::find(&[folder.into()]).unwrap().remove(0);
    let device = Device::built_in("h100-sxm").unwrap();
    let mut options = Options::default();
    options.detail = Detail::OPERATIONS;
    let errors = suite.recordings.par_iter().map(|stored| {
        let mut recording = stored.read().unwrap();
        change(&mut recording.scenario);
        let scenario = &recording.scenario;
        let run = simulate(scenario, &device, &options).unwrap().run;
        let (model, gpu) = (
            urgent_time(scenario, [&run]),
            urgent_time(scenario, &recording.runs),
        );
        println!("{}: {model} for {gpu}", recording.name);
        model.ratio(gpu) - 1.0
    });
    Spread::of(errors.collect::<Vec<_>>()).unwrap()
}

#[test]
fn the_model_follows_each_demand_and_does_worse_without_them() {
    let with = errors(|_| {});
    let without = errors(|scenario| {
        for kernel in &mut scenario.kernels {
            kernel.traits = Default::default();
        }
    });
    // The tolerance that `validate` has for contending blocks.
    assert!(with.median < 0.15 && with.ninth_decile < 0.4, "{with:?}");
    assert!(without.median > 2.0 * with.median, "{without:?}");
}
