//! Doubts about a prediction that the run itself raises.

use crate::wording::{listed, quoted};
use crate::{
    Arrivals, Goal, Host, Job, LateJobs, Part, Prediction, Resource, Scenario, Task,
    TaskExplanation, TileSchedule, Time, Warning, WarningKind, Work, walk,
};

/// A cost is worth a warning from this share of a job on.
const NOTABLE_SHARE: f64 = 0.05;
/// A tail rests on one stretch of queueing where that has so many jobs, and this share of them all.
const LONG_QUEUE: usize = 30;
const UNSETTLED_SHARE: f64 = 0.05;

pub(crate) fn about(scenario: &Scenario, prediction: &Prediction) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let released = prediction.run.jobs_by_task(scenario);
    for (index, task) in scenario.tasks.iter().enumerate() {
        let jobs = || released[index].iter().filter(|job| !job.dropped);
        warnings.extend(few_jobs(task, jobs().count(), released[index].len()));
        let backlog = backlog(scenario, task, &released[index]);
        warnings.extend(backlog.or_else(|| unsettled_queue(scenario, task, &released[index])));
        warnings.extend(second_wave(scenario, task, &prediction.tasks[index]));
    }
    warnings.extend(driver_lock(scenario, prediction));
    warnings.extend(shared_queues(scenario, prediction));
    warnings
}

/// About the lower of the two tail percentiles that are always shown and lack jobs.
fn few_jobs(task: &Task, jobs: usize, released: usize) -> Option<Warning> {
    if task.is_background() {
        return None;
    }
    let short_of = |percentile| Goal::at(percentile).few_of(task, jobs, released);
    short_of(99.0).or_else(|| short_of(99.9))
}

/// The mean time of a task's jobs and its period, where they queue and it cannot keep up.
pub(crate) fn overload(scenario: &Scenario, task: &Task, jobs: &[&Job]) -> Option<(Time, Time)> {
    let period = (scenario.period_of(task)).filter(|_| task.late == LateJobs::Queue)?;
    let ran = || jobs.iter().filter(|job| !job.dropped);
    // Those that begin after the releases have ended soon have the GPU to themselves.
    let amid = ran().filter(|job| job.begin < scenario.duration).count();
    let times = || ran().take(amid.max(2)).map(|job| job.end - job.begin);
    // One long job leaves a backlog that shrinks again.
    let others = times().sum::<Time>() - times().max()?;
    let mean_job = others.scaled(1.0 / (amid.max(2) - 1) as f64);
    (mean_job >= period).then_some((mean_job, period))
}

fn backlog(scenario: &Scenario, task: &Task, jobs: &[&Job]) -> Option<Warning> {
    let (mean_job, period) = overload(scenario, task, jobs)?;
    Some(Warning::new(
        WarningKind::Backlog,
        format!(
            "task {}: a job takes {mean_job} on average and one is released every {period}, so the backlog grows without bound, and the latency with the duration; shorten the job, or set `late = \"drop\"`",
            quoted(&task.name)
        ),
    ))
}

fn unsettled_queue(scenario: &Scenario, task: &Task, jobs: &[&Job]) -> Option<Warning> {
    let source = scenario.source_of(task);
    let queues = task.late == LateJobs::Queue && source.arrivals == Arrivals::Poisson;
    if !queues || source.jobs.is_some() {
        return None;
    }
    let in_a_row = jobs.chunk_by(|before, job| job.release < before.end);
    let longest = in_a_row.map(<[_]>::len).max()?;
    let is_long = longest >= LONG_QUEUE && longest as f64 > UNSETTLED_SHARE * jobs.len() as f64;
    is_long.then(|| Warning::new(
        WarningKind::UnsettledQueue,
        format!(
            "task {}: its queue did not empty for {longest} of its {} jobs, so a longer run may have a far longer tail; raise `duration`",
            quoted(&task.name),
            jobs.len()
        ),
    ))
}

