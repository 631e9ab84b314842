//! A graph step, captured once and replayed.

mod capture;
mod rows;

use rand::Rng;
use smsched_sim::{Step, StreamKind, walk};

pub(super) use rows::{Rows, Wanted};

use self::capture::Capture;
use super::Stage;
use crate::driver::{CopyBuffers, Graph};
use crate::error::{Error, Result};

const MOST_NODES: usize = 100_000;

pub(super) struct Replayer<'a> {
    pub(super) step: &'a Step,
    pub(super) graph: Graph,
    pub(super) rows: Rows,
    /// The blocks of one replay.
    pub(super) blocks: u64,
    pub(super) replays: u64,
}

impl<'a> Replayer<'a> {
    /// Captures `step`, which launches a graph of `steps` into `stream`.
    pub(super) fn new(
        stage: &Stage,
        (step, stream, steps): (&'a Step, usize, &[Step]),
        wanted: &Wanted,
        buffers: &mut CopyBuffers,
        rng: &mut impl Rng,
    ) -> Result<Self> {
        let mut steps = Vec::from_iter(walk::unrolled(steps).take(MOST_NODES + 1));
        if steps.len() > MOST_NODES {
            let problem = format!("a graph can have at most {MOST_NODES} nodes");
            return Err(Error::Unsupported(problem));
        }
        steps.retain(|step| step.operation().is_some());
        let rows = Rows::new(stage, &steps, wanted)?;
        let node_priority = matches!(step, Step::PriorityGraph { .. });
        let mut capture = Capture::new(stage, (!node_priority).then_some(stream), &rows)?;
        let origin = stage.stream_like(stream, StreamKind::NonBlocking)?;
        let graph = Graph::capture(&origin, node_priority, || {
            capture.fork(&origin)?;
            for (step, node) in steps.iter().zip(&rows.nodes) {
                capture.add(step, node, buffers, rng.random())?;
            }
            capture.join(&origin)
        })?;
        Ok(Self {
            step,
            graph,
            blocks: rows.nodes.iter().map(|node| u64::from(node.grid)).sum(),
            rows,
            replays: 0,
        })
    }
}
