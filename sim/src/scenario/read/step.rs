//! Reading a task's steps.

use std::collections::{BTreeMap, BTreeSet};

use super::{Names, distribution};
use crate::document::{Table, Value};
use crate::scenario::check::never_recorded;
use crate::scenario::words::DIRECTIONS;
use crate::wording::listed;
use crate::{Error, Scenario, Step, Transfer};

/// Each key that says what a step does, with the keys that may stand beside it and `repeat`.
pub(super) const ACTIONS: &[(&str, &[&str])] = &[
    ("launch", &["stream", "dependent"]),
    (
        "copy",
        &["direction", "stream", "pageable", "blocking", "time"],
    ),
    ("memset", &["stream"]),
    ("record", &["stream", "timing"]),
    ("wait", &["stream"]),
    ("sync", &[]),
    ("sync_event", &[]),
    ("sync_device", &[]),
    ("host", &[]),
    ("graph", &["stream", "node_priority"]),
    ("steps", &[]),
];

pub(super) struct StepReader<'a> {
    kernels: Names,
    streams: Names,
    /// Those that `events` lists, and then the others as steps first name them.
    events: Names,
    recorded: BTreeSet<usize>,
    pub(super) timed: BTreeSet<usize>,
    /// The first wait for each event, to point at should no step record it.
    waits: BTreeMap<usize, Value<'a>>,
}

impl<'a> StepReader<'a> {
    pub(super) fn new(root: Table<'a>, scenario: &Scenario) -> Result<Self, Error> {
        let events = root.read("events", |it| it.list(|name| Ok(name.text()?.into_owned())))?;
        Ok(Self {
            kernels: Names::of("kernel", scenario.kernels.iter().map(|it| &it.name)),
            streams: Names::of("stream", scenario.streams.iter().map(|it| &it.name)),
            events: Names::of("event", &events.unwrap_or_default()),
            recorded: BTreeSet::new(),
            timed: BTreeSet::new(),
            waits: BTreeMap::new(),
        })
    }

    pub(super) fn list(&mut self, value: Value<'a>) -> Result<Vec<Step>, Error> {
        value.list(|step| self.step(step))
    }

    /// The events' names, once all steps are read.
    pub(super) fn into_events(self) -> Result<Vec<String>, Error> {
        let names = self.events.into_list();
        match self
            .waits
            .iter()
            .find(|(event, _)| !self.recorded.contains(event))
        {
            Some((&event, wait)) => Err(wait.blame(never_recorded(&names, event, &self.recorded))),
            None => Ok(names),
        }
    }

    fn step(&mut self, value: Value<'a>) -> Result<Step, Error> {
        let form = "a step is a table, such as `{ launch = \"KERNEL\", stream = \"STREAM\" }`";
        let table = value.table().map_err(|error| error.help(form))?;
        let (action, value) = action(table)?;
        if action == "steps" {
            let count = table.require("repeat", "2")?.count()?;
            return Ok(Step::Repeat {
                count,
                steps: self.list(value)?,
            });
        }
        let step = self.single(table, action, value)?;
        Ok(match table.read("repeat", Value::count)? {
            Some(count) => Step::Repeat {
                count,
                steps: vec![step],
            },
            None => step,
        })
    }

    fn single(&mut self, table: Table<'a>, action: &str, value: Value<'a>) -> Result<Step, Error> {
        let flag = |key| Ok::<_, Error>(table.read(key, Value::flag)?.unwrap_or(false));
        Ok(match action {
            "launch" => {
                let (kernel, stream) = (self.kernels.resolve(value)?, self.stream(table)?);
                match flag("dependent")? {
                    true => Step::DependentLaunch { kernel, stream },
                    false => Step::Launch { kernel, stream },
                }
            }
            "copy" => Step::Copy(Transfer {
                bytes: value.bytes()?,
                direction: table
                    .require("direction", "\"to_device\"")?
                    .choice(DIRECTIONS)?,
                stream: self.stream(table)?,
                pageable: flag("pageable")?,
                blocking: flag("blocking")?,
                time: table.read("time", Value::time)?,
            }),
            "memset" => Step::Memset {
                bytes: value.bytes()?,
                stream: self.stream(table)?,
            },
            "record" => Step::Record {
                event: self.record(value, flag("timing")?)?,
                stream: self.stream(table)?,
            },
            "wait" => Step::Wait {
                event: self.wait(value)?,
                stream: self.stream(table)?,
            },
            "sync" => Step::Sync(self.streams.resolve(value)?),
            "sync_event" => Step::SyncEvent(self.wait(value)?),
            "sync_device" if value.flag()? => Step::SyncDevice,
            "sync_device" => return Err(value.error("this step does nothing").help("remove it")),
            "host" => Step::Host(distribution(value)?),
            _ => {
                let (stream, steps) = (self.stream(table)?, self.list(value)?);
                match flag("node_priority")? {
                    true => Step::PriorityGraph { stream, steps },
                    false => Step::Graph { stream, steps },
                }
            }
        })
    }

    fn stream(&self, table: Table<'_>) -> Result<usize, Error> {
        self.streams.resolve(table.require("stream", "\"NAME\"")?)
    }

    fn event(&mut self, value: Value<'_>) -> Result<usize, Error> {
        let name = value.text()?;
        Ok(self
            .events
            .find(&name)
            .unwrap_or_else(|| self.events.add(&name)))
    }

    fn record(&mut self, value: Value<'_>, timing: bool) -> Result<usize, Error> {
        let event = self.event(value)?;
        self.recorded.insert(event);
        self.timed.extend(timing.then_some(event));
        Ok(event)
    }

    fn wait(&mut self, value: Value<'a>) -> Result<usize, Error> {
        let event = self.event(value)?;
        self.waits.entry(event).or_insert(value);
        Ok(event)
    }
}

/// The key that says what a step does, and its value. Refuses keys that do not go with it.
fn action(table: Table<'_>) -> Result<(&'static str, Value<'_>), Error> {
    let actions: Vec<_> = ACTIONS.iter().map(|(action, _)| *action).collect();
    let found = table
        .one_of(&actions)
        .map_err(|error| error.help("make each a step of its own"))?;
    let mut keys = vec!["repeat"];
    for (action, others) in ACTIONS {
        if found.is_none_or(|(found, _)| found == *action) {
            keys.push(action);
            keys.extend(*others);
        }
    }
    table.allow(&keys)?;
    found.ok_or_else(|| {
        let help = format!("give it one of {}", listed(&actions));
        table
            .error("this step does not say what it does")
            .help(help)
    })
}
