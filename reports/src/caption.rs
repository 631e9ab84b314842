//! Wording that several charts share.

use smsched_sim::{Origin, Run};

use crate::figure::drawable;
use crate::palette::{self, Colour};

const LONGEST_NAME: usize = 40;

/// Where a run came from, in a few words.
pub(crate) fn origin(run: &Run) -> String {
    match &run.origin {
        Origin::Model {
            device,
            validated: true,
            ..
        } => format!("Model ({})", short(device)),
        Origin::Model { device, .. } => format!("Model ({}, profile not validated)", short(device)),
        Origin::Gpu { name, .. } => format!("GPU ({})", short(name)),
        _ => "Recording".into(),
    }
}

/// The colour of the run with this index: the model's and the GPU's own, unless one before has it.
pub(crate) fn run_colour(runs: &[&Run], index: usize) -> Colour {
    let is_model = |run: &Run| matches!(run.origin, Origin::Model { .. });
    let model = is_model(runs[index]);
    if runs[..index].iter().any(|run| is_model(run) == model) {
        palette::series(index + 1)
    } else if model {
        palette::MODEL
    } else {
        palette::GPU
    }
}

/// A user's name, short enough to leave room for the words around it.
pub(crate) fn short(name: &str) -> String {
    let name = drawable(name);
    if name.chars().count() <= LONGEST_NAME {
        return name;
    }
    name.chars().take(LONGEST_NAME - 1).chain(['…']).collect()
}

/// `p99.9`, or `Longest` for the hundredth percentile.
pub(crate) fn percentile(percentile: f64) -> String {
    if percentile < 100.0 {
        format!("p{percentile}")
    } else {
        "Longest".into()
    }
}

/// Which latency a tuning holds to the deadlines.
pub(crate) fn judged(settings: &smsched_tune::Settings) -> String {
    match settings.bound {
        true => "Bound on".into(),
        false => percentile(settings.percentile),
    }
}
