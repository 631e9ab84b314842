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

/// Why the task `t` has no bound, beside a task `other` with those steps.
fn why_unbounded(own: &str, other: &str, resident_kernels: u32) -> Option<String> {
    let text = format!(
        r#"device = "h100-sxm"
        duration = "10ms"
        stream = {{ a = {{}}, b = {{}}, c = {{}}, legacy = {{ kind = "default" }} }}
        kernel.k = {{ grid = 1, block = 32, block_time = "100us" }}
        task.t = {{ period = "5ms", steps = [{own}] }}
        task.other = {{ period = "5ms", steps = [{other}] }}"#
    );
    let mut device = h100();
    device.gpu.resident_kernels = resident_kernels;
    let bounds = Bounds::of(&Scenario::parse(&text).unwrap(), &device).unwrap();
    bounds.tasks[0].as_ref().err().cloned()
}

#[test]
fn a_task_that_only_waits_for_anothers_work_has_no_bound() {
    let why = |own| why_unbounded(own, "{ launch = 'k', stream = 'b' }", 128);
    assert_eq!(why("{ sync = 'a' }"), None);
    assert!(why("{ sync = 'b' }").unwrap().contains("in a sync"));
    assert!(
        why("{ sync = 'legacy' }")
            .unwrap()
            .contains("default stream")
    );
}

#[test]
fn there_is_no_bound_where_a_graphs_branches_can_take_every_slot_for_kernels() {
    let branches = "{ launch = 'k', stream = 'b' }, { launch = 'k', stream = 'c' }";
    let graph = format!("{{ stream = 'b', graph = [{branches}] }}");
    let why = |slots| why_unbounded("{ launch = 'k', stream = 'a' }", &graph, slots);
    assert_eq!(why(3), None);
    assert!(why(2).unwrap().contains("3 kernels at once"));
}

#[test]
fn a_graphs_branch_runs_beside_the_stream_that_names_it() {
    let scenario = Scenario::parse(
        r#"device = "h100-sxm"
        duration = "10ms"
        stream = { a = {}, b = {}, c = {} }
        kernel.k = { grid = 1056, block = 256, block_time = "500us" }
        task.t = { period = "5ms", offset = "100us", steps = [{ launch = "k", stream = "a" }] }
        task.other.period = "5ms"
        task.other.steps = [
          { stream = "c", graph = [{ launch = "k", stream = "b" }] },
          { launch = "k", stream = "b" },
        ]"#,
    )
    .unwrap();
    assert_eq!(bounds_that_hold(&scenario, &h100()), 2);
}
