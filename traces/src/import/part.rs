//! The operations of one workload: those of one process on one GPU.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use smsched_sim::wording::quoted;
use smsched_sim::{Device, Direction, Time};

use super::Workload;
use super::frames::{self, Frames, Times};
use crate::error::{Error, Result};
use crate::inspect::extent;
use crate::kernel::short_name;
use crate::limits;
use crate::priors::PRIORS;
use crate::trace::{Activity, Company, Frame, PROFILER_STEP, Stream, StreamKey, Trace, What};

/// Fewer ranges of one name are as likely the halves of a job.
const FEWEST_FRAMES: usize = 3;

pub(super) struct Part<'a> {
    pub(super) workload: &'a Workload<'a>,
    pub(super) trace: &'a Trace,
    /// By start. At least one is a kernel.
    pub(super) activities: Vec<&'a Activity>,
    /// For each of the trace's streams that it uses, that stream's place among them.
    pub(super) streams: BTreeMap<usize, usize>,
    /// Its first stream, and so its GPU and process.
    pub(super) key: StreamKey,
    /// Where it has jobs, `activities` are those of the chosen one.
    pub(super) frames: Option<Frames<'a>>,
    /// The other streams' kernels.
    pub(super) company: Company,
    /// Whether it is one side of a program that was traced as a whole.
    pub(super) is_as_traced: bool,
    /// Whether it is urgent, and its graphs are taken to keep their nodes' priorities, as PyTorch's do.
    pub(super) has_node_priority: bool,
    pub(super) left_others_out: bool,
}

