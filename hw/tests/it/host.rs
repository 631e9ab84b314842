//! Threads: their releases, their waits, and stopping them.

use std::sync::atomic::Ordering;

use smsched_hw::{Error, Gpu, Settings};

use crate::support::{assert_within, measure, try_measure};

const LONG: &str = r#"steps = [{ launch = "long", stream = "a" }]"#;

#[test]
#[ignore = "needs a GPU"]
fn only_a_blocking_wait_frees_the_core() {
    for (mode, share) in [
        ("spin", 0.8..1.05),
        ("blocking", 0.0..0.4),
        ("yield", 0.8..1.05),
    ] {
        let run = measure(&format!(
            "host.sync = \"{mode}\"\ntask.main = {{ period = \"5ms\", {LONG} }}"
        ));
        let in_jobs = run.jobs.iter().map(|job| job.end - job.begin).sum();
        assert_within(mode, run.cpu_time[0].ratio(in_jobs), share);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn late_jobs_are_dropped_or_queued_as_the_task_says() {
    let run = |late| {
        measure(&format!(
            r#"task.main = {{ period = "800us", arrivals = "poisson", late = "{late}", {LONG} }}"#
        ))
    };
    let (dropping, queueing) = (run("drop"), run("queue"));
    assert_eq!(dropping.jobs.len(), queueing.jobs.len());
    assert!(queueing.jobs.iter().all(|job| !job.dropped));
    let ran = dropping.jobs.iter().filter(|job| !job.dropped).count();
    assert_within("jobs that ran", ran as f64, 10.0..26.0);
    assert_eq!(dropping.operations.len(), ran);
    assert!(
        dropping
            .operations
            .iter()
            .all(|it| !dropping.jobs[it.job as usize].dropped)
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_stopped_run_is_marked_as_cut_short() {
    let settings = Settings::default();
    settings.stop.store(true, Ordering::Relaxed);
    let run = try_measure(&format!("task.main = {{ {LONG} }}"), &settings)
        .unwrap()
        .run;
    assert!(run.cut_short && run.jobs.is_empty());
}

#[test]
#[ignore = "needs a GPU"]
fn a_scenario_that_cannot_run_says_why_and_leaves_the_gpu_usable() {
    let task = format!("task.main = {{ jobs = 1, {LONG} }}");
    let queues = format!("host.connections = {}\n{task}", Gpu::connections() % 32 + 1);
    let outcome = try_measure(&queues, &Settings::default());
    assert!(matches!(outcome, Err(Error::Connections { .. })));
    assert_eq!(measure(&task).jobs.len(), 1);
}
