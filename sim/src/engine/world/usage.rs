//! The observer that measures how busy the GPU is.

use crate::{Device, GpuUse, Time};

#[derive(Default)]
pub(in crate::engine) struct Usage {
    since: Time,
    kernels: u32,
    copies: u32,
    peak_kernels: u32,
    with_kernels: Time,
    with_copies: Time,
    with_both: Time,
    /// Picoseconds, summed over running kernels and over resident warps.
    kernel_time: f64,
    warp_time: f64,
    /// For each task: how many of its kernels and copies run, and for how long any had up to a time.
    of_tasks: Vec<(i32, Time, Time)>,
}

impl Usage {
    pub(super) fn new(tasks: usize) -> Self {
        Self {
            of_tasks: vec![Default::default(); tasks],
            ..Self::default()
        }
    }

    /// For how long the GPU has run any of a task's work.
    pub(in crate::engine) fn time_for(&self, task: usize, now: Time) -> Time {
        let (running, time, since) = self.of_tasks[task];
        time + (now - since) * u64::from(running > 0)
    }

    /// Counts more or fewer running kernels and copies from `now` on.
    pub(super) fn change(&mut self, now: Time, task: usize, kernels: i32, copies: i32) {
        let running = self.of_tasks[task].0 + kernels + copies;
        self.of_tasks[task] = (running, self.time_for(task, now), now);
        self.pass_time(now);
        self.kernels = self.kernels.saturating_add_signed(kernels);
        self.copies = self.copies.saturating_add_signed(copies);
        self.peak_kernels = self.peak_kernels.max(self.kernels);
    }

    fn pass_time(&mut self, now: Time) {
        let span = now - std::mem::replace(&mut self.since, now);
        let during = |busy: bool| if busy { span } else { Time::ZERO };
        self.with_kernels += during(self.kernels > 0);
        self.with_copies += during(self.copies > 0);
        self.with_both += during(self.kernels > 0 && self.copies > 0);
        self.kernel_time += span.picos() as f64 * f64::from(self.kernels);
    }

    pub(in crate::engine) fn add_warp_time(&mut self, picos: f64) {
        self.warp_time += picos;
    }

    pub(in crate::engine) fn finish(mut self, end: Time, device: &Device) -> GpuUse {
        self.pass_time(end);
        let busy = self.with_kernels.picos().max(1) as f64;
        GpuUse {
            utilization: self.with_kernels.picos() as f64 / end.picos().max(1) as f64,
            concurrency: self.kernel_time / busy,
            peak_concurrency: self.peak_kernels,
            copy_overlap: (self.with_copies > Time::ZERO)
                .then(|| self.with_both.ratio(self.with_copies)),
            occupancy: self.warp_time / busy / f64::from(device.gpu.sms() * device.sm.warps),
        }
    }
}
