//! Whether CUDA would launch a kernel.

use super::{bytes, distribution, needs_hopper, time};
use crate::error::within;
use crate::{Device, Error, Kernel, Pipes, Resource, TileSchedule, Traits, Work};

pub(in crate::scenario) const MAX_GRID: u64 = (1 << 31) - 1;
/// The portable limit is 8; a kernel can opt in to 16.
const MAX_CLUSTER: u64 = 16;
const MAX_FMAS: u64 = 1_000_000_000_000;
const MAX_ROUND_TRIPS: f64 = 1e9;
const MAX_STALLS: f64 = 100.0;
/// The bytes through an SM's port are those that miss, over the share that does.
const MAX_HITS: f64 = 0.999;

pub(super) fn check(kernel: &Kernel, device: &Device) -> Result<(), Error> {
    within("the size of a grid", kernel.grid.into(), 1, MAX_GRID).map_err(|e| e.under("grid"))?;
    within(
        "the number of registers",
        kernel.registers.into(),
        1,
        u64::MAX,
    )
    .map_err(|error| error.under("registers"))?;
    if let Some((resource, reason)) =
        device.refusal(kernel.block, kernel.registers, kernel.shared_memory)
    {
        let (key, help) = match resource {
            Resource::Registers => ("registers", "use fewer registers, or smaller blocks"),
            Resource::SharedMemory => ("shared_memory", "use less shared memory"),
            _ => (
                "block",
                "`block` is the threads in a block, and `grid` the number of blocks",
            ),
        };
        return Err(Error::new(format!("this kernel cannot launch: {reason}"))
            .help(help)
            .under(key));
    }
    within(
        "the carve-out in percent",
        kernel.carveout.unwrap_or(0).into(),
        0,
        100,
    )
    .map_err(|error| error.under("carveout"))?;
    cluster(kernel, device).map_err(|error| error.under("cluster"))?;
    work(&kernel.work, kernel.grid)?;
    traits(kernel)
}

fn traits(kernel: &Kernel) -> Result<(), Error> {
    let traits = &kernel.traits;
    if *traits != Traits::default() && !matches!(kernel.work, Work::Profiled(_) | Work::PerBlock(_))
    {
        return Err(Error::new(
            "traits go only with `time_alone` or `block_work`",
        ));
    }
    for (key, value) in Pipes::NAMES.iter().zip(traits.pipes.shares()) {
        share(value).map_err(|error| error.under(*key).under("pipes"))?;
    }
    let limits = [
        ("stalls", traits.stalls, MAX_STALLS),
        ("gaps", traits.gaps, 1.0),
        ("hits", traits.hits, MAX_HITS),
        ("writes", traits.writes, 1.0),
        ("uneven", traits.uneven, 1.0),
    ];
    match limits
        .into_iter()
        .find(|(_, value, most)| !(0.0..=*most).contains(value))
    {
        Some((key, value, most)) => {
            Err(Error::new(format!("`{key}` must be from 0 to {most}, not {value:?}")).under(key))
        }
        None => Ok(()),
    }
}

fn cluster(kernel: &Kernel, device: &Device) -> Result<(), Error> {
    let Kernel { grid, cluster, .. } = *kernel;
    within("the size of a cluster", cluster.into(), 1, MAX_CLUSTER)?;
    if cluster > 1 {
        needs_hopper("a cluster", device)?;
    }
    if !grid.is_multiple_of(cluster) {
        return Err(Error::new(format!(
            "a grid of {grid} blocks is not whole clusters of {cluster}"
        ))
        .help(format!(
            "the next grid that is has {}",
            grid.next_multiple_of(cluster)
        )));
    }
    Ok(())
}

fn work(work: &Work, grid: u32) -> Result<(), Error> {
    let under = |key: &'static str| move |error: Error| error.under(key);
    match work {
        Work::BlockTime(times) => distribution(times).map_err(under("block_time")),
        Work::FmaPerThread(count) => within("the number of multiply-adds", *count, 0, MAX_FMAS)
            .map_err(under("fma_per_thread")),
        Work::ReadPerBlock(count) => bytes(*count).map_err(under("read_per_block")),
        Work::Profiled(kernel) => {
            time(kernel.time_alone).map_err(under("time_alone"))?;
            share(kernel.compute).map_err(under("compute"))?;
            share(kernel.memory).map_err(under("memory"))?;
            round_trips(kernel.round_trips.unwrap_or_default()).map_err(under("round_trips"))?;
            if kernel.tile_schedule == TileSchedule::Dynamic && kernel.tiles.is_none() {
                let error = Error::new("a dynamic schedule needs tiles to share out");
                return Err(error.help("add `tiles`").under("tile_schedule"));
            }
            tiles(kernel.tiles.unwrap_or(grid), grid).map_err(under("tiles"))
        }
        Work::PerBlock(block) => (time(block.fixed).map_err(under("fixed")))
            .and(time(block.compute).map_err(under("compute")))
            .and(bytes(block.bytes).map_err(under("bytes")))
            .and(round_trips(block.round_trips).map_err(under("round_trips")))
            .map_err(under("block_work")),
    }
}

fn tiles(tiles: u32, grid: u32) -> Result<(), Error> {
    if tiles >= grid {
        return Ok(());
    }
    Err(Error::new(format!(
        "{tiles} tiles leave some of the {grid} blocks with none"
    ))
    .help("`tiles` counts the pieces of work in the whole kernel, not in one block"))
}

fn share(share: f64) -> Result<(), Error> {
    if (0.0..=1.0).contains(&share) {
        return Ok(());
    }
    Err(
        Error::new(format!("a share must be from 0 to 1, not {share:?}"))
            .help("write 0.4 or \"40%\" for two fifths"),
    )
}

fn round_trips(count: f64) -> Result<(), Error> {
    if (0.0..=MAX_ROUND_TRIPS).contains(&count) {
        return Ok(());
    }
    Err(Error::new(format!(
        "round trips must be from 0 to {MAX_ROUND_TRIPS:e}, not {count:?}"
    )))
}
