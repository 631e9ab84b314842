//! Holding a prediction to its deadlines.

use smsched_sim::{
    Device, Finding, Goal, Job, Options, Prediction, Scenario, Time, Verdict, Warning, WarningKind,
    simulate,
};

/// A second of one task with a 1 ms kernel, and `task_keys` to say when it runs.
fn predicted(task_keys: &str) -> (Scenario, Prediction) {
    let scenario = Scenario::parse(&format!(
        "device = 'h100-sxm'\nduration = '1s'\n[stream.s]\n\
         [kernel.k]\ngrid = 1\nblock = 32\nblock_time = '1ms'\n\
         [task.t]\nsteps = [{{ launch = 'k', stream = 's' }}]\n{task_keys}\n"
    ))
    .unwrap();
    let device = Device::built_in(&scenario.device).unwrap();
    let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
    (scenario, prediction)
}

fn checked(task_keys: &str, goal: Goal) -> Verdict {
    let (scenario, prediction) = predicted(task_keys);
    prediction.check(&scenario, &goal)
}

fn finding(task_keys: &str, goal: Goal) -> Finding {
    let verdict = checked(task_keys, goal);
    assert_eq!(verdict.is_met(), verdict.tasks[0].finding == Finding::Met);
    verdict.tasks[0].finding
}

#[test]
fn a_percentile_needs_enough_jobs_for_one_to_lie_beyond_it() {
    for (percentile, needed) in [(70.0, 4), (95.0, 20), (99.0, 100), (99.8, 500)] {
        let with = |jobs| {
            let keys = format!("period = '2ms'\ndeadline = '5ms'\njobs = {jobs}");
            finding(&keys, Goal::at(percentile))
        };
        assert_eq!(with(needed), Finding::Met, "p{percentile}");
        assert_eq!(with(needed - 1), Finding::TooFewJobs, "p{percentile}");
    }
}

#[test]
fn too_few_jobs_come_with_the_number_and_the_duration_that_would_do() {
    let keys = "period = '33ms'\ndeadline = '5ms'";
    assert_eq!(
        checked(keys, Goal::at(99.999)).to_string(),
        "t: p99.999 rests on too few jobs (31), and needs at least 100,000; raise `duration` to about 3333 s."
    );
    let capped = checked(&format!("{keys}\njobs = 5"), Goal::at(99.9)).to_string();
    assert!(
        capped.ends_with("at least 1,000; raise `jobs`."),
        "{capped}"
    );
}

#[test]
fn the_advised_duration_is_enough_where_jobs_are_dropped_or_come_by_chance() {
    let advice = |prediction: &Prediction| {
        let mut warnings = prediction.warnings.iter();
        let few = warnings.find(|it| it.kind == WarningKind::FewJobs)?;
        few.message.split("to about ").nth(1)?.parse::<Time>().ok()
    };
    for keys in [
        "period = '600us'\nlate = 'drop'",
        "period = '5ms'\narrivals = 'poisson'",
    ] {
        let (mut scenario, prediction) = predicted(keys);
        scenario.duration = advice(&prediction).unwrap();
        let device = Device::built_in(&scenario.device).unwrap();
        let mut options = Options::default();
        for seed in 1..=4 {
            options.seed = seed;
            let longer = simulate(&scenario, &device, &options).unwrap();
            assert_eq!(advice(&longer), None, "{keys}");
        }
    }
}

#[test]
fn a_miss_is_a_miss_however_few_the_jobs() {
    let keys = "period = '100ms'\ndeadline = '900us'";
    assert_eq!(finding(keys, Goal::default()), Finding::Late);
}

#[test]
fn the_maximum_and_a_task_that_runs_once_need_only_one_job() {
    let keys = "period = '100ms'\ndeadline = '5ms'";
    assert_eq!(finding(keys, Goal::at(100.0)), Finding::Met);
    let once = |deadline| {
        finding(
            &format!("jobs = 1\ndeadline = '{deadline}'"),
            Goal::default(),
        )
    };
    assert_eq!([once("5ms"), once("1ms")], [Finding::Met, Finding::Late]);
}

#[test]
fn nothing_passes_without_a_job_or_a_deadline() {
    for keys in ["period = '2ms'", "jobs = 1"] {
        let keys = format!("{keys}\noffset = '2s'\ndeadline = '5ms'");
        assert_eq!(finding(&keys, Goal::at(100.0)), Finding::NoJobs);
    }
    assert!(!checked("period = '2ms'", Goal::default()).is_met());
}

#[test]
fn jobs_that_were_all_dropped_have_no_latency() {
    let (scenario, mut prediction) = predicted("period = '2ms'\ndeadline = '5ms'");
    prediction.run.jobs.fill(Job::dropped(0, Time::ZERO));
    let task = &prediction.check(&scenario, &Goal::at(50.0)).tasks[0];
    assert_eq!((task.finding, task.latency), (Finding::Dropped, None));
}

#[test]
fn a_margin_is_a_share_of_the_latency() {
    let with = |margin| {
        let keys = "period = '2ms'\ndeadline = '1.5ms'";
        finding(keys, Goal::at(50.0).with_margin(margin))
    };
    assert_eq!([with(0.4), with(0.5)], [Finding::Met, Finding::Late]);
}

#[test]
fn an_early_wait_or_a_stopped_run_fails_whatever_the_latencies() {
    let (scenario, mut prediction) = predicted("period = '2ms'\ndeadline = '5ms'");
    let check = |prediction: &Prediction| prediction.check(&scenario, &Goal::default());
    assert!(check(&prediction).is_met());
    let mut stopped = prediction.clone();
    stopped.run.cut_short = true;
    assert!(!check(&stopped).is_met());
    (prediction.warnings).push(Warning::new(WarningKind::EarlyWait, "it came too soon"));
    assert!(check(&prediction).failures().eq(["it came too soon"]));
}

#[test]
fn a_backlog_that_grows_fails_before_it_has_reached_the_deadline() {
    let keys = "period = '1ms'\ndeadline = '100ms'";
    assert_eq!(finding(keys, Goal::default()), Finding::Unbounded);
    let burst = format!("{keys}\njobs = 200");
    assert_eq!(finding(&burst, Goal::default()), Finding::Met);
}
