//! How time and memory grow with the job. Each job runs in a process of its own, whose peak memory
//! is then the job's.

use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use smsched_sim::{
    Distribution, Kernel, Priority, Scenario, Step, Stream, StreamKind, Task, Time, Work,
};
use smsched_traces::{Selection, Trace};
use tempfile::NamedTempFile;

use crate::cases::Case;
use crate::trace_file;

const SIMULATE: &str = "--simulate-once";
const INSPECT: &str = "--inspect-once";

/// What a job took.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    pub time: Duration,
    /// The peak resident memory, which only Linux tells.
    pub megabytes: Option<f64>,
}

/// Work for a process of its own.
pub struct Job {
    kind: &'static str,
    file: NamedTempFile,
}

/// The mean costs of a job and of one ten times its size. They take turns, for about equal times, so
/// that a drift in the machine's speed meets both alike.
pub fn compare([small, large]: [Job; 2]) -> [Cost; 2] {
    const TURNS: usize = 8;
    let (mut smalls, mut larges) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        smalls.extend((0..10).map(|_| small.run()));
        larges.push(large.run());
    }
    [smalls, larges].map(|costs| Cost {
        time: costs.iter().map(|cost| cost.time).sum::<Duration>() / costs.len() as u32,
        ..costs[0]
    })
}

/// `case`, for `factor` times its duration.
pub fn duration(mut case: Case, factor: u64) -> Job {
    case.scenario.duration = case.scenario.duration * factor;
    of_scenario(&case.scenario)
}

/// Twenty rounds that each launch so many different kernels, in turn on so many streams. They are
/// shared out over `jobs`, each of which begins on an empty GPU.
pub fn launches(kernels: u64, streams: u64, jobs: u64) -> Job {
    const ROUNDS: u64 = 20;
    let mut scenario = Scenario::new("h100-sxm", Time::from_millis(3_600_000));
    for stream in 0..streams {
        scenario.add_stream(Stream::new(format!("s{stream}"), Priority::Level(0)));
    }
    let launch = |number: u64| {
        let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(20 + number % 50)));
        let kernel = scenario.add_kernel(Kernel::new(format!("k{number}"), 200, 256, work));
        let stream = (number % streams) as usize;
        Step::Launch { kernel, stream }
    };
    let (count, steps) = (ROUNDS / jobs, (0..kernels).map(launch).collect());
    let mut task = Task::new("task", vec![Step::Repeat { count, steps }]);
    task.jobs = Some(jobs);
    scenario.add_task(task);
    of_scenario(&scenario)
}

/// So many periodic tasks that take turns, each with a kernel and a stream of its own.
pub fn tasks(count: u64) -> Job {
    const PERIOD: Time = Time::from_millis(50);
    let mut scenario = Scenario::new("h100-sxm", PERIOD * 200);
    for number in 0..count {
        let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(10)));
        let kernel = scenario.add_kernel(Kernel::new(format!("k{number}"), 4, 128, work));
        let stream = scenario.add_stream(Stream::new(format!("s{number}"), Priority::Level(0)));
        let mut task = Task::new(format!("t{number}"), vec![Step::Launch { kernel, stream }]);
        task.period = Some(PERIOD);
        task.offset = PERIOD.scaled(number as f64 / count as f64);
        scenario.add_task(task);
    }
    of_scenario(&scenario)
}

/// Jobs that use so many blocking streams, and after each the legacy default stream and a wait for all.
pub fn device_wide_steps(streams: u64) -> Job {
    let mut scenario = Scenario::new("h100-sxm", Time::from_millis(3_600_000));
    let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(10)));
    let kernel = scenario.add_kernel(Kernel::new("k", 4, 128, work));
    let mut launch = |name: String, kind| {
        let mut stream = Stream::new(name, Priority::Level(0));
        stream.kind = kind;
        let stream = scenario.add_stream(stream);
        Step::Launch { kernel, stream }
    };
    let in_default = launch("default".into(), StreamKind::Default);
    let steps = (0..streams).flat_map(|number| {
        let own = launch(format!("s{number}"), StreamKind::Blocking);
        [own, in_default.clone(), Step::SyncDevice]
    });
    let mut task = Task::new("task", steps.collect());
    task.jobs = Some(20);
    scenario.add_task(task);
    of_scenario(&scenario)
}

/// Reading and inspecting a trace of so many launches.
pub fn trace(launches: u64) -> Job {
    let (kind, file) = (INSPECT, trace_file::with_launches(launches));
    Job { kind, file }
}

fn of_scenario(scenario: &Scenario) -> Job {
    let (kind, mut file) = (SIMULATE, NamedTempFile::new().unwrap());
    file.write_all(scenario.to_toml().as_bytes()).unwrap();
    Job { kind, file }
}

impl Job {
    fn run(&self) -> Cost {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let done = child.arg(self.kind).arg(self.file.path()).output().unwrap();
        let errors = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.success(), "{errors}");
        serde_json::from_slice(&done.stdout).unwrap()
    }
}

/// Does the job that `arguments` name and prints its cost. False where they name none.
pub fn serve(arguments: &[String]) -> bool {
    let start = Instant::now();
    match arguments {
        [job, path] if job == SIMULATE => {
            black_box(Case::parse(path, &fs::read_to_string(path).unwrap()).simulate());
        }
        [job, path] if job == INSPECT => {
            let trace = Trace::read(path.as_ref(), &|_| ()).unwrap();
            black_box(trace.inspect(&Selection::default()).unwrap());
        }
        _ => return false,
    }
    let (time, megabytes) = (start.elapsed(), peak_megabytes());
    println!(
        "{}",
        serde_json::to_string(&Cost { time, megabytes }).unwrap()
    );
    true
}

fn peak_megabytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = peak.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
