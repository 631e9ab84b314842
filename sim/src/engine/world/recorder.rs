//! The observer that builds the [`Run`], and keeps no more than was asked for.

use crate::{Block, Detail, Job, Operation, Origin, Run, Time};

pub(in crate::engine) struct Recorder {
    detail: Detail,
    run: Run,
}

impl Recorder {
    pub(in crate::engine) fn new(origin: Origin, detail: &Detail) -> Self {
        Self {
            detail: detail.clone(),
            run: Run::new(origin),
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

    pub(in crate::engine) fn blocks(&mut self, block: Block, count: usize) {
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
        run.jobs.sort_by_key(|job| job.task);
        let mut order: Vec<usize> = (0..run.operations.len()).collect();
        order.sort_by_key(|&index| {
            let operation = &run.operations[index];
            (operation.task, operation.graph.unwrap_or(index))
        });
        let mut place = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            place[old] = new;
        }
        run.operations = order.iter().map(|&old| run.operations[old]).collect();
        for operation in &mut run.operations {
            operation.graph = operation.graph.map(|graph| place[graph]);
        }
        for block in &mut run.blocks {
            block.operation = place[block.operation];
        }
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
