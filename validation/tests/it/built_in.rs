//! The model is held to the recordings that the crate embeds.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rayon::prelude::*;
use smsched_sim::{
    Detail, Device, Job, Latencies, Operation, Options, Origin, Part, Ranges, Run, Time,
    WarningKind, simulate,
};
use smsched_validation::{
    Accuracy, Check, Comparison, Expected, Metric, Recording, Standing, StoredRecording, Suite,
    check_rules, clock_tolerance,
};

use crate::sample::h100;

struct Judged {
    name: String,
    accuracy: Vec<Accuracy>,
    checks: Vec<(String, Check)>,
}

static SUITES: LazyLock<Vec<Judged>> =
    LazyLock::new(|| Suite::built_in().unwrap().iter().map(judge).collect());

pub(crate) fn suite(name: &str) -> Suite {
    let mut suites = Suite::built_in().unwrap().into_iter();
    suites.find(|suite| suite.name == name).unwrap()
}

fn stored(suite_name: &str, name: &str) -> StoredRecording {
    let mut recordings = suite(suite_name).recordings.into_iter();
    recordings.find(|it| it.name() == name).unwrap()
}

pub(crate) fn recording(suite_name: &str, name: &str) -> Recording {
    stored(suite_name, name).read().unwrap()
}

pub(crate) fn predict(recording: &Recording, expected: &Expected, device: &Device) -> Run {
    let mut options = Options::default();
    options.detail = expected.detail(recording);
    simulate(&recording.scenario, device, &options).unwrap().run
}

fn judge(suite: &Suite) -> Judged {
    let expected = suite.expected().unwrap();
    let compare = |stored: &StoredRecording| {
        let recording = stored.read().unwrap();
        let (name, scenario) = (&recording.name, &recording.scenario);
        let device = stored.device(scenario).unwrap();
        for run in &recording.runs {
            assert!(
                !matches!(run.origin, Origin::Model { .. }),
                "{name} is no measurement"
            );
            let broken = check_rules(scenario, &device, run, clock_tolerance(&run.origin));
            assert_eq!(broken, [], "{name}");
        }
        let model = predict(&recording, &expected, &device);
        let checks = expected.checks(&recording, &model).into_iter();
        (
            Comparison::new(&recording, &model),
            Vec::from_iter(checks.map(|it| (name.clone(), it))),
        )
    };
    let (comparisons, checks): (Vec<_>, Vec<_>) = suite.recordings.par_iter().map(compare).unzip();
    for listed in expected.recordings() {
        assert!(
            comparisons.iter().any(|it| it.name == listed),
            "{listed} is missing"
        );
    }
    let mut accuracy = Accuracy::over(&comparisons);
    accuracy.iter_mut().for_each(|it| expected.mark(it));
    Judged {
        name: suite.name.clone(),
        accuracy,
        checks: checks.concat(),
    }
}

#[test]
fn every_figure_is_within_tolerance_or_misses_by_just_what_is_listed() {
    assert!(SUITES.iter().map(|it| it.checks.len()).sum::<usize>() > 150);
    let mut moved = Vec::new();
    for Judged {
        name,
        accuracy,
        checks,
    } in SUITES.iter()
    {
        let accuracy = accuracy
            .iter()
            .filter(|it| it.standing() > Standing::KnownMiss);
        moved.extend(accuracy.map(|it| format!("{name}: {it:?}")));
        let checks = checks
            .iter()
            .filter(|it| it.1.standing() > Standing::KnownMiss);
        moved.extend(checks.map(|it| format!("{name}: {it:?}")));
    }
    assert!(moved.is_empty(), "{}", moved.join("\n"));
}

#[test]
fn the_readme_gives_the_present_figures() {
    let readme = include_str!("../../../README.md");
    for (name, scenarios) in [("h100-scheduling", 100), ("h100-contention", 20)] {
        let suite = SUITES.iter().find(|it| it.name == name).unwrap();
        let [p50, p99] = [Metric::P50, Metric::P99].map(|metric| {
            let accuracy = suite
                .accuracy
                .iter()
                .find(|it| it.metric == metric)
                .unwrap();
            assert_eq!(accuracy.scenarios, scenarios);
            [accuracy.model.median, accuracy.model.ninth_decile].map(|share| 100.0 * share)
        });
        let cells = format!(
            "| {:.1}% and {:.1}% | {:.0}% and {:.0}% |",
            p50[0], p99[0], p50[1], p99[1]
        );
        let row = readme
            .lines()
            .find(|line| line.starts_with(&format!("| {scenarios} ")));
        assert!(row.unwrap().ends_with(&cells), "{name} has {cells}");
    }
}

#[test]
fn a_range_covers_every_rhythm_that_the_gpu_took_and_a_warning_says_so() {
    for (suite, name, task) in [
        ("h100-rhythms", "rhythm-order", Some(1)),
        ("h100-rhythms", "rhythm-carveout", Some(0)),
        ("h100-carveouts", "second-after-2-waves", Some(1)),
        ("h100-found-later", "pipelines-3019-34", None),
        ("h100-found-later", "pipelines-3020-29", None),
        ("h100-surveyed", "pipelines-4101-40", None),
        ("h100-surveyed", "processes-4102-18", Some(1)),
        ("h100-surveyed", "processes-4401-9", Some(1)),
        ("h100-surveyed", "libraries-4402-13", Some(0)),
    ] {
        let stored = stored(suite, name);
        let Recording { scenario, runs, .. } = &stored.read().unwrap();
        let task = task.or(scenario.task_named("control")).unwrap();
        let (device, options) = (stored.device(scenario).unwrap(), Options::default());
        let prediction = simulate(scenario, &device, &options).unwrap();
        let ranges = Ranges::new(scenario, &device, &options, &prediction).unwrap();
        assert!(
            ranges
                .warnings(scenario)
                .iter()
                .any(|it| it.kind == WarningKind::Rhythm)
        );
        let one_rhythm = Ranges::as_stated(scenario, &device, &prediction);
        let holds = |ranges: &Ranges| {
            let range = ranges.of(task, 50.0).unwrap();
            let mut medians = runs
                .iter()
                .map(|run| run.summary(scenario, task).latency.percentile(50.0));
            medians.all(|median| (range.low..=range.high).contains(&median))
        };
        assert!(holds(&ranges) && !holds(&one_rhythm), "{name}");
    }
}

