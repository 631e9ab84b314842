//! The host's own time between its calls, as it would be with no profiler.
//!
//! The calls themselves are left out, since the device profile says what they cost. So are the
//! stalls and the overhead that the trace records. PyTorch's profiler also slows the code between
//! calls, by the shares in `priors.toml`.

use std::collections::{HashMap, HashSet};

use smsched_sim::{Device, Time};

use super::moves::Move;
use super::part::Part;
use crate::inspect::extent;
use crate::priors::PRIORS;
use crate::trace::{Call, CallKind, Format, Stretches, Trace};

/// Gaps at one place in a program count as equal within this factor of their median, or this time.
const ALIKE_FACTOR: u64 = 2;
const ALIKE_TIME: Time = Time::from_micros(5);
/// No ordinary call takes this long, even under a profiler.
const SLOW_CALL: Time = Time::from_micros(50);
/// Less of a job is not worth naming.
const NOTABLE_SHARE: f64 = 0.03;
/// A single gap may be a stall if it is longer than this, and than this share of its job.
const SHORTEST_STALL: Time = Time::from_micros(200);
const STALL_SHARE: f64 = 0.25;
/// A shorter gap is not worth a step.
const SHORTEST: Time = Time::from_nanos(500);

/// The host's time before each move.
pub(super) fn gaps(part: &Part<'_>, moves: &[Move<'_>], device: &Device) -> Vec<Time> {
    let (lost, mut clock) = (lost(part, moves), moves[0].start);
    let gap = |next: &Move<'_>| {
        let gap = next.start - clock - lost.between(clock, next.start);
        if next.call.is_some() {
            clock = clock.max(next.end);
            return gap - added_by_profiler(part.trace, gap);
        }
        clock = (clock.max(next.start) + device.host.launch.at(gap, 50.0)).max(next.end);
        gap
    };
    moves.iter().map(gap).collect()
}

/// The host's time in a marked frame before its first move, and after its work and its last wait.
pub(super) fn edges(part: &Part<'_>, moves: &[Move<'_>]) -> [Time; 2] {
    let Some(frames) = part.frames.as_ref().filter(|it| it.is_marked) else {
        return [Time::ZERO; 2];
    };
    let (trace, range, lost) = (part.trace, frames.chosen.range, lost(part, moves));
    let inside = |time| trace.calls.partition_point(|it| it.start < time);
    let calls = trace.calls[inside(range.start)..inside(range.end)].iter();
    let calls = calls.filter(|it| (it.process, it.thread) == (range.process, range.thread));
    let done = calls
        .map(|it| it.end)
        .fold(extent(&part.activities).1, Time::max);
    let marking = u64::from(trace.format == Format::Kineto) * PRIORS.profiler.range_us;
    [(range.start, moves[0].start), (done, range.end)].map(|(from, to)| {
        let gap = to - from - lost.between(from, to) - Time::from_micros(marking);
        rounded(gap - added_by_profiler(trace, gap))
    })
}

/// Names a gap that outweighs all the others, where no second job shows whether it is usual.
pub(super) fn likely_stall(part: &Part<'_>, gaps: &[Time]) -> Option<String> {
    let (longest, all): (_, Time) = (*gaps.iter().max()?, gaps.iter().copied().sum());
    let stands_out = longest > all - longest && longest > part.length().scaled(STALL_SHARE);
    (part.frames.is_none() && stands_out && longest > SHORTEST_STALL).then(|| {
        format!(
            "one pause of the host takes {longest} of its job, and is kept; if that was a stall, shorten that `host` step, or trace several jobs and give `--job`"
        )
    })
}

fn added_by_profiler(trace: &Trace, gap: Time) -> Time {
    let share = match trace.format {
        Format::Kineto if trace.host_operators => PRIORS.profiler.with_operators,
        Format::Kineto | Format::Capture => PRIORS.profiler.without_operators,
        _ => 0.0,
    };
    gap.scaled(share)
        .min(Time::from_micros(PRIORS.profiler.most_added_us))
}

