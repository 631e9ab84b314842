//! Reads one run from its files.

use std::collections::HashMap;

use smsched_sim::{Block, Job, Operation, OperationKind, Run, Scenario, Time};

use super::folder::Folder;
use super::names::Names;
use super::origin::OriginFile;
use super::table::{Row, Table};
use super::{Layout, columns, layout};
use crate::{Error, steps};

pub(super) fn run(folder: &Folder, layout: &Layout, scenario: &Scenario) -> Result<Run, Error> {
    let origin = match folder.read(&layout.file(layout::ORIGIN))? {
        Some((path, text)) => OriginFile::parse(&text).map_err(|why| Error::in_file(&path, why))?,
        None => OriginFile::default(),
    };
    let reader = Reader {
        folder,
        layout,
        tasks: Names::new(scenario.tasks.iter().map(|task| &task.name)),
        streams: Names::new(scenario.streams.iter().map(|stream| &stream.name)),
        kernels: Names::new(scenario.kernels.iter().map(|kernel| &kernel.name)),
        events: Names::new(scenario.events.iter()),
    };
    let mut run = origin.empty_run();
    run.jobs = reader.jobs(origin.rows.jobs)?;
    let entries = reader.entries(&origin)?;
    run.operations = reader.linked(&entries)?;
    run.blocks = reader.blocks(origin.rows.blocks, &entries)?;
    run.blocks_run = (origin.blocks_run).unwrap_or_else(|| steps::blocks_due(scenario, &run));
    Ok(run)
}

/// An operation, with the numbers by which the files refer to it and to its graph.
struct Entry {
    operation: Operation,
    number: usize,
    launch: Option<usize>,
    graph: Option<usize>,
}

struct Reader<'a> {
    folder: &'a Folder,
    layout: &'a Layout,
    tasks: Names<'a>,
    streams: Names<'a>,
    kernels: Names<'a>,
    events: Names<'a>,
}

