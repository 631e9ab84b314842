//! Where a GPU's latency lies nine times in ten, and which measurement would narrow that most.
//!
//! Each doubt moves a figure by some factor either way. They are taken to be independent, so the
//! squares of the factors' logarithms add up.

mod demands;
mod fitted;
mod host;
mod rhythms;
mod variants;

pub use self::demands::inferred_range;
use self::fitted::{FITTED, ModelError};
use self::host::{HostNoise, HostTime, pageable_time};
use self::rhythms::Rhythms;
use crate::wording::quoted;
use crate::{
    Device, Error, Guess, Job, Kernel, Latencies, Options, Part, Prediction, Scenario, Time,
    Warning, WarningKind,
};

/// A normal distribution has nine tenths within this many standard deviations.
const DEVIATIONS: f64 = 1.645;
/// A logistic curve with this slope is within a point of the normal distribution's.
const LOGISTIC_SLOPE: f64 = 1.79;
/// Guessed demands are compared at a percentile that their short runs can tell.
const HIGHEST_COMPARED: f64 = 90.0;
const USUAL: [f64; 3] = [50.0, 95.0, 99.0];
const DELAYS: [Part; 5] = [
    Part::OtherProcess,
    Part::HardwareQueue,
    Part::BehindKernel,
    Part::WaitingForRoom,
    Part::Contention,
];
const ON_HOST: [Part; 3] = [Part::HostWork, Part::Launch, Part::WakeUp];

/// Where a GPU's figure for one percentile of a task's latency lies, nine times in ten.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LatencyRange {
    /// One GPU run in twenty gives less.
    pub low: Time,
    /// The model's own figure.
    pub estimate: Time,
    /// One GPU run in twenty gives more.
    pub high: Time,
    /// What widens it most, of the things that a measurement can settle.
    pub doubt: Doubt,
}

impl LatencyRange {
    /// The chance that the GPU's figure is longer than `time`.
    pub fn chance_above(&self, time: Time) -> f64 {
        let end = if time > self.estimate {
            self.high
        } else {
            self.low
        };
        let width = log_ratio(end, self.estimate).abs().max(1e-9);
        1.0 / (1.0 + (LOGISTIC_SLOPE * DEVIATIONS * log_ratio(time, self.estimate) / width).exp())
    }

    /// The figure that the GPU's is longer than with this chance, of up to a half.
    pub fn exceeded_with(&self, chance: f64) -> Time {
        let reach = (1.0 / chance - 1.0).ln() / (LOGISTIC_SLOPE * DEVIATIONS);
        self.estimate
            .scaled((reach * log_ratio(self.high, self.estimate)).exp())
    }
}

/// Why a range is wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// Kernels' demands are inferred from their names and shapes.
    Demands,
    /// Their amounts were measured, but not which pipes they use, or their tiles.
    Pipes,
    /// The run has few jobs beyond the percentile.
    SampleSize,
    /// The profile's host is not the user's.
    Host,
    /// The profile was never checked on hardware.
    Device,
    /// The model's own error for this kind of scenario.
    Model,
    /// Streams, or blocking waits, can settle into one of several rhythms.
    Rhythm,
}

impl Doubt {
    /// Its name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Demands => "demands",
            Self::Pipes => "pipes",
            Self::SampleSize => "sample_size",
            Self::Host => "host",
            Self::Device => "device",
            Self::Model => "model",
            Self::Rhythm => "rhythm",
        }
    }

    /// The measurement that settles it, as the end of a sentence.
    pub fn measurement(self) -> &'static str {
        match self {
            Self::Demands => "Nsight Compute's counters, for `import --ncu`",
            Self::Pipes => {
                "Nsight Compute's counters with `--print-details all`, for `import --ncu`"
            }
            Self::SampleSize => "a longer run, with `--duration`",
            Self::Host => "a profile of your own host, from `smsched calibrate`",
            Self::Device => "a profile of this GPU, from `smsched calibrate`",
            Self::Model => "a run on the GPU, since the rest is the model's own error",
            Self::Rhythm => "several runs on the GPU, which show the rhythms that it takes",
        }
    }
}

