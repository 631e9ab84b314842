//! For each remedy, a scenario that it cures by itself: `NAME`, and `NAME-with-REMEDY`.

use smsched_sim::{Device, Scenario, Time};
use smsched_tune::Remedy::{self, *};

use crate::{Result, tuned};

const DURATION: Time = Time::from_millis(1200);

const CURES: [(&str, &str, &[Remedy]); 6] = [
    (
        "overrun",
        include_str!("../../../cli/scenarios/overrun.toml"),
        &[Chunks, ShorterBlocks, GridCap, OccupancyCap, Partition],
    ),
    (
        "wrong-priority",
        include_str!("../../../cli/scenarios/wrong-priority.toml"),
        &[Priority],
    ),
    (
        "carve-out",
        include_str!("../../../cli/scenarios/carve-out.toml"),
        &[Carveout],
    ),
    ("chain", include_str!("chain.toml"), &[DependentLaunch]),
    (
        "blocking-waits",
        include_str!("blocking-waits.toml"),
        &[Host],
    ),
    (
        "persistent-gemm",
        include_str!("../../../cli/scenarios/persistent-gemm.toml"),
        &[GridCap],
    ),
];

pub(crate) fn all(device: &Device) -> Result<Vec<(String, Scenario)>> {
    let mut scenarios = Vec::new();
    for (name, text, remedies) in CURES {
        let mut before = Scenario::parse(text)?;
        before.duration = DURATION;
        for remedy in remedies {
            let tuning = tuned(&before, device, &[*remedy])?;
            let best = tuning.best();
            eprintln!("{name}: {} ({})", best.summary, best.verdict.label());
            scenarios.push((format!("{name}-with-{remedy}"), best.scenario.clone()));
        }
        scenarios.push((name.into(), before));
    }
    Ok(scenarios)
}
