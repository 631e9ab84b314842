//! What is worth telling of a task's typical and worst job, in a chart or as text.

use smsched_sim::{Breakdown, Cause, Part, Scenario, TaskExplanation, Time};

/// A smaller share of a job is lost in the rounding of its latency to three digits.
const VISIBLE_PART: f64 = 0.0005;
/// A smaller share of a job is not worth a sentence.
const NOTEWORTHY_CAUSE: f64 = 0.02;
const MOST_CAUSES: usize = 3;

/// The parts that are large enough to show in the typical or the worst job.
pub fn main_parts(why: &TaskExplanation) -> Vec<Part> {
    let shows = |part: Part, job: &Breakdown| job.part(part) > job.latency().scaled(VISIBLE_PART);
    let parts = Part::ALL.iter().copied();
    parts
        .filter(|&part| shows(part, &why.typical) || shows(part, &why.worst))
        .collect()
}

/// A sentence for each main cause in the typical job, and for each other kind in the worst.
pub fn main_causes(scenario: &Scenario, why: &TaskExplanation) -> Vec<String> {
    let kind = |cause: &Cause| (cause.part, cause.obstacle.kernel, cause.resource);
    let is_new = |cause: &&Cause| noteworthy(&why.typical).all(|told| kind(told) != kind(cause));
    let name = if why.typical.job == why.worst.job {
        "Worst"
    } else {
        "Typical"
    };
    let typical = noteworthy(&why.typical).map(|cause| (name, cause));
    let worst = noteworthy(&why.worst)
        .filter(is_new)
        .map(|cause| ("Worst", cause));
    typical
        .chain(worst)
        .map(|(job, cause)| format!("{job} job: {}", cause.describe(scenario)))
        .collect()
}

/// The longest cause if the small ones matter together, and those that matter by themselves.
fn noteworthy(job: &Breakdown) -> impl Iterator<Item = &Cause> {
    let least = job.latency().scaled(NOTEWORTHY_CAUSE);
    let matter_together = job.causes.iter().map(|cause| cause.time).sum::<Time>() >= least;
    let large = job
        .causes
        .iter()
        .filter(|cause| cause.time >= least)
        .count();
    job.causes
        .iter()
        .take(large.clamp(matter_together.into(), MOST_CAUSES))
}
