//! Looks for generated scenarios on which the model and a second executor disagree.
//!
//! The second executor is a GPU in `gpu.rs`. The tests here put the model in its place, to check
//! the hunt itself.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};
use smsched_sim::{
    Detail, Device, Latencies, Options, Prediction, Ranges, Run, Scenario, Time, WarningKind, Work,
    simulate,
};
use smsched_validation::{Class, Layout, Mix, check_rules, clock_tolerance, generate};
use tempfile::TempDir;

use crate::strategies::{Case, Shrunk, seeded};
use crate::{host, sample};

/// Launches for the whole of a short run, and blocks for its first few jobs.
const DETAIL: Detail = Detail::until(Time::MAX, Time::from_millis(4));
/// A predicted percentile must lie between two measured ones, since a short run has few jobs and
/// their latencies often fall into two heaps. Each is widened by the tolerance.
const BRACKETS: [(f64, f64, f64); 2] = [(35.0, 50.0, 65.0), (75.0, 90.0, 98.0)];

pub(crate) struct Hunt {
    pub(crate) device: Device,
    pub(crate) seed: u64,
    pub(crate) cases: u64,
    pub(crate) duration: Time,
    /// How long one failure may be shrunk for.
    pub(crate) shrink_seconds: u32,
    pub(crate) folder: PathBuf,
}

pub(crate) type Executor<'a> = &'a mut dyn FnMut(&Scenario, &Detail) -> Run;

impl Hunt {
    /// Tries every case, saves each failure as a recording, and says what failed.
    pub(crate) fn run(&self, mix: Mix, execute: Executor) -> Vec<String> {
        let mut failures = Vec::new();
        for (name, scenario) in self.scenarios(mix) {
            let failure = self.try_case(&name, scenario, execute);
            eprintln!("{name}: {}", failure.as_deref().unwrap_or("agrees"));
            failures.extend(failure.map(|failure| format!("{name}: {failure}")));
        }
        failures
    }

    fn scenarios(&self, mix: Mix) -> impl Iterator<Item = (String, Scenario)> {
        (0..self.cases).map(move |index| {
            let mut scenario = generate(self.seed, index, mix, &self.device).unwrap();
            // Turns make a period about five times as long.
            scenario.duration = self.duration * if scenario.is_time_sliced() { 5 } else { 1 };
            (format!("{}-{}-{index}", mix.label(), self.seed), scenario)
        })
    }

    /// The share of the urgent task's p50, p95 and p99, over all mixes, that lie within their ranges.
    /// Each case is measured once.
    pub(crate) fn share_within_ranges(&self, execute: Executor) -> f64 {
        let (mut held, mut all) = (0, 0);
        for (name, scenario) in Mix::ALL.iter().flat_map(|&mix| self.scenarios(mix)) {
            let (options, task) = (Options::default(), scenario.tasks.len() - 1);
            let model = simulate(&scenario, &self.device, &options).unwrap();
            let ranges = Ranges::new(&scenario, &self.device, &options, &model).unwrap();
            let measured = execute(&scenario, &Detail::JOBS)
                .summary(&scenario, task)
                .latency;
            for percent in [50.0, 95.0, 99.0] {
                let (range, found) = (
                    ranges.of(task, percent).unwrap(),
                    measured.percentile(percent),
                );
                all += 1;
                match (range.low..=range.high).contains(&found) {
                    true => held += 1,
                    false => eprintln!(
                        "{name}: p{percent} is {found}, outside {} to {}",
                        range.low, range.high
                    ),
                }
            }
        }
        eprintln!("{held} of {all} figures lie within their ranges");
        f64::from(held) / f64::from(all)
    }

    fn try_case(&self, name: &str, scenario: Scenario, execute: Executor) -> Option<String> {
        let mut config = seeded(1);
        config.cases = 1;
        // To proptest, zero means no limit.
        config.max_shrink_time = (self.shrink_seconds * 1000).max(1);
        let device = self.device.clone();
        let state = RefCell::new((execute, vec![format!("{name}-shrunk"), name.to_owned()]));
        let outcome =
            TestRunner::new(config).run(&Shrunk(Just(Case { scenario, device })), |case| {
                let (execute, names) = &mut *state.borrow_mut();
                let Some((reason, runs, device)) = confirmed_failure(&case, *execute) else {
                    return Ok(());
                };
                // Saved at once, so that a hunt that is stopped keeps what it found.
                let name = &names[names.len() - 1];
                self.save(name, &case.scenario, &runs, &device);
                if names.len() > 1 {
                    eprintln!("{name}, before it is shrunk: {reason}");
                }
                names.truncate(1);
                Err(TestCaseError::fail(reason))
            });
        outcome
            .err()
            .map(|(TestError::Fail(reason, _) | TestError::Abort(reason))| reason.to_string())
    }

