//! `smsched tune`.

mod json;
mod measured;
mod output;
mod text;

use std::path::PathBuf;

use smsched_sim::{Framework, Time, phase_warnings, simulate};
use smsched_tune::{Advice, Error as TuneError, Remedy, Settings, Tuning};

use super::seeded;
use crate::goal::{require_deadline, set_deadlines};
use crate::outcome::doubts;
use crate::verifier::Verifier;
use crate::watcher::Progress;
use crate::{Answer, Error, GoalOptions, Input, Loaded, Result, Watcher, limits};

/// The options of [`tune`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct TuneOptions {
    /// The scenario.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub input: Input,
    /// Try only these: priority, chunks, shorter-blocks, grid-cap, occupancy-cap, partition,
    /// carveout, dependent-launch, host, sharing, micro-batches
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "REMEDY,...", value_delimiter = ',')
    )]
    pub only: Vec<Remedy>,
    /// What an option must reach.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub goal: GoalOptions,
    /// Hold each task's worst-case bound to its deadline, in place of a percentile
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "percentile"))]
    pub bound: bool,
    /// Write the advice for `cuda` or for `pytorch` [default: what the scenario came from]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", value_parser = crate::parse::framework))]
    pub framework: Option<Framework>,
    /// The most bulk throughput that may be lost, such as `5%`
    #[cfg_attr(feature = "cli", arg(long, value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = crate::parse::share))]
    pub max_loss: Option<f64>,
    /// What a block costs whatever its length, for shorter-blocks [default: one trip to memory]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "TIME", allow_hyphen_values = true)
    )]
    pub block_cost: Option<Time>,
    /// The seed of every random draw [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Run the untuned scenario and the three leading options on the GPU; with `=N`, that many
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", num_args = 0..=1,
        require_equals = true, default_missing_value = "3",
        value_parser = clap::value_parser!(u16).range(limits::VERIFIED)))]
    pub verify: Option<u16>,
    /// Write tuned.toml and the charts into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
    /// A CSV of the real program's `chunk_size`, `latency_ns` and `throughput`, to draw in chunks.png
    #[cfg_attr(feature = "cli", arg(long, value_name = "CSV"))]
    pub measured: Option<PathBuf>,
    /// Correct the model by --measured, and choose a chunk size by both
    #[cfg_attr(feature = "cli", arg(long, requires = "measured"))]
    pub correct: bool,
}

impl TuneOptions {
    fn settings(&self) -> Result<Settings> {
        limits::check("max_loss", self.max_loss, limits::SHARE)?;
        limits::check("verify", self.verify, limits::VERIFIED)?;
        let mut settings = Settings::default();
        (settings.percentile, settings.margin) = (self.goal.goal()?.percentile, self.goal.margin);
        settings.bound = self.bound;
        settings.max_loss = self.max_loss.unwrap_or(settings.max_loss);
        if !self.only.is_empty() {
            settings.remedies.clone_from(&self.only);
        } else if self.correct {
            settings.remedies = vec![Remedy::Chunks];
        }
        (settings.block_cost, settings.seed) = (self.block_cost, seeded(self.seed).seed);
        Ok(settings)
    }
}

/// The answer of [`tune`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// What was tuned.
    pub input: Loaded,
    /// What the search found, and what the GPU said of it.
    pub tuning: Tuning,
    warnings: Vec<String>,
    written: Option<String>,
}

impl Tuned {
    /// The recommendation, which may be to change nothing, and then the other options.
    pub fn options(&self) -> impl Iterator<Item = &Advice> {
        let best = self.tuning.best();
        let others = (self.tuning.options.iter()).filter(move |it| *it != best);
        [best].into_iter().chain(others)
    }

    /// The options' latency and throughput, as a PNG.
    pub fn chart(&self) -> Vec<u8> {
        smsched_reports::tuning_chart(&self.tuning)
    }
}

impl Answer for Tuned {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        match self.tuning.feasible() {
            true => Ok(()),
            false => Err(Error::GoalNotMet("no option meets the goal".into())),
        }
    }
}

/// Finds the change that meets the deadlines and keeps the most bulk throughput.
pub fn tune(options: &TuneOptions, watcher: &dyn Watcher) -> Result<Tuned> {
    let mut settings = options.settings()?;
    let mut input = options.input.load(watcher)?;
    set_deadlines(&options.goal.deadline, &mut input)?;
    options
        .framework
        .inspect(|&it| input.scenario.host.framework = it);
    require_deadline(&input.scenario, "tune for")?;
    let read = |path| measured::read(path, settings.percentile);
    let timings = (options.measured.as_deref()).map_or(Ok(Default::default()), read)?;
    let measured = timings.sizes;
    if options.correct {
        if measured.is_empty() {
            return Err(Error::input("`correct` needs `measured`"));
        }
        settings.measured.clone_from(&measured);
    }
    let open = |_| Verifier::open(&input.device, settings.seed, settings.percentile, watcher);
    let verifier = options.verify.map(open).transpose()?;
    let open = |path| output::open(path, &options.input, &input);
    let folder = options.out.as_deref().map(open).transpose()?;

    let mut tuning = search(&input, &settings, watcher)?;
    let (scenario, predicted) = (&tuning.best().scenario, &tuning.best().predicted);
    let mut warnings = doubts(&tuning.warnings, scenario, predicted, settings.percentile);
    warnings.extend(lucky_phases(&tuning, &input, options.seed));
    if let Some((mut verifier, count)) = verifier.zip(options.verify) {
        verify(&mut tuning, &mut verifier, count.into())?;
        warnings.append(&mut verifier.warnings);
    }
    warnings.extend(timings.few_jobs.filter(|_| options.correct));
    warnings.extend(timings.mistyped);
    warnings.extend(measured::unused(&measured, &tuning, folder.is_some()));
    let mut answer = Tuned {
        input,
        tuning,
        warnings,
        written: None,
    };
    if let Some(folder) = folder {
        answer.written = Some(output::write(&folder, &answer, &measured)?);
    }
    Ok(answer)
}

/// The tuner's own trials shift times, but keep periodic tasks in their phase to each other.
fn lucky_phases(tuning: &Tuning, input: &Loaded, seed: Option<u64>) -> Vec<String> {
    let (scenario, model) = (&tuning.best().scenario, seeded(seed));
    let periodic = scenario.tasks.iter().filter(|it| it.period.is_some());
    let prediction = (tuning.feasible() && periodic.count() > 1)
        .then(|| simulate(scenario, &input.device, &model).ok());
    let warnings = |it| phase_warnings(scenario, &input.device, &model, it);
    let all = prediction.iter().flatten().flat_map(warnings);
    all.map(|it| it.message).collect()
}

fn search(input: &Loaded, settings: &Settings, watcher: &dyn Watcher) -> Result<Tuning> {
    let progress = Progress::new(watcher, "tuning");
    let tell = |share| progress.step(share);
    let tuning = smsched_tune::tune_watched(&input.scenario, &input.device, settings, &tell);
    watcher.proceed()?;
    tuning.map_err(|error| match error {
        TuneError::Scenario(error) => input.failure(&error),
        TuneError::NoDeadline => Error::input(format_args!(
            "{error}; raise `duration`, or lower the task's `offset`"
        )),
        other => Error::input(other),
    })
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
