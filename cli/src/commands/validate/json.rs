//! The suites of `validate --json`. Errors are shares: 0.03 is 3%.

use serde::{Serialize, Serializer};
use smsched_reports::{ScenarioReport, SuiteReport};
use smsched_validation::{Accuracy, Spread};

pub(super) fn suites<S: Serializer>(all: &[SuiteReport], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(|suite| SuiteJson {
        name: &suite.name,
        origin: &suite.origin,
        holds: suite.holds(),
        accuracy: suite.accuracy.iter().map(accuracy).collect(),
        scenarios: suite.scenarios.iter().map(scenario).collect(),
    }))
}

#[derive(Serialize)]
struct SuiteJson<'a> {
    name: &'a str,
    origin: &'a str,
    holds: bool,
    accuracy: Vec<AccuracyJson<'a>>,
    scenarios: Vec<ScenarioJson<'a>>,
}

fn accuracy(accuracy: &Accuracy) -> AccuracyJson<'_> {
    let spread = |spread: Spread| SpreadJson {
        median: spread.median,
        ninth_decile: spread.ninth_decile,
        largest: spread.largest,
    };
    let lowest = accuracy.worst_under_prediction.as_ref();
    AccuracyJson {
        class: accuracy.class.label(),
        metric: accuracy.metric.label(),
        scenarios: accuracy.scenarios,
        error: spread(accuracy.model),
        repeat_error: accuracy.repeat.map(spread),
        worst_under_prediction: lowest.map(|&(ref scenario, error)| LowestJson { scenario, error }),
        tolerance: ToleranceJson {
            median: accuracy.tolerance.median,
            ninth_decile: accuracy.tolerance.ninth_decile,
        },
        requirement: accuracy.requirement(),
        holds: accuracy.holds(),
        standing: accuracy.standing().label(),
        known_miss: accuracy.known_miss,
    }
}

#[derive(Serialize)]
struct AccuracyJson<'a> {
    class: &'a str,
    metric: &'a str,
    scenarios: usize,
    error: SpreadJson,
    repeat_error: Option<SpreadJson>,
    worst_under_prediction: Option<LowestJson<'a>>,
    tolerance: ToleranceJson,
    requirement: String,
    holds: bool,
    standing: &'a str,
    known_miss: Option<(f64, f64)>,
}

#[derive(Serialize)]
struct SpreadJson {
    median: f64,
    ninth_decile: f64,
    largest: f64,
}

#[derive(Serialize)]
struct LowestJson<'a> {
    scenario: &'a str,
    error: f64,
}

#[derive(Serialize)]
struct ToleranceJson {
    median: f64,
    ninth_decile: f64,
}

fn scenario(scenario: &ScenarioReport) -> ScenarioJson<'_> {
    let figures = scenario.comparison.figures.iter().map(|figure| FigureJson {
        task: &figure.task,
        metric: figure.metric.label(),
        predicted_ns: figure.predicted.nanos(),
        measured_ns: figure.measured.nanos(),
        error: figure.error(),
        repeat_error: figure.repeat_error,
    });
    let checks = scenario.checks.iter().map(|check| CheckJson {
        aspect: check.aspect,
        predicted_ns: check.values.map(|[model, _]| model.nanos()),
        measured_ns: check.values.map(|[_, gpu]| gpu.nanos()),
        error: check.error(),
        tolerance: check.tolerance,
        standing: check.standing().label(),
        known_miss: check.known_miss,
    });
    let violations = scenario.violations.iter().map(|broken| ViolationJson {
        rule: broken.rule.label(),
        message: &broken.message,
    });
    ScenarioJson {
        name: &scenario.comparison.name,
        class: scenario.comparison.class.label(),
        figures: figures.collect(),
        checks: checks.collect(),
        violations: violations.collect(),
    }
}

#[derive(Serialize)]
struct ScenarioJson<'a> {
    name: &'a str,
    class: &'a str,
    figures: Vec<FigureJson<'a>>,
    checks: Vec<CheckJson>,
    violations: Vec<ViolationJson<'a>>,
}

#[derive(Serialize)]
struct FigureJson<'a> {
    task: &'a str,
    metric: &'a str,
    predicted_ns: u64,
    measured_ns: u64,
    error: f64,
    repeat_error: Option<f64>,
}

#[derive(Serialize)]
struct CheckJson {
    aspect: &'static str,
    predicted_ns: Option<u64>,
    measured_ns: Option<u64>,
    error: Option<f64>,
    tolerance: f64,
    standing: &'static str,
    known_miss: Option<f64>,
}

#[derive(Serialize)]
struct ViolationJson<'a> {
    rule: &'a str,
    message: &'a str,
}