    fn save(&self, name: &str, scenario: &Scenario, runs: &[Run], device: &Device) {
        fs::create_dir_all(&self.folder).unwrap();
        let profile = self.folder.join(format!("{name}.device.txt"));
        fs::write(profile, device.to_toml()).unwrap();
        for (number, run) in (0..).zip(runs) {
            sample::write(
                &self.folder,
                scenario,
                run,
                &Layout::suite(name).run(number),
            );
        }
    }
}

/// A failure counts only where a second measurement fails too. The model gets a second seed as
/// well, since bulk streams can lock into one of several rhythms, and the calls' costs of that moment.
fn confirmed_failure(case: &Case, execute: Executor) -> Option<(String, [Run; 2], Device)> {
    let mut attempt = |seed| {
        let mut options = Options::default();
        options.seed = seed;
        let what = (&DETAIL, seed > 1);
        let (measured, device) = host::measure(&case.scenario, &case.device, what, execute);
        let (longer, model) = larger_sample(&case.scenario, &device, &options);
        // Trying other rhythms takes time, and can only excuse a miss.
        let in_one_rhythm = Ranges::as_stated(&longer, &device, &model);
        disagreement(case, &model.run, &in_one_rhythm, &measured)?;
        let ranges = Ranges::new(&longer, &device, &options, &model).unwrap();
        let reason = disagreement(case, &model.run, &ranges, &measured)?;
        Some((reason, measured, device))
    };
    let ((_, first, _), (reason, second, device)) = (attempt(1)?, attempt(2)?);
    Some((reason, [first, second], device))
}

/// The model over twice the duration, unless a backlog makes the latency grow with that.
fn larger_sample(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
) -> (Scenario, Prediction) {
    let mut longer = scenario.clone();
    longer.duration = longer.duration * 2;
    let model = simulate(&longer, device, options).unwrap();
    match (model.warnings.iter()).any(|it| it.kind == WarningKind::Backlog) {
        true => (
            scenario.clone(),
            simulate(scenario, device, options).unwrap(),
        ),
        false => (longer, model),
    }
}

/// Where `predict` says that a task has several rhythms, the GPU may lie anywhere between them.
fn disagreement(case: &Case, model: &Run, ranges: &Ranges, measured: &Run) -> Option<String> {
    let Case { scenario, device } = case;
    let broken = check_rules(
        scenario,
        device,
        measured,
        clock_tolerance(&measured.origin),
    );
    let (urgent, background) = match Class::of(scenario) {
        Class::Contending => (0.40, 0.15),
        _ => (0.15, 0.10),
    };
    let mut misses = scenario
        .tasks
        .iter()
        .enumerate()
        .filter_map(|(index, task)| {
            let [model, measured] =
                [model, measured].map(|run| run.summary(scenario, index).latency);
            let rhythms_at = |percent| ranges.rhythms_at(index, percent);
            let miss = match task.period {
                Some(_) => percentile_miss(&model, rhythms_at, &measured, urgent),
                None => mean_miss(&model, ranges.rhythms(index), &measured, background),
            };
            Some(format!("task `{}`: {}", task.name, miss?))
        });
    broken
        .first()
        .map(ToString::to_string)
        .or_else(|| misses.next())
}

fn percentile_miss(
    model: &Latencies,
    rhythms_at: impl Fn(f64) -> [f64; 2],
    measured: &Latencies,
    tolerance: f64,
) -> Option<String> {
    BRACKETS.into_iter().find_map(|(low, percent, high)| {
        let predicted = model.percentile(percent);
        let found = measured.percentile(percent);
        (!within(
            predicted,
            rhythms_at(percent),
            measured.percentile(low),
            measured.percentile(high),
            tolerance,
        ))
        .then(|| format!("p{percent} is predicted as {predicted}, and measured as {found}"))
    })
}

/// A bulk task may have only a few jobs, so its mean is allowed two standard errors too.
fn mean_miss(
    model: &Latencies,
    rhythms: [f64; 2],
    measured: &Latencies,
    tolerance: f64,
) -> Option<String> {
    let (predicted, found, jobs) = (model.mean(), measured.mean(), measured.sorted());
    let squares: f64 = jobs
        .iter()
        .map(|job| (job.ratio(found) - 1.0).powi(2))
        .sum();
    let chance = 2.0 * squares.sqrt() / jobs.len().max(1) as f64;
    (!within(predicted, rhythms, found, found, tolerance + chance))
        .then(|| format!("the mean is predicted as {predicted}, and measured as {found}"))
}