/// The evidence for the ranges of a prediction's latencies.
#[derive(Clone, Debug)]
pub struct Ranges {
    tasks: Vec<TaskEvidence>,
    model: &'static ModelError,
    host: HostNoise,
    guess: Option<Guess>,
    is_validated: bool,
    counts_sample_size: bool,
}

#[derive(Clone, Debug)]
struct TaskEvidence {
    latency: Latencies,
    /// Of a typical job: its time without others in its way, and its time on the host.
    undelayed: Time,
    on_host: HostTime,
    /// The share of its jobs that had to wait for the one before.
    queued: f64,
    /// Whether a longer run has more of its jobs.
    is_endless: bool,
    fit_error: f64,
    /// With the guessed demands at either end, and as they are stated over the same jobs.
    guessed: Option<([Latencies; 2], Latencies)>,
    rhythms: Rhythms,
}

impl Ranges {
    /// For a `prediction` that these options gave. Where demands are inferred, this simulates the
    /// scenario twice more, as [`inferred_range`] does. Where streams may settle into other
    /// rhythms, it looks for those in up to twelve more.
    ///
    /// # Errors
    /// As for [`simulate`](crate::simulate).
    pub fn new(
        scenario: &Scenario,
        device: &Device,
        options: &Options,
        prediction: &Prediction,
    ) -> Result<Self, Error> {
        let mut ranges = Self::in_one_rhythm(scenario, device, options, prediction)?;
        let found = rhythms::search(scenario, device, options, prediction)?;
        for (task, rhythms) in ranges.tasks.iter_mut().zip(found) {
            task.rhythms = rhythms;
        }
        Ok(ranges)
    }

    /// The same without the search for other rhythms.
    ///
    /// # Errors
    /// As for [`simulate`](crate::simulate).
    pub fn in_one_rhythm(
        scenario: &Scenario,
        device: &Device,
        options: &Options,
        prediction: &Prediction,
    ) -> Result<Self, Error> {
        let mut ranges = Self::as_stated(scenario, device, prediction);
        if let Some(ends) = inferred_range(scenario, device, options)? {
            let [light, heavy] = ends.map(|it| it.run.summaries(scenario));
            let (jobs, until) = (
                prediction.run.jobs_by_task(scenario),
                demands::brief_duration(scenario),
            );
            for (((task, jobs), light), heavy) in
                ranges.tasks.iter_mut().zip(jobs).zip(light).zip(heavy)
            {
                let same = released_before(&jobs, until);
                let ends = [light.latency, heavy.latency];
                let all_ran = ends.iter().chain([&same]).all(|it| !it.sorted().is_empty());
                task.guessed = all_ran.then_some((ends, same));
            }
        }
        Ok(ranges)
    }

    /// The same without further runs, as though no demand were a guess and there were one rhythm.
    pub fn as_stated(scenario: &Scenario, device: &Device, prediction: &Prediction) -> Self {
        let summaries = prediction.run.summaries(scenario).into_iter();
        let (host, jobs) = (
            HostNoise::of(scenario, device),
            prediction.run.jobs_by_task(scenario),
        );
        let tasks = summaries
            .zip(&prediction.tasks)
            .zip(jobs.iter().zip(&scenario.tasks));
        let tasks = tasks.map(|((summary, why), (jobs, task))| {
            let queued = jobs.windows(2).filter(|pair| pair[1].release < pair[0].end);
            let sum = |parts: &[Part]| {
                parts
                    .iter()
                    .map(|&part| why.typical.part(part))
                    .sum::<Time>()
            };
            TaskEvidence {
                latency: summary.latency,
                undelayed: why.typical.latency() - sum(&DELAYS),
                on_host: HostTime {
                    all: sum(&ON_HOST) + why.typical.hidden_host_work,
                    waking: why.typical.part(Part::WakeUp) * u64::from(host.blocks),
                    copying: pageable_time(&task.steps, device),
                },
                queued: queued.count() as f64 / jobs.len().max(1) as f64,
                is_endless: scenario.source_of(task).jobs.is_none(),
                fit_error: task.fit_error.unwrap_or(0.0),
                guessed: None,
                rhythms: Rhythms::default(),
            }
        });
        Self {
            tasks: tasks.collect(),
            model: ModelError::of(scenario),
            host,
            guess: scenario.kernels.iter().filter_map(Kernel::guessed).max(),
            is_validated: device.validated,
            counts_sample_size: true,
        }
    }

