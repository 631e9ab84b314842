//! Limits on how much a run does, so that it ends, fits in memory and keeps within integer time.
//!
//! The times here are rough, and serve only to refuse what is out of all proportion.

use std::ops::Add;

use crate::wording::grouped;
use crate::{Device, Direction, Error, Kernel, Scenario, Step, Task, Work};

/// In one job, with repeats and graphs written out.
pub(super) const MAX_STEPS: u64 = 10_000_000;
/// No queue's depth bounds a graph's nodes or a job's copies, and each takes memory while it waits.
const MAX_UNQUEUED: u64 = 1_000_000;
const MAX_JOB_BLOCKS: u64 = 100_000_000_000;
const MAX_RUN_JOBS: u64 = 10_000_000;
const MAX_RUN_STEPS: u64 = 10_000_000_000;
const MAX_RUN_HOURS: u64 = 24;
/// Below this mean, every draw may round to no time at all.
const SHORTEST_JOB_SECONDS: f64 = 1e-9;

/// What some steps amount to. Floats, since products of repeats would overflow integers.
#[derive(Clone, Copy, Default)]
struct Size {
    steps: f64,
    blocks: f64,
    copies: f64,
    /// The nodes of the largest graph.
    graph: f64,
    host_seconds: f64,
    gpu_seconds: f64,
}

impl Size {
    fn times(self, count: f64) -> Self {
        Self {
            steps: self.steps * count,
            blocks: self.blocks * count,
            copies: self.copies * count,
            graph: self.graph,
            host_seconds: self.host_seconds * count,
            gpu_seconds: self.gpu_seconds * count,
        }
    }

    fn seconds(self) -> f64 {
        self.host_seconds.max(self.gpu_seconds)
    }
}

impl Add for Size {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            blocks: self.blocks + other.blocks,
            copies: self.copies + other.copies,
            graph: self.graph.max(other.graph),
            host_seconds: self.host_seconds + other.host_seconds,
            gpu_seconds: self.gpu_seconds + other.gpu_seconds,
        }
    }
}

/// Needs steps whose indices and depth have been checked.
pub(super) fn check(scenario: &Scenario, device: &Device) -> Result<(), Error> {
    let sizer = Sizer {
        scenario,
        device,
        call_seconds: device.host.launch.at(crate::Time::ZERO, 50.0).as_secs_f64(),
        kernel_seconds: scenario
            .kernels
            .iter()
            .map(|it| seconds_alone(it, device))
            .collect(),
    };
    let (mut all_jobs, mut all_steps) = (0.0, 0.0);
    for task in &scenario.tasks {
        let mut check_task = || {
            let job = sizer.list(&task.steps);
            let jobs =
                check_job(job, task)
                    .map_err(|e| e.under("steps"))
                    .map(|()| match scenario.source_of(task) {
                        source if task.after.is_empty() => jobs(scenario, source, job),
                        source => jobs(scenario, source, sizer.list(&source.steps)),
                    })?;
            all_jobs += jobs;
            all_steps += jobs * job.steps;
            let hours = jobs * job.seconds() / 3_600.0;
            limit(all_jobs, MAX_RUN_JOBS, "the run would have", "jobs")
                .and(limit(
                    all_steps,
                    MAX_RUN_STEPS,
                    "the run would have",
                    "steps",
                ))
                .and(limit(
                    hours,
                    MAX_RUN_HOURS,
                    "this task's jobs would take",
                    "hours",
                ))
                .map_err(|error| {
                    error
                        .help("shorten `duration`, lengthen `period`, or set `jobs`")
                        .under("period")
                })
        };
        check_task().map_err(|error| error.under(&task.name).under("task"))?;
    }
    Ok(())
}

fn check_job(job: Size, task: &Task) -> Result<(), Error> {
    if job.seconds() < SHORTEST_JOB_SECONDS
        && task.period.is_none()
        && task.after.is_empty()
        && task.jobs.is_none()
    {
        return Err(Error::new(
            "this task never advances time: its jobs take none, and run back to back",
        )
        .help("give it a `period`, a number of `jobs`, or a step that takes time"));
    }
    limit(job.steps, MAX_STEPS, "one job would have", "steps")
        .and(limit(
            job.graph,
            MAX_UNQUEUED,
            "one graph would have",
            "nodes",
        ))
        .and(limit(
            job.copies,
            MAX_UNQUEUED,
            "one job would have",
            "copies",
        ))
        .and(limit(
            job.blocks,
            MAX_JOB_BLOCKS,
            "one job would have",
            "blocks",
        ))
        .and(limit(
            job.seconds() / 3_600.0,
            MAX_RUN_HOURS,
            "one job would take",
            "hours",
        ))
        .map_err(|error| error.help("use fewer repeats, or less work in each"))
}

