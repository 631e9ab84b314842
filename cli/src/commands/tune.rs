//! `smsched tune`.

mod json;
mod measured;
mod output;
mod text;

use std::path::PathBuf;

use smsched_sim::{Options, Time};
use smsched_tune::{Error, Remedy, Settings, Tuning, tune};

use crate::failure::{Failure, Result};
use crate::goal::{GoalArgs, parse_percent, require_deadline};
use crate::outcome::{Verifier, doubts};
use crate::progress::Progress;
use crate::source::ScenarioArgs;
use crate::terminal;

/// Find the change that meets the deadlines and keeps the most bulk throughput
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    smsched tune --example overrun --out out\n  \
    smsched tune mine.toml --only chunks,partition --deadline 1.8ms --max-loss 10% --verify")]
pub(crate) struct Args {
    #[command(flatten)]
    source: ScenarioArgs,
    /// Try only these: priority, chunks, shorter-blocks, grid-cap, occupancy-cap, partition,
    /// carveout, dependent-launch, host
    #[arg(long, value_name = "REMEDY,...", value_delimiter = ',')]
    only: Vec<Remedy>,
    #[command(flatten)]
    goal: GoalArgs,
    /// The most bulk throughput that may be lost, such as `5%`
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = parse_percent)]
    max_loss: Option<f64>,
    /// What a block costs whatever its length, for shorter-blocks [default: one trip to memory]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    block_cost: Option<Time>,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Run the untuned scenario and the three leading options on the GPU; with `=N`, that many
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "3",
        value_parser = clap::value_parser!(u16).range(1..))]
    verify: Option<u16>,
    /// Write tuned.toml and the charts into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A CSV of the real program's `chunk_size`, `latency_ns` and `throughput`, to draw in chunks.png
    #[arg(long, value_name = "CSV", requires = "out")]
    measured: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

impl Args {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.percentile, settings.margin) = (self.goal.goal().percentile, self.goal.margin);
        settings.max_loss = self.max_loss.unwrap_or(settings.max_loss);
        if !self.only.is_empty() {
            settings.remedies.clone_from(&self.only);
        }
        (settings.block_cost, settings.seed) = (self.block_cost, self.seed);
        settings
    }
}

pub(crate) fn run(args: &Args) -> Result {
    let mut loaded = args.source.load()?;
    args.goal.set_deadlines(&mut loaded.scenario)?;
    require_deadline(&loaded.scenario, "tune for")?;
    let settings = args.settings();
    let measured = (args.measured.as_deref()).map(|path| measured::read(path, settings.percentile));
    let measured = measured.transpose()?.unwrap_or_default();
    let open = |_| Verifier::open(&loaded.device, args.seed, settings.percentile);
    let verifier = args.verify.map(open).transpose()?;
    let folder = (args
        .out
        .as_deref()
        .map(|path| output::open(path, &args.source, &loaded)))
    .transpose()?;

    let progress = Progress::new("tuning");
    let tuning = tune(&loaded.scenario, &loaded.device, &settings, &|share| {
        progress.set(share)
    });
    drop(progress);
    let mut tuning = tuning.map_err(|error| match error {
        Error::Scenario(error) => loaded.failure(&error),
        Error::NoDeadline => Failure::input(format_args!(
            "{error}; raise `duration`, or lower the task's `offset`"
        )),
        other => Failure::input(other),
    })?;
    let mut warnings = doubts(
        &tuning.warnings,
        &tuning.best().scenario,
        &tuning.best().predicted,
        settings.percentile,
    );
    if let Some((mut verifier, count)) = verifier.zip(args.verify) {
        verify(&mut tuning, &mut verifier, count.into())?;
        warnings.append(&mut verifier.warnings);
    }
    if !measured.is_empty() && tuning.options.iter().all(|it| it.chunk_size.is_none()) {
        warnings.push("`--measured` is not drawn, since no option has chunks".into());
    }
    let written =
        (folder.map(|folder| output::write(&folder, &loaded, &tuning, &measured))).transpose()?;

    if args.json {
        terminal::print_json(&json::answer(&tuning, &warnings))?;
    } else {
        terminal::print(text::answer(&tuning))?;
        terminal::warn(&warnings);
        written.iter().for_each(terminal::note);
    }
    if !tuning.feasible() {
        return Err(Failure::GoalNotMet("no option meets the goal".into()));
    }
    Ok(())
}

/// Measures `count` options, and more for as long as the recommendation is an unmeasured one.
fn verify(tuning: &mut Tuning, verifier: &mut Verifier, count: usize) -> Result {
    let (reference, untuned) = verifier.reference(&tuning.untuned.scenario)?;
    tuning.untuned.measured = Some(untuned);
    for advice in tuning.options.iter_mut().take(count) {
        advice.measured = Some(verifier.outcome(&reference, &advice.scenario)?);
    }
    loop {
        tuning.rank_by_measurements();
        match tuning.options.first_mut() {
            Some(first) if first.verdict.is_feasible() && first.measured.is_none() => {
                first.measured = Some(verifier.outcome(&reference, &first.scenario)?);
            }
            _ => return Ok(()),
        }
    }
}
