//! Scenarios whose blocks have stated times, so that only scheduling decides the latency.

use smsched_sim::{
    Device, Distribution, Kernel, Priority, Scenario, Step, Stream, Task, Time, Work,
};

use super::{Draws, HIGH, repeated, reserve, slots};

/// How the bulk work meets the urgent work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Grids of many waves.
    Full,
    /// Grids of less than one wave.
    Chunks,
    /// Grids of a few waves, at the urgent work's own priority.
    Equal,
    /// Grids of many waves, kept off some SMs.
    Partition,
}

impl Style {
    pub(super) fn draw(draws: &mut Draws, device: &Device) -> Self {
        match draws.between(0.0, 1.0) {
            ..0.25 => Self::Chunks,
            0.25..0.37 => Self::Equal,
            0.37..0.5 if can_reserve(device) => Self::Partition,
            _ => Self::Full,
        }
    }
}

pub(super) fn can_reserve(device: &Device) -> bool {
    device.partitions.is_some() && device.gpu.sms() >= 32
}

pub(super) fn scenario(draws: &mut Draws, style: Style, device: &Device) -> Scenario {
    let mut scenario = Scenario::new(&device.name, Time::from_millis(1));
    let priority = match style {
        Style::Equal => 0,
        _ => draws.pick(&[-1, device.gpu.top_priority]),
    };
    scenario.add_stream(Stream::new("high", Priority::Level(priority)));
    for index in 0..draws.pick(&[1, 1, 1, 2, 2, 3, 3]) {
        let kernel = scenario.add_kernel(bulk_kernel(draws, index, style, device));
        let stream = scenario.add_stream(Stream::new(format!("low{index}"), Priority::Level(0)));
        let count = match style {
            Style::Chunks | Style::Equal => 16,
            Style::Full | Style::Partition => draws.pick(&[2, 4, 8]),
        };
        let steps = repeated(count, vec![Step::Launch { kernel, stream }]);
        scenario.add_task(Task::new(format!("background{index}"), steps));
    }
    let steps = control_steps(&mut scenario, draws, device);
    scenario.add_task(Task::new("control", steps));
    if style == Style::Partition {
        reserve(&mut scenario, draws.pick(&[8, 16]));
    }
    scenario
}

fn bulk_kernel(draws: &mut Draws, index: u32, style: Style, device: &Device) -> Kernel {
    let mean = draws.micros(&[10, 25, 50, 100, 200, 400]);
    let work = around(mean, draws.pick(&[0.0, 0.0, 0.05, 0.2, 0.5]));
    let mut kernel = Kernel::new(format!("bulk{index}"), 1, 32, work);
    draw_shape(
        &mut kernel,
        draws,
        &[64, 128, 256, 256, 512, 768, 1024],
        &[0, 0, 0, 8, 24, 48, 96],
        device,
    );
    let waves = match style {
        Style::Chunks => draws.between(0.2, 1.0),
        Style::Equal => draws.between(1.0, 3.0),
        Style::Full | Style::Partition => draws.between(2.0, 20.0),
    };
    kernel.grid = (waves * f64::from(slots(&kernel, device.gpu.sms(), device))).ceil() as u32;
    kernel
}

fn control_steps(scenario: &mut Scenario, draws: &mut Draws, device: &Device) -> Vec<Step> {
    let mut steps = Vec::new();
    for index in 0..draws.pick(&[1, 1, 1, 2, 2, 3]) {
        let work = around(draws.micros(&[3, 5, 10, 20, 50]), draws.pick(&[0.0, 0.2]));
        let sms = device.gpu.sms();
        let grid = draws.pick(&[1, 4, 8, 16, 32, 64, sms, 3 * sms + 4]);
        let mut kernel = Kernel::new(format!("urgent{index}"), grid, 32, work);
        draw_shape(
            &mut kernel,
            draws,
            &[32, 64, 128, 256, 256, 512, 1024],
            &[0, 0, 0, 4, 16, 64],
            device,
        );
        let kernel = scenario.add_kernel(kernel);
        steps.push(Step::Launch {
            kernel,
            stream: HIGH,
        });
    }
    if draws.chance(0.6) {
        let host = Distribution::Fixed(draws.micros(&[10, 30, 100, 250]));
        steps.extend([Step::Sync(HIGH), Step::Host(host)]);
    }
    repeated(draws.pick(&[1, 2, 4, 4, 6, 8, 8, 12]), steps)
}

/// Draws threads, registers and shared memory, again where a block would not fit an SM.
pub(super) fn draw_shape(
    kernel: &mut Kernel,
    draws: &mut Draws,
    threads: &[u32],
    kibibytes: &[u32],
    device: &Device,
) {
    for _ in 0..100 {
        kernel.block = draws.pick(threads);
        kernel.registers = draws.pick(&[32, 32, 32, 48, 64, 96, 128]);
        kernel.shared_memory = draws.kibibytes(kibibytes);
        if slots(kernel, 1, device) > 0 {
            return;
        }
    }
}

fn around(mean: Time, spread: f64) -> Work {
    Work::BlockTime(match spread {
        0.0 => Distribution::Fixed(mean),
        _ => Distribution::Uniform {
            low: mean.scaled(1.0 - spread),
            high: mean.scaled(1.0 + spread),
        },
    })
}
