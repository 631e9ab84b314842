//! Where a graph's kernels write their records.
//!
//! A replay cannot be told where to write. So each kernel node has a row of records, and its blocks
//! find their replay's place in that row by counting themselves.

use smsched_kernels::Arguments;
use smsched_sim::{OperationKind, Step};

use crate::driver::DeviceMemory;
use crate::error::Result;
use crate::plan::{Capacity, Form};
use crate::session::stage::{Launch, Stage};

pub(crate) struct Node {
    pub(crate) kind: OperationKind,
    pub(crate) stream: usize,
    /// 0 for a node that is no kernel.
    pub(crate) grid: u32,
    /// Its first word: tickets, then tallies, then blocks.
    word: u64,
}

/// Where a graph's nodes write.
pub(crate) struct Rows {
    pub(crate) nodes: Vec<Node>,
    tally_replays: u32,
    block_replays: u32,
    memory: DeviceMemory,
}

/// The replays of one graph that are to be recorded, and the words that they may take.
pub(crate) struct Wanted<'a> {
    pub(crate) room: &'a Capacity,
    pub(crate) per_job: u64,
    pub(crate) words: u64,
}

impl Rows {
    pub(super) fn new(stage: &Stage, steps: &[&Step], wanted: &Wanted) -> Result<Self> {
        let grid = |step| Launch::of(step).map_or(0, |at| stage.kernels[at.kernel].shape.grid);
        let replays = |form: Form, jobs: u64| {
            let each: u64 = steps.iter().map(|step| form.words(grid(step))).sum();
            let fitting = wanted.words / 2 / each.max(1);
            jobs.saturating_mul(wanted.per_job).min(fitting) as u32
        };
        let mut rows = Self {
            nodes: Vec::new(),
            tally_replays: replays(Form::Tally, wanted.room.tallied_jobs),
            block_replays: replays(Form::Blocks, wanted.room.block_jobs),
            memory: DeviceMemory::zeroed(0)?,
        };
        let mut word = 0;
        for step in steps {
            let Some((kind, stream)) = step.operation() else {
                continue;
            };
            let grid = grid(step);
            let node = Node {
                kind,
                stream,
                grid,
                word,
            };
            word = rows.row(&node, Form::Blocks)
                + u64::from(rows.block_replays) * Form::Blocks.words(grid);
            rows.nodes.push(node);
        }
        rows.memory = DeviceMemory::zeroed(word * 8)?;
        Ok(rows)
    }

    /// The first word of a node's records in this form.
    fn row(&self, node: &Node, form: Form) -> u64 {
        let tallies_before = match form {
            Form::Tally => 1,
            Form::Blocks => 1 + u64::from(self.tally_replays),
        };
        node.word + tallies_before * Form::Tally.words(node.grid)
    }

    /// The form in which the GPU records this replay, if it does.
    pub(crate) fn form_of(&self, replay: u64) -> Option<Form> {
        if replay < self.block_replays.into() {
            Some(Form::Blocks)
        } else {
            (replay < self.tally_replays.into()).then_some(Form::Tally)
        }
    }

    /// A node's records in this form, of the first `replays`.
    pub(crate) fn read(&self, node: &Node, form: Form, replays: u32) -> Result<Vec<u64>> {
        let replays = replays.min(match form {
            Form::Tally => self.tally_replays,
            Form::Blocks => self.block_replays,
        });
        let words = u64::from(replays) * form.words(node.grid);
        self.memory.read(self.row(node, form), words)
    }

    /// Forgets the replays so far. The graph must be idle.
    pub(crate) fn clear(&self) -> Result {
        self.memory.clear()
    }

    /// Tells a kernel node where to write.
    pub(super) fn direct(&self, node: &Node, arguments: &mut Arguments) {
        arguments.flags |= Arguments::IN_GRAPH;
        let draws = arguments.time_spread > 0 || arguments.table_length > 0;
        if draws || self.form_of(0).is_some() {
            arguments.tickets = self.memory.address(node.word);
        }
        for (form, replays) in [
            (Form::Tally, self.tally_replays),
            (Form::Blocks, self.block_replays),
        ] {
            form.request(
                arguments,
                self.memory.address(self.row(node, form)),
                replays,
            );
        }
    }
}