fn within(time: Time, [least, most]: [f64; 2], low: Time, high: Time, tolerance: f64) -> bool {
    // One launch call, whose cost differs between hosts and days.
    const FLOOR: Time = Time::from_micros(5);
    low.scaled(1.0 - tolerance) - FLOOR <= time.scaled(most)
        && time.scaled(least) <= high.scaled(1.0 + tolerance) + FLOOR
}

/// The model under another seed.
fn stand_in(scenario: &Scenario, detail: &Detail) -> Run {
    let mut options = Options::default();
    (options.seed, options.detail) = (99, detail.clone());
    simulate(scenario, &sample::h100(), &options).unwrap().run
}

/// A stand-in on which the blocks of `urgent0` take far longer than they say.
fn slow_stand_in(scenario: &Scenario, detail: &Detail) -> Run {
    let mut scenario = scenario.clone();
    for kernel in scenario
        .kernels
        .iter_mut()
        .filter(|kernel| kernel.name == "urgent0")
    {
        if let Work::BlockTime(time) = &mut kernel.work {
            *time = time.stretched(1.0, Time::from_millis(1));
        }
    }
    stand_in(&scenario, detail)
}

fn quick_hunt(folder: &TempDir, cases: u64) -> Hunt {
    Hunt {
        device: sample::h100(),
        seed: 1,
        cases,
        duration: Time::from_millis(60),
        shrink_seconds: 600,
        folder: folder.path().into(),
    }
}

#[test]
fn the_model_agrees_with_itself_under_another_seed() {
    let folder = TempDir::new().unwrap();
    assert_eq!(
        quick_hunt(&folder, 3).run(Mix::Scheduling, &mut stand_in),
        [""; 0]
    );
}

#[test]
fn the_model_agrees_with_itself_on_a_task_that_cannot_keep_up() {
    let scenario = r#"
        device = "h100-sxm"
        duration = "50ms"
        kernel.long = { grid = 1, block = 32, block_time = "1.2ms" }
        stream.own = {}
        task.control = { period = "1ms", steps = [{ launch = "long", stream = "own" }] }"#;
    let (scenario, device) = (Scenario::parse(scenario).unwrap(), sample::h100());
    let failure = confirmed_failure(&Case { scenario, device }, &mut stand_in);
    assert_eq!(failure.map(|it| it.0), None);
}

#[test]
fn a_disagreement_is_shrunk_to_its_cause_and_saved() {
    let folder = TempDir::new().unwrap();
    assert_eq!(
        quick_hunt(&folder, 1)
            .run(Mix::Scheduling, &mut slow_stand_in)
            .len(),
        1
    );
    let read = |name| sample::read_one(&folder.path().join(name)).unwrap();
    assert!(read("scheduling-1-0.toml").scenario.tasks.len() > 1);
    let profile = fs::read_to_string(folder.path().join("scheduling-1-0.device.txt")).unwrap();
    assert_eq!(Device::parse(&profile).unwrap().gpu, sample::h100().gpu);
    let shrunk = read("scheduling-1-0-shrunk.toml");
    let kernels = Vec::from_iter(shrunk.scenario.kernels.iter().map(|k| (&*k.name, k.grid)));
    assert_eq!((kernels, shrunk.runs.len()), (vec![("urgent0", 1)], 2));
}

#[test]
fn ranges_hold_the_model_under_another_seed_but_not_a_slower_executor() {
    let hunt = quick_hunt(&TempDir::new().unwrap(), 2);
    assert!(hunt.share_within_ranges(&mut stand_in) >= 0.9);
    assert!(hunt.share_within_ranges(&mut slow_stand_in) < 0.5);
}

#[test]
fn a_failure_that_does_not_repeat_does_not_count() {
    let (folder, mut runs) = (TempDir::new().unwrap(), 0);
    let failures = quick_hunt(&folder, 1).run(Mix::Scheduling, &mut |scenario, detail| {
        runs += 1;
        if runs == 1 {
            slow_stand_in(scenario, detail)
        } else {
            stand_in(scenario, detail)
        }
    });
    // The second measurement has a probe on either side.
    assert_eq!((failures.len(), runs), (0, 4));
}

#[test]
fn a_broken_rule_is_a_failure_though_the_latencies_agree() {
    let folder = TempDir::new().unwrap();
    let mut hunt = quick_hunt(&folder, 1);
    hunt.shrink_seconds = 0;
    let failures = hunt.run(Mix::Scheduling, &mut |scenario, detail| {
        let mut run = stand_in(scenario, detail);
        run.blocks.extend(run.blocks.first().copied());
        run
    });
    assert!(
        failures[0].contains("limits") || failures[0].contains("ran twice"),
        "{failures:?}"
    );
}
