//! Collects events in any order, and joins them into a [`Trace`].

use std::collections::{BTreeMap, HashMap};

use smsched_sim::Time;

use super::{Activity, Call, CallKind, Format, Gpu, Range, Stream, StreamKey, Trace, What};
use crate::error::{CAPTURE, CAPTURE_NSYS, CAPTURE_NVPROF, CAPTURE_PYTORCH, Error, Result};
use crate::limits;

/// An event this many nanoseconds (30 days) before most others has a broken timestamp.
const IMPLAUSIBLE: i64 = 30 * 86_400 * 1_000_000_000;

/// A process, and the number that joins one of its calls to the work that the call issued.
type Correlation = (u32, u64);
/// The numbers come almost in order, so a tree stays in the CPU's cache where a hash table would not.
type CallIndexes = BTreeMap<Correlation, usize>;

/// Nanoseconds on the file's own clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) start: i64,
    pub(crate) duration: i64,
}

impl Span {
    fn since(self, origin: i64) -> (Time, Time) {
        let time = |nanos: i64| Time::from_nanos(nanos.max(0).unsigned_abs());
        let start = time(self.start.saturating_sub(origin));
        (start, start + time(self.duration))
    }
}

/// What a file adds, in a record of its own, about a call that orders or waits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) stream: Option<StreamKey>,
    /// The correlation number and the stream of the event record that the call waits for.
    pub(crate) record: Option<(u64, StreamKey)>,
}

struct RawCall {
    span: Span,
    process: u32,
    thread: Option<u32>,
    correlation: Option<u64>,
    kind: CallKind,
}

pub(crate) struct Builder {
    pub(crate) format: Format,
    gpus: BTreeMap<u32, Gpu>,
    streams: Vec<Stream>,
    stream_indexes: HashMap<StreamKey, usize>,
    names: HashMap<String, usize>,
    name_bytes: usize,
    activities: Vec<(Span, usize, Option<u64>, What)>,
    calls: Vec<RawCall>,
    links: Vec<(Correlation, Link)>,
    ranges: Vec<(Span, (u32, Option<u32>), usize)>,
    doubts: Vec<String>,
    pub(crate) host_operators: bool,
}

