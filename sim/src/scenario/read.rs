//! Reading a scenario file. This finds what cannot be read; `check` finds what cannot run.

mod kernel;
mod names;
mod schema;
mod step;

use std::collections::BTreeSet;

use names::Names;
pub use schema::SCENARIO_SCHEMA;
use step::StepReader;

use super::words::{
    ARRIVALS, CLIENT_PRIORITIES, FRAMEWORKS, LATE_JOBS, SHARINGS, STREAM_KINDS, SYNC_MODES,
};
use crate::document::{self, Table, Value};
use crate::wording::{quoted, suggestion};
use crate::{
    Arrivals, Client, Distribution, Error, Host, LateJobs, Partition, PartitionSize, Priority,
    Scenario, Stream, StreamKind, Task,
};

const ROOT_KEYS: &[&str] = &[
    "version",
    "device",
    "duration",
    "events",
    "host",
    "process",
    "partition",
    "kernel",
    "stream",
    "task",
];
const HOST_KEYS: &[&str] = &["sync", "connections", "sharing", "framework"];
const PROCESS_KEYS: &[&str] = &["sm_share", "priority"];
const PARTITION_KEYS: &[&str] = &["sms"];
const STREAM_KEYS: &[&str] = &["priority", "partition", "kind"];
const TASK_KEYS: &[&str] = &[
    "period",
    "after",
    "arrivals",
    "jitter",
    "offset",
    "jobs",
    "deadline",
    "late",
    "process",
    "fit_error",
    "steps",
];
const DISTRIBUTION_KEYS: &[&str] = &["uniform", "normal", "lognormal", "samples"];

impl Scenario {
    /// Reads the text of a scenario file. [`Scenario::check`] then says whether it can run.
    ///
    /// # Errors
    /// The text is not TOML, has an unknown key or name or a value of the wrong kind, lacks a key,
    /// or is in a newer format.
    pub fn parse(text: &str) -> Result<Self, Error> {
        document::read(text, "scenario", scenario)
    }
}

fn scenario(root: Table<'_>) -> Result<Scenario, Error> {
    root.allow(ROOT_KEYS)?;
    let device = root.require("device", "\"h100-sxm\"")?.text()?;
    let duration = root.require("duration", "\"1s\"")?.time()?;
    let mut scenario = Scenario::new(device.trim(), duration);
    scenario.host = root.read("host", host)?.unwrap_or_default();
    scenario.partitions = sections(root, "partition", partition)?;
    scenario.kernels = sections(root, "kernel", kernel::read)?;
    let partitions = Names::of("partition", scenario.partitions.iter().map(|it| &it.name));
    scenario.streams = sections(root, "stream", |name, table| {
        stream(name, table, &partitions)
    })?;
    let mut steps = StepReader::new(root, &scenario)?;
    scenario.tasks = sections(root, "task", |name, table| task(name, table, &mut steps))?;
    let names = Vec::from_iter(scenario.tasks.iter().map(|it| it.name.clone()));
    for name in scenario
        .tasks
        .iter_mut()
        .flat_map(|it| &mut it.after)
        .filter(|it| !names.contains(it))
    {
        let alike = names
            .iter()
            .find(|it| it.trim().eq_ignore_ascii_case(name.trim()));
        *name = alike.unwrap_or(name).clone();
    }
    scenario.timed_events = std::mem::take(&mut steps.timed);
    scenario.events = steps.into_events()?;
    let processes = BTreeSet::from_iter(scenario.tasks.iter().flat_map(|it| &it.process));
    let processes = Vec::from_iter(processes.into_iter().map(String::as_str));
    let clients = sections(root, "process", |name, it| client(name, it, &processes))?;
    scenario.clients = clients;
    // The first release wrote `version` and knew no `sharing`.
    let sharing = root.read("host", |it| it.table()?.get("sharing"))?;
    scenario.ignores_processes = root.get("version")?.is_some()
        && sharing.flatten().is_none()
        && scenario.shared_between_processes().is_some();
    Ok(scenario)
}

fn sections<'a, T>(
    root: Table<'a>,
    key: &str,
    mut reader: impl FnMut(&str, Table<'a>) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let sections = root.sections(key)?.into_iter();
    sections
        .map(|section| reader(section.key(), section.table()?))
        .collect()
}

fn host(value: Value<'_>) -> Result<Host, Error> {
    let table = value.table()?.allow(HOST_KEYS)?;
    let default = Host::default();
    Ok(Host {
        sync: table
            .read("sync", |it| it.choice(SYNC_MODES))?
            .unwrap_or(default.sync),
        connections: table
            .read("connections", Value::count)?
            .unwrap_or(default.connections),
        sharing: table
            .read("sharing", |it| it.choice(SHARINGS))?
            .unwrap_or(default.sharing),
        framework: table
            .read("framework", |it| it.choice(FRAMEWORKS))?
            .unwrap_or_default(),
    })
}

