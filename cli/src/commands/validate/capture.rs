//! A scenario against the frames of the real program.

use smsched_reports::{ScenarioReport, SuiteReport, latency_chart_with};
use smsched_sim::{Ranges, Step, Task, simulate, walk};
use smsched_traces::{Diagnosis, Selection, Trace};
use smsched_validation::{Comparison, Recording};

use super::{ValidateOptions, Validated, files, origin};
use crate::commands::seeded;
use crate::files::{Existing, Folder};
use crate::table::short_name;
use crate::trace_files::{label, read};
use crate::{Error, Input, Result, Watcher, summary};

const STEM: &str = "capture";

pub(super) fn validate(
    options: &ValidateOptions,
    job: &str,
    watcher: &dyn Watcher,
) -> Result<Validated> {
    let [scenario, path] = &options.paths[..] else {
        return Err(Error::input(
            "with `--job`, give a scenario and then one trace of the program",
        ));
    };
    let mut input = Input::file(scenario);
    input.overrides.device.clone_from(&options.device);
    let input = input.load(watcher)?;
    let (scenario, device) = (&input.scenario, &input.device);
    let task = match &options.task {
        Some(name) => input.task(name)?,
        None => scenario
            .task_named(job)
            .unwrap_or(summary::by_urgency(scenario)[0]),
    };
    let folder = Folder::claimed(&options.out, Existing::Refuse, &[])?;
    let trace = read(path, Trace::read, watcher)?;
    let frames = trace.inspect_frames(job, &Selection::default());
    let frames = frames.map_err(|it| Error::in_file(path, it))?;

    let model = seeded(options.seed);
    let prediction = simulate(scenario, device, &model).map_err(|it| input.failure(&it))?;
    let ranges =
        Ranges::new(scenario, device, &model, &prediction).map_err(|it| input.failure(&it))?;
    let recording = Recording::new(&input.name, scenario.clone(), vec![frames.as_run(task)]);
    let mut report = ScenarioReport::new(Comparison::new(&recording, &prediction.run));
    report.has_launches = false;
    report
        .warnings
        .extend(origin::of_another_gpu(&recording.runs[0], device));
    (report.warnings).extend(of_another_program(&frames.typical, &scenario.tasks[task]));
    let (Some(median), false) = (ranges.of(task, 50.0), report.comparison.figures.is_empty())
    else {
        return Err(Error::input("the scenario runs no job of that task"));
    };
    let measured = recording.latencies(task).percentile(50.0);
    let source = format!(
        "{} frames of {}, against task `{}` on {}. Their p50 is {measured}, and the predicted range {}. Tracing lengthens the host's part of a frame.",
        recording.runs[0].jobs.len(),
        short_name(&label(path)),
        short_name(&scenario.tasks[task].name),
        short_name(&device.name),
        summary::range_text(median),
    );
    if let Some(folder) = &folder {
        files::claim(folder, &[STEM.into()])?;
        let (file, runs) = (
            format!("{STEM}.latency.png"),
            [&prediction.run, &recording.runs[0]],
        );
        folder.write(&file, latency_chart_with(scenario, task, &runs, &ranges))?;
        report.charts.push(("latency".into(), file));
    }
    let mut suite = SuiteReport::new(label(path), source, vec![report]);
    options.tolerances.apply(&mut suite.accuracy);
    let suites = vec![suite];
    if let Some(folder) = &folder {
        files::commit(folder, &suites, &[STEM.into()])?;
    }
    Ok(Validated::of(suites, options))
}

fn of_another_program(frame: &Diagnosis, task: &Task) -> Option<String> {
    let count = |is: fn(&Step) -> bool| {
        let steps = walk::written(&task.steps).filter(|it| is(it.step));
        steps.fold(0_u64, |sum, it| sum.saturating_add(it.times))
    };
    let launches = count(|it| it.launch().is_some());
    // A trace shows some copies and memsets as kernels.
    let moves = count(|it| matches!(it, Step::Copy(_) | Step::Memset { .. }));
    let fits = (launches..=launches.saturating_add(moves)).contains(&(frame.kernels as u64));
    (!fits).then(|| format!(
        "a typical frame launches {} kernels and task `{}` {launches}, so they may not be the same work",
        frame.kernels,
        short_name(&task.name),
    ))
}
