//! `smsched calibrate`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use smsched_sim::{Source, Time};

use crate::bench::Bench;
use crate::failure::{Failure, Result};
use crate::files::{self, Existing};
use crate::progress::Progress;
use crate::{interrupt, terminal};

/// Measure this GPU and its host into a device profile
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    smsched calibrate -o my-gpu.toml\n  \
    smsched predict loop.toml --device my-gpu.toml")]
pub(crate) struct Args {
    /// The profile to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let existing = Existing::replace_if(args.force);
    existing.check(&args.output)?;
    if args
        .output
        .parent()
        .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
    {
        return Err(Failure::in_file(&args.output, "its folder does not exist"));
    }
    let mut bench = Bench::default();
    let gpu = bench.gpu()?;
    let (pressed, progress) = (interrupt::watch(), Progress::new("calibrating"));
    let device = gpu.calibrate(&mut |share| {
        progress.set(share);
        if pressed.load(Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    drop(progress);
    let device = device.ok_or_else(interrupt::failure)?;
    let facts = gpu.facts();
    let (name, driver) = (facts.name.escape_default(), facts.driver.escape_default());
    let text = format!(
        "# Written by `smsched calibrate` on an {name} with driver {driver}.\n{}",
        device.to_toml()
    );
    files::write(&args.output, existing, |out| out.write_all(text.as_bytes()))?;

    let measured = device
        .sources
        .values()
        .filter(|&&source| source == Source::Measured)
        .count();
    let launch = device.host.launch.at(Time::ZERO, 50.0);
    if args.json {
        return terminal::print_json(&json!({
            "device": device.name,
            "gpu": facts.name,
            "driver": facts.driver,
            "validated": device.validated,
            "measured_constants": measured,
            "launch_call_ns": launch.nanos(),
        }));
    }
    terminal::print(format_args!(
        "Measured {measured} constants of the {} and its host. A launch call takes {launch}.\n\
         Wrote {}; give it as a scenario's `device`, or to --device.\n",
        facts.name,
        args.output.display()
    ))
}
