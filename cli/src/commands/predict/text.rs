//! The answer, for people.

use std::fmt;

use smsched_reports::{main_causes, main_parts};
use smsched_sim::{GpuUse, SyncMode};

use super::Predicted;
use crate::summary;
use crate::table::{Table, percent, short_name};

/// More than this many breakdowns would bury the answer; `--json` has them all.
const TASKS_EXPLAINED: usize = 4;
/// Below this share of a call, the lock is lost in the spread of the calls themselves.
const NOTEWORTHY_LOCK: f64 = 0.1;

impl fmt::Display for Predicted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scenario, prediction) = (&self.input.scenario, &self.prediction);
        let mut sections = vec![heading(self), summary::text(scenario, &prediction.run)];
        if self.has_goal {
            sections.push(self.verdict.to_string());
        }
        let tasks = self.tasks_of_interest(TASKS_EXPLAINED);
        sections.push(ranges(self, &tasks));
        sections.extend(tasks.iter().map(|&task| explanation(self, task)));
        sections.push(gpu_use(&prediction.gpu));
        sections.retain(|section| !section.is_empty());
        f.write_str(&sections.join("\n\n"))
    }
}

fn heading(answer: &Predicted) -> String {
    let device = &answer.input.device;
    format!(
        "{} on {} (profile {} on hardware): {}, seed {}",
        short_name(&answer.input.name),
        short_name(&device.name),
        if device.validated {
            "validated"
        } else {
            "not validated"
        },
        answer.input.scenario.duration,
        answer.model.seed,
    )
}

fn ranges(answer: &Predicted, tasks: &[usize]) -> String {
    let Some(first) = tasks
        .first()
        .and_then(|&task| answer.ranges.of(task, answer.goal.percentile))
    else {
        return String::new();
    };
    let mut table = Table::new(&["on a GPU, 9 times in 10", ">p50", ">p95", ">p99"]);
    for &task in tasks {
        let name = format!("  {}", short_name(&answer.input.scenario.tasks[task].name));
        let ranges = answer.ranges.usual(task).into_iter().flatten();
        table.row([name].into_iter().chain(ranges.map(summary::range_text)));
    }
    let why = match answer.ranges.inferred(tasks[0], answer.goal.percentile) {
        Some(_) => "Some kernels' demands are inferred. ",
        None => "",
    };
    format!(
        "{table}\n\n{why}What would narrow that most: {}.",
        first.doubt.measurement()
    )
}

fn explanation(answer: &Predicted, task: usize) -> String {
    let scenario = &answer.input.scenario;
    let why = &answer.prediction.tasks[task];
    let (typical, worst) = (&why.typical, &why.worst);
    let heading = format!("latency of {}", short_name(&scenario.tasks[task].name));
    let mut table = Table::new(&[&heading, ">typical job", ">worst job"]);
    for part in main_parts(why) {
        table.row([
            format!("  {}", part.label()),
            typical.part(part).to_string(),
            worst.part(part).to_string(),
        ]);
    }
    table.row([
        "  in all".to_owned(),
        typical.latency().to_string(),
        worst.latency().to_string(),
    ]);

    let mut remarks = main_causes(scenario, why);
    remarks.extend(blocking_waits(answer, task));
    remarks.extend(lock_time(answer, task));
    format!("{table}\n\n{}", remarks.join("\n"))
        .trim_end()
        .to_owned()
}

fn blocking_waits(answer: &Predicted, task: usize) -> Option<String> {
    let why = &answer.prediction.tasks[task];
    if answer.input.scenario.host.sync != SyncMode::Blocking || why.waits == 0 {
        return None;
    }
    let (used, saved) = answer.cpu_time(task)?;
    let each_job = 1.0 / answer.jobs_run(task).count().max(1) as f64;
    Some(format!(
        "Blocking waits: each takes {} to wake up. A job uses {} of CPU time, and saves {} by sleeping.",
        why.wake_up_time.scaled(1.0 / why.waits as f64),
        used.scaled(each_job),
        saved.scaled(each_job),
    ))
}

fn lock_time(answer: &Predicted, task: usize) -> Option<String> {
    let why = &answer.prediction.tasks[task];
    let share = why.lock_time.ratio(why.call_time);
    let each_call = 1.0 / why.calls as f64;
    (share >= NOTEWORTHY_LOCK).then(|| {
        format!(
            "Driver's lock: a call takes {}, of which {} ({}) is a wait for other threads' calls, not for the GPU.",
            why.call_time.scaled(each_call),
            why.lock_time.scaled(each_call),
            percent(share),
        )
    })
}

fn gpu_use(gpu: &GpuUse) -> String {
    let mut table = Table::new(&["use of the GPU", ">", ""]);
    table.row([
        "  utilization",
        &percent(gpu.utilization),
        "of the time, some kernel runs",
    ]);
    let peak = format!(
        "kernels at once meanwhile, {} at most",
        gpu.peak_concurrency
    );
    table.row(["  concurrency", &format!("{:.2}", gpu.concurrency), &peak]);
    table.row([
        "  achieved occupancy",
        &percent(gpu.occupancy),
        "of all warp slots meanwhile",
    ]);
    if let Some(overlap) = gpu.copy_overlap {
        table.row([
            "  copy overlap",
            &percent(overlap),
            "of the copy time is beside a kernel",
        ]);
    }
    table.to_string()
}
