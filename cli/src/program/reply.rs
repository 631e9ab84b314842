//! A command's answer for another language, with nothing printed.

use std::ffi::OsString;
use std::sync::Arc;

use clap::Parser;

use super::commands::{Cli, Command};
use crate::{Answer, Error, Input, Result, Watcher};

type Chart = Box<dyn Fn() -> Result<Option<Vec<u8>>> + Send + Sync>;

/// Every view of an answer.
#[non_exhaustive]
pub struct Reply {
    /// What the command prints.
    pub text: String,
    /// What it prints with `--json`.
    pub json: String,
    /// The doubts about it.
    pub warnings: Vec<String>,
    /// How the command would end.
    pub outcome: Result,
    /// The scenario that it made, as TOML.
    pub scenario: Option<String>,
    /// Draws its main chart, if it has one.
    pub chart: Chart,
}

fn reply<A: Answer + Send + Sync + 'static>(
    answer: A,
    chart: fn(&A) -> Result<Option<Vec<u8>>>,
) -> Result<Reply> {
    let answer = Arc::new(answer);
    Ok(Reply {
        text: answer.to_string(),
        json: serde_json::to_string(&*answer).map_err(Error::input)?,
        warnings: answer.warnings().to_vec(),
        outcome: answer.outcome(),
        scenario: None,
        chart: Box::new(move || chart(&answer)),
    })
}

fn no_chart<A>(_: &A) -> Result<Option<Vec<u8>>> {
    Ok(None)
}

/// Runs a command line. With `text`, that is the scenario in place of the file `-`. An `import` to
/// the file `-` writes none.
pub fn answer(
    arguments: Vec<OsString>,
    text: Option<String>,
    watcher: &dyn Watcher,
) -> Result<Reply> {
    let mut command = Cli::try_parse_from(arguments)
        .map_err(Error::input)?
        .command;
    let input: Option<&mut Input> = match &mut command {
        Command::Predict(it) => Some(&mut it.options.input),
        Command::Tune(it) => Some(&mut it.options.input),
        Command::Sweep(it) => Some(&mut it.options.input),
        Command::Worst(it) => Some(&mut it.options.input),
        Command::Capacity(it) => Some(&mut it.options.input),
        _ => None,
    };
    if let (Some(input), Some(text)) = (input, text) {
        (input.scenario, input.toml) = (None, Some(text));
    }
    let with = |scenario: String| {
        move |it: Reply| Reply {
            scenario: Some(scenario),
            ..it
        }
    };
    match command {
        Command::Example(it) => match it.options.name.as_deref().map(crate::example).transpose()? {
            Some(example) => reply(example, no_chart).map(with(example.toml.into())),
            None => reply(crate::examples(), no_chart),
        },
        Command::Predict(it) => reply(crate::predict(&it.options, watcher)?, |it| Ok(it.chart())),
        Command::Tune(it) => {
            let tuned = crate::tune(&it.options, watcher)?;
            let scenario = tuned.input.portable(&tuned.tuning.best().scenario);
            reply(tuned, |it| Ok(Some(it.chart()))).map(with(scenario))
        }
        Command::Worst(it) => {
            let worst = crate::worst(&it.options, watcher)?;
            let scenario = worst.input.portable(&worst.tasks[0].found.scenario);
            reply(worst, |it| it.chart().map(Some)).map(with(scenario))
        }
        Command::Capacity(it) => reply(crate::capacity(&it.options, watcher)?, |it| {
            Ok(Some(it.chart()))
        }),
        Command::Sweep(it) => reply(crate::sweep(&it.options, watcher)?, |it| {
            Ok(Some(it.chart()))
        }),
        Command::Occupancy(it) => reply(crate::occupancy(&it.options)?, |it| Ok(Some(it.chart()))),
        Command::Validate(it) => reply(crate::validate(&it.options, watcher)?, |it| {
            Ok(it.suites.first().map(|it| it.chart()))
        }),
        Command::Measure(it) => reply(crate::measure(&it.options, watcher)?, no_chart),
        Command::Calibrate(it) => reply(crate::calibrate(&it.options, watcher)?, no_chart),
        Command::Capture(it) => reply(crate::capture(&it.options, watcher)?, no_chart),
        Command::Inspect(it) => reply(crate::inspect(&it.options, watcher)?, |it| {
            it.chart().map(Some)
        }),
        Command::Import(mut it) => {
            it.options.output.take_if(|path| path.as_os_str() == "-");
            let imported = crate::import(&it.options, watcher)?;
            let scenario = imported.toml.clone();
            reply(imported, no_chart).map(with(scenario))
        }
        Command::Schema | Command::Completions { .. } => {
            Err(Error::input("only the program has that command"))
        }
    }
}
