//! A workload's moves as a task's steps.

use std::collections::{BTreeSet, HashMap};

use smsched_sim::{Device, Direction, Distribution, Step, Time, Transfer};

use super::events::Events;
use super::fold::fold;
use super::kernels::Use;
use super::moves::{self, Move};
use super::part::Part;
use super::{graph, host, variation};
use crate::trace::{Activity, Call, CallKind, Range, What};

/// How far the GPU's clock and the host's may disagree in a trace.
const CLOCK_ERROR: Time = Time::from_micros(5);

/// Of a pageable copy in this many pieces, one is within the error below.
const MANY_PIECES: u64 = 8;
/// How far a copy's time may be from the device's, as a share of that, or as a time.
const COPY_ERROR: f64 = 0.15;
const SMALLEST_COPY_ERROR: Time = Time::from_micros(5);

pub(super) struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) doubts: Vec<String>,
}

/// `task` is its name and the index of its first stream. Its events are added to `events`.
pub(super) fn of(
    part: &Part<'_>,
    uses: &HashMap<usize, Use>,
    device: &Device,
    (task, first_stream): (&str, usize),
    events: &mut Vec<String>,
) -> Program {
    let moves = moves::of(part);
    let mut writer = Writer {
        part,
        uses,
        device,
        first_stream,
        events: Events::new(events, task),
        waits_left: HashMap::new(),
        recorded: HashMap::new(),
        latest: HashMap::new(),
        by_end: BTreeSet::new(),
        unnamed_wait: false,
        guessed: 0,
    };
    for record in moves
        .iter()
        .filter_map(|each| writer.awaited_record(each.call?.1))
        .collect::<Vec<_>>()
    {
        *writer.waits_left.entry(record).or_default() += 1;
    }
    // A move that gives no step passes its gap on to the next.
    let (mut gaps, mut groups, mut places, mut carried) =
        (Vec::new(), Vec::new(), Vec::new(), Time::ZERO);
    let (mut owners, mut kept) = (Vec::new(), vec![Time::ZERO; moves.len()]);
    for (at, (each, gap)) in moves
        .iter()
        .zip(host::gaps(part, &moves, device))
        .enumerate()
    {
        let steps = writer.steps(each);
        carried += gap;
        if !steps.is_empty() {
            gaps.push(std::mem::take(&mut carried));
            groups.push(steps);
            owners.push(at);
            places.push(
                each.issued
                    .first()
                    .and_then(|&index| part.activities[index].launch())
                    .map(|launch| launch.name),
            );
        }
    }
    host::even_out(part.trace, &mut gaps[1..], places.windows(2));
    owners
        .into_iter()
        .zip(&gaps)
        .for_each(|(at, &gap)| kept[at] = gap);
    let [before, after] = host::edges(part, &moves);
    gaps[0] += before;
    let excess = variation::place(part, &gaps, &mut groups);
    let stall = host::likely_stall(part, &gaps);
    let with_gap = |(gap, steps): (Time, Vec<Step>)| {
        (gap > Time::ZERO)
            .then_some(Step::Host(Distribution::Fixed(gap)))
            .into_iter()
            .chain(steps)
    };
    let mut steps: Vec<_> = gaps.into_iter().zip(groups).flat_map(with_gap).collect();
    // Beside the background, a frame that ends with such a wait is held up by it.
    let closing = part
        .frames
        .as_ref()
        .filter(|it| it.is_marked && part.is_as_traced);
    let is_closing = |range: Range, call: &Call| {
        call.kind == CallKind::SyncDevice
            && (call.process, call.thread) == (range.process, range.thread)
            && (moves[moves.len() - 1].start..range.end).contains(&call.start)
    };
    if closing.is_some_and(|it| {
        part.trace
            .calls
            .iter()
            .any(|call| is_closing(it.chosen.range, call))
    }) {
        steps.push(Step::SyncDevice);
    }
    let last = excess.map_or(Distribution::Fixed(after), |it| it.stretched(1.0, after));
    // Less than a wait takes is not worth the waits that would have to come before it.
    if last.mean() > CLOCK_ERROR * 2 {
        steps.extend(
            BTreeSet::from_iter(writer.latest.keys().copied())
                .into_iter()
                .map(Step::Sync),
        );
        steps.push(Step::Host(last));
    }
    let mut doubts = doubts(&moves, &steps, writer.guessed);
    doubts.extend(stall);
    doubts.extend(host::left_out(part, &moves, &kept, device));
    Program {
        doubts,
        steps: fold(&steps),
    }
}

