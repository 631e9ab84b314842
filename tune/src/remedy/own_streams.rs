//! Streams that only urgent work uses, which a priority and a partition both need.

use std::collections::BTreeMap;

use smsched_sim::walk::{self, Written};
use smsched_sim::{Scenario, Step, Stream, StreamKind, Time};

use crate::problem::Problem;
use crate::steps::{streams_on_sms, swap_stream};
use crate::wording::{fresh, identifier};

pub(super) const RELIES: &str = "a task may rely on the order between the default stream and a blocking one, which would end; order them with events first";

/// Moves urgent work out of the default stream and of the bulk work's streams, into new ones.
/// Returns the urgent streams, each with the shortest deadline of its tasks.
pub(super) fn separate(problem: &Problem, scenario: &mut Scenario) -> BTreeMap<usize, Time> {
    let bulk = problem.bulk_streams(scenario);
    for stream in urgent_streams(problem, scenario).into_keys() {
        let mut own = scenario.streams[stream].clone();
        let shared = bulk.contains(&stream);
        let is_default = own.kind == StreamKind::Default;
        if (shared || is_default) && !(is_default && problem.relies_on_default_stream(true)) {
            let names = scenario.streams.iter().map(|it| &it.name);
            own.name = fresh(&format!("{}_urgent", own.name), names);
            if is_default {
                own.kind = StreamKind::NonBlocking;
            }
            let own = scenario.add_stream(own);
            for task in problem.tasks_mut(scenario, true) {
                swap_stream(&mut task.steps, stream, own);
            }
        }
    }
    urgent_streams(problem, scenario)
}

fn urgent_streams(problem: &Problem, scenario: &Scenario) -> BTreeMap<usize, Time> {
    let mut streams = BTreeMap::new();
    let tasks = scenario.tasks.iter().zip(scenario.deadlines());
    for ((task, deadline), _) in tasks.zip(&problem.urgent).filter(|(_, it)| **it) {
        for stream in streams_on_sms(&task.steps) {
            let shortest = streams.entry(stream).or_insert(Time::MAX);
            *shortest = deadline.unwrap_or(Time::MAX).min(*shortest);
        }
    }
    streams
}

/// The streams of `changed` that are new, or differ from the problem's.
pub(super) fn changed<'a>(
    problem: &'a Problem,
    changed: &'a Scenario,
) -> impl Iterator<Item = &'a Stream> {
    let streams = changed.streams.iter().enumerate();
    streams
        .filter(|(index, it)| problem.scenario.streams.get(*index) != Some(it))
        .map(|it| it.1)
}

/// The section that creates each stream of `tuned` that is new or changed, or is in a green context
/// that the advice makes. None where there is no such stream.
pub(crate) fn created(problem: &Problem, tuned: &Scenario, splits_anew: bool) -> Option<String> {
    let is_pytorch = problem.is_pytorch();
    let is_due = |&(index, stream): &(usize, &Stream)| {
        problem.scenario.streams.get(index) != Some(stream)
            || (splits_anew && stream.partition.is_some())
    };
    let streams = Vec::from_iter(tuned.streams.iter().enumerate().filter(is_due));
    let create = |(_, stream): &(usize, &Stream)| {
        let (name, level) = (
            identifier(&stream.name),
            problem.device.priority(stream.priority),
        );
        let context = stream.partition.map(|part| match splits_anew {
            true => format!("green[{part}]"),
            false => format!("{}_context", identifier(&tuned.partitions[part].name)),
        });
        let flags = match stream.kind {
            StreamKind::Blocking => "cudaStreamDefault",
            _ => "cudaStreamNonBlocking",
        };
        match (is_pytorch, context) {
            (false, None) => format!("\ncudaStreamCreateWithPriority(&{name}, {flags}, {level});"),
            (false, Some(green)) => format!(
                "\ncuGreenCtxStreamCreate(&{name}, {green}, CU_STREAM_NON_BLOCKING, {level});"
            ),
            (true, None) => format!("\n{name} = torch.cuda.Stream(priority={level})"),
            (true, Some(green)) if splits_anew => format!(
                "\n{name} = torch.cuda.ExternalStream(int(call(cu.cuGreenCtxStreamCreate, {green}, 1, {level})[0]))"
            ),
            (true, Some(green)) => format!(
                "\n{name} = torch.cuda.ExternalStream(int(cu.cuGreenCtxStreamCreate({green}, 1, {level})[1]))"
            ),
        }
    };
    let heading = match is_pytorch {
        true => {
            "# Where the streams are created. Run each one's work under `with torch.cuda.stream(...)`:"
        }
        false => "// Where the streams are created. Lower is more urgent:",
    };
    let needs_driver = streams.iter().any(|it| it.1.partition.is_some()) && !splits_anew;
    let import = match is_pytorch && needs_driver {
        true => "\nfrom cuda.bindings import driver as cu",
        false => "",
    };
    let calls: String = streams.iter().map(create).collect();
    (!streams.is_empty()).then(|| format!("{heading}{import}{calls}"))
}

/// What the new streams of `scenario` take for granted.
pub(crate) fn assumptions(problem: &Problem, scenario: &Scenario) -> Vec<String> {
    let old = &problem.scenario.streams;
    let is_new = scenario.streams.len() > old.len();
    let is_unblocked = old
        .iter()
        .zip(&scenario.streams)
        .any(|(old, new)| old.kind != new.kind);
    let is_moved_copy = |it: Written| matches!(it.step, Step::Copy(copy) if copy.blocking && copy.stream >= old.len());
    let moves_copy = (scenario.tasks.iter()).any(|it| walk::written(&it.steps).any(is_moved_copy));
    let sentences = [
        moves_copy.then(|| "Each cudaMemcpy of the urgent work becomes a cudaMemcpyAsync into its new stream, and then a cudaStreamSynchronize.".into()),
        is_new.then(|| "The urgent work moves to a stream of its own, and needs nothing that other work left in the old one or in the default stream. If it does, make it wait for an event.".into()),
        is_unblocked.then(|| "No work relies on the implicit order between the legacy default stream and blocking streams, which ends. Where some does, order it with events, or there is a race.".into()),
        problem.recapture(|_, urgent| urgent || !scenario.partitions.is_empty()),
    ];
    sentences.into_iter().flatten().collect()
}