fn second_wave(scenario: &Scenario, task: &Task, why: &TaskExplanation) -> Option<Warning> {
    let cause = why.typical.causes.first()?;
    let other = &scenario.kernels[cause.obstacle.kernel?];
    // A cause does not say which kernel waited, so each of the task's has to fit the case.
    let kernels =
        Vec::from_iter(walk::written(&task.steps).filter_map(|it| Some(it.step.launch()?.0)));
    let displaced = |&kernel: &usize| {
        let kernel = &scenario.kernels[kernel];
        let shares_out =
            matches!(kernel.work, Work::Profiled(it) if it.tile_schedule == TileSchedule::Dynamic);
        kernel.persistent && !shares_out && kernel.grid > other.grid
    };
    let notable = cause.time > why.typical.latency().scaled(NOTABLE_SHARE);
    if cause.part != Part::WaitingForRoom || !notable || !kernels.iter().all(displaced) {
        return None;
    }
    Some(Warning::new(
        WarningKind::SecondWave,
        format!(
            "kernel {} is persistent, and the blocks that {} displaces run as a second wave, which takes as long as the first; a grid that leaves out the SMs of those {} blocks does the same work in one wave",
            quoted(&scenario.kernels[*kernels.first()?].name),
            quoted(&other.name),
            other.grid
        ),
    ))
}

fn driver_lock(scenario: &Scenario, prediction: &Prediction) -> Option<Warning> {
    let total =
        |part: fn(&TaskExplanation) -> Time| prediction.tasks.iter().map(part).sum::<Time>();
    let (lock, calls) = (total(|task| task.lock_time), total(|task| task.call_time));
    let launch_bound =
        |task: &TaskExplanation| task.typical.part(Part::Launch) * 4 > task.typical.latency();
    // The default stream's hold on the lock has other cures, and is named as a cause.
    let mut causes = prediction.tasks.iter().flat_map(|task| &task.worst.causes);
    let by_default_stream = causes.any(|it| it.resource == Some(Resource::DefaultStreamLock));
    if lock * 4 <= calls || by_default_stream || !prediction.tasks.iter().any(launch_bound) {
        return None;
    }
    let count = prediction.tasks.iter().map(|task| task.calls).sum::<u64>() as f64;
    let (each, without) = (
        calls.scaled(1.0 / count),
        (calls - lock).scaled(1.0 / count),
    );
    Some(Warning::new(
        WarningKind::DriverLock,
        format!(
            "a launch call takes {each}, and {:.0}% of that is spent on the driver's lock between the {} threads, not on the GPU; from one submitting thread it would take at most {without}, and a graph would need only one call for a job",
            100.0 * lock.ratio(calls),
            scenario.tasks.len()
        ),
    ))
}

fn shared_queues(scenario: &Scenario, prediction: &Prediction) -> Option<Warning> {
    let notable = |task: &TaskExplanation| {
        task.worst.part(Part::HardwareQueue) > task.worst.latency().scaled(NOTABLE_SHARE)
    };
    if !prediction.tasks.iter().any(notable) {
        return None;
    }
    let sharing = prediction.shared_queues.iter().take(8).map(|queue| {
        listed(
            &queue
                .streams
                .iter()
                .map(|&stream| scenario.streams[stream].name.as_str())
                .collect::<Vec<_>>(),
        )
    });
    let (streams, most) = (scenario.streams.len(), Host::MOST_CONNECTIONS);
    let advice = match streams <= most as usize {
        true => format!(
            "set CUDA_DEVICE_MAX_CONNECTIONS={streams} (`connections` under `[host]`) to give each its own"
        ),
        false => format!(
            "set CUDA_DEVICE_MAX_CONNECTIONS={most} (`connections` under `[host]`), and use no more streams than that"
        ),
    };
    Some(Warning::new(
        WarningKind::SharedQueue,
        format!(
            "streams that share a hardware queue hold each other up, whatever their priority: {}; {advice}",
            sharing.collect::<Vec<_>>().join("; ")
        ),
    ))
}