fn doubts(moves: &[Move<'_>], steps: &[Step], guessed: usize) -> Vec<String> {
    let missing = moves.iter().filter(|each| each.call.is_none()).count();
    let overlapping = moves
        .windows(2)
        .filter(|pair| pair[1].call.is_some() && pair[1].start < pair[0].end)
        .count();
    let doubts = [
        (missing > 0, format!("{missing} operations have no launch call, so their host gaps are inferred from the GPU's, and syncs between them are not seen")),
        (guessed > 0, format!("it does not say what {guessed} syncs and event waits waited for, so that is inferred from their times")),
        (overlapping * 20 > moves.len(), "its threads call CUDA at the same time, but become one task; import their streams as separate workloads".to_owned()),
        (steps.iter().any(|it| matches!(it, Step::PriorityGraph { .. })), "its graph has copies or memsets on the SMs, and is taken to have `node_priority`, as with PyTorch's `replay()` from 2.10 on; with an older one, or your own launch of the graph, remove that key".to_owned()),
        (steps.contains(&Step::SyncDevice), "it synchronizes the whole device within a job, and so will wait for the other tasks' work too; a stream sync would not".to_owned()),
    ];
    doubts
        .into_iter()
        .filter_map(|(holds, doubt)| holds.then_some(doubt))
        .collect()
}

struct Writer<'a> {
    part: &'a Part<'a>,
    uses: &'a HashMap<usize, Use>,
    device: &'a Device,
    first_stream: usize,
    events: Events<'a>,
    /// By the call that records an event: the waits for it still to come, and the event.
    waits_left: HashMap<usize, usize>,
    recorded: HashMap<usize, usize>,
    /// By the scenario's stream: when its last operation so far ended. And those in order of time.
    latest: HashMap<usize, Time>,
    by_end: BTreeSet<(Time, usize)>,
    /// Whether a stream was told to wait since the last launch, with no word of which or for what.
    unnamed_wait: bool,
    guessed: usize,
}