impl Reader<'_> {
    /// The rows of one part. It has none where its file is missing, or is left from an earlier run.
    fn rows<T>(
        &self,
        part: &str,
        columns: &[&str],
        written: Option<usize>,
        read: impl FnMut(&Row) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        if written == Some(0) {
            return Ok(Vec::new());
        }
        let Some((path, text)) = self.folder.read(&self.layout.file(part))? else {
            return Ok(Vec::new());
        };
        let table = Table::new(path, text);
        let rows = table.rows(columns, read)?;
        match written {
            Some(written) if written != rows.len() => Err(table.error(format!(
                "it has {} rows, and was written with {written}. Restore it, or if the change \
                 is meant, correct [rows] in {}",
                rows.len(),
                self.layout.file(layout::ORIGIN)
            ))),
            _ => Ok(rows),
        }
    }

    fn error(&self, part: &str, problem: impl std::fmt::Display) -> Error {
        Error::in_file(&self.folder.path.join(self.layout.file(part)), problem)
    }

    fn jobs(&self, written: Option<usize>) -> Result<Vec<Job>, Error> {
        let mut jobs = self.rows(layout::JOBS, &columns::JOBS, written, |row| {
            let (task, release) = (row.name("task", &self.tasks)?, row.time("release_ns")?);
            if row.flag("dropped")? {
                return Ok(Job::dropped(task, release));
            }
            let latency =
                u64::try_from(row.nanos("end_ns")? - row.nanos("release_ns")?).map_err(|_| {
                    row.error("the job ends before its release. Check the columns' names")
                })?;
            let end = release + Time::from_nanos(latency);
            Ok(Job::new(task, release, row.time("begin_ns")?, end))
        })?;
        // Jitter can release a job before the one that it follows. One that was dropped has no begin.
        let any_dropped = jobs.iter().any(|job| job.dropped);
        let begin = |job: &Job| Some(job.begin).filter(|_| !any_dropped);
        jobs.sort_by_key(|job| (job.task, begin(job), job.release));
        Ok(jobs)
    }

    /// Launches and other operations together, by task and then in call order.
    fn entries(&self, origin: &OriginFile) -> Result<Vec<Entry>, Error> {
        let (launches, others) = (origin.rows.launches, origin.rows.operations);
        let mut entries = self.rows(layout::LAUNCHES, &columns::LAUNCHES, launches, |row| {
            self.launch(row)
        })?;
        entries.extend(
            self.rows(layout::OPERATIONS, &columns::OPERATIONS, others, |row| {
                self.other(row)
            })?,
        );
        entries.sort_by_key(|entry| (entry.operation.task, entry.number));
        Ok(entries)
    }

    fn launch(&self, row: &Row) -> Result<Entry, Error> {
        let kernel = row.name("kernel", &self.kernels)?;
        let kind = match row.flag("dependent")? {
            true => OperationKind::DependentKernel(kernel),
            false => OperationKind::Kernel(kernel),
        };
        let mut operation = self.operation(row, kind)?;
        operation.span = row.span("first_start_ns", "last_end_ns")?;
        operation.mean_block = row.time("mean_block_ns")?;
        let launch = row.count("launch")?;
        Ok(Entry {
            operation,
            number: row.optional_count("operation")?.unwrap_or(launch),
            launch: Some(launch),
            graph: row.optional_count("graph")?,
        })
    }

    fn other(&self, row: &Row) -> Result<Entry, Error> {
        let word = row.word("kind");
        let event = match word.as_str() {
            "record" | "wait" => row.name("event", &self.events)?,
            _ => 0,
        };
        let kinds = columns::kinds(event);
        let &(_, kind) = kinds.iter().find(|kind| kind.0 == word).ok_or_else(|| {
            let known = kinds.map(|kind| kind.0).join(", ");
            row.error(format!("`kind` must be one of {known}"))
        })?;
        let mut operation = self.operation(row, kind)?;
        operation.span = row.span("start_ns", "end_ns")?;
        Ok(Entry {
            operation,
            number: row.count("operation")?,
            launch: None,
            graph: row.optional_count("graph")?,
        })
    }

    fn operation(&self, row: &Row, kind: OperationKind) -> Result<Operation, Error> {
        let (task, stream) = (
            row.name("task", &self.tasks)?,
            row.name("stream", &self.streams)?,
        );
        let mut operation =
            Operation::new(kind, task, row.count("job")?, stream, row.time("call_ns")?);
        operation.returned = row.time("return_ns")?;
        Ok(operation)
    }

    /// The operations, with each node of a graph pointing at that graph.
    fn linked(&self, entries: &[Entry]) -> Result<Vec<Operation>, Error> {
        let mut graphs = HashMap::new();
        let link = |(index, entry): (usize, &Entry)| {
            let mut operation = entry.operation;
            if operation.kind == OperationKind::Graph {
                graphs.insert((operation.task, entry.number), index);
            } else if let Some(graph) = entry.graph {
                operation.graph = Some(*graphs.get(&(operation.task, graph)).ok_or_else(|| {
                    let problem =
                        format!("graph {graph} is missing before its nodes. Restore this file");
                    self.error(layout::OPERATIONS, problem)
                })?);
            }
            Ok(operation)
        };
        entries.iter().enumerate().map(link).collect()
    }

    fn blocks(&self, written: Option<usize>, entries: &[Entry]) -> Result<Vec<Block>, Error> {
        let mut launches = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            if let Some(launch) = entry.launch
                && launches.insert(launch, index).is_some()
            {
                let problem = format!("two rows are launch {launch}. Remove one");
                return Err(self.error(layout::LAUNCHES, problem));
            }
        }
        let mut blocks = self.rows(layout::BLOCKS, &columns::BLOCKS, written, |row| {
            let launch: usize = row.count("launch")?;
            let &operation = launches.get(&launch).ok_or_else(|| {
                let file = self.layout.file(layout::LAUNCHES);
                row.error(format!(
                    "launch {launch} is not in {file}. Both must come from one run"
                ))
            })?;
            let (start, end) = (row.time("start_ns")?, row.time("end_ns")?);
            Ok(Block::new(
                operation,
                row.count("block")?,
                row.count("sm")?,
                start,
                end,
            ))
        })?;
        blocks.sort_by_key(|block| (block.operation, block.index));
        Ok(blocks)
    }
}
