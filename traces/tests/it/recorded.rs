//! The importer against PyTorch workloads that `pytorch/record.py` measured on an H100.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::thread;

use flate2::read::GzDecoder;
use serde_json::Value;
use smsched_sim::{Distribution, Options, Scenario, Step, Time, simulate};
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
    let warnings = imported.warnings.iter().map(ToString::to_string);
    (
        p50(&Scenario::parse(&imported.toml).unwrap()),
        warnings.collect(),
    )
}

fn p50(scenario: &Scenario) -> f64 {
    let run = simulate(scenario, &h100(), &Options::default())
        .unwrap()
        .run;
    run.summary(scenario, 0).latency.percentile(50.0).nanos() as f64
}

#[test]
fn one_trace_of_a_pair_gives_its_latency_together_and_alone() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("pytorch");
    let runs = GzDecoder::new(File::open(folder.join("fitting-2/runs.jsonl.gz")).unwrap());
    let runs = serde_json::Deserializer::from_reader(BufReader::new(runs)).into_iter();
    let runs: Vec<Value> = runs.map(Result::unwrap).collect();
    let errors = |path: PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        let (urgent, bulk) = name
            .trim_end_matches(".json.gz")
            .split_once("-with-")
            .unwrap();
        let run = |bulk: Value| {
            let is_it = |it: &&Value| {
                it["urgent"] == urgent && it["bulk"] == bulk && it["change"] == "none"
            };
            runs.iter().find(is_it).unwrap()
        };
        let (trace, together) = (Trace::read(&path, &|_| {}).unwrap(), run(bulk.into()));
        let side = |job: &str| {
            let mut workload = Workload::new(&trace, name);
            workload.job = Some(job.into());
            workload
        };
        let mut import = Import::new(side("frame"));
        import.background.push(side("bulk"));
        let time = |key: &str| together[key].as_u64().map(Time::from_nanos);
        (import.period, import.jitter) = (time("period_ns"), time("jitter_ns"));
        import.duration = import.period.map(|it| it * 40);
        let mut scenario = finish(&import).scenario;
        [together, run(Value::Null)].map(|run| {
            let measured: Vec<Vec<f64>> =
                serde_json::from_value(run["latency_ns"].clone()).unwrap();
            let error = p50(&scenario) / median(measured.concat()) - 1.0;
            println!(
                "{name}, {} tasks: {:+.0}%",
                scenario.tasks.len(),
                100.0 * error
            );
            scenario.tasks.truncate(1);
            error.abs()
        })
    };
    let errors = thread::scope(|scope| {
        let paths = folder.join("together").read_dir().unwrap();
        let pairs = Vec::from_iter(paths.map(|it| scope.spawn(|| errors(it.unwrap().path()))));
        Vec::from_iter(pairs.into_iter().map(|it| it.join().unwrap()))
    });
    let within = |side: usize, most: f64| errors.iter().filter(|it| it[side] <= most).count();
    assert_eq!(errors.len(), 10);
    assert!(within(0, 0.15) >= 5 && within(0, 0.4) >= 9, "{errors:?}");
    assert!(within(1, 0.25) >= 5 && within(1, 0.6) >= 9, "{errors:?}");
}

#[test]
fn an_eager_job_varies_from_job_to_job_and_a_graph_does_not() {
    let varied_steps = |name: &str| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("pytorch");
        let trace = Trace::read(&path.join(name), &|_| {}).unwrap();
        let scenario = finish(&Import::new(Workload::new(&trace, name))).scenario;
        (scenario.steps())
            .filter(|it| matches!(it.step, Step::Host(Distribution::LogNormal { .. })))
            .count()
    };
    assert_eq!(varied_steps("resnet18-eager.json.gz"), 1);
    assert_eq!(varied_steps("resnet18.json.gz"), 0);
}

#[test]
fn simulated_alone_each_trace_takes_its_own_span_less_what_was_named() {
    let folders = ["", "fitting", "fitting-2", "fitting-3", "set-aside"].map(|it| {
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("pytorch")
            .join(it)
    });
    let paths = folders
        .iter()
        .flat_map(|it| it.read_dir().unwrap())
        .map(|it| it.unwrap().path());
    let paths = Vec::from_iter(paths.filter(|it| it.to_string_lossy().ends_with(".json.gz")));
    assert!(paths.len() >= 99);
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
