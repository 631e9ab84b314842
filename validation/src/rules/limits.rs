//! No SM holds more than it has. The sums are written apart from the model's occupancy, so that
//! one mistake cannot hide in both.

use std::collections::{BTreeMap, BTreeSet};

use smsched_sim::{Kernel, SmLimits, Time};

use super::holdups::Holdups;
use super::{Subject, instant};

const WARP: u32 = 32;
const RESOURCES: [&str; 4] = ["blocks", "warps", "registers", "bytes of shared memory"];

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    let sms: BTreeSet<u32> = subject.run.blocks.iter().map(|block| block.sm).collect();
    let limit = subject.device.gpu.sms();
    if sms.len() > limit as usize {
        return Err(format!("blocks ran on {} SMs, of {limit}", sms.len()));
    }
    check_resident_kernels(subject)?;
    let noted_late = Holdups::of(subject).noted_late;
    let mut stays: BTreeMap<_, Vec<(Time, Time, usize)>> = BTreeMap::new();
    for block in &subject.run.blocks {
        let op = &subject.run.operations[block.operation];
        if let Some(kernel) = op.kernel() {
            stays
                .entry((subject.group_of(op), block.sm))
                .or_default()
                .push((block.start, block.end - noted_late, kernel));
        }
    }
    (stays.into_iter()).try_for_each(|((_, sm), stays)| check_sm(subject, sm, stays))
}

/// Arrivals as +1 and departures as -1, in order of time. Each stay is shortened by `clock`.
fn changes<T: Ord + Copy>(
    stays: impl IntoIterator<Item = (Time, Time, T)>,
    clock: Time,
) -> Vec<(Time, i64, T)> {
    let mut changes: Vec<_> = (stays.into_iter())
        .filter(|&(start, end, _)| start < end - clock)
        .flat_map(|(start, end, what)| [(start, 1, what), (end - clock, -1, what)])
        .collect();
    changes.sort_unstable();
    changes
}

fn check_resident_kernels(subject: &Subject) -> Result<(), String> {
    let kernels = subject
        .run
        .operations
        .iter()
        .filter(|op| op.kernel().is_some());
    let stays = kernels.filter_map(|op| {
        op.span
            .map(|(start, end)| (start, end, subject.group_of(op)))
    });
    let (mut of_groups, limit) = (BTreeMap::new(), subject.device.gpu.resident_kernels);
    for (time, change, group) in changes(stays, subject.clock) {
        let resident: &mut i64 = of_groups.entry(group).or_default();
        *resident += change;
        if *resident > limit.into() {
            let at = instant(time);
            return Err(format!(
                "{resident} kernels are resident at {at}, of at most {limit}"
            ));
        }
    }
    Ok(())
}

fn check_sm(subject: &Subject, sm: u32, stays: Vec<(Time, Time, usize)>) -> Result<(), String> {
    let (limits, kernels) = (&subject.device.sm, &subject.scenario.kernels);
    let largest_carveout = limits.carveouts.last().copied().unwrap_or(0);
    let has = [
        limits.blocks,
        limits.warps,
        limits.registers,
        largest_carveout,
    ];
    let (mut holds, mut blocks_of) = ([0_i64; 4], vec![0_i64; kernels.len()]);
    for (time, change, index) in changes(stays, subject.clock) {
        let (kernel, at) = (&kernels[index], || instant(time));
        for (resource, need) in needs(kernel, limits).into_iter().enumerate() {
            holds[resource] += change * need;
            let (holds, has, what) = (holds[resource], has[resource], RESOURCES[resource]);
            if holds > has.into() {
                return Err(format!(
                    "SM {sm} holds {holds} {what} at {}, of {has}",
                    at()
                ));
            }
        }
        blocks_of[index] += change;
        if blocks_of[index] * warps(kernel) > warps_by_registers(kernel, limits) {
            return Err(format!(
                "SM {sm} holds {} blocks of `{}` at {}, more than its sub-partitions have registers for",
                blocks_of[index],
                kernel.name,
                at()
            ));
        }
    }
    Ok(())
}

/// What one block takes of each of [`RESOURCES`].
fn needs(kernel: &Kernel, sm: &SmLimits) -> [i64; 4] {
    let shared = i64::from(kernel.shared_memory) + i64::from(sm.shared_memory_reserve);
    let registers = warps(kernel) * warp_registers(kernel, sm);
    [
        1,
        warps(kernel),
        registers,
        round_up(shared, sm.shared_memory_unit),
    ]
}

fn warps(kernel: &Kernel) -> i64 {
    kernel.block.div_ceil(WARP).into()
}

fn warp_registers(kernel: &Kernel, sm: &SmLimits) -> i64 {
    round_up(
        i64::from(kernel.registers) * i64::from(WARP),
        sm.register_unit,
    )
}

/// A warp's registers lie in one sub-partition, so what is left over in each is lost.
fn warps_by_registers(kernel: &Kernel, sm: &SmLimits) -> i64 {
    let each = i64::from(sm.registers / sm.sub_partitions) / warp_registers(kernel, sm).max(1);
    each * i64::from(sm.sub_partitions)
}

fn round_up(amount: i64, unit: u32) -> i64 {
    let unit = i64::from(unit.max(1));
    (amount + unit - 1) / unit * unit
}
