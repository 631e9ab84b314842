//! The comments that say where each of a scenario's values comes from.

use smsched_sim::{Scenario, Task};

use super::Import;
use super::fit::{Choices, Fit};
use super::part::Part;
use crate::kernel::Kind;

const WIDTH: usize = 100;
const LONGEST_NAME: usize = 2_000;

pub(super) struct Comments(smsched_sim::Comments);

pub(super) struct KernelNotes<'a> {
    pub(super) full_name: &'a str,
    pub(super) launches: usize,
    /// None where the demands were measured.
    pub(super) inferred_as: Option<Kind>,
    pub(super) cluster_measured: bool,
}

impl Comments {
    pub(super) fn new(import: &Import<'_>, has_rhythm: bool) -> Self {
        let mut comments = Self(smsched_sim::Comments::default());
        comments
            .0
            .head("Written by `smsched import`. Each value is measured, inferred or a default.\n");
        comments.0.head("");
        let given = |given: bool| if given { "given" } else { "default" };
        let traced = |is_given: bool| {
            if has_rhythm && import.period.is_none() && !is_given {
                "measured"
            } else {
                given(is_given)
            }
        };
        comments.paragraph(&format!(
            "Period: {}. Jitter: {}. Duration: {}. Streams are non-blocking by default.",
            traced(import.period.is_some()),
            traced(import.jitter.is_some()),
            given(import.duration.is_some()),
        ));
        comments.paragraph(
            "The order of steps and the sizes of copies and memsets are measured, or inferred from \
             their times where a graph shows them only as kernels. `host` times are \
             inferred: the measured gaps, less the profiler's share; a log-normal one is Python's \
             usual variation. Events inside a graph are \
             inferred from its nodes' times. Launch costs and the gaps in a graph are the device's.",
        );
        comments
    }

    pub(super) fn task(&mut self, task: &Task, part: &Part<'_>) {
        let streams: Vec<_> = part
            .streams
            .keys()
            .map(|&stream| part.trace.streams[stream].key.id.to_string())
            .collect();
        let (start, length) = (part.activities[0].start, part.length());
        let priority = if part.workload.priority.is_some() {
            "given"
        } else if part.is_as_traced && part.traced_streams().all(|it| it.priority.is_some()) {
            "measured"
        } else {
            "a default"
        };
        let looping = if task.period.is_none() && !part.frees_copy_engine() {
            " An outer `repeat`, also a default, loops it with no pause."
        } else {
            ""
        };
        self.paragraph(&format!(
            "Task `{}` is {length} of {}, from {start} on: GPU {}, streams {}. Its priority is {priority}.{looping}",
            task.name,
            part.workload.label,
            part.key.gpu,
            streams.join(", "),
        ));
    }

    pub(super) fn fit(&mut self, fit: &Fit, choices: &Choices) {
        self.paragraph(&format!(
            "Fitted to {} frames that ran beside the background: the `time_alone` of kernels that never \
             ran alone, and a lean of {} of the inferred demands, from -1 (light) to 1 (heavy). A frame \
             had work on the GPU for {}, and the model gives {}. `fit_error` is that miss.",
            fit.frames, choices.lean, fit.seen, fit.predicted
        ));
    }

    pub(super) fn kernel(&mut self, index: usize, notes: &KernelNotes<'_>) {
        self.0
            .kernel(index, format!("{:.LONGEST_NAME$}", notes.full_name));
        let mut key = |key: &str, text: &str| self.0.kernel_key(index, key, text);
        for measured in ["grid", "block", "registers", "shared_memory", "carveout"] {
            key(measured, "measured");
        }
        key(
            "cluster",
            if notes.cluster_measured {
                "measured"
            } else {
                "inferred from the name or the grid"
            },
        );
        key("changeable", "inferred: a library's kernel");
        key(
            "persistent",
            "inferred: one wave of blocks that last the whole kernel",
        );
        key("round_trips", "inferred from its bytes and its shape");
        key("stalls", "inferred from its warp states or its kind");
        key("tile_schedule", "inferred: a counter is cleared before it");
        key(
            "tiles",
            "inferred from its time, as for a product of square matrices",
        );
        match notes.launches {
            1 => key("time_alone", "measured"),
            launches => key(
                "time_alone",
                &format!("measured: the mean of {launches} launches"),
            ),
        }
        match notes.inferred_as {
            Some(kind) => {
                key("compute", &format!("inferred: {}", kind.describe()));
                for guessed in ["memory", "pipes", "hits", "writes", "uneven"] {
                    key(guessed, "inferred");
                }
            }
            None => {
                for share in ["compute", "memory"] {
                    key(share, "measured by Nsight Compute");
                }
                for guessed in ["pipes", "gaps", "hits", "writes", "uneven"] {
                    key(guessed, "inferred from its counters and its kind");
                }
            }
        }
    }

    pub(super) fn apply(mut self, scenario: &Scenario, warnings: &[String]) -> String {
        warnings
            .iter()
            .for_each(|warning| self.paragraph(&format!("Warning: {warning}.")));
        scenario.to_toml_with(&self.0)
    }

    fn paragraph(&mut self, text: &str) {
        let mut line = String::new();
        for word in text.split_whitespace() {
            if line.len() + word.len() > WIDTH - 2 {
                self.0.head(std::mem::take(&mut line));
            }
            line.extend([word, " "]);
        }
        self.0.head(line);
        self.0.head("");
    }
}
