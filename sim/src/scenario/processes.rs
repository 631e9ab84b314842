//! Which tasks are in which process, and how the processes share the GPU.

use std::collections::BTreeMap;

use crate::{Scenario, Step, walk};

/// How separate processes share the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Sharing {
    /// They take turns on the whole GPU, as they do unless an MPS daemon runs.
    #[default]
    TimeSlicing,
    /// They are clients of the Multi-Process Service, and their kernels run side by side.
    Mps,
}

/// What a process asks of MPS.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Client {
    /// The process's name, as tasks give it.
    pub name: String,
    /// The most SMs that it may use, in percent: `CUDA_MPS_ACTIVE_THREAD_PERCENTAGE`.
    pub sm_share: Option<f64>,
    /// Whether it yields to other clients: `CUDA_MPS_CLIENT_PRIORITY=1`.
    pub is_below_normal: bool,
}

impl Client {
    /// A client of normal priority that may use every SM.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

/// A scenario's processes, numbered in the order of their first tasks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Processes {
    /// Each one's settings. That of the tasks which name no process has an empty name.
    pub all: Vec<Client>,
    /// Each task's process.
    pub of_task: Vec<usize>,
    /// The process of the first task that uses each stream, or else 0.
    pub of_stream: Vec<usize>,
}

/// A stream or an event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Handle {
    Stream(usize),
    Event(usize),
}

impl Scenario {
    /// Its processes. There is always at least one.
    pub fn processes(&self) -> Processes {
        let (mut all, mut numbers) = (Vec::new(), BTreeMap::new());
        let of_task = Vec::from_iter(self.tasks.iter().map(|task| {
            let name = task.process.as_deref().filter(|_| !self.ignores_processes);
            *numbers.entry(name).or_insert_with(|| {
                let stated = self.clients.iter().find(|it| Some(&*it.name) == name);
                all.push(stated.cloned().unwrap_or(Client::new(name.unwrap_or(""))));
                all.len() - 1
            })
        }));
        all.resize_with(all.len().max(1), Client::default);
        let mut of_stream = vec![None; self.streams.len()];
        for (task, handle) in self.handles().take_while(|_| all.len() > 1) {
            if let Handle::Stream(stream) = handle
                && let Some(owner) = of_stream.get_mut(stream)
            {
                owner.get_or_insert(of_task[task]);
            }
        }
        Processes {
            of_stream: of_stream.iter().map(|it| it.unwrap_or(0)).collect(),
            all,
            of_task,
        }
    }

    /// Whether it has several processes, which take turns on the GPU.
    pub fn is_time_sliced(&self) -> bool {
        self.host.sharing == Sharing::TimeSlicing && self.processes().all.len() > 1
    }

    /// A stream or an event that tasks of two processes use, and those tasks.
    pub(super) fn shared_between_processes(&self) -> Option<(Handle, [usize; 2])> {
        let mut users = BTreeMap::new();
        self.handles().find_map(|(task, handle)| {
            let first = *users.entry(handle).or_insert(task);
            (self.tasks[first].process != self.tasks[task].process)
                .then_some((handle, [first, task]))
        })
    }

    /// Each use of a stream or an event, with its task.
    fn handles(&self) -> impl Iterator<Item = (usize, Handle)> {
        let used = |step: &Step| match *step {
            Step::Sync(stream) => [Some(Handle::Stream(stream)), None],
            Step::SyncEvent(event) => [Some(Handle::Event(event)), None],
            Step::Record { event, stream } | Step::Wait { event, stream } => {
                [Handle::Stream(stream), Handle::Event(event)].map(Some)
            }
            _ => [step.operation().map(|it| Handle::Stream(it.1)), None],
        };
        self.tasks
            .iter()
            .enumerate()
            .flat_map(move |(index, task)| {
                let handles = walk::written(&task.steps).flat_map(move |it| used(it.step));
                handles.flatten().map(move |handle| (index, handle))
            })
    }
}