    /// With guessed demands that move each latency as far as they did in `like`, which is of a
    /// scenario that differs little from this one. That saves the two runs which would tell.
    #[must_use]
    pub fn guessing_like(mut self, like: &Self) -> Self {
        for (task, like) in self.tasks.iter_mut().zip(&like.tasks) {
            task.guessed.clone_from(&like.guessed);
        }
        self
    }

    /// The ranges that a long run would have, for judging by a short one.
    #[must_use]
    pub fn ignoring_sample_size(mut self) -> Self {
        self.counts_sample_size = false;
        self
    }

    /// The range of a percentile of a task's latency; none for a task that ran no job.
    pub fn of(&self, task: usize, percent: f64) -> Option<LatencyRange> {
        // No run has a percentile below a lower one, so neither can a range's ends.
        let lower = USUAL.into_iter().filter(|it| *it < percent);
        let mut range = self.by_itself(task, percent)?;
        for lower in lower.filter_map(|it| self.by_itself(task, it)) {
            (range.low, range.high) = (range.low.max(lower.low), range.high.max(lower.high));
        }
        Some(range)
    }

    fn by_itself(&self, task: usize, percent: f64) -> Option<LatencyRange> {
        let rhythms = self.rhythms_at(task, percent);
        let task = self
            .tasks
            .get(task)
            .filter(|it| !it.latency.sorted().is_empty())?;
        let estimate = task.latency.percentile(percent);
        let away = |ends: [Time; 2]| ends.map(|end| log_ratio(end, estimate).abs());
        let delayed = (estimate - task.undelayed).ratio(estimate);
        let [shorter, longer] = self.host.at(
            percent,
            task.on_host,
            estimate - task.latency.percentile(50.0),
        );
        let of_guess = if self.guess > Some(Guess::Pipes) {
            Doubt::Demands
        } else {
            Doubt::Pipes
        };
        let sampled = if self.counts_sample_size {
            task.sampled(percent)
        } else {
            [estimate; 2]
        };
        let guessed = task.guessed_factors(percent);
        let doubts = [
            (of_guess, guessed.map(|log| log * FITTED.guess.reach)),
            (
                Doubt::Model,
                self.model
                    .at(delayed)
                    .map(|it| it.hypot(task.fit_error.ln_1p())),
            ),
            (Doubt::SampleSize, away(sampled)),
            (
                if self.host.is_own_host {
                    Doubt::Model
                } else {
                    Doubt::Host
                },
                away([
                    estimate - shorter.min(estimate.scaled(0.8)),
                    estimate + longer,
                ]),
            ),
            (
                Doubt::Device,
                [f64::from(!self.is_validated) * FITTED.error.unvalidated; 2],
            ),
        ];
        let [down, up] = [0, 1].map(|end| {
            let others = (doubts[1..].iter()).fold(0.0_f64, |sum, it| sum.hypot(it.1[end]));
            match self.guess {
                Some(Guess::Kind) => others.max(guessed[end] + FITTED.guess.beyond_kinds * others),
                _ => others.hypot(doubts[0].1[end]),
            }
        });
        // Any other measurement is less work than the run on the GPU that the prediction replaces.
        let weight = |(doubt, [down, up]): &(Doubt, [f64; 2])| {
            (down + up) * if *doubt == Doubt::Model { 0.5 } else { 1.0 }
        };
        let (doubt, _) = doubts
            .into_iter()
            .chain([(Doubt::Rhythm, rhythms.map(|factor| factor.ln().abs()))])
            .max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
        Some(LatencyRange {
            low: estimate.scaled(rhythms[0] * (-down).exp()),
            estimate,
            high: estimate.scaled(rhythms[1] * up.exp()),
            doubt,
        })
    }

    /// The least and the most that another rhythm multiplies a task's mean latency by; 1 without any.
    pub fn rhythms(&self, task: usize) -> [f64; 2] {
        let of = |task: &TaskEvidence| task.rhythms.factors(Latencies::mean);
        self.tasks.get(task).map_or([1.0; 2], of)
    }

