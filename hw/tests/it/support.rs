//! One GPU for all tests, and short ways to run on it.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use smsched_hw::{Error, Gpu, Measurement, Settings};
use smsched_sim::{Detail, Device, Run, Scenario, Time, WarningKind};

static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(|| Mutex::new(Gpu::open().unwrap()));

/// Streams `a` and `b`, and kernels `short` and `long`, which a test's own text may use.
const COMMON: &str = r#"
stream.a = {}
stream.b = {}
kernel.short = { grid = 4, block = 64, block_time = "20us" }
kernel.long = { grid = 4, block = 64, block_time = "2ms" }
"#;

pub fn try_measure(text: &str, settings: &Settings) -> Result<Measurement, Error> {
    let mut gpu = GPU.lock().unwrap_or_else(PoisonError::into_inner);
    let device = Device::built_in(&gpu.facts().name)?;
    let text = format!(
        "device = \"{}\"\nduration = \"50ms\"\n{COMMON}{text}",
        device.name
    );
    gpu.measure(&Scenario::parse(&text)?, &device, settings)
}

/// A run in which the GPU did just what the scenario states.
pub fn measure_with(text: &str, detail: Detail) -> Run {
    let mut settings = Settings::default();
    settings.detail = detail;
    let mut measured = try_measure(text, &settings).unwrap();
    // A stand-in that is trimmed to its time does what is stated.
    (measured.warnings).retain(|it| !it.message.contains("to keep its `time_alone`"));
    measured
        .warnings
        .retain(|warning| warning.kind == WarningKind::Measurement);
    assert_eq!(measured.warnings, []);
    measured.run
}

pub fn measure(text: &str) -> Run {
    measure_with(text, Detail::BLOCKS)
}

/// One job of these steps.
pub fn one_job(definitions: &str, steps: &str) -> Run {
    measure(&format!(
        "{definitions}\ntask.main = {{ jobs = 1, steps = [{steps}] }}"
    ))
}

/// The first start and last end of each kernel, in microseconds.
pub fn spans(run: &Run) -> Vec<(f64, f64)> {
    let spans = run.operations.iter().filter_map(|operation| operation.span);
    spans
        .map(|(start, end)| (start.as_micros_f64(), end.as_micros_f64()))
        .collect()
}

pub fn median(times: impl Iterator<Item = Time>) -> f64 {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times[times.len() / 2].as_micros_f64()
}

#[track_caller]
pub fn assert_within(what: &str, value: f64, range: Range<f64>) {
    println!("{what}: {value:.2}");
    assert!(
        range.contains(&value),
        "{what} is {value}, outside {range:?}"
    );
}