/// Gives the gaps at each `place` in the program their mean, so that loops fold and the total
/// stays. A gap that is unlike the others keeps its own time, unless it was a cold start.
pub(super) fn even_out<P: std::hash::Hash + Eq>(
    trace: &Trace,
    gaps: &mut [Time],
    places: impl Iterator<Item = P>,
) {
    let cold_start = Time::from_micros(PRIORS.profiler.cold_start_us);
    let mut by_place = HashMap::<P, Vec<usize>>::new();
    places
        .enumerate()
        .for_each(|(index, place)| by_place.entry(place).or_default().push(index));
    for indexes in by_place.into_values() {
        let mut sorted: Vec<_> = indexes.iter().map(|&index| gaps[index]).collect();
        sorted.sort_unstable();
        let median = sorted[(sorted.len() - 1) / 2];
        let alike = |gap: Time| {
            gap.max(median) <= (gap.min(median) * ALIKE_FACTOR).max(gap.min(median) + ALIKE_TIME)
        };
        let first = &mut gaps[indexes[0]];
        if trace.format == Format::Kineto && (median..median + cold_start).contains(first) {
            *first = median;
        }
        let usual: Vec<_> = indexes
            .into_iter()
            .filter(|&index| alike(gaps[index]))
            .collect();
        let mean = usual
            .iter()
            .map(|&index| gaps[index])
            .sum::<Time>()
            .scaled(1.0 / usual.len() as f64);
        usual.into_iter().for_each(|index| gaps[index] = mean);
    }
    gaps.iter_mut().for_each(|gap| *gap = rounded(*gap));
}

pub(super) fn rounded(gap: Time) -> Time {
    if gap < SHORTEST {
        Time::ZERO
    } else {
        Time::from_nanos((gap.nanos() + 50) / 100 * 100)
    }
}

/// The stalls and profiler overhead of a workload's threads.
fn lost(part: &Part<'_>, moves: &[Move<'_>]) -> Stretches {
    let threads: HashSet<_> = moves
        .iter()
        .filter_map(|each| each.call?.1.thread)
        .collect();
    let holds_up = |call: &&Call| {
        matches!(call.kind, CallKind::Interruption(_))
            && call.process == part.key.process
            && call.thread.is_none_or(|thread| threads.contains(&thread))
    };
    Stretches::during(
        part.trace
            .calls
            .iter()
            .filter(holds_up)
            .map(|it| (it.start, it.end)),
    )
}

/// Names what a job loses because the profiler's share of its gaps is taken out, and the device
/// profile says what its calls cost. That counts only as far as the GPU was idle for it. `kept` is
/// the host's time before each move in the scenario.
pub(super) fn left_out(
    part: &Part<'_>,
    moves: &[Move<'_>],
    kept: &[Time],
    device: &Device,
) -> Option<String> {
    let (lost, mut slow, mut count) = (lost(part, moves), Time::ZERO, 0);
    let (mut idle_from, mut gpu) = (moves[0].start, part.activities.iter().peekable());
    let (mut clock, mut ahead, mut stretch) = (moves[0].start, Time::ZERO, Time::ZERO);
    let own = |from: Time, to: Time| to - from - lost.between(from, to);
    for (each, &kept) in moves.iter().zip(kept).filter(|it| it.0.call.is_some()) {
        let gap = own(clock, each.start);
        (clock, ahead) = (clock.max(each.end), ahead + gap - kept);
        let Some(start) = each.issued.first().map(|&it| part.activities[it].start) else {
            ahead = if each.kind().is_sync() {
                Time::ZERO
            } else {
                ahead
            };
            continue;
        };
        while let Some(earlier) = gpu.next_if(|it| it.start < start) {
            idle_from = idle_from.max(earlier.end);
        }
        let in_call = own(each.start.max(idle_from), each.end.min(start));
        let mut idle = own(idle_from, start);
        if in_call > SLOW_CALL {
            (slow, count, idle) = (slow + in_call, count + 1, idle - in_call);
        } else {
            ahead += own(each.start, each.end.min(start)) - device.host.launch.at(gap, 50.0);
        }
        (stretch, ahead) = (stretch + ahead.min(idle), ahead - idle);
        // A copy's call that outlasts it has waited for the GPU, as a sync does.
        let first = part.activities[each.issued[0]];
        if first.launch().is_none() && first.end <= each.end {
            ahead = Time::ZERO;
        }
        // Under a profiler, a graph's first nodes can be done before its call has issued the next.
        let mut busy_until = start;
        for node in each.issued.iter().map(|&it| &part.activities[it]) {
            stretch += own(busy_until, node.start.min(each.end));
            busy_until = busy_until.max(node.end);
        }
    }
    let (start, end) = (moves[0].start, extent(&part.activities).1);
    let stalls = lost.between(start, end);
    let all = slow + stalls + stretch;
    let parts = [
        (
            slow,
            format!("in slow calls, such as a first launch (calls: {count})"),
        ),
        (stalls, "in stalls and the profiler's own work".into()),
        (stretch, "by which the profiler slowed the host".into()),
    ];
    let parts = parts.iter().filter(|it| it.0 > Time::ZERO);
    let parts = Vec::from_iter(parts.map(|(time, what)| format!("{time} {what}"))).join("; ");
    (all > (end - start).scaled(NOTABLE_SHARE)).then(|| {
        format!(
            "its job leaves out {all} of the {} that it took: {parts}",
            end - start
        )
    })
}
