//! The answer of `worst`, as text and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};
use smsched_sim::Time;

use super::{Worst, WorstCase};
use crate::json::Keyed;
use crate::table::{Table, cut, short_name};

const ASSUMPTIONS: [&str; 3] = [
    "No block and no host step takes longer than the scenario says.",
    "The host does not stall: no call or wake-up takes longer than 99 in 100 do in the profile.",
    "The GPU keeps to the model's rules. The bound is no proof about the hardware.",
];
const MOST_TERMS: usize = 12;

impl Worst {
    fn text(&self, case: &WorstCase) -> String {
        let task = &self.input.scenario.tasks[case.task];
        let (name, found) = (short_name(&task.name), &case.found);
        let against = |time: Time| {
            let side = |due| {
                format!(
                    ", {} the deadline of {due}",
                    if time <= due { "within" } else { "past" }
                )
            };
            format!("{time}{}", task.deadline.map(side).unwrap_or_default())
        };
        let found = format!(
            "The worst of {} schedules takes {}.",
            found.tries,
            against(found.latency)
        );
        let bound = match &case.bound {
            Ok(bound) => bound,
            Err(reason) => return format!("{name} has no bound: {reason}.\n{found}"),
        };
        let mut table = Table::new(&["term", ">times", ">in all"]);
        for term in bound.terms.iter().take(MOST_TERMS) {
            table.row([
                format!("  {}", cut(&term.what, 80)),
                term.count.to_string(),
                term.time.to_string(),
            ]);
        }
        if let Some(rest @ [_, ..]) = bound.terms.get(MOST_TERMS..) {
            table.row([
                "  others".into(),
                String::new(),
                rest.iter().map(|it| it.time).sum::<Time>().to_string(),
            ]);
        }
        let stalls = bound
            .with_stalls
            .map(|it| format!(" With the host's longest stall in every call, that is {it}."));
        let drops = (bound.allows_drops).then_some(" That does not rule out dropped jobs.");
        format!(
            "{name} takes at most {}.{}{}\n{found}\n\n{table}",
            against(bound.latency),
            drops.unwrap_or_default(),
            stalls.unwrap_or_default()
        )
    }
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sections = Vec::from_iter(self.tasks.iter().map(|it| self.text(it)));
        if self.tasks.iter().any(|it| it.bound.is_ok()) {
            sections.push(format!("A bound assumes:\n- {}", ASSUMPTIONS.join("\n- ")));
        }
        f.write_str(&sections.join("\n\n"))
    }
}

#[derive(Serialize)]
struct WorstJson<'a> {
    tasks: Keyed<&'a str, CaseJson<'a>>,
    assumptions: [&'static str; 3],
    warnings: &'a [String],
}

#[derive(Serialize)]
struct CaseJson<'a> {
    bound_ns: Option<u64>,
    with_stalls_ns: Option<u64>,
    allows_drops: Option<bool>,
    no_bound_because: Option<&'a str>,
    terms: Vec<TermJson<'a>>,
    found_ns: u64,
    tries: u64,
    deadline_ns: Option<u64>,
}

#[derive(Serialize)]
struct TermJson<'a> {
    what: &'a str,
    count: u64,
    time_ns: u64,
}

impl Serialize for Worst {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cases = self.tasks.iter().map(|case| {
            let (task, bound) = (
                &self.input.scenario.tasks[case.task],
                case.bound.as_ref().ok(),
            );
            let terms = bound.into_iter().flat_map(|it| &it.terms);
            let json = CaseJson {
                bound_ns: bound.map(|it| it.latency.nanos()),
                with_stalls_ns: bound.and_then(|it| it.with_stalls).map(Time::nanos),
                allows_drops: bound.map(|it| it.allows_drops),
                no_bound_because: case.bound.as_ref().err().map(String::as_str),
                terms: terms
                    .map(|it| TermJson {
                        what: &it.what,
                        count: it.count,
                        time_ns: it.time.nanos(),
                    })
                    .collect(),
                found_ns: case.found.latency.nanos(),
                tries: case.found.tries,
                deadline_ns: task.deadline.map(Time::nanos),
            };
            (&*task.name, json)
        });
        WorstJson {
            tasks: Keyed(cases.collect()),
            assumptions: ASSUMPTIONS,
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}
