//! The model is held to the recordings that the crate embeds.

use rayon::prelude::*;
use smsched_sim::{Device, Options, Origin, simulate};
use smsched_validation::{
    Accuracy, Comparison, StoredRecording, Suite, Tolerance, check_rules, clock_tolerance,
};

fn compare(stored: &StoredRecording) -> Comparison {
    let recording = stored.read().unwrap();
    let (name, scenario) = (&recording.name, &recording.scenario);
    let device = Device::built_in(&scenario.device).unwrap();
    for run in &recording.runs {
        assert!(
            !matches!(run.origin, Origin::Model { .. }),
            "{name} is no measurement"
        );
        let broken = check_rules(scenario, &device, run, clock_tolerance(&run.origin));
        assert_eq!(broken, [], "{name}");
    }
    let prediction = simulate(scenario, &device, &Options::default()).unwrap();
    Comparison::new(&recording, &prediction.run)
}

#[test]
fn the_model_is_within_tolerance_of_every_built_in_suite() {
    let suites = Suite::built_in().unwrap();
    assert!(!suites.is_empty(), "recordings/ holds no suite");
    for suite in suites {
        let comparisons: Vec<Comparison> = suite.recordings.par_iter().map(compare).collect();
        for accuracy in Accuracy::over(&comparisons) {
            assert!(accuracy.holds(), "{}: {accuracy:#?}", suite.name);
        }
    }
}

fn further(name: &str) -> Vec<Accuracy> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("further-recordings");
    let suite = Suite::find(&[folder.join(name)]).unwrap().remove(0);
    Accuracy::over(&suite.recordings.par_iter().map(compare).collect::<Vec<_>>())
}

#[test]
fn the_model_is_within_tolerance_on_an_h200() {
    for accuracy in further("h200-scheduling") {
        assert!(accuracy.holds(), "{accuracy:#?}");
    }
}

/// The manual gives these suites' errors, and why. They must not grow.
#[test]
fn the_suites_that_are_known_to_be_outside_the_tolerance_get_no_worse() {
    let known = [
        ("h200-short-runs", Tolerance::new(0.05, 0.20)),
        ("h100-programs", Tolerance::new(0.07, 0.55)),
        ("h100-costs", Tolerance::new(0.12, 0.55)),
    ];
    for (name, bound) in known {
        for mut accuracy in further(name) {
            if !accuracy.holds() {
                accuracy.tolerance = bound;
                assert!(accuracy.holds(), "{name}: {accuracy:#?}");
            }
        }
    }
}

#[test]
fn a_reader_that_arithmetic_overtakes_has_a_long_tail_in_the_model_too() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("further-recordings");
    let suite = Suite::find(&[folder.join("h100-costs/contention-overtaken.toml")]).unwrap();
    let recording = suite[0].recordings[0].read().unwrap();
    let (scenario, device) = (&recording.scenario, Device::built_in("h100-sxm").unwrap());
    let predicted = simulate(scenario, &device, &Options::default())
        .unwrap()
        .run;
    for run in recording.runs.iter().chain([&predicted]) {
        let control = run.summary(scenario, scenario.task_named("control").unwrap());
        let [typical, tail] = [50.0, 99.0].map(|percent| control.latency.percentile(percent));
        assert!(tail > typical.scaled(2.5), "{typical} and {tail}");
    }
}
