//! Finding what a name in a file refers to.

use std::collections::BTreeMap;

use crate::Error;
use crate::document::Value;
use crate::wording::{quoted, suggestion};

/// The names of one kind of thing. Case and padding matter only between names that differ in
/// nothing else.
pub(super) struct Names {
    kind: &'static str,
    all: Vec<String>,
    exact: BTreeMap<String, usize>,
    /// None where several names fold to the same.
    folded: BTreeMap<String, Option<usize>>,
}

impl Names {
    pub(super) fn of<'a>(kind: &'static str, all: impl IntoIterator<Item = &'a String>) -> Self {
        let mut names = Self {
            kind,
            all: Vec::new(),
            exact: BTreeMap::new(),
            folded: BTreeMap::new(),
        };
        for name in all {
            names.add(name);
        }
        names
    }

    pub(super) fn add(&mut self, name: &str) -> usize {
        let index = self.all.len();
        self.all.push(name.to_owned());
        self.exact.insert(name.to_owned(), index);
        self.folded
            .entry(fold(name))
            .and_modify(|it| *it = None)
            .or_insert(Some(index));
        index
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        (self.exact.get(name).copied()).or_else(|| *self.folded.get(&fold(name))?)
    }

    /// The index of the thing that `value` names.
    pub(super) fn resolve(&self, value: Value<'_>) -> Result<usize, Error> {
        let (name, kind) = (value.text()?, self.kind);
        self.find(&name).ok_or_else(|| {
            let all: Vec<_> = self.all.iter().map(String::as_str).collect();
            let help = match all[..] {
                [] => format!("define it in a table `[{kind}.NAME]`"),
                _ => suggestion(&name, &all),
            };
            value
                .error(format!("there is no {kind} named {}", quoted(&name)))
                .help(help)
        })
    }

    pub(super) fn into_list(self) -> Vec<String> {
        self.all
    }
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
