//! A task's events. One is used again once its last wait has been issued, so that loops fold.

use std::collections::BTreeSet;

use crate::kernel::numbered;

pub(super) struct Events<'a> {
    /// All of the scenario's.
    names: &'a mut Vec<String>,
    prefix: String,
    made: usize,
    free: BTreeSet<usize>,
}

impl<'a> Events<'a> {
    pub(super) fn new(names: &'a mut Vec<String>, task: &str) -> Self {
        Self {
            names,
            prefix: format!("{task}-event"),
            made: 0,
            free: BTreeSet::new(),
        }
    }

    pub(super) fn take(&mut self) -> usize {
        self.free.pop_first().unwrap_or_else(|| {
            self.names.push(numbered(&self.prefix, self.made));
            self.made += 1;
            self.names.len() - 1
        })
    }

    pub(super) fn release(&mut self, event: usize) {
        self.free.insert(event);
    }
}
