//! **Rule: a graph is one call and one entry in its queue, and its kernels follow each other closely.**
//!
//! Each of them still waits for room like any other kernel, with the priority of the graph's stream
//! unless the graph keeps those of its nodes. Recordings: `graph-*`.
//!
//! A running graph holds up no other stream of its hardware queue.

use rand::{RngCore, SeedableRng};

use crate::engine::blocks::Scheduler;
use crate::engine::operations::{Action, Op, OpId};
use crate::engine::{Engine, Random};
use crate::walk;
use crate::{Operation, Step};

impl<'a, S: Scheduler<'a>> Engine<'a, S> {
    /// Issues a graph's nodes, and has the graph end with the last of them.
    pub(super) fn start_graph(&mut self, graph: OpId, steps: &'a [Step], node_priority: bool) {
        self.ops[graph].action = Action::Join;
        let Op {
            task,
            home,
            path,
            record,
            seed,
            ..
        } = self.ops[graph];
        let call = record.map(|record| *self.out.recorder.recorded(record));
        let mut branches = Vec::new();
        let mut seeds = Random::seed_from_u64(seed);
        for step in walk::unrolled(steps) {
            let Some(mut node) = self.operation_for(step, task, &path) else {
                continue;
            };
            (node.in_graph, node.queue, node.seed) = (true, None, seeds.next_u64());
            if !node_priority {
                node.home = home;
            }
            node.record = call.and_then(|call| {
                let (kind, stream) = (node.kind, node.stream);
                self.out.recorder.operation(Operation {
                    kind,
                    stream,
                    graph: record,
                    ..call
                })
            });
            if self
                .ops
                .unfinished(self.graph_latest.of_stream[node.stream])
                .is_none()
            {
                branches.push(node.stream);
            }
            let node = self.ops.insert(node);
            self.append(node);
        }
        for branch in branches {
            let last = self.graph_latest.of_stream[branch].take();
            self.ops.order(last, graph);
        }
        self.set_ready_timer(graph);
    }
}
