//! The runs of one scenario.

use smsched_sim::{Origin, Run, Scenario, Time};

use super::Measured;
use crate::answer::add_new;

#[derive(Default)]
pub(super) struct Runs {
    /// Only the first keeps its operations and blocks.
    pub(super) all: Vec<Run>,
    warnings: Vec<String>,
}

impl Runs {
    pub(super) fn add(&mut self, mut run: Run, mut warnings: Vec<String>) {
        if !self.all.is_empty() {
            (run.operations, run.blocks) = (Vec::new(), Vec::new());
        }
        if run.cut_short {
            warnings.push("the run was cut short, and holds only the jobs that had ended".into());
        }
        add_new(&mut self.warnings, warnings);
        self.all.push(run);
    }

    pub(super) fn pooled(&self, name: &str, scenario: &Scenario) -> Measured {
        let origin = self.all.first().map(|run| run.origin.clone());
        let mut pooled = Run::new(origin.unwrap_or(Origin::Unknown));
        pooled.cpu_time = vec![Time::ZERO; scenario.tasks.len()];
        let mut start = Time::ZERO;
        for run in &self.all {
            pooled.jobs.extend(run.jobs.iter().copied().map(|mut job| {
                (job.release, job.begin, job.end) =
                    (job.release + start, job.begin + start, job.end + start);
                job
            }));
            start += run.jobs.iter().map(|job| job.end).max().unwrap_or_default();
            pooled.blocks_run += run.blocks_run;
            pooled.cut_short |= run.cut_short;
            for (sum, time) in pooled.cpu_time.iter_mut().zip(&run.cpu_time) {
                *sum += *time;
            }
        }
        pooled.jobs.sort_by_key(|job| job.task);
        let mut longer = scenario.clone();
        longer.duration = scenario.duration * self.all.len() as u64;
        Measured {
            scenario: longer,
            run: pooled,
            runs: self.all.len(),
            name: name.into(),
            warnings: self.warnings.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use smsched_sim::{Job, Task};

    use super::*;

    #[test]
    fn pooled_runs_keep_every_latency_and_each_warning_once() {
        let mut scenario = Scenario::new("h100-sxm", Time::from_millis(1));
        scenario.add_task(Task::new("control", Vec::new()));
        let mut runs = Runs::default();
        for latency in [700, 300] {
            let mut run = Run::new(Origin::Unknown);
            run.jobs.push(Job::new(
                0,
                Time::ZERO,
                Time::ZERO,
                Time::from_micros(latency),
            ));
            runs.add(run, vec!["doubt".into()]);
        }
        let pooled = runs.pooled("loop", &scenario);
        let latencies = pooled.run.summary(&pooled.scenario, 0).latency;
        assert_eq!(latencies.sorted(), [300, 700].map(Time::from_micros));
        assert_eq!(pooled.run.jobs[1].release, Time::from_micros(700));
        assert_eq!(pooled.warnings, ["doubt"]);
    }
}
