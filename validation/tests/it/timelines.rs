//! Each recording of a single rule is matched launch by launch, so that losing a rule fails a test.

use rayon::prelude::*;
use smsched_sim::{
    Detail, Device, Distribution, Operation, Options, Run, Scenario, Time, Work, simulate,
};
use smsched_validation::{Recording, Suite};

/// What the host's noise can add to a launch, and the share by which later ones may drift.
const SLACK: Time = Time::from_micros(100);
const DRIFT: f64 = 0.08;

fn is_deterministic(scenario: &Scenario) -> bool {
    let fixed = |work: &Work| matches!(work, Work::BlockTime(Distribution::Fixed(_)));
    scenario.kernels.iter().all(|kernel| fixed(&kernel.work))
}

/// Each kernel's start and end after the first start, and how long the calls up to it took.
fn timeline(run: &Run) -> Vec<(Time, Time, Time)> {
    let launches = run.operations.iter().filter(|op| op.kernel().is_some());
    let spans: Vec<(&Operation, (Time, Time))> =
        launches.map(|op| (op, op.span.unwrap())).collect();
    let zero = spans
        .iter()
        .map(|(_, span)| span.0)
        .min()
        .unwrap_or_default();
    let mut calls = Time::ZERO;
    let entry = |(op, (start, end)): (&Operation, (Time, Time))| {
        calls += (op.returned - op.called).min(Time::from_micros(10));
        (start - zero, end - zero, calls)
    };
    spans.into_iter().map(entry).collect()
}

fn matches(recording: &Recording, device: &Device) -> bool {
    let mut options = Options::default();
    options.detail = Detail::OPERATIONS;
    let model = timeline(&simulate(&recording.scenario, device, &options).unwrap().run);
    let gpu = timeline(&recording.runs[0]);
    assert_eq!(model.len(), gpu.len(), "{}", recording.name);
    model.iter().zip(&gpu).all(|(model, &(start, end, calls))| {
        let near =
            |a: Time, b: Time| a.max(b) - a.min(b) <= SLACK + calls.scaled(0.5) + b.scaled(DRIFT);
        near(model.0, start) && near(model.1, end)
    })
}

fn mismatches(device: &Device) -> Vec<String> {
    let suites = Suite::built_in().unwrap().into_iter();
    let single_rules = |suite: &Suite| {
        ["mechanisms", "rules"]
            .iter()
            .any(|end| suite.name.ends_with(end))
    };
    let stored: Vec<_> = suites
        .filter(single_rules)
        .flat_map(|suite| suite.recordings)
        .collect();
    assert!(stored.len() > 80);
    let recordings = stored.par_iter().map(|stored| stored.read().unwrap());
    recordings
        .filter(|recording| is_deterministic(&recording.scenario) && !matches(recording, device))
        .map(|recording| recording.name)
        .collect()
}

#[test]
fn every_launch_of_a_single_rule_starts_and_ends_when_it_did_on_the_gpu() {
    assert_eq!(mismatches(&Device::built_in("h100-sxm").unwrap()), [""; 0]);
}

#[test]
fn a_gpu_with_other_rules_does_not_match() {
    let mut device = Device::built_in("h100-sxm").unwrap();
    device.gpu.resident_kernels = 1024;
    device.sm.cluster_blocks = 32;
    let found = mismatches(&device);
    for name in ["grid-limit-equal", "grid-limit-urgent", "cluster-slots"] {
        assert!(
            found.iter().any(|found| found == name),
            "{name} still matches"
        );
    }
}
