//! Runs the [variants](super::variants) of a scenario, and keeps those in which a task's latency
//! differs by more than the change itself explains.

use super::released_before;
use super::variants::{self, Unsettled, launches};
use crate::sensitivity::longest_period;
use crate::{Detail, Device, Error, Latencies, Options, Prediction, Scenario, Time, simulate};

const PERIODS_TRIED: u64 = 100;
/// A rhythm counts as another where a task's mean latency differs by this share, and by more than
/// this many standard errors.
const NOTABLE: f64 = 0.05;
const STANDARD_ERRORS: f64 = 3.0;

/// A task's latencies in pairs: as stated and in another rhythm, over the same time.
#[derive(Clone, Debug, Default)]
pub(super) struct Rhythms(Vec<(Unsettled, [Latencies; 2])>);

impl Rhythms {
    /// The least and the most that another rhythm multiplies a figure by.
    pub(super) fn factors(&self, figure: impl Fn(&Latencies) -> Time) -> [f64; 2] {
        let factors =
            (self.0.iter()).map(|(_, [stated, other])| figure(other).ratio(figure(stated)));
        factors.fold([1.0; 2], |[least, most], it| [it.min(least), it.max(most)])
    }

    /// What has several rhythms, as the subject of a sentence; none where there is only one.
    pub(super) fn subject(&self) -> Option<&'static str> {
        let has = |what| self.0.iter().any(|it| it.0 == what);
        match (has(Unsettled::Kernels), has(Unsettled::WakeUps)) {
            (true, true) => Some("its kernels and other streams', and its blocking waits,"),
            (true, false) => Some("its kernels and other streams'"),
            (false, true) => Some("its blocking waits and the host's sleeping cores"),
            (false, false) => None,
        }
    }
}

/// Those of each task.
pub(super) fn search(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
    prediction: &Prediction,
) -> Result<Vec<Rhythms>, Error> {
    let options = Options {
        detail: Detail::JOBS,
        ..options.clone()
    };
    let mut brief = scenario.clone();
    brief.duration = (longest_period(scenario) * PERIODS_TRIED).min(scenario.duration);
    let stated = prediction.run.summaries(scenario);
    let mut rhythms = vec![Rhythms::default(); scenario.tasks.len()];
    let others = variants::of(&brief, device, &options, &stated);
    if others.is_empty() {
        return Ok(rhythms);
    }
    let jobs = prediction.run.jobs_by_task(scenario);
    let same = Vec::from_iter(jobs.iter().map(|it| released_before(it, brief.duration)));
    for other in others {
        let run = simulate(&other.scenario, &other.device, &other.options)?.run;
        for (task, found) in run.summaries(scenario).into_iter().enumerate() {
            let of_calls = other.longer_calls / jobs[task].len().max(1) as f64;
            let plain = other.longer_gaps * launches(&scenario.tasks[task])
                + prediction.tasks[task].call_time.scaled(of_calls);
            if differ(&same[task], &found.latency, plain) {
                let pair = [same[task].clone(), found.latency];
                rhythms[task].0.push((other.unsettled, pair));
            }
        }
    }
    Ok(rhythms)
}

/// Whether two means are further apart than chance explains, with a `plain` change of this much.
fn differ(stated: &Latencies, other: &Latencies, plain: Time) -> bool {
    let squared_error = |sample: &Latencies| {
        let (jobs, mean) = (sample.sorted(), sample.mean());
        let squares: f64 = jobs.iter().map(|job| (job.ratio(mean) - 1.0).powi(2)).sum();
        squares / (jobs.len() * jobs.len().saturating_sub(1)) as f64
    };
    let chance = STANDARD_ERRORS * (squared_error(stated) + squared_error(other)).sqrt();
    let factor = other.mean().ratio(stated.mean());
    let difference = factor.ln().abs() - plain.ratio(stated.mean().min(other.mean()));
    difference > NOTABLE && difference > chance
}
