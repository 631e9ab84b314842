//! What every experiment needs: a way to run a scenario, and statistics of its run.

use smsched_sim::{Detail, Device, Latencies, Operation, Run, Scenario, Time};

use crate::error::Result;

pub(super) type Executor<'a> = dyn FnMut(&Scenario, &Device, Detail) -> Result<Run> + 'a;

pub(super) struct Lab<'a, 'b> {
    /// The profile so far.
    pub(super) device: Device,
    pub(super) connections: u32,
    pub(super) execute: &'a mut Executor<'b>,
}

/// Sets a constant of the profile, and marks it as measured.
macro_rules! measured {
    ($lab:ident, $section:ident.$name:ident = $value:expr) => {{
        let key = concat!(stringify!($section), ".", stringify!($name));
        $lab.device.$section.$name = $value;
        $lab.device
            .sources
            .insert(key.into(), smsched_sim::Source::Measured);
    }};
}
pub(super) use measured;

/// The kernels and streams that all experiments may use.
const COMMON: &str = r#"
[kernel.empty]
grid = 1
block = 32
block_time = "0us"
[kernel.short]
grid = 1
block = 32
block_time = "20us"
[kernel.long]
grid = 1
block = 32
block_time = "1ms"
[stream.low]
[stream.high]
priority = "high"
"#;

/// Steps that launch an experiment's own kernel `k`, and that queue a chain of short ones.
pub(super) const LAUNCH: &str = r#"{ launch = "k", stream = "high" }"#;
pub(super) const CHAIN: &str = r#"{ launch = "short", stream = "high", repeat = 12 }"#;

/// The step that launches these steps as one graph.
pub(super) fn graph(steps: &str) -> String {
    format!(r#"{{ graph = [{steps}], stream = "high" }}"#)
}

impl Lab<'_, '_> {
    /// A scenario of the common kernels and streams, and these further sections.
    pub(super) fn scenario(&self, duration: Time, sections: &str) -> Result<Scenario> {
        let mut scenario = Scenario::parse(&format!(
            "device = \"own\"\nduration = \"1s\"\n{COMMON}{sections}"
        ))?;
        scenario.duration = duration;
        scenario.host.connections = self.connections;
        Ok(scenario)
    }

    pub(super) fn run(&mut self, scenario: &Scenario, detail: Detail) -> Result<Run> {
        (self.execute)(scenario, &self.device, detail)
    }

    /// Runs some jobs of one task, with every operation recorded.
    pub(super) fn jobs(&mut self, jobs: u32, steps: &str, sections: &str) -> Result<Run> {
        self.jobs_with(Detail::OPERATIONS, jobs, steps, sections)
    }

    pub(super) fn jobs_with(
        &mut self,
        detail: Detail,
        jobs: u32,
        steps: &str,
        sections: &str,
    ) -> Result<Run> {
        let sections = format!("[task.main]\njobs = {jobs}\nsteps = [{steps}]\n{sections}");
        let scenario = self.scenario(Time::from_millis(2_000), &sections)?;
        self.run(&scenario, detail)
    }

    /// The blocks of 256 threads that fill the GPU.
    pub(super) fn wave(&self) -> u32 {
        self.device.gpu.sms() * self.blocks_per_sm()
    }

    pub(super) fn blocks_per_sm(&self) -> u32 {
        self.device.occupancy(256, 32, 0).blocks_per_sm
    }
}

pub(super) fn median(times: impl IntoIterator<Item = Time>) -> Time {
    Time::from_nanos(Latencies::from_iter(times).percentile(50.0).nanos())
}

pub(super) fn call(operation: &Operation) -> Time {
    operation.returned - operation.called
}

pub(super) fn start(operation: &Operation) -> Time {
    operation.span.unwrap_or_default().0
}

pub(super) fn end(operation: &Operation) -> Time {
    operation.span.unwrap_or_default().1
}

pub(super) fn span(operation: &Operation) -> Time {
    end(operation) - start(operation)
}

pub(super) fn launches(run: &Run) -> impl Iterator<Item = &Operation> {
    run.operations
        .iter()
        .filter(|operation| operation.kernel().is_some())
}

pub(super) fn latency(run: &Run) -> Time {
    median(run.jobs.iter().map(|job| job.latency()))
}

/// The median time between two kernels of a job in stream `high`, of those that had to wait.
pub(super) fn gap(run: &Run) -> Time {
    let launches: Vec<_> = launches(run)
        .filter(|launch| launch.stream == HIGH)
        .collect();
    let queued = launches
        .windows(2)
        .filter(|pair| pair[1].returned + Time::from_micros(10) < end(pair[0]));
    median(queued.map(|pair| start(pair[1]) - end(pair[0])))
}

/// The index of stream `high`.
pub(super) const HIGH: usize = 1;

/// The number with three significant digits: more would claim a precision that it doesn't have.
pub(super) fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
