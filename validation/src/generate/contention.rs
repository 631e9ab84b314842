//! Scenarios whose blocks compute or read memory, and so slow each other.

use smsched_sim::{Device, Kernel, Priority, Scenario, Step, Stream, Task, Time, Work};

use super::scheduling::{can_reserve, draw_shape};
use super::{Draws, HIGH, repeated, reserve, slots};

pub(super) fn scenario(draws: &mut Draws, device: &Device) -> Scenario {
    let mut scenario = Scenario::new(&device.name, Time::from_millis(1));
    scenario.add_stream(Stream::new(
        "high",
        Priority::Level(device.gpu.top_priority),
    ));
    let low = scenario.add_stream(Stream::new("low", Priority::Level(0)));

    let mut bulk = kernel("bulk", 2, draws, device);
    let wave = slots(&bulk, device.gpu.sms(), device);
    bulk.grid = (draws.between(3.0, 16.0) * f64::from(wave)) as u32;
    let launch = Step::Launch {
        kernel: scenario.add_kernel(bulk),
        stream: low,
    };
    scenario.add_task(Task::new("background", repeated(4, vec![launch])));

    let mut urgent = kernel("urgent", 1, draws, device);
    urgent.grid = draws.pick(&[4, 16, 64, device.gpu.sms()]);
    let launch = Step::Launch {
        kernel: scenario.add_kernel(urgent),
        stream: HIGH,
    };
    scenario.add_task(Task::new(
        "control",
        repeated(draws.pick(&[1, 2, 3]), vec![launch]),
    ));

    if can_reserve(device) && draws.chance(0.25) {
        reserve(&mut scenario, draws.pick(&[8, 16]));
    }
    scenario
}

fn kernel(name: &str, scale: u64, draws: &mut Draws, device: &Device) -> Kernel {
    let size = scale * draws.pick(&[1, 2, 4]);
    let work = match draws.chance(0.5) {
        true => Work::FmaPerThread(2048 * size),
        false => Work::ReadPerBlock(32 * 1024 * size),
    };
    let mut kernel = Kernel::new(name, 1, 32, work);
    draw_shape(&mut kernel, draws, &[128, 256, 512], &[0, 0, 16], device);
    kernel
}