fn jobs(scenario: &Scenario, task: &Task, job: Size) -> f64 {
    if task.offset >= scenario.duration {
        return 0.0;
    }
    let interval = task
        .period
        .map_or(job.seconds(), |period| period.as_secs_f64());
    let released = ((scenario.duration - task.offset).as_secs_f64() / interval).ceil();
    released.min(task.jobs.map_or(f64::INFINITY, |jobs| jobs as f64))
}

fn limit(amount: f64, most: u64, subject: &str, unit: &str) -> Result<(), Error> {
    if amount <= most as f64 {
        return Ok(());
    }
    let amount = if amount < 1e15 {
        grouped(amount.ceil() as u64)
    } else {
        format!("{amount:.1e}")
    };
    Err(Error::new(format!(
        "{subject} about {amount} {unit}, and the limit is {}",
        grouped(most)
    )))
}

struct Sizer<'a> {
    scenario: &'a Scenario,
    device: &'a Device,
    call_seconds: f64,
    kernel_seconds: Vec<f64>,
}

impl Sizer<'_> {
    fn list(&self, steps: &[Step]) -> Size {
        steps
            .iter()
            .map(|step| self.step(step))
            .fold(Size::default(), Add::add)
    }

    fn step(&self, step: &Step) -> Size {
        let Device { copy, memory, .. } = self.device;
        let instant = Size {
            steps: 1.0,
            ..Size::default()
        };
        let call = |gpu_seconds| Size {
            host_seconds: self.call_seconds,
            gpu_seconds,
            ..instant
        };
        match step {
            Step::Launch { kernel, .. } | Step::DependentLaunch { kernel, .. } => Size {
                blocks: self.scenario.kernels[*kernel].grid.into(),
                ..call(self.kernel_seconds[*kernel])
            },
            Step::Copy(transfer) => {
                let rate = match transfer.direction {
                    Direction::ToDevice => copy.to_device,
                    Direction::ToHost => copy.to_host,
                    Direction::OnDevice => memory.bandwidth,
                };
                Size {
                    copies: 1.0,
                    ..call(transfer.bytes as f64 / rate)
                }
            }
            Step::Memset { bytes, .. } => call(*bytes as f64 / memory.bandwidth),
            Step::Host(times) => Size {
                host_seconds: times.mean().as_secs_f64(),
                ..instant
            },
            Step::Graph { steps, .. } | Step::PriorityGraph { steps, .. } => {
                let nodes = self.list(steps);
                Size {
                    host_seconds: self.call_seconds,
                    graph: nodes.steps,
                    ..nodes
                }
            }
            Step::Repeat { count, steps } => self.list(steps).times(*count as f64),
            Step::Record { .. }
            | Step::Wait { .. }
            | Step::Sync(_)
            | Step::SyncEvent(_)
            | Step::SyncDevice => instant,
        }
    }
}

fn seconds_alone(kernel: &Kernel, device: &Device) -> f64 {
    let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
    let blocks = f64::from(kernel.grid);
    let blocks_per_sm = (blocks / f64::from(device.gpu.sms())).ceil();
    let waves = (blocks_per_sm / f64::from(occupancy.blocks_per_sm)).ceil();
    let reading = |bytes: u64| blocks * bytes as f64 / device.memory.bandwidth;
    match &kernel.work {
        Work::BlockTime(times) => waves * times.mean().as_secs_f64(),
        Work::FmaPerThread(count) => {
            let cycles = *count as f64 * f64::from(kernel.block) / f64::from(device.sm.fp32_lanes);
            blocks_per_sm * cycles / (device.gpu.clock_mhz * 1e6)
        }
        Work::ReadPerBlock(bytes) => reading(*bytes),
        Work::Profiled(profiled) => profiled.time_alone.as_secs_f64(),
        Work::PerBlock(block) => {
            let waiting =
                block.fixed.as_secs_f64() + block.round_trips * device.memory.latency.as_secs_f64();
            (waves * waiting)
                .max(blocks_per_sm * block.compute.as_secs_f64())
                .max(reading(block.bytes))
        }
    }
}
