//! How the model did on a suite of recordings: as tables and as a chart.

use smsched_validation::{Accuracy, Check, Comparison, Metric, Spread, Standing, Violation};

use crate::{Pair, agreement_chart};

/// How the model did on one recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScenarioReport {
    /// Its errors.
    pub comparison: Comparison,
    /// What it shows, beside the model's values.
    pub checks: Vec<Check>,
    /// The scheduling rules that its runs break.
    pub violations: Vec<Violation>,
    /// Whether it has the launches that those rules are about.
    pub has_launches: bool,
    /// Doubts about it.
    pub warnings: Vec<String>,
    /// Its charts, each as a caption and a file name that is safe in a link.
    pub charts: Vec<(String, String)>,
}

impl ScenarioReport {
    /// A report with no violations, warnings or charts yet.
    pub fn new(comparison: Comparison) -> Self {
        Self {
            comparison,
            checks: Vec::new(),
            violations: Vec::new(),
            has_launches: true,
            warnings: Vec::new(),
            charts: Vec::new(),
        }
    }
}

/// How the model did on the recordings of one suite.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuiteReport {
    /// The suite's name.
    pub name: String,
    /// A sentence on where the recordings and the predictions came from.
    pub origin: String,
    /// Each recording.
    pub scenarios: Vec<ScenarioReport>,
    /// The error over all of them.
    pub accuracy: Vec<Accuracy>,
}

impl SuiteReport {
    /// The headings of [`Self::scenario_rows`]. A column of numbers starts with `>`.
    pub const SCENARIO_COLUMNS: &[&str] = &[
        "Scenario",
        ">GPU p50",
        ">Error",
        ">GPU p99",
        ">Error",
        ">GPU background",
        ">Error",
        "",
    ];
    /// The headings of [`Self::accuracy_rows`]. A column of numbers starts with `>`.
    pub const ACCURACY_COLUMNS: &[&str] = &[
        "Error in",
        ">Scenarios",
        ">Median",
        ">9 in 10",
        ">GPU vs itself",
        ">Most too low",
        "Tolerance",
        "",
    ];

    /// The headings of [`Self::check_rows`]. A column of numbers starts with `>`.
    pub const CHECK_COLUMNS: &[&str] = &["Scenario", "Shows", ">GPU", ">Error", ">Tolerance", ""];

    /// The report of these scenarios, held to the stated tolerances.
    pub fn new(
        name: impl Into<String>,
        origin: impl Into<String>,
        scenarios: Vec<ScenarioReport>,
    ) -> Self {
        let comparisons: Vec<_> = scenarios.iter().map(|one| one.comparison.clone()).collect();
        Self {
            name: name.into(),
            origin: origin.into(),
            accuracy: Accuracy::over(&comparisons),
            scenarios,
        }
    }

    /// Whether the model is within every tolerance or misses it as is known, and no recording breaks a rule.
    pub fn holds(&self) -> bool {
        let lawful = self.scenarios.iter().all(|one| one.violations.is_empty());
        lawful && self.standings().all(|it| it != Standing::Fails)
    }

    /// How each check and each accuracy stands.
    pub fn standings(&self) -> impl Iterator<Item = Standing> {
        let checks = self.scenarios.iter().flat_map(|one| &one.checks);
        checks
            .map(Check::standing)
            .chain(self.accuracy.iter().map(Accuracy::standing))
    }

    /// For each thing that a recording shows, the GPU's value and the model's error.
    pub fn check_rows(&self) -> Vec<Vec<String>> {
        let row = |name: &str, check: &Check| {
            vec![
                name.to_owned(),
                check.aspect.to_owned(),
                or_dash(check.values.map(|[_, gpu]| gpu.to_string())),
                or_dash(check.error().map(signed)),
                size(check.tolerance),
                verdict(check.standing(), check.known_miss.map(signed)),
            ]
        };
        (self.scenarios.iter())
            .flat_map(|one| one.checks.iter().map(|it| row(&one.comparison.name, it)))
            .collect()
    }

