//! A run's figures, for one task and for all.

use smsched_sim::{Device, Options, Scenario, simulate};

#[test]
fn all_tasks_at_once_have_the_figures_of_each_by_itself_in_any_order_of_jobs() {
    let scenario = Scenario::parse(
        r#"device = "h100-sxm"
        duration = "10ms"
        task.late = { period = "1ms", deadline = "2ms", late = "drop", steps = [{ host = "1.5ms" }] }
        task.idle = { period = "1ms", offset = "1s", steps = [{ host = "1us" }] }
        task.timely = { period = "2ms", deadline = "2ms", steps = [{ host = "1ms" }] }"#,
    )
    .unwrap();
    let device = Device::built_in(&scenario.device).unwrap();
    let prediction = simulate(&scenario, &device, &Options::default());
    let mut run = prediction.unwrap().run;
    run.jobs.sort_by_key(|job| job.release);

    let all = run.summaries(&scenario);
    assert_eq!(all, [0, 1, 2].map(|task| run.summary(&scenario, task)));
    let counts: Vec<_> = all.iter().map(|it| (it.jobs, it.deadline_misses)).collect();
    assert_eq!(counts, [(5, 5), (0, 0), (5, 0)]);
}
