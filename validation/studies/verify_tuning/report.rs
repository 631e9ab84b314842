//! Measured beside predicted: `results.csv`, and the figures that the manual gives.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use smsched_sim::Device;
use smsched_tune::Reference;
use smsched_validation::Suite;

use crate::{Case, DEVICE, PREDICTIONS, Result, Role};

/// How far a throughput may be from another.
const TOLERANCE: f64 = 0.03;

#[derive(Serialize)]
struct Measured {
    measured_p99_ns: u64,
    measured_throughput: f64,
    meets_deadline: bool,
}

pub(crate) fn write(folder: &Path) -> Result {
    let results = read(folder)?;
    let mut file = csv::Writer::from_path(folder.join("results.csv"))?;
    results.iter().try_for_each(|row| file.serialize(row))?;
    file.flush()?;

    let with_role = |role| results.iter().filter(move |(case, _)| case.role == role);
    for role in [Role::Recommended, Role::Closest] {
        with_role(role).for_each(print);
    }
    let count = |role, holds: &dyn Fn(&Case, &Measured) -> bool| {
        let held = with_role(role)
            .filter(|(case, gpu)| holds(case, gpu))
            .count();
        format!("{held} of {}", with_role(role).count())
    };
    let close = |case: &Case, gpu: &Measured| {
        (case.predicted_throughput - gpu.measured_throughput).abs() <= TOLERANCE
    };
    println!(
        "\nmiss untuned: {}",
        count(Role::Untuned, &|_, gpu| !gpu.meets_deadline)
    );
    println!(
        "meet as recommended: {}",
        count(Role::Recommended, &|_, gpu| gpu.meets_deadline)
    );
    println!(
        "throughput within 3 points: {}",
        count(Role::Recommended, &close)
    );
    for chosen in with_role(Role::ChosenSize) {
        println!(
            "\nchosen size, and the best others that meet the deadline, and with 10% to spare:"
        );
        print(chosen);
        for factor in [1.0, 1.1] {
            let in_time = |case: &Case, gpu: &Measured| {
                gpu.meets_deadline && gpu.measured_p99_ns as f64 * factor <= case.deadline_ns as f64
            };
            let best = with_role(Role::OtherSize)
                .filter(|(case, gpu)| case.problem == chosen.0.problem && in_time(case, gpu))
                .max_by(|a, b| a.1.measured_throughput.total_cmp(&b.1.measured_throughput));
            best.into_iter().for_each(print);
        }
    }
    Ok(())
}

fn read(folder: &Path) -> Result<Vec<(Case, Measured)>> {
    let device = Device::built_in(DEVICE)?;
    let mut recordings = BTreeMap::new();
    for suite in Suite::find(&[folder.join("problems")])? {
        for stored in suite.recordings {
            recordings.insert(stored.name(), stored.read()?);
        }
    }
    let find = |name: &String| {
        recordings
            .get(name)
            .ok_or(format!("{name} was not measured"))
    };
    let mut results = Vec::new();
    for case in csv::Reader::from_path(folder.join(PREDICTIONS))?.deserialize() {
        let case: Case = case?;
        let (before, after) = (find(&case.problem)?, find(&case.name)?);
        let reference = Reference::new(&before.scenario, &device, &before.runs[0]);
        let outcome = reference.outcome(&after.scenario, &after.runs[0], 99.0);
        let measured = Measured {
            measured_p99_ns: outcome.tightest().ok_or("no job ran")?.p99.nanos(),
            measured_throughput: (outcome.throughput * 1e4).round() / 1e4,
            meets_deadline: outcome.strain() <= 1.0,
        };
        results.push((case, measured));
    }
    Ok(results)
}

fn print((case, gpu): &(Case, Measured)) {
    println!(
        "{:28} {:28} {:9} deadline {:5} us, p99 {:5} predicted, {:5} measured; throughput {:5.1}%, {:5.1}%{}",
        case.name,
        case.remedy,
        case.verdict,
        case.deadline_ns / 1000,
        case.predicted_p99_ns / 1000,
        gpu.measured_p99_ns / 1000,
        case.predicted_throughput * 100.0,
        gpu.measured_throughput * 100.0,
        if gpu.meets_deadline { "" } else { "  MISSED" },
    );
}
