//! The object of `tune --json`.

use serde_json::{Value, json};
use smsched_tune::{Advice, Tuning};

use crate::outcome;

pub(super) fn answer(tuning: &Tuning, warnings: &[String]) -> Value {
    let best = tuning.best();
    let others = tuning
        .options
        .iter()
        .filter(|it| it.remedies != best.remedies);
    let unavailable = (tuning.unavailable.iter())
        .map(|(remedy, reason)| json!({"remedy": remedy.name(), "reason": reason}));
    json!({
        "feasible": tuning.feasible(),
        "goal": {
            "percentile": tuning.settings.percentile,
            "margin": tuning.margin,
            "max_loss": tuning.settings.max_loss,
        },
        "options": Vec::from_iter([best].into_iter().chain(others).map(option)),
        "untuned": option(&tuning.untuned),
        "unavailable": Vec::from_iter(unavailable),
        "notes": tuning.notes,
        "warnings": warnings,
    })
}

fn option(advice: &Advice) -> Value {
    let mut fields = json!({
        "remedy": advice.name(),
        "meets_goal": advice.verdict.is_feasible(),
        "verdict": advice.verdict.label(),
        "risk": advice.risk,
        "change": advice.summary,
        "chunk_size": advice.chunk_size,
        "code": advice.code,
    });
    for (name, value) in outcome::json(&advice.predicted, advice.measured.as_ref()) {
        fields[name] = value;
    }
    fields
}
