//! **Rule: a graph is one call and one entry in its queue, and its kernels follow each other closely.**
//!
//! Each of them still waits for room like any other kernel, with the priority of the graph's stream
//! unless the graph keeps those of its nodes. Only kernel nodes have one, so the driver's kernels for
//! copies and memsets then run at the default priority. Recordings: `graph-*`.
//!
//! A running graph holds up no other stream of its hardware queue.

use rand::{RngCore, SeedableRng};

use super::Streams;
use super::order::set_ready_timer;
use crate::engine::world::{Action, Op, OpId, Random, World};
use crate::walk;
use crate::{Operation, Step};

impl<'a> Streams<'a> {
    /// Issues a graph's nodes, and has the graph end with the last of them.
    pub(in crate::engine) fn start_graph(
        &mut self,
        world: &mut World<'a>,
        graph: OpId,
        steps: &'a [Step],
        node_priority: bool,
    ) {
        world.ops[graph].action = Action::Join;
        let Op {
            task,
            home,
            issued,
            path,
            record,
            seed,
            ..
        } = world.ops[graph];
        let call = record.map(|record| *world.out.recorder.recorded(record));
        let mut branches = Vec::new();
        let mut seeds = Random::seed_from_u64(seed);
        for step in walk::unrolled(steps) {
            let Some(mut node) = self.operation_for(world, step, task, &path) else {
                continue;
            };
            (node.in_graph, node.queue, node.seed) = (true, None, seeds.next_u64());
            node.issued = issued;
            match node_priority {
                true => node.lacks_priority = step.launch().is_none(),
                false => node.home = home,
            }
            node.record = call.and_then(|call| {
                let (kind, stream) = (node.kind, node.stream);
                world.out.recorder.operation(Operation {
                    kind,
                    stream,
                    graph: record,
                    ..call
                })
            });
            if world
                .ops
                .unfinished(self.graph_latest.of_stream[node.stream])
                .is_none()
            {
                branches.push(node.stream);
            }
            let node = world.ops.insert(node);
            self.append(world, node);
        }
        for branch in branches {
            let last = self.graph_latest.of_stream[branch].take();
            world.ops.order(last, graph);
        }
        set_ready_timer(world, graph);
    }
}
