//! Takes the profiler's share out of the urgent job, given its real time alone.
//!
//! A profiler slows the host between launches, and moves each kernel's time by a fraction of a
//! microsecond. Where the host sets the job's time its gaps are scaled, and else its kernels shifted.

use smsched_sim::{Device, Distribution, Options, Scenario, Step, Time, Work, simulate, walk};

use crate::kernel::round_demands;

const JOBS: u64 = 15;
/// The most by which gaps are scaled, and by which a kernel's time is shifted either way.
const LARGEST_FACTOR: f64 = 4.0;
const LARGEST_SHIFT_US: f64 = 0.8;
const HALVINGS: u32 = 9;
/// The host sets the time of a job that would be this much shorter without its gaps.
const HOST_BOUND: f64 = 0.1;
/// A time that is further off than this share cannot be the profiler's doing.
const NOTABLE_ERROR: f64 = 0.15;

/// Changes the first task, whose kernels are the first `kernels`, so that its median job alone takes
/// `wanted`. Gives a warning where the profiler cannot explain the difference.
pub(super) fn fit(
    scenario: &mut Scenario,
    kernels: usize,
    device: &Device,
    wanted: Time,
) -> Option<String> {
    let mut alone = scenario.clone();
    alone.tasks.truncate(1);
    alone.kernels.truncate(kernels);
    let task = &mut alone.tasks[0];
    let period = task.period?.max(wanted * 4);
    (task.period, task.jobs, alone.duration) = (Some(period), Some(JOBS), period * JOBS);
    let latency = |change: Change, value: f64| {
        let mut changed = alone.clone();
        change(&mut changed, kernels, value);
        let run = simulate(&changed, device, &Options::default()).ok()?.run;
        Some(run.summary(&changed, 0).latency.percentile(50.0))
    };
    let without_gaps = latency(scale_gaps, 0.0)?.scaled(1.0 + HOST_BOUND);
    let is_host_bound =
        without_gaps < wanted && without_gaps < latency(scale_gaps, LARGEST_FACTOR)?;
    let (change, mut low, mut high): (Change, _, _) = match is_host_bound {
        true => (scale_gaps, 0.0, LARGEST_FACTOR),
        false if latency(scale_gaps, 1.0)? > without_gaps => (scale_gaps, 0.0, 1.0),
        false => (shift_kernels, -LARGEST_SHIFT_US, LARGEST_SHIFT_US),
    };
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        *(if latency(change, middle)? < wanted {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    let reached = latency(change, high)?;
    change(scenario, kernels, high);
    ((reached.ratio(wanted) - 1.0).abs() > NOTABLE_ERROR).then(|| {
        format!(
            "the urgent job takes {reached} alone in the model, and no profiler's share makes that the {wanted} of `--time-alone`; check that both are of one job, from its first launch to the return of its wait"
        )
    })
}

type Change = fn(&mut Scenario, usize, f64);

fn scale_gaps(scenario: &mut Scenario, _: usize, factor: f64) {
    walk::edit(&mut scenario.tasks[0].steps, &mut |step| {
        if let Step::Host(times) = step {
            *times = match times.stretched(factor, Time::ZERO) {
                Distribution::Fixed(time) => Distribution::Fixed(rounded(time)),
                drawn => drawn,
            };
        }
    });
}

fn shift_kernels(scenario: &mut Scenario, kernels: usize, micros: f64) {
    for kernel in &mut scenario.kernels[..kernels] {
        if let Work::Profiled(work) = &mut kernel.work {
            let before = work.time_alone.as_micros_f64();
            let after = (before + micros).max(before / 2.0);
            work.time_alone = rounded(Time::from_secs_f64(after / 1e6)).max(Time::from_nanos(10));
            // Its arithmetic and its bytes stay.
            for share in [&mut work.compute, &mut work.memory] {
                *share = (*share * before / after).min(1.0);
            }
        }
        round_demands(kernel);
    }
}

fn rounded(time: Time) -> Time {
    Time::from_nanos(time.nanos() / 10 * 10)
}