fn client(name: &str, table: Table<'_>, processes: &[&str]) -> Result<Client, Error> {
    let name = name.trim().to_lowercase();
    if !processes.contains(&&*name) {
        let error = table.error(format!("no task has `process` set to {}", quoted(&name)));
        return Err(error.help(suggestion(&name, processes)));
    }
    table.allow(PROCESS_KEYS)?;
    Ok(Client {
        name,
        sm_share: table.read("sm_share", Value::percentage)?,
        is_below_normal: table
            .read("priority", |it| it.choice(CLIENT_PRIORITIES))?
            .unwrap_or(false),
    })
}

fn partition(name: &str, table: Table<'_>) -> Result<Partition, Error> {
    let sms = table.allow(PARTITION_KEYS)?.require("sms", "8")?;
    if sms.is("rest") {
        return Ok(Partition::new(name, PartitionSize::Rest));
    }
    let sms = sms
        .count()
        .map_err(|error| error.help("give a number of SMs, or \"rest\""))?;
    Ok(Partition::new(name, PartitionSize::Sms(sms)))
}

fn stream(name: &str, table: Table<'_>, partitions: &Names) -> Result<Stream, Error> {
    table.allow(STREAM_KEYS)?;
    Ok(Stream {
        name: name.to_owned(),
        priority: table
            .read("priority", priority)?
            .unwrap_or(Priority::Level(0)),
        partition: table.read("partition", |it| partitions.resolve(it))?,
        kind: table
            .read("kind", |it| it.choice(STREAM_KINDS))?
            .unwrap_or(StreamKind::NonBlocking),
    })
}

fn priority(value: Value<'_>) -> Result<Priority, Error> {
    let words = [("high", Priority::High), ("low", Priority::Level(0))];
    (value.choice(&words)).or_else(|_| {
        value
            .integer("\"high\", \"low\" or a whole number")
            .map(Priority::Level)
    })
}

fn task<'a>(name: &str, table: Table<'a>, steps: &mut StepReader<'a>) -> Result<Task, Error> {
    table.allow(TASK_KEYS)?;
    let example = "[{ launch = \"KERNEL\", stream = \"STREAM\" }]";
    Ok(Task {
        name: name.to_owned(),
        period: table.read("period", Value::time)?,
        after: table.read("after", after)?.unwrap_or_default(),
        arrivals: table
            .read("arrivals", |it| it.choice(ARRIVALS))?
            .unwrap_or(Arrivals::Periodic),
        jitter: table.read("jitter", Value::time)?.unwrap_or_default(),
        offset: table.read("offset", Value::time)?.unwrap_or_default(),
        jobs: table.read("jobs", Value::count)?,
        deadline: table.read("deadline", Value::time)?,
        late: table
            .read("late", |it| it.choice(LATE_JOBS))?
            .unwrap_or(LateJobs::Queue),
        process: table.read("process", |it| Ok(it.text()?.trim().to_lowercase()))?,
        fit_error: table.read("fit_error", Value::number)?,
        steps: steps.list(table.require("steps", example)?)?,
    })
}

/// A name, or a list of names.
fn after(value: Value<'_>) -> Result<Vec<String>, Error> {
    let name = |it: Value<'_>| Ok(it.text()?.into_owned());
    match value.is_list() {
        true => value.list(name),
        false => name(value).map(|it| vec![it]),
    }
}

fn distribution(value: Value<'_>) -> Result<Distribution, Error> {
    let forms = "write a time, or a distribution such as `{ uniform = [\"160us\", \"240us\"] }`";
    let Some(table) = value.as_table() else {
        let fixed = value.time().map(Distribution::Fixed);
        return fixed.map_err(|error| {
            if value.is_list() {
                error.help(forms)
            } else {
                error
            }
        });
    };
    let moments = "the mean and the standard deviation";
    match table.allow(DISTRIBUTION_KEYS)?.one_of(DISTRIBUTION_KEYS)? {
        Some(("uniform", bounds)) => (bounds.times("the shortest and the longest"))
            .map(|[low, high]| Distribution::Uniform { low, high }),
        Some(("normal", times)) => {
            (times.times(moments)).map(|[mean, deviation]| Distribution::Normal { mean, deviation })
        }
        Some(("lognormal", times)) => (times.times(moments))
            .map(|[mean, deviation]| Distribution::LogNormal { mean, deviation }),
        Some((_, samples)) => samples.list(Value::time).map(Distribution::Sampled),
        None => Err(value.error("this table names no distribution").help(forms)),
    }
}
