//! Joins what a thread noted and what the GPU wrote into a [`Run`].

use smsched_sim::{Operation, Run, Scenario};

use super::graph::Rows;
use super::log::{Log, Trace};
use crate::clock::ClockMap;
use crate::error::Result;
use crate::plan::Form;

/// One node's records of all the replays that were noted.
struct NodeRecords {
    tallies: Vec<u64>,
    blocks: Vec<u64>,
}

/// One launch's records.
struct Written<'a> {
    form: Form,
    words: &'a [u64],
    grid: u32,
    keep_blocks: bool,
}

/// Adds a task's jobs and their operations. Those of a job that was cut short are left out.
pub(super) fn add_task(
    run: &mut Run,
    scenario: &Scenario,
    log: &Log,
    graphs: &[Rows],
    clock: &ClockMap,
) -> Result {
    run.jobs.extend(&log.jobs);
    run.cpu_time[log.task] = log.cpu_time;
    run.blocks_run += log.blocks_run;
    run.cut_short |= log.cut_short;
    let launches = log.memory.read(0, log.words_used)?;
    let replays = (0..)
        .zip(graphs)
        .map(|(index, rows)| read_replays(log, index, rows));
    let replays = replays.collect::<Result<Vec<_>>>()?;
    for entry in log
        .entries
        .iter()
        .filter(|entry| entry.job < log.jobs.len() as u64)
    {
        let mut call = Operation::new(entry.kind, log.task, entry.job, entry.stream, entry.called);
        call.returned = entry.returned;
        match (entry.trace, call.kernel()) {
            (Trace::Launch(form, word), Some(kernel)) => {
                let written = Written {
                    form,
                    words: &launches[word as usize..],
                    grid: scenario.kernels[kernel].grid,
                    keep_blocks: form == Form::Blocks,
                };
                add_launch(run, call, &written, clock);
            }
            (
                Trace::Replay {
                    graph,
                    replay,
                    blocks,
                },
                _,
            ) => {
                let records = (&graphs[graph as usize], &*replays[graph as usize]);
                add_replay(run, call, records, replay.into(), blocks, clock);
            }
            _ => run.operations.push(call),
        }
    }
    Ok(())
}

fn read_replays(log: &Log, index: u32, rows: &Rows) -> Result<Vec<NodeRecords>> {
    let noted = log
        .entries
        .iter()
        .rev()
        .find_map(|entry| match entry.trace {
            Trace::Replay { graph, replay, .. } if graph == index => Some(replay + 1),
            _ => None,
        });
    let read = |node| {
        Ok(NodeRecords {
            tallies: rows.read(node, Form::Tally, noted.unwrap_or(0))?,
            blocks: rows.read(node, Form::Blocks, noted.unwrap_or(0))?,
        })
    };
    rows.nodes.iter().map(read).collect()
}

fn add_launch(run: &mut Run, mut launch: Operation, written: &Written, clock: &ClockMap) {
    let words = &written.words[..written.form.words(written.grid) as usize];
    let (first, last, mean) = written.form.summary(words, written.grid);
    launch.span = Some((clock.time(first), clock.time(last)));
    launch.mean_block = mean;
    if written.keep_blocks {
        let blocks = Form::blocks(words, run.operations.len(), |time| clock.time(time));
        run.blocks.extend(blocks);
    }
    run.operations.push(launch);
}

fn add_replay(
    run: &mut Run,
    call: Operation,
    (rows, records): (&Rows, &[NodeRecords]),
    replay: u64,
    keep_blocks: bool,
    clock: &ClockMap,
) {
    let graph = Some(run.operations.len());
    run.operations.push(call);
    for (node, records) in rows.nodes.iter().zip(records) {
        let mut operation = call;
        (operation.kind, operation.stream, operation.graph) = (node.kind, node.stream, graph);
        let (Some(form), Some(_)) = (rows.form_of(replay), operation.kernel()) else {
            run.operations.push(operation);
            continue;
        };
        let row = match form {
            Form::Tally => &records.tallies,
            Form::Blocks => &records.blocks,
        };
        let written = Written {
            form,
            words: &row[(replay * form.words(node.grid)) as usize..],
            grid: node.grid,
            keep_blocks,
        };
        add_launch(run, operation, &written, clock);
    }
}
