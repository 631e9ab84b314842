//! The scenario's kernels: one for each name, shape and duration.

use std::collections::{BTreeMap, HashMap};

use smsched_sim::{Device, Guess, Kernel, Scenario, TileSchedule, Time, Work};

use super::comments::{Comments, KernelNotes};
use super::fit::Choices;
use super::part::Part;
use crate::Counters;
use crate::kernel::{
    Kind, Names, Sample, Seen, cluster_from_grid, cluster_in_name, is_from_library, symbol,
};
use crate::priors::PRIORS;
use crate::trace::{Launch, What, volume};

/// Launches of one shape are one kernel where their durations lie this close together.
const SAME_TIME: Time = Time::from_nanos(400);
const SAME_SHARE: f64 = 0.06;
/// A shorter overlap within a stream comes from timestamps that are rounded to microseconds.
const ROUNDING: Time = Time::from_micros(1);

/// How an activity is launched in the scenario.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) kernel: usize,
    /// Whether it began before its stream's previous kernel ended: a dependent launch.
    pub(super) dependent: bool,
}

pub(super) struct Kernels {
    /// For each part, by the activity's place in it.
    pub(super) uses: Vec<HashMap<usize, Use>>,
    total: usize,
    measured: usize,
    /// Of those, the ones whose counters have quite another duration.
    doubtful: usize,
}

/// One launch, and the time that it took once its stream's previous kernel had ended.
struct Timed {
    index: usize,
    time: Time,
    dependent: bool,
    /// Whether one word was cleared right before it, as for a counter that hands out tiles.
    follows_counter: bool,
}

