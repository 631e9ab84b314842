//! Whether each step refers to something, and can stand where it does.

use std::collections::BTreeSet;

use super::size::MAX_STEPS;
use super::{bytes, distribution, index, needs_hopper};
use crate::error::within;
use crate::walk::MAX_DEPTH;
use crate::wording::{nearest, quoted};
use crate::{Device, Direction, Error, Scenario, Step, Transfer};

/// What the steps use.
#[derive(Default)]
pub(super) struct Usage {
    /// Each kernel that is launched, with each stream whose priority and partition it gets.
    pub launches: BTreeSet<(usize, usize)>,
    /// For each task, the streams whose priority and partition its kernels get.
    pub streams: Vec<BTreeSet<usize>>,
}

pub(super) fn check(scenario: &Scenario, device: &Device, granted: &[u32]) -> Result<Usage, Error> {
    let mut recorded = BTreeSet::new();
    for task in &scenario.tasks {
        find_records(&task.steps, 0, &mut recorded);
    }
    recorded.retain(|&event| event < scenario.events.len());
    let mut walk = Walk {
        scenario,
        device,
        granted,
        recorded,
        graph: None,
        usage: Usage::default(),
    };
    for task in &scenario.tasks {
        walk.usage.streams.push(BTreeSet::new());
        walk.list(&task.steps, 0)
            .map_err(|e| e.under("steps").under(&task.name).under("task"))?;
    }
    Ok(walk.usage)
}

/// Leaves graphs out: a record in one is only an edge between its nodes.
fn find_records(steps: &[Step], depth: usize, recorded: &mut BTreeSet<usize>) {
    for step in steps {
        match step {
            Step::Record { event, .. } => drop(recorded.insert(*event)),
            Step::Repeat { steps, .. } if depth < MAX_DEPTH => {
                find_records(steps, depth + 1, recorded)
            }
            _ => {}
        }
    }
}

pub(in crate::scenario) fn never_recorded(
    names: &[String],
    event: usize,
    recorded: &BTreeSet<usize>,
) -> Error {
    let others: Vec<_> = recorded
        .iter()
        .map(|&other| names[other].as_str())
        .collect();
    let name = quoted(&names[event]);
    Error::new(format!("this wait can never be met: no step records the event {name}")).help(
        match nearest(&names[event], &others) {
            Some(other) => format!("did you mean {}?", quoted(other)),
            None => "record it first, with `{ record = \"EVENT\", stream = \"STREAM\" }`; a record in a graph counts only there".to_owned(),
        },
    )
}

struct Walk<'a> {
    scenario: &'a Scenario,
    device: &'a Device,
    granted: &'a [u32],
    recorded: BTreeSet<usize>,
    graph: Option<Graph>,
    usage: Usage,
}

/// The graph that the walk is in.
struct Graph {
    /// The stream whose priority and partition its nodes get, unless they keep their own.
    home: Option<usize>,
    recorded: BTreeSet<usize>,
}

