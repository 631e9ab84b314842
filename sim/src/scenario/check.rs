//! Whether a scenario can run on a device, be it read from a file or built in code.
//!
//! Each error carries the path of its key, and the whole check takes linear time.

mod advice;
mod kernel;
mod pipeline;
mod processes;
mod size;
mod step;

use std::collections::BTreeSet;

pub(super) use kernel::MAX_GRID;
pub(super) use step::never_recorded;

use crate::error::within;
use crate::wording::quoted;
use crate::{
    Arrivals, Device, Distribution, Error, Host, Priority, Scenario, Stream, StreamKind, Task,
    Time, Warning,
};

pub(crate) const MAX_TIME: Time = Time::from_millis(3_600_000);
const MAX_BYTES: u64 = 1 << 40;
const MAX_SAMPLES: u64 = 1_000_000;
const MAX_SPREAD: u64 = 100;
const MAX_FIT_ERROR: f64 = 100.0;
const MAX_KERNELS: u64 = 100_000;
const MAX_STREAMS: u64 = 4_096;
const MAX_EVENTS: u64 = 1_000_000;
const MAX_TASKS: u64 = 1_024;
const MAX_PARTITIONS: u64 = 1_024;

impl Scenario {
    /// Checks that this can run on `device`, and returns what is doubtful about it.
    ///
    /// # Errors
    /// CUDA would refuse something in it, an index refers to nothing, or it is past a limit.
    pub fn check(&self, device: &Device) -> Result<Vec<Warning>, Error> {
        device.check()?;
        positive_time("duration", self.duration)?;
        within(
            "the number of connections",
            self.host.connections.into(),
            1,
            Host::MOST_CONNECTIONS.into(),
        )
        .map_err(|error| error.under("connections").under("host"))?;
        self.check_names()?;
        let granted = device.grant(&self.partitions)?;
        for it in &self.kernels {
            kernel::check(it, device).map_err(|error| error.under(&it.name).under("kernel"))?;
        }
        let processes = self.processes();
        let mut defaults = vec![None; processes.all.len()];
        for (it, &process) in self.streams.iter().zip(&processes.of_stream) {
            (self.check_stream(it, &mut defaults[process]))
                .map_err(|e| e.under(&it.name).under("stream"))?;
        }
        for (index, it) in self.tasks.iter().enumerate() {
            pipeline::check(self, index, it)
                .and(check_releases(it))
                .map_err(|error| error.under(&it.name).under("task"))?;
        }
        let usage = step::check(self, device, &granted)?;
        processes::check(self, device)?;
        size::check(self, device)?;
        Ok(advice::warnings(self, device, &granted, &usage))
    }

    fn check_names(&self) -> Result<(), Error> {
        if self.tasks.is_empty() {
            return Err(Error::new("the scenario has no task, so nothing would run")
                .help("add a table `[task.NAME]` with `steps`"));
        }
        names(
            "partition",
            self.partitions.iter().map(|it| &it.name),
            MAX_PARTITIONS,
        )?;
        names(
            "kernel",
            self.kernels.iter().map(|it| &it.name),
            MAX_KERNELS,
        )?;
        names(
            "stream",
            self.streams.iter().map(|it| &it.name),
            MAX_STREAMS,
        )?;
        names("process", self.clients.iter().map(|it| &it.name), MAX_TASKS)?;
        names("event", self.events.iter(), MAX_EVENTS)?;
        names("task", self.tasks.iter().map(|it| &it.name), MAX_TASKS)
    }

    /// `default` is the default stream of its process, once one has been seen.
    fn check_stream<'a>(
        &self,
        stream: &'a Stream,
        default: &mut Option<&'a str>,
    ) -> Result<(), Error> {
        if let Some(partition) = stream.partition {
            index("partition", partition, self.partitions.len())
                .map_err(|e| e.under("partition"))?;
        }
        if stream.kind != StreamKind::Default {
            return Ok(());
        }
        let (cause, key) = match default.replace(&stream.name) {
            Some(first) => (
                format!("{} is the default stream already", quoted(first)),
                "kind",
            ),
            None if stream.priority != Priority::Level(0) => (
                "the default stream always has priority 0".to_owned(),
                "priority",
            ),
            None if stream.partition.is_some() => (
                "the default stream is in no partition".to_owned(),
                "partition",
            ),
            None => return Ok(()),
        };
        Err(Error::new(cause)
            .help("make this one \"blocking\" or \"non-blocking\"")
            .under(key))
    }
}

