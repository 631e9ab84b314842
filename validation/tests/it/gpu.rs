//! Property tests on a real GPU. docs/recordings.md gives the command and its settings.

use std::env;
use std::fmt::Debug;
use std::ops::ControlFlow;
use std::process::Command;
use std::str::FromStr;
use std::sync::{Mutex, OnceLock, PoisonError};

use smsched_hw::{Gpu, Settings};
use smsched_sim::{Device, Run, Scenario, Sharing, Time};
use smsched_validation::Mix;
use tempfile::TempDir;

use crate::hunt::{Executor, Hunt};
use crate::sample;

/// Two tests on one GPU would measure each other.
static TURN: Mutex<()> = Mutex::new(());
static CALIBRATED: OnceLock<Device> = OnceLock::new();

fn setting<T: FromStr<Err: Debug>>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

pub(crate) fn with_gpu<T>(test: impl FnOnce(&mut Gpu) -> T) -> T {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    test(&mut Gpu::open().unwrap_or_else(|error| panic!("{error}")))
}

/// The profile that `SMSCHED_DEVICE` names or points to, if it is set.
fn stated_device() -> Option<Device> {
    let name = env::var("SMSCHED_DEVICE").ok()?;
    let device = match std::fs::read_to_string(&name) {
        Ok(text) => Device::parse(&text),
        Err(_) => Device::built_in(&name),
    };
    Some(device.unwrap_or_else(|error| panic!("SMSCHED_DEVICE: {error}")))
}

/// Hosts differ by more than the tolerance, so agreement is judged with this one's own costs.
fn calibrated(gpu: &mut Gpu) -> Device {
    let calibrate = || {
        gpu.calibrate(&mut |_| ControlFlow::Continue(()))
            .unwrap()
            .unwrap()
    };
    CALIBRATED.get_or_init(calibrate).clone()
}

fn on_gpu<T>(gpu: &mut Gpu, device: Device, test: impl FnOnce(&Hunt, Executor) -> T) -> T {
    let hunt = Hunt {
        device,
        seed: setting("SMSCHED_SEED", 1),
        cases: setting("SMSCHED_CASES", 20),
        duration: setting("SMSCHED_DURATION", Time::from_millis(200)),
        shrink_seconds: setting("SMSCHED_SHRINK_SECONDS", 10),
        folder: setting("SMSCHED_FAILURES", "gpu-failures".into()),
    };
    let mut settings = Settings::default();
    test(&hunt, &mut |scenario, detail| {
        settings.seed += 1;
        settings.detail = detail.clone();
        if scenario.processes().all.len() > 1 || scenario.host.sharing == Sharing::Mps {
            return in_processes(scenario, &hunt.device, &settings);
        }
        match gpu.measure(scenario, &hunt.device, &settings) {
            Ok(measurement) => measurement.run,
            Err(error) => panic!("{error}\n{}", scenario.to_toml()),
        }
    })
}

/// Separate processes take the program, which `SMSCHED_PROGRAM` names unless it is on the path.
fn in_processes(scenario: &Scenario, device: &Device, settings: &Settings) -> Run {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("s.toml"), scenario.to_toml()).unwrap();
    std::fs::write(path("device.txt"), device.to_toml()).unwrap();
    let output = Command::new(setting("SMSCHED_PROGRAM", "smsched".to_owned()))
        .args([
            "measure",
            "--no-plots",
            &format!("--seed={}", settings.seed),
        ])
        .arg(format!(
            "--blocks={}ns",
            settings.detail.blocks_until.nanos()
        ))
        .args([
            path("s.toml"),
            "--device".into(),
            path("device.txt"),
            "--out".into(),
            path("out"),
        ])
        .output()
        .expect("SMSCHED_PROGRAM");
    assert!(
        output.status.success(),
        "{output:?}\n{}",
        scenario.to_toml()
    );
    sample::read_one(&path("out")).unwrap().runs.remove(0)
}

fn hunt(mix: Mix) {
    with_gpu(|gpu| {
        let device = stated_device().unwrap_or_else(|| calibrated(gpu));
        on_gpu(gpu, device, |hunt, execute| {
            let (failures, folder) = (hunt.run(mix, execute), hunt.folder.display());
            assert!(
                failures.is_empty(),
                "saved in {folder}:\n{}",
                failures.join("\n")
            );
        })
    })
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

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn what_libraries_do_takes_as_long_as_in_the_model() {
    hunt(Mix::Libraries);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn processes_share_the_gpu_as_in_the_model() {
    hunt(Mix::Processes);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn pipelines_take_as_long_as_in_the_model() {
    hunt(Mix::Pipelines);
}

/// With the built-in profile, since a range is meant to cover another host too.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_gpus_figures_lie_within_their_ranges_nine_times_in_ten() {
    with_gpu(|gpu| {
        let device = stated_device().or_else(|| Device::built_in(&gpu.facts().name).ok());
        let device = device.unwrap_or_else(|| calibrated(gpu));
        let share = on_gpu(gpu, device, |hunt, execute| {
            hunt.share_within_ranges(execute)
        });
        assert!(share >= 0.9, "only {share} of the figures do");
    })
}
