//! Who is urgent in a scenario, and whose kernels are in the way.

use std::collections::{BTreeMap, BTreeSet};

use smsched_sim::{
    Device, Framework, Kernel, Scenario, StreamKind, Task, Time, Work, printable, walk,
};

use crate::steps::{Launch, launches, streams_on_sms};
use crate::wording::{identifier, is_symbol, quoted};
use crate::{code, work};

const LONGEST_SYMBOL: usize = 300;

/// A scenario as the remedies see it. They keep its kernels' and streams' indices.
pub(crate) struct Problem<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) device: &'a Device,
    pub(crate) block_cost: Time,
    /// For each task, whether the remedies make room for it. The others are bulk work.
    pub(crate) urgent: Vec<bool>,
    pub(crate) urgent_kernels: BTreeSet<usize>,
    /// The kernels of the bulk work, the heaviest first.
    pub(crate) bulk: Vec<Bulk>,
    /// How many streams, or branches of a graph, run bulk kernels side by side.
    pub(crate) bulk_lanes: u32,
}

/// A kernel of the bulk work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bulk {
    pub(crate) kernel: usize,
    /// The SMs that it may use, and the blocks that each holds.
    pub(crate) sms: u32,
    pub(crate) per_sm: u32,
    /// Its stream's share of all the bulk work that the untuned run gets done.
    pub(crate) share: f64,
}

impl Bulk {
    /// The blocks in one wave.
    pub(crate) fn capacity(&self) -> u32 {
        self.sms * self.per_sm
    }
}

impl<'a> Problem<'a> {
    /// `rate` gives a task's jobs a second in the untuned run.
    pub(crate) fn new(
        scenario: &'a Scenario,
        device: &'a Device,
        block_cost: Option<Time>,
        rate: impl Fn(&Task) -> f64,
    ) -> Self {
        let mut problem = Self {
            scenario,
            device,
            block_cost: block_cost.unwrap_or(device.memory.latency),
            urgent: scenario.urgent_tasks(device),
            urgent_kernels: BTreeSet::new(),
            bulk: Vec::new(),
            bulk_lanes: 1,
        };
        let urgent = problem
            .tasks(scenario, true)
            .flat_map(|it| launches(&it.steps));
        problem.urgent_kernels = urgent.map(|it| it.kernel).collect();
        problem.weigh_bulk(rate);
        problem
    }

    fn weigh_bulk(&mut self, rate: impl Fn(&Task) -> f64) {
        let granted = (self.device.grant(&self.scenario.partitions)).unwrap_or_default();
        let mut lanes = BTreeMap::<usize, f64>::new();
        let mut kernels = BTreeMap::<usize, (f64, Launch)>::new();
        for task in self.tasks(self.scenario, false) {
            for launch in launches(&task.steps) {
                let kernel = self.kernel(launch.kernel);
                let load =
                    rate(task) * launch.count as f64 * work::gpu_seconds(kernel, self.device);
                *lanes.entry(launch.lane).or_default() += load;
                kernels.entry(launch.kernel).or_insert((0.0, launch)).0 += load;
            }
        }
        let total = lanes.values().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut kernels: Vec<_> = kernels.into_values().collect();
        kernels.sort_by(|a, b| b.0.total_cmp(&a.0));
        let processes = self.scenario.processes();
        let share = |stream: usize| processes.all[processes.of_stream[stream]].sm_share;
        let bulk = kernels.iter().map(|(_, launch)| Bulk {
            kernel: launch.kernel,
            sms: (self.scenario.streams[launch.stream].partition)
                .and_then(|partition| granted.get(partition).copied())
                .or_else(|| Some(self.device.sms_of_share(share(launch.stream)?)))
                .unwrap_or(self.device.gpu.sms()),
            per_sm: work::blocks_per_sm(self.kernel(launch.kernel), self.device),
            share: lanes[&launch.lane] / total,
        });
        self.bulk = bulk.collect();
        self.bulk_lanes = lanes.len().max(1) as u32;
    }

