//! Issues a graph's steps to streams that are being captured.

use smsched_sim::{Step, StreamKind, SyncMode};

use super::rows::{Node, Rows};
use crate::driver::{CopyBuffers, Event, Stream};
use crate::error::{Error, Result};
use crate::session::stage::{Launch, Stage};

/// The streams and events that stand for a graph's branches while it is captured.
pub(super) struct Capture<'a> {
    stage: &'a Stage<'a>,
    rows: &'a Rows,
    /// By the index of the stream that names the branch.
    branches: Vec<(usize, Stream)>,
    /// By the index of the scenario's event, once a node has recorded it.
    events: Vec<Option<Event>>,
    junction: Event,
}

impl<'a> Capture<'a> {
    /// Each branch is like the stream `home`, or else like the one that names it.
    pub(super) fn new(stage: &'a Stage, home: Option<usize>, rows: &'a Rows) -> Result<Self> {
        let mut names: Vec<_> = rows.nodes.iter().map(|node| node.stream).collect();
        names.sort_unstable();
        names.dedup();
        let branch = |name| {
            Ok((
                name,
                stage.stream_like(home.unwrap_or(name), StreamKind::NonBlocking)?,
            ))
        };
        Ok(Self {
            stage,
            rows,
            branches: names.into_iter().map(branch).collect::<Result<_>>()?,
            events: stage.events.iter().map(|_| None).collect(),
            junction: Event::new(SyncMode::Spin, false)?,
        })
    }

    pub(super) fn fork(&self, origin: &Stream) -> Result {
        origin.record(&self.junction)?;
        self.branches
            .iter()
            .try_for_each(|(_, branch)| branch.wait(&self.junction))
    }

    pub(super) fn join(&self, origin: &Stream) -> Result {
        self.branches.iter().try_for_each(|(_, branch)| {
            branch.record(&self.junction)?;
            origin.wait(&self.junction)
        })
    }

    pub(super) fn add(
        &mut self,
        step: &Step,
        node: &Node,
        buffers: &mut CopyBuffers,
        salt: u64,
    ) -> Result {
        let at = self
            .branches
            .partition_point(|(name, _)| *name < node.stream);
        let branch = &self.branches[at].1;
        if let Some(launch) = Launch::of(step) {
            let mut arguments = self.stage.arguments(launch, salt);
            self.rows.direct(node, &mut arguments);
            let kernel = &self.stage.kernels[launch.kernel];
            return kernel.function.launch(kernel.shape, &arguments, branch);
        }
        match step {
            Step::Copy(transfer) => buffers.copy(transfer, branch),
            Step::Memset { bytes, .. } => buffers.fill(*bytes, branch),
            Step::Record { event, .. } => {
                branch.record(self.events[*event].insert(Event::new(SyncMode::Spin, false)?))
            }
            Step::Wait { event, .. } => self.events[*event]
                .iter()
                .try_for_each(|event| branch.wait(event)),
            _ => Err(Error::Unsupported(
                "a graph cannot hold another graph".into(),
            )),
        }
    }
}
