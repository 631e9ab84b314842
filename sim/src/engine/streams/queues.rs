//! **Rule: streams share hardware queues, and an operation that must wait holds up all behind it.**
//!
//! Streams take the queues in turn as they are created, whatever their priority. A call blocks
//! while its queue is full. Recordings: `queues-*`, `launch-queue-depth`.
//!
//! The driver doesn't promise this assignment; another version may differ. Copies have queues of
//! their own, which are taken never to fill or to be shared.

use std::collections::VecDeque;

use crate::engine::Engine;
use crate::engine::blocks::Scheduler;
use crate::engine::operations::{Action, OpId};
use crate::engine::timers::Timer;
use crate::{Obstacle, Part, Scenario, SharedQueue, Time};

#[derive(Default)]
struct Queue {
    /// The operations that the GPU has not taken yet.
    waiting: VecDeque<OpId>,
    /// Those, and the ones taken that have not ended.
    outstanding: u32,
    /// The graph whose nodes it is running.
    graph: Option<OpId>,
    /// What it last gave to the GPU.
    last: Option<Obstacle>,
    blocked_threads: VecDeque<usize>,
    /// How long ready work stood behind another stream's.
    delay: Time,
}

pub(in crate::engine) struct Queues {
    all: Vec<Queue>,
    of_stream: Vec<usize>,
}

impl Queues {
    pub(in crate::engine) fn new(scenario: &Scenario) -> Self {
        let count = scenario.host.connections as usize;
        // Each context has queues of its own.
        let mut created = vec![0; scenario.partitions.len() + 1];
        let of_stream = scenario.streams.iter().map(|stream| {
            let context = stream.partition.map_or(0, |partition| partition + 1);
            created[context] += 1;
            context * count + (created[context] - 1) % count
        });
        let of_stream = of_stream.collect();
        Self {
            all: (0..created.len() * count)
                .map(|_| Queue::default())
                .collect(),
            of_stream,
        }
    }

    pub(in crate::engine) fn of_stream(&self, stream: usize) -> usize {
        self.of_stream[stream]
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

    pub(in crate::engine) fn push(&mut self, queue: usize, id: OpId) {
        self.all[queue].waiting.push_back(id);
        self.all[queue].outstanding += 1;
    }

    pub(in crate::engine) fn shared(&self) -> Vec<SharedQueue> {
        let delayed = self
            .all
            .iter()
            .enumerate()
            .filter(|(_, queue)| queue.delay > Time::ZERO);
        let streams = |index| {
            (0..self.of_stream.len())
                .filter(|&stream| self.of_stream[stream] == index)
                .collect()
        };
        delayed
            .map(|(index, queue)| SharedQueue {
                streams: streams(index),
                delay: queue.delay,
            })
            .collect()
    }
}

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    pub(in crate::engine) fn become_ready(&mut self, id: OpId) {
        let op = &mut self.ops[id];
        op.ready = true;
        op.path.spend(Part::Launch, self.now);
        match op.queue {
            Some(queue) if !matches!(op.action, Action::Join) => self.drain(queue),
            _ => self.start(id),
        }
    }

    /// Gives the GPU the ready operations at the head of a queue.
    fn drain(&mut self, index: usize) {
        while let queue = &mut self.queues.all[index]
            && queue.graph.is_none()
            && let Some(id) = queue.waiting.pop_front_if(|id| self.ops[*id].ready)
        {
            let op = &mut self.ops[id];
            if let Some(ahead) = queue
                .last
                .replace(op.obstacle())
                .filter(|ahead| ahead.stream != op.stream)
            {
                queue.delay += self.now - op.path.until();
                op.path.wait(Part::HardwareQueue, ahead, None, self.now);
            }
            if matches!(op.action, Action::Graph(_)) {
                queue.graph = Some(id);
            }
            self.start(id);
        }
    }

    pub(super) fn leave_queue(&mut self, index: usize, ended: OpId) {
        let queue = &mut self.queues.all[index];
        queue.outstanding -= 1;
        if let Some(task) = queue.blocked_threads.pop_front() {
            self.timers.set(self.now, Timer::Thread(task));
        }
        if queue.graph.take_if(|graph| *graph == ended).is_some() {
            self.drain(index);
        }
    }
}
