//! Property tests on a real GPU. docs/recordings.md gives the command and its settings.

use std::env;
use std::fmt::Debug;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use smsched_hw::{Gpu, Settings};
use smsched_sim::{Device, Time};
use smsched_validation::Mix;

use crate::hunt::Hunt;

/// Two tests on one GPU would measure each other.
static TURN: Mutex<()> = Mutex::new(());

fn setting<T: FromStr<Err: Debug>>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// The profile that `SMSCHED_DEVICE` names or points to, or else the GPU's own.
fn device(gpu: &Gpu) -> Device {
    let name = setting("SMSCHED_DEVICE", gpu.facts().name.clone());
    let device = match std::fs::read_to_string(&name) {
        Ok(text) => Device::parse(&text),
        Err(_) => Device::built_in(&name),
    };
    device.unwrap_or_else(|error| panic!("SMSCHED_DEVICE: {error}"))
}

fn hunt(mix: Mix) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut gpu = Gpu::open().unwrap_or_else(|error| panic!("{error}"));
    let hunt = Hunt {
        device: device(&gpu),
        seed: setting("SMSCHED_SEED", 1),
        cases: setting("SMSCHED_CASES", 20),
        duration: setting("SMSCHED_DURATION", Time::from_millis(200)),
        shrink_seconds: setting("SMSCHED_SHRINK_SECONDS", 10),
        folder: setting("SMSCHED_FAILURES", "gpu-failures".into()),
    };
    let mut settings = Settings::default();
    let failures = hunt.run(mix, &mut |scenario, detail| {
        settings.seed += 1;
        settings.detail = detail.clone();
        match gpu.measure(scenario, &hunt.device, &settings) {
            Ok(measurement) => measurement.run,
            Err(error) => panic!("{error}\n{}", scenario.to_toml()),
        }
    });
    let folder = hunt.folder.display();
    assert!(
        failures.is_empty(),
        "saved in {folder}:\n{}",
        failures.join("\n")
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_gpu_schedules_as_the_model_does() {
    hunt(Mix::Scheduling);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn blocks_contend_as_in_the_model() {
    hunt(Mix::Contention);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn what_programs_do_takes_as_long_as_in_the_model() {
    hunt(Mix::Programs);
}
