//! Writing a task's steps, one on each line.

use super::{Entries, distribution, inline, name, when, word};
use crate::document::{array, bytes, string, time};
use crate::scenario::words::DIRECTIONS;
use crate::{Scenario, Step};

pub(super) struct StepWriter<'a> {
    scenario: &'a Scenario,
    /// How many events the steps have named; none once they have named one out of order.
    events_in_order: Option<usize>,
}

impl<'a> StepWriter<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            events_in_order: Some(0),
        }
    }

    /// The list of events, where a reader could not rebuild it from the steps written.
    pub(super) fn events_unless_implied(&self) -> Option<String> {
        let events = &self.scenario.events;
        let mut folded: Vec<_> = events.iter().map(|it| it.trim().to_lowercase()).collect();
        folded.sort_unstable();
        folded.dedup();
        let implied = self.events_in_order == Some(events.len()) && folded.len() == events.len();
        (!implied).then(|| array(events.iter().map(|it| string(it))))
    }

    pub(super) fn list(&mut self, steps: &[Step], depth: usize) -> String {
        let indent = "  ".repeat(depth);
        let line = |step| format!("{indent}  {},\n", inline(self.step(step, depth + 1)));
        format!("[\n{}{indent}]", steps.iter().map(line).collect::<String>())
    }

    fn step(&mut self, step: &Step, depth: usize) -> Entries {
        let Scenario {
            kernels, streams, ..
        } = self.scenario;
        let kernel = |index: usize| Some(name(kernels.get(index).map(|it| &it.name)));
        let stream = |index: usize| Some(name(streams.get(index).map(|it| &it.name)));
        match *step {
            Step::Launch {
                kernel: k,
                stream: s,
            } => vec![("launch", kernel(k)), ("stream", stream(s))],
            Step::DependentLaunch {
                kernel: k,
                stream: s,
            } => {
                vec![
                    ("launch", kernel(k)),
                    ("stream", stream(s)),
                    ("dependent", when(true)),
                ]
            }
            Step::Copy(transfer) => vec![
                ("copy", Some(bytes(transfer.bytes))),
                ("direction", Some(word(DIRECTIONS, transfer.direction))),
                ("stream", stream(transfer.stream)),
                ("pageable", when(transfer.pageable)),
                ("blocking", when(transfer.blocking)),
                ("time", transfer.time.map(time)),
            ],
            Step::Memset {
                bytes: count,
                stream: s,
            } => vec![("memset", Some(bytes(count))), ("stream", stream(s))],
            Step::Record { event, stream: s } => {
                let timing = when(self.scenario.timed_events.contains(&event));
                vec![
                    ("record", self.event(event)),
                    ("stream", stream(s)),
                    ("timing", timing),
                ]
            }
            Step::Wait { event, stream: s } => {
                vec![("wait", self.event(event)), ("stream", stream(s))]
            }
            Step::Sync(s) => vec![("sync", stream(s))],
            Step::SyncEvent(event) => vec![("sync_event", self.event(event))],
            Step::SyncDevice => vec![("sync_device", when(true))],
            Step::Host(ref times) => vec![("host", Some(distribution(times)))],
            Step::Graph {
                stream: s,
                ref steps,
            }
            | Step::PriorityGraph {
                stream: s,
                ref steps,
            } => {
                vec![
                    ("stream", stream(s)),
                    (
                        "node_priority",
                        when(matches!(step, Step::PriorityGraph { .. })),
                    ),
                    ("graph", Some(self.list(steps, depth))),
                ]
            }
            Step::Repeat { count, ref steps } => self.repeat(count, steps, depth),
        }
    }

    fn repeat(&mut self, count: u64, steps: &[Step], depth: usize) -> Entries {
        let repeat = ("repeat", Some(count.to_string()));
        match steps {
            [only]
                if !matches!(
                    only,
                    Step::Repeat { .. } | Step::Graph { .. } | Step::PriorityGraph { .. }
                ) =>
            {
                [self.step(only, depth), vec![repeat]].concat()
            }
            _ => vec![repeat, ("steps", Some(self.list(steps, depth)))],
        }
    }

    fn event(&mut self, event: usize) -> Option<String> {
        let named = self.events_in_order.filter(|&named| event <= named);
        self.events_in_order = named.map(|named| named.max(event + 1));
        Some(name(self.scenario.events.get(event)))
    }
}
