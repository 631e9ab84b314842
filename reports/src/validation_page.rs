//! The Markdown index of a validation.

use crate::markdown::escape;
use crate::{ScenarioReport, SuiteReport};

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
        if let checks @ [_, ..] = &suite.check_rows()[..] {
            page += "\n### What each recording shows\n\n";
            page += &table(
                SuiteReport::CHECK_COLUMNS,
                checks.iter().map(|row| escaped(row)),
            );
        }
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
