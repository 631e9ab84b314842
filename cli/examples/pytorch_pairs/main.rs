//! Predicts PyTorch pairs from each workload's trace alone, and compares that with a GPU.
//!
//! `pytorch_pairs LATENCIES.csv CHART.png` prints a Markdown table of the median latencies, and
//! draws it. The traces lie beside the CSV file, as in `traces/pytorch`.

mod pairs;

use std::path::Path;
use std::{env, fs};

use rayon::prelude::*;
use smsched_reports::{Pair, agreement_chart};
use smsched_sim::{Latencies, Options, Time, simulate};
use smsched_validation::Spread;

use pairs::Result;

/// The band in the chart.
const TOLERANCE: f64 = 0.2;

fn main() -> Result<()> {
    let [latencies, chart] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: pytorch_pairs LATENCIES.csv CHART.png".into());
    };
    let folder = Path::new(latencies).parent().unwrap_or(Path::new(""));
    let compared = pairs::measured(latencies.as_ref())?
        .into_par_iter()
        .map(|((urgent, bulk), times)| compare(folder, &urgent, &bulk, times))
        .collect::<Result<Vec<_>>>()?;

    let ratio = |pair: &Pair| pair.predicted.ratio(pair.measured);
    println!("| Pair | Measured | Predicted | Error |\n|---|---|---|---|");
    for pair @ Pair {
        label,
        measured,
        predicted,
        ..
    } in &compared
    {
        let error = 100.0 * (ratio(pair) - 1.0);
        println!("| {label} | {measured} | {predicted} | {error:+.0}% |");
    }
    let errors = compared.iter().map(|pair| ratio(pair) - 1.0);
    let median = Spread::of(errors).ok_or("the file holds no pair")?.median;
    let factors = compared
        .iter()
        .map(|pair| ratio(pair).max(ratio(pair).recip()));
    let summary = format!(
        "The median latency of {} pairs, from each workload's trace alone. The median error is {:.0}%, and the worst is off by {:.2} times.",
        compared.len(),
        100.0 * median,
        factors.fold(1.0, f64::max)
    );
    println!("\n{summary}");
    let title = "Predicted against measured: PyTorch pairs";
    Ok(fs::write(
        chart,
        agreement_chart(title, &summary, &compared, TOLERANCE),
    )?)
}

fn compare(folder: &Path, urgent: &str, bulk: &str, measured: Vec<Time>) -> Result<Pair> {
    let (scenario, device) = pairs::imported(folder, urgent, bulk)?;
    let run = simulate(&scenario, &device, &Options::default())?.run;
    let task = scenario.task_named("urgent").ok_or("no task is urgent")?;
    let [predicted, measured] = [
        run.summary(&scenario, task).latency,
        Latencies::from_iter(measured),
    ]
    .map(|latencies| latencies.percentile(50.0));
    Ok(Pair::new(
        urgent,
        format!("{urgent} beside {bulk}"),
        predicted,
        measured,
    ))
}
