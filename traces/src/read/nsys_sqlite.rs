//! The SQLite export of Nsight Systems.

mod database;
mod target;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use smsched_sim::Direction;

use crate::error::{CAPTURE_NSYS, Error, Result};
use crate::trace::{Builder, CallKind, Format, Green, Launch, Link, StreamKey, Trace, What};
use database::{Database, Row};

const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";
const MEMSETS: &str = "CUPTI_ACTIVITY_KIND_MEMSET";
const CALLS: &str = "CUPTI_ACTIVITY_KIND_RUNTIME";
const WHOLE_GRAPHS: &str = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
const PAGE_FAULTS: [&str; 2] = [
    "CUDA_UM_GPU_PAGE_FAULT_EVENTS",
    "CUDA_UM_CPU_PAGE_FAULT_EVENTS",
];
/// What `streamId` and `eventId` hold where they do not apply.
const NONE: u64 = u32::MAX as u64;
/// `srcKind` and `dstKind` of memory that is not pinned.
const PAGEABLE: Option<u32> = Some(0);

pub(super) fn read(path: &Path, progress: &dyn Fn(f64)) -> Result<Trace> {
    let database = Database::open(path)?;
    refuse_other_databases(&database)?;
    let counts = [KERNELS, COPIES, MEMSETS, CALLS].map(|table| database.count(table));
    let mut reader = Reader {
        database: &database,
        builder: Builder::new(Format::NsysSqlite),
        kernel_names: HashMap::new(),
        call_kinds: HashMap::new(),
    };
    let (total, mut done) = (counts.into_iter().sum::<Result<u64>>()?, 0_u64);
    type Add<'a> = fn(&mut Reader<'a>, &Row<'_>) -> Result<()>;
    let tables: [(&str, Add<'_>); 4] = [
        (KERNELS, Reader::kernel),
        (COPIES, Reader::copy),
        (MEMSETS, Reader::memset),
        (CALLS, Reader::call),
    ];
    for (table, add) in tables {
        database.each(table, |row| {
            done += 1;
            if done.is_multiple_of(4096) {
                progress(done as f64 / total as f64);
            }
            add(&mut reader, row)
        })?;
    }
    reader.overheads()?;
    reader.links()?;
    reader.ranges()?;
    let mut builder = reader.builder;
    target::describe(&database, &mut builder)?;
    if database.count(PAGE_FAULTS[0])? + database.count(PAGE_FAULTS[1])? > 0 {
        builder.unified_memory();
    }
    builder.finish()
}

fn refuse_other_databases(database: &Database) -> Result<()> {
    if database.has("StringTable")? {
        return Err(Error::unusable(
            "it is nvprof's own database",
            "make a CSV of it with:\n  nvprof --import-profile profile.nvvp --print-gpu-trace --csv --log-file trace.csv",
        ));
    }
    let reason = match () {
        () if database.count(KERNELS)? > 0 => return Ok(()),
        () if database.count(WHOLE_GRAPHS)? > 0 => {
            "its CUDA graphs were traced whole, so it holds no kernels"
        }
        () if database.has("StringIds")? => return Ok(()),
        () => "it is a SQLite database, but not an export of Nsight Systems with CUDA kernels",
    };
    Err(Error::unusable(reason, CAPTURE_NSYS))
}

struct Reader<'a> {
    database: &'a Database,
    builder: Builder,
    kernel_names: HashMap<i64, usize>,
    call_kinds: HashMap<i64, Option<CallKind>>,
}

