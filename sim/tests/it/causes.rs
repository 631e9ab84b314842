//! A job's causes lead to the root of its waits, and name what it had to share.

use smsched_sim::{
    Device, Options, Part, Prediction, Resource, Scenario, Time, WarningKind, simulate,
};

const COMMON: &str = r#"
duration = "200ms"
kernel.small = { grid = 8, block = 128, block_time = "20us" }
kernel.long = { grid = 8, block = 128, block_time = "1ms" }
kernel.bulk = { grid = 10560, block = 256, block_time = { uniform = ["80us", "120us"] } }
kernel.gemm = { grid = 2640, block = 384, registers = 168, block_time = "100us" }
kernel.empty = { grid = 1000000, block = 32, block_time = "0us" }
stream = { low = {}, helper = {}, high = { priority = "high" }, plain = { kind = "blocking" }, legacy = { kind = "default" } }
"#;

fn predict_on(device: &str, tasks: &str) -> (Scenario, Prediction) {
    let mut scenario = Scenario::parse(&format!("device = \"{device}\"{COMMON}{tasks}")).unwrap();
    let device = Device::built_in(device).unwrap();
    if !tasks.contains("launch") {
        scenario.kernels.clear();
    }
    let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
    (scenario, prediction)
}

/// Steps, from a list such as `launch small high; sync high`.
fn steps(list: &str) -> String {
    let step = |step: &str| match step.split_whitespace().collect::<Vec<_>>()[..] {
        ["up", bytes, stream] => {
            format!(r#"{{ copy = "{bytes}", direction = "to_device", stream = "{stream}" }}"#)
        }
        ["down", bytes, stream] => {
            format!(r#"{{ copy = "{bytes}", direction = "to_host", stream = "{stream}" }}"#)
        }
        ["pageable", stream] => format!(
            r#"{{ copy = 64, direction = "to_host", stream = "{stream}", pageable = true }}"#
        ),
        [action] => format!("{{ {action} = true }}"),
        [action, what] => format!(r#"{{ {action} = "{what}" }}"#),
        [action, what, stream] => format!(r#"{{ {action} = "{what}", stream = "{stream}" }}"#),
        _ => panic!("{step}"),
    };
    format!(
        "steps = [{}]\n",
        Vec::from_iter(list.split(';').map(step)).join(", ")
    )
}

fn pair(urgent: &str, bulk: &str) -> String {
    format!(
        "[task.urgent]\nperiod = \"5ms\"\njitter = \"1ms\"\n{}[task.bulk]\n{}",
        steps(urgent),
        steps(bulk)
    )
}

/// The kernel and the resource of the first task's longest cause.
fn cause(tasks: &str) -> (String, Option<Resource>) {
    let (scenario, prediction) = predict_on("h100-sxm", tasks);
    let cause = prediction.tasks[0].typical.causes[0];
    let kernel = cause
        .obstacle
        .kernel
        .map(|it| scenario.kernels[it].name.clone());
    (kernel.unwrap_or_default(), cause.resource)
}

#[test]
fn a_cause_names_what_the_two_had_to_share() {
    for (urgent, bulk, kernel, resource) in [
        (
            "launch small high",
            "launch gemm low",
            "gemm",
            Resource::Registers,
        ),
        (
            "launch small plain",
            "launch long legacy",
            "long",
            Resource::DefaultStream,
        ),
        (
            "launch long legacy; launch small plain",
            "host 1ms",
            "long",
            Resource::DefaultStream,
        ),
        (
            "launch small high; sync_device",
            "launch long low",
            "long",
            Resource::Device,
        ),
        (
            "wait done high; launch small high",
            "launch long low; record done low",
            "long",
            Resource::Event,
        ),
        (
            "up 64KiB high",
            "up 8MiB low; up 8MiB low",
            "",
            Resource::CopyEngine,
        ),
        (
            "launch small high",
            "launch long legacy; pageable legacy",
            "",
            Resource::DefaultStreamLock,
        ),
        (
            "launch small high",
            "launch empty low",
            "empty",
            Resource::Scheduler,
        ),
    ] {
        assert_eq!(
            cause(&pair(urgent, bulk)),
            (kernel.into(), Some(resource)),
            "{urgent}"
        );
    }
}

#[test]
fn a_wait_is_blamed_on_the_kernel_that_filled_it_and_not_on_the_last() {
    let tail = "launch long low; launch small low";
    let relayed = "launch long low; record made low; wait made helper; launch small helper";
    for (urgent, bulk) in [
        (
            "wait done high; launch small high",
            format!("{tail}; record done low"),
        ),
        (
            "wait done high; launch small high",
            format!("{relayed}; record done helper"),
        ),
        ("sync_event done", format!("{tail}; record done low")),
        ("launch small high; sync_device", tail.into()),
        ("launch small plain", tail.replace("low", "legacy")),
        ("launch small low", tail.into()),
    ] {
        assert_eq!(cause(&pair(urgent, &bulk)).0, "long", "{urgent}; {bulk}");
    }
    let one_queue = format!("host.connections = 1\n{}", pair("launch small high", tail));
    assert_eq!(cause(&one_queue).0, "long");
}

#[test]
fn a_kernel_that_had_ended_before_the_wait_is_not_blamed() {
    let bulk = steps("launch gemm low; launch long low; launch small low; record done low");
    let tasks = format!(
        "[task.urgent]\nperiod = '5ms'\noffset = '2.3ms'\n{}[task.bulk]\nperiod = '5ms'\n{bulk}",
        steps("sync_event done")
    );
    assert_eq!(cause(&tasks).0, "long");
    assert_eq!(cause(&tasks.replace("2.3ms", "300us")).0, "gemm");
}

#[test]
fn a_wait_for_the_default_streams_lock_is_part_of_the_calls_time() {
    let tasks = pair("launch small high", "launch long legacy; pageable legacy");
    let (_, prediction) = predict_on("h100-sxm", &tasks);
    let urgent = &prediction.tasks[0];
    // It comes at any time in the other's millisecond.
    let each = urgent.lock_time.as_micros_f64() / urgent.calls as f64;
    assert!((350.0..650.0).contains(&each), "{each}");
    assert!(urgent.call_time > urgent.lock_time);
    let mut warnings = prediction.warnings.iter();
    assert!(warnings.all(|it| it.kind != WarningKind::DriverLock));
}

#[test]
fn a_cause_is_followed_through_the_jobs_own_kernels_and_another_tasks() {
    let fork = "record fork high; wait fork helper; launch small helper; launch small high";
    assert_eq!(cause(&pair(fork, "launch bulk low")).0, "bulk");
    let helper = steps("launch small helper; record done helper");
    let tasks = format!(
        "{}[task.helper]\n{helper}",
        pair("sync_event done", "launch bulk low")
    );
    assert_eq!(cause(&tasks).0, "bulk");
}

#[test]
fn the_typical_job_of_an_overloaded_task_ran_beside_the_bulk_work() {
    let urgent = ["launch small high; sync high; host 40us"; 10].join(";");
    let tasks = pair(&urgent, "launch gemm low")
        .replace("5ms", "300us")
        .replace("1ms", "0us");
    let typical = &predict_on("h100-sxm", &tasks).1.tasks[0].typical;
    assert!(typical.part(Part::WaitingForRoom) > Time::from_micros(100));
}

#[test]
fn a_kernel_that_runs_while_the_thread_works_counts_as_running() {
    let tasks = pair(
        "launch long high; host 600us; host 600us; launch small high",
        "host 1ms",
    );
    let typical = &predict_on("h100-sxm", &tasks).1.tasks[0].typical;
    let micros = |part| typical.part(part).as_micros_f64();
    assert!((1010.0..1030.0).contains(&micros(Part::Running)));
    assert!((190.0..210.0).contains(&micros(Part::HostWork)));
}

#[test]
fn a_wait_before_its_record_is_warned_of_but_a_wait_for_a_free_buffer_is_not() {
    let is_early = |producer: &str, offset: &str, consumer: &str| {
        let (producer, consumer) = (steps(producer), steps(consumer));
        let tasks = format!(
            "[task.a]\nperiod = \"10ms\"\n{producer}[task.b]\nperiod = \"10ms\"\noffset = \"{offset}\"\n{consumer}"
        );
        let warnings = predict_on("h100-sxm", &tasks).1.warnings;
        warnings.iter().any(|it| it.kind == WarningKind::EarlyWait)
    };
    let make = "host 100us; launch long low; record made low";
    assert!(is_early(make, "0us", "sync_event made"));
    assert!(is_early(make, "50us", "wait made high; launch small high"));
    assert!(!is_early(make, "500us", "sync_event made"));
    let used = "wait made high; launch small high; record used high";
    assert!(!is_early(&format!("wait used low; {make}"), "500us", used));
}

#[test]
fn a_wait_before_its_record_is_found_between_the_branches_of_a_pipeline() {
    let is_early = |consumer: &str| {
        let tasks = format!(
            "[task.head]\nperiod = '10ms'\n{}[task.a]\nafter = 'head'\n{}[task.b]\nafter = 'head'\n{}",
            steps("host 10us"),
            steps("host 100us; launch long low; record made low"),
            steps(consumer)
        );
        let warnings = predict_on("h100-sxm", &tasks).1.warnings;
        warnings.iter().any(|it| it.kind == WarningKind::EarlyWait)
    };
    assert!(is_early("sync_event made"));
    assert!(!is_early("host 600us; sync_event made"));
}

#[test]
fn one_long_wait_is_no_backlog_that_grows() {
    let tasks = format!(
        "[task.urgent]\nperiod = '5ms'\noffset = '4ms'\n{}[task.bulk]\njobs = 1\n{}",
        steps("launch small low"),
        steps("launch long low").replace(" }", ", repeat = 400 }")
    );
    let prediction = predict_on("h100-sxm", &tasks).1;
    assert!(prediction.tasks[0].worst.latency() > Time::from_millis(200));
    let mut warnings = prediction.warnings.iter();
    assert!(warnings.all(|it| it.kind != WarningKind::Backlog));
}

#[test]
fn a_task_draws_the_same_whatever_other_tasks_there_are() {
    let tasks = pair("launch small high", "launch bulk low");
    let latencies = |tasks: &str| {
        let (scenario, prediction) = predict_on("h100-sxm", tasks);
        (prediction.run)
            .summary(&scenario, scenario.task_named("urgent").unwrap())
            .latency
    };
    let idle = format!(
        "[task.idle]\noffset = \"1min\"\njobs = 1\n{}",
        steps("host 1us")
    );
    assert_eq!(latencies(&tasks), latencies(&(idle + &tasks)));
}

#[test]
fn one_copy_engine_takes_the_two_directions_in_turn() {
    let tasks = pair("up 20MiB low; down 20MiB high", "host 1ms");
    let latency = |device| predict_on(device, &tasks).1.tasks[0].typical.latency();
    let one_way = |device| {
        Time::from_secs_f64(f64::from(20 << 20) / Device::built_in(device).unwrap().copy.to_host)
    };
    assert!(latency("jetson-tx2") > one_way("jetson-tx2") * 2);
    assert!(latency("h100-sxm") < one_way("h100-sxm").scaled(1.1));
}

#[test]
fn a_partitions_wait_behind_a_stream_outside_it_is_not_taken_for_running() {
    let tasks = format!(
        "partition = {{ few.sms = 16 }}\n{}",
        pair("launch small helper", "launch bulk low")
    );
    let text = format!("device = 'h100-sxm'{COMMON}{tasks}");
    let scenario =
        Scenario::parse(&text.replace("helper = {}", "helper.partition = 'few'")).unwrap();
    let device = Device::built_in("h100-sxm").unwrap();
    let typical = &simulate(&scenario, &device, &Options::default())
        .unwrap()
        .tasks[0]
        .typical;
    assert!(typical.latency() > Time::from_micros(300), "{typical:?}");
    assert!(
        typical.part(Part::Running) < Time::from_micros(30),
        "{typical:?}"
    );
    assert_eq!(
        typical.causes[0].obstacle.kernel,
        scenario.kernels.iter().position(|it| it.name == "bulk")
    );
}
