//! How much room a task's records can need. It is all set aside before the clock starts.

use smsched_sim::walk::{self, Written};
use smsched_sim::{
    Arrivals, Detail, Device, Distribution, Kernel, Scenario, Step, Task, Time, Work,
};

use super::Form;

/// Less than any call takes on average, with the waits that follow it.
const QUICKEST_CALL: Time = Time::from_nanos(500);
/// Less than any job takes that gives the GPU work and waits for it.
const QUICKEST_JOB: Time = Time::from_micros(3);

/// Upper bounds on what a task records.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Capacity {
    pub(crate) jobs: u64,
    /// The jobs whose operations are recorded.
    pub(crate) tallied_jobs: u64,
    /// The jobs whose blocks are recorded.
    pub(crate) block_jobs: u64,
    /// Calls that give a stream an operation.
    pub(crate) calls: u64,
    /// Words on the GPU, for launches outside graphs.
    pub(crate) words: u64,
}

impl Capacity {
    pub(crate) fn of(task: &Task, scenario: &Scenario, device: &Device, detail: &Detail) -> Self {
        let (mut calls, mut tally_words, mut block_words) = (0u64, 0u64, 0u64);
        let add =
            |sum: &mut u64, each: u64, times| *sum = sum.saturating_add(each.saturating_mul(times));
        for Written { step, times, .. } in walk::on_host(&task.steps) {
            add(&mut calls, step.operation().is_some().into(), times);
            if let Some(kernel) = launched(step, scenario) {
                add(&mut tally_words, Form::Tally.words(kernel.grid), times);
                add(&mut block_words, Form::Blocks.words(kernel.grid), times);
            }
        }
        let task = scenario.source_of(task);
        let own_calls = walk::on_host(&task.steps).filter(|it| it.step.operation().is_some());
        let shortest = least_time(&task.steps, scenario, device)
            .max(own_calls.map(|it| QUICKEST_CALL * it.times).sum())
            .max(QUICKEST_JOB);
        let jobs_before = |until: Time| jobs_before(task, until.min(scenario.duration), shortest);
        let tallied_jobs = jobs_before(detail.operations_until);
        let block_jobs = jobs_before(detail.blocks_until.min(detail.operations_until));
        let mut words = tally_words.saturating_mul(tallied_jobs);
        add(&mut words, block_words, block_jobs);
        let calls_in_time = detail
            .operations_until
            .picos()
            .div_ceil(QUICKEST_CALL.picos());
        Self {
            jobs: jobs_before(Time::MAX),
            tallied_jobs,
            block_jobs,
            calls: calls.saturating_mul(tallied_jobs).min(calls_in_time),
            words,
        }
    }
}

fn launched<'a>(step: &Step, scenario: &'a Scenario) -> Option<&'a Kernel> {
    Some(&scenario.kernels[step.launch()?.0])
}

fn jobs_before(task: &Task, until: Time, shortest_job: Time) -> u64 {
    let gap = task.period.unwrap_or(shortest_job).picos().max(1);
    let mut jobs = (until - task.offset).picos().div_ceil(gap);
    if task.arrivals == Arrivals::Poisson && jobs > 0 {
        // Eight deviations above the mean.
        jobs = jobs.saturating_add(8 * jobs.isqrt() + 16);
    }
    jobs.min(task.jobs.unwrap_or(u64::MAX))
}

/// A time that the longest kernel of these steps surely takes.
fn least_time(steps: &[Step], scenario: &Scenario, device: &Device) -> Time {
    let done = walk::written(steps).filter(|it| it.times > 0);
    let kernels = done.filter_map(|it| launched(it.step, scenario));
    kernels
        .map(|kernel| least_kernel_time(kernel, device))
        .max()
        .unwrap_or_default()
}

fn least_kernel_time(kernel: &Kernel, device: &Device) -> Time {
    match kernel.work {
        Work::BlockTime(Distribution::Fixed(time) | Distribution::Uniform { low: time, .. }) => {
            // Twice the profile's slots, in case the GPU is larger than the profile says.
            let slots = 2 * device.gpu.sms() * device.sm.blocks;
            time * u64::from(kernel.grid.div_ceil(slots.max(1)))
        }
        _ => Time::ZERO,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn capacity(period: Option<Time>, detail: Detail) -> Capacity {
        let mut scenario = Scenario::new("h100-sxm", Time::from_millis(100));
        let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(500)));
        let kernel = scenario.add_kernel(Kernel::new("bulk", 10, 32, work));
        let steps = vec![Step::Launch { kernel, stream: 0 }, Step::Sync(0)];
        let mut task = Task::new("task", vec![Step::Repeat { count: 3, steps }]);
        task.period = period;
        Capacity::of(
            &task,
            &scenario,
            &Device::built_in("h100-sxm").unwrap(),
            &detail,
        )
    }

    #[test]
    fn a_periodic_task_gets_room_for_the_jobs_that_are_recorded() {
        let detail = Detail::until(Time::from_millis(40), Time::from_millis(1));
        let room = capacity(Some(Time::from_millis(10)), detail);
        assert_eq!((room.jobs, room.tallied_jobs, room.block_jobs), (10, 4, 1));
        assert_eq!((room.calls, room.words), (12, 12 * 16 + 3 * 20));
    }

    #[test]
    fn back_to_back_jobs_are_bounded_by_their_longest_kernel() {
        let room = capacity(None, Detail::JOBS);
        assert_eq!((room.jobs, room.calls, room.words), (200, 0, 0));
    }
}
