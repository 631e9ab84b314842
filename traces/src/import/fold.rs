//! Folds steps that repeat.

use std::collections::HashMap;
use std::iter;

use smsched_sim::Step;

/// The most steps in one repeated body. The search takes up to this many comparisons for each step.
const LONGEST_BODY: usize = 2048;

/// The same steps, with each run of equal stretches as one `Repeat`.
pub(super) fn fold(mut steps: &[Step]) -> Vec<Step> {
    let all_distances = distances_to_alike(steps);
    let (mut folded, mut distances) = (Vec::new(), &all_distances[..]);
    while let Some(first) = steps.first() {
        let (length, count) = best_run(steps, distances).unwrap_or((1, 1));
        folded.push(match count {
            1 => first.clone(),
            _ => Step::Repeat {
                count: count as u64,
                steps: fold(&steps[..length]),
            },
        });
        (steps, distances) = (&steps[length * count..], &distances[length * count..]);
    }
    folded
}

/// From each step, how far on two steps stand that look like it and the next. Only there can a
/// second round begin, which spares the search all other places.
fn distances_to_alike(steps: &[Step]) -> Vec<Option<usize>> {
    let look = |step: &Step| match step {
        Step::Sync(index) | Step::SyncEvent(index) => (None, *index as u64),
        Step::Host(time) => (None, time.mean().picos()),
        _ => (step.operation(), 0),
    };
    let (mut distances, mut next) = (vec![None; steps.len()], HashMap::new());
    for (at, pair) in steps.windows(2).enumerate().rev() {
        let alike = next.insert([look(&pair[0]), look(&pair[1])], at);
        distances[at] = alike.map(|alike| alike - at);
    }
    distances
}

/// The body's length and the count of the run at the start that saves the most steps.
fn best_run(steps: &[Step], distances: &[Option<usize>]) -> Option<(usize, usize)> {
    let saved = |(length, count): (usize, usize)| length * (count - 1);
    let mut best: Option<(usize, usize)> = None;
    let lengths = iter::successors(distances[0], |&length| Some(length + distances[length]?));
    let longest = LONGEST_BODY.min(steps.len() / 2);
    for length in iter::once(1)
        .chain(lengths)
        .take_while(|&length| length <= longest)
    {
        // A multiple of a body, within that body's run, finds the same run again.
        let known = best
            .is_some_and(|(body, count)| length.is_multiple_of(body) && 2 * length <= body * count);
        if known || steps[length] != steps[0] {
            continue;
        }
        let (body, rest) = steps.split_at(length);
        let repeats = rest.chunks_exact(length).take_while(|chunk| *chunk == body);
        let count = 1 + repeats.count();
        if saved((length, count)) > best.map_or(0, saved) {
            best = Some((length, count));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use smsched_sim::walk;

    use super::*;

    #[test]
    fn an_inner_loop_folds_inside_an_outer_one() {
        let steps = [0, 0, 0, 1]
            .repeat(50)
            .into_iter()
            .map(Step::Sync)
            .collect::<Vec<_>>();
        let inner = Step::Repeat {
            count: 3,
            steps: vec![Step::Sync(0)],
        };
        assert_eq!(
            fold(&steps),
            [Step::Repeat {
                count: 50,
                steps: vec![inner, Step::Sync(1)]
            }]
        );
    }

    proptest! {
        #[test]
        fn folding_loses_nothing(streams in prop::collection::vec(0..3_usize, 0..60)) {
            let steps: Vec<_> = streams.into_iter().map(Step::Sync).collect();
            prop_assert_eq!(Vec::from_iter(walk::unrolled(&fold(&steps)).cloned()), steps);
        }
    }
}
