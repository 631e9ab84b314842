//! The scenarios that are timed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use smsched_sim::{Device, Distribution, Options, Run, Scenario, Time, Work, simulate};
use smsched_traces::{Import, Trace, Workload};

const RECORDED: &str = "validation/recordings/h100-latency";
const PAIRS: &str = "traces/pytorch";

pub struct Case {
    pub name: String,
    pub scenario: Scenario,
    pub device: Device,
}

impl Case {
    pub fn parse(name: &str, text: &str) -> Self {
        let scenario = Scenario::parse(text).unwrap();
        let device = Device::built_in(&scenario.device).unwrap();
        let name = name.into();
        Self {
            name,
            scenario,
            device,
        }
    }

    /// The scenario that SimPy runs too.
    pub fn simple() -> Self {
        Self::parse("simple", include_str!("simple.toml"))
    }

    pub fn overrun() -> Self {
        Self::parse("overrun", include_str!("../../scenarios/overrun.toml"))
    }

    pub fn recorded(name: &str) -> Self {
        let path = in_checkout(RECORDED).join(format!("{name}.toml"));
        Self::parse(name, &fs::read_to_string(path).unwrap())
    }

    /// The recorded scenarios `KIND-00`, `KIND-01` and so on.
    pub fn suite(kind: &str, count: u32) -> Vec<Self> {
        let case = |number| Self::recorded(&format!("{kind}-{number:02}"));
        (0..count).map(case).collect()
    }

    pub fn resnet_beside_elementwise() -> Self {
        Self::pair(&in_checkout(PAIRS), "resnet18", "elementwise")
    }

    /// Each pair of traces that was measured together.
    pub fn pairs() -> Vec<Self> {
        let folder = in_checkout(&env::var("SMSCHED_PAIRS").unwrap_or(PAIRS.into()));
        let mut jobs = csv::Reader::from_path(folder.join("latency.csv")).unwrap();
        let pairs: BTreeSet<_> = (jobs.records().map(Result::unwrap))
            .map(|job| (job[0].to_owned(), job[1].to_owned()))
            .filter(|(_, bulk)| bulk != "none")
            .collect();
        let case = |(urgent, bulk): &(String, String)| Self::pair(&folder, urgent, bulk);
        pairs.iter().map(case).collect()
    }

    fn pair(folder: &Path, urgent: &str, bulk: &str) -> Self {
        let read = |name| Trace::read(&folder.join(format!("{name}.json.gz")), &|_| ()).unwrap();
        let traces = [urgent, bulk].map(read);
        let mut import = Import::new(Workload::new(&traces[0], urgent));
        import.background.push(Workload::new(&traces[1], bulk));
        import.period = Some(Time::from_millis(15));
        import.jitter = Some(Time::from_millis(4));
        import.duration = Some(Time::from_millis(900));
        let device = import.urgent.device().unwrap();
        let imported = import.scenario(&device, &device.name).unwrap();
        Self::parse(&format!("{urgent} beside {bulk}"), &imported.toml)
    }

    pub fn has_fixed_times(&self) -> bool {
        let mut work = self.scenario.kernels.iter().map(|kernel| &kernel.work);
        work.all(|work| matches!(work, Work::BlockTime(Distribution::Fixed(_))))
    }

    pub fn simulate(&self) -> Run {
        simulate(&self.scenario, &self.device, &Options::default())
            .unwrap()
            .run
    }
}

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
