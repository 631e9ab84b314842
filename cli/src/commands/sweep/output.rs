//! A sweep as a table, as CSV and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;
use smsched_sim::spreadsheet::text_cell;
use smsched_tune::{Outcome, Quantity, SweepPoint};

use super::Swept;
use crate::outcome::{self, OutcomesJson};
use crate::table::{Table, percentile_heading, short_name};

const HEADER: &str = "value,source,task,jobs,deadline_misses,latency_ns,p50_ns,p99_ns,jobs_per_second,background_throughput,low_ns,high_ns,verdict\n";
const MEASURED: &str = "gpu";

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verified = self.points.iter().any(|point| point.measured.is_some());
        let figure = percentile_heading(self.percentile);
        let [key, latency, on_gpu] = [
            short_name(&self.key),
            figure.clone(),
            format!("GPU {figure}"),
        ]
        .map(|it| format!(">{it}"));
        let mut headings = vec![&*key, "task", &latency, ">throughput", "deadline"];
        if verified {
            headings.extend([&on_gpu, ">GPU throughput", "deadline"]);
        }
        headings.push(">range");
        let mut table = Table::new(&headings);
        for point in &self.points {
            let task = outcome::main_task(&point.predicted).map(|task| short_name(&task.name));
            let mut cells = vec![point.value.to_string(), task.unwrap_or_default()];
            for outcome in [&point.predicted].into_iter().chain(&point.measured) {
                cells.extend(outcome::cells(Some(outcome)));
                cells.push(verdict(outcome).into());
            }
            cells.resize(headings.len() - 1, String::new());
            cells.push(outcome::range_cell(&point.predicted));
            table.row(cells);
        }
        table.fmt(f)
    }
}

fn verdict(outcome: &Outcome) -> &'static str {
    match outcome.tightest() {
        Some(task) if task.drops_too_many && Some(task.latency) <= task.deadline => "drops jobs",
        Some(_) if outcome.strain() > 1.0 || outcome.objection.is_some() => "missed",
        _ if outcome.unjudged().is_some() => "no jobs",
        None => "none",
        Some(_) => "met",
    }
}

/// One row for each value, source and task.
pub(super) fn csv(points: &[SweepPoint]) -> String {
    let mut text = String::from(HEADER);
    for point in points {
        let measured = point.measured.iter().map(|it| (MEASURED, it));
        for (source, outcome) in [("model", &point.predicted)].into_iter().chain(measured) {
            for task in &outcome.tasks {
                let range = task
                    .range
                    .map(|it| format!("{},{}", it.low.nanos(), it.high.nanos()));
                text += &format!(
                    "{},{source},{},{},{},{},{},{},{:.3},{:.4},{},{}\n",
                    number(point.value),
                    text_cell(&task.name),
                    task.jobs,
                    task.deadline_misses,
                    task.latency.nanos(),
                    task.p50.nanos(),
                    task.p99.nanos(),
                    task.jobs_per_second,
                    outcome.throughput,
                    range.as_deref().unwrap_or(","),
                    verdict(outcome),
                );
            }
        }
    }
    text
}

pub(super) fn points<S: Serializer>(all: &[SweepPoint], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct PointJson<'a> {
        value: Value,
        verdict: &'static str,
        #[serde(flatten)]
        outcomes: OutcomesJson<'a>,
    }
    serializer.collect_seq(all.iter().map(|point| PointJson {
        value: number(point.value),
        verdict: verdict(&point.predicted),
        outcomes: OutcomesJson::new(&point.predicted, point.measured.as_ref()),
    }))
}

/// Times are nanoseconds, and sizes bytes.
fn number(value: Quantity) -> Value {
    match (value, value.magnitude()) {
        (Quantity::Time(time), _) => time.nanos().into(),
        (_, number) if number.fract() == 0.0 => (number as i64).into(),
        (_, number) => number.into(),
    }
}
