//! Every change that a remedy proposes keeps the work whole, and gives a scenario that can run.

use proptest::prelude::*;
use proptest::sample::select;
use smsched_sim::{Device, Framework, Scenario, Task, Time, Work};

use super::Change;
use super::host::Setting;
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
    let of = |remedy: &Remedy| Plan::seeds(*remedy, problem, Remedy::ALL).unwrap_or_default();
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

/// The code of the plan with the first seed of each remedy.
fn code_of(before: &Scenario, remedies: [Remedy; 2]) -> String {
    let device = Device::built_in("h100-sxm").unwrap();
    let problem = Problem::new(before, &device, None, |_| 1.0);
    let [first, second] = remedies.map(|it| Plan::seeds(it, &problem, &[]).unwrap().remove(0));
    let plan = first.with(&second);
    assert_eq!(plan.remedies().len(), 2);
    plan.code(&problem, &plan.apply(&problem))
}

const LONG: &str = r#"{ grid = 10000, block = 256, block_time = "100us" }"#;

#[test]
fn a_stream_that_two_remedies_change_is_created_once_with_both_changes() {
    let mut before = scenario(LONG, LONG);
    for (framework, call, line) in [
        (
            Framework::default(),
            "(&c, ",
            "cuGreenCtxStreamCreate(&c, green[0], CU_STREAM_NON_BLOCKING, -5);",
        ),
        (
            Framework::PyTorch,
            "\nc = ",
            "cu.cuGreenCtxStreamCreate, green[0], 1, -3)",
        ),
    ] {
        before.host.framework = framework;
        let code = code_of(&before, [Remedy::Priority, Remedy::Partition]);
        assert_eq!(code.matches(call).count(), 1, "{code}");
        assert!(code.contains(line), "{code}");
    }
}

#[test]
fn a_launch_that_two_remedies_change_is_printed_once_with_both_changes() {
    let mut before = scenario(LONG, LONG);
    for framework in [Framework::default(), Framework::PyTorch] {
        before.host.framework = framework;
        for regrids in [Remedy::Chunks, Remedy::GridCap, Remedy::ShorterBlocks] {
            let code = code_of(&before, [Remedy::OccupancyCap, regrids]);
            let launches = Vec::from_iter(code.lines().filter(|it| it.contains("second<<<")));
            let [launch] = launches[..] else {
                panic!("{code}");
            };
            assert!(
                launch.contains("dynamic_bytes + ") && !launch.contains("<<<10000,"),
                "{code}"
            );
        }
    }
}

#[test]
fn a_graph_is_captured_after_its_stream_is_created() {
    let (before, device) = (scenario(LONG, LONG), Device::built_in("h100-sxm").unwrap());
    let problem = Problem::new(&before, &device, None, |_| 1.0);
    let reserve = Remedy::Partition.numbered().unwrap()(0, 8);
    let plan = Plan::from_iter([reserve, Change::Host(Setting::Graph)]);
    let code = plan.code(&problem, &plan.apply(&problem));
    let place = |call| code.find(call).unwrap();
    assert!(place("cuGreenCtxStreamCreate") < place("cudaStreamBeginCapture"));
}

#[test]
fn no_share_is_offered_that_gets_as_many_sms_as_a_larger_one() {
    let (before, device) = (
        scenario(LONG, LONG),
        Device::built_in("jetson-orin-nano").unwrap(),
    );
    let problem = Problem::new(&before, &device, None, |_| 1.0);
    let seeds = Plan::seeds(Remedy::Sharing, &problem, &[]).unwrap();
    let plans = seeds
        .iter()
        .flat_map(|it| it.neighbours(&problem, 2.0))
        .chain(seeds.clone());
    let shares = plans
        .flat_map(|it| it.apply(&problem).clients)
        .filter_map(|it| it.sm_share);
    assert!(shares.reduce(f64::min).unwrap() >= 50.0);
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

/// The code of a remedy's first seed, beside an urgent task that launches `u1` and `u2`.
fn first_code(remedy: Remedy, more: &str) -> String {
    let before = Scenario::parse(&format!(
        "device = 'h100-sxm'\nduration = '10ms'\nstream = {{ low = {{}}, high = {{}}, other.priority = -5 }}\n\
         kernel.k = {LONG}\n\
         kernel.u1 = {{ symbol = 'scale', grid = 8, block = 256, block_time = '20us' }}\n\
         kernel.u2 = {{ symbol = 'scale', grid = 16, block = 256, block_time = '20us' }}\n\
         task.fast = {{ period = '3ms', deadline = '1ms', steps = [{{ launch = 'u1', stream = 'high' }}, {{ launch = 'u2', stream = 'high' }}] }}\n{more}"
    ))
    .unwrap();
    let device = Device::built_in("h100-sxm").unwrap();
    let problem = Problem::new(&before, &device, None, |_| 1.0);
    let plan = Plan::seeds(remedy, &problem, &[]).unwrap().remove(0);
    plan.code(&problem, &plan.apply(&problem))
}

const PLAIN_BULK: &str = "task.bulk.steps = [{ launch = 'k', stream = 'low' }]";

#[test]
fn a_plain_launch_does_not_become_a_dependent_one_because_another_is() {
    let steps = "task.bulk.steps = [{ launch = 'k', stream = 'low' }, { launch = 'k', stream = 'low', dependent = true }]";
    for remedy in [Remedy::GridCap, Remedy::OccupancyCap] {
        let code = first_code(remedy, steps);
        assert!(
            code.contains("k<<<") && code.contains("Keep programmatic"),
            "{code}"
        );
    }
}

#[test]
fn a_function_in_a_chain_is_changed_once_and_each_of_its_shapes_is_named() {
    let code = first_code(Remedy::DependentLaunch, PLAIN_BULK);
    assert_eq!(code.matches("At the top of scale").count(), 1, "{code}");
    for grid in [8, 16] {
        let heading = format!("each launch of scale with a grid of {grid} and blocks of 256:");
        assert!(code.contains(&heading), "{code}");
    }
}

#[test]
fn priority_leaves_the_streams_of_a_time_sliced_process_alone() {
    let log = "task.log = { process = 'log', steps = [{ launch = 'k', stream = 'other' }] }";
    let code = first_code(Remedy::Priority, &format!("{PLAIN_BULK}\n{log}"));
    assert!(code.contains("&high") && !code.contains("&other"), "{code}");
}
