//! The importer against PyTorch workloads that `pytorch/record.py` measured on an H100.

use std::collections::BTreeMap;
use std::path::Path;

use smsched_sim::{Options, Scenario, Time, simulate};
use smsched_traces::{Import, Selection, Trace, Workload};

use crate::support::{finish, h100};

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Its median latency in nanoseconds, and the import's warnings.
fn alone(trace: &Trace) -> (f64, String) {
    let mut import = Import::new(Workload::new(trace, "trace"));
    (import.period, import.duration) = (Some(Time::from_millis(100)), Some(Time::from_millis(300)));
    let imported = finish(&import);
    let scenario = Scenario::parse(&imported.toml).unwrap();
    let jobs = simulate(&scenario, &h100(), &Options::default())
        .unwrap()
        .run
        .jobs;
    let latencies = jobs
        .iter()
        .map(|job| (job.end - job.release).nanos() as f64);
    let warnings = imported.warnings.iter().map(ToString::to_string);
    (median(latencies.collect()), warnings.collect())
}

#[test]
fn simulated_alone_each_trace_takes_its_own_span_less_what_was_named() {
    let folders = ["", "fitting", "set-aside"].map(|it| {
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("pytorch")
            .join(it)
    });
    let paths = folders
        .iter()
        .flat_map(|it| it.read_dir().unwrap())
        .map(|it| it.unwrap().path());
    let paths = Vec::from_iter(paths.filter(|it| it.to_string_lossy().ends_with(".json.gz")));
    assert!(paths.len() >= 61);
    for path in paths {
        let trace = Trace::read(&path, &|_| {}).unwrap();
        let found = serde_json::to_value(trace.inspect(&Selection::default()).unwrap()).unwrap();
        let (predicted, warnings) = alone(&trace);
        let named = warnings
            .split_once("leaves out ")
            .and_then(|it| it.1.split_once(" of "));
        let named = named.map_or(Time::ZERO, |it| it.0.parse().unwrap());
        let error = predicted / (found["end_ns"].as_f64().unwrap() - named.nanos() as f64) - 1.0;
        assert!(error.abs() < 0.15, "{} is off by {error}", path.display());
    }
}

#[test]
fn simulated_alone_a_workload_takes_its_time_with_no_profiler() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("pytorch");
    let mut measured = BTreeMap::<String, Vec<f64>>::new();
    for row in ::csv::Reader::from_path(folder.join("alone.csv"))
        .unwrap()
        .deserialize()
    {
        let (name, _, nanos): (String, String, f64) = row.unwrap();
        measured.entry(name).or_default().push(nanos);
    }
    let error = |(name, nanos): (String, Vec<f64>)| {
        let trace = Trace::read(&folder.join(format!("{name}.json.gz")), &|_| {}).unwrap();
        let error = (alone(&trace).0 / median(nanos) - 1.0).abs();
        assert!(error < 0.4, "{name} is off by {error}");
        error
    };
    assert_eq!(measured.len(), 21);
    let error = median(measured.into_iter().map(error).collect());
    assert!(error < 0.05, "the median error is {error}");
}
