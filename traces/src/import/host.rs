//! The host's own time between its calls, as it would be with no profiler.
//!
//! The calls themselves are left out, since the device profile says what they cost. So are the
//! stalls and the overhead that the trace records. PyTorch's profiler also slows the code between
//! calls, by the shares in `priors.toml`.

use std::collections::HashMap;

use smsched_sim::{Device, Time};

use super::moves::Move;
use super::part::Part;
use crate::priors::PRIORS;
use crate::trace::{Call, CallKind, Format, Trace};

/// Gaps at one place in a program count as equal within this factor of their median, or this time.
const ALIKE_FACTOR: u64 = 2;
const ALIKE_TIME: Time = Time::from_micros(5);
/// A shorter gap is not worth a step.
const SHORTEST: Time = Time::from_nanos(500);

/// The host's time before each move.
pub(super) fn gaps(part: &Part<'_>, moves: &[Move<'_>], device: &Device) -> Vec<Time> {
    let trace = part.trace;
    let mut lost = Lost::new(part, moves);
    let mut clock = moves[0].start;
    let gap = |next: &Move<'_>| {
        let gap = next.start - clock - lost.between(clock, next.start);
        clock = match next.call {
            Some(_) => clock.max(next.end),
            None => clock.max(next.start) + device.host.launch.at(gap, 50.0),
        };
        if next.call.is_some() {
            gap - added_by_profiler(trace, gap)
        } else {
            gap
        }
    };
    moves.iter().map(gap).collect()
}

fn added_by_profiler(trace: &Trace, gap: Time) -> Time {
    let share = match trace.format {
        Format::Kineto if trace.host_operators => PRIORS.profiler.with_operators,
        Format::Kineto => PRIORS.profiler.without_operators,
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
    for gap in gaps {
        *gap = if *gap < SHORTEST {
            Time::ZERO
        } else {
            Time::from_nanos((gap.nanos() + 50) / 100 * 100)
        };
    }
}

/// The stalls and profiler overhead of a workload's threads, as stretches that do not overlap.
struct Lost {
    stretches: Vec<(Time, Time)>,
    passed: usize,
}

impl Lost {
    fn new(part: &Part<'_>, moves: &[Move<'_>]) -> Self {
        let threads: std::collections::HashSet<_> = moves
            .iter()
            .filter_map(|each| each.call?.1.thread)
            .collect();
        let holds_up = |call: &&Call| {
            matches!(call.kind, CallKind::Interruption(_))
                && call.process == part.key.process
                && call.thread.is_none_or(|thread| threads.contains(&thread))
        };
        let mut stretches: Vec<(Time, Time)> = Vec::new();
        for call in part.trace.calls.iter().filter(holds_up) {
            match stretches.last_mut() {
                Some((_, end)) if call.start <= *end => *end = call.end.max(*end),
                _ => stretches.push((call.start, call.end)),
            }
        }
        Self {
            stretches,
            passed: 0,
        }
    }

    /// `from` never goes back from one call to the next.
    fn between(&mut self, from: Time, to: Time) -> Time {
        self.passed += self.stretches[self.passed..].partition_point(|&(_, end)| end <= from);
        let within = self.stretches[self.passed..]
            .iter()
            .take_while(|(start, _)| *start < to);
        within
            .map(|&(start, end)| end.min(to) - start.max(from))
            .sum()
    }
}
