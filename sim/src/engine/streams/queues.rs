//! **Rule: streams share hardware queues, and an operation that must wait holds up all behind it.**
//!
//! A stream keeps its queue while it has work there. An idle one takes a queue in which nothing
//! waits, or else the one that was given work longest ago, whatever its priority or partition. A
//! call blocks while its queue is full. Where several queues wait, the front end takes turns
//! between them, and every start comes later. Under MPS, all clients' queues count.
//! Recordings: `queues-*`, `launch-queue-depth`.
//!
//! An event's record, and a wait for it, hold up nothing by themselves; only the work behind them
//! does. But a record that notes the time waits in the queue. Recordings: `queue-*`.
//!
//! The driver doesn't promise this assignment; another version may differ. Copies have queues of
//! their own, which are taken never to fill or to be shared.

use std::collections::{BTreeSet, VecDeque};

use crate::engine::world::{Op, OpId, Timer, Trail, World};
use crate::{Obstacle, Part, Scenario, SharedQueue, Time};

#[derive(Default)]
struct Queue {
    /// The operations that the GPU has not taken yet.
    waiting: VecDeque<OpId>,
    /// Those, and the ones taken that have not ended.
    outstanding: u32,
    /// The count of operations in all queues when it was last given one.
    last_used: u64,
    /// What it last gave to the GPU.
    last: Option<(Obstacle, Trail)>,
    blocked_threads: VecDeque<usize>,
    /// How long ready work stood behind another stream's.
    delay: Time,
    /// The streams on either side of such a delay.
    sharing: BTreeSet<usize>,
}

pub(in crate::engine) struct Queues {
    all: Vec<Queue>,
    /// Each stream's last queue, and its operations there that have not ended.
    of_streams: Vec<Option<(usize, u32)>>,
    pushed: u64,
    /// How many of them hold an operation that the GPU has not taken.
    in_use: u64,
}

impl Queues {
    pub(in crate::engine) fn new(scenario: &Scenario) -> Self {
        let all = (0..scenario.host.connections)
            .map(|_| Queue::default())
            .collect();
        Self {
            all,
            of_streams: vec![None; scenario.streams.len()],
            pushed: 0,
            in_use: 0,
        }
    }

    /// The queue that a stream's next operation goes to.
    pub(in crate::engine) fn of_stream(&self, stream: usize) -> usize {
        let rank = |queue: &Queue| (!queue.waiting.is_empty(), queue.last_used);
        match self.of_streams[stream] {
            Some((own, unfinished)) if unfinished > 0 || self.all[own].waiting.is_empty() => own,
            _ => (0..self.all.len())
                .min_by_key(|&it| rank(&self.all[it]))
                .unwrap_or(0),
        }
    }

    /// What an operation of this queue loses to the front end's turns; `waited` if it had to wait.
    pub(in crate::engine) fn turns(
        &self,
        queue: Option<usize>,
        waited: bool,
        world: &World,
    ) -> Time {
        let Some(queue) = queue else {
            return Time::ZERO;
        };
        let in_use = match world.takes_turns {
            true => self.in_use,
            false => world.queues_in_use,
        };
        let costs = &world.device.dispatch;
        match in_use - u64::from(!self.all[queue].waiting.is_empty()) {
            0 | 1 => Time::ZERO,
            others => costs.queue_turn * others + costs.queue_switch * u64::from(waited),
        }
    }

    /// Whether a call must block; if so, the thread goes on when an operation leaves the queue.
    pub(in crate::engine) fn blocks(&mut self, task: usize, queue: usize, depth: u32) -> bool {
        let queue = &mut self.all[queue];
        let full = queue.outstanding >= depth;
        if full {
            queue.blocked_threads.push_back(task);
        }
        full
    }

    /// Whether nothing stands before an operation in its queue.
    pub(in crate::engine) fn is_first(&self, op: &Op, id: OpId) -> bool {
        op.queue
            .is_none_or(|queue| self.all[queue].waiting.front() == Some(&id))
    }

    pub(in crate::engine) fn push(
        &mut self,
        world: &mut World,
        queue: usize,
        stream: usize,
        id: OpId,
    ) {
        let unfinished = self.of_streams[stream].map_or(0, |(_, count)| count);
        self.of_streams[stream] = Some((queue, unfinished + 1));
        self.pushed += 1;
        self.all[queue].last_used = self.pushed;
        let is_new = u64::from(self.all[queue].waiting.is_empty());
        self.in_use += is_new;
        world.queues_in_use += is_new;
        self.all[queue].waiting.push_back(id);
        self.all[queue].outstanding += 1;
    }

    pub(in crate::engine) fn shared(&self) -> Vec<SharedQueue> {
        let delayed = self.all.iter().filter(|queue| queue.delay > Time::ZERO);
        delayed
            .map(|queue| SharedQueue {
                streams: queue.sharing.iter().copied().collect(),
                delay: queue.delay,
            })
            .collect()
    }

    /// Takes the operation at the head of a queue, if that is ready.
    pub(in crate::engine) fn take_ready(
        &mut self,
        world: &mut World,
        index: usize,
    ) -> Option<OpId> {
        let queue = &mut self.all[index];
        let id = queue.waiting.pop_front_if(|id| world.ops[*id].ready)?;
        let op = &mut world.ops[id];
        let ahead = queue.last.replace((op.obstacle(), op.follows));
        if let Some((ahead, follows)) =
            ahead.filter(|it| it.0.stream != op.stream && world.now > op.path.until())
        {
            queue.delay += world.now - op.path.until();
            queue.sharing.extend([ahead.stream, op.stream]);
            // Only the stream that is ahead shares the queue.
            let root = follows.longest_since(op.path.until());
            let root = root.filter(|it| it.stream == ahead.stream).unwrap_or(ahead);
            op.path.wait(Part::HardwareQueue, root, None, world.now);
        }
        self.in_use -= u64::from(queue.waiting.is_empty());
        world.queues_in_use -= u64::from(queue.waiting.is_empty());
        Some(id)
    }

    pub(super) fn leave(&mut self, world: &mut World, index: usize, stream: usize) {
        if let Some((_, unfinished)) = &mut self.of_streams[stream] {
            *unfinished -= 1;
        }
        let queue = &mut self.all[index];
        queue.outstanding -= 1;
        // A thread that goes on may take another queue, so the last operation to leave wakes all.
        let blocked = queue.blocked_threads.len();
        let woken = if queue.outstanding == 0 {
            blocked
        } else {
            blocked.min(1)
        };
        for task in queue.blocked_threads.drain(..woken) {
            world.timers.set(world.now, Timer::Thread(task));
        }
    }
}
