//! What the driver's calls and the waits for the GPU cost.

use smsched_sim::{AfterPause, Detail, Latencies, Quantiles, Run, SyncMode, Time};

use super::lab::{Lab, call, end, latency, measured, median};
use crate::error::Result;

/// How long to sample each of [`AfterPause::PAUSES`], in milliseconds.
const SAMPLING: [u64; 5] = [400, 500, 700, 1_000, 1_500];

/// What a thread does between two blocking waits.
const REST: Time = Time::from_micros(400);

/// A second thread that keeps a stream busy, as bulk work does.
const OTHER_THREAD: &str = r#"
[task.other]
steps = [{ launch = "long", stream = "low", repeat = 2 }]
"#;

fn quantiles(times: impl IntoIterator<Item = Time>) -> Quantiles {
    let exact = Quantiles::of(&Latencies::from_iter(times));
    Quantiles::new(
        exact
            .values()
            .map(|time| Time::from_nanos(time.nanos().next_multiple_of(10))),
    )
}

/// A thread launches a kernel and waits for it, again and again, so that each call follows a pause.
/// Gives the launch calls, the wake-ups, and the run with the longest pause.
fn by_pause(
    lab: &mut Lab,
    sync: SyncMode,
    others: &str,
    effort: f64,
) -> Result<(AfterPause, AfterPause, Run)> {
    let (mut launches, mut wake_ups, mut last) =
        ([Quantiles::default(); 5], [Quantiles::default(); 5], None);
    for (index, pause) in AfterPause::PAUSES.into_iter().enumerate() {
        // A sleeping thread wakes sooner where the last interrupt has only just come, as it never
        // has in a periodic task.
        let rest = if sync == SyncMode::Blocking {
            format!(r#"{{ host = "{}ns" }}, "#, REST.nanos())
        } else {
            String::new()
        };
        let sections = format!(
            "[kernel.pause]\ngrid = 1\nblock = 32\nblock_time = \"{}ns\"\n\
             [task.main]\nsteps = [{rest}{{ launch = \"pause\", stream = \"high\" }}]\n{others}",
            (pause - Time::from_micros(10)).nanos()
        );
        let mut scenario =
            lab.scenario(Time::from_millis(SAMPLING[index]).scaled(effort), &sections)?;
        scenario.host.sync = sync;
        let run = lab.run(&scenario, Detail::OPERATIONS)?;
        let own = || {
            run.operations
                .iter()
                .filter(|operation| operation.task == 0)
        };
        launches[index] = quantiles(own().map(call));
        wake_ups[index] = quantiles(
            own()
                .zip(&run.jobs)
                .map(|(launch, job)| job.end - end(launch)),
        );
        last = Some(run);
    }
    let last = last.unwrap_or_else(|| Run::new(smsched_sim::Origin::Unknown));
    Ok((AfterPause::new(launches), AfterPause::new(wake_ups), last))
}

pub(super) fn alone(lab: &mut Lab) -> Result {
    let (launch, wake_up, _) = by_pause(lab, SyncMode::Spin, "", 0.6)?;
    measured!(lab, host.launch = launch);
    measured!(lab, host.spin_wake_up = wake_up);
    Ok(())
}

pub(super) fn beside_threads(lab: &mut Lab) -> Result {
    let (launch, wake_up, _) = by_pause(lab, SyncMode::Spin, OTHER_THREAD, 1.0)?;
    measured!(lab, host.launch_beside_threads = launch);
    measured!(lab, host.spin_wake_up_beside_threads = wake_up);
    Ok(())
}

pub(super) fn other_waits(lab: &mut Lab) -> Result {
    let (_, wake_up, _) = by_pause(lab, SyncMode::Yield, OTHER_THREAD, 0.3)?;
    measured!(lab, host.yield_wake_up = wake_up);
    let (_, wake_up, run) = by_pause(lab, SyncMode::Blocking, OTHER_THREAD, 0.6)?;
    measured!(lab, host.blocking_wake_up = wake_up);
    if let Some(&cpu) = run.cpu_time.first() {
        let own = || {
            run.operations
                .iter()
                .filter(|operation| operation.task == 0)
        };
        let in_waits = cpu - own().map(|launch| REST + call(launch)).sum();
        measured!(
            lab,
            host.blocking_cpu = Time::from_nanos(in_waits.nanos() / own().count().max(1) as u64)
        );
    }
    Ok(())
}

/// Two to six threads launch without a pause.
pub(super) fn lock(lab: &mut Lab) -> Result {
    let percents = (0..1_000).map(|step| (f64::from(step) + 0.5) / 10.0);
    let unlocked = percents.map(|percent| {
        lab.device
            .host
            .launch_beside_threads
            .at(Time::ZERO, percent)
    });
    let unlocked = Latencies::from_iter(unlocked).mean();
    let mut waits = Vec::new();
    for threads in 2..=6 {
        let thread = |n| {
            format!(
                "[stream.s{n}]\n[task.t{n}]\nsteps = [{{ launch = \"empty\", stream = \"s{n}\", repeat = 40 }}]\n"
            )
        };
        let scenario = lab.scenario(
            Time::from_millis(60),
            &(0..threads).map(thread).collect::<String>(),
        )?;
        let run = lab.run(&scenario, Detail::OPERATIONS)?;
        waits.push(Time::from_nanos(
            (Latencies::from_iter(run.operations.iter().map(call)).mean() - unlocked).nanos(),
        ));
    }
    measured!(lab, host.lock_wait = waits);
    Ok(())
}

/// The calls other than a launch.
pub(super) fn calls(lab: &mut Lab) -> Result {
    let mut time_of = |step: &str| -> Result<Time> {
        let run = lab.jobs(100, &format!("{{ repeat = 4, steps = [{step}] }}"), "")?;
        Ok(median(
            run.operations
                .iter()
                .filter(|operation| operation.graph.is_none())
                .map(call),
        ))
    };
    let graph = |nodes: u32| {
        format!(
            r#"{{ graph = [{{ launch = "empty", stream = "high", repeat = {nodes} }}], stream = "high" }}"#
        )
    };
    let copy = time_of(r#"{ copy = "4KiB", direction = "to_device", stream = "high" }"#)?;
    let event = time_of(r#"{ record = "e", stream = "high" }, { wait = "e", stream = "low" }"#)?;
    let (small, large) = (time_of(&graph(2))?, time_of(&graph(102))?);
    measured!(lab, host.copy_call = copy);
    measured!(lab, host.event_call = event);
    measured!(lab, host.graph_call = small);
    measured!(lab, host.graph_node = (large - small).scaled(0.01));

    let launch = r#"{ launch = "empty", stream = "high" }, { sync = "high" }"#;
    let once = latency(&lab.jobs(200, launch, "")?);
    let again = latency(&lab.jobs(
        200,
        &format!(r#"{launch}, {{ sync = "high", repeat = 20 }}"#),
        "",
    )?);
    measured!(
        lab,
        host.idle_sync = Time::from_nanos((again - once).nanos() / 20)
    );
    Ok(())
}

pub(super) fn lateness(lab: &mut Lab) -> Result {
    let task = "[task.main]\nperiod = \"20us\"\nlate = \"drop\"\nsteps = [{ host = \"1us\" }]\n";
    let scenario = lab.scenario(Time::from_millis(400), &format!("{task}{OTHER_THREAD}"))?;
    let run = lab.run(&scenario, Detail::JOBS)?;
    // A stall makes every release during it late. Those that it dropped would have begun at its end.
    let jobs: Vec<_> = run.jobs.iter().filter(|job| job.task == 0).collect();
    let lateness = jobs.iter().scan(Time::ZERO, |free, job| {
        let begin = job.begin.max(*free);
        *free = job.end.max(*free);
        Some(begin - job.release)
    });
    measured!(lab, host.lateness = quantiles(lateness));
    Ok(())
}
