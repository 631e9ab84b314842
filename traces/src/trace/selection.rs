//! A part of a trace.

use std::collections::BTreeSet;

use smsched_sim::Time;

use super::{Activity, Trace};
use crate::error::{Error, Result};

/// The most streams that a message lists.
const LISTED: usize = 16;

/// A part of a trace. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Only this GPU, by its CUDA ordinal.
    pub gpu: Option<u32>,
    /// Only this process.
    pub process: Option<u32>,
    /// Only these streams, by the profiler's numbers. With none, every stream.
    pub streams: Vec<u64>,
    /// Only operations that start at or after this.
    pub from: Option<Time>,
    /// Only operations that start before this.
    pub to: Option<Time>,
}

impl Trace {
    /// The selected activities, by start. At least one is a kernel.
    pub(crate) fn select(&self, selection: &Selection) -> Result<Vec<&Activity>> {
        self.select_with(selection, |it| it.launch().is_some())
    }

    /// The same, where at least one is `needed`.
    pub(crate) fn select_with(
        &self,
        selection: &Selection,
        needed: impl Fn(&Activity) -> bool,
    ) -> Result<Vec<&Activity>> {
        let window = selection.from.unwrap_or_default()..;
        let wanted = |activity: &&Activity| {
            let key = self.key(activity);
            selection.gpu.is_none_or(|gpu| gpu == key.gpu)
                && selection
                    .process
                    .is_none_or(|process| process == key.process)
                && (selection.streams.is_empty() || selection.streams.contains(&key.id))
                && window.contains(&activity.start)
                && selection.to.is_none_or(|to| activity.start < to)
        };
        let selected: Vec<_> = self.activities.iter().filter(wanted).collect();
        let idle = |id: &&u64| {
            selected
                .iter()
                .all(|activity| self.key(activity).id != **id)
        };
        let reason = match selection.streams.iter().find(idle) {
            Some(id) => format!("stream {id} has no work in the chosen part of the trace"),
            None if selected.iter().any(|activity| needed(activity)) => {
                return Ok(selected);
            }
            None => "the chosen part of the trace holds no kernel".to_owned(),
        };
        Err(Error::unusable(reason, self.choices()))
    }

    fn choices(&self) -> String {
        let keys: BTreeSet<_> = self
            .activities
            .iter()
            .map(|activity| self.key(activity))
            .collect();
        let streams = keys.iter().take(LISTED).map(|key| match key.process {
            0 => format!("{} (GPU {})", key.id, key.gpu),
            process => format!("{} (GPU {}, process {process})", key.id, key.gpu),
        });
        let end = self.activities.iter().map(|activity| activity.end).max();
        format!(
            "it has work up to {}, on streams {}{}",
            end.unwrap_or_default(),
            streams.collect::<Vec<_>>().join(", "),
            if keys.len() > LISTED { " and more" } else { "" }
        )
    }
}
