//! The tuner's answer.

use std::cmp::Ordering;

use smsched_sim::{Scenario, Sharing, Warning};

use crate::safety::MARGINS;
use crate::{Outcome, Remedy, Settings};

/// A latency that is shorter by less than this share is no closer to the goal.
const LATENCY_NOISE: f64 = 0.02;
/// The same for an option's worth.
pub(crate) const WORTH_NOISE: f64 = 0.002;

/// The throughput that an option keeps, less the cost of its risk.
pub(crate) fn worth(outcome: &Outcome, risk: Option<f64>) -> f64 {
    outcome.throughput.min(1.0) - MARGINS.risk_cost * risk.unwrap_or(0.0)
}

/// The tuner's answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The goal that it answers.
    pub settings: Settings,
    /// The share by which the best option's latency may be too low: that of the settings, or else
    /// how far its range reaches.
    pub margin: f64,
    /// The scenario as it was.
    pub untuned: Advice,
    /// The best of each remedy and each useful combination, the best first. It is empty where the
    /// untuned scenario is sure to meet the goal, or no remedy is available.
    pub options: Vec<Advice>,
    /// The remedies that cannot be used, each with the reason.
    pub unavailable: Vec<(Remedy, String)>,
    /// Everything that the search tried.
    pub attempts: Vec<Attempt>,
    /// The chunk size at which to time the real program next, for [`Settings::measured`]. There is
    /// none once no other size is likely to gain much.
    pub time_next: Option<u32>,
    /// Sentences on what holds the scenario back, and on why nothing meets the goal.
    pub notes: Vec<String>,
    /// The model's doubts about the best option.
    pub warnings: Vec<Warning>,
}

impl Tuning {
    /// The recommendation; where nothing meets the goal, what comes closest.
    pub fn best(&self) -> &Advice {
        let untuned = &self.untuned;
        let is_closer = |it: &&Advice| match it.verdict {
            Verdict::Misses if untuned.verdict == Verdict::Misses => {
                it.predicted.strain() < untuned.predicted.strain() * (1.0 - LATENCY_NOISE)
            }
            Verdict::Meets | Verdict::Likely if untuned.verdict == Verdict::Likely => {
                worth(&it.predicted, it.risk)
                    > worth(&untuned.predicted, untuned.risk) + WORTH_NOISE
            }
            verdict => verdict < untuned.verdict,
        };
        self.options.first().filter(is_closer).unwrap_or(untuned)
    }

    /// Whether the recommendation meets the goal, or is likely to.
    pub fn feasible(&self) -> bool {
        self.best().verdict.is_feasible()
    }

    /// With too few jobs for the percentile, no option is more than likely.
    pub(crate) fn doubt_the_sure(&mut self) {
        if self.best().verdict == Verdict::Meets {
            let note = "This is likely to meet the goal, but not sure: the duration has too few jobs for the percentile.";
            self.notes.insert(0, note.into());
        }
        for advice in self.options.iter_mut().chain([&mut self.untuned]) {
            advice.verdict = advice.verdict.max(Verdict::Likely);
        }
    }

    /// Holds the options to what was `measured` for them. One that fails on the GPU no longer meets
    /// the goal, and those that were seen to meet it come first.
    pub fn rank_by_measurements(&mut self) {
        let least = 1.0 - self.settings.max_loss;
        for advice in self.options.iter_mut().chain([&mut self.untuned]) {
            let fails = |it: &Outcome| it.strain() > 1.0 || it.throughput < least;
            if advice.verdict.is_feasible() && advice.measured.as_ref().is_some_and(fails) {
                advice.verdict = Verdict::FailsOnGpu;
            }
        }
        self.options
            .sort_by_key(|it| (it.verdict.max(Verdict::Likely), it.measured.is_none()));
    }
}

/// One option: a changed scenario, and how to make that change in a program.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// The remedies that it combines; none for the untuned scenario.
    pub remedies: Vec<Remedy>,
    /// Each change that it makes, in the order in which they are applied.
    pub changes: Vec<Adjustment>,
    /// The change, in one line.
    pub summary: String,
    /// The CUDA calls and settings that make it, as C++ or PyTorch, or for `sharing` a shell's.
    pub code: String,
    /// What must be true of the program for that to be safe, and to gain what is predicted.
    pub assumes: Vec<String>,
    /// What it asks of the deployment, where that is more than an edit.
    pub asks: Option<String>,
    /// The changed scenario.
    pub scenario: Scenario,
    /// The size of the heaviest chunked kernel's launches.
    pub chunk_size: Option<u32>,
    /// Whether it meets the goal.
    pub verdict: Verdict,
    /// The chance that a GPU misses a deadline, by the ranges; none where the settings have a margin.
    pub risk: Option<f64>,
    /// What the model gives: over the whole duration for the best option and any with a backlog.
    pub predicted: Outcome,
    /// What a GPU gave, for a caller that has one to fill in.
    pub measured: Option<Outcome>,
}

impl Advice {
    /// Its remedies' names joined by `+`, or `none`.
    pub fn name(&self) -> String {
        let names: Vec<_> = self.remedies.iter().map(|remedy| remedy.name()).collect();
        if names.is_empty() {
            return "none".into();
        }
        names.join("+")
    }
}

