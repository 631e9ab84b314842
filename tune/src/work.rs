//! More or less of a block's work.

use smsched_sim::{BlockWork, Device, Kernel, Time, Work};

pub(crate) fn blocks_per_sm(kernel: &Kernel, device: &Device) -> u32 {
    let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
    occupancy.blocks_per_sm.max(1)
}

/// Restates a whole kernel's profile for each block, so that it holds for another grid or occupancy.
pub(crate) fn pin(kernel: &mut Kernel, device: &Device) {
    if let (Work::Profiled(_), Some(work)) = (&kernel.work, kernel.block_work(device)) {
        kernel.work = Work::PerBlock(work);
    }
}

/// About how long a block takes on an idle GPU.
pub(crate) fn block_time(kernel: &Kernel, device: &Device) -> Time {
    if let Work::BlockTime(times) = &kernel.work {
        return times.mean();
    }
    let waves = kernel
        .grid
        .div_ceil(device.gpu.sms() * blocks_per_sm(kernel, device));
    (kernel.time_alone(device).unwrap_or_default()).scaled(1.0 / f64::from(waves.max(1)))
}

/// The time for which one launch would fill every slot of the GPU.
pub(crate) fn gpu_seconds(kernel: &Kernel, device: &Device) -> f64 {
    let slots = device.gpu.sms() * blocks_per_sm(kernel, device);
    block_time(kernel, device).as_secs_f64() * f64::from(kernel.grid) / f64::from(slots)
}

/// Gives each block `factor` times its work. Whole units round up, so that no work is lost.
pub(crate) fn scale(work: &mut Work, factor: f64) {
    let whole = |units: u64| (units as f64 * factor - 1e-6).ceil() as u64;
    match work {
        Work::BlockTime(times) => *times = times.stretched(factor, Time::ZERO),
        Work::FmaPerThread(units) | Work::ReadPerBlock(units) => *units = whole(*units),
        Work::Profiled(profiled) => profiled.time_alone = profiled.time_alone.scaled(factor),
        Work::PerBlock(BlockWork {
            fixed,
            compute,
            bytes,
            round_trips,
            ..
        }) => {
            (*fixed, *compute) = (fixed.scaled(factor), compute.scaled(factor));
            (*bytes, *round_trips) = (whole(*bytes), *round_trips * factor);
        }
        _ => {}
    }
}

/// The fewest SMs that hold all its blocks at once.
pub(crate) fn sms_for(kernel: &Kernel, device: &Device) -> u32 {
    kernel.grid.div_ceil(blocks_per_sm(kernel, device))
}
