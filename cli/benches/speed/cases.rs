//! The scenarios that are timed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use smsched_sim::{Device, Distribution, Options, Run, Scenario, Work, simulate};
use smsched_tune::{Settings, Tuning, tune};

use crate::pairs;

const RECORDED: &str = "cli/benches/speed/scenarios";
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
        let measured = pairs::measured(&folder.join("latency.csv")).unwrap();
        let case = |(urgent, bulk): &(String, String)| Self::pair(&folder, urgent, bulk);
        measured.keys().map(case).collect()
    }

    fn pair(folder: &Path, urgent: &str, bulk: &str) -> Self {
        let (scenario, device) = pairs::imported(folder, urgent, bulk).unwrap();
        let name = format!("{urgent} beside {bulk}");
        Self {
            name,
            scenario,
            device,
        }
    }

    /// Tunes it with every remedy, on two threads.
    pub fn tune(&self) -> Tuning {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(2)
            .build()
            .unwrap();
        threads
            .install(|| tune(&self.scenario, &self.device, &Settings::default(), &|_| ()).unwrap())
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
