//! Seeded, realistic scenarios: a periodic task `control` beside bulk work.
//!
//! The generator never asks the model, so a seed names the same scenarios as the model changes.

mod contention;
mod draws;
mod features;
mod libraries;
mod period;
mod pipelines;
mod processes;
mod scheduling;

use smsched_sim::{Device, Partition, PartitionSize, Scenario, Sharing, Step};

use draws::Draws;

/// What generated scenarios are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mix {
    /// Fixed-time kernels: one to three bulk streams, and a chain of urgent kernels.
    Scheduling,
    /// An urgent kernel and a bulk kernel that compute or read memory.
    Contention,
    /// As `Scheduling`, with some of what real programs do: copies, memsets, events, graphs,
    /// dependent launch, clusters, carve-outs, the default stream, other waits and distributions.
    Programs,
    /// As `Scheduling`, with some of what frameworks do: events that note the time, streams that
    /// share a hardware queue, graphs with node priority, uploads in pieces, and persistent kernels
    /// that take tiles from a counter.
    Libraries,
    /// As `Scheduling`, with the bulk work in processes of its own, which take turns or use MPS.
    Processes,
    /// As `Scheduling`, with one to three stages before `control`, in a row or side by side.
    Pipelines,
}

impl Mix {
    /// Every mix.
    pub const ALL: &[Self] = &[
        Self::Scheduling,
        Self::Contention,
        Self::Programs,
        Self::Libraries,
        Self::Processes,
        Self::Pipelines,
    ];

    /// Its name, as the start of a file's.
    pub fn label(self) -> &'static str {
        match self {
            Self::Scheduling => "scheduling",
            Self::Contention => "contention",
            Self::Programs => "programs",
            Self::Libraries => "libraries",
            Self::Processes => "processes",
            Self::Pipelines => "pipelines",
        }
    }
}

/// The scenario with this index in the series that `seed` names, for `device`.
///
/// Its task `control` has 200 to 300 jobs in at most 0.7 s, with a period that leaves no backlog.
/// Under time slicing it has 100 in at most 2.5 s.
/// There is none for a device too small to hold ordinary kernels.
pub fn generate(seed: u64, index: u64, mix: Mix, device: &Device) -> Option<Scenario> {
    let mut draws = Draws::new(seed, index, mix);
    // A few combinations of a style and features always take too long.
    (0..8).find_map(|_| in_one_style(&mut draws, index, mix, device))
}

fn in_one_style(draws: &mut Draws, index: u64, mix: Mix, device: &Device) -> Option<Scenario> {
    // These are drawn once, so that redrawing what takes too long doesn't make any of them rare.
    let style = match scheduling::Style::draw(draws, device) {
        scheduling::Style::Partition if mix == Mix::Processes => scheduling::Style::Full,
        style => style,
    };
    let features = match mix {
        Mix::Libraries => libraries::choose(draws),
        _ => features::choose(draws, style, device),
    };
    let sharing = match index % 2 {
        1 if device.has_mps() => Sharing::Mps,
        _ => Sharing::TimeSlicing,
    };
    (0..1000).find_map(|_| {
        let mut scenario = match mix {
            Mix::Contention => contention::scenario(draws, device),
            _ => scheduling::scenario(draws, style, device),
        };
        if matches!(mix, Mix::Programs | Mix::Libraries) {
            features.iter().for_each(|add| add(&mut scenario, draws));
        }
        if mix == Mix::Processes {
            processes::separate(&mut scenario, sharing, draws);
        }
        scenario.check(device).ok()?;
        let mut scenario = period::fit(scenario, device)?;
        if mix == Mix::Pipelines {
            pipelines::lengthen(&mut scenario, draws)?;
        }
        Some(scenario)
    })
}

/// The urgent stream's index in every generated scenario. The last task is `control`.
const HIGH: usize = 0;

fn repeated(count: u64, steps: Vec<Step>) -> Vec<Step> {
    match count {
        1 => steps,
        _ => vec![Step::Repeat { count, steps }],
    }
}

/// Gives the urgent stream `sms` SMs of its own, and the other streams the rest.
fn reserve(scenario: &mut Scenario, sms: u32) {
    scenario.partitions = vec![
        Partition::new("reserved", PartitionSize::Sms(sms)),
        Partition::new("rest", PartitionSize::Rest),
    ];
    for (index, stream) in scenario.streams.iter_mut().enumerate() {
        stream.partition = Some(usize::from(index != HIGH));
    }
}

/// The blocks of `kernel` that `sms` idle SMs hold.
fn slots(kernel: &smsched_sim::Kernel, sms: u32, device: &Device) -> u32 {
    let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
    occupancy.blocks_per_sm * sms
}
