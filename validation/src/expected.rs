//! A suite's `expected.txt`: what each recording shows and how closely, and the known misses.

use std::collections::BTreeMap;

use serde::Deserialize;
use smsched_sim::{Detail, Run, Time};

use crate::aspect::Aspect;
use crate::{Accuracy, Recording};

pub(crate) const FILE: &str = "expected.txt";
/// A known miss has moved once it is off by this share of itself, and by one point besides.
const DRIFT: f64 = 0.1;
/// Latencies say nothing of the jobs that never ran, so every recording is held to this.
const INTERVAL: (&Aspect, &Limit) = (&Aspect::Interval, &Limit::Within(0.15));

/// What a suite expects of the model, beyond the stated tolerances.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    /// The median and the ninth decile, by metric and class.
    known_misses: BTreeMap<String, (f64, f64)>,
    shows: BTreeMap<String, BTreeMap<Aspect, Limit>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a tolerance such as 0.05, or `{ within = 0.05, known_miss = -0.2 }`"
)]
enum Limit {
    Within(f64),
    Missed { within: f64, known_miss: f64 },
}

/// One thing that a recording shows, beside the model's value for it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// What is compared, such as `gap`.
    pub aspect: &'static str,
    /// The model's value and the GPU's; none where the runs do not show it.
    pub values: Option<[Time; 2]>,
    /// The relative error that is accepted.
    pub tolerance: f64,
    /// The error that the suite lists for it as an expected failure.
    pub known_miss: Option<f64>,
}

impl Check {
    /// The model's relative error: negative where it predicts too little.
    pub fn error(&self) -> Option<f64> {
        self.values
            .map(|[model, gpu]| model.ratio(gpu.max(Time::from_picos(1))) - 1.0)
    }

    /// How the model stands to the tolerance, and to what is known.
    pub fn standing(&self) -> Standing {
        match (self.error(), self.known_miss) {
            (Some(error), None) if error.abs() <= self.tolerance => Standing::Holds,
            (Some(error), Some(_)) if error.abs() <= self.tolerance => Standing::Better,
            (Some(error), Some(known)) if error * known > 0.0 => {
                Standing::against(error.abs(), known.abs())
            }
            _ => Standing::Fails,
        }
    }
}

/// How a figure stands, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Standing {
    /// It is within its tolerance.
    Holds,
    /// It is a known miss, and as large as it is listed.
    KnownMiss,
    /// It is listed as a larger miss than it is.
    Better,
    /// It is outside its tolerance, and not listed or worse than that.
    Fails,
}

impl Standing {
    pub(crate) fn against(error: f64, known: f64) -> Self {
        match error - known {
            more if more.abs() <= DRIFT * known + 0.01 => Self::KnownMiss,
            ..0.0 => Self::Better,
            _ => Self::Fails,
        }
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Holds => "ok",
            Self::KnownMiss => "known miss",
            Self::Better => "better than listed",
            Self::Fails => "FAILS",
        }
    }
}

impl Expected {
    /// The recordings that it has checks for.
    pub fn recordings(&self) -> impl Iterator<Item = &str> {
        self.shows.keys().map(String::as_str)
    }

    /// What the model must record for [`Expected::checks`].
    pub fn detail(&self, recording: &Recording) -> Detail {
        let runs = recording.runs.iter().flat_map(|run| &run.operations);
        match (
            self.shows.get(&recording.name),
            runs.map(|op| op.called).max(),
        ) {
            (Some(aspects), _) if aspects.contains_key(&Aspect::Timeline) => Detail::OPERATIONS,
            (Some(_), Some(last_call)) => {
                Detail::until(last_call + Time::from_millis(1), Time::ZERO)
            }
            _ => Detail::JOBS,
        }
    }

    /// Compares the model's run with what a recording shows. Where the two ran jobs at different
    /// rates, that is a check too, though none is listed.
    pub fn checks(&self, recording: &Recording, model: &Run) -> Vec<Check> {
        let check = |(aspect, limit): (&Aspect, &Limit)| {
            let (tolerance, known_miss) = match *limit {
                Limit::Within(within) => (within, None),
                Limit::Missed { within, known_miss } => (within, Some(known_miss)),
            };
            Check {
                aspect: aspect.label(),
                values: aspect.of(&recording.scenario, model, &recording.runs),
                tolerance,
                known_miss,
            }
        };
        let listed = self.shows.get(&recording.name);
        let unlisted = (listed.is_none_or(|it| !it.contains_key(INTERVAL.0)))
            .then(|| check(INTERVAL))
            .filter(|it| it.values.is_some() && it.standing() == Standing::Fails);
        let listed = listed.into_iter().flatten().map(check);
        listed.chain(unlisted).collect()
    }

    /// Marks an accuracy over the whole suite as a known miss, if it is listed as one.
    pub fn mark(&self, accuracy: &mut Accuracy) {
        accuracy.known_miss = self.known_misses.get(&accuracy.label()).copied();
    }
}
