//! The observer that builds the [`Run`], and keeps no more than was asked for.

use crate::{Block, Detail, Job, Operation, Origin, Run, Time};

pub(in crate::engine) struct Recorder {
    detail: Detail,
    run: Run,
    /// For each process that has had to wait for a turn: the times on its own clock at which it went
    /// on, and by how much that clock was then behind.
    lags: Vec<Vec<(Time, Time)>>,
    /// The process whose turn it is.
    process: usize,
}

impl Recorder {
    pub(in crate::engine) fn new(origin: Origin, detail: &Detail) -> Self {
        Self {
            detail: detail.clone(),
            run: Run::new(origin),
            lags: Vec::new(),
            process: 0,
        }
    }

    pub(in crate::engine) fn job(&mut self, job: Job) {
        self.run.jobs.push(job);
    }

    /// Records an operation if it is called early enough, and gives its index.
    pub(in crate::engine) fn operation(&mut self, operation: Operation) -> Option<usize> {
        (operation.called < self.detail.operations_until).then(|| {
            self.run.operations.push(operation);
            self.run.operations.len() - 1
        })
    }

    pub(in crate::engine) fn recorded(&mut self, index: usize) -> &mut Operation {
        &mut self.run.operations[index]
    }

    pub(in crate::engine) fn wants_blocks_of(&self, operation: usize) -> bool {
        self.run.operations[operation].called < self.detail.blocks_until
    }

    /// Takes note that a process goes on at `own` on its clock, which is `lag` behind.
    pub(in crate::engine) fn begin_turn(&mut self, process: usize, own: Time, lag: Time) {
        self.process = process;
        if self.detail.operations_until > Time::ZERO {
            (self.lags).resize(self.lags.len().max(process + 1), Vec::new());
            self.lags[process].push((own, lag));
        }
    }

    /// When the clock of the process whose turn it is showed this time.
    pub(in crate::engine) fn when(&self, own: Time) -> Time {
        let lags = self.lags.get(self.process).map_or(&[][..], Vec::as_slice);
        let earlier = &lags[..lags.partition_point(|&(from, _)| from < own)];
        own + earlier.last().map_or(Time::ZERO, |&(_, lag)| lag)
    }

    /// Records the blocks of another recorder, whose time zero is `from`.
    pub(in crate::engine) fn take_blocks(&mut self, other: Self, from: Time) {
        for mut block in other.run.blocks {
            (block.start, block.end) = (from + block.start, from + block.end);
            self.blocks(block, 1);
        }
    }

    pub(in crate::engine) fn blocks(&mut self, mut block: Block, count: usize) {
        (block.start, block.end) = (self.when(block.start), self.when(block.end));
        let (from, to, most) =
            self.detail
                .block_window
                .unwrap_or((Time::ZERO, Time::MAX, usize::MAX));
        if block.end >= from && block.start < to {
            let count = count.min(most - self.run.blocks.len());
            self.run.blocks.extend(std::iter::repeat_n(block, count));
        }
    }

    pub(in crate::engine) fn count_blocks(&mut self, blocks: u32) {
        self.run.blocks_run += u64::from(blocks);
    }

    /// Puts everything in the order that [`Run`] states.
    pub(in crate::engine) fn finish(self) -> Run {
        let mut run = self.run;
        run.sort_by_task();
        run.blocks
            .sort_unstable_by_key(|block| (block.operation, block.start, block.sm, block.end));
        for launch in run.blocks.chunk_by_mut(|a, b| a.operation == b.operation) {
            for (index, block) in (0..).zip(launch) {
                block.index = index;
            }
        }
        run
    }
}
