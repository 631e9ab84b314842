//! A frame's critical path, followed back from its end, in the model's parts.
//!
//! A trace shows no blocks. So a kernel's time beyond its quickest counts as contention, although
//! its later blocks may have waited for room.

use std::cmp::Reverse;
use std::collections::HashMap;

use smsched_sim::{Part, Time};

use super::waits::{AT_ONCE, Gap, WaitCause, in_the_way};
use crate::trace::{Activity, Call, CallKind, Company, Frame, Launch, Stretches, Trace};

/// Other work that held a frame up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delay {
    /// The part of the latency that it belongs to.
    pub part: Part,
    /// The short name of the kernel or copy.
    pub operation: String,
    /// Its stream, by the profiler's number.
    pub stream: u64,
    /// Its process, where that is another than the frame's.
    pub process: Option<u32>,
    /// How many of the frame's operations it held up.
    pub count: usize,
    /// What that cost in all.
    pub time: Time,
}

pub(super) struct Path<'a> {
    trace: &'a Trace,
    frame: &'a Frame<'a>,
    /// The frame's work by its end. What the path has passed is cut off.
    own: Vec<&'a Activity>,
    /// The other work on its GPU meanwhile, by start.
    others: Vec<&'a Activity>,
    /// Its thread's calls, by start.
    calls: Vec<&'a Call>,
    /// When the frame's work ran.
    running: Stretches,
    /// How far back the path has come.
    now: Time,
    parts: Vec<(Part, Time)>,
    delays: Vec<Delay>,
}

impl<'a> Path<'a> {
    pub(super) fn through(
        trace: &'a Trace,
        frame: &'a Frame<'a>,
        company: &Company,
        quickest: &HashMap<(Launch, usize), Time>,
    ) -> (Vec<(Part, Time)>, Vec<Delay>) {
        let mut path = Self::new(trace, frame);
        let slowed = frame.kernels().filter(|(_, it)| company.meets(it));
        let alone: HashMap<_, _> = slowed
            .map(|(key, it)| (&raw const *it, quickest[&key]))
            .collect();
        let last = path
            .own
            .last()
            .copied()
            .filter(|it| it.end >= frame.range.end);
        let mut next = last.or_else(|| path.back_on_host());
        while let Some(activity) = next {
            let place = path.own.iter().rposition(|it| std::ptr::eq(*it, activity));
            path.own.truncate(place.unwrap_or(0));
            let before = path
                .own
                .partition_point(|it| it.end <= activity.start + AT_ONCE);
            let in_stream = path.own[before..]
                .iter()
                .rposition(|it| it.stream == activity.stream);
            path.own.truncate(before + in_stream.map_or(0, |it| it + 1));
            if let Some(&alone) = alone.get(&&raw const *activity) {
                let neighbour = path.longest_beside(activity);
                path.spend(Part::Contention, activity.start + alone, neighbour);
            }
            path.spend(Part::Running, activity.start, None);
            next = path.back_from_start(activity);
        }
        path.book(Part::HostWork, frame.range.head_start);
        path.delays.sort_by_key(|it| Reverse(it.time));
        (path.parts, path.delays)
    }

    fn new(trace: &'a Trace, frame: &'a Frame<'a>) -> Self {
        let (range, end) = (frame.range, frame.end());
        let mut own = frame.work.clone();
        own.sort_by_key(|it| it.end);
        let places: std::collections::HashSet<_> = own.iter().map(|it| &raw const **it).collect();
        let gpu = trace.key(own[0]).gpu;
        let is_other = |it: &&Activity| {
            it.end > range.start
                && it.start < end
                && trace.key(it).gpu == gpu
                && !places.contains(&&raw const **it)
        };
        let is_own = |it: &&Call| {
            (it.process, it.thread) == (range.process, range.thread)
                && (range.start..range.end).contains(&it.start)
        };
        Self {
            trace,
            frame,
            own,
            others: trace.activities.iter().filter(is_other).collect(),
            calls: trace.calls.iter().filter(is_own).collect(),
            running: Stretches::during(frame.work.iter().map(|it| (it.start, it.end))),
            now: end,
            parts: Part::ALL.iter().map(|&it| (it, Time::ZERO)).collect(),
            delays: Vec::new(),
        }
    }

    /// Goes back to `until`, and books the time.
    fn spend(&mut self, mut part: Part, until: Time, obstacle: Option<&Activity>) {
        let time = self.now - until.max(self.frame.range.start);
        self.now = self.now - time;
        if let Some(other) = obstacle.filter(|_| time > Time::ZERO) {
            let (key, operation) = (self.trace.key(other), self.trace.label(other));
            let process = Some(key.process).filter(|it| *it != self.frame.range.process);
            // Under MPS, another process's kernel starts or ends while the frame's run.
            let overlaps = |it: &&Activity| {
                it.launch().is_some()
                    && ((it.start..it.end).contains(&other.start)
                        || (other.start..other.end).contains(&it.start))
            };
            if process.is_some()
                && other.launch().is_some()
                && part != Part::Contention
                && !self.frame.work.iter().any(overlaps)
            {
                part = Part::OtherProcess;
            }
            let is_same = |it: &&mut Delay| {
                (it.part, &it.operation, it.stream, it.process)
                    == (part, &operation, key.id, process)
            };
            match self.delays.iter_mut().find(is_same) {
                Some(known) => (known.count, known.time) = (known.count + 1, known.time + time),
                None => self.delays.push(Delay {
                    part,
                    operation,
                    stream: key.id,
                    process,
                    count: 1,
                    time,
                }),
            }
        }
        // As in the model, the host's work is hidden while the GPU runs the frame's.
        let hidden =
            self.running.between(self.now, self.now + time) * u64::from(part == Part::HostWork);
        self.book(Part::Running, hidden);
        self.book(part, time - hidden);
    }

