//! Makes a stand-in take its kernel's `time_alone`.
//!
//! A stand-in's warps read and then compute, and keep only a few loads in flight. A tuned kernel
//! overlaps the two and keeps more, so with the same demands the stand-in takes longer. It is timed
//! on the idle GPU, and all its demands are scaled alike until it takes the stated time.

use rand::Rng;
use smsched_sim::{Latencies, Time, Work};

use super::{Library, Stage};
use crate::driver::{DeviceMemory, Stream};
use crate::error::Result;
use crate::plan::Form;

const MOST_STEPS: u32 = 4;
const CLOSE_ENOUGH: f64 = 0.02;
/// Beyond these shares, something else than its demands sets a stand-in's time.
const SCALES: [f64; 2] = [0.25, 1.5];
/// A kernel shorter than this is timed three times, since its first launch finds the caches cold.
const SHORT: Time = Time::from_millis(10);

impl Stage<'_> {
    pub(super) fn trim(
        &mut self,
        index: usize,
        library: &mut Library,
        rng: &mut impl Rng,
    ) -> Result {
        let kernel = &self.scenario.kernels[index];
        let (Work::Profiled(profiled), false) = (&kernel.work, self.has_share()) else {
            return Ok(());
        };
        let launches = if profiled.time_alone < SHORT { 3 } else { 1 };
        for _ in 0..MOST_STEPS {
            let times = (0..launches).map(|_| self.time_alone(index, rng.random()));
            let share = profiled
                .time_alone
                .ratio(times.collect::<Result<Latencies>>()?.percentile(50.0));
            let scale = (self.kernels[index].scale * share).clamp(SCALES[0], SCALES[1]);
            if (scale / self.kernels[index].scale - 1.0).abs() < CLOSE_ENOUGH {
                break;
            }
            self.kernels[index] = library.load(self.context, kernel, scale, self.device, rng)?;
        }
        Ok(())
    }

    fn time_alone(&self, index: usize, salt: u64) -> Result<Time> {
        let kernel = &self.kernels[index];
        let words = Form::Tally.words(kernel.shape.grid);
        let tally = DeviceMemory::zeroed(8 * words)?;
        let mut arguments = self.fresh_arguments(index, salt);
        Form::Tally.request(&mut arguments, tally.address(0), 1);
        kernel
            .function
            .launch(kernel.shape, &arguments, &Stream::DEFAULT)?;
        self.context.synchronize()?;
        let (first, last, _) = Form::Tally.summary(&tally.read(0, words)?, kernel.shape.grid);
        Ok(Time::from_nanos(last.saturating_sub(first).max(1)))
    }
}