impl Kernels {
    /// Adds the parts' kernels to the scenario, in order of first use.
    pub(super) fn add(
        parts: &[Part<'_>],
        choices: &Choices,
        counters: &[Counters],
        device: &Device,
        scenario: &mut Scenario,
        comments: &mut Comments,
    ) -> Self {
        let mut kernels = Self {
            uses: Vec::new(),
            total: 0,
            measured: 0,
            doubtful: 0,
        };
        let mut names = Names::default();
        let mut first_stream = 0;
        for (index, part) in parts.iter().enumerate() {
            let mut uses = HashMap::new();
            let durations = if index == 0 {
                choices.durations.clone()
            } else {
                part.durations()
            };
            // A kernel's `time_alone` is that on the whole GPU.
            let partition = scenario.streams[first_stream].partition;
            let sms = partition.and_then(|it| Some(device.grant(&scenario.partitions).ok()?[it]));
            first_stream += part.streams.len();
            for (launch, group) in groups(part, &durations, device) {
                let full_name = &part.trace.names[launch.name];
                let mean = group
                    .iter()
                    .map(|timed| timed.time)
                    .sum::<Time>()
                    .scaled(1.0 / group.len() as f64);
                let measured = counters.iter().find_map(|counters| {
                    counters.nearest(full_name, launch.blocks(), mean.as_micros_f64())
                });
                let mut kernel = kernel(
                    (names.fresh(full_name), full_name),
                    &launch,
                    mean,
                    group.iter().all(|timed| timed.follows_counter),
                    measured,
                    device,
                );
                sms.inspect(|&sms| spread(&mut kernel, sms, device));
                let kind = Kind::of(full_name).or_by_shape(&kernel);
                let kernel = scenario.add_kernel(kernel);
                comments.kernel(
                    kernel,
                    &KernelNotes {
                        full_name,
                        launches: group.len(),
                        inferred_as: measured.is_none().then_some(kind),
                        cluster_measured: launch.cluster.is_some(),
                    },
                );
                uses.extend(group.iter().map(|timed| {
                    (
                        timed.index,
                        Use {
                            kernel,
                            dependent: timed.dependent,
                        },
                    )
                }));
                kernels.total += 1;
                kernels.measured += usize::from(measured.is_some());
                kernels.doubtful +=
                    usize::from(measured.is_some_and(|it| it.is_far_from(mean.as_micros_f64())));
            }
            kernels.uses.push(uses);
        }
        kernels
    }

    pub(super) fn warnings(&self, counters: &[Counters]) -> Vec<String> {
        let (total, inferred) = (self.total, self.total - self.measured);
        let doubt = (self.doubtful > 0).then(|| format!(
            "{} of {total} kernels took quite another time under Nsight Compute than in the trace; check that its file is of the same work on the same GPU",
            self.doubtful
        ));
        let warning = match counters {
            _ if inferred == 0 => return Vec::from_iter(doubt),
            [] => "compute and memory demands are inferred from each kernel's kind and shape; `--ncu` takes measured ones".to_owned(),
            _ => format!("{inferred} of {total} kernels are in no Nsight Compute file with their name and grid, so their demands are inferred"),
        };
        [warning].into_iter().chain(doubt).collect()
    }
}

/// The part's launches, grouped by name, shape and time, in order of first use.
fn groups(
    part: &Part<'_>,
    durations: &HashMap<usize, Time>,
    device: &Device,
) -> Vec<(Launch, Vec<Timed>)> {
    let mut by_shape = BTreeMap::<Launch, Vec<Timed>>::new();
    let mut latest = HashMap::new();
    for (index, activity) in part.activities.iter().enumerate() {
        let previous = latest.insert(activity.stream, activity);
        let previous_end = previous.and_then(|it| it.launch().map(|_| it.end));
        let (Some(launch), None) = (activity.launch(), part.driver_node(activity, device)) else {
            continue;
        };
        let overlap = previous_end.unwrap_or_default() - activity.start;
        let dependent = overlap > ROUNDING && has_hopper_features(device);
        by_shape.entry(*launch).or_default().push(Timed {
            index,
            time: durations
                .get(&index)
                .copied()
                .unwrap_or(activity.duration())
                - overlap,
            dependent,
            follows_counter: previous
                .is_some_and(|it| matches!(it.what, What::Memset { bytes: ..=8 })),
        });
    }
    let mut groups: Vec<(Launch, Vec<Timed>)> = Vec::new();
    for (launch, mut launches) in by_shape {
        launches.sort_by_key(|timed| timed.time);
        for timed in launches {
            match groups.last_mut() {
                Some((same, group))
                    if *same == launch
                        && timed.time - group[0].time
                            <= SAME_TIME.max(group[0].time.scaled(SAME_SHARE)) =>
                {
                    group.push(timed)
                }
                _ => groups.push((launch, vec![timed])),
            }
        }
    }
    groups.sort_by_cached_key(|(_, group)| group.iter().map(|timed| timed.index).min());
    groups
}

fn kernel(
    (name, full_name): (String, &str),
    launch: &Launch,
    duration: Time,
    follows_counter: bool,
    counters: Option<&Sample>,
    device: &Device,
) -> Kernel {
    let kind = Kind::of(full_name);
    let mut kernel = Kernel::new(
        name,
        launch.blocks(),
        launch.threads(),
        Work::FmaPerThread(0),
    );
    kernel.set_dimensions([launch.grid, launch.block, [1; 3]]);
    kernel.cooperative = launch.cooperative;
    kernel.registers = launch.registers.max(1);
    kernel.shared_memory = launch.shared_memory;
    kernel.carveout = launch.carveout;
    if has_hopper_features(device) {
        kernel.cluster = launch
            .cluster
            .map(volume)
            .or_else(|| cluster_in_name(full_name, launch.blocks()))
            .or_else(|| cluster_from_grid(kind, launch, device))
            .unwrap_or(1);
    }
    if let Some(sides) = launch.cluster.filter(|_| kernel.cluster > 1) {
        kernel.set_dimensions([launch.grid, launch.block, sides]);
    }
    kernel.changeable = !is_from_library(full_name);
    kernel.symbol = Some(symbol(full_name)).filter(|it| kernel.changeable && *it != kernel.name);
    let per_sm = device
        .occupancy(kernel.block, kernel.registers, kernel.shared_memory)
        .blocks_per_sm;
    let fill = f64::from(kernel.grid) / (f64::from(per_sm) * f64::from(device.gpu.sms()));
    let long_wave = (PRIORS.persistent.fill..=1.0).contains(&fill)
        && duration >= Time::from_micros(PRIORS.persistent.time_us);
    kernel.persistent = long_wave || (fill <= 1.0 && kind == Kind::Communication);
    let seen = Seen {
        kernel: &kernel,
        kind,
        duration,
        time_alone: time_alone(duration, device),
        device,
    };
    let mut kernel = seen.with_demands(counters);
    if let (Work::Profiled(profiled), Some(tiles)) = (&mut kernel.work, seen.tiles()) {
        if !profiled.inferred {
            kernel.guess = Guess::Pipes;
        }
        (profiled.tiles, profiled.inferred) = (Some(tiles), true);
        if follows_counter {
            profiled.tile_schedule = TileSchedule::Dynamic;
        }
    }
    kernel
}

/// Restates a kernel that was timed on `sms` SMs for the whole GPU, where it needs fewer waves.
fn spread(kernel: &mut Kernel, sms: u32, device: &Device) {
    let per_sm = kernel.blocks_per_sm(device).max(1);
    let waves = |sms: u32| f64::from(kernel.grid.div_ceil(per_sm * sms.max(1)));
    let factor = waves(device.gpu.sms()) / waves(sms);
    if let Work::Profiled(work) = &mut kernel.work {
        work.time_alone = Time::from_nanos(work.time_alone.scaled(factor).nanos().max(100));
    }
}

/// Clusters and dependent launch.
fn has_hopper_features(device: &Device) -> bool {
    device.gpu.compute_capability >= (9, 0)
}

/// From the first block's start to the last one's end. A profiler's duration also holds the work
/// before and after, which the model charges as the gap between two kernels of a graph: with no
/// profiler, a graph takes about the sum of its kernels' profiled durations.
fn time_alone(duration: Time, device: &Device) -> Time {
    let time = (duration - device.dispatch.graph_gap).max(duration.scaled(0.5));
    Time::from_nanos((time.nanos() / 10 * 10).max(100))
}
