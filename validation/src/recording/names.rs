//! Finds the names in CSV cells among those of a scenario.

use std::collections::HashMap;

use smsched_sim::spreadsheet::defused;

/// A scenario's tasks, streams, kernels or events, by name.
pub(super) struct Names<'a> {
    all: Vec<&'a str>,
    as_written: HashMap<String, usize>,
    /// None where two names differ only by letter case or spaces.
    loosely: HashMap<String, Option<usize>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(names: impl Iterator<Item = &'a String>) -> Self {
        let all: Vec<&str> = names.map(String::as_str).collect();
        let indexed = || all.iter().copied().zip(0..);
        let plain = indexed().map(|(name, index)| (name.to_owned(), index));
        let written = indexed().map(|(name, index)| (defused(name).into_owned(), index));
        let as_written = plain.chain(written).collect();
        let mut loosely = HashMap::new();
        for (name, index) in indexed() {
            let entry = loosely.entry(loose(name));
            entry.and_modify(|twin| *twin = None).or_insert(Some(index));
        }
        Self {
            all,
            as_written,
            loosely,
        }
    }

    pub(super) fn find(&self, cell: &str) -> Option<usize> {
        let exact = self.as_written.get(cell).copied();
        exact.or_else(|| *self.loosely.get(&loose(cell))?)
    }

    /// The first few, for a message.
    pub(super) fn listed(&self) -> String {
        let shown = self.all.iter().take(8).map(|name| format!("{name:?}"));
        let more = (self.all.len() > 8).then(|| "...".to_owned());
        match self.all.is_empty() {
            true => "none".to_owned(),
            false => shown.chain(more).collect::<Vec<_>>().join(", "),
        }
    }
}

fn loose(name: &str) -> String {
    let padding = |c: char| c.is_whitespace() || c == '\'' || c == '"';
    name.trim_matches(padding).to_lowercase()
}
