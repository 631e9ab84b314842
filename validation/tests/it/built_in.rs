//! The model is held to the recordings that the crate embeds.

use rayon::prelude::*;
use smsched_sim::{Device, Options, Origin, simulate};
use smsched_validation::{
    Accuracy, Comparison, StoredRecording, Suite, check_rules, clock_tolerance,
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
