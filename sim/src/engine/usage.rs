//! The observer that measures how busy the GPU is.

use crate::{Device, GpuUse, Time};

#[derive(Default)]
pub(super) struct Usage {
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
}

impl Usage {
    /// Counts more or fewer running kernels and copies from `now` on.
    pub(super) fn change(&mut self, now: Time, kernels: i32, copies: i32) {
        let span = now - std::mem::replace(&mut self.since, now);
        let during = |busy: bool| if busy { span } else { Time::ZERO };
        self.with_kernels += during(self.kernels > 0);
        self.with_copies += during(self.copies > 0);
        self.with_both += during(self.kernels > 0 && self.copies > 0);
        self.kernel_time += span.picos() as f64 * f64::from(self.kernels);
        self.kernels = self.kernels.saturating_add_signed(kernels);
        self.copies = self.copies.saturating_add_signed(copies);
        self.peak_kernels = self.peak_kernels.max(self.kernels);
    }

    pub(super) fn add_warp_time(&mut self, picos: f64) {
        self.warp_time += picos;
    }

    pub(super) fn finish(mut self, end: Time, device: &Device) -> GpuUse {
        self.change(end, 0, 0);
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
