//! What one process's records say about each other. They come in no order, so this is read first.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use serde_json::{Value, json};

use crate::protocol::kind;
use crate::record::Record;

const MARKER_END: u32 = 4;

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) process: u32,
    pub(crate) records: usize,
    pub(crate) kernels: usize,
    pub(crate) first_time: Option<u64>,
    pub(crate) devices: Vec<Value>,
    pub(crate) problems: BTreeSet<String>,
    pub(crate) contexts: HashMap<u32, Context>,
    /// By a stream's number: its priority, and its `CUpti_ActivityStreamFlag`.
    pub(crate) streams: HashMap<u32, (i32, u32)>,
    /// By a stream's number.
    pub(crate) contexts_of_streams: HashMap<u32, u32>,
    /// By an event and the call that recorded it: the stream.
    pub(crate) event_records: BTreeMap<(u32, u32), u32>,
    /// By a kernel's name: the last that was set.
    pub(crate) carveouts: HashMap<String, u32>,
    /// By an NVTX range's number.
    pub(crate) range_ends: HashMap<u32, u64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub(crate) device: u32,
    pub(crate) null_stream: u32,
    /// A green context's SMs, or 0 where CUPTI is too old to count them.
    pub(crate) green: Option<u16>,
}

impl Facts {
    pub(crate) fn of(
        process: u32,
        records: impl Iterator<Item = io::Result<Record>>,
    ) -> io::Result<Self> {
        let mut facts = Self {
            process,
            ..Self::default()
        };
        for record in records {
            facts.add(record?);
        }
        Ok(facts)
    }

    fn add(&mut self, record: Record) {
        self.records += 1;
        let start = record.times().map(|(start, _)| start);
        self.first_time = self.first_time.into_iter().chain(start).min();
        let on_stream = match record.kind() {
            kind::KERNEL => Some(record.words(44)),
            kind::COPY | kind::PEER_COPY | kind::MEMSET => Some(record.words(36)),
            _ => None,
        };
        (self.contexts_of_streams).extend(on_stream.map(|[context, stream]| (stream, context)));
        match record.kind() {
            kind::KERNEL => self.kernels += usize::from(start.is_some()),
            kind::DEVICE => self.devices.push(json!({
                "id": record.u32(112),
                "name": record.name,
                "numSms": record.u32(44),
                "computeMajor": record.u32(104),
                "computeMinor": record.u32(108),
            })),
            kind::CONTEXT => {
                let context = Context {
                    device: record.u32(8),
                    null_stream: record.u16(14).into(),
                    green: (record.u8(20) == 1).then(|| record.u16(22)),
                };
                self.contexts.insert(record.u32(4), context);
            }
            kind::STREAM => {
                let [stream, priority, flag] = record.words(8);
                self.streams.insert(stream, (priority.cast_signed(), flag));
            }
            kind::EVENT => {
                let [call, _, stream, event] = record.words(4);
                self.event_records.insert((event, call), stream);
            }
            kind::MARKER if record.u32(4) & MARKER_END != 0 => {
                self.range_ends.insert(record.u32(16), record.u64(8));
            }
            kind::CARVEOUT => drop(self.carveouts.insert(record.name.clone(), record.u32(4))),
            kind::PROBLEM => drop(self.problems.insert(record.name)),
            _ => {}
        }
    }
}
