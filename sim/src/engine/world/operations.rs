//! The operations that threads have issued and the GPU has not finished.

use std::ops::{Index, IndexMut};

use super::path::Path;
use super::trail::Trail;
use crate::{CopyCosts, Obstacle, OperationKind, Part, Resource, Step, Time, Transfer};

/// Names an operation, and can tell when it has ended even after its slot was reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) struct OpId {
    slot: u32,
    generation: u32,
}

/// What an operation has the GPU do.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) enum Action<'a> {
    /// Runs a kernel of the scenario's, or one of the driver's.
    Kernel {
        kernel: usize,
        dependent: bool,
    },
    Copy(Transfer),
    /// A memset that is too small to need an SM.
    Fill,
    /// Nothing: an event's record or a wait for one.
    Mark,
    Graph {
        steps: &'a [Step],
        node_priority: bool,
    },
    /// Nothing: a graph whose nodes have been issued, and which ends with the last of them.
    Join,
}

/// Who waits for an operation.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) enum Waiter {
    Op(OpId),
    Thread(usize),
    /// A dependent launch, which may go ahead once every block of this one is placed.
    Dependent(OpId),
}

pub(in crate::engine) struct Op<'a> {
    pub(in crate::engine) action: Action<'a>,
    pub(in crate::engine) kind: OperationKind,
    pub(in crate::engine) task: usize,
    /// The stream that its step names.
    pub(in crate::engine) stream: usize,
    /// The stream that gives it its priority and partition: for most nodes, their graph's.
    pub(in crate::engine) home: usize,
    pub(in crate::engine) in_graph: bool,
    /// Whether it has the default priority instead of its home's.
    pub(in crate::engine) lacks_priority: bool,
    /// Its hardware queue. Copies, a graph's nodes and most events have none.
    pub(in crate::engine) queue: Option<usize>,
    /// When its call returned, or its graph's.
    pub(in crate::engine) issued: Time,
    /// How many things it still waits for. Once none, it is ready at its path's end.
    pub(in crate::engine) blockers: u32,
    pub(in crate::engine) ready: bool,
    /// For a dependent launch: whether its predecessor still runs.
    pub(in crate::engine) parked: bool,
    /// Its number in the block scheduler, and whether all its blocks are placed.
    pub(in crate::engine) launch: Option<usize>,
    pub(in crate::engine) placed: bool,
    pub(in crate::engine) record: Option<usize>,
    pub(in crate::engine) path: Path,
    /// What it waited for longest, and the work before that.
    pub(in crate::engine) follows: Trail,
    /// The seed of its blocks' draws.
    pub(in crate::engine) seed: u64,
}

impl Op<'_> {
    /// Whether its call hands the GPU a command that is no kernel. A plain event's hands it nothing.
    pub(in crate::engine) fn is_small_command(&self) -> bool {
        match self.action {
            Action::Copy(_) | Action::Fill => true,
            Action::Mark => self.queue.is_some(),
            _ => false,
        }
    }

    /// The copy engine that it needs, if any.
    pub(in crate::engine) fn engine(&self, costs: &CopyCosts) -> Option<usize> {
        match self.action {
            Action::Copy(copy) => costs.engine_of(&copy),
            _ => None,
        }
    }

    /// How it is named to those whom it holds up. An event stands for the work before it.
    pub(in crate::engine) fn obstacle(&self) -> Obstacle {
        if let (Action::Mark | Action::Join, Some(earlier)) = (self.action, self.follows.last()) {
            return earlier;
        }
        let kernel = match self.kind {
            OperationKind::Kernel(kernel) | OperationKind::DependentKernel(kernel) => Some(kernel),
            _ => None,
        };
        Obstacle {
            stream: self.home,
            kernel,
        }
    }

    /// What it followed and itself, up to `now`.
    fn trail(&self, now: Time) -> Trail {
        self.follows.then(self.obstacle(), self.issued, now)
    }

    /// What a wait for it, from `since` to `now`, was mostly a wait for.
    pub(in crate::engine) fn root(&self, since: Time, now: Time) -> Obstacle {
        self.root_in(self.trail(now), since)
    }

    fn root_in(&self, trail: Trail, since: Time) -> Obstacle {
        trail.longest_since(since).unwrap_or(self.obstacle())
    }
}

struct Slot<'a> {
    op: Op<'a>,
    generation: u32,
    waiters: Vec<Waiter>,
}

#[derive(Default)]
pub(in crate::engine) struct Operations<'a> {
    slots: Vec<Slot<'a>>,
    free: Vec<u32>,
}

impl<'a> Operations<'a> {
    pub(in crate::engine) fn insert(&mut self, op: Op<'a>) -> OpId {
        let Some(slot) = self.free.pop() else {
            self.slots.push(Slot {
                op,
                generation: 0,
                waiters: Vec::new(),
            });
            return OpId {
                slot: self.slots.len() as u32 - 1,
                generation: 0,
            };
        };
        self.slots[slot as usize].op = op;
        OpId {
            slot,
            generation: self.slots[slot as usize].generation,
        }
    }

    /// The operation, if there is one and it has not ended.
    pub(in crate::engine) fn unfinished(&self, id: Option<OpId>) -> Option<OpId> {
        id.filter(|id| self.slots[id.slot as usize].generation == id.generation)
    }

    pub(in crate::engine) fn waiters(&mut self, id: OpId) -> &mut Vec<Waiter> {
        &mut self.slots[id.slot as usize].waiters
    }

    /// Has `id` wait for `earlier`, unless that has ended.
    pub(in crate::engine) fn order(&mut self, earlier: Option<OpId>, id: OpId) {
        if let Some(earlier) = self.unfinished(earlier) {
            self.waiters(earlier).push(Waiter::Op(id));
            self[id].blockers += 1;
        }
    }

    /// Hands an ended operation's path to one that waited for it, if that then is what it waited
    /// for longest. Another task's work is not on the job's own path, but in its way, and so is any
    /// that only the legacy default stream puts first.
    pub(in crate::engine) fn hand_on(&mut self, ended: OpId, to: OpId, now: Time) {
        let Op {
            task,
            stream,
            in_graph,
            path,
            ..
        } = self[ended];
        let trail = self[ended].trail(now);
        let waiter = &mut self[to];
        let is_implied =
            stream != waiter.stream && !in_graph && !matches!(waiter.kind, OperationKind::Wait(_));
        waiter.follows = trail;
        if waiter.task == task && !is_implied {
            waiter.path = path;
            return;
        }
        let obstacle = self[ended].root_in(trail, self[to].path.until());
        let waiter = &mut self[to];
        if is_implied {
            let reason = Some(Resource::DefaultStream);
            waiter.path.wait(Part::BehindKernel, obstacle, reason, now);
        } else {
            let reason = (stream != waiter.stream && !in_graph).then_some(Resource::Event);
            waiter
                .path
                .follow(&path, (obstacle, reason), waiter.home, now);
        }
    }

    pub(in crate::engine) fn remove(&mut self, id: OpId) {
        let slot = &mut self.slots[id.slot as usize];
        slot.generation = slot.generation.wrapping_add(1);
        slot.waiters.clear();
        self.free.push(id.slot);
    }
}

impl<'a> Index<OpId> for Operations<'a> {
    type Output = Op<'a>;
    fn index(&self, id: OpId) -> &Op<'a> {
        &self.slots[id.slot as usize].op
    }
}

impl IndexMut<OpId> for Operations<'_> {
    fn index_mut(&mut self, id: OpId) -> &mut Self::Output {
        &mut self.slots[id.slot as usize].op
    }
}