impl Reader<'_> {
    fn kernel(&mut self, row: &Row<'_>) -> Result<()> {
        let id = row
            .get("demangledName")
            .map_or_else(|| row.needed("shortName"), Ok)?;
        let name = match self.kernel_names.entry(id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let name = self
                    .database
                    .string(id)?
                    .unwrap_or_else(|| format!("kernel_{id}"));
                *new.insert(self.builder.name(&name))
            }
        };
        let sides =
            |[x, y, z]: [&str; 3]| Ok::<_, Error>([row.needed(x)?, row.needed(y)?, row.needed(z)?]);
        let [fixed, dynamic] = ["staticSharedMemory", "dynamicSharedMemory"]
            .map(|column| row.get::<u32>(column).unwrap_or(0));
        let launch = Launch {
            name,
            grid: sides(["gridX", "gridY", "gridZ"])?,
            block: sides(["blockX", "blockY", "blockZ"])?,
            registers: row.needed("registersPerThread")?,
            shared_memory: fixed.saturating_add(dynamic),
            cluster: row.get("clusterX").map(|x| {
                let [y, z] = ["clusterY", "clusterZ"].map(|column| row.get(column).unwrap_or(1));
                [x, y, z].map(|side: u32| side.max(1))
            }),
            cooperative: matches!(row.get("launchType"), Some(2 | 3_u32)),
            carveout: row
                .get("sharedMemoryRequestedPercentage")
                .filter(|percent| *percent <= 100),
        };
        if let Some(id @ 1..) = row.get("greenContextId") {
            self.builder.stream(stream(row)?).green = Some(Green { id, sms: 0 });
        }
        self.activity(row, What::Kernel(launch))
    }

    fn copy(&mut self, row: &Row<'_>) -> Result<()> {
        // The numbers are those of the file's `ENUM_CUDA_MEMCPY_OPER`.
        let direction = match row.get("copyKind") {
            Some(1 | 3) => Direction::ToDevice,
            Some(2 | 4 | 9) => Direction::ToHost,
            Some(11..=13_u32) => {
                self.builder.unified_memory();
                return Ok(());
            }
            _ => Direction::OnDevice,
        };
        let pageable = direction != Direction::OnDevice
            && [row.get("srcKind"), row.get("dstKind")].contains(&PAGEABLE);
        self.activity(
            row,
            What::Copy {
                bytes: row.needed("bytes")?,
                direction,
                pageable,
                peer: row.get("copyKind") == Some(10_u32),
            },
        )
    }

    fn memset(&mut self, row: &Row<'_>) -> Result<()> {
        self.activity(
            row,
            What::Memset {
                bytes: row.needed("bytes")?,
            },
        )
    }

    fn activity(&mut self, row: &Row<'_>, what: What) -> Result<()> {
        self.builder
            .activity(row.span()?, stream(row)?, row.get("correlationId"), what)
    }

    fn call(&mut self, row: &Row<'_>) -> Result<()> {
        let id = row.needed("nameId")?;
        let kind = match self.call_kinds.entry(id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(
                self.database
                    .string(id)?
                    .as_deref()
                    .and_then(CallKind::of_function),
            ),
        };
        kind.map_or(Ok(()), |kind| {
            self.builder
                .call(row.span()?, thread(row), row.get("correlationId"), kind)
        })
    }

    fn overheads(&mut self) -> Result<()> {
        for table in ["CUPTI_ACTIVITY_KIND_OVERHEAD", "PROFILER_OVERHEAD"] {
            self.database.each(table, |row| {
                let name = row
                    .get("nameId")
                    .map(|id| self.database.string(id))
                    .transpose()?
                    .flatten();
                let kind = CallKind::of_overhead(&name.unwrap_or_default());
                kind.map_or(Ok(()), |kind| {
                    self.builder.call(row.span()?, thread(row), None, kind)
                })
            })?;
        }
        Ok(())
    }

    /// Marks have no end, and a registered string stands in another table.
    fn ranges(&mut self) -> Result<()> {
        self.database.each("NVTX_EVENTS", |row| {
            let registered = row
                .get("textId")
                .map(|id| self.database.string(id))
                .transpose()?;
            match (row.span(), row.text("text").or(registered.flatten())) {
                (Ok(span), Some(name)) => self.builder.range(span, thread(row), &name),
                _ => Ok(()),
            }
        })
    }

    /// Joins each wait to the latest record of its event before it.
    fn links(&mut self) -> Result<()> {
        let mut records = BTreeMap::new();
        self.database
            .each("CUPTI_ACTIVITY_KIND_CUDA_EVENT", |row| {
                if let (Some(event), Some(call)) =
                    (row.get::<u64>("eventId"), row.get::<u64>("correlationId"))
                {
                    let stream = stream(row)?;
                    records.insert((stream.process, event, call), stream);
                    self.builder.link(
                        (stream.process, call),
                        Link {
                            stream: Some(stream),
                            record: None,
                        },
                    )?;
                }
                Ok(())
            })?;
        self.database
            .each("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", |row| {
                let (Ok(stream), Some(call)) = (stream(row), row.get("correlationId")) else {
                    return Ok(());
                };
                let event = row.get("eventId").unwrap_or(NONE);
                let earlier = (stream.process, event, 0)..(stream.process, event, call);
                let record = records
                    .range(earlier)
                    .next_back()
                    .map(|(&(.., call), &on)| (call, on));
                let link = Link {
                    stream: (stream.id != NONE).then_some(stream),
                    record,
                };
                self.builder.link((stream.process, call), link)
            })
    }
}

fn stream(row: &Row<'_>) -> Result<StreamKey> {
    Ok(StreamKey {
        gpu: row.needed("deviceId")?,
        process: row
            .get("globalPid")
            .map_or(0, |global| process_and_thread(global).0),
        context: row.get("contextId").unwrap_or(0),
        id: row.needed("streamId")?,
    })
}

fn thread(row: &Row<'_>) -> (u32, Option<u32>) {
    let (process, thread) = row.get("globalTid").map(process_and_thread).unzip();
    (process.unwrap_or(0), thread)
}

/// A global id ends with 24 bits for the process and 24 for the thread.
fn process_and_thread(global: i64) -> (u32, u32) {
    let field = |shift: u32| (global >> shift) as u32 & 0xff_ffff;
    (field(24), field(0))
}