impl Walk<'_> {
    fn list(&mut self, steps: &[Step], depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::new(format!(
                "steps are nested too deeply: the limit is {MAX_DEPTH} levels"
            )));
        }
        if steps.is_empty() {
            return Err(Error::new("this list needs at least one step"));
        }
        (steps.iter().enumerate())
            .try_for_each(|(index, step)| self.step(step, depth).map_err(|e| e.under(index)))
    }

    fn step(&mut self, step: &Step, depth: usize) -> Result<(), Error> {
        if self.graph.is_some() && !can_be_node(step) {
            return Err(Error::new("a graph cannot hold this step")
                .help("it holds launches, asynchronous pinned copies, memsets, records, waits and repeats"));
        }
        if let Some((lane, streams)) = step.stream_on_sms().zip(self.usage.streams.last_mut()) {
            streams.insert(self.graph.as_ref().and_then(|it| it.home).unwrap_or(lane));
        }
        match *step {
            Step::Launch { kernel, stream } => self.launch(kernel, stream),
            Step::DependentLaunch { kernel, stream } => {
                needs_hopper("dependent launch", self.device).map_err(|e| e.under("dependent"))?;
                self.launch(kernel, stream)
            }
            Step::Copy(transfer) => self.stream(transfer.stream).and(copy(transfer)),
            Step::Memset {
                bytes: count,
                stream,
            } => self
                .stream(stream)
                .and(bytes(count).map_err(|error| error.under("memset"))),
            Step::Record { event, stream } => self.stream(stream).and(self.record(event)),
            Step::Wait { event, stream } => self
                .stream(stream)
                .and(self.wait(event).map_err(|error| error.under("wait"))),
            Step::Sync(stream) => self.stream(stream),
            Step::SyncEvent(event) => self.wait(event).map_err(|error| error.under("sync_event")),
            Step::SyncDevice => Ok(()),
            Step::Host(ref times) => distribution(times).map_err(|error| error.under("host")),
            Step::Graph { stream, ref steps } | Step::PriorityGraph { stream, ref steps } => {
                self.stream(stream)?;
                self.graph = Some(Graph {
                    home: matches!(step, Step::Graph { .. }).then_some(stream),
                    recorded: BTreeSet::new(),
                });
                self.list(steps, depth + 1)
                    .map_err(|error| error.under("graph"))?;
                self.graph = None;
                Ok(())
            }
            Step::Repeat { count, ref steps } => {
                within("a repeat", count, 1, MAX_STEPS).map_err(|error| error.under("repeat"))?;
                self.list(steps, depth + 1)
                    .map_err(|error| error.under("steps"))
            }
        }
    }

    fn stream(&self, stream: usize) -> Result<(), Error> {
        index("stream", stream, self.scenario.streams.len())
    }

    fn launch(&mut self, kernel: usize, stream: usize) -> Result<(), Error> {
        index("kernel", kernel, self.scenario.kernels.len())?;
        self.stream(stream)?;
        let stream = self
            .graph
            .as_ref()
            .and_then(|graph| graph.home)
            .unwrap_or(stream);
        self.usage.launches.insert((kernel, stream));
        self.cluster_fits(kernel, stream)
            .and(self.grid_fits(kernel, stream))
            .map_err(|error| error.under("launch"))
    }

    fn grid_fits(&self, kernel: usize, stream: usize) -> Result<(), Error> {
        let (scenario, kernel) = (self.scenario, &self.scenario.kernels[kernel]);
        if !kernel.cooperative {
            return Ok(());
        }
        let processes = scenario.processes();
        let share = processes.all[processes.of_stream[stream]]
            .sm_share
            .map(|it| self.device.sms_of_share(it));
        let sms = scenario.streams[stream]
            .partition
            .map(|it| self.granted[it])
            .or(share);
        let room = sms.unwrap_or(self.device.gpu.sms()) * kernel.blocks_per_sm(self.device);
        if kernel.grid <= room {
            return Ok(());
        }
        let cause = format!(
            "all {} blocks of a cooperative kernel must fit at once, and this stream's SMs hold {room}",
            kernel.grid
        );
        Err(Error::new(cause).help("shrink the grid, or give the stream more SMs"))
    }

    fn cluster_fits(&self, kernel: usize, stream: usize) -> Result<(), Error> {
        let kernel = &self.scenario.kernels[kernel];
        if kernel.cluster == 1 {
            return Ok(());
        }
        let gpc = self.device.gpu.gpcs.iter().copied().max().unwrap_or(0);
        let sms = self.scenario.streams[stream]
            .partition
            .map_or(gpc, |it| self.granted[it].min(gpc));
        let occupancy = self
            .device
            .occupancy(kernel.block, kernel.registers, kernel.shared_memory);
        let room = sms * occupancy.blocks_per_sm;
        if kernel.cluster <= room {
            return Ok(());
        }
        Err(Error::new(format!(
            "a cluster of {} blocks can never be placed: the {sms} SMs that this stream has in one GPC hold {room}",
            kernel.cluster
        ))
        .help("use smaller clusters, or give the stream more SMs"))
    }

    fn record(&mut self, event: usize) -> Result<(), Error> {
        if let Some(graph) = &mut self.graph {
            graph.recorded.insert(event);
        }
        index("event", event, self.scenario.events.len())
    }

    fn wait(&self, event: usize) -> Result<(), Error> {
        let names = &self.scenario.events;
        index("event", event, names.len())?;
        match &self.graph {
            Some(graph) if !graph.recorded.contains(&event) => Err(Error::new(format!(
                "this wait can never be met: no earlier step of this graph records {}",
                quoted(&names[event])
            ))
            .help("record it earlier in the graph, or wait for it before the graph")),
            None if !self.recorded.contains(&event) => {
                Err(never_recorded(names, event, &self.recorded))
            }
            _ => Ok(()),
        }
    }
}

fn can_be_node(step: &Step) -> bool {
    match step {
        Step::Copy(transfer) => !transfer.blocking && !transfer.pageable,
        Step::Sync(_)
        | Step::SyncEvent(_)
        | Step::SyncDevice
        | Step::Host(_)
        | Step::Graph { .. }
        | Step::PriorityGraph { .. } => false,
        _ => true,
    }
}

fn copy(transfer: Transfer) -> Result<(), Error> {
    if transfer.pageable && transfer.direction == Direction::OnDevice {
        return Err(
            Error::new("a copy within the device uses no host memory, pageable or not")
                .under("pageable"),
        );
    }
    if transfer.time.is_some() && transfer.direction == Direction::OnDevice {
        let error =
            Error::new("a copy within the device is a kernel, whose time follows from its bytes");
        return Err(error.help("remove `time`").under("time"));
    }
    super::time(transfer.time.unwrap_or_default()).map_err(|error| error.under("time"))?;
    bytes(transfer.bytes).map_err(|error| error.under("copy"))
}
