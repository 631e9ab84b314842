//! What the driver's calls and the waits for the GPU cost.

use smsched_sim::{AfterPause, Detail, Latencies, Quantiles, SyncMode, Time};

use super::lab::{Lab, call, end, latency, measured, median};
use crate::error::Result;

/// How long to sample each of [`AfterPause::PAUSES`], in milliseconds.
const SAMPLING: [u64; 5] = [300, 500, 800, 1_400, 2_000];

/// What a thread does between two blocking waits, so that the core which takes interrupts sleeps.
const REST: Time = Time::from_micros(400);
/// About how much longer than its kernel a pause is.
const AROUND_KERNEL: Time = Time::from_micros(10);

/// Each pause is sampled in this many rounds. The fastest and the slowest are left out, so that
/// a passing disturbance of the host doesn't become part of the profile.
const ROUNDS: usize = 5;

/// A second thread that keeps a stream busy, as bulk work does, in no rhythm that a pause could share.
const OTHER_THREAD: &str = r#"
[kernel.varying]
grid = 1
block = 32
block_time = { uniform = ["400us", "1600us"] }
[task.other]
steps = [{ launch = "varying", stream = "low", repeat = 2 }]
"#;

fn quantiles(times: impl IntoIterator<Item = Time>) -> Quantiles {
    let exact = Quantiles::of(&Latencies::from_iter(times));
    Quantiles::new(
        exact
            .values()
            .map(|time| Time::from_nanos(time.nanos().next_multiple_of(10))),
    )
}

/// What one thread's launches and waits took.
#[derive(Default)]
struct Sample {
    calls: Vec<Time>,
    wake_ups: Vec<Time>,
    /// The CPU time of each wait, on average.
    cpu: Time,
}

/// A thread launches a kernel and waits for it, again and again, so that each call follows a pause.
fn sample(
    lab: &mut Lab,
    sync: SyncMode,
    others: &str,
    pause: Time,
    duration: Time,
) -> Result<Sample> {
    let (rest, block) = match sync {
        // The first row is that of cores which stay awake, in waits that outlast going to sleep.
        SyncMode::Blocking if pause == AfterPause::PAUSES[0] => (Time::ZERO, pause),
        SyncMode::Blocking => (REST, pause - AROUND_KERNEL),
        _ => (Time::ZERO, pause - AROUND_KERNEL),
    };
    let sections = format!(
        "[kernel.pause]\ngrid = 1\nblock = 32\nblock_time = \"{}ns\"\n\
         [task.main]\nsteps = [{{ host = \"{}ns\" }}, {{ launch = \"pause\", stream = \"high\" }}]\n{others}",
        block.nanos(),
        rest.nanos(),
    );
    let mut scenario = lab.scenario(duration, &sections)?;
    scenario.host.sync = sync;
    let run = lab.run(&scenario, Detail::OPERATIONS)?;
    let own = || {
        run.operations
            .iter()
            .filter(|operation| operation.task == 0)
    };
    let cpu = run.cpu_time.first().copied().unwrap_or_default()
        - own().map(|launch| rest + call(launch)).sum();
    Ok(Sample {
        calls: own().map(call).collect(),
        wake_ups: own()
            .zip(&run.jobs)
            .map(|(launch, job)| job.end - end(launch))
            .collect(),
        cpu: Time::from_nanos(cpu.nanos() / own().count().max(1) as u64),
    })
}

/// The launch calls and the wake-ups after each pause, and the CPU time of the longest waits.
fn by_pause(
    lab: &mut Lab,
    sync: SyncMode,
    others: &str,
    effort: f64,
) -> Result<(AfterPause, AfterPause, Time)> {
    let mut samples: [Vec<Sample>; 5] = Default::default();
    for _ in 0..ROUNDS {
        for (index, pause) in AfterPause::PAUSES.into_iter().enumerate() {
            let duration = Time::from_millis(SAMPLING[index]).scaled(effort / ROUNDS as f64);
            samples[index].push(sample(lab, sync, others, pause, duration)?);
        }
    }
    let pooled = |times: fn(&Sample) -> &Vec<Time>| {
        AfterPause::new(samples.each_ref().map(|rounds| {
            let mut rounds: Vec<_> = rounds.iter().map(times).collect();
            rounds.sort_by_cached_key(|round| median(round.iter().copied()));
            quantiles(rounds[1..ROUNDS - 1].iter().copied().flatten().copied())
        }))
    };
    let cpu = median(samples[4].iter().map(|sample| sample.cpu));
    Ok((
        pooled(|sample| &sample.calls),
        pooled(|sample| &sample.wake_ups),
        cpu,
    ))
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
    let (_, wake_up, cpu) = by_pause(lab, SyncMode::Blocking, OTHER_THREAD, 0.6)?;
    measured!(lab, host.blocking_wake_up = wake_up);
    measured!(lab, host.blocking_cpu = cpu);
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

/// Two threads launch without a pause, one into the legacy default stream, and so take turns.
pub(super) fn default_stream(lab: &mut Lab) -> Result {
    let mut mean_call = |kind: &str| -> Result<Time> {
        let thread = |name| {
            format!(
                "[task.{name}]\nsteps = [{{ launch = \"empty\", stream = \"{name}\", repeat = 200 }}]\n"
            )
        };
        let sections = format!(
            "[stream.other]\nkind = \"{kind}\"\n{}{}",
            thread("other"),
            thread("high")
        );
        let scenario = lab.scenario(Time::from_millis(60), &sections)?;
        let run = lab.run(&scenario, Detail::OPERATIONS)?;
        Ok(Latencies::from_iter(run.operations.iter().map(call)).mean())
    };
    let (in_turn, together) = (mean_call("default")?, mean_call("non-blocking")?);
    let own = together - lab.device.host.lock_wait[0];
    measured!(
        lab,
        host.lock_handover = Time::from_nanos((in_turn.scaled(0.5) - own).nanos())
    );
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
