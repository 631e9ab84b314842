//! The object of `tune --json`.

use serde::{Serialize, Serializer};
use smsched_tune::Advice;

use super::Tuned;
use crate::outcome::OutcomesJson;

impl Serialize for Tuned {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tuning = &self.tuning;
        let unavailable = tuning.unavailable.iter().map(|(remedy, reason)| {
            let remedy = remedy.name();
            UnavailableJson { remedy, reason }
        });
        TunedJson {
            feasible: tuning.feasible(),
            goal: GoalJson {
                percentile: tuning.settings.percentile,
                margin: tuning.margin,
                max_loss: tuning.settings.max_loss,
            },
            options: self.options().map(option).collect(),
            untuned: option(&tuning.untuned),
            unavailable: unavailable.collect(),
            time_next: tuning.time_next,
            notes: &tuning.notes,
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct TunedJson<'a> {
    feasible: bool,
    goal: GoalJson,
    options: Vec<OptionJson<'a>>,
    untuned: OptionJson<'a>,
    unavailable: Vec<UnavailableJson<'a>>,
    time_next: Option<u32>,
    notes: &'a [String],
    warnings: &'a [String],
}

#[derive(Serialize)]
struct GoalJson {
    percentile: f64,
    margin: f64,
    max_loss: f64,
}

#[derive(Serialize)]
struct UnavailableJson<'a> {
    remedy: &'a str,
    reason: &'a str,
}

fn option(advice: &Advice) -> OptionJson<'_> {
    OptionJson {
        remedy: advice.name(),
        meets_goal: advice.verdict.is_feasible(),
        verdict: advice.verdict.label(),
        risk: advice.risk,
        change: &advice.summary,
        chunk_size: advice.chunk_size,
        asks: advice.asks.as_deref(),
        code: &advice.code,
        assumes: &advice.assumes,
        outcomes: OutcomesJson::new(&advice.predicted, advice.measured.as_ref()),
    }
}

#[derive(Serialize)]
struct OptionJson<'a> {
    remedy: String,
    meets_goal: bool,
    verdict: &'a str,
    risk: Option<f64>,
    change: &'a str,
    chunk_size: Option<u32>,
    asks: Option<&'a str>,
    code: &'a str,
    assumes: &'a [String],
    #[serde(flatten)]
    outcomes: OutcomesJson<'a>,
}