fn names<'a>(
    kind: &'static str,
    names: impl ExactSizeIterator<Item = &'a String>,
    most: u64,
) -> Result<(), Error> {
    within(
        &format!("the number of {kind}s"),
        names.len() as u64,
        0,
        most,
    )?;
    let mut seen = BTreeSet::new();
    for name in names {
        let cause = match seen.insert(name) {
            _ if name.trim().is_empty() => format!("every {kind} needs a name"),
            false => format!("two {kind}s are named {}", quoted(name)),
            true => continue,
        };
        return Err(Error::new(cause).under(name).under(kind));
    }
    Ok(())
}

fn check_releases(task: &Task) -> Result<(), Error> {
    for (key, value) in [("period", task.period), ("deadline", task.deadline)] {
        value.map_or(Ok(()), |value| positive_time(key, value))?;
    }
    time(task.jitter).map_err(|error| error.under("jitter"))?;
    time(task.offset).map_err(|error| error.under("offset"))?;
    within("the number of jobs", task.jobs.unwrap_or(1), 1, u64::MAX)
        .map_err(|e| e.under("jobs"))?;
    if task
        .fit_error
        .is_some_and(|it| !(0.0..=MAX_FIT_ERROR).contains(&it))
    {
        let cause = format!("`fit_error` must be from 0 to {MAX_FIT_ERROR}");
        return Err(Error::new(cause).under("fit_error"));
    }
    let key = match task.period {
        None if task.jitter > Time::ZERO => "jitter",
        None if task.arrivals == Arrivals::Poisson => "arrivals",
        _ => return Ok(()),
    };
    Err(Error::new(format!("`{key}` needs a `period`"))
        .help("without one, jobs run back to back")
        .under(key))
}

fn index(kind: &str, index: usize, count: usize) -> Result<(), Error> {
    if index < count {
        return Ok(());
    }
    Err(Error::new(format!(
        "there is no {kind} with index {index}: the scenario has {count}"
    )))
}

fn time(time: Time) -> Result<(), Error> {
    if time <= MAX_TIME {
        return Ok(());
    }
    Err(Error::new(format!(
        "{time} is too long: the limit for a time is one hour"
    )))
}

fn positive_time(key: &'static str, value: Time) -> Result<(), Error> {
    if value == Time::ZERO {
        return Err(Error::new(format!("the {key} must be longer than zero")).under(key));
    }
    time(value).map_err(|error| error.under(key))
}

fn bytes(bytes: u64) -> Result<(), Error> {
    within("the number of bytes", bytes, 0, MAX_BYTES)
}

fn distribution(distribution: &Distribution) -> Result<(), Error> {
    match distribution {
        Distribution::Fixed(fixed) => time(*fixed),
        Distribution::Uniform { low, high } if low > high => Err(Error::new(format!(
            "the lower bound, {low}, is above the upper, {high}"
        ))
        .help("write the shorter time first")),
        Distribution::Uniform { high, .. } => time(*high),
        // The mean of such a distribution lies in draws so rare that a run sees none.
        Distribution::LogNormal { mean, deviation } if *deviation > *mean * MAX_SPREAD => {
            Err(Error::new(format!(
                "a log-normal's deviation must be at most {MAX_SPREAD} times its mean"
            )))
        }
        Distribution::Normal { mean, deviation } | Distribution::LogNormal { mean, deviation } => {
            time(*mean.max(deviation))
        }
        Distribution::Sampled(samples) => {
            within(
                "the number of samples",
                samples.len() as u64,
                1,
                MAX_SAMPLES,
            )?;
            samples.iter().copied().try_for_each(time)
        }
    }
}

/// Refuses a `feature` that came with Hopper, on an older device.
fn needs_hopper(feature: &str, device: &Device) -> Result<(), Error> {
    let (major, minor) = device.gpu.compute_capability;
    if major >= 9 {
        return Ok(());
    }
    let name = quoted(&device.name);
    Err(Error::new(format!(
        "{feature} needs compute capability 9.0, and {name} has {major}.{minor}"
    )))
}
