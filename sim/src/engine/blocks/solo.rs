//! An approximation for real programs, which launch the same kernels again and again, and mostly
//! with the GPU to themselves. `exact` turns it off.
//!
//! Such a launch takes as long as one of a few runs of that kernel on an empty GPU, and its blocks
//! are never placed. Should another kernel come meanwhile, they are, from its start up to then.

use std::collections::HashMap;

use super::plan::Plan;
use super::{Notice, Outbox, Outcome, Request, Scheduler};
use crate::device::Held;
use crate::{Obstacle, Time};

/// The runs that stand for a kernel. As many of its launches are first simulated in full.
const RUNS: u64 = 8;

/// A kernel's run on an empty GPU, from time zero.
#[derive(Clone, Copy)]
struct Alone {
    end: Time,
    outcome: Outcome,
    memory_delay: Time,
}

/// A kernel's runs within one domain, and how often it has found the GPU empty there.
#[derive(Default)]
struct Known {
    runs: [Option<Alone>; RUNS as usize],
    launches: u64,
}

pub(in crate::engine) struct Solos<'a, S> {
    plan: &'a Plan<'a>,
    scheduler: S,
    known: HashMap<(usize, usize), Known>,
    /// The launch whose blocks are not placed, and when it began.
    passing: Option<(Request, Time, Alone)>,
}

impl<'a, S: Scheduler<'a>> Solos<'a, S> {
    /// The run that stands for this launch, if one may.
    fn stand_in(&mut self, request: Request) -> Option<Alone> {
        let (plan, run) = (self.plan, request.seed % RUNS);
        let is_alone = !request.may_overlap && self.scheduler.is_empty();
        if !(is_alone && plan.kernels[request.kernel].may_pass) {
            return None;
        }
        let domain = plan.domains.of_stream[request.home];
        let known = self.known.entry((request.kernel, domain)).or_default();
        known.launches += 1;
        let unrecorded = Request {
            record: None,
            ..request
        };
        let simulate = || run_alone::<S>(plan, unrecorded, &mut Outbox::scratch());
        (known.launches > RUNS).then(|| *known.runs[run as usize].get_or_insert_with(simulate))
    }

    /// Places and ends the blocks of the passing launch up to `now`.
    fn catch_up(&mut self, now: Time, out: &mut Outbox) {
        let Some((request, since, _)) = self.passing.take() else {
            return;
        };
        let earlier = std::mem::take(&mut out.notices);
        self.scheduler.submit(request, since, out);
        out.notices.clear();
        while self.scheduler.advance(now, out).is_some() {}
        earlier
            .into_iter()
            .rev()
            .for_each(|it| out.notices.push_front(it));
    }
}

fn run_alone<'a, S: Scheduler<'a>>(
    plan: &'a Plan<'a>,
    mut request: Request,
    out: &mut Outbox,
) -> Alone {
    let mut scheduler = S::new(plan);
    request.seed %= RUNS;
    scheduler.submit(request, Time::ZERO, out);
    let memory_delay = scheduler.memory_delay();
    loop {
        let end = scheduler.advance(Time::MAX, out);
        let end = end.expect("a launch that has the GPU to itself ends");
        if let Some(&Notice::Ended(_, outcome)) = out.notices.back() {
            return Alone {
                end,
                outcome,
                memory_delay,
            };
        }
        out.notices.clear();
    }
}

impl<'a, S: Scheduler<'a>> Scheduler<'a> for Solos<'a, S> {
    fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            scheduler: S::new(plan),
            known: HashMap::new(),
            passing: None,
        }
    }

    fn submit(&mut self, request: Request, now: Time, out: &mut Outbox) -> Option<usize> {
        self.catch_up(now, out);
        let Some(alone) = self.stand_in(request) else {
            return self.scheduler.submit(request, now, out);
        };
        self.passing = Some((request, now, alone));
        out.notices.push_back(Notice::Started(request.op));
        None
    }

    fn resume(&mut self, launch: usize, now: Time) {
        self.scheduler.resume(launch, now);
    }

    fn is_empty(&self) -> bool {
        self.passing.is_none() && self.scheduler.is_empty()
    }

    fn held(&mut self, now: Time, out: &mut Outbox) -> Held {
        self.catch_up(now, out);
        self.scheduler.held(now, out)
    }

    fn memory_delay(&self) -> Time {
        (self.passing.as_ref()).map_or(self.scheduler.memory_delay(), |it| it.2.memory_delay)
    }

    fn flood(&self) -> Option<Obstacle> {
        self.scheduler.flood()
    }

    fn advance(&mut self, horizon: Time, out: &mut Outbox) -> Option<Time> {
        if self.passing.is_none() {
            return self.scheduler.advance(horizon, out);
        }
        let is_due = |(_, since, alone): &mut (_, Time, Alone)| *since + alone.end <= horizon;
        let (request, since, mut alone) = self.passing.take_if(is_due)?;
        if request.record.is_some() {
            let mut scratch = Outbox::scratch();
            run_alone::<S>(self.plan, request, &mut scratch);
            out.recorder.take_blocks(scratch.recorder, since);
        }
        alone.outcome.first_start += since;
        (out.notices).push_back(Notice::Ended(request.op, alone.outcome));
        Some(since + alone.end)
    }
}
