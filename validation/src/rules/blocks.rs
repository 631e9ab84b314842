//! Every block runs exactly once.

use smsched_sim::{Block, Operation};

use super::Subject;
use crate::steps;

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    let run = subject.run;
    let mut blocks_of = vec![Vec::new(); run.operations.len()];
    for block in &run.blocks {
        blocks_of[block.operation].push(block);
    }
    // Blocks are recorded for all launches up to some call.
    let calls = run
        .blocks
        .iter()
        .map(|block| run.operations[block.operation].called);
    let last_recorded = calls.max().unwrap_or_default();
    for (op, blocks) in run.operations.iter().zip(&mut blocks_of) {
        if !blocks.is_empty() || op.called < last_recorded {
            blocks.sort_by_key(|block| block.index);
            check_launch(subject, op, blocks)
                .map_err(|problem| format!("{problem}, in {}", subject.describe(op)))?;
        }
    }
    let due = steps::blocks_due(subject.scenario, run);
    match run.cut_short || run.blocks_run == due {
        true => Ok(()),
        false => Err(format!(
            "{} blocks ran, and the jobs launch {due}",
            run.blocks_run
        )),
    }
}

fn check_launch(subject: &Subject, op: &Operation, blocks: &[&Block]) -> Result<(), String> {
    let grid = op
        .kernel()
        .map_or(0, |kernel| subject.scenario.kernels[kernel].grid);
    if let Some(pair) = blocks
        .windows(2)
        .find(|pair| pair[0].index == pair[1].index)
    {
        return Err(format!("block {} ran twice", pair[0].index));
    }
    if let Some(block) = blocks.last().filter(|block| block.index >= grid) {
        return Err(format!(
            "block {} lies outside the grid of {grid}",
            block.index
        ));
    }
    if blocks.len() < grid as usize && !subject.run.cut_short {
        return Err(format!("only {} of {grid} blocks ran", blocks.len()));
    }
    let outside = |block: &&&Block| {
        let (start, end) = op.span.unwrap_or((block.start, block.end));
        let in_order = [start, block.start, block.end, end];
        in_order
            .windows(2)
            .any(|pair| pair[0] > pair[1] + subject.clock)
    };
    match blocks.iter().find(outside) {
        Some(block) => Err(format!(
            "block {} ran outside its launch's span",
            block.index
        )),
        None => Ok(()),
    }
}
