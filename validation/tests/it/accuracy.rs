//! How errors are defined and judged.

use smsched_sim::{Distribution, Job, Kernel, Origin, Run, Scenario, Step, Task, Time, Work};
use smsched_validation::{Accuracy, Class, Comparison, Metric, Recording};

/// A periodic task, and two that run back to back.
fn scenario() -> Scenario {
    let mut scenario = Scenario::new("h100-sxm", Time::from_millis(1));
    let work = Work::BlockTime(Distribution::Fixed(Time::ZERO));
    let kernel = scenario.add_kernel(Kernel::new("k", 1, 32, work));
    for name in ["control", "a", "b"] {
        scenario.add_task(Task::new(name, vec![Step::Launch { kernel, stream: 0 }]));
    }
    scenario.tasks[0].period = Some(Time::from_millis(1));
    scenario
}

/// Thirty jobs of each task, with these latencies in microseconds.
fn run(latencies: [u64; 3]) -> Run {
    let mut run = Run::new(Origin::Unknown);
    for (task, latency) in latencies.into_iter().enumerate() {
        run.jobs
            .extend([Job::new(task, Time::ZERO, Time::ZERO, Time::from_micros(latency)); 30]);
    }
    run
}

/// The p50 accuracy of a suite in which the model is off by these percentages.
fn p50_over(errors: &[i64]) -> Accuracy {
    let compared = |error: &i64| {
        let recording = Recording::new(error.to_string(), scenario(), vec![run([100; 3])]);
        Comparison::new(&recording, &run([(100 + error) as u64, 100, 100]))
    };
    Accuracy::over(&Vec::from_iter(errors.iter().map(compared))).remove(0)
}

fn percent(share: f64) -> f64 {
    (share * 1000.0).round() / 10.0
}

#[test]
fn runs_are_pooled_and_the_worst_background_task_counts() {
    let runs = vec![run([100, 100, 100]), run([150, 100, 100])];
    let comparison = Comparison::new(&Recording::new("x", scenario(), runs), &run([150, 105, 80]));
    let errors = Metric::ALL
        .iter()
        .map(|&metric| percent(comparison.worst(metric).unwrap().error()));
    assert_eq!(Vec::from_iter(errors), [20.0, 0.0, -20.0]);
    assert_eq!(comparison.repeat_error(Metric::P50), Some(0.5));
}

#[test]
fn dropped_jobs_have_no_latency_and_few_jobs_no_p99() {
    let mut measured = run([100; 3]);
    measured.jobs[..20].fill(Job::dropped(0, Time::ZERO));
    let comparison = Comparison::new(
        &Recording::new("x", scenario(), vec![measured]),
        &run([100; 3]),
    );
    assert_eq!(comparison.worst(Metric::P50).unwrap().error(), 0.0);
    assert_eq!(comparison.worst(Metric::P99), None);
}

#[test]
fn a_scenario_is_classed_by_its_work_and_jobs() {
    let mut scenario = scenario();
    assert_eq!(Class::of(&scenario), Class::FixedTime);
    scenario
        .tasks
        .iter_mut()
        .for_each(|task| task.jobs = Some(1));
    assert_eq!(Class::of(&scenario), Class::SingleJob);
    scenario.kernels[0].work = Work::FmaPerThread(1);
    assert_eq!(Class::of(&scenario), Class::Contending);
}

#[test]
fn a_suite_is_held_to_its_median_and_its_ninth_decile() {
    let accuracy = p50_over(&[0, 1, 1, 1, -2, 2, 2, 3, 5, 10, -60]);
    assert_eq!(
        [accuracy.model.median, accuracy.model.ninth_decile].map(percent),
        [2.0, 10.0]
    );
    assert_eq!(accuracy.worst_under_prediction.as_ref().unwrap().0, "-60");
    assert!(accuracy.holds());
    assert!(!p50_over(&[4; 11]).holds());
    assert!(!p50_over(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 16, -16]).holds());
}

#[test]
fn each_of_a_few_recordings_is_held_to_the_second_limit() {
    assert!(p50_over(&[14]).holds() && p50_over(&[1, 14, -14]).holds());
    assert!(!p50_over(&[-16]).holds() && !p50_over(&[0, 0, 16]).holds());
}
