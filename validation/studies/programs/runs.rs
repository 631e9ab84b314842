//! A folder that `traces/pytorch/record.py` wrote: each workload's trace alone, and measured runs.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use smsched_sim::{Device, LateJobs, Latencies, Scenario, Time};
use smsched_traces::{Counters, Import, Trace, Workload};

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const CHOSEN: &str = "chosen.jsonl.gz";

/// An urgent workload beside a bulk one, or either alone.
#[derive(Deserialize)]
pub struct Run {
    pub urgent: Option<String>,
    pub bulk: Option<String>,
    /// `none`, `chunks=BLOCKS` or `partition=SMS`.
    pub change: String,
    period_ns: u64,
    jitter_ns: u64,
    /// The jobs of each sitting.
    latency_ns: Vec<Vec<u64>>,
    bulk_ns: Vec<f64>,
    /// Whether it was measured afterwards, because the tuner chose its size.
    #[serde(skip)]
    pub is_chosen: bool,
    /// Whether an earlier one is of the same programs and change.
    #[serde(skip)]
    pub is_repeat: bool,
}

impl Run {
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.urgent, &self.bulk, &self.change) == (&other.urgent, &other.bulk, &other.change)
    }

    pub fn remedy(&self) -> (&str, Option<u32>) {
        let (name, number) = self.change.split_once('=').unwrap_or((&self.change, ""));
        (name, number.parse().ok())
    }

    pub fn latency(&self, percent: f64) -> Time {
        let jobs = self.latency_ns.iter().flatten().copied();
        Latencies::from_iter(jobs.map(Time::from_nanos)).percentile(percent)
    }

    fn bulk_time(&self) -> f64 {
        self.bulk_ns.iter().sum::<f64>() / self.bulk_ns.len() as f64
    }
}

pub struct Folder {
    pub runs: Vec<Run>,
    traces: BTreeMap<String, Trace>,
    counters: Vec<Counters>,
}

impl Folder {
    /// Reads every `.jsonl.gz` in it, and the traces that those name.
    pub fn read(path: &Path, counters: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::from_iter(path.read_dir()?.flatten().map(|entry| entry.path()));
        files.retain(|file| file.to_string_lossy().ends_with(".jsonl.gz"));
        files.sort_by_key(|file| (file.ends_with(CHOSEN), file.clone()));
        let mut runs: Vec<Run> = Vec::new();
        for file in files {
            let text = std::io::read_to_string(MultiGzDecoder::new(File::open(&file)?))?;
            for line in text.lines() {
                let mut run: Run = serde_json::from_str(line)?;
                run.is_chosen = file.ends_with(CHOSEN);
                run.is_repeat = runs.iter().any(|it| it.is_like(&run));
                runs.push(run);
            }
        }
        let mut traces = BTreeMap::new();
        for name in runs
            .iter()
            .flat_map(|run| [&run.urgent, &run.bulk])
            .flatten()
        {
            if !traces.contains_key(name) {
                let trace = Trace::read(&path.join(format!("{name}.json.gz")), &|_| ())?;
                traces.insert(name.clone(), trace);
            }
        }
        let counters = counters
            .iter()
            .map(|file| Ok(Counters::read(file, &|_| ())?));
        let counters = counters.collect::<Result<_>>()?;
        Ok(Self {
            runs,
            traces,
            counters,
        })
    }

    pub fn run(&self, urgent: Option<&str>, bulk: Option<&str>, change: &str) -> Result<&Run> {
        let is_it = |it: &&Run| {
            (it.urgent.as_deref(), it.bulk.as_deref(), &*it.change) == (urgent, bulk, change)
        };
        let missing = || format!("no run has {urgent:?}, {bulk:?} and {change}").into();
        self.runs.iter().find(is_it).ok_or_else(missing)
    }

    /// The share of its speed alone that the run's bulk work kept.
    pub fn kept(&self, run: &Run) -> Result<f64> {
        Ok(self.run(None, run.bulk.as_deref(), "none")?.bulk_time() / run.bulk_time())
    }

    /// What `smsched import` makes of a pair's traces, before the run's change.
    pub fn imported(&self, run: &Run, jobs: u64) -> Result<(Scenario, Device)> {
        let (urgent, bulk) = run
            .urgent
            .as_ref()
            .zip(run.bulk.as_ref())
            .ok_or("not a pair")?;
        let mut import = Import::new(Workload::new(&self.traces[urgent], urgent));
        import
            .background
            .push(Workload::new(&self.traces[bulk], bulk));
        import.counters.clone_from(&self.counters);
        import.period = Some(Time::from_nanos(run.period_ns));
        import.jitter = Some(Time::from_nanos(run.jitter_ns));
        import.duration = Some(Time::from_nanos(run.period_ns * jobs));
        import.time_alone = Some(self.run(Some(urgent), None, "none")?.latency(50.0));
        let device = import.urgent.device()?;
        let mut scenario = import.scenario(&device, &device.name)?.scenario;
        // As the recorder does.
        scenario.tasks[0].late = LateJobs::Drop;
        Ok((scenario, device))
    }
}
