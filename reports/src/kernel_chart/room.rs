//! How long a kernel's later blocks waited for room.

use std::collections::BTreeMap;

use smsched_sim::{Device, Run, Scenario, Time};

use super::steps::ORDINARY_GAP;

/// The share by which a kernel's waves may differ from its blocks' mean time.
const WAVES_IN_DOUBT: f64 = 0.2;

/// For each kernel of a job whose blocks are recorded, by its operation: how much later its last block
/// started than the kernel's own waves explain, while another task's kernel ran.
pub(super) fn cramped(
    (scenario, device): (&Scenario, &Device),
    run: &Run,
    (task, job): (usize, u64),
) -> BTreeMap<usize, Time> {
    let mut last_starts = BTreeMap::<usize, Time>::new();
    for block in &run.blocks {
        let last = last_starts.entry(block.operation).or_default();
        *last = block.start.max(*last);
    }
    let granted = device.grant(&scenario.partitions).unwrap_or_default();
    let processes = scenario.processes();
    let sms_of = |stream: usize| {
        let partition = scenario.streams[stream].partition;
        let share = processes.all[processes.of_stream[stream]].sm_share;
        (partition.and_then(|it| granted.get(it).copied()))
            .or(share.map(|it| device.sms_of_share(it)))
            .unwrap_or(device.gpu.sms())
    };
    let has_company = |from: Time, to: Time| {
        let others = (run.operations.iter()).filter(|it| it.task != task && it.kernel().is_some());
        (others.filter_map(|it| it.span)).any(|(start, end)| start < to && from < end)
    };
    let late = |(index, last_start): (usize, Time)| {
        let operation =
            (run.operations.get(index)).filter(|it| (it.task, it.job) == (task, job))?;
        let home = operation
            .graph
            .map_or(Some(operation), |it| run.operations.get(it))?;
        let kernel = &scenario.kernels[operation.kernel()?];
        let slots = kernel.blocks_per_sm(device) * sms_of(home.stream);
        let wave = operation.mean_block + device.dispatch.refill_gap;
        let own = wave * u64::from(kernel.grid.div_ceil(slots.max(1)) - 1);
        let (start, _) = operation.span?;
        let late = last_start - start - own;
        (late > ORDINARY_GAP + own.scaled(WAVES_IN_DOUBT) && has_company(start, last_start))
            .then_some((index, late))
    };
    last_starts.into_iter().filter_map(late).collect()
}

#[cfg(test)]
mod tests {
    use smsched_sim::{Detail, Options, simulate};

    use super::*;

    #[test]
    fn a_kernel_whose_later_blocks_lack_room_waits_but_one_of_many_waves_does_not() {
        let waited = |others: u32, own: u32, share: u32| {
            let scenario = Scenario::parse(&format!(
                "device = 'h100-sxm'\nduration = '1ms'\nstream = {{ a = {{}}, b = {{}} }}
                host.sharing = 'mps'
                process.own.sm_share = '{share}%'
                kernel.own = {{ grid = {own}, block = 1024, block_time = '200us' }}
                kernel.other = {{ grid = {others}, block = 1024, block_time = '150us' }}
                task.own = {{ jobs = 1, process = 'own', offset = '50us', steps = [{{ launch = 'own', stream = 'a' }}] }}
                task.other = {{ jobs = 1, steps = [{{ launch = 'other', stream = 'b' }}] }}"
            ));
            let (scenario, device) = (scenario.unwrap(), Device::built_in("h100-sxm").unwrap());
            let mut options = Options::default();
            options.detail = Detail::until(Time::MAX, Time::MAX);
            let run = simulate(&scenario, &device, &options).unwrap().run;
            let job = (scenario.task_named("own").unwrap(), 0);
            let cramped = cramped((&scenario, &device), &run, job);
            cramped.into_values().sum::<Time>().as_micros_f64()
        };
        assert!((80.0..120.0).contains(&waited(200, 200, 100)));
        assert_eq!([100, 30].map(|share| waited(1, 5000, share)), [0.0; 2]);
    }
}
