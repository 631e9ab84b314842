//! A frozen version-1 recording with every kind of row. It is made up, and no measurement.

use std::fs;
use std::path::Path;

use smsched_sim::{Device, Run, Scenario};
use smsched_validation::{Error, Layout, Recording, Suite, recording_files};
use tempfile::TempDir;

pub(crate) const FILES: [(&str, &str); 6] = [
    ("scenario.toml", include_str!("../version-1/scenario.toml")),
    ("jobs.csv", include_str!("../version-1/jobs.csv")),
    ("launches.csv", include_str!("../version-1/launches.csv")),
    (
        "operations.csv",
        include_str!("../version-1/operations.csv"),
    ),
    ("blocks.csv", include_str!("../version-1/blocks.csv")),
    ("origin.txt", include_str!("../version-1/origin.txt")),
];

pub(crate) fn h100() -> Device {
    Device::built_in("h100-sxm").unwrap()
}

pub(crate) fn read_one(path: &Path) -> Result<Recording, Error> {
    let suites = Suite::find(&[path.to_owned()])?;
    assert_eq!((suites.len(), suites[0].recordings.len()), (1, 1));
    suites[0].recordings[0].read()
}

/// Reads the sample, after `change` has had each file's name and text.
pub(crate) fn read_changed(change: impl Fn(&str, &str) -> Vec<u8>) -> Result<Recording, Error> {
    let folder = TempDir::new().unwrap();
    for (name, text) in FILES {
        fs::write(folder.path().join(name), change(name, text)).unwrap();
    }
    read_one(folder.path())
}

pub(crate) fn read() -> Recording {
    read_changed(|_, text| text.into()).unwrap()
}

pub(crate) fn write(folder: &Path, scenario: &Scenario, run: &Run, layout: &Layout) {
    fs::write(folder.join(layout.scenario_file()), scenario.to_toml()).unwrap();
    for file in recording_files(scenario, run, layout) {
        fs::write(folder.join(file.name), file.bytes).unwrap();
    }
}