impl<'a> Part<'a> {
    /// Unless it names its streams, it leaves out those that `others` have named in the same trace.
    pub(super) fn of(
        workload: &'a Workload<'a>,
        others: &[Part<'_>],
        is_urgent: bool,
    ) -> Result<Self> {
        let trace = workload.trace;
        let mut frames = match &workload.job {
            Some(name) => Some(trace.frames(name, &workload.selection)?),
            None => trace
                .frames(PROFILER_STEP, &workload.selection)
                .ok()
                .filter(|it| it.len() > 1),
        };
        let mut activities = match &frames {
            Some(frames) => frames.iter().flat_map(|it| it.work.clone()).collect(),
            None => trace.select_with(&workload.selection, |it| {
                !is_urgent || it.launch().is_some()
            })?,
        };
        let named_streams = |other: &&Part<'_>| {
            std::ptr::eq(other.trace, trace)
                && (!other.workload.selection.streams.is_empty()
                    || other.workload.selection.process.is_some()
                    || (other.workload.job.is_some() && workload.job.is_none()))
        };
        for other in others
            .iter()
            .filter(named_streams)
            .filter(|_| workload.selection.streams.is_empty())
        {
            activities.retain(|activity| !other.streams.contains_key(&activity.stream));
        }
        let owner = |activity: &Activity| (trace.key(activity).gpu, trace.key(activity).process);
        // A background may do nothing but load data.
        let only_copies = !is_urgent && activities.iter().all(|it| it.launch().is_none());
        let mut times = BTreeMap::<_, Time>::new();
        for work in (activities.iter()).filter(|it| only_copies || it.launch().is_some()) {
            *times.entry(owner(work)).or_default() += work.duration();
        }
        let Some((&busiest, _)) = times.iter().rev().max_by_key(|(_, time)| **time) else {
            return Err(Error::unusable(
                "no kernel is left for this work",
                "name fewer of the background's streams, or ranges that launch kernels",
            ));
        };
        activities.retain(|activity| owner(activity) == busiest);
        let own = BTreeSet::from_iter(activities.iter().map(|it| it.stream));
        let company = Company::of(trace, busiest.0, |it| own.contains(&it));
        if let Some(frames) = &mut frames {
            frames
                .iter_mut()
                .for_each(|it| it.work.retain(|it| own.contains(&it.stream)));
            frames.retain(|it: &Frame<'_>| !it.work.is_empty());
        }
        let is_marked = workload
            .job
            .as_ref()
            .is_some_and(|it| !it.trim().starts_with(PROFILER_STEP));
        let frames = frames.map(|all| Frames::new(all, is_marked, is_urgent, &company));
        let activities = frames
            .as_ref()
            .map_or(activities, |it| it.chosen.work.clone());
        let mut streams = BTreeMap::new();
        for activity in &activities {
            let next = streams.len();
            streams.entry(activity.stream).or_insert(next);
        }
        let key = trace.key(activities[0]);
        let part = Self {
            workload,
            trace,
            activities,
            streams,
            key,
            frames,
            company,
            is_as_traced: false,
            has_node_priority: false,
            left_others_out: times.len() > 1,
        };
        part.check_size().map(|()| part)
    }

    /// Whether its GPU ran other kernels too, and all were of its own process.
    pub(super) fn ran_beside_own_process(&self) -> bool {
        let is_other = |it: &&Activity| {
            it.launch().is_some()
                && self.trace.key(it).gpu == self.key.gpu
                && !self.streams.contains_key(&it.stream)
        };
        let others = self.trace.activities.iter().filter(is_other);
        BTreeSet::from_iter(others.map(|it| self.trace.key(it).process))
            == [self.key.process].into()
    }

    fn check_size(&self) -> Result<()> {
        match self.activities.get(limits::IMPORTED_OPERATIONS) {
            None => Ok(()),
            Some(first_too_many) => Err(Error::unusable(
                format!(
                    "it has {} GPU operations, and the limit for a task is {}",
                    self.activities.len(),
                    limits::IMPORTED_OPERATIONS
                ),
                format!(
                    "choose one iteration with `--from` and `--to`; the limit is reached at {}",
                    first_too_many.start
                ),
            )),
        }
    }

    pub(super) fn shares_trace(&self, other: &Self) -> bool {
        std::ptr::eq(self.trace, other.trace)
    }

    /// In their order in the scenario.
    pub(super) fn traced_streams(&self) -> impl Iterator<Item = &'a Stream> + use<'a> {
        let (trace, places) = (
            self.trace,
            self.streams.iter().map(|(&it, &place)| (place, it)),
        );
        BTreeMap::from_iter(places)
            .into_values()
            .map(|it| &trace.streams[it])
    }

    /// Why a trace of all `parts` together, of which this has the frames, is not one of those.
    pub(super) fn strangeness(&self, parts: &[Self]) -> Option<String> {
        let names = |part: &Self| kernel_names(part.trace, part.activities.iter().copied());
        let lacks = |own: &BTreeSet<_>, others: &BTreeSet<_>| {
            2 * own.intersection(others).count() < own.len()
        };
        let why = if lacks(&names(self), &names(&parts[0])) {
            "most kernels of its frames are not the urgent work's".into()
        } else {
            let all = kernel_names(self.trace, self.trace.activities.iter());
            let absent = parts[1..].iter().find(|it| lacks(&names(it), &all))?;
            format!("it lacks most kernels of {}", absent.workload.label)
        };
        Some(format!(
            "{}: {why}, so nothing is fitted to it",
            self.workload.label
        ))
    }

    /// Names the ranges that look like jobs, where the whole trace became one.
    pub(super) fn unused_frames(&self) -> Option<String> {
        let repeats = |name: &String| {
            let frames = self.trace.frames(name, &self.workload.selection);
            frames.is_ok_and(|it| it.len() >= FEWEST_FRAMES)
        };
        let mut names = self.frames.is_none().then(|| self.trace.range_names())?;
        names.retain(repeats);
        (!names.is_empty()).then(|| format!(
            "{}: all of it is taken as one job; if each of its ranges {} is one, name that with `--job`",
            self.workload.label,
            Vec::from_iter(names.iter().map(|it| quoted(it))).join(" or ")
        ))
    }

    pub(super) fn is_pytorch(&self) -> bool {
        let mut launches = self.activities.iter().filter_map(|it| it.launch());
        self.trace.host_operators
            || launches.any(|it| self.trace.names[it.name].contains("at::native"))
    }

    /// The copy or memset that the driver made this kernel of, where it is a node of an urgent PyTorch
    /// graph. Such a node loses its priority, so it must not pass for one of the program's kernels.
    pub(super) fn driver_node(&self, activity: &Activity, device: &Device) -> Option<What> {
        let name = &self.trace.names[activity.launch()?.name];
        if !self.has_node_priority || !self.trace.is_drivers_node(activity) {
            return None;
        }
        // No profiler gives its size.
        let moving = activity.duration().as_secs_f64() - PRIORS.size.start_up_us / 1e6;
        let bytes = (moving * device.memory.bandwidth * device.memory.efficiency) as u64;
        Some(match name.starts_with("memset") {
            true => What::Memset {
                bytes: bytes.max(device.copy.memset_on_engine + 1),
            },
            false => What::Copy {
                bytes: bytes / 2,
                direction: Direction::OnDevice,
                pageable: false,
                peer: false,
            },
        })
    }

    /// The period and the jitter of its frames.
    pub(super) fn rhythm(&self) -> Option<(Time, Time)> {
        self.frames.as_ref()?.rhythm()
    }

    /// Its kernels' times in all its frames, by their place.
    pub(super) fn times(&self) -> HashMap<usize, Times> {
        self.frames
            .as_ref()
            .map(|it| it.times(&self.company))
            .unwrap_or_default()
    }

    /// The nearest that its frames come to each kernel's duration alone.
    pub(super) fn durations(&self) -> HashMap<usize, Time> {
        let least = |it: Times| it.alone.unwrap_or(it.all.percentile(0.0));
        self.times()
            .into_iter()
            .map(|(place, it)| (place, least(it)))
            .collect()
    }

    /// Whether it only copies, and waits after each job. That short pause is when others get the engine.
    pub(super) fn frees_copy_engine(&self) -> bool {
        self.activities.iter().all(|it| it.launch().is_none())
            && !(self.frames.as_ref()).is_some_and(|it| frames::is_queued_ahead(&it.all))
    }

    /// From its first operation's start to its last one's end.
    pub(super) fn length(&self) -> Time {
        let (start, end) = extent(&self.activities);
        end - start
    }
}

fn kernel_names<'a>(trace: &Trace, work: impl Iterator<Item = &'a Activity>) -> BTreeSet<String> {
    let names = BTreeSet::from_iter(work.filter_map(|it| Some(it.launch()?.name))).into_iter();
    BTreeSet::from_iter(names.map(|it| short_name(&trace.names[it])))
}
