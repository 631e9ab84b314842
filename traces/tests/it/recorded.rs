//! The importer against PyTorch workloads that `pytorch/record.py` measured on an H100.

use std::collections::BTreeMap;
use std::path::Path;

use smsched_sim::{Options, Scenario, Time, simulate};
use smsched_traces::{Import, Trace, Workload};

use crate::support::{finish, h100};

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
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
        let mut import = Import::new(Workload::new(&trace, &name));
        (import.period, import.duration) =
            (Some(Time::from_millis(20)), Some(Time::from_millis(60)));
        let scenario = Scenario::parse(&finish(&import).toml).unwrap();
        let jobs = simulate(&scenario, &h100(), &Options::default())
            .unwrap()
            .run
            .jobs;
        let predicted = median(
            jobs.iter()
                .map(|job| (job.end - job.release).nanos() as f64)
                .collect(),
        );
        let error = (predicted / median(nanos) - 1.0).abs();
        assert!(error < 0.4, "{name} is off by {error}");
        error
    };
    assert_eq!(measured.len(), 21);
    let error = median(measured.into_iter().map(error).collect());
    assert!(error < 0.05, "the median error is {error}");
}
