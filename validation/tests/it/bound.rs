//! No simulated job exceeds its bound.

use proptest::prelude::*;
use smsched_sim::{Bounds, Device, Options, Scenario, Time, simulate};
use smsched_validation::{Mix, generate};

use crate::sample::h100;
use crate::strategies::{seeded, separate_tasks, small_cases};

/// How many tasks have a bound. It panics where a job exceeds one.
fn bounds_that_hold(scenario: &Scenario, device: &Device) -> usize {
    let bounds = Bounds::of(scenario, device).unwrap().tasks;
    let run = |device| simulate(scenario, device, &Options::default()).unwrap().run;
    let calm = device.clone().without_stalls();
    let runs = [run(&calm), run(device)];
    let bounded = bounds.iter().enumerate();
    let bounded = bounded.filter_map(|(task, it)| Some((task, it.as_ref().ok()?)));
    for (task, bound) in bounded.clone() {
        let terms: Time = bound.terms.iter().map(|it| it.time).sum();
        assert_eq!(terms, bound.latency);
        for (run, most) in runs.iter().zip([Some(bound.latency), bound.with_stalls]) {
            let longest = run.summary(scenario, task).latency.max();
            assert!(
                most.is_none_or(|it| longest <= it),
                "task {task} took {longest}: {bound:#?}\n{}",
                scenario.to_toml()
            );
        }
    }
    bounded.count()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn in_small_scenarios(case in prop_oneof![1 => small_cases(), 4 => separate_tasks()]) {
        bounds_that_hold(&case.scenario, &case.device);
    }
}

#[test]
fn in_realistic_scenarios_of_which_most_have_one() {
    let device = h100();
    for &mix in Mix::ALL.iter().filter(|it| **it != Mix::Contention) {
        let has_bound = |index: &u64| {
            let mut scenario = generate(11, *index, mix, &device).unwrap();
            scenario.duration = scenario.duration.scaled(0.2);
            bounds_that_hold(&scenario, &device) > 0
        };
        let count = (0..16).filter(has_bound).count();
        assert!(count >= 4, "{mix:?} has only {count}");
    }
}

#[test]
fn a_bound_counts_each_wake_up_of_a_pageable_download_behind_a_kernel() {
    let scenario = Scenario::parse(
        r#"device = "h100-sxm"
        duration = "2s"
        host.sync = "blocking"
        stream.a = {}
        kernel.k = { grid = 1, block = 32, block_time = "100us" }
        task.t.period = "5ms"
        task.t.steps = [
          { launch = "k", stream = "a" },
          { copy = "4MiB", direction = "to_host", stream = "a", pageable = true },
        ]"#,
    )
    .unwrap();
    assert_eq!(bounds_that_hold(&scenario, &h100()), 1);
}
