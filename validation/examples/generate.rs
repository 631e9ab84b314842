//! Writes generated scenarios, for `smsched measure` to record.
//!
//! `cargo run -p smsched-validation --example generate -- scheduling 1 100 h100-sxm fresh`

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use smsched_sim::Device;
use smsched_validation::{Mix, generate};

const USAGE: &str =
    "usage: generate scheduling|contention|programs|libraries|processes SEED COUNT DEVICE FOLDER";

fn main() -> ExitCode {
    match write_scenarios(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn write_scenarios(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    let [name, seed, count, device, folder] = arguments else {
        return Err("five arguments are needed".into());
    };
    let mix = Mix::ALL.iter().find(|mix| mix.label() == name);
    let (&mix, device) = (mix.ok_or("no such mix")?, Device::built_in(device)?);
    let (seed, mut seconds) = (seed.parse()?, 0.0);
    fs::create_dir_all(folder)?;
    for index in 0..count.parse()? {
        let scenario = generate(seed, index, mix, &device).ok_or("the device is too small")?;
        let text = format!(
            "# Generated: mix {name}, seed {seed}, index {index}.\n{}",
            scenario.to_toml()
        );
        fs::write(
            Path::new(folder).join(format!("{name}-{index:03}.toml")),
            text,
        )?;
        seconds += scenario.duration.as_secs_f64();
    }
    println!("{count} scenarios in {folder}, {seconds:.1} s in all");
    Ok(())
}
