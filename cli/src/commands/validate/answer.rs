//! The answer of `validate`, and its text.

use std::fmt;

use serde::Serialize;
use smsched_reports::SuiteReport;
use smsched_sim::printable;

use crate::table::Table;
use crate::{Answer, Error, Result};

/// The answer of [`validate`](crate::validate).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validated {
    /// Whether the model holds on every suite.
    pub holds: bool,
    /// How it did on each. Each has its own chart.
    #[serde(serialize_with = "super::json::suites")]
    pub suites: Vec<SuiteReport>,
    pub(super) warnings: Vec<String>,
    #[serde(skip)]
    pub(super) written: Option<String>,
}

impl Answer for Validated {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    fn outcome(&self) -> Result {
        if self.holds {
            return Ok(());
        }
        let failed = self.suites.iter().filter(|suite| !suite.holds());
        let names = Vec::from_iter(failed.map(|suite| &*suite.name)).join(", ");
        Err(Error::GoalNotMet(format!(
            "The model does not hold on: {names}"
        )))
    }
}

impl fmt::Display for Validated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.suites.iter().map(text)).join("\n"))
    }
}

fn no_broken_rule(suite: &SuiteReport) -> String {
    let all = suite.scenarios.len();
    match suite.scenarios.iter().filter(|it| !it.has_launches).count() {
        0 => "No recording breaks a scheduling rule.".into(),
        blind if blind == all => {
            "The scheduling rules were not checked: that takes a recording with launches.".into()
        }
        blind => format!(
            "No recording breaks a scheduling rule, but {blind} of the {all} had no launches to check."
        ),
    }
}

fn text(suite: &SuiteReport) -> String {
    let table = |columns, rows: Vec<Vec<String>>| {
        let mut table = Table::new(columns);
        rows.into_iter().for_each(|row| table.row(row));
        table
    };
    let rules = match suite.violations() {
        none if none.is_empty() => no_broken_rule(suite),
        broken => format!("Broken rules:\n  {}", broken.join("\n  ")),
    };
    let tables = [
        (SuiteReport::SCENARIO_COLUMNS, suite.scenario_rows()),
        (SuiteReport::CHECK_COLUMNS, suite.check_rows()),
        (SuiteReport::ACCURACY_COLUMNS, suite.accuracy_rows()),
    ];
    let tables = tables.into_iter().filter(|(_, rows)| !rows.is_empty());
    let tables: String =
        (tables.map(|(columns, rows)| format!("{}\n\n", table(columns, rows)))).collect();
    format!(
        "{}\n{}\n\n{tables}{rules}\n",
        printable(&suite.name),
        suite.origin
    )
}
