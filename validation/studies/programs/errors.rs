//! The model's latency, range and throughput against each measured run.

use rayon::prelude::*;
use smsched_reports::{Pair, agreement_chart};
use smsched_sim::{Options, Ranges, Time, simulate};
use smsched_tune::{Quantity, vary};
use smsched_validation::Spread;

use crate::Args;
use crate::runs::{Folder, Result, Run};

const CHANGES: [&str; 3] = ["none", "chunks", "partition"];
/// The band in the chart.
const TOLERANCE: f64 = 0.2;

struct Compared {
    median: Pair,
    /// Of p50 and p95 as shares, and of the throughput as a difference.
    errors: [f64; 3],
    /// The range of p95, as multiples of the measured.
    range: [f64; 2],
}

pub fn report(folder: &Folder, pairs: &[(String, &Run)], args: &Args) -> Result<()> {
    let known = pairs
        .par_iter()
        .filter(|(_, run)| CHANGES.contains(&run.remedy().0));
    let compared = known.map(|(label, run)| compare(folder, label, run, args));
    let compared: Vec<Compared> = compared.collect::<Result<_>>()?;
    for Compared {
        median,
        errors,
        range: [low, high],
    } in &compared
    {
        let [p50, p95, kept] = errors.map(|error| 100.0 * error);
        let label = &median.label;
        println!(
            "{label:50} p50 {p50:+6.1}%  p95 {p95:+6.1}%  throughput {kept:+5.1}  range {low:.3} to {high:.3}"
        );
    }
    println!("\n| Change | Runs | p50 | p95 | Throughput | p95 in its range | Range's width |");
    for change in CHANGES {
        let rows = Vec::from_iter(compared.iter().filter(|it| it.median.series == change));
        let Some(width) = Spread::of(rows.iter().map(|it| it.range[1] / it.range[0])) else {
            continue;
        };
        let [p50, p95, kept] = [0, 1, 2].map(|figure| {
            let errors = Spread::of(rows.iter().map(|it| 100.0 * it.errors[figure]));
            errors.map_or(String::new(), |it| {
                format!("{:.1}%, {:.0}%", it.median, it.ninth_decile)
            })
        });
        let held = rows
            .iter()
            .filter(|it| (it.range[0]..=it.range[1]).contains(&1.0));
        let (runs, held, width) = (rows.len(), held.count(), width.median);
        println!("| {change} | {runs} | {p50} | {p95} | {kept} | {held} | {width:.2} |");
    }
    if let Some(path) = &args.chart {
        let medians = Vec::from_iter(compared.into_iter().map(|it| it.median));
        let title = "Predicted against measured: real programs";
        let subtitle = format!(
            "The median latency of {} runs, by what was changed.",
            medians.len()
        );
        std::fs::write(path, agreement_chart(title, &subtitle, &medians, TOLERANCE))?;
    }
    Ok(())
}

fn compare(folder: &Folder, label: &str, run: &Run, args: &Args) -> Result<Compared> {
    let (mut scenario, device) = folder.imported(run, args.jobs)?;
    let options = Options::default();
    let mut alone = scenario.clone();
    alone.tasks.remove(0);
    alone.duration = Time::from_millis(10);
    let alone = simulate(&alone, &device, &options)?.run.summary(&alone, 0);

    let (remedy, number) = run.remedy();
    if let Some(number) = number {
        scenario = vary(&scenario, &device, remedy, Quantity::Number(number.into()))?;
    }
    let prediction = simulate(&scenario, &device, &options)?;
    let ranges = match args.no_ranges {
        true => Ranges::as_stated(&scenario, &device, &prediction),
        false => Ranges::new(&scenario, &device, &options, &prediction)?,
    };
    let (p50, p95) = ranges
        .of(0, 50.0)
        .zip(ranges.of(0, 95.0))
        .ok_or("no job ran")?;
    let kept = prediction.run.summary(&scenario, 1).throughput / alone.throughput;
    Ok(Compared {
        median: Pair::new(remedy, label, p50.estimate, run.latency(50.0)),
        errors: [
            p50.estimate.ratio(run.latency(50.0)) - 1.0,
            p95.estimate.ratio(run.latency(95.0)) - 1.0,
            kept - folder.kept(run)?,
        ],
        range: [p95.low, p95.high].map(|end| end.ratio(run.latency(95.0))),
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn the_readme_gives_the_present_error_on_real_pairs() {
        let group = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../traces/pytorch/set-aside"
        );
        let counters = format!("--ncu={group}/counters-warps.csv.gz");
        let args = Args::parse_from(["programs", group, &counters, "--no-ranges"]);
        let folder = Folder::read(&args.folder, &args.ncu).unwrap();
        let pairs = (folder.runs.par_iter())
            .filter(|run| run.urgent.is_some() && run.bulk.is_some() && run.change == "none");
        let errors: Vec<f64> = pairs
            .map(|run| 100.0 * compare(&folder, "", run, &args).unwrap().errors[0])
            .collect();
        let (start, spread) = (
            format!("| {} pairs", errors.len()),
            Spread::of(errors).unwrap(),
        );
        let cells = format!("| {:.0}% | {:.0}% |", spread.median, spread.ninth_decile);
        let mut rows = include_str!("../../../README.md").lines();
        assert!(
            rows.any(|row| row.starts_with(&start) && row.ends_with(&cells)),
            "{start} have {cells}"
        );
    }
}
