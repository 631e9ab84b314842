//! How a job's time on the host varies, as a step at the place that causes it. A remedy that removes
//! the cause then removes the variation too.

use smsched_sim::{Distribution, Step, Time};

use super::host::rounded;
use super::part::Part;
use crate::priors::PRIORS;
use crate::trace::{Activity, Call, Frame, What};

/// A part of the frames is the cause where it has this share of what the slower ones lose.
const MOST: f64 = 2.0 / 3.0;

/// Where the slower frames lose their time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    PageableCopies,
    Launching,
    Elsewhere,
}

/// Adds the variation to the `groups` of steps, one for each call, which have these `gaps` before
/// them. Returns what has no place there, and so belongs at the job's end.
pub(super) fn place<'a>(
    part: &'a Part<'_>,
    gaps: &[Time],
    groups: &mut [Vec<Step>],
) -> Option<&'a Distribution> {
    let excess = part.frames.as_ref().and_then(|it| it.excess.as_ref());
    let is_pageable = |it: &Step| matches!(it, Step::Copy(copy) if copy.pageable);
    let (copy, has_several) = (
        groups.iter().position(|it| it.iter().any(is_pageable)),
        groups.len() > 1,
    );
    // Before the last call, a GPU that is still busy hides it.
    let before_last = match (excess, excess.map(|_| cause(part)), copy) {
        (Some(excess), Some(Cause::PageableCopies), Some(copy)) => {
            groups[copy].push(Step::Host(excess.clone()));
            of_python(part, gaps)
        }
        (Some(excess), Some(Cause::Launching), _) if has_several => Some(excess.clone()),
        _ if part.frames.is_some() => return excess,
        _ => of_python(part, gaps),
    };
    groups.last_mut()?.insert(0, Step::Host(before_last?));
    None
}

/// What Python adds to some jobs, where the trace does not show that.
fn of_python(part: &Part<'_>, gaps: &[Time]) -> Option<Distribution> {
    let (all, prior): (Time, _) = (gaps.iter().copied().sum(), &PRIORS.interpreter);
    let is_eager = part.is_pytorch() && all >= Time::from_micros(prior.least_gaps_us);
    let [mean, deviation] = [prior.mean, prior.deviation].map(|it| rounded(all.scaled(it)));
    is_eager.then_some(Distribution::LogNormal { mean, deviation })
}

fn cause(part: &Part<'_>) -> Cause {
    let marked = part.frames.iter().filter(|it| it.is_marked);
    let mut frames = Vec::from_iter(marked.flat_map(|it| it.varying()));
    frames.sort_by_cached_key(|it| it.latency());
    let half = frames.len() / 2;
    let lost = |time: &dyn Fn(&Frame<'_>) -> Time| {
        let sum = |some: &[&Frame<'_>]| some.iter().map(|it| time(it)).sum::<Time>();
        sum(&frames[frames.len() - half..]) - sum(&frames[..half])
    };
    let calls = |frame: &Frame<'_>, wanted: fn(&Activity) -> bool| -> Vec<&Call> {
        let work = frame.work.iter().filter(|it| wanted(it));
        work.filter_map(|it| part.trace.call(it)).collect()
    };
    let copying = |frame: &Frame<'_>| {
        let copies = calls(frame, |it| {
            matches!(it.what, What::Copy { pageable: true, .. })
        });
        copies.iter().map(|it| it.end - it.start).sum()
    };
    let launching = |frame: &Frame<'_>| {
        let all = calls(frame, |_| true);
        let (start, end) = (
            all.iter().map(|it| it.start).min(),
            all.iter().map(|it| it.end).max(),
        );
        end.unwrap_or_default() - start.unwrap_or_default()
    };
    let most = lost(&|it| it.latency()).scaled(MOST);
    match () {
        () if lost(&copying) > most => Cause::PageableCopies,
        () if lost(&launching) > most => Cause::Launching,
        () => Cause::Elsewhere,
    }
}
