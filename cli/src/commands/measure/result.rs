//! The runs of one scenario, and what is printed of them.

use serde_json::{Value, json};
use smsched_sim::{Origin, Run, Scenario, Time};

use crate::bench::Measured;
use crate::source::Loaded;
use crate::summary;
use crate::table::short_name;

#[derive(Default)]
pub(super) struct Runs {
    /// Only the first keeps its operations and blocks.
    pub(super) all: Vec<Run>,
    pub(super) warnings: Vec<String>,
}

impl Runs {
    pub(super) fn add(
        &mut self,
        Measured {
            mut run,
            mut warnings,
        }: Measured,
    ) {
        if !self.all.is_empty() {
            (run.operations, run.blocks) = (Vec::new(), Vec::new());
        }
        if run.cut_short {
            warnings.push("the run was cut short, and holds only the jobs that had ended".into());
        }
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(warnings);
        self.all.push(run);
    }

    /// The jobs of all runs as those of one long run, and the scenario of that length.
    pub(super) fn pooled(&self, scenario: &Scenario) -> (Scenario, Run) {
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
        (longer, pooled)
    }

    pub(super) fn text(&self, loaded: &Loaded) -> String {
        let (scenario, run) = self.pooled(&loaded.scenario);
        let place = match &run.origin {
            Origin::Gpu { name, driver, .. } => format!(" on {name} (driver {driver})"),
            _ => String::new(),
        };
        let pooling = match self.all.len() {
            1 => String::new(),
            runs => format!(", {runs} runs pooled"),
        };
        let (name, table) = (short_name(&loaded.name), summary::text(&scenario, &run));
        format!("{name}, measured{place}{pooling}\n\n{table}")
    }

    pub(super) fn json(&self, loaded: &Loaded) -> Value {
        let (scenario, run) = self.pooled(&loaded.scenario);
        let mut fields = summary::json(&scenario, &run, &self.warnings);
        if let Origin::Gpu { name, driver, date } = &run.origin {
            fields["gpu"] = json!({"name": name, "driver": driver, "date": date});
        }
        fields["runs"] = self.all.len().into();
        fields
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
            runs.add(Measured {
                run,
                warnings: vec!["doubt".into()],
            });
        }
        let (longer, run) = runs.pooled(&scenario);
        let latencies = run.summary(&longer, 0).latency;
        assert_eq!(latencies.sorted(), [300, 700].map(Time::from_micros));
        assert_eq!(run.jobs[1].release, Time::from_micros(700));
        assert_eq!(runs.warnings, ["doubt"]);
    }
}
