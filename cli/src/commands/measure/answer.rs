//! The answer of `measure`, as text and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};
use smsched_sim::{Origin, Run, Scenario};

use crate::json::{Keyed, RunJson, is_no_fault};
use crate::table::short_name;
use crate::{Answer, Error, Result, summary};

/// The answer of [`measure`](crate::measure). The warnings are in each scenario's own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurements {
    /// The name of each scenario that was tried, and what came of it.
    pub scenarios: Vec<(String, Result<Measured>)>,
    /// Whether several were asked for. Otherwise the JSON is that of the one.
    pub(super) is_batch: bool,
    pub(super) error: Option<Error>,
}

/// The runs of one scenario, pooled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measured {
    /// The scenario, as long as all its runs together.
    pub scenario: Scenario,
    /// The jobs of all runs, as those of one long run.
    pub run: Run,
    /// How many runs there were.
    pub runs: usize,
    pub(super) name: String,
    pub(super) warnings: Vec<String>,
}

impl Answer for Measurements {
    fn outcome(&self) -> Result {
        self.error.clone().map_or(Ok(()), Err)
    }
}

impl fmt::Display for Measurements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let measured = self.scenarios.iter().flat_map(|(_, result)| result);
        f.write_str(&Vec::from_iter(measured.map(Measured::to_string)).join("\n"))
    }
}

impl Serialize for Measurements {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct BatchJson<'a> {
            scenarios: Keyed<&'a String, ResultJson<'a>>,
            #[serde(skip_serializing_if = "is_no_fault")]
            error: &'a Option<Error>,
        }
        #[derive(Serialize)]
        #[serde(untagged)]
        enum ResultJson<'a> {
            Measured(&'a Measured),
            Failed { error: String },
        }
        let results = self.scenarios.iter().map(|(name, result)| match result {
            Ok(measured) => (name, ResultJson::Measured(measured)),
            Err(error) => (
                name,
                ResultJson::Failed {
                    error: error.headed(),
                },
            ),
        });
        let (scenarios, error) = (Keyed(results.collect()), &self.error);
        match &scenarios.0[..] {
            [(_, only)] if !self.is_batch => only.serialize(serializer),
            _ => BatchJson { scenarios, error }.serialize(serializer),
        }
    }
}

impl Answer for Measured {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, measured", short_name(&self.name))?;
        if let Origin::Gpu { name, driver, .. } = &self.run.origin {
            write!(f, " on {name} (driver {driver})")?;
        }
        if self.runs != 1 {
            write!(f, ", {} runs pooled", self.runs)?;
        }
        write!(f, "\n\n{}", summary::text(&self.scenario, &self.run))
    }
}

impl Serialize for Measured {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct MeasuredJson<'a> {
            #[serde(flatten)]
            run: RunJson<'a, ()>,
            #[serde(skip_serializing_if = "Option::is_none")]
            gpu: Option<GpuJson<'a>>,
            runs: usize,
        }
        #[derive(Serialize)]
        struct GpuJson<'a> {
            name: &'a str,
            driver: &'a str,
            date: &'a str,
        }
        MeasuredJson {
            run: RunJson::new(&self.scenario, &self.run, &self.warnings, |_| ()),
            gpu: match &self.run.origin {
                Origin::Gpu { name, driver, date } => Some(GpuJson { name, driver, date }),
                _ => None,
            },
            runs: self.runs,
        }
        .serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use smsched_sim::{Job, Task, Time};

    use super::*;

    #[test]
    fn one_scenario_is_the_whole_object_and_several_stand_beside_their_error() {
        let mut scenario = Scenario::new("h100-sxm", Time::from_millis(1));
        scenario.add_task(Task::new("control", Vec::new()));
        let [name, driver, date] = ["H100", "580.1", "2026-01-02"].map(String::from);
        let mut run = Run::new(Origin::Gpu { name, driver, date });
        (run.jobs).push(Job::new(0, Time::ZERO, Time::ZERO, Time::from_micros(7)));
        let measured = Measured {
            scenario,
            run,
            runs: 2,
            name: "a".into(),
            warnings: Vec::new(),
        };
        let mut answer = Measurements {
            scenarios: vec![("a".into(), Ok(measured))],
            is_batch: false,
            error: None,
        };
        let heading = "a, measured on H100 (driver 580.1), 2 runs pooled\n\ntask ";
        assert!(answer.to_string().starts_with(heading));
        let one = serde_json::to_value(&answer).unwrap();
        assert_eq!(one["tasks"]["control"]["latency_ns"]["p99"], 7000);
        assert_eq!(one["gpu"]["driver"], "580.1");

        (answer.is_batch, answer.error) = (true, Some(Error::Interrupted));
        let stopped = serde_json::to_value(&answer).unwrap();
        assert_eq!(
            (&stopped["scenarios"]["a"], stopped.get("error")),
            (&one, None)
        );

        (answer.scenarios).push(("b".into(), Err(Error::input("absent"))));
        answer.error = Some(Error::input("1 of 2"));
        let failed = serde_json::to_value(&answer).unwrap();
        assert_eq!(failed["scenarios"]["b"]["error"], "error: absent");
        assert_eq!(failed["error"]["exit_code"], 2);
    }
}