impl Builder {
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            gpus: BTreeMap::new(),
            streams: Vec::new(),
            stream_indexes: HashMap::new(),
            names: HashMap::new(),
            name_bytes: 0,
            activities: Vec::new(),
            calls: Vec::new(),
            links: Vec::new(),
            ranges: Vec::new(),
            doubts: Vec::new(),
            host_operators: false,
        }
    }

    pub(crate) fn name(&mut self, name: &str) -> usize {
        if let Some(&index) = self.names.get(name) {
            return index;
        }
        self.name_bytes += name.len();
        self.names.insert(name.to_owned(), self.names.len());
        self.names.len() - 1
    }

    pub(crate) fn gpu(&mut self, ordinal: u32, gpu: Gpu) -> Result<()> {
        self.gpus.entry(ordinal).or_insert(gpu);
        self.check_limits()
    }

    pub(crate) fn stream(&mut self, key: StreamKey) -> &mut Stream {
        let index = self.stream_index(key);
        &mut self.streams[index]
    }

    pub(crate) fn streams(&mut self) -> &mut [Stream] {
        &mut self.streams
    }

    fn stream_index(&mut self, key: StreamKey) -> usize {
        *self.stream_indexes.entry(key).or_insert_with(|| {
            self.streams.push(Stream {
                key,
                priority: None,
                kind: None,
                green: None,
            });
            self.streams.len() - 1
        })
    }

    pub(crate) fn activity(
        &mut self,
        span: Span,
        stream: StreamKey,
        correlation: Option<u64>,
        what: What,
    ) -> Result<()> {
        let stream = self.stream_index(stream);
        self.activities.push((span, stream, correlation, what));
        self.check_limits()
    }

    pub(crate) fn call(
        &mut self,
        span: Span,
        (process, thread): (u32, Option<u32>),
        correlation: Option<u64>,
        kind: CallKind,
    ) -> Result<()> {
        self.calls.push(RawCall {
            span,
            process,
            thread,
            correlation,
            kind,
        });
        self.check_limits()
    }

    pub(crate) fn range(
        &mut self,
        span: Span,
        thread: (u32, Option<u32>),
        name: &str,
    ) -> Result<()> {
        let name = self.name(name);
        self.ranges.push((span, thread, name));
        self.check_limits()
    }

    pub(crate) fn link(&mut self, call: Correlation, link: Link) -> Result<()> {
        self.links.push((call, link));
        self.check_limits()
    }

    pub(crate) fn doubt(&mut self, doubt: &str) {
        if !self.doubts.iter().any(|known| known == doubt) {
            self.doubts.push(doubt.to_owned());
        }
    }

    pub(crate) fn unified_memory(&mut self) {
        self.doubt(
            "the program takes page faults on unified memory. They are not modelled, and a kernel's \
             time includes those that it met; prefetch the memory and capture again",
        );
    }

    fn check_limits(&self) -> Result<()> {
        let events =
            self.activities.len() + self.calls.len() + self.links.len() + self.ranges.len();
        let counts = [
            (events, limits::EVENTS, "GPU operations and CUDA calls"),
            (self.name_bytes, limits::NAME_BYTES, "bytes of kernel names"),
            (self.streams.len(), limits::STREAMS, "streams"),
            (self.gpus.len(), limits::GPUS, "GPUs"),
        ];
        match counts.into_iter().find(|(count, limit, _)| count > limit) {
            Some((_, limit, what)) => Err(Error::TooLarge(format!(
                "it holds more than the limit of {limit} {what}"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn finish(mut self) -> Result<Trace> {
        if !self
            .activities
            .iter()
            .any(|(.., what)| matches!(what, What::Kernel(_)))
        {
            let advice = match self.format {
                Format::Capture => CAPTURE,
                Format::Kineto => CAPTURE_PYTORCH,
                Format::NsysSqlite | Format::NsysCsv => CAPTURE_NSYS,
                Format::NvprofCsv => CAPTURE_NVPROF,
            };
            return Err(Error::unusable("it holds no GPU kernels", advice));
        }
        self.activities.sort_by_key(|(span, ..)| span.start);
        self.calls
            .sort_by_key(|call| (call.span.start, !call.span.duration));
        let origin = self.origin();
        let (mut calls, call_indexes) = self.distinct_calls(origin);
        self.apply_links(&mut calls, &call_indexes);
        let join = |(span, stream, correlation, mut what): (Span, usize, Option<u64>, What)| {
            let (start, end) = span.since(origin);
            let process = self.streams[stream].key.process;
            let call = correlation.and_then(|number| call_indexes.get(&(process, number)));
            if let (What::Kernel(launch), Some(&call)) = (&mut what, call) {
                launch.cooperative |= calls[call].kind == CallKind::CooperativeLaunch;
            }
            Activity {
                start,
                end,
                stream,
                call: call.copied(),
                what,
            }
        };
        let activities = self.activities.into_iter().map(join).collect();
        self.ranges
            .sort_by_key(|(span, ..)| (span.start, !span.duration));
        let range = |(span, (process, thread), name): (Span, _, _)| {
            let (start, end) = span.since(origin);
            let head_start = Time::from_nanos(span.start.min(origin).abs_diff(origin));
            Range {
                start,
                end: end - head_start,
                head_start,
                process,
                thread,
                name,
            }
        };
        let mut names = vec![String::new(); self.names.len()];
        self.names
            .into_iter()
            .for_each(|(name, index)| names[index] = name);
        Ok(Trace {
            format: self.format,
            gpus: self.gpus,
            streams: self.streams,
            names,
            activities,
            calls,
            ranges: self.ranges.into_iter().map(range).collect(),
            host_operators: self.host_operators,
            doubts: self.doubts,
        })
    }

    /// The first activity or issuing call whose timestamp is plausible.
    fn origin(&mut self) -> i64 {
        let middle = self.activities[self.activities.len() / 2].0.start;
        let floor = middle.saturating_sub(IMPLAUSIBLE);
        if self.activities[0].0.start < floor {
            self.doubt(
                "some operations have broken timestamps, and were moved to the trace's start",
            );
        }
        let calls = self
            .calls
            .iter()
            .filter(|call| !matches!(call.kind, CallKind::Interruption(_)));
        let spans = self
            .activities
            .iter()
            .map(|(span, ..)| span)
            .chain(calls.map(|call| &call.span));
        spans
            .map(|span| span.start)
            .filter(|&start| start >= floor)
            .min()
            .unwrap_or(middle)
    }

    /// A runtime call and the driver call inside it share a number. The outer one stays.
    fn distinct_calls(&mut self, origin: i64) -> (Vec<Call>, CallIndexes) {
        let (mut calls, mut indexes) = (Vec::new(), CallIndexes::new());
        for raw in std::mem::take(&mut self.calls) {
            if let Some(number) = raw.correlation
                && *indexes.entry((raw.process, number)).or_insert(calls.len()) != calls.len()
            {
                continue;
            }
            let (start, end) = raw.span.since(origin);
            let before_origin = raw.span.start.min(origin).abs_diff(origin);
            calls.push(Call {
                start,
                end: end - Time::from_nanos(before_origin),
                process: raw.process,
                thread: raw.thread,
                kind: raw.kind,
                stream: None,
                record: None,
            });
        }
        (calls, indexes)
    }

    fn apply_links(&mut self, calls: &mut [Call], indexes: &CallIndexes) {
        for (correlation, link) in std::mem::take(&mut self.links) {
            let Some(&call) = indexes.get(&correlation) else {
                continue;
            };
            calls[call].stream = link.stream.map(|key| self.stream_index(key));
            if let Some((number, stream)) = link.record
                && let Some(&record) = indexes.get(&(correlation.0, number))
                && record < call
                && calls[record].kind == CallKind::Record
            {
                calls[record].stream = Some(self.stream_index(stream));
                calls[call].record = Some(record);
            }
        }
    }
}
