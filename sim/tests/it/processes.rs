//! Separate processes: what is refused, and what they do not share.

use smsched_sim::{
    Detail, Device, Error, Latencies, Options, Prediction, Scenario, Time, simulate,
};

const PAIR: &str = r#"
device = "h100-sxm"
duration = "100ms"
kernel.bulk = { grid = 10560, block = 256, block_time = "200us" }
kernel.small = { grid = 8, block = 128, block_time = "20us" }
stream = { low = {}, high = { priority = "high" } }
[task.background]
process = "batch"
steps = [{ launch = "bulk", stream = "low", repeat = 50 }]
[task.control]
process = "server"
period = "10ms"
jitter = "3ms"
steps = [{ launch = "small", stream = "high" }]
"#;

fn predict(text: &str) -> Result<Prediction, Error> {
    let (scenario, mut options) = (Scenario::parse(text)?, Options::default());
    options.detail = Detail::OPERATIONS;
    simulate(&scenario, &Device::built_in(&scenario.device)?, &options)
}

fn longest(text: &str) -> f64 {
    predict(text).unwrap().tasks[1]
        .worst
        .latency()
        .as_micros_f64()
}

fn with_steps(steps: &str) -> String {
    PAIR.replace(r#"{ launch = "small", stream = "high" }"#, steps)
}

#[test]
fn what_cuda_would_refuse_is_an_error_that_names_the_cause() {
    let mps = |keys: &str| format!("{PAIR}[host]\nsharing = 'mps'\n[process.batch]\n{keys}");
    let waits = with_steps("{ wait = 'e', stream = 'high' }").replace(
        "repeat = 50 }",
        "repeat = 50 }, { record = 'e', stream = 'low' }",
    );
    for (text, says) in [
        (
            with_steps("{ sync = 'low' }"),
            "stream `low` belongs to one process",
        ),
        (waits, "event `e` belongs to one process"),
        (mps("sm_share = '0%'"), "from 1% to 100%"),
        (mps("sm_share = '101%'"), "from 1% to 100%"),
        (mps("sm_share = 0.75"), "from 1% to 100%"),
        (mps("priority = 'low'"), "`priority` cannot be `low`"),
        (
            mps("").replace("process.batch", "process.bach"),
            "no task has `process` set to `bach`",
        ),
        (mps("").replace("h100-sxm", "jetson-tx2"), "has no MPS"),
        (
            format!("{PAIR}[process.batch]\nsm_share = '75%'"),
            "only under MPS",
        ),
    ] {
        let error = predict(&text).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_stored_scenario_whose_processes_share_a_stream_runs_as_one_process() {
    let stored = format!(
        "version = 1{}",
        with_steps("{ launch = 'small', stream = 'low' }")
    );
    let scenario = Scenario::parse(&stored).unwrap();
    assert_eq!(Scenario::parse(&scenario.to_toml()).unwrap(), scenario);
    let merged = stored.replace("\"server\"", "\"batch\"");
    assert_eq!(predict(&stored).unwrap().run, predict(&merged).unwrap().run);
}

#[test]
fn a_client_is_written_as_it_was_read() {
    let keys =
        "[host]\nsharing = 'MPS'\n[process.Batch]\nsm_share = '12.5 %'\npriority = 'below normal'";
    let scenario = Scenario::parse(&format!("{PAIR}{keys}")).unwrap();
    let client = &scenario.processes().all[0];
    assert_eq!(
        (client.sm_share, client.is_below_normal),
        (Some(12.5), true)
    );
    assert_eq!(Scenario::parse(&scenario.to_toml()).unwrap(), scenario);
}

#[test]
fn queued_work_keeps_the_turn_and_a_wait_gives_it_up() {
    let launch = "{ launch = 'small', stream = 'high' }";
    let around = |step: &str| longest(&with_steps(&format!("{launch}, {step}, {launch}")));
    assert!(around("{ memset = '1KiB', stream = 'high' }") < 2500.0);
    assert!(around("{ record = 'e', stream = 'high', timing = true, repeat = 4 }") < 2500.0);
    assert!(around("{ sync = 'high' }") > 3500.0);
    assert!(
        longest(&with_steps(
            "{ copy = '1MiB', direction = 'to_host', stream = 'high' }"
        )) < 100.0
    );
}

#[test]
fn a_launch_after_the_last_queued_kernel_has_begun_waits_for_the_next_turn() {
    // The first launch waits for a turn of the bulk work, and the last comes while it runs.
    let latency = |queued: u32| {
        let steps = format!(
            "{{ launch = 'small', stream = 'high' }}, {{ sync = 'high' }}, \
             {{ launch = 'long', stream = 'high', repeat = {queued} }}, {{ host = '2.65ms' }}, \
             {{ launch = 'small', stream = 'high' }}"
        );
        let long = "[kernel.long]\ngrid = 4\nblock = 128\nblock_time = '700us'";
        longest(&(with_steps(&steps).replace("jitter = \"3ms\"", "jobs = 1") + long))
    };
    // A further kernel adds 0.7 ms of work, but keeps the turn open.
    assert!(latency(1) > latency(2) + 1200.0);
}

#[test]
fn a_process_waits_only_for_its_own_work_and_has_its_own_queues_and_default_stream() {
    let text = with_steps("{ launch = 'small', stream = 'high' }, { sync_device = true }").replace(
        r#"{}, high = { priority = "high" }"#,
        "{ kind = 'default' }, high = { kind = 'default' }",
    );
    let keys = "[host]\nsharing = 'mps'\nconnections = 1\n[process.batch]\nsm_share = '50%'";
    assert!(longest(&format!("{text}{keys}")) < 150.0);
}

#[test]
fn a_more_urgent_client_holds_up_one_that_has_a_share() {
    let wide = PAIR.replace(
        r#"grid = 8, block = 128, block_time = "20us""#,
        r#"grid = 1320, block = 1024, block_time = "100us""#,
    );
    let uneven = wide.replace(r#""200us""#, r#"{ uniform = ["50us", "150us"] }"#);
    let urgent = format!("{uneven}[host]\nsharing = 'mps'\n[process.batch]\nsm_share = '75%'");
    let level = urgent.replace(r#"{ priority = "high" }"#, "{}");
    // It has five waves on the whole GPU, and twenty on the SMs that the share leaves.
    assert!(longest(&urgent) < 800.0, "{}", longest(&urgent));
    assert!(longest(&level) > 1200.0, "{}", longest(&level));
}

#[test]
fn a_mig_instance_has_its_share_of_the_gpu_and_is_unvalidated() {
    let (whole, part) = ["h100-sxm", "NVIDIA H100 80GB HBM3 MIG 3g.40gb"]
        .map(|name| Device::built_in(name).unwrap())
        .into();
    assert_eq!(
        (part.gpu.sms(), part.memory.bandwidth * 2.0),
        (60, whole.memory.bandwidth)
    );
    assert_eq!(Device::built_in(&part.name).unwrap(), part);
    let on_part = predict(&PAIR.replace("h100-sxm", "h100-sxm-mig-3g.40gb")).unwrap();
    assert!(on_part.warnings[0].message.contains("unvalidated"));
    let (start, end) = on_part.run.operations[0].span.unwrap();
    assert!(end - start > Time::from_micros(22 * 200));
    for (name, says) in [
        ("t4 mig 1g.5gb", "has no MIG instances"),
        ("a100 mig 9g", "`9g`"),
    ] {
        assert!(
            Device::built_in(name)
                .unwrap_err()
                .to_string()
                .contains(says)
        );
    }
}

#[test]
fn a_share_of_one_is_said_to_be_one_percent() {
    let warns = |share: &str| {
        let text = format!("{PAIR}[host]\nsharing = 'mps'\n[process.batch]\nsm_share = {share}");
        let warnings = predict(&text).unwrap().warnings;
        warnings.iter().any(|it| it.to_string().contains("only 1%"))
    };
    assert!(warns("1") && !warns("100"));
}

#[test]
fn another_process_cools_a_threads_caches_and_takes_no_lock_from_it() {
    let calls = |text: &str| {
        let text = text.replace(r#""high" }]"#, r#""high", repeat = 2 }]"#);
        let run = predict(&text.replace("100ms", "2s")).unwrap().run;
        let own = Vec::from_iter(run.operations.iter().filter(|it| it.task == 1));
        [0, 1].map(|place| {
            let times = own
                .chunks(2)
                .map(|it| it[place].returned - it[place].called);
            Latencies::from_iter(times).percentile(50.0).as_micros_f64()
        })
    };
    let alone = calls(&PAIR.replace(r#"process = "batch""#, "process = 'batch'\njobs = 1"));
    let [cold, warm] = calls(PAIR);
    assert!(cold > alone[0] + 5.0, "{cold} {alone:?}");
    assert!((warm - alone[1]).abs() < 0.2, "{warm} {alone:?}");
}

#[test]
fn under_mps_other_clients_queues_delay_a_start() {
    let gap = |clients: u32| {
        let client = |it| {
            format!(
                "[stream.s{it}]\n[task.t{it}]\nprocess = 'p{it}'\n\
                 steps = [{{ launch = 'long', stream = 's{it}', repeat = 50 }}]\n"
            )
        };
        let text = format!(
            "device = 'h100-sxm'\nduration = '5ms'\nhost.sharing = 'mps'\n\
             kernel.long = {{ grid = 1, block = 32, block_time = '200us' }}\n{}",
            String::from_iter((0..clients).map(client))
        );
        let launches = predict(&text).unwrap().run.operations;
        let start = |index: usize| launches[index].span.unwrap().0;
        (start(30) - start(10)).as_micros_f64() / 20.0
    };
    assert!((gap(2) - gap(1)).abs() < 0.01);
    assert!((0.8..1.2).contains(&(gap(4) - gap(1))));
}
