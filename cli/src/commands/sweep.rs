//! `smsched sweep`.

mod output;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use smsched_reports::sweep_chart;
use smsched_sim::{Options, Ranges, Scenario, simulate};
use smsched_tune::{Quantity, Reference, SweepPoint, vary};

use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder};
use crate::outcome::{Verifier, doubts};
use crate::progress::Progress;
use crate::source::{Loaded, ScenarioArgs};
use crate::{percentile, terminal};

/// Vary one number of a scenario, and show latency and throughput against it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched sweep --example overrun --vary chunks --from 400 --to 700 --out out\n  \
    smsched sweep mine.toml --vary kernel.bulk.block_time --values 50us,100us,200us --verify")]
pub(crate) struct Args {
    #[command(flatten)]
    source: ScenarioArgs,
    /// A key of the file, such as `kernel.bulk.grid`; or a remedy, which keeps the bulk work whole:
    /// chunks, grid-cap, shorter-blocks, occupancy-cap or partition
    #[arg(long, value_name = "KEY")]
    vary: String,
    /// The values, such as `256,512` or `50us,1ms`
    #[arg(long, value_name = "VALUE,...", value_delimiter = ',', allow_hyphen_values = true,
        required_unless_present = "from", conflicts_with_all = ["from", "to", "points", "log"])]
    values: Vec<Quantity>,
    /// The first value of a range
    #[arg(
        long,
        value_name = "VALUE",
        allow_hyphen_values = true,
        requires = "to"
    )]
    from: Option<Quantity>,
    /// Its last value
    #[arg(
        long,
        value_name = "VALUE",
        allow_hyphen_values = true,
        requires = "from"
    )]
    to: Option<Quantity>,
    /// How many values the range has
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(2..=1000))]
    points: u16,
    /// Space them at equal ratios, instead of equal steps
    #[arg(long)]
    log: bool,
    /// The percentile of the latency to show, such as `99.9` or `max`
    #[arg(long, value_name = "P", default_value = "99", value_parser = percentile::parse)]
    percentile: f64,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Run each value on the GPU too
    #[arg(long)]
    verify: bool,
    /// Write sweep.csv and sweep.png into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Let --out replace a sweep that was measured
    #[arg(long, requires = "out")]
    force: bool,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

impl Args {
    fn scenarios(&self, loaded: &Loaded) -> Result<Vec<(Quantity, Scenario)>> {
        let values = match self.from.zip(self.to) {
            Some((from, to)) => from
                .range(to, self.points.into(), self.log)
                .map_err(Failure::input)?,
            None => self.values.clone(),
        };
        let varied = |value| match vary(&loaded.scenario, &loaded.device, &self.vary, value) {
            Ok(scenario) => Ok((value, scenario)),
            Err(error) => Err(Failure::input(format_args!(
                "with the value {value}: {error}"
            ))),
        };
        values.into_iter().map(varied).collect()
    }

    fn folder(&self) -> Result<Option<Folder>> {
        let Some(path) = &self.out else {
            return Ok(None);
        };
        let folder = Folder::create(path, Existing::replace_if(self.force))?;
        folder.claim([output::CSV, output::CHART])?;
        Ok(Some(folder))
    }
}

pub(crate) fn run(args: &Args) -> Result {
    let loaded = args.source.load()?;
    let scenarios = args.scenarios(&loaded)?;
    let open = || Verifier::open(&loaded.device, args.seed, args.percentile);
    let verifier = args.verify.then(open).transpose()?;
    let folder = args.folder()?;
    let (mut points, mut warnings) = predict(args, &loaded, &scenarios)?;
    // What was measured before a failure or Ctrl-C is still shown and written.
    let measured = verifier.map_or(Ok(()), |mut verifier| {
        let (reference, _) = verifier.reference(&loaded.scenario)?;
        for (point, (_, scenario)) in points.iter_mut().zip(&scenarios) {
            point.measured = Some(verifier.outcome(&reference, scenario)?);
        }
        warnings.append(&mut verifier.warnings);
        Ok(())
    });

    let write = |folder: Folder| {
        folder.write(output::CSV, output::csv(&points))?;
        folder.write(
            output::CHART,
            sweep_chart(&args.vary, args.percentile, &points),
        )?;
        folder.commit(|_| false)
    };
    let written = folder.map(write).transpose()?;
    if args.json {
        let answer = output::json(&args.vary, args.percentile, &points, &warnings);
        terminal::print_partial_json(answer, &measured)?;
    } else {
        terminal::print(output::table(&args.vary, args.percentile, &points))?;
        terminal::warn(&warnings);
        written.iter().for_each(terminal::note);
    }
    measured
}

/// The model's points, and its doubts about the unchanged scenario and about the values.
fn predict(
    args: &Args,
    loaded: &Loaded,
    scenarios: &[(Quantity, Scenario)],
) -> Result<(Vec<SweepPoint>, Vec<String>)> {
    let mut options = Options::default();
    options.seed = args.seed;
    let (progress, done) = (Progress::new("simulating"), AtomicUsize::new(0));
    let run = |scenario: &Scenario| {
        let prediction = simulate(scenario, &loaded.device, &options);
        progress.set((done.fetch_add(1, Relaxed) + 1) as f64 / (scenarios.len() + 1) as f64);
        prediction.map_err(|error| loaded.failure(&error))
    };
    let unchanged = run(&loaded.scenario)?;
    let reference = Reference::new(&loaded.scenario, &loaded.device, &unchanged.run);
    let point = |(value, scenario): &(Quantity, Scenario)| {
        let prediction = run(scenario)?;
        let ranges = Ranges::new(scenario, &loaded.device, &options, &prediction)
            .map_err(|error| loaded.failure(&error))?;
        let outcome = reference.outcome(scenario, &prediction.run, args.percentile);
        Ok(SweepPoint::new(
            *value,
            outcome.with_ranges(&ranges, args.percentile),
        ))
    };
    let points = scenarios.par_iter().map(point).collect::<Result<_>>()?;

    let of_values = scenarios
        .iter()
        .flat_map(|(_, it)| it.check(&loaded.device));
    let mut warnings = unchanged.warnings;
    for warning in of_values.flatten() {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    let outcome = reference.outcome(&loaded.scenario, &unchanged.run, args.percentile);
    let doubts = doubts(&warnings, &loaded.scenario, &outcome, args.percentile);
    Ok((points, doubts))
}
