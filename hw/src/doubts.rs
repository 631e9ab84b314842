//! Where a measurement may not be what its scenario states.

use smsched_kernels::REGISTER_STEP;
use smsched_sim::{Device, Kernel, Scenario, Step, Time, Warning, WarningKind, Work};

use crate::clock::ClockMap;
use crate::error::Result;
use crate::session::{LoadedKernel, Quality, Stage};
use crate::{Facts, Settings};

/// Several times what an exchange over PCIe takes.
const LARGEST_CLOCK_DOUBT: Time = Time::from_micros(3);
/// More than two crystals differ by, with the error of two readings a millisecond apart.
const LARGEST_DRIFT: f64 = 2e-3;

/// A stand-in's demands may be scaled by this share without a word.
const LARGEST_TRIM: f64 = 0.15;

fn doubt(message: String) -> Warning {
    Warning::new(WarningKind::Measurement, message)
}

pub(crate) fn about_setup(
    scenario: &Scenario,
    device: &Device,
    settings: &Settings,
    facts: &Facts,
) -> Vec<Warning> {
    let mut messages = Vec::new();
    let named = device.products.is_empty() || device.products.contains(&facts.name);
    // An MPS client is told only of the SMs of its share.
    if !named || (device.gpu.sms() != facts.sms && scenario.clients.is_empty()) {
        messages.push(format!(
            "the scenario is for `{}`, with {} SMs, but it ran on an {}, with {}; to compare it \
             with the model, use that GPU's profile",
            device.name,
            device.gpu.sms(),
            facts.name,
            facts.sms
        ));
    }
    let tasks = &scenario.tasks;
    if settings.company.is_none() && scenario.processes().all.len() > 1 {
        messages.push("the tasks ran as threads of one process, not in separate processes".into());
    }
    if scenario
        .steps()
        .any(|it| matches!(it.step, Step::Copy(copy) if copy.time.is_some()))
    {
        messages.push("copies ran at this GPU's own rate, and not in their stated `time`".into());
    }
    let cores = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    if tasks.len() > cores {
        messages.push(format!(
            "{} spinning threads shared {cores} cores, so the latencies include waits for a core",
            tasks.len()
        ));
    }
    messages.into_iter().map(doubt).collect()
}

/// Reads the real kernels and partitions back from the driver.
pub(crate) fn about_stage(stage: &Stage) -> Result<Vec<Warning>> {
    let mut messages = Vec::new();
    for (kernel, loaded) in stage.scenario.kernels.iter().zip(&stage.kernels) {
        let differences = kernel_differences(kernel, loaded, stage.device)?;
        if !differences.is_empty() {
            let (name, differences) = (&kernel.name, differences.join(", and "));
            messages.push(format!("kernel `{name}` ran with {differences}"));
        }
    }
    let scales = stage
        .kernels
        .iter()
        .map(|it| it.scale)
        .zip(&stage.scenario.kernels);
    let trimmed = Vec::from_iter(scales.filter(|(scale, _)| (scale - 1.0).abs() > LARGEST_TRIM));
    if let Some((scale, kernel)) = trimmed.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
        let others = match trimmed.len() - 1 {
            0 => String::new(),
            count => format!(", and {count} more were scaled likewise"),
        };
        messages.push(format!(
            "kernel `{}` ran with {:.0}% of its demands, so as to keep its `time_alone`{others}",
            kernel.name,
            100.0 * scale
        ));
    }
    let mut kernels = stage.scenario.kernels.iter();
    if stage.has_share() && kernels.any(|it| matches!(it.work, Work::Profiled(_))) {
        messages.push("a client with a share cannot time its kernels on the whole GPU, so they may run longer than their `time_alone`".into());
    }
    let expected = stage.device.grant(&stage.scenario.partitions)?;
    for (index, partition) in stage.partitions.iter().enumerate() {
        let (sms, expected) = (partition.sms()?, expected[index]);
        if sms != expected {
            let name = &stage.scenario.partitions[index].name;
            messages.push(format!(
                "partition `{name}` got {sms} SMs instead of {expected}"
            ));
        }
    }
    Ok(messages.into_iter().map(doubt).collect())
}

fn kernel_differences(
    kernel: &Kernel,
    loaded: &LoadedKernel,
    device: &Device,
) -> Result<Vec<String>> {
    let mut differences = Vec::new();
    let registers = loaded.function.registers()?;
    if registers.div_ceil(REGISTER_STEP) != kernel.registers.div_ceil(REGISTER_STEP) {
        differences.push(format!(
            "{registers} registers instead of {}",
            kernel.registers
        ));
    }
    let extra = loaded.function.static_shared_memory()?;
    if extra > 0 {
        differences.push(format!("{extra} more bytes of shared memory"));
    }
    let blocks = loaded.function.blocks_per_sm(loaded.shape)?;
    let expected = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
    // A preferred carve-out lowers the driver's figure, and is no part of the profile's.
    if blocks != expected.blocks_per_sm && kernel.carveout.is_none() {
        let expected = expected.blocks_per_sm;
        differences.push(format!("{blocks} blocks an SM instead of {expected}"));
    }
    Ok(differences)
}

pub(crate) fn about_records(stage: &Stage, quality: &Quality) -> Vec<Warning> {
    let full = quality.full_at.iter();
    let room = full.map(|&(task, time)| about_room(&stage.scenario.tasks[task].name, time));
    let uses_clock = stage.settings.detail.operations_until > Time::ZERO;
    room.chain(about_clock(&quality.clock).filter(|_| uses_clock))
        .collect()
}

fn about_clock(clock: &ClockMap) -> Option<Warning> {
    let problem = if clock.doubt() > LARGEST_CLOCK_DOUBT {
        format!("was matched to the host's only to within {}", clock.doubt())
    } else if clock.drift() > LARGEST_DRIFT {
        format!(
            "and the host's drifted apart by {:.1}%",
            clock.drift() * 100.0
        )
    } else {
        return None;
    };
    Some(doubt(format!(
        "the GPU's clock {problem}, so the times of kernels and blocks are in doubt; those of \
         jobs are not"
    )))
}

fn about_room(task: &str, full_at: Time) -> Warning {
    doubt(format!(
        "the room for records ran out after {full_at}, so task `{task}` has fewer launches or \
         blocks recorded from then on; its jobs are all there"
    ))
}
