//! Warnings about a scenario, and errors in one that is built in code.

use smsched_sim::{
    Device, Distribution, Options, Profiled, Scenario, Step, Time, WarningKind, Work, simulate,
};

use crate::reading::{SAMPLE, edited, open};

fn warning(text: &str, kind: WarningKind) -> Option<String> {
    let mut warnings = open(text).unwrap().1.into_iter();
    warnings.find(|it| it.kind == kind).map(|it| it.message)
}

#[test]
fn an_urgent_stream_with_no_advantage_is_pointed_out() {
    let partitioned = edited("priority = \"high\"", "priority = 0");
    assert_eq!(warning(&partitioned, WarningKind::Priority), None);
    let sharing = partitioned.replace("partition = \"reserved\"", "");
    let message = warning(&sharing, WarningKind::Priority).unwrap();
    assert!(
        message.contains("`low`") && message.contains("0 is the least urgent"),
        "{message}"
    );
    assert_eq!(
        warning(
            &edited("partition = \"reserved\"", ""),
            WarningKind::Priority
        ),
        None
    );
}

#[test]
fn what_may_surprise_gets_a_warning() {
    use WarningKind::*;
    for (from, to, kind, says) in [
        (
            "priority = \"high\"",
            "priority = 3",
            Priority,
            "clamps it to 0",
        ),
        (
            "priority = \"high\"",
            "priority = -9",
            Priority,
            "clamps it to -5",
        ),
        ("sms = 8", "sms = 20", PartitionSize, "grants 24"),
        (
            "h100-sxm",
            "b200",
            UnvalidatedDevice,
            "`b200` was not validated",
        ),
        (
            "process = \"app\"\nperiod",
            "period",
            SeparateProcesses,
            "used from two processes",
        ),
        ("launch = \"gemm\"", "launch = \"bulk\"", Unused, "`gemm`"),
        ("offset = \"1ms\"", "offset = \"1s\"", Unused, "`control`"),
    ] {
        let message = warning(&edited(from, to), kind).expect(to);
        assert!(message.contains(says), "{message}");
    }
}

#[test]
fn a_process_without_gpu_work_causes_no_time_slicing() {
    let beside = |step: &str| {
        let text = format!(
            "device = 'h100-sxm'\nduration = '1ms'\nstream = {{ s = {{ priority = 'high' }}, o = {{}} }}\n\
             kernel.k = {{ grid = 1, block = 32, block_time = '1us' }}\n\
             task.t.steps = [{{ launch = 'k', stream = 's' }}]\n\
             task.other = {{ process = 'other', steps = [{step}] }}"
        );
        warning(&text, WarningKind::SeparateProcesses)
    };
    assert_eq!(beside("{ host = '50us' }"), None);
    let sliced = beside("{ launch = 'k', stream = 'o' }");
    assert!(sliced.is_some_and(|it| it.contains("take turns")));
}

#[test]
fn branches_that_run_once_have_no_rates_to_differ() {
    let joined = |head: &str| {
        let text = format!(
            "device = 'h100-sxm'\nduration = '1ms'\n\
             task.a = {{ {head} steps = [{{ host = '5us' }}] }}\n\
             task.b = {{ {head} steps = [{{ host = '9us' }}] }}\n\
             task.join = {{ after = ['a', 'b'], steps = [{{ host = '1us' }}] }}"
        );
        warning(&text, WarningKind::UnequalRates)
    };
    assert!(joined("").is_some() && joined("jobs = 1,").is_none());
}

