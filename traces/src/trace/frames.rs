//! Frames: a program's NVTX or PyTorch ranges of one name, each with the GPU work launched inside it.

use std::collections::{BTreeMap, BTreeSet};

use smsched_sim::{Time, printable};

use super::{Activity, Launch, Selection, Trace};
use crate::error::{Error, Result};

/// The ranges that PyTorch's profiler makes. They follow each other without a pause, and speak for
/// all threads.
pub(crate) const PROFILER_STEP: &str = "ProfilerStep";
const LISTED: usize = 12;

/// A stretch of a thread's time that the program has named.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub(crate) start: Time,
    pub(crate) end: Time,
    /// How long before the trace's own start it began.
    pub(crate) head_start: Time,
    pub(crate) process: u32,
    pub(crate) thread: Option<u32>,
    /// An index into [`Trace::names`].
    pub(crate) name: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Frame<'a> {
    pub(crate) range: Range,
    /// By start, and never empty.
    pub(crate) work: Vec<&'a Activity>,
}

impl<'a> Frame<'a> {
    /// When both its range and its work had ended.
    pub(crate) fn end(&self) -> Time {
        self.work
            .iter()
            .map(|it| it.end)
            .fold(self.range.end, Time::max)
    }

    pub(crate) fn latency(&self) -> Time {
        self.end() - self.range.start + self.range.head_start
    }

    /// Its kernels, each under a key that the same kernel has in another frame.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = ((Launch, usize), &'a Activity)> {
        let mut counts = BTreeMap::<Launch, usize>::new();
        self.work.iter().filter_map(move |&activity| {
            let launch = *activity.launch()?;
            let count = counts.entry(launch).or_default();
            *count += 1;
            Some(((launch, *count), activity))
        })
    }
}

/// `ProfilerStep` for `ProfilerStep#5`, and `add` for PyTorch's `add, op_id = 7`.
fn unnumbered(name: &str) -> &str {
    let marks = [", seq = ", ", op_id = "];
    let name = (marks.iter()).fold(name.trim(), |name, it| {
        name.split_once(it).map_or(name, |it| it.0)
    });
    before_number(name, '#').unwrap_or(name)
}

fn before_number(name: &str, mark: char) -> Option<&str> {
    let (stem, number) = name.rsplit_once(mark)?;
    number
        .trim()
        .parse::<u64>()
        .is_ok()
        .then(|| stem.trim_end())
}

impl Trace {
    /// Each range's name without its number. That of `frame 12` counts frames, unless a thread has
    /// one such name twice, as with `stage 1` and `stage 2`, or a range is called just `frame`.
    fn stems(&self) -> impl Iterator<Item = &str> {
        let name = |range: &Range| self.names[range.name].trim();
        let (mut seen, mut uncounted) = (BTreeSet::new(), BTreeSet::new());
        for range in &self.ranges {
            uncounted.insert(name(range));
            if !seen.insert((range.name, range.process, range.thread)) {
                uncounted.extend(before_number(name(range), ' '));
            }
        }
        self.ranges.iter().map(move |range| {
            let name = unnumbered(name(range));
            let stem = before_number(name, ' ').filter(|it| !uncounted.contains(it));
            stem.unwrap_or(name)
        })
    }

    /// The frames that start in the selection's window, by start, with their selected work.
    pub(crate) fn frames(&self, name: &str, selection: &Selection) -> Result<Vec<Frame<'_>>> {
        let is_named = |(range, stem): &(&Range, &str)| {
            let own = &self.names[range.name];
            [own.trim(), unnumbered(own), stem].contains(&name.trim())
        };
        // By process and thread. Of nested ranges, the outer one counts.
        let mut lanes = BTreeMap::<_, Vec<Frame<'_>>>::new();
        for (&range, _) in self.ranges.iter().zip(self.stems()).filter(is_named) {
            let lane = lanes.entry((range.process, range.thread)).or_default();
            if lane.last().is_none_or(|last| last.range.end < range.end) {
                lane.push(Frame {
                    range,
                    work: Vec::new(),
                });
            }
        }
        if lanes.is_empty() {
            let reason = format!("it has no range named `{}`", printable(name));
            return Err(Error::unusable(reason, self.range_choices()));
        }
        let whole = Selection {
            from: None,
            to: None,
            ..selection.clone()
        };
        let (mut owners, mut others) = (BTreeMap::new(), Vec::new());
        for activity in self.select(&whole)? {
            let Some(call) = self.call(activity) else {
                continue;
            };
            let lane = (call.process, call.thread);
            match lanes.get_mut(&lane) {
                Some(frames) => owners
                    .extend(add(frames, call.start, activity).then_some((activity.stream, lane))),
                None => others.push((activity, call)),
            }
        }
        // A helper thread, such as that of PyTorch's backward pass, works on the frame's streams.
        let steps = lanes
            .keys()
            .next()
            .copied()
            .filter(|_| unnumbered(name) == PROFILER_STEP);
        for (activity, call) in others {
            let lane = owners.get(&activity.stream).or(steps.as_ref());
            if let Some(frames) = lane.and_then(|it| lanes.get_mut(it)) {
                add(frames, call.start, activity);
            }
        }
        let window = selection.from.unwrap_or_default()..selection.to.unwrap_or(Time::MAX);
        let mut frames = Vec::from_iter(lanes.into_values().flatten());
        frames.retain(|it| window.contains(&it.range.start) && !it.work.is_empty());
        frames.sort_by_key(|it| it.range.start);
        frames
            .iter_mut()
            .for_each(|it| it.work.sort_by_key(|work| work.start));
        if frames.is_empty() {
            let reason = format!(
                "no range named `{}` launches GPU work in the chosen part of the trace",
                printable(name)
            );
            return Err(Error::unusable(
                reason,
                "put the range around the launches, in the thread that makes them",
            ));
        }
        Ok(frames)
    }

    /// The names of its ranges, without their numbers.
    pub(crate) fn range_names(&self) -> Vec<String> {
        let names = BTreeSet::from_iter(self.stems());
        Vec::from_iter(
            names
                .into_iter()
                .take(LISTED)
                .map(|it| format!("{:.60}", printable(it))),
        )
    }

    fn range_choices(&self) -> String {
        match &self.range_names()[..] {
            [] => "mark each frame with `nvtxRangePushA(\"frame\")` and `nvtxRangePop()`, or `torch.cuda.nvtx.range(\"frame\")`, and run `smsched capture`; under PyTorch's profiler, use `record_function(\"frame\")`".into(),
            names => format!("its ranges include: `{}`", names.join("`, `")),
        }
    }
}

/// Gives an operation to the frame in which it was `called`, and says whether there is one.
fn add<'a>(frames: &mut [Frame<'a>], called: Time, activity: &'a Activity) -> bool {
    let begun = frames.partition_point(|it| it.range.start <= called);
    let frame = frames[..begun]
        .last_mut()
        .filter(|it| called <= it.range.end);
    frame.map(|it| it.work.push(activity)).is_some()
}