/// One change of an option. Kernels have their names in the untuned scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Adjustment {
    /// Streams get other priorities.
    #[non_exhaustive]
    Priority {
        /// Each stream's name in the changed scenario, and its priority as CUDA's number.
        streams: Vec<(String, i32)>,
    },
    /// The urgent streams get a green context of their own.
    #[non_exhaustive]
    Partition {
        /// Its SMs.
        sms: u32,
        /// Whether they stay outside it instead, and may use every SM. The bulk work gets the rest.
        is_open: bool,
    },
    /// Unused shared memory holds a kernel's blocks to fewer on each SM.
    #[non_exhaustive]
    OccupancyCap {
        /// The kernel's name.
        kernel: String,
        /// The most blocks on one SM.
        blocks_per_sm: u32,
        /// The bytes of shared memory for each block, used and unused.
        shared_memory: u32,
    },
    /// A kernel prefers a carve-out.
    #[non_exhaustive]
    Carveout {
        /// The kernel's name.
        kernel: String,
        /// The carve-out, from 0 to 100.
        percent: u32,
    },
    /// Urgent kernels overlap by programmatic dependent launch.
    #[non_exhaustive]
    DependentLaunch {
        /// The names of those on either side of an overlap.
        kernels: Vec<String>,
    },
    /// Each block of a kernel becomes several shorter ones.
    #[non_exhaustive]
    ShorterBlocks {
        /// The kernel's name.
        kernel: String,
        /// How many.
        parts: u32,
    },
    /// A kernel does its work in a smaller, grid-stride grid.
    #[non_exhaustive]
    GridCap {
        /// The kernel's name.
        kernel: String,
        /// The blocks of that grid.
        grid: u32,
    },
    /// A kernel's blocks are launched in chunks.
    #[non_exhaustive]
    Chunks {
        /// The kernel's name.
        kernel: String,
        /// The blocks of each launch but the last.
        size: u32,
    },
    /// Threads poll while they wait, and don't sleep.
    SpinningWaits,
    /// The process gets another number of hardware queues.
    #[non_exhaustive]
    Connections {
        /// The value of `CUDA_DEVICE_MAX_CONNECTIONS`.
        count: u32,
    },
    /// Urgent launches that follow each other in a stream become one graph.
    Graph,
    /// Urgent tasks with the same releases and deadline share one thread.
    OneThread,
    /// Urgent tasks queue all their work, and wait only at its end.
    FewerSyncs,
    /// The urgent and the bulk work share the GPU in another way.
    #[non_exhaustive]
    Sharing {
        /// How, as separate processes; none as one.
        sharing: Option<Sharing>,
        /// The processes that yield to the others.
        below_normal: Vec<String>,
        /// The percentage of the SMs that each of those may use.
        sm_share: Option<u32>,
    },
    /// Urgent streams take no notice of the legacy default stream.
    NonBlocking,
    /// Urgent tasks wait for their own streams, and not for the device.
    StreamSync,
    /// No copy uses pageable memory.
    PinnedMemory,
    /// The bulk work goes over smaller batches.
    #[non_exhaustive]
    MicroBatches {
        /// How many for each batch.
        parts: u32,
    },
    /// Urgent graphs give their stream's priority to every node, copies and memsets included.
    GraphPriority,
    /// Bulk copies that hold an urgent one's engine go in pieces, each of which is waited for.
    #[non_exhaustive]
    CopyPieces {
        /// The most bytes in a piece.
        bytes: u64,
    },
}

/// Whether an option meets the goal, or the first reason why not. The closest to it sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It meets the goal with the whole of its range, or with the margin.
    Meets,
    /// It is in time, and loses more throughput than is allowed.
    TooCostly,
    /// It stands at an edge: it misses a deadline with chunks of a size near its own, or when block
    /// or host times move by 10%, bulk tasks pause, or the model's known errors go against it.
    Fragile,
    /// It meets the deadlines by less than the margin, or with more than one chance in three of a miss.
    NoMargin,
    /// The model says that it meets the goal, and the GPU did not.
    FailsOnGpu,
    /// It misses a deadline.
    Misses,
    /// It is likely to meet the goal, but not sure to. It sorts right after `Meets`.
    Likely,
}

impl Ord for Verdict {
    fn cmp(&self, other: &Self) -> Ordering {
        let place = |it: &Self| (!it.is_feasible(), *it as u8);
        place(self).cmp(&place(other))
    }
}

impl PartialOrd for Verdict {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Verdict {
    /// Whether an option with this verdict can be recommended.
    pub fn is_feasible(self) -> bool {
        matches!(self, Self::Meets | Self::Likely)
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Meets => "meets",
            Self::Likely => "likely",
            Self::TooCostly => "too costly",
            Self::Fragile => "fragile",
            Self::NoMargin => "no margin",
            Self::FailsOnGpu => "fails on GPU",
            Self::Misses => "misses",
        }
    }
}

/// A candidate of the search, as a shortened run showed it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attempt {
    /// The remedies that it combines.
    pub remedies: Vec<Remedy>,
    /// The size of the heaviest chunked kernel's launches.
    pub chunk_size: Option<u32>,
    /// What the run gave.
    pub outcome: Outcome,
}
