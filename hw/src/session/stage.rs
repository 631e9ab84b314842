//! What a scenario's threads share: its partitions, streams, events and kernels.

use std::sync::atomic::{AtomicU32, Ordering};

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use smsched_kernels::Arguments;
use smsched_sim::{Device, PartitionSize, Priority, Processes, Scenario, Step, StreamKind};

use super::{Library, LoadedKernel};
use crate::Settings;
use crate::driver::{Context, Event, Partition, Stream};
use crate::error::{Error, Result};

pub(crate) struct Stage<'a> {
    pub(super) context: &'a Context,
    pub(crate) scenario: &'a Scenario,
    pub(super) processes: Processes,
    pub(crate) device: &'a Device,
    pub(crate) settings: &'a Settings,
    pub(crate) kernels: Vec<LoadedKernel>,
    pub(super) events: Vec<Event>,
    pub(super) streams: Vec<Stream>,
    // After the streams, which must be dropped first.
    pub(crate) partitions: Vec<Partition>,
    /// For each stream, whether any dependent launch goes to it.
    triggers: Vec<bool>,
    /// Where the next launch's range of the read buffer starts.
    next_vector: AtomicU32,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(
        context: &'a Context,
        library: &mut Library,
        scenario: &'a Scenario,
        device: &'a Device,
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut triggers = vec![false; scenario.streams.len()];
        for it in scenario.steps() {
            if let Step::DependentLaunch { stream, .. } = *it.step {
                triggers[stream] |= it.times > 0;
            }
        }
        let clustered = scenario.kernels.iter().any(|kernel| kernel.cluster > 1);
        if library.compute_capability < (9, 0) && (clustered || triggers.contains(&true)) {
            let reason = "clusters and dependent launch need a GPU of compute capability 9.0";
            return Err(Error::Unsupported(reason.into()));
        }
        context.set_sync_mode(scenario.host.sync)?;
        let mut stage = Self {
            context,
            scenario,
            processes: scenario.processes(),
            device,
            settings,
            kernels: Vec::new(),
            events: Vec::new(),
            streams: Vec::new(),
            partitions: Partition::split(context, &partition_sizes(scenario, device)?)?,
            triggers,
            next_vector: AtomicU32::new(0),
        };
        stage.populate(library)?;
        Ok(stage)
    }

    fn populate(&mut self, library: &mut Library) -> Result {
        for (index, stream) in self.scenario.streams.iter().enumerate() {
            // Another process's stream would take one of this one's hardware queues.
            self.streams
                .push(match self.settings.runs(self.processes.of_stream[index]) {
                    true => self.stream_like(index, stream.kind)?,
                    false => Stream::DEFAULT,
                });
        }
        for event in 0..self.scenario.events.len() {
            let timing = self.scenario.timed_events.contains(&event);
            self.events
                .push(Event::new(self.scenario.host.sync, timing)?);
        }
        library.takes_turns = self.settings.company.is_some() && self.scenario.is_time_sliced();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.settings.seed);
        for (index, kernel) in self.scenario.kernels.iter().enumerate() {
            let loaded = library.load(self.context, kernel, 1.0, self.device, &mut rng)?;
            self.kernels.push(loaded);
            self.trim(index, library, &mut rng)?;
        }
        Ok(())
    }

    /// Whether this program is an MPS client that may use only some SMs.
    pub(crate) fn has_share(&self) -> bool {
        let company = self.settings.company.as_ref();
        let client = company.and_then(|it| self.processes.all.get(it.process));
        client.is_some_and(|it| it.sm_share.is_some_and(|share| share < 100.0))
    }

    /// A new stream with the priority and partition of the scenario's stream `index`.
    pub(super) fn stream_like(&self, index: usize, kind: StreamKind) -> Result<Stream> {
        let stream = &self.scenario.streams[index];
        let priority = match stream.priority {
            Priority::Level(level) => level,
            // The driver clamps this to the most urgent level of the real GPU.
            _ => i16::MIN.into(),
        };
        Stream::new(
            kind,
            priority,
            stream.partition.map(|at| &self.partitions[at]),
        )
    }

    /// Random numbers that are this task's own.
    pub(super) fn rng_of(&self, task: usize) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.scenario.tasks[task].seed(self.settings.seed))
    }

    /// The arguments of one launch, which records nothing yet and reads a fresh range of memory.
    pub(super) fn arguments(&self, launch: Launch, salt: u64) -> Arguments {
        let mut arguments = self.fresh_arguments(launch.kernel, salt);
        arguments.flags = self.flags(launch);
        arguments
    }

    pub(super) fn fresh_arguments(&self, kernel: usize, salt: u64) -> Arguments {
        let kernel = &self.kernels[kernel];
        let mut arguments = kernel.arguments;
        arguments.salt = salt;
        if arguments.vectors > 0 {
            let tiles_each = arguments.tiles.div_ceil(kernel.shape.grid).max(1);
            let per_block = (arguments.vectors.wrapping_add(arguments.written))
                .wrapping_mul(arguments.trips)
                .wrapping_mul(arguments.rounds.wrapping_add(arguments.round_spread))
                .wrapping_mul(tiles_each);
            // The next launch's range then begins at a whole load of a warp.
            let range = per_block.wrapping_mul(kernel.shape.grid).wrapping_add(31) & !31;
            arguments.first_vector = self.next_vector.fetch_add(range, Ordering::Relaxed);
        }
        arguments
    }

    /// A trigger does nothing unless a dependent launch follows, so all kernels of its stream have one.
    pub(super) fn flags(&self, launch: Launch) -> u32 {
        let flag = |set: bool, flag: u32| if set { flag } else { 0 };
        flag(self.triggers[launch.stream], Arguments::TRIGGERS)
            | flag(launch.dependent, Arguments::DEPENDS)
    }
}

/// A step that launches a kernel.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) kernel: usize,
    pub(super) stream: usize,
    dependent: bool,
}

impl Launch {
    pub(super) fn of(step: &Step) -> Option<Self> {
        let (kernel, stream) = step.launch()?;
        Some(Self {
            kernel,
            stream,
            dependent: matches!(step, Step::DependentLaunch { .. }),
        })
    }
}

fn partition_sizes(scenario: &Scenario, device: &Device) -> Result<Vec<Option<u32>>> {
    let granted = scenario
        .partitions
        .iter()
        .zip(device.grant(&scenario.partitions)?);
    let sizes = granted.map(|(asked, sms)| (asked.size != PartitionSize::Rest).then_some(sms));
    Ok(sizes.collect())
}
