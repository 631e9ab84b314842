//! `smsched occupancy`.

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use smsched_sim::{Device, Occupancy, parse_bytes};

use crate::failure::Result;
use crate::files::{Existing, Folder};
use crate::table::{Table, percent, short_name};
use crate::{profiles, summary, terminal};

/// Say how many blocks of a shape an SM holds, and what limits them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    smsched occupancy --device h100-sxm --block 640 --registers 96 --shared-memory 16KiB --out out")]
pub(crate) struct Args {
    /// A built-in profile's name, or a profile's path
    #[arg(long)]
    device: String,
    /// Threads in a block: `256`, or `16x16`
    #[arg(long, value_name = "THREADS", value_parser = parse_block)]
    block: u32,
    /// Registers for each thread
    #[arg(long, value_name = "N", default_value_t = 32)]
    registers: u32,
    /// Shared memory for each block, without the driver's reserve: `49152`, or `48KiB`
    #[arg(long, value_name = "BYTES", default_value = "0", value_parser = parse_size)]
    shared_memory: u32,
    /// Write a plot of occupancy over block sizes into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result {
    let device = profiles::load(&args.device)?;
    let occupancy = device.occupancy(args.block, args.registers, args.shared_memory);
    if let Some(out) = &args.out {
        let chart = smsched_reports::occupancy_chart(
            &device,
            args.block,
            args.registers,
            args.shared_memory,
        );
        let folder = Folder::create(out, Existing::Refuse)?;
        folder.write("occupancy.png", chart)?;
        terminal::note(folder.commit(|_| false)?);
    }
    if args.json {
        terminal::print_json(&to_json(&device, &occupancy))
    } else {
        terminal::print(to_text(args, &device, &occupancy))
    }
}

fn to_json(device: &Device, occupancy: &Occupancy) -> Value {
    let limits = occupancy
        .limits
        .iter()
        .map(|(resource, blocks)| (summary::key(resource.label()), json!(blocks)));
    let limited_by = occupancy
        .limited_by()
        .into_iter()
        .map(|resource| summary::key(resource.label()));
    json!({
        "blocks_per_sm": occupancy.blocks_per_sm,
        "blocks_per_gpu": blocks_per_gpu(device, occupancy),
        "warps_per_block": occupancy.warps_per_block,
        "warps_per_sm": occupancy.warps_per_sm,
        "occupancy": occupancy.share,
        "wasted_lanes": occupancy.wasted_lanes,
        "limited_by": Vec::from_iter(limited_by),
        "limits": Map::from_iter(limits),
        "cannot_launch": occupancy.refusal,
        "device": summary::device_json(device),
    })
}

fn to_text(args: &Args, device: &Device, occupancy: &Occupancy) -> String {
    let heading = format!(
        "Blocks of {} threads, with {} registers a thread and {} bytes of shared memory, on {}",
        args.block,
        args.registers,
        args.shared_memory,
        short_name(&device.name)
    );
    if let Some(reason) = &occupancy.refusal {
        return format!("{heading}\n\nBlocks per SM: 0. The kernel cannot launch: {reason}.");
    }
    let limiters: Vec<&str> = occupancy
        .limited_by()
        .into_iter()
        .map(|resource| resource.label())
        .collect();
    let mut limits = Table::new(&["resource", ">blocks that it allows"]);
    for (resource, blocks) in &occupancy.limits {
        limits.row([resource.label().to_owned(), blocks.to_string()]);
    }
    let lanes = args.block + occupancy.wasted_lanes;
    format!(
        "{heading}\n\n\
         Blocks per SM: {}, limited by {}. The GPU's {} SMs hold {} at once.\n\
         Occupancy:     {} ({} of {} warps)\n\
         Wasted lanes:  {} of each block's {lanes} ({})\n\n{limits}",
        occupancy.blocks_per_sm,
        limiters.join(" and "),
        device.gpu.sms(),
        blocks_per_gpu(device, occupancy),
        percent(occupancy.share),
        occupancy.warps_per_sm,
        device.sm.warps,
        occupancy.wasted_lanes,
        percent(f64::from(occupancy.wasted_lanes) / f64::from(lanes)),
    )
}

fn blocks_per_gpu(device: &Device, occupancy: &Occupancy) -> u64 {
    u64::from(occupancy.blocks_per_sm) * u64::from(device.gpu.sms())
}

/// Up to three dimensions. A comma could be a thousands separator, so one before three digits is refused.
fn parse_block(text: &str) -> Result<u32, String> {
    let text = text.trim().trim_matches(['(', ')', '[', ']']);
    if text
        .split_once(',')
        .is_some_and(|(_, rest)| rest.len() == 3 && rest.parse::<u32>().is_ok())
    {
        return Err(
            "this could be one number or two; leave the comma out, or write `x` for it".into(),
        );
    }
    let sizes: Vec<&str> = text.split(['x', 'X', '×', ',']).collect();
    let threads = sizes.iter().try_fold(1_u32, |threads, size| {
        threads.checked_mul(size.trim().parse().ok()?)
    });
    threads
        .filter(|_| sizes.len() <= 3)
        .ok_or_else(|| "expected a number of threads, such as `256` or `16x16`".into())
}

fn parse_size(text: &str) -> Result<u32, String> {
    let bytes = parse_bytes(text).map_err(|error| error.to_string())?;
    u32::try_from(bytes).map_err(|_| "the limit is 4 GiB, and an SM has well under 1 MiB".into())
}