    pub(crate) fn kernel(&self, kernel: usize) -> &'a Kernel {
        &self.scenario.kernels[kernel]
    }

    /// A kernel's name, for a sentence.
    pub(crate) fn name(&self, kernel: usize) -> String {
        quoted(&self.kernel(kernel).name)
    }

    /// A kernel's name, for code.
    pub(crate) fn symbol(&self, kernel: usize) -> String {
        let Kernel { symbol, name, .. } = self.kernel(kernel);
        symbol
            .clone()
            .filter(|it| is_symbol(it))
            .unwrap_or_else(|| identifier(name))
    }

    /// The kernels that are the same function as this one.
    fn namesakes(&self, kernel: usize) -> impl Iterator<Item = usize> {
        let symbol = self.symbol(kernel);
        (0..self.scenario.kernels.len()).filter(move |&it| self.symbol(it) == symbol)
    }

    pub(crate) fn has_other_shapes(&self, kernel: usize) -> bool {
        let own = self.kernel(kernel).dimensions();
        (self.namesakes(kernel)).any(|it| self.kernel(it).dimensions() != own)
    }

    /// A kernel's shape, for a comment, and its time where only that tells it from another.
    pub(crate) fn shape(&self, kernel: usize) -> String {
        let [grid, block, _] = self.kernel(kernel).dimensions().map(code::sides);
        let is_twin = |it: usize| {
            it != kernel && self.kernel(it).dimensions() == self.kernel(kernel).dimensions()
        };
        let time = match self.kernel(kernel).work {
            Work::Profiled(it) if self.namesakes(kernel).any(is_twin) => {
                format!(
                    ", in launches of about {:.0} us",
                    it.time_alone.as_micros_f64()
                )
            }
            _ => String::new(),
        };
        format!("a grid of {grid} and blocks of {block}{time}")
    }

    /// The function to change for a kernel. The printed code has one grid written in, so that is a
    /// copy where the function has other launches too.
    pub(crate) fn changed_symbol(&self, kernel: usize) -> String {
        // A template's instantiations have one body.
        let body = |it: usize| self.symbol(it).split('<').next().map(String::from);
        let is_shared = || {
            let (own, mut all) = (body(kernel), 0..self.scenario.kernels.len());
            self.urgent_kernels.contains(&kernel) || all.any(|it| it != kernel && body(it) == own)
        };
        match self.has_other_shapes(kernel) || (self.is_bulk(kernel) && is_shared()) {
            true => format!("{}_tuned", identifier(&self.kernel(kernel).name)),
            false => self.symbol(kernel),
        }
    }

    /// The comment that says which function a made-up name stands for.
    pub(crate) fn meaning(&self, kernel: usize, comment: &str) -> Option<String> {
        let real = (self.kernel(kernel).symbol.as_ref()).filter(|it| !is_symbol(it))?;
        let (symbol, real) = (self.symbol(kernel), printable(real));
        // The full stop keeps a backslash from joining the next line to the comment.
        Some(format!(
            "{comment} {symbol} stands for {real:.LONGEST_SYMBOL$}.\n"
        ))
    }

    /// That, and the comment that asks for the copy.
    pub(crate) fn copying(&self, kernel: usize, comment: &str) -> Option<String> {
        let (symbol, copy) = (self.symbol(kernel), self.changed_symbol(kernel));
        let who = if self.is_bulk(kernel) {
            "bulk"
        } else {
            "urgent"
        };
        let copying = (copy != symbol).then(|| {
            format!(
                "{comment} {symbol} has other launches too, so copy it as {copy}. Call that wherever the\n\
                 {comment} {who} work has {}.\n",
                self.shape(kernel)
            )
        });
        let meaning = self.meaning(kernel, comment);
        meaning.into_iter().chain(copying).reduce(|a, b| a + &b)
    }

    /// A reminder, where a graph has a launch that `is_changed` by its kernel and its task's urgency.
    pub(crate) fn recapture(&self, is_changed: impl Fn(usize, bool) -> bool) -> Option<String> {
        let mut tasks = self.scenario.tasks.iter().zip(&self.urgent);
        let in_graph = tasks.any(|(task, &urgent)| {
            walk::written(&task.steps).any(|it| {
                it.graph
                    .and(it.step.launch())
                    .is_some_and(|(kernel, _)| is_changed(kernel, urgent))
            })
        });
        in_graph.then(|| "Each graph with such work is captured and instantiated again after the change: its nodes keep the launches, and may keep the priority and context, that they were captured with.".into())
    }

    /// A change's `own` assumptions, and then that reminder.
    pub(crate) fn with_recapture(
        &self,
        own: &[&str],
        is_changed: impl Fn(usize, bool) -> bool,
    ) -> Vec<String> {
        let own = own.iter().map(|it| it.to_string());
        own.chain(self.recapture(is_changed)).collect()
    }

    /// What holds for every change to a kernel's grid.
    pub(crate) fn regridding(&self, kernel: usize) -> Vec<String> {
        let own = [
            "The blocks of each changed kernel are independent: none waits for another outside its cluster.",
            "Only the kernel's own body asks for its block's index. A function that it calls must be given that.",
        ];
        self.with_recapture(&own, |it, _| it == kernel)
    }

    /// Whether an urgent task, or another, uses the default stream beside a blocking one, and so may
    /// rely on their order.
    pub(crate) fn relies_on_default_stream(&self, urgent: bool) -> bool {
        self.tasks(self.scenario, urgent).any(|task| {
            let has = |kind| {
                walk::on_host(&task.steps)
                    .filter_map(|it| it.step.operation())
                    .any(|(_, it)| self.scenario.streams[it].kind == kind)
            };
            has(StreamKind::Default) && has(StreamKind::Blocking)
        })
    }

    /// Whether `torch.compile` named it, and so it is in Triton and not in C++.
    pub(crate) fn is_compiled_by_torch(&self, kernel: usize) -> bool {
        self.is_pytorch() && self.symbol(kernel).starts_with("triton_")
    }

    pub(crate) fn is_pytorch(&self) -> bool {
        self.scenario.host.framework == Framework::PyTorch
    }

    /// The SMs that the widest urgent kernel needs, for a remedy that keeps it from the bulk work.
    pub(crate) fn sms_to_keep_apart(&self) -> Result<u32, String> {
        let sms_for = |&kernel: &usize| work::sms_for(self.kernel(kernel), self.device);
        match self.urgent_kernels.iter().map(sms_for).max() {
            Some(widest) if !self.bulk.is_empty() => Ok(widest),
            _ => Err("there are no urgent and bulk kernels to keep apart".into()),
        }
    }

    pub(crate) fn is_bulk(&self, kernel: usize) -> bool {
        self.bulk.iter().any(|bulk| bulk.kernel == kernel)
    }

    /// The streams in which the bulk work needs the SMs, in a scenario with the same tasks.
    pub(crate) fn bulk_streams(&self, scenario: &Scenario) -> BTreeSet<usize> {
        let bulk = self.tasks(scenario, false);
        bulk.flat_map(|it| streams_on_sms(&it.steps)).collect()
    }

    /// The urgent tasks, or the others, of a scenario with the same tasks.
    pub(crate) fn tasks<'s>(
        &'s self,
        scenario: &'s Scenario,
        urgent: bool,
    ) -> impl Iterator<Item = &'s Task> + 's {
        (scenario.tasks.iter().zip(&self.urgent))
            .filter_map(move |(task, is_urgent)| (*is_urgent == urgent).then_some(task))
    }

    pub(crate) fn tasks_mut<'s>(
        &'s self,
        scenario: &'s mut Scenario,
        urgent: bool,
    ) -> impl Iterator<Item = &'s mut Task> + 's {
        (scenario.tasks.iter_mut().zip(&self.urgent))
            .filter_map(move |(task, is_urgent)| (*is_urgent == urgent).then_some(task))
    }

    /// The bulk kernels that the user can change, or why there is none.
    pub(crate) fn changeable(&self) -> Result<Vec<Bulk>, String> {
        self.narrow(
            &self.bulk,
            |bulk| self.kernel(bulk.kernel).changeable,
            "is marked `changeable = false`",
        )
    }

    /// Of those, the ones whose grid is a list of separate pieces of work.
    pub(crate) fn divisible(&self) -> Result<Vec<Bulk>, String> {
        let independent = self.narrow(
            &self.changeable()?,
            |bulk| !self.kernel(bulk.kernel).cooperative,
            "is cooperative: its blocks wait for each other, so they cannot be split",
        )?;
        self.narrow(
            &independent,
            |bulk| !self.kernel(bulk.kernel).persistent,
            "is persistent: its blocks loop over the work, so only its grid can be capped",
        )
    }

    /// The kernels that `suit`, or else a sentence that ends with their `flaw`.
    pub(crate) fn narrow(
        &self,
        kernels: &[Bulk],
        suit: impl Fn(&Bulk) -> bool,
        flaw: &str,
    ) -> Result<Vec<Bulk>, String> {
        let kept: Vec<Bulk> = kernels.iter().copied().filter(suit).collect();
        match kernels {
            _ if !kept.is_empty() => Ok(kept),
            [] => Err("there is no bulk kernel".into()),
            [only] => Err(format!("{} {flaw}", self.name(only.kernel))),
            _ => Err(format!("each bulk kernel that is left {flaw}")),
        }
    }
}
