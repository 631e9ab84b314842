//! The same kernels with their guessed demands at either end of what is plausible.

use super::fitted::FITTED;
use crate::contention::Fill;
use crate::sensitivity::longest_period;
use crate::{
    Detail, Device, Error, Guess, Kernel, Options, Pipes, Prediction, Profiled, Scenario,
    TileSchedule, Time, Work, simulate,
};

/// A block's demands are restated as those of a grid of this many waves.
const WAVES: u32 = 16;
const SHARE_OF_DURATION: f64 = 0.25;
const PERIODS: [u64; 2] = [15, 30];

/// The predictions with every inferred demand low and high; none where nothing is inferred.
/// Each covers a quarter of the duration, but from 15 to 30 periods.
///
/// # Errors
/// As for [`simulate`].
pub fn inferred_range(
    scenario: &Scenario,
    device: &Device,
    options: &Options,
) -> Result<Option<[Prediction; 2]>, Error> {
    if scenario.kernels.iter().all(|it| it.guessed().is_none()) {
        return Ok(None);
    }
    scenario.check(device)?;
    let options = Options {
        detail: Detail::JOBS,
        ..options.clone()
    };
    let [light, heavy] = [-1.0, 1.0].map(|lean| {
        let mut changed = scenario.clone();
        changed.duration = brief_duration(scenario);
        for kernel in &mut changed.kernels {
            kernel.lean(lean, device);
        }
        simulate(&changed, device, &options)
    });
    Ok(Some([light?, heavy?]))
}

pub(super) fn brief_duration(scenario: &Scenario) -> Time {
    let enough = scenario.duration.scaled(SHARE_OF_DURATION);
    let [least, most] = PERIODS.map(|count| longest_period(scenario) * count);
    enough.clamp(least, most).min(scenario.duration)
}

impl Kernel {
    /// Moves its guessed demands, and keeps its time alone. At -1 they are the lightest that are
    /// plausible, and at 1 the heaviest.
    pub fn lean(&mut self, lean: f64, device: &Device) {
        if lean != 0.0 {
            move_by(lean, self, device);
        }
    }
}

/// A kernel of unknown kind is bound by the issue slots on the way to its light end, and by memory on
/// the way to its heavy one. At the former it leaves both to others. At the latter it saturates whichever
/// it does not as stated.
fn move_by(lean: f64, kernel: &mut Kernel, device: &Device) {
    let is_light = lean < 0.0;
    let Some(guess) = kernel.guessed() else {
        return;
    };
    let mut whole = as_profiled(kernel, device);
    let Work::Profiled(profiled) = &mut whole.work else {
        return;
    };
    let (pipes, ends) = (&mut whole.traits.pipes, &FITTED.guess);
    match (guess, is_light) {
        (Guess::Pipes, true) => {
            (pipes.special, pipes.issue) = (pipes.issue, pipes.issue * ends.fewest_slots)
        }
        (Guess::Pipes, false) if pipes.fp64 > pipes.issue => {
            (pipes.issue, pipes.fp64, whole.traits.gaps) = (pipes.fp64, 0.0, 0.0)
        }
        (Guess::Pipes, false) => {}
        (Guess::Kind, _) if whole.grid > Fill::of(kernel, u32::MAX, device).blocks => {
            let only_computes = is_light || (lean >= 1.0 && profiled.memory > profiled.compute);
            (profiled.compute, profiled.memory) = match only_computes {
                true => ends.bound_by_compute,
                false => ends.bound_by_memory,
            };
            *pipes = Pipes::default();
            if lean <= -1.0 {
                (pipes.special, pipes.issue) = (1.0, ends.fewest_slots);
            }
            if only_computes {
                whole.traits.uneven = whole.traits.uneven.min(ends.least_uneven);
            }
            let seconds = profiled.time_alone.as_secs_f64();
            let threads = f64::from(whole.grid) * f64::from(whole.block);
            let bytes = profiled.memory * device.memory.bandwidth * seconds / threads;
            profiled.round_trips = Some((bytes / ends.bytes_per_wait).max(1.0));
        }
        _ => {
            let odds = ends.odds.powf(lean);
            for share in [&mut profiled.compute, &mut profiled.memory] {
                *share *= odds / (1.0 - *share + *share * odds);
            }
            profiled.round_trips = profiled.round_trips.map(|trips| trips / odds);
        }
    }
    // At worst the tiles share out evenly, and no block ends early.
    if lean >= 1.0 {
        (profiled.tiles, profiled.tile_schedule) = (None, TileSchedule::Static);
    }
    kernel.traits = whole.traits;
    kernel.work = match (&kernel.work, whole.block_work(device)) {
        (Work::PerBlock(_), Some(work)) => Work::PerBlock(work),
        _ => whole.work,
    };
}

/// A kernel whose work is stated for each block, as a profiler would see a large grid of it.
fn as_profiled(kernel: &Kernel, device: &Device) -> Kernel {
    let mut whole = kernel.clone();
    if let Work::PerBlock(work) = kernel.work {
        whole.grid = Fill::of(kernel, u32::MAX, device).blocks * WAVES;
        let time = whole.time_alone(device).unwrap_or_default();
        let blocks_a_second = f64::from(whole.grid) / time.as_secs_f64().max(1e-9);
        let compute = work.compute.as_secs_f64() * blocks_a_second / f64::from(device.gpu.sms());
        let memory = work.bytes as f64 * blocks_a_second / device.memory.bandwidth;
        whole.work = Work::Profiled(Profiled {
            round_trips: Some(work.round_trips),
            inferred: true,
            ..Profiled::new(time, compute.min(1.0), memory.min(1.0))
        });
    }
    whole
}
