//! Comments in a written scenario.

use std::collections::BTreeMap;

use crate::wording::printable;

/// Comments for [`Scenario::to_toml_with`](crate::Scenario::to_toml_with). Any text stays a comment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comments {
    pub(super) head: Vec<String>,
    kernels: BTreeMap<usize, Vec<String>>,
    keys: BTreeMap<(usize, String), String>,
}

impl Comments {
    /// Adds lines at the head of the file.
    pub fn head(&mut self, text: impl Into<String>) {
        self.head.push(text.into());
    }

    /// Adds lines above the kernel with this index.
    pub fn kernel(&mut self, kernel: usize, text: impl Into<String>) {
        self.kernels.entry(kernel).or_default().push(text.into());
    }

    /// Sets the comment beside one of a kernel's keys, such as `registers`, where that is written.
    pub fn kernel_key(&mut self, kernel: usize, key: &str, text: impl Into<String>) {
        self.keys.insert((kernel, key.to_owned()), text.into());
    }

    pub(super) fn above_kernel(&self, kernel: usize) -> String {
        self.kernels
            .get(&kernel)
            .map(|texts| comment_lines(texts))
            .unwrap_or_default()
    }

    pub(super) fn beside_key(&self, kernel: usize, key: &str) -> String {
        let text = self.keys.get(&(kernel, key.to_owned()));
        text.map(|text| format!("  # {}", printable(text)))
            .unwrap_or_default()
    }
}

pub(super) fn comment_lines(texts: &[String]) -> String {
    (texts.iter().flat_map(|text| text.trim_end().split('\n')))
        .map(|line| format!("# {}", printable(line)).trim_end().to_owned() + "\n")
        .collect()
}