    /// For each scenario, its measured values and the model's errors.
    pub fn scenario_rows(&self) -> Vec<Vec<String>> {
        let row = |scenario: &ScenarioReport| {
            let mut row = vec![scenario.comparison.name.clone()];
            for &metric in Metric::ALL {
                let figure = scenario.comparison.worst(metric);
                row.push(or_dash(figure.map(|figure| figure.measured.to_string())));
                row.push(or_dash(figure.map(|figure| signed(figure.error()))));
            }
            row.push(self.remark(scenario).into());
            row
        };
        self.scenarios.iter().map(row).collect()
    }

    /// For each class and metric, the error over the suite.
    pub fn accuracy_rows(&self) -> Vec<Vec<String>> {
        let row = |accuracy: &Accuracy| {
            let both =
                |spread: Spread| format!("{}, {}", size(spread.median), size(spread.ninth_decile));
            vec![
                accuracy.label(),
                accuracy.scenarios.to_string(),
                size(accuracy.model.median),
                size(accuracy.model.ninth_decile),
                or_dash(accuracy.repeat.map(both)),
                or_dash(
                    accuracy
                        .worst_under_prediction
                        .as_ref()
                        .map(|worst| signed(worst.1)),
                ),
                accuracy.requirement(),
                verdict(
                    accuracy.standing(),
                    accuracy
                        .known_miss
                        .map(|(a, b)| format!("{}, {}", size(a), size(b))),
                ),
            ]
        };
        self.accuracy.iter().map(row).collect()
    }

    /// Each broken rule, after its scenario's name.
    pub fn violations(&self) -> Vec<String> {
        self.each_named(|scenario| {
            scenario
                .violations
                .iter()
                .map(ToString::to_string)
                .collect()
        })
    }

    /// Each warning, after its scenario's name.
    pub fn warnings(&self) -> Vec<String> {
        self.each_named(|scenario| scenario.warnings.clone())
    }

    /// A PNG of predicted against measured, with the band of the tightest ninth-decile limit on p50.
    pub fn chart(&self) -> Vec<u8> {
        let mut pairs = Vec::new();
        for &metric in Metric::ALL {
            let series = match metric {
                Metric::Background => "Mean background job".into(),
                _ => format!("Latency, {}", metric.label()),
            };
            pairs.extend(self.scenarios.iter().filter_map(
                |ScenarioReport { comparison, .. }| {
                    let figure = comparison.worst(metric)?;
                    Some(Pair::new(
                        &series,
                        &comparison.name,
                        figure.predicted,
                        figure.measured,
                    ))
                },
            ));
        }
        let first_metric = self.accuracy.iter().map(|accuracy| accuracy.metric).min();
        let limits = self
            .accuracy
            .iter()
            .filter(|accuracy| Some(accuracy.metric) == first_metric);
        let band = limits
            .map(|accuracy| accuracy.tolerance.ninth_decile)
            .reduce(f64::min)
            .unwrap_or_default();
        let title = format!("Predicted against measured: {}", self.name);
        agreement_chart(&title, &self.origin, &pairs, band)
    }

    fn each_named(&self, lines: impl Fn(&ScenarioReport) -> Vec<String>) -> Vec<String> {
        let named = |scenario: &ScenarioReport| {
            let name = scenario.comparison.name.clone();
            lines(scenario)
                .into_iter()
                .map(move |line| format!("{name}: {line}"))
        };
        self.scenarios.iter().flat_map(named).collect()
    }

    fn remark(&self, scenario: &ScenarioReport) -> &'static str {
        let comparison = &scenario.comparison;
        let beyond = |accuracy: &Accuracy| {
            let figure = comparison
                .worst(accuracy.metric)
                .filter(|_| accuracy.class == comparison.class);
            figure.is_some_and(|figure| figure.error().abs() > accuracy.tolerance.ninth_decile)
        };
        match (
            scenario.violations.is_empty(),
            self.accuracy.iter().any(beyond),
        ) {
            (false, _) => "breaks a rule",
            (true, true) => "outlier",
            (true, false) => "",
        }
    }
}

fn verdict(standing: Standing, listed: Option<String>) -> String {
    match listed {
        Some(figure) => format!("{} ({figure})", standing.label()),
        None => standing.label().into(),
    }
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}

fn size(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn signed(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}
