//! Every change that a remedy proposes keeps the work whole, and gives a scenario that can run.

use proptest::prelude::*;
use proptest::sample::select;
use smsched_sim::{Device, Scenario, Task, Time, Work};

use crate::Remedy;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::steps::launches;

fn kernel() -> impl Strategy<Value = String> {
    let work = select(vec![
        r#"block_time = "200us""#,
        r#"block_time = { uniform = ["30us", "90us"] }"#,
        "fma_per_thread = 50001",
        r#"read_per_block = "999KiB""#,
    ]);
    let shape = (
        select(vec![64, 256, 1024]),
        select(vec![0, 9, 40]),
        select(vec![1, 1, 2]),
    );
    (1..20_000_u32, shape, work).prop_map(|(clusters, (block, kibibytes, cluster), work)| {
        let grid = clusters * cluster;
        format!(
            r#"{{ grid = {grid}, block = {block}, shared_memory = "{kibibytes}KiB", cluster = {cluster}, {work} }}"#
        )
    })
}

/// The control task also launches one of the bulk kernels, and one bulk task uses a graph.
fn scenario(first: &str, second: &str) -> Scenario {
    let text = format!(
        r#"
        device = "h100-sxm"
        duration = "10ms"
        host.sync = "blocking"
        kernel.first = {first}
        kernel.second = {second}
        kernel.urgent = {{ grid = 8, block = 128, block_time = "10us" }}
        stream = {{ a = {{}}, b = {{}}, c = {{}} }}
        task.one.steps = [{{ launch = "first", stream = "a", repeat = 3 }}, {{ launch = "second", stream = "a" }}]
        task.two.steps = [{{ stream = "b", graph = [{{ launch = "second", stream = "b" }}] }}]
        [task.control]
        period = "2ms"
        deadline = "1ms"
        steps = [{{ launch = "urgent", stream = "c", repeat = 2 }}, {{ launch = "first", stream = "c" }}]
        "#
    );
    Scenario::parse(&text).unwrap()
}

/// One job's nanoseconds of blocks, its multiply-adds and its bytes.
fn work_of(task: &Task, scenario: &Scenario) -> [f64; 3] {
    let mut total = [0.0; 3];
    for launch in launches(&task.steps) {
        let kernel = &scenario.kernels[launch.kernel];
        let (kind, each) = match &kernel.work {
            Work::BlockTime(times) => (0, times.mean().as_micros_f64() * 1e3),
            Work::FmaPerThread(count) => (1, *count as f64),
            Work::ReadPerBlock(bytes) => (2, *bytes as f64),
            other => panic!("the work became {other:?}"),
        };
        total[kind] += each * f64::from(kernel.grid) * launch.count as f64;
    }
    total
}

fn plans(problem: &Problem) -> Vec<Plan> {
    let of = |remedy: &Remedy| Plan::seeds(*remedy, problem).unwrap_or_default();
    let mut plans: Vec<Plan> = Remedy::ALL.iter().flat_map(of).collect();
    let firsts = Vec::from_iter(
        Remedy::ALL
            .iter()
            .filter_map(|it| of(it).into_iter().next()),
    );
    for first in &firsts {
        plans.extend(first.neighbours(problem, 1.25));
        plans.extend(firsts.iter().map(|second| first.with(second)));
    }
    plans
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_plan_keeps_each_tasks_work_and_can_be_written(first in kernel(), second in kernel()) {
        let (before, device) = (scenario(&first, &second), Device::built_in("h100-sxm").unwrap());
        let problem = Problem::new(&before, &device, Some(Time::ZERO), |_| 1.0);
        for plan in plans(&problem) {
            let after = plan.apply(&problem);
            prop_assert!(after.check(&device).is_ok(), "{plan:?}: {:?}", after.check(&device));
            prop_assert!(Scenario::parse(&after.to_toml()).is_ok(), "{plan:?}");
            prop_assert_eq!(after.tasks.len(), before.tasks.len());
            for (old, new) in before.tasks.iter().zip(&after.tasks) {
                for (old, new) in work_of(old, &before).into_iter().zip(work_of(new, &after)) {
                    // Whole units round up.
                    prop_assert!(new >= old * 0.999_999 && new <= old * 1.002, "{plan:?}: {old} became {new}");
                }
            }
        }
    }
}

#[test]
fn each_shorter_block_pays_the_fixed_cost_again() {
    let kernel = r#"{ grid = 1000, block = 256, block_time = "104us" }"#;
    let (before, device) = (
        scenario(kernel, kernel),
        Device::built_in("h100-sxm").unwrap(),
    );
    let problem = Problem::new(&before, &device, Some(Time::from_micros(4)), |_| 1.0);
    let changes = [Remedy::ShorterBlocks.numbered().unwrap()(1, 10)];
    let after = Plan::from_iter(changes).apply(&problem);
    let Work::BlockTime(times) = &after.kernels[1].work else {
        panic!("the work changed its kind");
    };
    assert_eq!(
        (after.kernels[1].grid, times.mean()),
        (10_000, Time::from_micros(14))
    );
}
