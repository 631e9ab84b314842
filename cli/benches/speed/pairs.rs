//! PyTorch workloads that were traced alone and measured in pairs.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use smsched_sim::{Device, Scenario, Time};
use smsched_traces::{Import, Trace, Workload};

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The latencies in a file of `urgent,bulk,latency_ns`, by urgent and bulk workload.
pub fn measured(path: &Path) -> Result<BTreeMap<(String, String), Vec<Time>>> {
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for job in csv::Reader::from_path(path)?.deserialize() {
        let (urgent, bulk, nanos): (String, String, u64) = job?;
        if bulk != "none" {
            pairs
                .entry((urgent, bulk))
                .or_default()
                .push(Time::from_nanos(nanos));
        }
    }
    Ok(pairs)
}

/// What `smsched import --period 15ms --jitter 4ms --duration 900ms` makes of two traces in `folder`.
pub fn imported(folder: &Path, urgent: &str, bulk: &str) -> Result<(Scenario, Device)> {
    let read = |name| Trace::read(&folder.join(format!("{name}.json.gz")), &|_| ());
    let traces = [read(urgent)?, read(bulk)?];
    let mut import = Import::new(Workload::new(&traces[0], urgent));
    import.background.push(Workload::new(&traces[1], bulk));
    import.period = Some(Time::from_millis(15));
    import.jitter = Some(Time::from_millis(4));
    import.duration = Some(Time::from_millis(900));
    let device = import.urgent.device()?;
    let file = import.scenario(&device, &device.name)?.toml;
    Ok((Scenario::parse(&file)?, device))
}
