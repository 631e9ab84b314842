//! From a whole kernel, as a profiler sees it on an idle GPU, to the demands of one block.

use super::{Demand, Fill, Memory, picos};
use crate::{BlockWork, Device, Kernel, Profiled, TileSchedule, Time, Work};

/// What a thread can have on its way, beside its block's shared memory: four loads of 16 bytes.
const MOST_BYTES_IN_FLIGHT: f64 = 64.0;
/// A grid that takes less than this many times what placing its blocks does is bound by that.
const PLACING_BOUND: f64 = 1.05;
/// Blocks of more than this many round trips to memory are long enough to drift apart in one wave.
const LONG_WAVE: f64 = 100.0;
/// A search ends within this share of the time, or after this many steps.
const CLOSE_ENOUGH: f64 = 1e-3;
const MOST_STEPS: u32 = 30;

/// A kernel's grid on an idle GPU.
pub(super) struct Alone<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
    memory: Memory,
    full: Fill,
}

impl<'a> Alone<'a> {
    pub(super) fn new(kernel: &'a Kernel, device: &'a Device) -> Self {
        Self {
            kernel,
            device,
            memory: Memory::of(device),
            full: Fill::of(kernel, kernel.grid, device),
        }
    }

    /// The picoseconds that the grid takes with this work in each block.
    pub(super) fn time(&self, work: &BlockWork) -> f64 {
        let wave = |fill| Demand::settled(self.kernel, work, fill, self.device, &self.memory);
        let (waves, rest) = (
            self.kernel.grid / self.full.blocks,
            self.kernel.grid % self.full.blocks,
        );
        let full = wave(self.full);
        // A single wave ends with its longest block. A counter evens out all tiles but the last.
        let rounds = match self.kernel.work {
            Work::Profiled(Profiled {
                tiles: Some(tiles),
                tile_schedule: TileSchedule::Dynamic,
                ..
            }) => tiles.div_ceil(self.kernel.grid),
            _ => 1,
        };
        let uneven = full.uneven / f64::from(rounds.max(1));
        let longest = match self.kernel.grid == self.full.blocks {
            true => 1.0 + uneven * (1.0 - 2.0 / f64::from(self.kernel.grid + 1)),
            false => 1.0,
        };
        if self.kernel.grid == self.full.blocks && full.time_alone > LONG_WAVE * self.memory.latency
        {
            let time = full
                .drained(self.full, self.device, &self.memory)
                .max(full.time_alone);
            return time * longest - picos(self.device.dispatch.refill_gap);
        }
        let last = match rest {
            0 => 0.0,
            _ => wave(Fill::of(self.kernel, rest, self.device)).time_alone,
        };
        // Once blocks have drifted apart, a last wave takes only its share of the time.
        let spread = (2.0 * full.deviation).hypot(full.uneven);
        let drift = (spread * f64::from(waves).sqrt()).min(1.0);
        let share = f64::from(rest) / f64::from(self.full.blocks) + 0.5 * spread;
        let last = last + drift * (full.time_alone * share - last);
        f64::from(waves) * full.time_alone * longest + last - picos(self.device.dispatch.refill_gap)
    }
}

/// The demands with which the kernel takes its profiled time on an idle GPU.
///
/// The shares give its compute and its bytes, and waits for memory fill the rest of the time. Where
/// it states fewer waits than that takes, a grid of several waves saturates what it uses most, and
/// a smaller one has time that no neighbour changes. Shares that cannot be reached are cut.
pub(super) fn block_work(kernel: &Kernel, profiled: &Profiled, device: &Device) -> BlockWork {
    let (alone, total) = (Alone::new(kernel, device), picos(profiled.time_alone));
    let for_each = total / f64::from(kernel.grid);
    let compute = profiled.compute * for_each * f64::from(device.gpu.sms());
    let bytes = profiled.memory * for_each * device.memory.bandwidth / 1e12;
    let work = |compute: f64, bytes: f64, round_trips: f64, fixed: f64| BlockWork {
        fixed: Time::from_picos(fixed as u64),
        compute: Time::from_picos(compute as u64),
        bytes: bytes as u64,
        round_trips,
        inferred: profiled.inferred,
    };
    let fitted = |least: f64, most: f64, work: &dyn Fn(f64) -> BlockWork| {
        work(solve(least, most, total, |value| alone.time(&work(value))))
    };
    let at_once = f64::from(kernel.block) * MOST_BYTES_IN_FLIGHT + f64::from(kernel.shared_memory);
    let most = profiled
        .round_trips
        .map_or(f64::MAX, |stated| stated.max(1.0));
    let fewest = (bytes / (1.0 - kernel.traits.hits) / at_once)
        .max(1.0)
        .min(most);
    let most = most.min(total / alone.memory.latency * 8.0).max(fewest);

    let through_ports = profiled.memory * device.memory.bandwidth / (1.0 - kernel.traits.hits);
    let ports = alone.memory.port_rate * 1e12 * f64::from(device.gpu.sms());
    let from_cache = through_ports * kernel.traits.hits / device.cache_bandwidth();
    let moving = profiled.memory.max(through_ports / ports).max(from_cache);
    let is_bound_by_memory = moving >= profiled.compute;
    if alone.time(&work(compute, bytes, fewest, 0.0)) > total {
        return fitted(1e-6, 1.0, &|cut| {
            work(compute * cut, bytes * cut, fewest * cut, 0.0)
        });
    }
    // Where placing the blocks sets the time, each can take anything less. This is the middle.
    let placing = picos(device.dispatch.block_interval) * f64::from(kernel.grid);
    let share = if total < PLACING_BOUND * placing {
        0.5
    } else {
        1.0
    };
    if share < 1.0 || alone.time(&work(compute, bytes, most, 0.0)) >= total {
        let mut work = fitted(fewest, most, &|trips| work(compute, bytes, trips, 0.0));
        work.round_trips = (work.round_trips * share).max(fewest);
        return work;
    }
    let busiest = moving.max(profiled.compute);
    let raised = |factor: f64| match is_bound_by_memory {
        true => work(compute, bytes * factor, most, 0.0),
        false => work(compute * factor, bytes, most, 0.0),
    };
    // Beyond saturation, where the time is sure to be reached.
    let too_much = 1.5 / busiest;
    if kernel.grid >= 2 * alone.full.blocks && too_much.is_finite() {
        return fitted(1.0, too_much, &raised);
    }
    fitted(total * 1e-9, total, &|fixed| {
        work(compute, bytes, most, fixed)
    })
}

/// The value from `low` to `high` at which `time`, which rises with it, is `wanted`. This is the
/// Illinois method on the logarithms, in which most times are nearly straight lines.
fn solve(low: f64, high: f64, wanted: f64, time: impl Fn(f64) -> f64) -> f64 {
    let at = |log: f64| (log, (time(log.exp()).max(1.0) / wanted.max(1.0)).ln());
    let (mut other, mut latest) = (at(low.max(1e-9).ln()), at(high.max(1e-9).ln()));
    if other.1 >= 0.0 || latest.1 <= 0.0 {
        return if other.1 >= 0.0 { low } else { high };
    }
    for _ in 0..MOST_STEPS {
        let next = at(latest.0 - latest.1 * (latest.0 - other.0) / (latest.1 - other.1));
        other = if next.1 * latest.1 < 0.0 {
            latest
        } else {
            (other.0, other.1 / 2.0)
        };
        latest = next;
        if latest.1.abs() < CLOSE_ENOUGH {
            break;
        }
    }
    latest.0.exp()
}