impl Writer<'_> {
    fn steps(&mut self, each: &Move<'_>) -> Vec<Step> {
        match each.call {
            Some((index, call)) if each.issued.is_empty() => self.ordering(index, call),
            _ => self.issue(each),
        }
    }

    /// The scenario's stream for one of the trace's, if the part has work on it.
    fn stream(&self, traced: Option<usize>) -> Option<usize> {
        Some(self.first_stream + self.part.streams.get(&traced?)?)
    }

    fn stream_of(&self, activity: &Activity) -> usize {
        self.first_stream + self.part.streams[&activity.stream]
    }

    fn issue(&mut self, each: &Move<'_>) -> Vec<Step> {
        let first = self.part.activities[each.issued[0]];
        let stream = self.stream_of(first);
        let mut steps = self.guessed_wait(first);
        if each.kind() == CallKind::GraphLaunch {
            steps.push(self.graph(stream, &each.issued));
            self.note_last(stream, each.issued[each.issued.len() - 1]);
            return steps;
        }
        for &index in &each.issued {
            steps.push(self.operation(index, each.kind()));
            self.note_last(self.stream_of(self.part.activities[index]), index);
        }
        steps
    }

    /// Node priority matters only to copies and memsets that run on the SMs.
    fn graph(&mut self, stream: usize, issued: &[usize]) -> Step {
        let nodes = self.nodes(issued);
        let steps = fold(&nodes);
        match self.part.has_node_priority && nodes.iter().any(|it| self.device.has_kernel_for(it)) {
            true => Step::PriorityGraph { stream, steps },
            false => Step::Graph { stream, steps },
        }
    }

    fn note_last(&mut self, stream: usize, index: usize) {
        let end = self.part.activities[index].end;
        if let Some(earlier) = self.latest.insert(stream, end) {
            self.by_end.remove(&(earlier, stream));
        }
        self.by_end.insert((end, stream));
    }

    fn operation(&self, index: usize, call: CallKind) -> Step {
        let activity = self.part.activities[index];
        let stream = self.stream_of(activity);
        match (self.part.driver_node(activity, self.device)).unwrap_or(activity.what) {
            What::Kernel(_) => match self.uses[&index] {
                Use {
                    kernel,
                    dependent: true,
                } => Step::DependentLaunch { kernel, stream },
                Use { kernel, .. } => Step::Launch { kernel, stream },
            },
            What::Memset { bytes } => Step::Memset {
                bytes: bytes.max(1),
                stream,
            },
            What::Copy {
                bytes,
                direction,
                pageable,
                peer,
            } => {
                // A copy to another GPU leaves through a copy engine too.
                let direction = if peer { Direction::ToHost } else { direction };
                let mut transfer = Transfer::new(bytes.max(1), direction, stream);
                transfer.pageable =
                    pageable && direction != Direction::OnDevice && call != CallKind::GraphLaunch;
                // The driver never waits for a copy within the device, and always for one to pageable memory.
                transfer.blocking = match direction {
                    Direction::OnDevice => false,
                    Direction::ToHost if transfer.pageable => true,
                    _ => call == CallKind::BlockingCopy,
                };
                transfer.time = self.own_time(&transfer, activity.duration());
                Step::Copy(transfer)
            }
        }
    }

    /// A copy's measured time, where the device's rate does not explain it.
    fn own_time(&self, copy: &Transfer, measured: Time) -> Option<Time> {
        let usual = self.device.copy.time_of(copy);
        // The trace lacks the host's copy of a pageable copy's first piece.
        let is_cut = copy.pageable && copy.bytes < MANY_PIECES * self.device.copy.staged_at_once;
        let off = measured.max(usual) - if is_cut { usual } else { measured.min(usual) };
        let differs = copy.direction != Direction::OnDevice
            && off > usual.scaled(COPY_ERROR).max(SMALLEST_COPY_ERROR);
        // Two digits, so that like copies still fold.
        let unit = 10_u64.pow(measured.nanos().max(10).ilog10() - 1);
        differs.then(|| Time::from_nanos((measured.nanos() + unit / 2) / unit * unit))
    }

    fn nodes(&mut self, issued: &[usize]) -> Vec<Step> {
        let nodes: Vec<_> = issued
            .iter()
            .map(|&index| self.part.activities[index])
            .collect();
        let edges = graph::edges(&nodes);
        let last_waiters: HashMap<_, _> = edges
            .iter()
            .enumerate()
            .filter_map(|(node, source)| Some(((*source)?, node)))
            .collect();
        let (mut steps, mut events) = (Vec::new(), HashMap::new());
        for (node, source) in edges.into_iter().enumerate() {
            let stream = self.stream_of(nodes[node]);
            if let Some(source) = source {
                steps.push(Step::Wait {
                    event: events[&source],
                    stream,
                });
                if last_waiters[&source] == node {
                    self.events.release(events[&source]);
                }
            }
            steps.push(self.operation(issued[node], CallKind::GraphLaunch));
            if last_waiters.contains_key(&node) {
                let event = *events.entry(node).or_insert_with(|| self.events.take());
                steps.push(Step::Record { event, stream });
            }
        }
        steps
    }

    /// The record that a call waits for, where both belong to the part.
    fn awaited_record(&self, call: &Call) -> Option<usize> {
        let record = call.record?;
        self.stream(self.part.trace.calls[record].stream)?;
        (call.kind == CallKind::SyncEvent || self.stream(call.stream).is_some()).then_some(record)
    }

    fn ordering(&mut self, index: usize, call: &Call) -> Vec<Step> {
        let stream = self.stream(call.stream);
        let step = match call.kind {
            CallKind::Record => {
                stream
                    .filter(|_| self.waits_left.contains_key(&index))
                    .map(|stream| {
                        let event = *self
                            .recorded
                            .entry(index)
                            .or_insert_with(|| self.events.take());
                        Step::Record { event, stream }
                    })
            }
            CallKind::StreamWait
                if call.record.is_none() && (stream.is_some() || call.stream.is_none()) =>
            {
                self.unnamed_wait = true;
                None
            }
            CallKind::StreamWait => self
                .awaited_event(call)
                .zip(stream)
                .map(|(event, stream)| Step::Wait { event, stream }),
            CallKind::SyncEvent if call.record.is_some() => {
                self.awaited_event(call).map(Step::SyncEvent)
            }
            CallKind::SyncStream if call.stream.is_some() => stream.map(Step::Sync),
            CallKind::SyncDevice => Some(Step::SyncDevice),
            _ => self.guessed_sync(call),
        };
        step.into_iter().collect()
    }

    fn awaited_event(&mut self, call: &Call) -> Option<usize> {
        let record = self.awaited_record(call)?;
        let (event, left) = (
            *self.recorded.get(&record)?,
            self.waits_left.get_mut(&record)?,
        );
        *left -= 1;
        if *left == 0 {
            self.events.release(event);
        }
        Some(event)
    }

    /// Of the streams whose work so far had ended by `time`, the one that ended last, and when.
    fn last_done(&self, time: Time, except: Option<usize>) -> Option<(Time, usize)> {
        let mut ended = self.by_end.range(..=(time, usize::MAX)).copied();
        ended.rfind(|&(_, stream)| Some(stream) != except)
    }

    /// A sync that names no stream waited for the one that had last become idle when it returned.
    fn guessed_sync(&mut self, call: &Call) -> Option<Step> {
        let (_, stream) = self.last_done(call.end + CLOCK_ERROR, None)?;
        self.guessed += usize::from(self.part.streams.len() > 1);
        Some(Step::Sync(stream))
    }

    /// An unnamed wait is taken to be that of the next operation, for the stream that had last
    /// become idle when that started. Such a wait at least agrees with the trace.
    fn guessed_wait(&mut self, next: &Activity) -> Vec<Step> {
        let stream = self.stream_of(next);
        let waited = std::mem::take(&mut self.unnamed_wait);
        let Some((_, source)) = waited
            .then(|| self.last_done(next.start, Some(stream)))
            .flatten()
        else {
            return Vec::new();
        };
        self.guessed += 1;
        let event = self.events.take();
        self.events.release(event);
        vec![
            Step::Record {
                event,
                stream: source,
            },
            Step::Wait { event, stream },
        ]
    }
}
