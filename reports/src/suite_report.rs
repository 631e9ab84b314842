//! How the model did on a suite of recordings: tables, a chart, and a page that gathers them.

use smsched_validation::{Accuracy, Comparison, Metric, Spread, Violation};

use crate::markdown::escape;
use crate::{Pair, agreement_chart};

/// How the model did on one recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScenarioReport {
    /// Its errors.
    pub comparison: Comparison,
    /// The scheduling rules that its runs break.
    pub violations: Vec<Violation>,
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
            violations: Vec::new(),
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

    /// Whether the model is within every tolerance, and no recording breaks a rule.
    pub fn holds(&self) -> bool {
        let lawful = self.scenarios.iter().all(|one| one.violations.is_empty());
        lawful && self.accuracy.iter().all(Accuracy::holds)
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
                format!("{}, {}", accuracy.metric.label(), accuracy.class.label()),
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
                if accuracy.holds() { "ok" } else { "FAILS" }.into(),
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

    /// A PNG of predicted against measured, with the band of the widest tolerance for p50.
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
            .fold(0.0, f64::max);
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

/// A Markdown page of `suites`, each given with the file name of its chart.
pub fn validation_page(suites: &[(&SuiteReport, String)]) -> String {
    let mut page = String::from(
        "# The model against recordings\n\n\
         An error is predicted over measured, less one: a negative one is too low. Where a scenario \
         has several tasks, the worst-predicted one stands for it. \"GPU vs itself\" is the median \
         and ninth decile of the error of a second run against the first. An outlier is beyond \
         the limit that nine scenarios in ten must keep.\n",
    );
    for (suite, chart) in suites {
        let verdict = if suite.holds() {
            "It holds."
        } else {
            "**It does not hold.**"
        };
        page += &format!(
            "\n## {}\n\n{} {verdict}\n\n",
            escape(&suite.name),
            escape(&suite.origin)
        );
        page += &format!("![Predicted against measured]({chart})\n\n");
        page += &table(
            SuiteReport::ACCURACY_COLUMNS,
            suite.accuracy_rows().iter().map(|row| escaped(row)),
        );
        for (heading, lines) in [
            ("Broken rules", suite.violations()),
            ("Warnings", suite.warnings()),
        ] {
            if !lines.is_empty() {
                page += &format!("\n### {heading}\n\n- {}\n", escaped(&lines).join("\n- "));
            }
        }
        let with_charts = |(row, scenario): (Vec<String>, &ScenarioReport)| {
            let link =
                |(caption, file): &(String, String)| format!("[{}]({file})", escape(caption));
            let links: Vec<String> = scenario.charts.iter().map(link).collect();
            [escaped(&row), vec![links.join(", ")]].concat()
        };
        let rows = suite
            .scenario_rows()
            .into_iter()
            .zip(&suite.scenarios)
            .map(with_charts);
        page += "\n### Scenarios\n\n";
        page += &table(&[SuiteReport::SCENARIO_COLUMNS, &["Charts"]].concat(), rows);
    }
    page
}

fn table(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let headings = columns
        .iter()
        .map(|column| column.trim_start_matches('>').to_owned());
    let rules = columns.iter().map(|column| {
        if column.starts_with('>') {
            "--:"
        } else {
            "---"
        }
        .to_owned()
    });
    let all = [headings.collect(), rules.collect()]
        .into_iter()
        .chain(rows);
    all.map(|cells| format!("| {} |\n", cells.join(" | ")))
        .collect()
}

fn escaped(cells: &[String]) -> Vec<String> {
    cells.iter().map(|cell| escape(cell)).collect()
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