    fn book(&mut self, part: Part, time: Time) {
        (self.parts.iter_mut().filter(|it| it.0 == part)).for_each(|it| it.1 += time);
    }

    fn longest_beside(&self, activity: &Activity) -> Option<&'a Activity> {
        let kernels = self
            .others
            .iter()
            .copied()
            .filter(|it| it.launch().is_some());
        kernels.max_by_key(|it| it.end.min(activity.end) - it.start.max(activity.start))
    }

    /// From an operation's start to the one that it waited for, if the frame has one.
    fn back_from_start(&mut self, activity: &'a Activity) -> Option<&'a Activity> {
        let issued =
            (self.trace.call(activity)).map_or(Time::ZERO, |it| it.end.min(activity.start));
        let in_stream = self
            .own
            .iter()
            .copied()
            .rfind(|it| it.stream == activity.stream);
        // Another of the frame's streams counts where its end seems to have set this off.
        let sets_off = self
            .own
            .last()
            .copied()
            .filter(|it| it.end + AT_ONCE >= activity.start);
        let previous = sets_off.or(in_stream).filter(|it| it.end > issued);
        let ready = previous.map_or(issued, |it| it.end);
        let earlier_frame = (self.others.iter().copied()).rfind(|it| {
            it.stream == activity.stream && it.end > ready && it.start < activity.start
        });
        let start = earlier_frame.map_or(ready, |it| it.end);
        let gap = Gap {
            activity,
            previous,
            start,
            end: activity.start,
        };
        let rivals = Vec::from_iter(
            self.others
                .iter()
                .copied()
                .filter(|it| it.end > start && it.start <= gap.end),
        );
        if let Some((cause, other)) =
            in_the_way(self.trace, gap, &rivals).filter(|_| gap.is_notable())
        {
            self.spend(
                self.part_of(cause, activity, other),
                start + AT_ONCE,
                Some(other),
            );
        }
        self.spend(Part::Launch, start, None);
        self.spend(Part::BehindKernel, ready, earlier_frame);
        previous.or_else(|| self.back_on_host())
    }

    /// A kernel of lower priority is passed, and so can only leave too little room.
    fn part_of(&self, cause: WaitCause, own: &Activity, other: &Activity) -> Part {
        let [own_level, other_level] =
            [own, other].map(|it| self.trace.streams[it.stream].priority);
        // Such a node may lack its stream's priority.
        let own_level = own_level.filter(|_| !self.trace.is_drivers_node(own));
        let is_passed = match own_level.zip(other_level) {
            Some((own, other)) => own < other,
            None => other.end - own.start > other.duration().scaled(0.1),
        };
        match cause {
            WaitCause::HardwareQueue => Part::HardwareQueue,
            WaitCause::Kernel if is_passed => Part::WaitingForRoom,
            _ => Part::BehindKernel,
        }
    }

    /// Along the thread, to the operation that its last wait was for, or to the frame's start.
    fn back_on_host(&mut self) -> Option<&'a Activity> {
        while let Some(call) = self.calls.pop() {
            if call.start >= self.now {
                continue;
            }
            self.spend(Part::HostWork, call.end, None);
            let ended = |it: &&Activity| {
                (call.start..self.now + AT_ONCE).contains(&it.end) && it.start < self.now
            };
            let waits = call.kind.is_sync() || call.end <= self.now;
            let copies = |it: &Activity| {
                it.launch().is_none()
                    && self.trace.call(it).is_some_and(|it| std::ptr::eq(it, call))
            };
            let awaited = self
                .own
                .iter()
                .copied()
                .rfind(ended)
                .filter(|it| waits && (call.kind.is_sync() || copies(it)));
            let other = self
                .others
                .iter()
                .copied()
                .filter(ended)
                .max_by_key(|it| it.end);
            let other = other.filter(|it| {
                call.kind == CallKind::SyncDevice && awaited.is_none_or(|own| own.end < it.end)
            });
            if let Some(other) = other {
                self.spend(Part::WakeUp, other.end, None);
                self.spend(
                    Part::BehindKernel,
                    awaited.map_or(call.start, |it| it.end),
                    Some(other),
                );
            }
            if let Some(awaited) = awaited {
                self.spend(Part::WakeUp, awaited.end, None);
                return Some(awaited);
            }
            let part = match call.kind {
                CallKind::Interruption(_) => Part::HostWork,
                kind if kind.is_sync() => Part::WakeUp,
                _ => Part::Launch,
            };
            self.spend(part, call.start, None);
        }
        self.spend(Part::HostWork, Time::ZERO, None);
        None
    }
}
