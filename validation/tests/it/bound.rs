//! No simulated job exceeds its bound.

use proptest::prelude::*;
use proptest::sample::select;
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

/// Three tasks, each of which may be held to a partition or, as a client, to a share.
fn confined() -> impl Strategy<Value = String> {
    let shape = (
        1..6000_u32,
        select(&[32, 256, 1024][..]),
        select(&[0, 0, 20_000][..]),
    );
    let task = (
        shape,
        20..400_u32,
        -1..=0,
        select(&[None, Some(0), Some(1)][..]),
    );
    (any::<bool>(), [task.clone(), task.clone(), task]).prop_map(|(is_mps, tasks)| {
        let mut text = String::from("device = 'h100-sxm'\nduration = '40ms'\n");
        text += match is_mps {
            true => "host.sharing = 'mps'\n",
            false => "partition = { p0.sms = 16, p1.sms = 'rest' }\n",
        };
        for (at, ((grid, block, bytes), time, priority, place)) in tasks.into_iter().enumerate() {
            let (grid, period) = match at {
                0 => (grid / 20 + 1, "period = '7013us', late = 'drop',"),
                _ => (grid, ""),
            };
            text += &format!(
                "kernel.k{at} = {{ grid = {grid}, block = {block}, shared_memory = {bytes}, block_time = {{ uniform = ['{time}us', '{}us'] }} }}\n\
                 stream.s{at}.priority = {priority}\n\
                 task.t{at} = {{ {period} {} steps = [{{ launch = 'k{at}', stream = 's{at}' }}] }}\n",
                time * 2,
                if is_mps { format!("process = 'c{at}',") } else { String::new() },
            );
            text += &match place {
                Some(place) if is_mps => format!("process.c{at}.sm_share = '{}%'\n", 25 + 50 * place),
                Some(place) => format!("stream.s{at}.partition = 'p{place}'\n"),
                None => String::new(),
            };
        }
        text
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn where_tasks_are_held_to_some_sms(text in confined()) {
        bounds_that_hold(&Scenario::parse(&text).unwrap(), &h100());
    }
}

#[test]
fn a_partition_that_other_work_may_enter_has_a_bound_only_for_blocks_that_fit_in_its_place() {
    let with_blocks_of = |threads: u32| {
        let text = format!(
            r#"device = "h100-sxm"
            duration = "100ms"
            partition.few.sms = 16
            stream = {{ open = {{}}, held = {{ priority = "high", partition = "few" }} }}
            kernel.bulk = {{ grid = 92800, block = 256, block_time = {{ uniform = ["50us", "100us"] }} }}
            kernel.k = {{ grid = 16, block = {threads}, block_time = "10us" }}
            task.t = {{ period = "7013us", steps = [{{ launch = "k", stream = "held" }}] }}
            task.other.steps = [{{ launch = "bulk", stream = "open" }}]"#
        );
        Bounds::of(&Scenario::parse(&text).unwrap(), &h100())
            .unwrap()
            .tasks
            .remove(0)
    };
    assert!(with_blocks_of(256).is_ok());
    assert!(with_blocks_of(1024).unwrap_err().contains("too small"));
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
