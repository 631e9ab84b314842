//! Where recordings and predictions came from, and the doubts that this raises.

use std::collections::BTreeSet;

use smsched_sim::{Device, Origin, Run};
use smsched_validation::Recording;

/// Where one recording's runs came from, and the profile that predicted it, for people.
pub(super) struct Origins {
    runs: Vec<String>,
    profile: String,
}

impl Origins {
    pub(super) fn of(recording: &Recording, device: &Device) -> Self {
        let describe = |origin: &Origin| match origin {
            Origin::Gpu { name, driver, date } => format!("{name} (driver {driver}, {date})"),
            Origin::Model { device, .. } => format!("the model of {device}"),
            _ => "a GPU that the files don't name".into(),
        };
        let validated = if device.validated {
            "validated"
        } else {
            "not validated"
        };
        Self {
            runs: recording
                .runs
                .iter()
                .map(|run| describe(&run.origin))
                .collect(),
            profile: format!("{} ({validated} on hardware)", device.name),
        }
    }
}

pub(super) fn sentence(all: &[Origins]) -> String {
    let listed = |names: BTreeSet<&str>| Vec::from_iter(names).join(" and ");
    format!(
        "{} {} recorded on {}, predicted with {}.",
        all.len(),
        if all.len() == 1 {
            "scenario"
        } else {
            "scenarios"
        },
        listed(
            all.iter()
                .flat_map(|one| &one.runs)
                .map(String::as_str)
                .collect()
        ),
        listed(all.iter().map(|one| one.profile.as_str()).collect()),
    )
}

pub(super) fn doubts(recording: &Recording, device: &Device) -> Vec<String> {
    let mut doubts = BTreeSet::new();
    for run in &recording.runs {
        if run.cut_short {
            doubts.insert("a run was cut short, so it has fewer jobs than the model's".into());
        }
        if matches!(run.origin, Origin::Model { .. }) {
            doubts.insert(
                "this is a prediction and no measurement, so it proves nothing about a GPU".into(),
            );
        }
        doubts.extend(of_another_gpu(run, device));
    }
    for (index, task) in recording.scenario.tasks.iter().enumerate() {
        if recording.latencies(index).sorted().is_empty() {
            doubts.insert(format!(
                "task `{}` has no recorded job, and is not compared",
                task.name
            ));
        }
    }
    doubts.into_iter().collect()
}

pub(super) fn of_another_gpu(run: &Run, device: &Device) -> Option<String> {
    match &run.origin {
        Origin::Gpu { name, .. } if !is_profile_of(device, name) => Some(format!(
            "it was recorded on {name}, which the profile {} is not for. Name that GPU's with --device",
            device.name
        )),
        _ => None,
    }
}

fn is_profile_of(device: &Device, gpu: &str) -> bool {
    device.products.is_empty()
        || device
            .products
            .iter()
            .any(|product| product.eq_ignore_ascii_case(gpu))
        || Device::built_in(gpu).is_ok_and(|own| own.name == device.name)
}
