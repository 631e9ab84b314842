//! The library, as a Rust program calls it.

use std::sync::Mutex;

use smsched::sim::Time;
use smsched::tune::{Adjustment, Remedy};
use smsched::{
    Activity, Answer, Error, ImportOptions, Input, MeasureOptions, PredictOptions, Result,
    SweepOptions, TuneOptions, ValidateOptions, Watcher, import, measure, predict, sweep, tune,
    validate,
};

use crate::support::{Sandbox, assert_has, one_task};

fn predicting(input: Input) -> PredictOptions {
    let mut options = PredictOptions::default();
    options.input = input;
    options
}

fn tuning(example: &str, remedy: Remedy) -> TuneOptions {
    let mut options = TuneOptions::default();
    (options.input, options.only) = (Input::example(example), vec![remedy]);
    options
}

fn sweeping() -> SweepOptions {
    let mut options = SweepOptions::default();
    (options.input, options.vary) = (Input::example("overrun"), "chunks".into());
    options
}

#[test]
fn default_options_give_the_programs_text_and_json() {
    let answer = predict(&predicting(Input::example("carve-out")), &()).unwrap();
    let (sandbox, command) = (Sandbox::new(), "predict --example carve-out");
    assert_eq!(format!("{answer}\n"), sandbox.text(command));
    let json = serde_json::to_string_pretty(&answer).unwrap() + "\n";
    assert_eq!(json, sandbox.text(&format!("{command} --json")));
    assert!(smsched::reports::is_chart(&answer.chart().unwrap()));
}

#[test]
fn a_missed_deadline_is_an_answer_whose_outcome_fails_under_check() {
    let mut options = predicting(Input::toml(one_task("period = '2ms'\ndeadline = '500us'")));
    let answer = predict(&options, &()).unwrap();
    assert!(!answer.verdict.is_met() && answer.outcome().is_ok());
    assert_eq!(answer.task("t").unwrap().deadline_misses, 50);
    options.check = true;
    let outcome = predict(&options, &()).unwrap().outcome();
    assert_eq!(outcome.unwrap_err().exit_code(), 1);
}

#[test]
fn options_that_the_command_line_would_refuse_are_refused() {
    let refusal = |edit: fn(&mut PredictOptions)| {
        let mut options = predicting(Input::example("overrun"));
        edit(&mut options);
        predict(&options, &()).unwrap_err().to_string()
    };
    assert_has(&refusal(|it| it.input.example = None), "in one way");
    assert_has(
        &refusal(|it| it.input.scenario = Some("a".into())),
        "in one way",
    );
    assert_has(
        &refusal(|it| it.goal.percentile = Some(0.99)),
        "`percentile`",
    );
    assert_has(&refusal(|it| it.goal.margin = Some(f64::NAN)), "`margin`");

    let mut options = tuning("overrun", Remedy::Chunks);
    options.max_loss = Some(5.0);
    assert_has(&tune(&options, &()).unwrap_err().to_string(), "`max_loss`");
    assert_has(
        &sweep(&sweeping(), &()).unwrap_err().to_string(),
        "`values`",
    );
    let mut options = MeasureOptions::default();
    options.runs = Some(0);
    assert_has(&measure(&options, &()).unwrap_err().to_string(), "`runs`");
}

#[test]
fn an_options_changes_are_those_of_its_scenario() {
    let answer = tune(&tuning("wrong-priority", Remedy::Priority), &()).unwrap();
    let best = answer.options().next().unwrap();
    let [Adjustment::Priority { streams, .. }] = &best.changes[..] else {
        panic!("{:?}", best.changes);
    };
    let (name, level) = &streams[0];
    let stream = best.scenario.streams.iter().find(|it| it.name == *name);
    assert_eq!(
        answer.input.device.priority(stream.unwrap().priority),
        *level
    );
    assert!(*level < 0 && answer.tuning.untuned.changes.is_empty());

    let mut options = tuning("overrun", Remedy::Chunks);
    options.input.overrides.duration = Some(Time::from_millis(60));
    let advice = &tune(&options, &()).unwrap().tuning.options[0];
    let [Adjustment::Chunks { kernel, size, .. }] = &advice.changes[..] else {
        panic!("{:?}", advice.changes);
    };
    let chunked = advice.scenario.kernels.iter().find(|it| it.name == *kernel);
    assert_eq!(chunked.unwrap().grid, *size);
}

#[test]
fn an_import_needs_no_file_to_be_predicted() {
    let mut options = ImportOptions::default();
    options.urgent = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../traces/pytorch/mlp-eager.json.gz"
    )
    .into();
    options.settings.period = Some(Time::from_millis(10));
    options.settings.duration = Some(Time::from_millis(30));
    let imported = import(&options, &()).unwrap();
    let answer = predict(&predicting(Input::toml(imported.toml)), &()).unwrap();
    assert_eq!(answer.task("urgent").unwrap().jobs, 3);
}

/// Stops the work at the first word of progress.
#[derive(Default)]
struct Impatient {
    heard: Mutex<Vec<&'static str>>,
    last_share: Mutex<Option<f64>>,
}

impl Watcher for Impatient {
    fn begin(&self, activity: Activity) {
        self.heard.lock().unwrap().push(activity.label);
    }

    fn advance(&self, share: f64) {
        *self.last_share.lock().unwrap() = Some(share);
    }

    fn end(&self) {
        self.heard.lock().unwrap().push("end");
    }

    fn proceed(&self) -> Result {
        match *self.last_share.lock().unwrap() {
            Some(_) => Err(Error::Interrupted),
            None => Ok(()),
        }
    }
}

#[test]
fn a_watcher_stops_the_work_and_nothing_is_written() {
    let stopped = |activity: &str, command: &dyn Fn(&Impatient) -> Option<Error>| {
        let watcher = Impatient::default();
        assert!(
            matches!(command(&watcher), Some(Error::Interrupted)),
            "{activity}"
        );
        assert_eq!(*watcher.heard.lock().unwrap(), [activity, "end"]);
        assert!(watcher.last_share.lock().unwrap().unwrap() <= 0.5);
    };
    let sandbox = Sandbox::new();
    let mut options = predicting(Input::example("overrun"));
    options.out = Some(sandbox.path("out"));
    options.input.overrides.duration = Some(Time::from_millis(60_000));
    stopped("simulating", &|watcher| predict(&options, watcher).err());
    assert!(sandbox.list("out").is_empty());

    let mut options = sweeping();
    options.values = vec!["528".parse().unwrap()];
    stopped("simulating", &|watcher| sweep(&options, watcher).err());
    stopped("validating", &|watcher| {
        validate(&ValidateOptions::default(), watcher).err()
    });
}
