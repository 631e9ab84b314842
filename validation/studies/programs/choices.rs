//! The tuner's chunk size for each pair that was measured in chunks, against those measurements.

use rayon::prelude::*;
use smsched_sim::Time;
use smsched_tune::{MeasuredSize, Remedy, Settings, tune};

use crate::Args;
use crate::runs::{Folder, Result, Run};

const PERCENTILE: f64 = 95.0;
/// The deadline is this many times the measured latency with launches of half a wave.
const SLACK: f64 = 1.3;
/// The recorder's largest launches are this many times those.
const HALF_WAVES_IN_LARGEST: u32 = 4;
/// The throughput that a good choice may lose against the best that was measured.
const LITTLE_COST: f64 = 0.08;

pub fn report(folder: &Folder, pairs: &[(String, &Run)], args: &Args) -> Result<()> {
    let untuned = pairs.par_iter().filter(|(_, run)| run.change == "none");
    let judged = untuned.filter_map(|(_, run)| judge(folder, run, args).transpose());
    let judged: Vec<(String, bool)> = judged.collect::<Result<_>>()?;
    judged.iter().for_each(|(line, _)| println!("{line}"));
    let held = judged.iter().filter(|(_, holds)| *holds).count();
    println!(
        "\n{held} of {} choices met the deadline at little cost.",
        judged.len()
    );
    Ok(())
}

/// A line on the choice, and whether it holds; none for a pair that was not measured in chunks.
fn judge(folder: &Folder, untuned: &Run, args: &Args) -> Result<Option<(String, bool)>> {
    let is_same_pair = |it: &&Run| it.urgent == untuned.urgent && it.bulk == untuned.bulk;
    let mut curve: Vec<(u32, Time, f64)> = Vec::new();
    let mut largest = None;
    for run in folder.runs.iter().filter(is_same_pair) {
        if let ("chunks", Some(size)) = run.remedy() {
            curve.push((size, run.latency(PERCENTILE), folder.kept(run)?));
            largest = largest.max((!run.is_chosen).then_some(size));
        }
    }
    let Some(largest) = largest else {
        return Ok(None);
    };
    let at = |size: u32| curve.iter().find(|point| point.0 == size);
    let half_wave = at(largest / HALF_WAVES_IN_LARGEST).ok_or("half a wave was not measured")?;
    let deadline = half_wave.1.scaled(SLACK);
    let in_time = curve.iter().filter(|point| point.1 <= deadline);
    let best = in_time.map(|point| point.2).fold(0.0, f64::max);

    let (mut scenario, device) = folder.imported(untuned, args.jobs)?;
    scenario.tasks[0].deadline = Some(deadline);
    let mut settings = Settings::default();
    (settings.percentile, settings.remedies) = (PERCENTILE, vec![Remedy::Chunks]);
    let [urgent, bulk] = [&untuned.urgent, &untuned.bulk].map(|it| it.as_deref().unwrap_or(""));
    let change = |size: Option<u32>| size.map_or("none".into(), |size| format!("chunks={size}"));
    let label = |size| format!("{:42}", format!("{urgent},{bulk},{}", change(size)));
    let runs = |size| {
        (folder.runs.iter().filter(is_same_pair)).filter(move |it| it.change == change(size))
    };
    let lacking = |size| Ok(Some((format!("{} was not measured", label(size)), false)));

    let mut tuning = tune(&scenario, &device, &settings, &|_| ())?;
    while let Some(size) = tuning
        .time_next
        .filter(|_| settings.measured.len() < args.timings)
    {
        let Some(run) = runs(Some(size)).next() else {
            return lacking(Some(size));
        };
        let mut measured = MeasuredSize::new(size, run.latency(PERCENTILE));
        measured.throughput = Some(folder.kept(run)?);
        settings.measured.push(measured);
        tuning = tune(&scenario, &device, &settings, &|_| ())?;
    }
    let (size, verdict) = (tuning.best().chunk_size, tuning.best().verdict.label());
    // A run that the tuner was given cannot judge it.
    let given = settings.measured.iter().filter(|it| Some(it.size) == size);
    let Some(run) = runs(size).nth(given.count()) else {
        return lacking(size);
    };
    let choice = format!(
        "{} {verdict:9} after {}",
        label(size),
        settings.measured.len()
    );
    let (strain, kept) = (run.latency(PERCENTILE).ratio(deadline), folder.kept(run)?);
    let holds = tuning.feasible() && strain <= 1.0 && kept >= best - LITTLE_COST;
    let [strain, kept, best] = [strain, kept, best].map(|share| 100.0 * share);
    let line = format!(
        "{choice}, takes {strain:3.0}% of its deadline, and keeps {kept:.0}% where the best keeps {best:.0}%"
    );
    Ok(Some((line, holds)))
}