#[test]
fn a_range_covers_the_tail_of_another_rhythm_though_its_mean_differs_less() {
    let Recording { scenario, runs, .. } = &recording("h100-surveyed", "libraries-4201-23");
    let (device, options) = (h100(), Options::default());
    let task = scenario.task_named("control").unwrap();
    let prediction = simulate(scenario, &device, &options).unwrap();
    let ranges = Ranges::new(scenario, &device, &options, &prediction).unwrap();
    let range = ranges.of(task, 95.0).unwrap();
    let tail = |run: &Run| run.summary(scenario, task).latency.percentile(95.0);
    let (quick, slow) = (tail(&runs[0]), tail(&runs[1]));
    assert!(slow > quick.scaled(1.7), "{quick} and {slow}");
    assert!(range.low <= quick && slow <= range.high, "{range:?}");
}

#[test]
fn each_mode_of_a_short_blocking_wait_lies_in_the_middle_half_of_the_gpus() {
    let first_wake_ups = |name| {
        let run = &recording("h100-resting", name).runs[0];
        let of_job = |(job, launches): (&Job, &[Operation])| {
            let next = launches.get(1).map_or(job.end, |it| it.called);
            Some(next - launches[0].span?.1)
        };
        let jobs = (run.jobs.iter()).zip(run.operations.chunk_by(|a, b| a.job == b.job));
        Latencies::from_iter(jobs.filter_map(of_job))
    };
    let stored = stored("h100-resting", "rest-2000-wait-20");
    let mut scenario = stored.read().unwrap().scenario;
    scenario.tasks[0].steps.remove(0);
    scenario.tasks[0].period = Some(Time::from_millis(2));
    let (device, options) = (stored.device(&scenario).unwrap(), Options::default());
    let prediction = simulate(&scenario, &device, &options).unwrap();
    let ranges = Ranges::new(&scenario, &device, &options, &prediction).unwrap();
    let typical = &prediction.tasks[0].typical;
    let before_waking = typical.latency() - typical.part(Part::WakeUp);
    let modes = ["rest-2000-wait-20", "rest-then-train"].map(first_wake_ups);
    for (factor, gpu) in ranges.rhythms_at(0, 50.0).into_iter().zip(modes) {
        let wake_up = typical.latency().scaled(factor) - before_waking;
        let middle = gpu.percentile(25.0)..gpu.percentile(75.0);
        assert!(middle.contains(&wake_up), "{wake_up} for {middle:?}");
    }
    let warning = &ranges.warnings(&scenario)[0].message;
    assert!(warning.contains("its blocking waits"), "{warning}");
}

#[test]
fn a_small_grid_goes_round_the_gpcs_and_so_holds_up_clusters_as_on_the_gpu() {
    let recording = recording("h100-surveyed", "programs-4000-267");
    let model = predict(&recording, &Expected::default(), &h100());
    let mean = |run: &Run| run.summary(&recording.scenario, 0).latency.mean();
    let error = mean(&model).ratio(mean(&recording.runs[0])) - 1.0;
    assert!(error.abs() < 0.05, "{error}");
}

#[test]
fn a_reader_that_arithmetic_overtakes_has_a_long_tail_in_the_model_too() {
    let recording = recording("h100-costs", "contention-overtaken");
    let scenario = &recording.scenario;
    let predicted = predict(&recording, &Expected::default(), &h100());
    for run in recording.runs.iter().chain([&predicted]) {
        let control = run.summary(scenario, scenario.task_named("control").unwrap());
        let [typical, tail] = [50.0, 99.0].map(|percent| control.latency.percentile(percent));
        assert!(tail > typical.scaled(2.5), "{typical} and {tail}");
    }
}

#[test]
fn a_small_kernel_crowds_onto_as_few_sms_as_on_the_gpu_when_a_wave_ends() {
    for stored in suite("h100-crowding").recordings {
        let Recording { scenario, runs, .. } = &stored.read().unwrap();
        let urgent = scenario.kernels.iter().position(|it| it.name == "urgent");
        let most_on_one_sm = |run: &Run| {
            let mut counts = BTreeMap::new();
            for block in &run.blocks {
                if run.operations[block.operation].kernel() == urgent {
                    *counts.entry((block.operation, block.sm)).or_insert(0) += 1;
                }
            }
            let mut most = BTreeMap::new();
            for ((launch, _), count) in counts {
                let so_far = most.entry(launch).or_insert(0);
                *so_far = count.max(*so_far);
            }
            most.values().sum::<u32>() as f64 / most.len() as f64
        };
        let mut options = Options::default();
        options.detail = Detail::BLOCKS;
        let model = simulate(scenario, &h100(), &options).unwrap().run;
        let ratio = most_on_one_sm(&model) / most_on_one_sm(&runs[0]);
        assert!((0.45..=1.35).contains(&ratio), "{}: {ratio}", stored.name());
    }
}
