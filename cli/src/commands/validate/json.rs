//! The answer of `validate --json`. Errors are shares: 0.03 is 3%.

use serde_json::{Value, json};
use smsched_reports::{ScenarioReport, SuiteReport};
use smsched_validation::{Accuracy, Check, Figure, Spread, Violation};

pub(super) fn answer(suites: &[SuiteReport]) -> Value {
    json!({
        "holds": suites.iter().all(SuiteReport::holds),
        "suites": Value::from_iter(suites.iter().map(suite)),
        "warnings": Value::from_iter(suites.iter().flat_map(SuiteReport::warnings)),
    })
}

fn suite(suite: &SuiteReport) -> Value {
    json!({
        "name": suite.name,
        "origin": suite.origin,
        "holds": suite.holds(),
        "accuracy": Value::from_iter(suite.accuracy.iter().map(accuracy)),
        "scenarios": Value::from_iter(suite.scenarios.iter().map(scenario)),
    })
}

fn accuracy(accuracy: &Accuracy) -> Value {
    let (tolerance, lowest) = (accuracy.tolerance, accuracy.worst_under_prediction.as_ref());
    json!({
        "class": accuracy.class.label(),
        "metric": accuracy.metric.label(),
        "scenarios": accuracy.scenarios,
        "error": spread(accuracy.model),
        "repeat_error": accuracy.repeat.map(spread),
        "worst_under_prediction": lowest.map(|(name, error)| json!({"scenario": name, "error": error})),
        "tolerance": {"median": tolerance.median, "ninth_decile": tolerance.ninth_decile},
        "requirement": accuracy.requirement(),
        "holds": accuracy.holds(),
        "standing": accuracy.standing().label(),
        "known_miss": accuracy.known_miss,
    })
}

fn spread(spread: Spread) -> Value {
    json!({"median": spread.median, "ninth_decile": spread.ninth_decile, "largest": spread.largest})
}

fn scenario(scenario: &ScenarioReport) -> Value {
    let violation =
        |broken: &Violation| json!({"rule": broken.rule.label(), "message": broken.message});
    json!({
        "name": scenario.comparison.name,
        "class": scenario.comparison.class.label(),
        "figures": Value::from_iter(scenario.comparison.figures.iter().map(figure)),
        "checks": Value::from_iter(scenario.checks.iter().map(check)),
        "violations": Value::from_iter(scenario.violations.iter().map(violation)),
    })
}

fn check(check: &Check) -> Value {
    json!({
        "aspect": check.aspect,
        "predicted_ns": check.values.map(|[model, _]| model.nanos()),
        "measured_ns": check.values.map(|[_, gpu]| gpu.nanos()),
        "error": check.error(),
        "tolerance": check.tolerance,
        "standing": check.standing().label(),
        "known_miss": check.known_miss,
    })
}

fn figure(figure: &Figure) -> Value {
    json!({
        "task": figure.task,
        "metric": figure.metric.label(),
        "predicted_ns": figure.predicted.nanos(),
        "measured_ns": figure.measured.nanos(),
        "error": figure.error(),
        "repeat_error": figure.repeat_error,
    })
}
