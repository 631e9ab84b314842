//! Each measured constant of the H100's profile is seen by a recording.

use std::sync::LazyLock;

use rayon::prelude::*;
use smsched_hw::Settings;
use smsched_sim::{Detail, Device, Source};
use smsched_validation::{Expected, Recording, Standing};
use toml::{Table, Value};

use crate::built_in::{predict, recording, suite};
use crate::gpu::with_gpu;
use crate::sample::h100;

/// These size the stand-ins and play no part in a prediction, so it takes a GPU to see them.
const OF_STAND_INS: [&str; 4] = ["special", "fp64", "tensor", "l1"];

/// The recordings that have checks of their own.
static CHECKED: LazyLock<Vec<(Expected, Vec<Recording>)>> = LazyLock::new(|| {
    let checked = |name| {
        let (suite, expected) = (suite(name), suite(name).expected().unwrap());
        let listed = (suite.recordings.iter())
            .filter(|it| expected.recordings().any(|name| name == it.name()));
        let recordings = listed.map(|it| it.read().unwrap()).collect();
        (expected, recordings)
    };
    [
        "h100-constants",
        "h100-costs",
        "h100-rules",
        "h100-mechanisms",
        "h100-driver",
        "h100-sharing",
    ]
    .map(checked)
    .into()
});

/// Multiplies every number in a value.
fn scale(value: &mut Value, factor: f64) {
    match value {
        Value::Integer(number) => *number = (*number as f64 * factor) as i64,
        Value::Float(number) => *number *= factor,
        Value::String(text) => {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap());
            *text = format!("{}{unit}", number.parse::<f64>().unwrap() * factor);
        }
        Value::Array(values) => values.iter_mut().for_each(|it| scale(it, factor)),
        Value::Table(table) => table.iter_mut().for_each(|(_, it)| scale(it, factor)),
        _ => panic!("{value}"),
    }
}

/// The profile with one constant multiplied, or set to a microsecond where it is zero. There is
/// none where no profile may have that value.
fn changed(key: &str, factor: f64) -> Option<Device> {
    let (section, name) = key.split_once('.').unwrap();
    let mut profile: Table = h100().to_toml().parse().unwrap();
    let value = &mut profile[section][name];
    match value.get("measured").and_then(Value::as_str) {
        Some("0us") => *value = "1us".into(),
        _ => scale(value, factor),
    }
    Device::parse(&profile.to_string()).ok()
}

/// A recording whose check fails, or whose known miss is no longer what is listed.
fn objection(device: &Device) -> Option<&'static str> {
    CHECKED.iter().find_map(|(expected, recordings)| {
        let objects = |recording: &&Recording| {
            let checks = || expected.checks(recording, &predict(recording, expected, device));
            recording.scenario.check(device).is_ok()
                && checks()
                    .iter()
                    .any(|it| it.standing() > Standing::KnownMiss)
        };
        recordings.iter().find(objects).map(|it| &*it.name)
    })
}

#[test]
fn some_recording_objects_when_a_measured_constant_is_doubled_or_halved() {
    assert_eq!(objection(&h100()), None);
    let sources = h100().sources;
    let measured = (sources
        .iter()
        .filter(|(_, source)| **source == Source::Measured))
    .filter(|(key, _)| {
        !OF_STAND_INS
            .iter()
            .any(|pipe| **key == format!("issue.{pipe}_cycles"))
    });
    let mut changes = Vec::new();
    for (key, _) in measured {
        let before = changes.len();
        changes.extend(
            [2.0, 0.5]
                .into_iter()
                .filter_map(|by| Some((key, by, changed(key, by)?))),
        );
        assert!(changes.len() > before, "{key} cannot be changed");
    }
    assert!(changes.len() > 90);
    let unseen = changes
        .par_iter()
        .filter(|(.., device)| objection(device).is_none());
    let unseen: Vec<_> = unseen
        .map(|(key, by, _)| format!("{key} times {by}"))
        .collect();
    assert_eq!(unseen, [""; 0]);
}

#[test]
fn some_recording_objects_to_other_limits() {
    for key in [
        "gpu.resident_kernels",
        "memory.bandwidth",
        "gpu.clock_mhz",
        "copy.engines",
    ] {
        assert!(objection(&changed(key, 0.5).unwrap()).is_some(), "{key}");
    }
}

#[test]
#[ignore = "needs an NVIDIA H100"]
fn a_stand_in_departs_from_its_recording_when_its_pipes_cycles_are_doubled_or_halved() {
    let (expected, mut settings) = (
        suite("h100-constants").expected().unwrap(),
        Settings::default(),
    );
    settings.detail = Detail::OPERATIONS;
    with_gpu(|gpu| {
        for pipe in OF_STAND_INS {
            let recording = recording("h100-constants", &format!("pipe-{pipe}"));
            for factor in [1.0, 2.0, 0.5] {
                let device = changed(&format!("issue.{pipe}_cycles"), factor).unwrap();
                let run = gpu
                    .measure(&recording.scenario, &device, &settings)
                    .unwrap()
                    .run;
                let error = expected.checks(&recording, &run)[0].error().unwrap();
                assert_eq!(
                    error.abs() < 0.1,
                    factor == 1.0,
                    "{pipe} times {factor}: {error}"
                );
            }
        }
    });
}
