//! Gives the control task a period that leaves no backlog, from a pessimistic estimate of one job.

use smsched_sim::{
    Arrivals, Device, Distribution, Kernel, Scenario, Step, SyncMode, Time, Work, walk,
};

use super::{HIGH, slots};

/// With the fewest jobs, this period gives the longest scenario: 0.7 s.
const LONGEST_PERIOD: Time = Time::from_micros(3500);
const USUAL_DURATION: Time = Time::from_millis(450);
const FEWEST_JOBS: u64 = 200;
const MOST_JOBS: u64 = 300;
/// The jobs and the longest period under time slicing.
const WITH_TURNS: (u64, Time) = (100, Time::from_millis(25));

// Round, generous figures of recent GPUs. The profile's own would change the scenarios of a seed
// at every calibration.
const CALL: Time = Time::from_micros(10);
const BLOCKING_WAKE_UP: Time = Time::from_micros(200);
const TURN: Time = Time::from_micros(2600);
const PINNED_BYTES_A_SECOND: f64 = 20e9;
const PAGEABLE_BYTES_A_SECOND: f64 = 5e9;
/// A read of 16 bytes a thread, on an SM whose other blocks leave it hardly an issue slot.
const STARVED_READ: Time = Time::from_micros(40);
/// Any other block of the contention mix, among the worst of neighbours.
const CONTENDING_BLOCK: Time = Time::from_micros(200);

/// `scenario` with its period, jitter and duration; none where it would take too long.
pub(super) fn fit(mut scenario: Scenario, device: &Device) -> Option<Scenario> {
    let job = longest_job(&scenario, device)?;
    let is_sliced = scenario.is_time_sliced();
    let control = scenario.tasks.last_mut()?;
    // Jitter brings two releases as close as 0.7 periods. Random arrivals need more room.
    let (room, jitter) = match control.arrivals {
        Arrivals::Poisson => (2.0, 0.0),
        _ => (1.4, 0.3),
    };
    let hundreds = (job.as_micros_f64() * room / 100.0).ceil() as u64 + 3;
    let period = Time::from_micros(100 * hundreds);
    control.period = Some(period);
    control.jitter = period.scaled(jitter);
    let jobs = (USUAL_DURATION.ratio(period) as u64).clamp(FEWEST_JOBS, MOST_JOBS);
    let (jobs, longest) = if is_sliced {
        WITH_TURNS
    } else {
        (jobs, LONGEST_PERIOD)
    };
    scenario.duration = period * jobs;
    (period <= longest).then_some(scenario)
}

fn longest_job(scenario: &Scenario, device: &Device) -> Option<Time> {
    let granted = device.grant(&scenario.partitions).ok()?;
    let sms = granted.first().copied().unwrap_or(device.gpu.sms());
    let bulk = &scenario.kernels[..scenario.tasks.len() - 1];
    let starves = granted.is_empty() && matches!(bulk[0].work, Work::FmaPerThread(_));
    let whole = |kernel: &Kernel| {
        let block = match kernel.work {
            Work::ReadPerBlock(bytes) if starves => {
                STARVED_READ * (bytes / u64::from(16 * kernel.block))
            }
            _ => longest_block(kernel),
        };
        block
            * kernel
                .grid
                .div_ceil(slots(kernel, sms, device).max(1))
                .into()
    };
    let at_default = scenario
        .steps()
        .filter(|it| granted.is_empty() && it.lacks_priority(device));
    let behind_bulk = bulk.iter().map(whole).sum::<Time>() * at_default.map(|it| it.times).sum();
    let wait = if !granted.is_empty() || scenario.is_time_sliced() {
        Time::ZERO
    } else if device.priority(scenario.streams[HIGH].priority) == 0 {
        bulk.iter().map(whole).sum()
    } else {
        bulk.iter().map(longest_block).max()?
    };
    // With too few hardware queues, a kernel may stand behind a whole bulk grid.
    let wait = match scenario.streams.len() > scenario.host.connections as usize {
        true => (bulk.iter().map(whole)).fold(wait.max(CONTENDING_BLOCK), Time::max),
        false => wait,
    };
    let wake_up = match scenario.host.sync {
        SyncMode::Blocking => BLOCKING_WAKE_UP,
        _ => CALL,
    };
    let others = scenario.processes().all.len() as u64 - 1;
    let wake_up = wake_up + TURN * (others * u64::from(scenario.is_time_sliced()));
    // The copy engine stays with a stream for all the pieces that it has queued.
    let pieces =
        walk::written(&scenario.tasks[0].steps).filter_map(|it| match (it.step, it.times) {
            (Step::Copy(copy), count @ 2..) => Some(copy.bytes * count),
            _ => None,
        });
    let pieces = Time::from_secs_f64(pieces.sum::<u64>() as f64 / PINNED_BYTES_A_SECOND);
    let time = |step: &Step| match step {
        Step::Launch { kernel, .. } => CALL + wait + whole(&scenario.kernels[*kernel]),
        Step::DependentLaunch { kernel, .. } => CALL + wait + whole(&scenario.kernels[*kernel]),
        Step::Copy(copy) => {
            let rate = if copy.pageable {
                PAGEABLE_BYTES_A_SECOND
            } else {
                PINNED_BYTES_A_SECOND
            };
            wake_up + wait + pieces + Time::from_secs_f64(copy.bytes as f64 / rate)
        }
        Step::Memset { .. } => CALL + wait,
        Step::Sync(_) => wake_up,
        Step::Host(time) => longest(time),
        _ => CALL,
    };
    let steps = walk::written(&scenario.tasks.last()?.steps);
    Some(wake_up + behind_bulk + steps.map(|it| time(it.step) * it.times).sum())
}

fn longest_block(kernel: &Kernel) -> Time {
    match &kernel.work {
        Work::BlockTime(time) => longest(time),
        _ => CONTENDING_BLOCK,
    }
}

fn longest(time: &Distribution) -> Time {
    match time {
        Distribution::Uniform { high, .. } => *high,
        Distribution::Normal { mean, deviation } | Distribution::LogNormal { mean, deviation } => {
            *mean + *deviation * 3
        }
        Distribution::Sampled(times) => times.iter().copied().max().unwrap_or_default(),
        _ => time.mean(),
    }
}