    /// The same for a percentile. A rhythm that delays few jobs moves the tail far more than the mean.
    pub fn rhythms_at(&self, task: usize, percent: f64) -> [f64; 2] {
        let of = |task: &TaskEvidence| task.rhythms.factors(|it| it.percentile(percent));
        self.tasks.get(task).map_or([1.0; 2], of)
    }

    /// A warning for each task whose latency hangs on the rhythm.
    pub fn warnings(&self, scenario: &Scenario) -> Vec<Warning> {
        let tasks = self.tasks.iter().zip(&scenario.tasks);
        let warning = |(evidence, task): (&TaskEvidence, &crate::Task)| {
            let subject = evidence.rhythms.subject()?;
            let factors = evidence.rhythms.factors(Latencies::mean);
            let [least, most] = factors.map(|it| evidence.latency.mean().scaled(it));
            let message = format!(
                "task {}: {subject} can settle into more than one rhythm, in which a job takes from {least} to {most} on average. A GPU may take any of them, so the range covers them all",
                quoted(&task.name)
            );
            Some(Warning::new(WarningKind::Rhythm, message))
        };
        tasks.filter_map(warning).collect()
    }

    /// Those of p50, p95 and p99.
    pub fn usual(&self, task: usize) -> Option<[LatencyRange; 3]> {
        let [p50, p95, p99] = USUAL.map(|percent| self.of(task, percent));
        Some([p50?, p95?, p99?])
    }

    /// The least and the most that a percentile comes to over the range of the inferred demands
    /// alone; none where nothing is inferred.
    pub fn inferred(&self, task: usize, percent: f64) -> Option<[Time; 2]> {
        let task = self.tasks.get(task).filter(|_| self.guess.is_some())?;
        let (estimate, [down, up]) = (
            task.latency.percentile(percent),
            task.guessed_factors(percent),
        );
        Some([estimate.scaled((-down).exp()), estimate.scaled(up.exp())])
    }
}

impl TaskEvidence {
    /// The logarithms of the most by which other demands shorten and lengthen a percentile.
    fn guessed_factors(&self, percent: f64) -> [f64; 2] {
        let Some((ends, stated)) = &self.guessed else {
            return [0.0; 2];
        };
        let at = |latency: &Latencies| latency.percentile(percent.min(HIGHEST_COMPARED));
        let [a, b] = ends.each_ref().map(|end| log_ratio(at(end), at(stated)));
        [-a.min(b).min(0.0), a.max(b).max(0.0)]
    }

    /// Where another sample of this size has the percentile. Beyond the last job, the tail is taken
    /// to go on as it does from the median to there.
    fn sampled(&self, percent: f64) -> [Time; 2] {
        let (latency, share) = (&self.latency, (percent / 100.0).clamp(0.0, 1.0));
        let jobs = latency.sorted().len() as f64;
        // Jobs that queue are slow together, so they count as fewer, as in a queue with one server.
        let independent = jobs * ((1.0 - self.queued).powi(2) / (1.0 + self.queued)).max(0.1);
        let reach =
            100.0 * DEVIATIONS * (share * (1.0 - share).max(1.0 / jobs) / independent).sqrt();
        let unseen = (1.0 / (jobs * (1.0 - share)).max(0.1)).ln().max(0.0) / (jobs + 1.0).ln();
        let beyond = (latency.max() - latency.percentile(50.0)).scaled(unseen);
        // A handful of jobs show little of their spread, and their delay hangs on their phase.
        let delay = (latency.max() - self.undelayed) * u64::from(self.is_endless);
        let (estimate, by_phase) = (
            latency.percentile(percent),
            delay.scaled(1.0 / (jobs * jobs)),
        );
        [
            latency.percentile(percent - reach).min(estimate - by_phase),
            (latency.percentile(percent + reach) + beyond).max(estimate + by_phase),
        ]
    }
}

/// What a shorter run is compared with.
fn released_before(jobs: &[&Job], end: Time) -> Latencies {
    let early = jobs.iter().filter(|job| !job.dropped && job.release < end);
    early.map(|job| job.latency()).collect()
}

fn log_ratio(a: Time, b: Time) -> f64 {
    (a.picos().max(1) as f64 / b.picos().max(1) as f64).ln()
}