#[test]
fn work_that_would_all_wait_in_memory_at_once_is_limited() {
    let check = |step: &str| {
        let text = format!(
            "device = 't4'\nduration = '1ms'\nstream.s = {{}}\ntask.t.steps = [{step}]\n\
             kernel.k = {{ grid = 1, block = 32, block_time = '1us' }}"
        );
        Scenario::parse(&text)?.check(&Device::built_in("t4")?)
    };
    let launches = "{ launch = 'k', stream = 's', repeat = 2000000 }";
    assert!(check(launches).is_ok());
    assert!(
        check("{ stream = 's', repeat = 2000000, graph = [{ launch = 'k', stream = 's' }] }")
            .is_ok()
    );
    for (step, says) in [
        (
            &*format!("{{ stream = 's', graph = [{launches}] }}"),
            "2,000,000 nodes",
        ),
        (
            "{ copy = 8, direction = 'to_host', stream = 's', repeat = 2000000 }",
            "2,000,000 copies",
        ),
    ] {
        let error = check(step).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_scenario_or_device_built_in_code_is_checked_too() {
    type Change = fn(&mut Scenario, &mut Device);
    let cases: [(Change, &str); 11] = [
        (
            |s, _| s.tasks[0].steps[1] = Step::Sync(9),
            "task.background.steps[1]: there is no stream",
        ),
        (|s, _| s.kernels.clear(), "no kernel with index 0"),
        (|s, _| s.events.clear(), "no event with index 1"),
        (|s, _| s.partitions.clear(), "stream.low.partition"),
        (|s, _| s.tasks.clear(), "no task"),
        (|s, _| s.tasks[1].period = None, "`jitter` needs a `period`"),
        (
            |s, _| s.kernels[1].name = "bulk".into(),
            "two kernels are named",
        ),
        (
            |s, _| s.kernels[0].work = Work::Profiled(Profiled::new(Time::ZERO, f64::NAN, 0.0)),
            "NaN",
        ),
        (
            |s, _| s.kernels[0].work = Work::BlockTime(Distribution::Fixed(Time::MAX)),
            "one hour",
        ),
        (
            |s, d| (s.kernels[1].cluster, s.kernels[1].block, d.gpu.gpcs) = (8, 1_024, vec![2; 60]),
            "never be placed",
        ),
        (|_, d| d.sm.register_unit = 0, "sm.register_unit"),
    ];
    for (change, cause) in cases {
        let mut scenario = Scenario::parse(SAMPLE).unwrap();
        let mut device = Device::built_in("h100-sxm").unwrap();
        change(&mut scenario, &mut device);
        let error = scenario.check(&device).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn fewer_tiles_than_blocks_are_refused() {
    let text = r#"device = "h100-sxm"
        duration = "1ms"
        kernel.k = { grid = 132, block = 256, time_alone = "200us", tiles = 4 }
        stream.s = {}
        task.t.steps = [{ launch = "k", stream = "s" }]"#;
    let device = Device::built_in("h100-sxm").unwrap();
    let error = Scenario::parse(text).unwrap().check(&device).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("4 tiles leave some of the 132 blocks")
    );
}

/// A periodic task in the stream `high` and the process `rt`, beside bulk work.
fn pair(more: &str, bulk: &str) -> String {
    format!(
        "device = 'h100-sxm'\nduration = '50ms'\nstream.low = {{}}\nstream.high.priority = 'high'\n\
         kernel.small = {{ grid = 8, block = 256, block_time = '20us' }}\n\
         kernel.bulk = {{ block = 1024, block_time = '2ms', {bulk} }}\n\
         task.bulk.steps = [{{ launch = 'bulk', stream = 'low' }}]\n\
         task.fast.period = '1ms'\ntask.fast.steps = [{{ launch = 'small', stream = 'high' }}]\n{more}"
    )
}

#[test]
fn a_setting_that_defeats_its_purpose_gets_a_warning() {
    use WarningKind::*;
    let yields =
        "host.sharing = 'mps'\ntask.fast.process = 'rt'\nprocess.rt.priority = 'below-normal'";
    let reserves = "partition.rt.sms = 8\nstream.high.partition = 'rt'";
    let joins = |period: &str| {
        format!(
            "task.slow = {{ period = '{period}', steps = [{{ host = '1us' }}] }}\n\
             task.join = {{ after = ['fast', 'slow'], steps = [{{ host = '1us' }}] }}"
        )
    };
    let clusters = |size: u32| format!("grid = 264, cooperative = true, cluster = {size}");
    for (text, kind, says) in [
        (pair(yields, "grid = 264"), Priority, "`rt` has urgent work"),
        (pair(reserves, "grid = 264"), Room, "`low` is in none"),
        (pair("", &clusters(8)), Room, "launch may fail"),
        (pair(&joins("3ms"), "grid = 264"), UnequalRates, "`join`"),
    ] {
        assert!(warning(&text, kind).unwrap().contains(says), "{says}");
    }
    assert_eq!(open(&pair(&joins("1ms"), &clusters(2))).unwrap().1, []);
}

#[test]
fn a_backlog_is_judged_by_the_jobs_that_ran_beside_the_bulk_work() {
    let (scenario, device) = (
        Scenario::parse(&pair("", "grid = 2640")).unwrap(),
        Device::built_in("h100-sxm").unwrap(),
    );
    let warnings = simulate(&scenario, &device, &Options::default())
        .unwrap()
        .warnings;
    let backlog = warnings.iter().find(|it| it.kind == WarningKind::Backlog);
    assert!(
        backlog.unwrap().message.contains("takes 1.8"),
        "{backlog:?}"
    );
}
