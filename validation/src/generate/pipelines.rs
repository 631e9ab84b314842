//! Puts stages before the control task, which then ends a pipeline.

use smsched_sim::{Distribution, LateJobs, Scenario, Step, Stream, Task, Time};

use super::{Draws, HIGH};

/// `scenario` has its period already. Each new stage does one of the control task's launches, or
/// only host work, so that the chain still fits two periods.
pub(super) fn lengthen(scenario: &mut Scenario, draws: &mut Draws) -> Option<()> {
    let mut control = scenario.tasks.pop()?;
    let (kernel, _) = smsched_sim::walk::written(&control.steps).find_map(|it| it.step.launch())?;
    let mut stage = |name: &str, after: &[&str], draws: &mut Draws| {
        let mut steps = vec![Step::Host(Distribution::Fixed(
            draws.micros(&[20, 100, 200]),
        ))];
        if draws.chance(0.7) {
            let mut stream: Stream = scenario.streams[HIGH].clone();
            stream.name = name.into();
            steps.push(Step::Launch {
                kernel,
                stream: scenario.add_stream(stream),
            });
        }
        let mut task = Task::new(name, steps);
        task.after = after.iter().map(|&it| it.into()).collect();
        task.late = draws.pick(&[
            LateJobs::Queue,
            LateJobs::Queue,
            LateJobs::Drop,
            LateJobs::Newest,
        ]);
        task
    };
    let mut stages = vec![stage("camera", &[], draws)];
    let branches = &["detector", "mapper"][..draws.pick(&[0, 1, 2])];
    stages.extend(branches.iter().map(|name| stage(name, &["camera"], draws)));
    let last = if branches.is_empty() {
        &["camera"]
    } else {
        branches
    };
    control.after = last.iter().map(|&it| it.into()).collect();
    stages[0].period = control.period.take();
    stages[0].jitter = std::mem::replace(&mut control.jitter, Time::ZERO);
    scenario.tasks.extend(stages);
    scenario.tasks.push(control);
    Some(())
}
